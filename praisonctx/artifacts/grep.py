"""Searching a file by regular expression, in time linear in its size."""

import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import hyperscan
import re2

from praisonctx.artifacts.byte_patterns import CLASS, ESCAPED, NON_ASCII, QUOTED, for_bytes
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.refs import GrepMatch
from praisonctx.artifacts.replacements import is_utf_8
from praisonctx.cancel import CancelToken
from praisonctx.errors import ArtifactError
from praisonctx.scanner import Scanner
from praisonctx.text import decode, encode

LINE_WIDTH = 2000  # of a longer line, a match shows this many bytes
_PREFILTER_FROM = 4 * 1024 * 1024  # a file of this many bytes is worth the time that Hyperscan takes to compile
_LONG_PATTERN = 500  # characters
_STRETCH = 64 * 1024  # `describe` reads this many bytes at a time
_GRACE_SECONDS = 15
_SLOWEST_BYTES_A_SECOND = 10e6
_NEWLINE = ord("\n")
_HIGH_BYTES = bytes(range(0x80, 0x100))

# The patterns below are matched against the source of the user's pattern.
_LONG_REPEAT = r"\{(?:\d*,)?\d{3}"  # {100} or {1,100}, and longer
# RE2 reads characters and Hyperscan reads bytes, so outside ASCII they disagree about these.
_NEEDS_UNICODE = re.compile(
    r"(?<!\\)\.(?![*+])"  # a dot that stands for one character
    r"|\\\\\."  # a dot after an escaped backslash
    r"|\[\^"  # a negated class
    r"|\\[WSDpPx]"  # a negated shorthand, a Unicode class or a code point
    rf"|\(\?\w*i.*{NON_ASCII}"  # a non-ASCII letter whose case is ignored
    rf"|\[.*{NON_ASCII}"  # a non-ASCII character in a class
)
# Only a pattern with one of these can match a byte that is not ASCII.
_BEYOND_ASCII = rf"\.|\[\^|\[:\^|\\[WSDpPx]|{NON_ASCII}"
# The first three are matched only to be passed over, as a $ within them is not an anchor.
_DOLLAR_OR_LITERAL = rf"{QUOTED}|{ESCAPED}|{CLASS}|\$"


class Hit(NamedTuple):
    start: int
    end: int


class Pattern:
    """A regular expression. RE2 decides what matches; on a large file, Hyperscan first rules out whole blocks."""

    def __init__(self, source: str) -> None:
        options = _options()
        self.source = source
        try:
            re2.compile(encode(source), options)  # so that an error quotes the pattern as it was written
            self._regex = re2.compile(encode(f"(?m){_accept_crlf(source)}"), options)
        except re2.error as error:
            raise ArtifactError(
                f"Bad pattern {source[:200]!r}: {decode(error.args[0])[:200]}. Patterns are RE2 regular expressions, "
                "with no look-around or back-references; put \\ before a literal ( ) [ ] * + or ?."
            ) from None

    def matches(self, file: Lines, context_lines: int = 0) -> Iterator[GrepMatch]:
        """Yield each matching line, with `context_lines` on either side."""
        return describe(file, self.hits(file), context_lines)

    def hits(self, file: Lines, start: int = 0, cancel: CancelToken | None = None) -> Iterator[Hit]:
        """Yield the first match of each matching line from byte `start` on, as offsets in the file."""
        prefilter = _Prefilter(self.source) if file.size >= _PREFILTER_FROM else None
        seconds_spent = 0.0
        # A line longer than a block comes in pieces, and must be reported only once.
        continues_line = False
        line_is_reported = False
        for offset, data, length in file.blocks(start):
            if cancel:
                cancel.check()
            is_piece = data[length - 1] != _NEWLINE and length < len(data)
            began = time.monotonic()
            at = _search_start(data, continues_line, line_is_reported)
            may_match = not (prefilter and prefilter.rules_out(data))
            found = self._hits_in_block(data, at, length, is_piece) if may_match else []
            seconds_spent += time.monotonic() - began
            self._check_speed(seconds_spent, offset - start)

            for hit in found:
                yield Hit(offset + hit.start, offset + hit.end)
            continues_line = is_piece
            if not is_piece:
                line_is_reported = False
            elif found:
                line_is_reported = True

    def _hits_in_block(self, data: bytes, at: int, length: int, is_piece: bool) -> list[Hit]:
        """Return the first match of each line. One that is not UTF-8 is searched byte by byte too."""
        find = _hits_in_piece if is_piece else _hits_in_lines
        hits = find(self._regex, data, at, length)
        if data.isascii() or self._byte_regex is None:
            return hits
        # A block's edges may split a character, which leaves the text as valid as it was.
        if is_utf_8(data.strip(_HIGH_BYTES) if is_piece or at else data[:length]):
            return hits
        matched_lines = {_line_around(data, hit) for hit in hits}
        for hit in find(self._byte_regex, data, at, length):
            start, end = _line_around(data, hit)
            if (start, end) not in matched_lines and not is_utf_8(data[start:end]):
                hits.append(hit)
        return sorted(hits)

    @cached_property
    def _byte_regex(self) -> Any:
        """The pattern for bytes that are not UTF-8, which RE2's `.` does not match. It is None if none could match."""
        if not re.search(_BEYOND_ASCII, self.source):
            return None
        options = _options()
        options.encoding = re2.Options.Encoding.LATIN1
        try:
            return re2.compile(encode(f"(?m){for_bytes(_accept_crlf(self.source))}"), options)
        except re2.error:  # it names a character that no single byte can be
            return None

    def _check_speed(self, seconds_spent: float, bytes_searched: int) -> None:
        """Raise `ArtifactError` if the search has taken too long for the bytes that it has covered."""
        if seconds_spent > _GRACE_SECONDS + bytes_searched / _SLOWEST_BYTES_A_SECOND:
            raise ArtifactError(f"The pattern {self.source[:200]!r} is too slow for this much text. Simplify it.")


class _Prefilter:
    """A quick test, with Hyperscan, for blocks in which a pattern cannot match."""

    def __init__(self, source: str) -> None:
        self._scanner = _compile_for_hyperscan(source)
        self._needs_unicode = _NEEDS_UNICODE.search(source) is not None

    def rules_out(self, data: bytes) -> bool:
        """Return True only if `data` certainly holds no match."""
        if self._scanner is None:
            return False
        if self._needs_unicode and not data.isascii():
            return False
        return not self._scanner.scan(data, limit=1)


def _options() -> Any:
    options = re2.Options()
    options.never_nl = True
    options.never_capture = True
    options.log_errors = False
    return options


def _hits_in_piece(regex: Any, data: bytes, at: int, length: int) -> list[Hit]:
    """Return the first match in a piece of a long line. One that starts after `length` is the next piece's."""
    if at > len(data):
        return []
    match = regex.search(data, at, len(data))
    if match is None or match.start() > length:
        return []
    return [Hit(*match.span())]


def _hits_in_lines(regex: Any, data: bytes, at: int, length: int) -> list[Hit]:
    """Return the first match of each line in `data[at:length]`."""
    end = length
    if data[length - 1] == _NEWLINE:
        end -= 1  # or `^` would match an empty line after the last one
    hits = []
    while at <= end:
        match = regex.search(data, at, end)
        if match is None:
            break
        hit = Hit(*match.span())
        hits.append(hit)
        newline = data.find(b"\n", hit.end, length)
        if newline < 0:
            break
        at = newline + 1
    return hits


def _line_around(data: bytes, hit: Hit) -> tuple[int, int]:
    """Return the start and the end of the line that holds a hit."""
    return data.rfind(b"\n", 0, hit.start) + 1, data.find(b"\n", hit.start) + 1 or len(data)


def _compile_for_hyperscan(source: str) -> Scanner | None:
    """Return a scanner for the pattern, or None if Hyperscan refuses it or could take seconds to compile it."""
    if len(source) >= _LONG_PATTERN or re.search(_LONG_REPEAT, source):
        return None
    flags = hyperscan.HS_FLAG_MULTILINE | hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH
    try:
        return Scanner([encode(for_bytes(_accept_crlf(source)))], flags)
    except hyperscan.error:  # such as for a pattern that matches the empty string
        return None


def _accept_crlf(source: str) -> str:
    """Return the pattern with each `$` changed to match before a Windows line ending too."""

    def replacement(token: re.Match[str]) -> str:
        return r"(?:\r?$)" if token[0] == "$" else token[0]

    return re.sub(_DOLLAR_OR_LITERAL, replacement, source)


def _search_start(data: bytes, continues_line: bool, line_is_reported: bool) -> int:
    """Return where to start searching a block. It is past the block's end if there is nothing to search."""
    if line_is_reported:
        newline = data.find(b"\n")
        return len(data) + 1 if newline < 0 else newline + 1
    if continues_line:
        return 1  # `^` must not match here, and the previous piece has covered byte 0
    return 0


def describe(file: Lines, hits: Iterable[Hit], context_lines: int = 0, width: int = LINE_WIDTH) -> Iterator[GrepMatch]:
    """Yield the line of each hit, with its number and its context. The hits must be in order."""
    # Hits that lie close together share one stretch of the file, which is read once and counted once.
    stretch = b""
    stretch_offset = 0
    counted_to = 0
    number = 0  # of the line that holds `stretch[counted_to]`
    for hit in hits:
        at = hit.start - stretch_offset
        line_end = stretch.find(b"\n", at)
        if line_end >= 0:
            number += stretch.count(b"\n", counted_to, at)
        else:
            stretch_offset = max(hit.start - width, 0)
            stretch = file.read(stretch_offset, hit.start + _STRETCH)
            at = hit.start - stretch_offset
            line_end = stretch.find(b"\n", at)
            number = file.number_at(hit.start)
        counted_to = at

        line_start = stretch.rfind(b"\n", 0, at) + 1
        starts_in_stretch = line_start > 0 or stretch_offset == 0
        if starts_in_stretch and line_end >= 0 and line_end - line_start <= width:
            line = decode(stretch[line_start:line_end]).removesuffix("\r")
            match = GrepMatch(number, line, column=at - line_start)
        else:
            match = _read_match(file, number, hit, width)
        if context_lines:
            match.context_before = _read_context(file, max(number - context_lines, 1), number - 1, width)
            match.context_after = _read_context(file, number + 1, min(number + context_lines, file.count), width)
        yield match


def _read_match(file: Lines, number: int, hit: Hit, width: int) -> GrepMatch:
    """Return the part of line `number` around a hit."""
    start, end = file.span(number, number)
    return GrepMatch(number, _excerpt(file, start, end, hit.start, width), column=hit.start - start)


def _read_context(file: Lines, first: int, last: int, width: int) -> list[str]:
    """Return lines `first` to `last`, each cut to about `width` bytes."""
    start, end = file.span(first, last)
    if end - start <= width:
        lines = decode(file.read(start, end)).split("\n")[: last - first + 1]
        return [line.removesuffix("\r") for line in lines]
    excerpts = []
    for number in range(first, last + 1):
        start, end = file.span(number, number)
        excerpts.append(_excerpt(file, start, end, start, width))
    return excerpts


def _excerpt(file: Lines, line_start: int, line_end: int, focus: int, width: int) -> str:
    """Return about `width` bytes of a line around the offset `focus`, with `…` at each end that was cut."""
    start = min(focus - width // 3, line_end - width)
    start = max(start, line_start)
    end = min(start + width + len(b"\r\n"), line_end)
    text = decode(file.read(start, end)).removesuffix("\n").removesuffix("\r")
    if start > line_start:
        text = "…" + text
    if end < line_end:
        text += "…"
    return text
