"""Putting one artifact on disk."""

import json
import os
import time
from array import array
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from blake3 import blake3

from praisonctx.artifacts.kinds import SNIFFED_BYTES, mime_type
from praisonctx.artifacts.lines import STRIDE, LineIndex
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, Form
from praisonctx.errors import StorageError
from praisonctx.paths import make_private_dir, private_opener, write_private
from praisonctx.text import decode, human_size, one_line

MAX_BYTES = 8 * 10**9
FREE_SPACE_KEPT = 200 * 10**6
ORIGINAL = ".original"  # the suffix of the file that an artifact was unpacked from
_SPACE_CHECK_EVERY = 16 * 2**20


def check_size(size: int) -> None:
    """Raise `StorageError` if this many bytes pass the cap on one output."""
    if size > MAX_BYTES:
        raise StorageError(f"The output passed the cap of {human_size(MAX_BYTES)} for one artifact.")


def check_room(folder: Path, written: int, adding: int) -> None:
    """Raise `StorageError` if writing `adding` more bytes would pass the cap on one output or fill the disk."""
    total = written + adding
    check_size(total)
    is_check_due = total // _SPACE_CHECK_EVERY > written // _SPACE_CHECK_EVERY
    if not is_check_due:
        return
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    capacity = disk.f_blocks * disk.f_frsize
    reserve = min(FREE_SPACE_KEPT, capacity // 10)
    if free < reserve + adding:
        raise StorageError(f"The disk that holds {folder} is nearly full. `praisonai runs prune` frees space.")


class ArtifactWriter:
    """Writes one artifact to a draft file, which `commit` makes visible.

    Artifacts with equal content share one file, through a hard link in the folder `shared`.
    """

    def __init__(self, folder: Path, shared: Path, metadata: ArtifactMetadata, form: Form, summary_chars: int) -> None:
        self._folder = make_private_dir(folder)
        self._shared = shared
        self._metadata = metadata
        self._form = form
        self._summary_chars = summary_chars
        self.draft = folder / f".draft-{os.urandom(6).hex()}"
        self._file = open(self.draft, "xb", buffering=0, opener=private_opener)  # noqa: SIM115
        self._hash = blake3()
        self._index = LineIndex()
        self._start = b""
        self._ends_mid_line = False
        self._original: ArtifactWriter | None = None
        self.inner_name = ""
        self.warning = ""

    @property
    def digest(self) -> bytes:
        """The BLAKE3 hash of what has been written."""
        return self._hash.digest()

    def write(self, data: bytes) -> None:
        """Append to the draft."""
        check_room(self._folder, self._index.size, len(data))
        while data:
            count = self._file.write(data)  # a disk that fills takes only a part
            written = data[:count]
            self._hash.update(written)
            self._index.feed(written)
            self._start += written[: SNIFFED_BYTES - len(self._start)]
            self._ends_mid_line = not written.endswith(b"\n")
            data = data[count:]

    def keep_original(self, pieces: Iterable[bytes]) -> None:
        """Keep the file that the content was unpacked from. It must be known to hold no secret."""
        self._original = ArtifactWriter(self._folder, self._shared, ArtifactMetadata(), "bytes", 0)
        for piece in pieces:
            self._original.write(piece)

    def commit(self) -> ArtifactRef:
        """Turn the draft into an artifact, with its line index and its record beside it, and return its handle."""
        # Two files with the same text share its bytes, but need an id each if they export or warn differently.
        original_hash = self._original._content_hash() if self._original else ""
        identity = f"{self._content_hash()}{self._form}{original_hash}{self.warning}"
        path = self._folder / blake3(identity.encode()).hexdigest(5)
        ref = _merge_with_earlier(self._new_ref(path), path)
        self._place(path)
        if self._original:
            self._original._place(path.with_suffix(ORIGINAL))
        if ref.size_bytes >= STRIDE:
            write_private(path.with_suffix(".lines"), self._index.counts.tobytes())
        record = asdict(ref)
        del record["path"]
        write_private(path.with_suffix(".json"), json.dumps(record).encode())
        return ref

    def discard(self) -> None:
        """Delete the draft, if it is still there."""
        self._file.close()
        self.draft.unlink(missing_ok=True)
        if self._original:
            self._original.discard()

    def _content_hash(self) -> str:
        return self._hash.hexdigest(20)

    def _new_ref(self, path: Path) -> ArtifactRef:
        metadata = self._metadata
        summary = metadata.summary or metadata.name or decode(self._start)
        lines = self._index.newlines
        if self._ends_mid_line:
            lines += 1
        return ArtifactRef(
            path=str(path),
            summary=one_line(summary, self._summary_chars),
            size_bytes=self._index.size,
            mime_type=metadata.mime_type or mime_type(self._start, self.inner_name or metadata.name, self._form),
            id=path.name,
            lines=lines,
            names=[metadata.name] if metadata.name else [],
            form=self._form,
            created=time.time(),
            metadata=metadata,
            inner_name=self.inner_name,
            warning=self.warning,
        )

    def _place(self, path: Path) -> None:
        """Put the content at `path`, as a link to the shared copy if there is one, or else by moving the draft."""
        self._file.close()
        shared = self._shared / self._content_hash()
        try:
            os.link(shared, path)
        except FileExistsError:
            pass
        except OSError:  # new content, or a file system without hard links
            self.draft.chmod(0o400)
            self.draft.replace(path)
            with suppress(OSError):
                os.link(path, make_private_dir(self._shared) / shared.name)
        self.draft.unlink(missing_ok=True)


def _merge_with_earlier(ref: ArtifactRef, path: Path) -> ArtifactRef:
    """Return the handle to record. Content that is stored already keeps its earlier names, and never becomes hidden."""
    try:
        earlier = read_ref(path)
    except FileNotFoundError:
        return ref
    if ref.metadata.hidden and not earlier.metadata.hidden:
        return earlier
    ref.names = list(dict.fromkeys(ref.names + earlier.names))
    return ref


def read_ref(path: Path) -> ArtifactRef:
    """Return the handle of the artifact at `path`, from the record beside it."""
    record = json.loads(path.with_suffix(".json").read_bytes())
    record["path"] = str(path)
    record["metadata"] = ArtifactMetadata(**record["metadata"])
    return ArtifactRef(**record)


def read_index(path: Path) -> array[int] | None:
    """Return the saved line index of the artifact at `path`, or None if it has none."""
    try:
        return array("Q", Path(f"{path}.lines").read_bytes())
    except FileNotFoundError:
        return None
