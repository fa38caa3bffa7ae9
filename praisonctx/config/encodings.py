"""What we know of the encodings in which people save text."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable
lazy from mmap import mmap

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_UNIT = 2  # bytes, of a character in UTF-16
# A line end of single bytes. An LF byte alone proves nothing, since it is also one half of 上 and other characters.
# The bytes FE and FF are left out, since they are the byte order mark.
_LINE_END = (
    rb"\n(?:"
    rb"(?<=[ -\xfd]{2}\r\n)(?!\0)"  # a CRLF
    rb"|(?<=[ -~]{16}\n)(?=[ -~\n]{16})"  # an LF deep in ASCII
    rb"|(?:(?<=[ -\xfd]{2}\n)|(?<=\n\0\n))(?=(?:\xff\xfe)?(?:[ -~\r\n]\0){3})"  # an LF after which UTF-16 goes on
    rb")"
)
_SHORTEST_LAST_LINE = 20  # bytes; a shorter one with no line end cannot be told from Chinese


def end_of_utf_16(data: bytes | mmap, ascii_parts: Iterable[bytes] = ()) -> int:
    """Return where another program began to append ASCII or UTF-8 to text in UTF-16, or else the text's length.

    Any two bytes are a character in UTF-16, so such a part would decode to Chinese, and its secrets would be missed.
    `ascii_parts` are bytes that are known to be in such a part.
    """
    places = [data.find(part) for part in ascii_parts]
    if line_end := re.search(_LINE_END, data):
        places.append(line_end.start())
    if _ends_in_ascii(data):
        places.append(len(data))
    first = min((place for place in places if place >= 0), default=None)
    if first is None:
        return len(data)
    # In UTF-16 each line end has a zero byte, and the other encodings have none.
    start = max(data.rfind(b"\0", 0, first) + 1, _UNIT)
    return start + start % _UNIT


def _ends_in_ascii(data: bytes | mmap) -> bool:
    end = data[-_SHORTEST_LAST_LINE:]
    if data[:_UNIT] == codecs.BOM_UTF16_LE and re.search(rb"[ -\xfd]{2}\n+\Z", end):
        return True
    if not re.fullmatch(rb"[ -~\t\n]{%d}" % _SHORTEST_LAST_LINE, end):
        return False
    # Kana and box drawing have printable bytes too, but every second one is the same.
    every_second = (Counter(end[::_UNIT]), Counter(end[1::_UNIT]))
    return all(2 * max(counts.values()) < counts.total() for counts in every_second)
