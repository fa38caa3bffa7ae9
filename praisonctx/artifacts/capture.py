"""Collecting output whose size is not known beforehand."""

from collections.abc import Iterable
from pathlib import Path

from praisonctx.artifacts.kinds import SNIFFED_BYTES, is_text, mime_type
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.artifacts.writer import ArtifactWriter
from praisonctx.cancel import CancelToken
from praisonctx.errors import StorageError
from praisonctx.text import decode

_END_BYTES = 2000  # this much of each end is left of output that cannot be stored


class Capture:
    """Redacts what is written to it, and holds it in memory until it passes `inline_max` bytes.

    When the store can take no more, `write` raises `StorageError` and `finish` gives what was kept.
    """

    def __init__(self, store: FileSystemArtifactStore, metadata: ArtifactMetadata, inline_max: int) -> None:
        self._store = store
        self._metadata = metadata
        self._inline_max = inline_max
        self._stream = store.redactor.stream()
        self._start = b""
        self._tail = b""
        self._writer: ArtifactWriter | None = None
        self.failure: StorageError | None = None

    @property
    def tail(self) -> str:
        """Return the end of what has been written, redacted."""
        return decode(self._tail)

    @property
    def start(self) -> bytes:
        """Return the redacted bytes that are held in memory, which are all of a short output."""
        return self._start

    def on_disk(self) -> Path:
        """Send all output straight to disk, and return the file, which grows until `finish`."""
        with self._store.writing():
            self._writer = self._store.writer(self._metadata)
        return self._writer.draft

    def write(self, data: bytes) -> None:
        """Redact and keep the next bytes of the output."""
        self._keep(self._stream.feed(data))

    def copy(self, pieces: Iterable[bytes], cancel: CancelToken) -> str | ArtifactRef:
        """Write all the pieces and return what `finish` does, but raise if they could not all be stored."""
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
        """Return the output as text if it stayed in memory, or else its artifact. After a failure, return its ends."""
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
            head = decode(self._start[:_END_BYTES])
            return f"{head}\n[... not kept ...]\n{self.tail}"
        return decode(self._start)

    def _keep(self, data: bytes) -> None:
        """Hold redacted bytes in memory while the output is short text, and otherwise write them to the store."""
        self._tail = (self._tail + data[-_END_BYTES:])[-_END_BYTES:]
        if self._writer is None:
            data = self._start + data
            self._start = data[: self._inline_max]
            if len(data) <= self._inline_max and is_text(mime_type(data[:SNIFFED_BYTES])):
                return
        try:
            with self._store.writing():
                if self._writer is None:
                    self._writer = self._store.writer(self._metadata)
                self._writer.write(data)
        except StorageError as error:
            self.failure = error
            raise
