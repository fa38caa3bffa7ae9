"""Timeouts that come when a test is ready for them, however slow the machine is."""

from itertools import count
from unittest.mock import patch

HOUR = 3600


def timing_out_when(condition):
    """Within this, the clock of each new command stands still until the condition holds, and then races."""
    hours = count(HOUR, HOUR)

    def clock():
        return next(hours) if condition() else 0

    return patch("praisonctx.workspace.watch.AwakeClock", return_value=clock)
