"""The user's folder: processes, the sandbox, permissions and checkpoints."""
