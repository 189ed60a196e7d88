"""What only Lindsey et al. show."""
