"""The alphabet, and arrays of sequences and of intervals."""
