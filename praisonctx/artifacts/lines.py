"""Reading any range of lines from a file of any size."""

from __future__ import annotations

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Self

from praisonctx.text import decode

STRIDE = 64 * 1024
BLOCK = 256 * 1024  # small enough to stay in the processor's cache between a read and a scan
OVERLAP = 16 * 1024


class LineIndex:
    """`counts[i]` is the number of newlines before byte `i * STRIDE`."""

    def __init__(self) -> None:
        self.counts = array("Q", [0])
        self.size = 0
        self.newlines = 0

    def feed(self, data: bytes) -> None:
        start = 0
        for boundary in range(STRIDE - self.size % STRIDE, len(data) + 1, STRIDE):
            self.newlines += data.count(b"\n", start, boundary)
            self.counts.append(self.newlines)
            start = boundary
        self.newlines += data.count(b"\n", start)
        self.size += len(data)


class Lines:
    """An open file. Only `\\n` ends a line. Without a saved index, opening costs one pass."""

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
        size = max(min(end, self.size) - start, 0)
        data = os.pread(self._descriptor, size, start)
        # One system call gives at most 2 GB.
        return data + self.read(start + len(data), end) if 0 < len(data) < size else data

    def number_at(self, offset: int) -> int:
        """The number of the line that holds this byte."""
        block = offset // STRIDE
        return self._counts[block] + self.read(block * STRIDE, offset).count(b"\n") + 1

    def offset_of(self, number: int) -> int:
        """Where this line starts, or the file's size if there is no such line."""
        if number <= 1 or number > self.count:
            return 0 if number <= 1 else self.size
        block = bisect_left(self._counts, number - 1) - 1
        data = self.read(block * STRIDE, (block + 1) * STRIDE)
        wanted, low, high = number - 1 - self._counts[block], 0, len(data)
        while high - low > 1:  # bisect for the wanted newline
            middle = (low + high) // 2
            if (found := data.count(b"\n", low, middle)) < wanted:
                wanted, low = wanted - found, middle
            else:
                high = middle
        return block * STRIDE + high

    def span(self, first: int, last: int) -> tuple[int, int]:
        return self.offset_of(first), self.offset_of(last + 1)

    def text(self, first: int, last: int) -> str:
        return decode(self.read(*self.span(first, last)))

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, bytes, int]]:
        """`(offset, data, length)`, where `data[:length]` is whole lines.

        A line longer than a block comes in overlapping pieces, each with `length < len(data)`.
        """
        end = self.size if end is None else end
        while start < end and (data := self.read(start, min(start + BLOCK, end))):
            length = len(data) if start + len(data) == end else data.rfind(b"\n") + 1 or BLOCK - OVERLAP
            yield start, data, length
            start += length
