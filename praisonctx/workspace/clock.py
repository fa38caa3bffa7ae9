"""The time that timeouts count."""

import time
from collections.abc import Callable

TICK = 0.1  # seconds; whoever waits on the clock must read it this often
_LONGEST_SLEEP = 1.5 * TICK


class AwakeClock:
    """Follows `source`, but leaves out the time for which we were stopped, as by Ctrl-Z.

    SIGSTOP cannot be caught, so a stop is known by its effect: a long gap between two readings in which we did no work.
    """

    def __init__(self, source: Callable[[], float] = time.monotonic) -> None:
        self._source = source
        self._seconds = 0.0
        self._last_reading: tuple[float, float] | None = None

    def __call__(self) -> float:
        now, worked = self._source(), time.process_time()
        then, worked_then = self._last_reading or (now, worked)
        self._last_reading = (now, worked)
        self._seconds += min(now - then, worked - worked_then + _LONGEST_SLEEP)
        return self._seconds
