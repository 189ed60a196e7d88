"""What makes a finished study citable: its record, its methods paragraph and its archive."""
