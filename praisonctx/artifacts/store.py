"""The artifact store."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.lines import BLOCK, Lines
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, Form, GrepMatch
from praisonctx.artifacts.writer import ArtifactWriter, read_index, read_ref
from praisonctx.config.options import QueueConfig, as_config
from praisonctx.errors import ArtifactError, StorageError
from praisonctx.paths import DEFAULT_STORE
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs import layout
from praisonctx.text import decode, encode


class FileSystemArtifactStore:
    """Content on disk, redacted on its way in. Any number of threads and processes can share `base_dir`.

    An artifact is named by its `ArtifactRef`, id, path, or a name that only one has.
    """

    def __init__(
        self,
        base_dir: str | os.PathLike[str] = DEFAULT_STORE,
        config: QueueConfig | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        self.base_dir = Path(base_dir).expanduser().absolute()
        self.config = config or QueueConfig()
        self.redactor = redactor or Redactor(enabled=self.config.redact_secrets)
        self.folder = layout.project_dir(self.base_dir, Path.cwd()) / layout.ADDED / layout.ARTIFACTS
        self.live: dict[str, Callable[[], Path]] = {}  # growing files, each with what brings it up to date
        self.stored: list[ArtifactRef] = []  # what this object has written, hidden artifacts apart
        self._confined = False

    def for_run(self, run_dir: Path) -> FileSystemArtifactStore:
        """A view that writes into one run and reaches nothing outside that run's project."""
        view = copy(self)
        view.folder, view.live, view.stored, view._confined = run_dir / layout.ARTIFACTS, {}, [], True
        return view

    def store(self, content: Any, metadata: ArtifactMetadata | dict[str, Any] | None = None) -> ArtifactRef:
        """Keep text, bytes or a JSON value."""
        if isinstance(content, str):
            pieces = (encode(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK))
            return self.store_stream(pieces, metadata)
        if isinstance(content, bytes | bytearray):
            pieces = (bytes(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK))
            return self.store_stream(pieces, metadata, "bytes")
        return self.store_stream(_batched(json_pieces(content)), metadata, "json")

    def store_stream(
        self, pieces: Iterable[bytes], metadata: ArtifactMetadata | dict[str, Any] | None = None, form: Form = "text"
    ) -> ArtifactRef:
        """Keep content that arrives in pieces, without holding it in memory."""
        stream = self.redactor.stream()
        with self.writing():
            writer = self.writer(as_config(ArtifactMetadata, metadata or {}), form)
            try:
                for piece in pieces:
                    writer.write(stream.feed(piece))
                writer.write(stream.feed(b"", final=True))
                return self.commit(writer)
            finally:
                writer.discard()

    def writer(self, metadata: ArtifactMetadata, form: Form = "text") -> ArtifactWriter:
        """For bytes that are redacted already."""
        clean = replace(metadata, name=self.redactor.text(metadata.name), summary=self.redactor.text(metadata.summary))
        return ArtifactWriter(self.folder, self.base_dir / layout.CONTENT, clean, form, self.config.summary_max_chars)

    def commit(self, writer: ArtifactWriter) -> ArtifactRef:
        ref = writer.commit()
        if not ref.metadata.hidden:
            self.stored.append(ref)
        return ref

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot write to the store at {self.base_dir}: {error.strerror}.") from error

    def load(self, ref: ArtifactRef | str) -> Any:
        """The content, in the form in which it was stored."""
        found = self.resolve(ref)
        data = Path(found.path).read_bytes()
        return json.loads(data) if found.form == "json" else data if found.form == "bytes" else decode(data)

    def head(self, ref: ArtifactRef | str, lines: int = 50) -> str:
        require_count("lines", lines)
        with self.open(ref) as file:
            return file.text(1, lines)

    def tail(self, ref: ArtifactRef | str, lines: int = 50) -> str:
        require_count("lines", lines)
        with self.open(ref) as file:
            return file.text(file.count - lines + 1, file.count)

    def chunk(self, ref: ArtifactRef | str, start_line: int, end_line: int | None = None) -> str:
        require_range(start_line, end_line)
        with self.open(ref) as file:
            return file.text(start_line, end_line or file.count)

    def grep(
        self, ref: ArtifactRef | str, pattern: str, max_matches: int = 50, context_lines: int = 2
    ) -> list[GrepMatch]:
        from praisonctx.artifacts.grep import Pattern

        require_count("max_matches", max_matches)
        require_count("context_lines", context_lines)
        with self.open(ref) as file:
            return list(islice(Pattern(pattern).matches(file, context_lines), max_matches))

    def open(self, ref: ArtifactRef | str) -> Lines:
        path = self.resolve(ref).path
        return Lines(path, read_index(Path(path)))

    def list_artifacts(self, every_project: bool = False) -> list[ArtifactRef]:
        """This project's artifacts, newest first."""
        folders = self._folders(every_project and not self._confined)
        return newest_first(ref for folder in folders for ref in refs_in(folder) if not ref.metadata.hidden)

    def delete(self, ref: ArtifactRef | str) -> bool:
        """Remove one artifact. False means that there was none."""
        try:
            path = Path(self.resolve(ref).path)
        except ArtifactError:
            return False
        for file in (path.with_suffix(".json"), path.with_suffix(".lines"), path):
            file.unlink(missing_ok=True)
        layout.sweep_content(self.base_dir)
        return True

    def resolve(self, ref: ArtifactRef | str) -> ArtifactRef:
        key = ref.path if isinstance(ref, ArtifactRef) else str(ref).strip()
        if key in self.live:
            path = self.live[key]()
            return ArtifactRef(str(path), key, path.stat().st_size, id=key, names=[key])
        if found := self._by_place(key) or self._by_name(key):
            return found
        known = [*self.live, *(ref.id for ref in newest_first(refs_in(self.folder)) if not ref.metadata.hidden)]
        hint = f" These exist: {', '.join(known[:8])}." if known else ""
        raise ArtifactError(f"No artifact {key[:200]!r}.{hint}")

    def _by_place(self, key: str) -> ArtifactRef | None:
        name = key.rpartition("/")[2]
        if not re.fullmatch(r"[0-9a-f]{10}", name):
            return None
        reach = self.folder.parent.parent if self._confined else self.base_dir
        if name != key:
            path = os.path.normpath(os.path.abspath(os.path.expanduser(key)))
            return _ref_at(Path(path)) if path.startswith(f"{os.path.normpath(reach)}/") else None
        places = (os.path.join(folder, name) for folder in self._folders(not self._confined))
        return next(filter(None, (_ref_at(Path(place)) for place in places if os.path.exists(place))), None)

    def _by_name(self, key: str) -> ArtifactRef | None:
        """This run's artifacts come before the project's."""
        for folders in ([self.folder], self._folders(every_project=False)):
            matches = {
                ref.id: ref
                for folder in folders
                for ref in refs_in(folder)
                if any(key in (name, os.path.basename(name)) for name in ref.names)
                or (len(key) >= 6 and ref.id.startswith(key))
            }
            if len(matches) > 1:
                ids = ", ".join(ref.id for ref in newest_first(matches.values())[:8])
                raise ArtifactError(f"{key!r} names several artifacts. Give an id; newest first: {ids}.")
            if matches:
                return matches.popitem()[1]
        return None

    def _folders(self, every_project: bool) -> Iterator[str | Path]:
        """Nearest first, so that the usual lookup lists no folder."""
        yield self.folder
        own = self.folder.parent.parent
        for project in [own, *(set(layout.projects(self.base_dir)) - {own} if every_project else ())]:
            for run in layout.names_in(project):
                if (folder := f"{project}/{run}/{layout.ARTIFACTS}") != str(self.folder):
                    yield folder


def refs_in(folder: str | Path) -> Iterator[ArtifactRef]:
    records = (name for name in layout.names_in(folder) if name.endswith(".json"))
    return filter(None, (_ref_at(Path(folder, name.removesuffix(".json"))) for name in records))


def newest_first(refs: Iterable[ArtifactRef]) -> list[ArtifactRef]:
    return sorted(refs, key=lambda ref: -ref.created)


def require_count(name: str, value: int) -> None:
    if value < 0:
        raise ArtifactError(f"{name} cannot be negative; got {value}.")


def require_range(start_line: int, end_line: int | None) -> None:
    if start_line < 1:
        raise ArtifactError(f"Lines count from 1; got {start_line}.")
    if end_line is not None and end_line < start_line:
        raise ArtifactError(f"The range ends at line {end_line}, before its start at line {start_line}.")


def _ref_at(path: Path) -> ArtifactRef | None:
    with suppress(FileNotFoundError, NotADirectoryError):  # another process may be deleting it
        return None if path.is_symlink() else read_ref(path)
    return None


def _batched(pieces: Iterator[str]) -> Iterator[bytes]:
    batch = bytearray()
    for piece in pieces:
        batch += encode(piece)
        if len(batch) >= BLOCK:
            yield bytes(batch)
            batch.clear()
    yield bytes(batch)
