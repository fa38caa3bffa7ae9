"""What the model sees in place of a large output."""
