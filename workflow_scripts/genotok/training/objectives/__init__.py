"""What the training loop can minimise."""
