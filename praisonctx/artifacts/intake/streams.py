"""Bytes that arrive in pieces, with a look at those to come."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple
lazy from tempfile import SpooledTemporaryFile, gettempdir

from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.writer import check_room

_HELD_IN_MEMORY = 2**20  # bytes, of a temporary copy


class PieceStream:
    """Reads pieces as a file is read. Iterating gives the pieces that are left."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = iter(pieces)
        self._ahead = bytearray()
        self._copy: IO[bytes] | None = None
        self.has_ended = False  # whether a read has found nothing left

    def __iter__(self) -> Iterator[bytes]:
        if self._ahead:
            yield self.read(len(self._ahead))
        # `yield from` would close the pieces if this loop were left early.
        for piece in self._pieces:  # noqa: UP028
            yield piece

    def peek(self, size: int) -> bytes:
        """Return the next `size` bytes, or all that are left, without using them up."""
        while len(self._ahead) < size and (piece := next(self._pieces, None)) is not None:
            self._ahead += piece
        return self._ahead[:size].take_bytes()

    def read(self, size: int = BLOCK) -> bytes:
        """Return the next `size` bytes, or all that are left."""
        data = self.peek(size)
        del self._ahead[:size]
        self.has_ended = not data
        return data

    def as_file(self, cleanup: ExitStack) -> IO[bytes]:
        """Return a temporary copy of a stream that has not been read yet. The stream can still be read afterwards.

        The copy may hold secrets, so it lies outside the store and has no name that could outlive us.
        """
        if self._copy is None:
            self._copy = cleanup.enter_context(SpooledTemporaryFile(_HELD_IN_MEMORY))  # noqa: SIM115
            folder = Path(gettempdir())
            for piece in self:
                check_room(folder, self._copy.tell(), len(piece))
                self._copy.write(piece)
            self._pieces = pieces_of(self._copy)
        return self._copy


class Content(NamedTuple):
    """Some bytes, and the name of the file that they are. `mime_type` is set only if those two cannot tell it."""

    name: str
    stream: PieceStream
    mime_type: str = ""


def pieces_of(file: IO[bytes], start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Yield all of a file, or the part from `start` to `end`, whatever else reads it meanwhile."""
    if end is None:
        end = file.seek(0, os.SEEK_END)
    for offset in range(start, end, BLOCK):
        file.seek(offset)
        yield file.read(min(BLOCK, end - offset))
