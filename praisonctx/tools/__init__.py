"""What the model can call, and the path that every call takes."""
