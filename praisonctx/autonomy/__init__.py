"""Signals, stages, the plan and the loop guard."""
