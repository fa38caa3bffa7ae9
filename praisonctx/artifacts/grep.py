"""Searching a file by regular expression, in time linear in its size."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
_PREFILTER_FROM = 4 * 1024 * 1024
_STRETCH = 64 * 1024
_GRACE_SECONDS = 15
_SLOWEST_BYTES_A_SECOND = 10e6
_COUNTS_CHARACTERS = re.compile(r"(?<!\\)\.(?![*+])|\\\\\.|\[\^|\\[WSDpPx]|\(\?\w*i.*[^\0-\x7f]|\[.*[^\0-\x7f]")


class Hit(NamedTuple):
    start: int
    end: int


class Pattern:
    """RE2 decides what matches. On a large file, Hyperscan first rules out whole blocks."""

    def __init__(self, source: str) -> None:
        options = re2.Options()
        options.never_nl = options.never_capture = True
        options.log_errors = False
        self.source = source
        try:
            re2.compile(encode(source), options)
            self._regex = re2.compile(encode(f"(?m){_accept_crlf(source)}"), options)
        except re2.error as error:
            raise ArtifactError(
                f"Bad pattern {source[:200]!r}: {decode(error.args[0])[:200]}. Patterns are RE2 regular expressions, "
                "with no look-around or back-references; put \\ before a literal ( ) [ ] * + or ?."
            ) from None

    def search(self, data: bytes, start: int, end: int) -> Hit | None:
        match = self._regex.search(data, start, end)
        return Hit(*match.span()) if match else None

    def matches(self, file: Lines, context_lines: int = 0) -> Iterator[GrepMatch]:
        return describe(file, self.hits(file), context_lines)

    def hits(self, file: Lines, start: int = 0, cancel: CancelToken | None = None) -> Iterator[Hit]:
        """The first match of each matching line, as offsets in the file."""
        prefilter = self._prefilter() if file.size >= _PREFILTER_FROM else None
        bytewise = not _COUNTS_CHARACTERS.search(self.source)
        first, spent, line_done, mid_line = start, 0.0, False, False
        for offset, data, length in file.blocks(start):
            if cancel:
                cancel.check()
            piece = data[length - 1] != 10 and length < len(data)  # of a line longer than a block
            began = time.monotonic()
            at = (data.find(b"\n") + 1 or len(data) + 1) if line_done else int(mid_line)
            found = []
            if not prefilter or not (bytewise or data.isascii()) or prefilter.scan(data, limit=1):
                found = self._block_hits(data, at, length, piece)
            spent += time.monotonic() - began
            if spent > _GRACE_SECONDS + (offset - first) / _SLOWEST_BYTES_A_SECOND:
                raise ArtifactError(f"The pattern {self.source[:200]!r} is too slow for this much text. Simplify it.")
            for hit in found:
                yield Hit(offset + hit.start, offset + hit.end)
            line_done, mid_line = piece and (line_done or bool(found)), piece

    def _block_hits(self, data: bytes, at: int, length: int, piece: bool) -> list[Hit]:
        if piece:
            hit = self.search(data, at, len(data)) if at <= len(data) else None
            return [hit] if hit and hit.start <= length else []
        hits = []
        end = length - (data[length - 1] == 10)
        while at <= end and (hit := self.search(data, at, end)):
            hits.append(hit)
            at = data.find(b"\n", hit.end, length) + 1 or length + 1
        return hits

    def _prefilter(self) -> Scanner | None:
        flags = hyperscan.HS_FLAG_MULTILINE | hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH
        # Hyperscan can take seconds to compile long repeats, and it refuses patterns that match nothing at all.
        if len(self.source) < 500 and not re.search(r"\{(?:\d*,)?\d{3}", self.source):
            with suppress(hyperscan.error):
                return Scanner([encode(re.sub(r"[^\0-\x7f]", r"(?:\g<0>)", _accept_crlf(self.source)))], flags)
        return None


def _accept_crlf(source: str) -> str:
    """Make `$` match before a Windows line ending too."""
    tokens = r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\$"
    return re.sub(tokens, lambda token: r"(?:\r?$)" if token[0] == "$" else token[0], source)


def describe(file: Lines, hits: Iterable[Hit], context_lines: int = 0, width: int = LINE_WIDTH) -> Iterator[GrepMatch]:
    """Hits come in order, so each is found in a stretch that is read once and counted once."""
    base, data, counted, number = 0, b"", 0, 0
    for hit in hits:
        at = hit.start - base
        end = data.find(b"\n", at)
        if end < 0:
            base = max(hit.start - width, 0)
            data, at = file.read(base, hit.start + _STRETCH), hit.start - base
            counted, number, end = at, file.number_at(hit.start), data.find(b"\n", at)
        counted, number = at, number + data.count(b"\n", counted, at)
        start = data.rfind(b"\n", 0, at) + 1
        if (start or not base) and 0 <= end - start <= width:
            match = GrepMatch(number, decode(data[start:end]).removesuffix("\r"), column=at - start)
        else:
            span = file.span(number, number)
            match = GrepMatch(number, _excerpt(file, *span, hit.start, width), column=hit.start - span[0])
        if context_lines:
            match.context_before = _lines(file, max(number - context_lines, 1), number - 1, width)
            match.context_after = _lines(file, number + 1, min(number + context_lines, file.count), width)
        yield match


def _lines(file: Lines, first: int, last: int, width: int) -> list[str]:
    start, end = file.span(first, last)
    if end - start <= width:
        return [line.removesuffix("\r") for line in decode(file.read(start, end)).split("\n")][: last - first + 1]
    return [_excerpt(file, *file.span(number, number), 0, width) for number in range(first, last + 1)]


def _excerpt(file: Lines, start: int, end: int, focus: int, width: int) -> str:
    first = max(start, min(focus - width // 3, end - width))
    last = min(end, first + width + 2)
    text = decode(file.read(first, last)).removesuffix("\n").removesuffix("\r")
    return f"{'…' * (first > start)}{text}{'…' * (last < end)}"
