"""Rewriting a pattern about characters into one about bytes, which need not be UTF-8."""

import re
from contextlib import suppress

from praisonctx.text import REPLACEMENT, encode

NON_ASCII = r"[^\0-\x7f]"
# What follows matches the parts of a pattern's source within which a character loses its usual meaning.
QUOTED = r"\\Q.*?(?:\\E|$)"
ESCAPED = r"\\."
CLASS = r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"

_IGNORING_CASE = r"\(\?\w*i"  # which, over bytes, holds only for ASCII
_HIGH_BYTES = r"\x80-\xff"
_UNUSED_BYTE = r"\x81"  # in Windows-1252


def for_bytes(source: str) -> str:
    """Return the pattern for an engine that takes each byte as a character.

    `é` then matches itself in UTF-8 and in Windows-1252, and U+FFFD matches the bytes that are shown as it.
    """
    return re.sub(f"(?P<quoted>{QUOTED})|{ESCAPED}|(?P<set>{CLASS})|(?P<character>{NON_ASCII})", _rewritten, source)


def _rewritten(part: re.Match[str]) -> str:
    ignores_case = bool(re.search(_IGNORING_CASE, part.string))
    if part["quoted"]:
        return re.sub(NON_ASCII, lambda match: rf"\E{_spellings(match[0], ignores_case)}\Q", part[0])
    if part["set"]:
        return re.sub(NON_ASCII, lambda match: _within_class(match[0]), part[0])
    if part["character"]:
        return _spellings(part[0], ignores_case)
    return part[0]


def _spellings(character: str, ignores_case: bool) -> str:
    """Return a group, so that a repeat applies to all the bytes of the character and not only to its last."""
    if character == REPLACEMENT:
        return f"(?:[{_HIGH_BYTES}]{{1,3}})"
    spellings = [_escaped(encode(character))]
    for letter in (character.lower(), character.upper()) if ignores_case else (character,):
        with suppress(UnicodeEncodeError):
            spellings.append(_escaped(letter.encode("cp1252")))
    return f"(?:{'|'.join(spellings)})"


def _within_class(character: str) -> str:
    if character == REPLACEMENT:
        return _HIGH_BYTES
    return _escaped(character.encode("cp1252", "ignore")) or _UNUSED_BYTE


def _escaped(data: bytes) -> str:
    return "".join(rf"\x{byte:02x}" for byte in data)
