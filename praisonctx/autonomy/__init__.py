"""Stages, loop detection and subagents."""
