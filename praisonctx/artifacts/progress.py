"""Telling the user how a long copy is going."""

import time
from collections.abc import Callable, Iterable, Iterator

from praisonctx.text import human_size

Progress = Callable[[str], None]  # given the size so far, such as "1.2 GB"

_QUIET_UP_TO = 50 * 10**6  # bytes
_FIRST_REPORT_AFTER = 1  # second
_REPORT_EVERY = 2  # seconds


def with_progress(pieces: Iterable[bytes], report: Progress | None) -> Iterator[bytes]:
    """Yield the pieces, and once their total size is large, report it every few seconds."""
    size = 0
    due = time.monotonic() + _FIRST_REPORT_AFTER
    for piece in pieces:
        size += len(piece)
        if report and size > _QUIET_UP_TO and time.monotonic() > due:
            due = time.monotonic() + _REPORT_EVERY
            report(human_size(size))
        yield piece
