"""Each table's function gives a `Table`."""
