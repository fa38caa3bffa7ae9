"""Searching a file by regular expression, in time linear in its size."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import hyperscan
import re2

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.refs import GrepMatch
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

# The patterns below are matched against the source of the user's pattern.
_NON_ASCII = r"[^\0-\x7f]"
_LONG_REPEAT = r"\{(?:\d*,)?\d{3}"  # {100} or {1,100}, and longer
# RE2 reads characters and Hyperscan reads bytes, so outside ASCII they disagree about these.
_NEEDS_UNICODE = re.compile(
    r"(?<!\\)\.(?![*+])"  # a dot that stands for one character
    r"|\\\\\."  # a dot after an escaped backslash
    r"|\[\^"  # a negated class
    r"|\\[WSDpPx]"  # a negated shorthand, a Unicode class or a code point
    rf"|\(\?\w*i.*{_NON_ASCII}"  # a non-ASCII letter whose case is ignored
    rf"|\[.*{_NON_ASCII}"  # a non-ASCII character in a class
)
# The first three are matched only to be passed over, as a $ within them is not an anchor.
_DOLLAR_OR_LITERAL = (
    r"\\Q.*?(?:\\E|$)"  # quoted text
    r"|\\."  # an escaped character
    r"|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"  # a class
    r"|\$"
)


class Hit(NamedTuple):
    start: int
    end: int


class Pattern:
    """A regular expression. RE2 decides what matches; on a large file, Hyperscan first rules out whole blocks."""

    def __init__(self, source: str) -> None:
        options = re2.Options()
        options.never_nl = True
        options.never_capture = True
        options.log_errors = False
        self.source = source
        try:
            re2.compile(encode(source), options)  # so that an error quotes the pattern as it was written
            self._regex = re2.compile(encode(f"(?m){_accept_crlf(source)}"), options)
        except re2.error as error:
            raise ArtifactError(
                f"Bad pattern {source[:200]!r}: {decode(error.args[0])[:200]}. Patterns are RE2 regular expressions, "
                "with no look-around or back-references; put \\ before a literal ( ) [ ] * + or ?."
            ) from None

    def search(self, data: bytes, start: int, end: int) -> Hit | None:
        """Return the first match in `data[start:end]`, or None."""
        match = self._regex.search(data, start, end)
        return Hit(*match.span()) if match else None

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
            if prefilter and prefilter.rules_out(data):
                found = []
            elif is_piece:
                found = self._hits_in_piece(data, at, length)
            else:
                found = self._hits_in_lines(data, at, length)
            seconds_spent += time.monotonic() - began
            self._check_speed(seconds_spent, offset - start)

            for hit in found:
                yield Hit(offset + hit.start, offset + hit.end)
            continues_line = is_piece
            if not is_piece:
                line_is_reported = False
            elif found:
                line_is_reported = True

    def _hits_in_piece(self, data: bytes, at: int, length: int) -> list[Hit]:
        """Return the first match in a piece of a long line. One that starts after `length` is the next piece's."""
        if at > len(data):
            return []
        hit = self.search(data, at, len(data))
        if hit is None or hit.start > length:
            return []
        return [hit]

    def _hits_in_lines(self, data: bytes, at: int, length: int) -> list[Hit]:
        """Return the first match of each line in `data[at:length]`."""
        end = length
        if data[length - 1] == _NEWLINE:
            end -= 1  # or `^` would match an empty line after the last one
        hits = []
        while at <= end:
            hit = self.search(data, at, end)
            if hit is None:
                break
            hits.append(hit)
            newline = data.find(b"\n", hit.end, length)
            if newline < 0:
                break
            at = newline + 1
        return hits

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


def _compile_for_hyperscan(source: str) -> Scanner | None:
    """Return a scanner for the pattern, or None if Hyperscan refuses it or could take seconds to compile it."""
    if len(source) >= _LONG_PATTERN or re.search(_LONG_REPEAT, source):
        return None
    # A group makes a repeat apply to all the bytes of a character, and not only to its last.
    grouped = re.sub(_NON_ASCII, r"(?:\g<0>)", _accept_crlf(source))
    flags = hyperscan.HS_FLAG_MULTILINE | hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH
    try:
        return Scanner([encode(grouped)], flags)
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
