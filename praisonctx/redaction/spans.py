"""How far a rule may look from its trigger, and the form of what it finds.

A rule may look `BEHIND` bytes back and `AHEAD` bytes on, and only the rule for private keys may look past the end
of its line. These bounds let a stream be redacted the same wherever it is cut.
"""

BEHIND = 256
AHEAD = 16 * 1024

Spans = list[tuple[int, int]]  # the start and end of each run of bytes to hide


def line_end(data: bytes, start: int) -> int:
    """Return the end of the line that holds `start`, or the furthest place a rule may look if that comes first."""
    newline = data.find(b"\n", start, start + AHEAD)
    if newline >= 0:
        return newline
    return min(start + AHEAD, len(data))
