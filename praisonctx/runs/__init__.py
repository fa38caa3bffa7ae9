"""Runs on disk. A run is one conversation with the user: its log, and the artifacts that it made."""
