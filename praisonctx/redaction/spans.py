"""What a rule is, how far it may look, and the form of what it finds.

A rule may look `BEHIND` bytes back and `AHEAD` bytes on. These bounds let a stream be redacted the same wherever it
is cut.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

BEHIND = 1024
AHEAD = 16 * 1024

Span = tuple[int, int]  # the start and the end of some bytes to hide
Finding = tuple[int, int, int, str]  # a span, then the rank and the kind of the rule that found it


class Rule(NamedTuple):
    """Finds one kind of secret. `find` gets the data, the end of the trigger's previous match, and that of this one.

    A trigger should match once for each secret and seldom otherwise, since each match costs a call in Python. It
    gives no start, since tracking that would make the scan three times slower.
    """

    kind: str
    trigger: str
    find: Callable[[bytes, int, int], Iterable[Span]]
    is_local: bool = False  # whether the few bytes around the end of a match show that it is no secret


def start_of_run(data: bytes, end: int, characters: bytes, earliest: int = 0) -> int:
    """Return the start of the run of these characters that ends at `end`, looking no further back than `AHEAD`."""
    for reach in (256, AHEAD):
        start = max(end - reach, earliest)
        if before := data[start:end].rstrip(characters):
            return start + len(before)
    return start
