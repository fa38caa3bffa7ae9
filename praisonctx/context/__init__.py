"""What the model sees, and where the rest is kept."""
