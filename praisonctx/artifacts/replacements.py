"""Telling the model when it is shown U+FFFD in place of bytes that are not UTF-8."""

import codecs

from praisonctx.artifacts.lines import BLOCK, Lines
from praisonctx.text import REPLACEMENT

_MOST_BYTES_CHECKED = 256 * 2**20


def is_utf_8(data: bytes) -> bool:
    if data.isascii():
        return True
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def tail_shows_replacements(tail: str) -> bool:
    """Return whether the end of an output has U+FFFD in place of bytes. It may start within a character."""
    return REPLACEMENT in tail.lstrip(REPLACEMENT)


def shows_replacements(text: str, file: Lines) -> bool:
    """Return whether some text from a file has U+FFFD in place of bytes.

    A valid file may hold that character itself, or give it where a cut splits another. A huge one is not read to tell.
    """
    if REPLACEMENT not in text:
        return False
    if file.size > _MOST_BYTES_CHECKED:
        return True
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for offset in range(0, file.size, BLOCK):
            decoder.decode(file.read(offset, offset + BLOCK), final=offset + BLOCK >= file.size)
    except UnicodeDecodeError:
        return True
    return False
