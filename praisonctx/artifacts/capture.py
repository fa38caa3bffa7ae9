"""Collecting output whose size is not known beforehand."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from praisonctx.artifacts.kinds import is_text, mime_type
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.artifacts.writer import ArtifactWriter
from praisonctx.cancel import CancelToken
from praisonctx.errors import StorageError
from praisonctx.text import decode, human_size

_TAIL = 2000


class Capture:
    """Redacts what is written to it, and holds it in memory until it passes `inline_max` bytes.

    When the store can take no more, `write` raises `StorageError` and `finish` gives what was kept.
    """

    def __init__(self, store: FileSystemArtifactStore, metadata: ArtifactMetadata, inline_max: int) -> None:
        self._store, self._metadata, self._inline_max = store, metadata, inline_max
        self._stream = store.redactor.stream()
        self._start = b""
        self._tail = b""
        self._writer: ArtifactWriter | None = None
        self.failure: StorageError | None = None

    @property
    def tail(self) -> str:
        return decode(self._tail)

    def on_disk(self) -> Path:
        """Hold nothing in memory, and give the file that grows until `finish`."""
        with self._store.writing():
            self._writer = self._store.writer(self._metadata)
        return self._writer.draft

    def write(self, data: bytes) -> None:
        self._keep(self._stream.feed(data))

    def copy(self, pieces: Iterable[bytes], cancel: CancelToken) -> str | ArtifactRef:
        try:
            for data in pieces:
                cancel.check()
                self.write(data)
            content = self.finish()
            if self.failure:
                raise self.failure
            return content
        finally:
            if self._writer:
                self._writer.discard()

    def finish(self) -> str | ArtifactRef:
        try:
            if not self.failure:
                self._keep(self._stream.feed(b"", final=True))
            if self._writer:
                with self._store.writing():
                    return self._store.commit(self._writer)
        except StorageError as error:
            self.failure = error
            if self._writer:
                self._writer.discard()
        if self.failure:
            return f"{decode(self._start[:_TAIL])}\n[... not kept ...]\n{self.tail}"
        return decode(self._start)

    def _keep(self, data: bytes) -> None:
        self._tail = (self._tail + data[-_TAIL:])[-_TAIL:]
        if self._writer is None:
            data = self._start + data
            self._start = data[: self._inline_max]
            if len(data) <= self._inline_max and is_text(mime_type(data[:_TAIL])):
                return
        try:
            with self._store.writing():
                self._writer = self._writer or self._store.writer(self._metadata)
                self._writer.write(data)
        except StorageError as error:
            self.failure = error
            raise


def with_progress(pieces: Iterable[bytes], report: Callable[[str], None]) -> Iterator[bytes]:
    """Report the size so far every few seconds, once it is large."""
    size, due = 0, time.monotonic() + 1
    for piece in pieces:
        size += len(piece)
        if size > 50 * 10**6 and time.monotonic() > due:
            due = time.monotonic() + 2
            report(human_size(size))
        yield piece
