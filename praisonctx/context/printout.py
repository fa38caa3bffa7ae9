"""What one command has printed, in a form that outlasts an interruption or a kill."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict

from praisonctx.artifacts.capture import END_BYTES, NOT_KEPT, Capture
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.errors import ArtifactError, StorageError
from praisonctx.paths import write_private
from praisonctx.text import decode

Kind = Literal["call", "job", "user"]  # whose command it is; a subagent's job counts as its parent's call


class Record(TypedDict, total=False):
    """A printout's file. docs/run-format.md describes the fields."""

    kind: Kind
    command: str
    tool: str
    agent: str
    job: str
    ending: str
    is_told: bool
    # The output is in one of these.
    text: str  # with a lone surrogate for each byte that is not UTF-8
    draft: str
    artifact: str


class Printout:
    """A command's `output`, with a `record` of it that `save` writes to `file`. Any thread may use it.

    One that is read from a file has no `output`. `prepare` is called before each write.
    """

    def __init__(
        self,
        record: Record,
        store: FileSystemArtifactStore,
        file: Path | None,
        output: Capture | None = None,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        self.record = record
        self.is_dropped = False
        self._store = store
        self._file = file
        self._output = output
        self._prepare = prepare
        self._has_file = output is None
        self._last_saved = record.copy()
        self._lock = threading.RLock()

    @property
    def command(self) -> str:
        """The command, redacted. That is left until it is needed, which for a quick command is never."""
        return self._store.redactor.text(self.record["command"])

    @property
    def tail(self) -> str:
        """The end of the output so far."""
        if self._output:
            self._output.refresh()
            return self._output.tail
        content = self.content()
        return decode(content if isinstance(content, bytes) else _end_of(Path(content.path)))

    def save(self) -> None:
        """Bring the file up to date. If the disk takes no more, the command goes on without it."""
        with self._lock:
            if self._output:
                self._output.refresh()
                self._note(self._output.so_far())
            is_worth_saving = self.record["kind"] != "call" or self.record.get("text") != ""
            if self._file is None or self.is_dropped or not is_worth_saving:
                return
            with suppress(OSError):
                self._prepare()
                self._store.redactor.known.save()  # so that a resumed run knows the secrets, those in a draft too
                if not self._has_file or self.record != self._last_saved:
                    write_private(self._file, json.dumps(self.record | {"command": self.command}).encode())
                    self._has_file = True
                    self._last_saved = self.record.copy()

    def update(self, changes: Record | None = None) -> None:
        """Take in these changes and the output's, but write them only if there is a file already."""
        with self._lock:
            self.record |= changes or {}
            if self._has_file:
                self.save()

    def content(self) -> bytes | ArtifactRef:
        """Return all the output, as bytes or as an artifact. Whatever the command prints later is left out."""
        with self._lock:
            if self._output:
                self._output.finish(is_cut_off=True)
                self._note(self._output.so_far())
            elif "draft" in self.record:
                self._recover(self._store.folder / Path(self.record["draft"]).name)
            with suppress(KeyError, ArtifactError):  # the user may have deleted it
                return self._store.resolve(self.record["artifact"])
            return _bytes_of(self.record)

    def drop(self) -> None:
        """Delete the file for good."""
        with self._lock, suppress(OSError):
            self.is_dropped = True
            if self._file and self._has_file:
                self._file.unlink()

    def _recover(self, draft: Path) -> None:
        """Make an artifact of the draft that a killed process has left."""
        metadata = ArtifactMetadata(self.record.get("job", ""), self.record.get("tool", ""))
        try:
            with open(draft, "rb") as file:
                self._note(self._store.store_stream(iter(partial(file.read, BLOCK), b""), metadata))
        except StorageError:
            self._note(NOT_KEPT.lstrip() + _end_of(draft))
        except OSError:
            self._note(b"")
        self.save()

    def _note(self, content: bytes | Path | ArtifactRef) -> None:
        record = self.record
        record.pop("text", None)
        record.pop("draft", None)
        if isinstance(content, bytes):
            # As for any result, a second look finds a secret that came without its name before it came with it.
            record["text"] = self._store.redactor.data(content).decode(errors="surrogateescape")
        elif isinstance(content, Path):
            record["draft"] = content.name
        else:
            record["artifact"] = content.id


def read_record(file: Path) -> Record | None:
    """Return the record in a file, or None if it is damaged."""
    try:
        record: Record = json.loads(file.read_bytes())
        is_sound = all(isinstance(value, bool if name == "is_told" else str) for name, value in record.items())
        _bytes_of(record)  # which raises if it has a surrogate that stands for no byte
    except OSError, ValueError, AttributeError:
        return None
    return record if is_sound and {"kind", "command"} <= record.keys() else None


def _bytes_of(record: Record) -> bytes:
    return record.get("text", "").encode(errors="surrogateescape")


def _end_of(path: Path) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - END_BYTES, 0))
        return file.read()
