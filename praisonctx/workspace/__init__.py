"""The user's folder: files and edits, permissions, the sandbox and undo."""
