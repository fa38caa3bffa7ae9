"""Reading any range of lines from a file of any size."""

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Self

from praisonctx.text import decode

STRIDE = 64 * 1024  # the index counts the newlines up to each multiple of this
BLOCK = 256 * 1024  # small enough to stay in the processor's cache between a read and a scan
OVERLAP = 16 * 1024  # the pieces of a long line share this much, so that a match across a cut is found

Block = tuple[int, bytes, int]  # offset, data, length; see `Lines.blocks`


class LineIndex:
    """A sparse index of a file's lines: `counts[i]` is the number of newlines before byte `i * STRIDE`."""

    def __init__(self) -> None:
        self.counts = array("Q", [0])
        self.size = 0
        self.newlines = 0

    def feed(self, data: bytes) -> None:
        """Count the newlines in the next bytes of the file."""
        start = 0
        first_boundary = STRIDE - self.size % STRIDE
        for boundary in range(first_boundary, len(data) + 1, STRIDE):
            self.newlines += data.count(b"\n", start, boundary)
            self.counts.append(self.newlines)
            start = boundary
        self.newlines += data.count(b"\n", start)
        self.size += len(data)


class Lines:
    """An open file that is read by line or by byte. Only `\\n` ends a line.

    Without `counts` from a saved `LineIndex`, opening costs one pass over the file.
    """

    def __init__(self, path: str | os.PathLike[str], counts: array[int] | None = None) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        self.size = os.fstat(self._descriptor).st_size
        if counts is None:
            index = LineIndex()
            for offset in range(0, self.size, BLOCK):
                index.feed(self.read(offset, offset + BLOCK))
            counts = index.counts
        self._counts = counts
        self.count = self.number_at(self.size - 1) if self.size else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def read(self, start: int, end: int) -> bytes:
        """Return the bytes from `start` up to `end`, or up to the end of the file."""
        size = max(min(end, self.size) - start, 0)
        data = os.pread(self._descriptor, size, start)
        if 0 < len(data) < size:  # one system call gives at most 2 GB
            return data + self.read(start + len(data), end)
        return data

    def number_at(self, offset: int) -> int:
        """Return the number of the line that holds this byte."""
        stride = offset // STRIDE
        newlines_before = self._counts[stride] + self.read(stride * STRIDE, offset).count(b"\n")
        return newlines_before + 1

    def offset_of(self, number: int) -> int:
        """Return where this line starts, or the file's size if the file ends before it."""
        if number <= 1:
            return 0
        if number > self.count:
            return self.size
        newlines_before = number - 1
        stride = bisect_left(self._counts, newlines_before) - 1
        start = stride * STRIDE
        data = self.read(start, start + STRIDE)
        return start + _after_newlines(data, newlines_before - self._counts[stride])

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Return the offsets at which lines `first` to `last` start and end."""
        return self.offset_of(first), self.offset_of(last + 1)

    def text(self, first: int, last: int) -> str:
        """Return lines `first` to `last`, with their line endings."""
        return decode(self.read(*self.span(first, last)))

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[Block]:
        """Yield `(offset, data, length)` for each block of the file, where `data[:length]` is whole lines.

        A line longer than a block comes in overlapping pieces, each with `length < len(data)`.
        """
        if end is None:
            end = self.size
        while start < end:
            data = self.read(start, min(start + BLOCK, end))
            if not data:
                return
            last_newline = data.rfind(b"\n")
            if start + len(data) == end:
                length = len(data)
            elif last_newline >= 0:
                length = last_newline + 1
            else:
                length = BLOCK - OVERLAP
            yield start, data, length
            start += length


def _after_newlines(data: bytes, count: int) -> int:
    """Return the position just after the first `count` newlines. Bisecting is quicker than finding each in turn."""
    low = 0
    high = len(data)
    while high - low > 1:
        middle = (low + high) // 2
        found = data.count(b"\n", low, middle)
        if found < count:
            count -= found
            low = middle
        else:
            high = middle
    return high
