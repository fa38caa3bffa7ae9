"""Stored outputs: writing them, and finding things in them."""
