"""Small text helpers that every layer shares."""

import re
from collections.abc import Iterable
from itertools import takewhile
from operator import eq

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def encode(text: str) -> bytes:
    """Lone surrogates, which come from odd file names and broken JSON, become `?`."""
    return text.encode(errors="replace")


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(encode(text))


def clip(text: str, max_bytes: int) -> str:
    """The longest start of `text` that takes at most `max_bytes`."""
    limit = max(max_bytes, 0)
    return encode(text[:limit])[:limit].decode(errors="ignore")


def one_line(text: str, width: int = 80) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def strip_escapes(text: str) -> str:
    """Drop colour codes and other terminal sequences."""
    return _ESCAPES.sub("", text)


def printable(text: str) -> str:
    """Spell out control characters, so that outside text cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def human_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shared_length(first: Iterable[object], second: Iterable[object]) -> int:
    """How many items two texts, or two lists, have in common at their start."""
    return sum(takewhile(bool, map(eq, first, second)))
