"""Seeing through what breaks a secret up: colour codes, and the zero bytes of UTF-16."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate

from praisonctx.scanner import Scanner

_COLOUR = rb"\x1b\[[\d;]*[mK]"
_COLOURS = rb"(%s(?:%s)*)" % (_COLOUR, _COLOUR)
_COLOUR_THAT_MAY_DISGUISE = [
    rb"[\w=+/-](?:%s)+[\w=+/-]" % _COLOUR,  # within a word
    rb"m\x1b\[K",  # around any match of grep's
    rb"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|authorization)(?:_\w+)?[\"':= ]*\x1b",  # after a secret's name
]
_UTF_16 = [rb"(?:[ -~]\0){8}"]


@cache
def _scanner(*patterns: bytes) -> Callable[[bytes], bool]:
    scanner = Scanner(patterns, cached=True)
    return lambda data: bool(scanner.scan(data, limit=1))


def has_disguising_colours(data: bytes) -> bool:
    return b"\x1b" in data and _scanner(*_COLOUR_THAT_MAY_DISGUISE)(data)


def has_utf_16(data: bytes) -> bool:
    return b"\0" in data and _scanner(*_UTF_16)(data)


def is_wide(secret: bytes) -> bool:
    """Return whether a secret is in UTF-16, from its first byte that is not zero to its last."""
    return secret[1:2] == b"\0" or secret[-2:-1] == b"\0"


def undisguised(secret: bytes) -> bytes:
    if is_wide(secret):
        return secret[::2]
    return re.sub(_COLOURS, b"", secret) if b"\x1b" in secret else secret


class Uncoloured:
    """Some data without its colour codes, and the way from a place in that back to the original."""

    def __init__(self, original: bytes) -> None:
        self._parts = re.split(_COLOURS, original)  # text, codes, text and so on
        self.data = b"".join(self._parts[::2])

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span in the original, without any codes at its two ends."""
        codes_at, skipped = self._offsets
        return start + skipped[bisect_right(codes_at, start)], end + skipped[bisect_left(codes_at, end)]

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        """Return where in `data` each run of codes was, and the bytes of all the codes before each."""
        codes_at = list(accumulate(map(len, self._parts[:-1:2])))
        return codes_at, list(accumulate(map(len, self._parts[1::2]), initial=0))
