"""Collecting output whose size is not known beforehand."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.artifacts.kinds import SNIFFED_BYTES, is_text, mime_type
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.artifacts.writer import ArtifactWriter
from praisonctx.cancel import CancelToken
from praisonctx.errors import StorageError
from praisonctx.text import decode

END_BYTES = 2000  # this much of each end is left of output that cannot be stored
NOT_KEPT = b"\n[... not kept ...]\n"


class Capture:
    """Redacts what is written to it, and holds it in memory until it passes `inline_max` bytes.

    When the store can take no more, `write` raises `StorageError` and `finish` gives what was kept. Other threads may
    look at the output while it is written, or finish it.
    """

    def __init__(self, store: FileSystemArtifactStore, metadata: ArtifactMetadata, inline_max: int) -> None:
        self._store = store
        self._metadata = metadata
        self._inline_max = inline_max
        self._stream = store.redactor.stream()
        self._start = b""
        self._tail = b""
        self._writer: ArtifactWriter | None = None
        self._unfinished = b""  # what may be shown of the end that the redactor holds back, as of the last `refresh`
        self._unfinished_at: int | None = None  # its place in the draft, if it is there
        self._is_fresh = True
        self._content: bytes | ArtifactRef | None = None  # once it is finished
        self._lock = threading.RLock()
        self.failure: StorageError | None = None

    @property
    def tail(self) -> str:
        """Return the end of what has been written, redacted."""
        with self._lock:
            return decode((self._tail + self._unfinished)[-END_BYTES:])

    @property
    def start(self) -> bytes:
        """Return the redacted bytes that are held in memory, which are all of a short output."""
        return self._start

    def on_disk(self) -> Path:
        """Send all output straight to disk, and return the file, which grows until `finish`."""
        with self._store.writing():
            self._writer = self._store.writer(self._metadata)
        return self._writer.draft

    def take_over(self, earlier: Capture) -> None:
        """Go on with the input of a capture that was cut off, so that a secret across the cut is still found."""
        self._stream = earlier._stream
        self._is_fresh = False

    def write(self, data: bytes) -> None:
        """Redact and keep the next bytes of the output."""
        with self._lock:
            if self._content is None and not self.failure:
                self._is_fresh = False
                if redacted := self._stream.feed(data):
                    self._keep(redacted)

    def refresh(self) -> None:
        """Add an unfinished last line to `tail`, `so_far` and the draft, without what could be part of a secret."""
        with self._lock, suppress(OSError):  # the next write will meet the disk's error too
            if self._is_fresh or self._content is not None or self.failure:
                return
            self._is_fresh = True
            unfinished = self._stream.peek()
            self._remove_unfinished()
            self._unfinished = unfinished
            if self._writer and unfinished:
                with open(self._writer.draft, "ab") as draft:
                    self._unfinished_at = draft.tell()
                    draft.write(unfinished)

    def hide_cut_secret(self) -> None:
        """Hide for good what could be the start of a secret, since the writer is about to be interrupted."""
        with self._lock:
            self._stream.hide_cut_secret()

    def so_far(self) -> bytes | Path | ArtifactRef:
        """Return the output if it is in memory, and else the draft or the artifact that holds it."""
        with self._lock:
            if self._content is not None:
                return self._content
            return self._writer.draft if self._writer else self._start + self._unfinished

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

    def finish(self, is_cut_off: bool = False) -> str | ArtifactRef:
        """Return the output as text if it stayed in memory, or else its artifact. After a failure, return its ends.

        Output that `is_cut_off` may end in a part of a secret. A second call returns what the first did.
        """
        with self._lock:
            if self._content is None:
                self._content = self._finished(is_cut_off)
            return decode(self._content) if isinstance(self._content, bytes) else self._content

    def _finished(self, is_cut_off: bool) -> bytes | ArtifactRef:
        try:
            if not self.failure:
                self._keep(self._stream.peek() if is_cut_off else self._stream.feed(b"", final=True))
            if self._writer:
                with self._store.writing():
                    return self._store.commit(self._writer)
        except StorageError as error:
            self.failure = error
            if self._writer:
                self._writer.discard()
        if self.failure:
            return self._start[:END_BYTES] + NOT_KEPT + self._tail
        return self._start

    def _keep(self, data: bytes) -> None:
        """Hold redacted bytes in memory while the output is short text, and otherwise write them to the store."""
        self._unfinished = b""
        self._tail = (self._tail + data[-END_BYTES:])[-END_BYTES:]
        if self._writer is None:
            data = self._start + data
            self._start = data[: self._inline_max]
            if len(data) <= self._inline_max and is_text(mime_type(data[:SNIFFED_BYTES])):
                return
        try:
            with self._store.writing():
                if self._writer is None:
                    self._writer = self._store.writer(self._metadata)
                self._remove_unfinished()
                self._writer.write(data)
        except StorageError as error:
            self.failure = error
            raise

    def _remove_unfinished(self) -> None:
        """Leave in the draft only what its writer has put there."""
        if self._writer and self._unfinished_at is not None:
            os.truncate(self._writer.draft, self._unfinished_at)
            self._unfinished_at = None
