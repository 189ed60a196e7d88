"""What only the hybrid paper shows."""
