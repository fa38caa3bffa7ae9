"""Putting one artifact on disk."""

from __future__ import annotations

import json
import os
import time
from array import array
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from blake3 import blake3

from praisonctx.artifacts.kinds import mime_type
from praisonctx.artifacts.lines import STRIDE, LineIndex
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, Form
from praisonctx.errors import StorageError
from praisonctx.paths import make_private_dir, private_opener, write_private
from praisonctx.text import decode, human_size, one_line

MAX_BYTES = 8 * 10**9
FREE_SPACE_KEPT = 200 * 10**6
_SPACE_CHECK_EVERY = 16 * 2**20
_SAMPLE = 2048


def check_room(folder: Path, written: int, adding: int) -> None:
    """Refuse to pass the cap on one output, or to fill the disk."""
    if written + adding > MAX_BYTES:
        raise StorageError(f"The output passed the cap of {human_size(MAX_BYTES)} for one artifact.")
    if (written + adding) // _SPACE_CHECK_EVERY > written // _SPACE_CHECK_EVERY:
        disk = os.statvfs(folder)
        if disk.f_bavail * disk.f_frsize < min(FREE_SPACE_KEPT, disk.f_blocks * disk.f_frsize // 10) + adding:
            raise StorageError(f"The disk that holds {folder} is nearly full. `praisonai runs prune` frees space.")


class ArtifactWriter:
    """Nothing is visible until `commit`. Equal content shares one file, through a hard link in `shared`."""

    def __init__(self, folder: Path, shared: Path, metadata: ArtifactMetadata, form: Form, summary_chars: int) -> None:
        self._folder, self._shared = make_private_dir(folder), shared
        self._metadata, self._form, self._summary_chars = metadata, form, summary_chars
        self.draft = folder / f".draft-{os.urandom(6).hex()}"
        self._file = open(self.draft, "xb", buffering=0, opener=private_opener)  # noqa: SIM115
        self._hash = blake3()
        self._index = LineIndex()
        self._start = b""
        self._open_line = False

    def write(self, data: bytes) -> None:
        check_room(self._folder, self._index.size, len(data))
        while data:
            taken = data[: self._file.write(data)]  # a disk that fills takes only a part
            self._hash.update(taken)
            self._index.feed(taken)
            self._start += taken[: _SAMPLE - len(self._start)]
            self._open_line = not taken.endswith(b"\n")
            data = data[len(taken) :]

    def commit(self) -> ArtifactRef:
        self._file.close()
        digest = self._hash.hexdigest(20)
        path = self._folder / blake3(f"{digest}{self._form}".encode()).hexdigest(5)
        metadata = self._metadata
        ref = ArtifactRef(
            path=str(path),
            summary=one_line(metadata.summary or metadata.name or decode(self._start), self._summary_chars),
            size_bytes=self._index.size,
            mime_type=metadata.mime_type or mime_type(self._start, metadata.name, self._form),
            id=path.name,
            lines=self._index.newlines + self._open_line,
            names=[metadata.name] if metadata.name else [],
            form=self._form,
            created=time.time(),
            metadata=metadata,
        )
        with suppress(FileNotFoundError):
            earlier = read_ref(path)
            ref.names = list(dict.fromkeys(ref.names + earlier.names))
            if metadata.hidden and not earlier.metadata.hidden:
                ref = earlier
        self._place(path, self._shared / digest)
        if ref.size_bytes >= STRIDE:
            write_private(path.with_suffix(".lines"), self._index.counts.tobytes())
        record = {name: value for name, value in asdict(ref).items() if name != "path"}
        write_private(path.with_suffix(".json"), json.dumps(record).encode())
        return ref

    def discard(self) -> None:
        self._file.close()
        self.draft.unlink(missing_ok=True)

    def _place(self, path: Path, shared: Path) -> None:
        try:
            os.link(shared, path)
        except FileExistsError:
            pass
        except OSError:  # new content, or a file system without hard links
            self.draft.chmod(0o400)
            self.draft.replace(path)
            with suppress(OSError):
                os.link(path, make_private_dir(self._shared) / shared.name)
        self.discard()


def read_ref(path: Path) -> ArtifactRef:
    record = json.loads(path.with_suffix(".json").read_bytes())
    return ArtifactRef(**{**record, "path": str(path), "metadata": ArtifactMetadata(**record["metadata"])})


def read_index(path: Path) -> array[int] | None:
    try:
        return array("Q", Path(f"{path}.lines").read_bytes())
    except FileNotFoundError:
        return None
