"""Seeing through what breaks a secret up: colour codes, and the zero bytes of UTF-16."""

import re
from bisect import bisect_left, bisect_right
from functools import cache, cached_property
from itertools import accumulate

from praisonctx.redaction.spans import Span
from praisonctx.scanner import Scanner
from praisonctx.text import ESCAPE_AS_TEXT, encode

_ESCAPE = rb"(?:\x1b|%s)" % encode(ESCAPE_AS_TEXT)
_FIRST_BYTES_OF_ESCAPES = b"\x1b^\\\xe2\xef"  # far quicker to look for than the pattern
_COLOUR = rb"%s\[[\d;]*[mK]" % _ESCAPE
_COLOURS = rb"(%s(?:%s)*)" % (_COLOUR, _COLOUR)
_COLOUR_THAT_MAY_DISGUISE = (
    rb"[A-Za-z\d][A-Za-ln-z\d_-](?:%s\[[\d;]*m)+[\w+/-]" % _ESCAPE,  # in a word, and not after the m of another code
    rb"[A-Za-z]m(?:%s\[[\d;]*m)+[\w+/-]" % _ESCAPE,
    rb"m%s\[K" % _ESCAPE,  # around any match of grep's
    rb"(?i:passw(?:or)?d|_pass|pwd|secret|token|key|authorization)(?:_\w+)?[\"':= ]*%s\[" % _ESCAPE,  # after a name
)
_UTF_16 = rb"(?:[ -~]\0){8}"
_MOST_PLACES = 300  # in one piece, after which all the rest of it counts
_NEAR = 500  # places this close are looked at together


@cache
def _scanner(*patterns: bytes) -> Scanner:
    return Scanner(patterns, cached=True)


def coloured_stretches(data: bytes) -> list[Span]:
    """Return the runs of whole lines in which colour codes may break a secret up."""
    if not any(byte in data for byte in _FIRST_BYTES_OF_ESCAPES):
        return []
    hits = _scanner(*_COLOUR_THAT_MAY_DISGUISE).scan(data, limit=_MOST_PLACES)
    stretches: list[Span] = []
    for _, _, at in hits:
        if stretches and at <= stretches[-1][1]:
            continue
        start = data.rfind(b"\n", 0, at) + 1
        if stretches and start - stretches[-1][1] < _NEAR:
            start, _ = stretches.pop()
        stretches.append((start, data.find(b"\n", at) + 1 or len(data)))
    if len(hits) == _MOST_PLACES:
        stretches[-1] = (stretches[-1][0], len(data))
    return stretches


def has_utf_16(data: bytes) -> bool:
    return b"\0" in data and bool(_scanner(_UTF_16).scan(data, limit=1))


def is_wide(secret: bytes) -> bool:
    """Return whether a secret is in UTF-16, from its first byte that is not zero to its last."""
    return secret[1:2] == b"\0" or secret[-2:-1] == b"\0"


def undisguised(secret: bytes) -> bytes:
    if is_wide(secret):
        return secret[::2]
    return re.sub(_COLOURS, b"", secret) if b"[" in secret else secret


class Uncoloured:
    """Some stretches of data, joined and without their colour codes, and the way from there back to the original."""

    def __init__(self, original: bytes, stretches: list[Span]) -> None:
        self._parts = [b""]  # what is kept, what is left out, what is kept and so on
        reached = 0
        for start, end in stretches:
            self._parts += [original[reached:start], *re.split(_COLOURS, original[start:end])]
            reached = end
        self.data = b"".join(self._parts[::2])

    def original_span(self, start: int, end: int) -> Span:
        """Return the span in the original, without any codes at its two ends."""
        gaps_at, skipped = self._offsets
        return start + skipped[bisect_right(gaps_at, start)], end + skipped[bisect_left(gaps_at, end)]

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        """Return where in `data` something is left out, and how many bytes are before each such place."""
        gaps_at = list(accumulate(map(len, self._parts[:-1:2])))
        return gaps_at, list(accumulate(map(len, self._parts[1::2]), initial=0))
