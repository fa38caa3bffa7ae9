"""What one command has printed, in a form that outlasts an interruption or a kill."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict

from praisonctx.artifacts.capture import END_BYTES, Capture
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
    text: str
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
        self._saved = b"" if output else _encoded(record)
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
        return content if isinstance(content, str) else _end_of(Path(content.path))

    def save(self) -> None:
        """Bring the file up to date. If the disk takes no more, the command goes on without it."""
        with self._lock:
            if self._output:
                self._output.refresh()
                self._note(self._output.so_far())
            is_worth_saving = self.record["kind"] != "call" or self.record.get("text") != ""
            data = _encoded(self.record)
            if self._file is None or self.is_dropped or data == self._saved or not is_worth_saving:
                return
            with suppress(OSError):
                self._prepare()
                self._store.redactor.known.save()  # so that a resumed run knows the placeholders
                write_private(self._file, _encoded(self.record | {"command": self.command}))
                self._saved = data

    def update(self, changes: Record | None = None) -> None:
        """Take in these changes and the output's, but write them only if there is a file already."""
        with self._lock:
            self.record |= changes or {}
            if self._saved:
                self.save()

    def content(self) -> str | ArtifactRef:
        """Return all the output, as text or as an artifact. Whatever the command prints later is left out."""
        with self._lock:
            if self._output:
                return self._output.finish(is_cut_off=True)
            if "draft" in self.record:
                self._recover(self._store.folder / Path(self.record["draft"]).name)
            with suppress(KeyError, ArtifactError):  # the user may have deleted it
                return self._store.resolve(self.record["artifact"])
            return self.record.get("text", "")

    def drop(self) -> None:
        """Delete the file for good."""
        with self._lock, suppress(OSError):
            self.is_dropped = True
            if self._file and self._saved:
                self._file.unlink()

    def _recover(self, draft: Path) -> None:
        """Make an artifact of the draft that a killed process has left."""
        metadata = ArtifactMetadata(self.record.get("job", ""), self.record.get("tool", ""))
        try:
            with open(draft, "rb") as file:
                self._note(self._store.store_stream(iter(partial(file.read, BLOCK), b""), metadata))
        except StorageError:
            self._note(f"[... not kept ...]\n{_end_of(draft)}")
        except OSError:
            self._note("")
        self.save()

    def _note(self, content: str | Path | ArtifactRef) -> None:
        record = self.record
        record.pop("text", None)
        record.pop("draft", None)
        if isinstance(content, str):
            record["text"] = content
        elif isinstance(content, Path):
            record["draft"] = content.name
        else:
            record["artifact"] = content.id


def read_record(file: Path) -> Record | None:
    """Return the record in a file, or None if it is damaged."""
    try:
        record: Record = json.loads(file.read_bytes())
        is_sound = all(isinstance(value, bool if name == "is_told" else str) for name, value in record.items())
    except OSError, ValueError, AttributeError:
        return None
    return record if is_sound and {"kind", "command"} <= record.keys() else None


def _encoded(record: Record) -> bytes:
    return json.dumps(record, sort_keys=True).encode()


def _end_of(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - END_BYTES, 0))
        return decode(file.read())
