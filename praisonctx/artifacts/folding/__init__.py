"""Leaving out what is routine in the output of a command."""
