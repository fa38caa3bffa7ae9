"""Small text helpers that every layer shares."""

import re
from collections.abc import Iterable

_ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movements
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles and links
    r"|\x1b[()][0-9A-Z]"  # character sets
)
# How tools write the escape character of a colour code when they mean to show it, or fail to.
ESCAPE_AS_TEXT = r"(?:\^\[|\\(?:u001[bB]|x1[bB]|033|e)|␛|�)"
REPLACEMENT = "\ufffd"  # how the model sees a byte that is not UTF-8
REPLACEMENT_NOTE = f"[{REPLACEMENT} stands for bytes that are not UTF-8.]"
_DIGITS = str.maketrans("", "", "0123456789")
_LOOK_AHEAD = 8  # times the width of a line, so that a huge text is not split whole


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def encode(text: str) -> bytes:
    """Return `text` in UTF-8. Lone surrogates, which come from odd file names and broken JSON, become `?`."""
    return text.encode(errors="replace")


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(encode(text))


def clip(text: str, max_bytes: int) -> str:
    """Return the longest start of `text` that takes at most `max_bytes`."""
    limit = max(max_bytes, 0)
    return encode(text[:limit])[:limit].decode(errors="ignore")


def one_line(text: str, width: int = 80) -> str:
    """Return `text` on one line of at most `width` characters."""
    line = " ".join(text[: width * _LOOK_AHEAD].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def strip_escapes(text: str) -> str:
    """Drop colour codes and other terminal sequences."""
    return _ESCAPES.sub("", text)


def without_digits(text: str) -> str:
    return text.translate(_DIGITS)


def human_size(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("KB", "MB"):
        size /= 1000
        if size < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:.1f} GB"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shared_length(first: Iterable[object], second: Iterable[object]) -> int:
    """Return how many items two texts, or two lists, have in common at their start."""
    length = 0
    for ours, theirs in zip(first, second, strict=False):
        if ours != theirs:
            break
        length += 1
    return length
