"""Turning events and reports into terminal text."""
