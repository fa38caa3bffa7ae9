"""The artifact store."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.progress import Progress, with_progress
from praisonctx.artifacts.reader import OpenArtifact
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, Form, GrepMatch
from praisonctx.artifacts.writer import ORIGINAL, ArtifactWriter, read_ref
from praisonctx.cancel import CancelToken
from praisonctx.config.defaults import Defaults
from praisonctx.config.options import QueueConfig, as_config
from praisonctx.errors import ArtifactError, StorageError
from praisonctx.paths import DEFAULT_STORE
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs import layout
from praisonctx.text import decode, encode
lazy from praisonctx.artifacts.intake.incoming import Incoming, open_incoming

_ID = r"[0-9a-f]{10}"
_SHORTEST_ID_PREFIX = 6
_MOST_SUGGESTED = 8
_LONGEST_QUOTE = 200


class FileSystemArtifactStore:
    """Keeps content on disk, redacted on its way in. Any number of threads and processes can share `base_dir`.

    An artifact is named by its `ArtifactRef`, id, path, or a name that only one has. New ones belong to the project of
    `workspace`, by default the current folder. With a `run_folder` they belong to that run instead, and nothing
    outside its project can be reached. `on_store` is called with each new artifact that is not hidden.
    """

    def __init__(
        self,
        base_dir: str | os.PathLike[str] = DEFAULT_STORE,
        config: QueueConfig | dict[str, Any] | None = None,
        redactor: Redactor | None = None,
        *,
        workspace: Path | None = None,
        run_folder: Path | None = None,
        on_store: Callable[[ArtifactRef], None] = lambda ref: None,
    ) -> None:
        self.base_dir = Path(base_dir).expanduser().absolute()
        self.config = as_config(QueueConfig, config)
        self.redactor = redactor or Redactor(enabled=self.config.redact_secrets, key_file=self.base_dir / layout.KEY)
        owner = run_folder or layout.project_dir(self.base_dir, workspace or Path.cwd()) / layout.ADDED
        self.folder = owner / layout.ARTIFACTS
        # The artifacts that still grow. Each name has a function that brings the file up to date and returns its path.
        self.live: dict[str, Callable[[], Path]] = {}
        self._project = owner.parent
        self._confined = run_folder is not None
        self._on_store = on_store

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
        self,
        pieces: Iterable[bytes],
        metadata: ArtifactMetadata | dict[str, Any] | None = None,
        form: Form = "text",
        on_progress: Progress | None = None,
    ) -> ArtifactRef:
        """Keep content that arrives in pieces, without holding it in memory."""
        with self._drafted(with_progress(pieces, on_progress), as_config(ArtifactMetadata, metadata), form) as writer:
            return self.commit(writer)

    def store_file(
        self,
        pieces: Iterable[bytes],
        metadata: ArtifactMetadata | dict[str, Any] | None = None,
        on_progress: Progress | None = None,
    ) -> ArtifactRef:
        """Keep the text of a file that may be compressed, an archive or in UTF-16, as `artifacts add` does."""
        metadata = as_config(ArtifactMetadata, metadata)
        with open_incoming(metadata.name or "input", pieces, self.redactor, CancelToken()) as incoming:
            return self.store_incoming(incoming, metadata, on_progress)

    def store_incoming(
        self, incoming: Incoming, metadata: ArtifactMetadata, on_progress: Progress | None = None
    ) -> ArtifactRef:
        """Keep a file's content and, if that was unpacked and nothing had to be hidden, the file itself too."""
        metadata = replace(metadata, mime_type=metadata.mime_type or incoming.content.mime_type)
        with self._drafted(with_progress(incoming.pieces(), on_progress), metadata, "text") as writer:
            if incoming.content.name != metadata.name:
                writer.inner_name = self.redactor.text(incoming.content.name)
            writer.warning = incoming.warning
            if original := incoming.original(writer.digest):
                writer.keep_original(original)
            return self.commit(writer)

    @contextmanager
    def _drafted(self, pieces: Iterable[bytes], metadata: ArtifactMetadata, form: Form) -> Iterator[ArtifactWriter]:
        """Give a writer that has all the pieces, redacted. An error in reading them is not blamed on the store."""
        stream = self.redactor.stream()
        with self.writing():
            writer = self.writer(metadata, form)
        try:
            for piece in pieces:
                with self.writing():
                    writer.write(stream.feed(piece))
            with self.writing():
                writer.write(stream.feed(b"", final=True))
                yield writer
        finally:
            writer.discard()

    def writer(self, metadata: ArtifactMetadata, form: Form = "text") -> ArtifactWriter:
        """Return a writer for bytes that are redacted already. Give it to `commit` when it is done."""
        clean = replace(metadata, name=self.redactor.text(metadata.name), summary=self.redactor.text(metadata.summary))
        return ArtifactWriter(self.folder, self.base_dir / layout.CONTENT, clean, form, self.config.summary_max_chars)

    def commit(self, writer: ArtifactWriter) -> ArtifactRef:
        """Turn what a writer has written into an artifact, and return its handle."""
        ref = writer.commit()
        if not ref.metadata.hidden:
            self._on_store(ref)
        return ref

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn the disk's errors into a `StorageError` that names the store."""
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot write to the store at {self.base_dir}: {error.strerror}.") from error

    def load(self, ref: ArtifactRef | str) -> Any:
        """Return the content, in the form in which it was stored."""
        found = self.resolve(ref)
        data = Path(found.path).read_bytes()
        if found.form == "json":
            return json.loads(data)
        if found.form == "bytes":
            return data
        return decode(data)

    def head(self, ref: ArtifactRef | str, lines: int = Defaults.lines) -> str:
        with self.open(ref) as file:
            return file.text(*file.head_range(lines))

    def tail(self, ref: ArtifactRef | str, lines: int = Defaults.lines) -> str:
        with self.open(ref) as file:
            return file.text(*file.tail_range(lines))

    def chunk(self, ref: ArtifactRef | str, start_line: int, end_line: int | None = None) -> str:
        with self.open(ref) as file:
            return file.text(*file.chunk_range(start_line, end_line))

    def grep(
        self, ref: ArtifactRef | str, pattern: str, max_matches: int = Defaults.matches, context_lines: int = 2
    ) -> list[GrepMatch]:
        with self.open(ref) as file:
            return list(file.grep(pattern, context_lines, max_matches))

    def open(self, ref: ArtifactRef | str) -> OpenArtifact:
        """Open an artifact, for use in a `with` statement."""
        return OpenArtifact(self.resolve(ref))

    def list_artifacts(self, every_project: bool = False) -> list[ArtifactRef]:
        """Return this project's artifacts, or every project's, newest first."""
        return _listed(self._folders(every_project))

    def delete(self, ref: ArtifactRef | str) -> bool:
        """Remove one artifact, and return whether there was one."""
        try:
            path = Path(self.resolve(ref).path)
        except ArtifactError:
            return False
        for file in (path.with_suffix(".json"), path.with_suffix(".lines"), path.with_suffix(ORIGINAL), path):
            file.unlink(missing_ok=True)
        layout.sweep_content(self.base_dir)
        return True

    def delete_everywhere(self, refs: Iterable[ArtifactRef | str]) -> None:
        """Remove these artifacts from every run within reach that holds them."""
        resolved = [self.resolve(ref) for ref in refs]  # first, so that a wrong name deletes nothing
        for ref in resolved:
            if ref.id in self.live:
                raise ArtifactError(f"{ref.id} is part of its run. `praisonai runs rm` deletes that.")
            while self.delete(ref.id):  # each call removes one run's copy
                pass

    def live_names(self) -> list[str]:
        """Return the names of the artifacts that still grow, such as `history`."""
        return list(self.live)

    def resolve(self, ref: ArtifactRef | str) -> ArtifactRef:
        """Return the artifact that `ref` names."""
        key = ref.path if isinstance(ref, ArtifactRef) else str(ref).strip()
        if key in self.live:
            path = self.live[key]()
            return ArtifactRef(str(path), key, path.stat().st_size, id=key, names=[key])
        if found := self._by_id(key) or self._by_path(key) or self._by_name(key):
            return found
        known = [*self.live, *(ref.id for ref in _listed([self.folder]))]
        hint = f" These exist: {', '.join(known[:_MOST_SUGGESTED])}." if known else ""
        raise ArtifactError(f"No artifact {key[:_LONGEST_QUOTE]!r}.{hint}")

    def _by_id(self, key: str) -> ArtifactRef | None:
        if not re.fullmatch(_ID, key):
            return None
        for folder in self._folders(every_project=True):
            path = os.path.join(folder, key)
            if os.path.exists(path) and (ref := _ref_at(Path(path))):
                return ref
        return None

    def _by_path(self, key: str) -> ArtifactRef | None:
        if "/" not in key or not re.fullmatch(_ID, os.path.basename(key)):
            return None
        path = os.path.abspath(os.path.expanduser(key))
        reachable = self._project if self._confined else self.base_dir
        if not path.startswith(f"{os.path.normpath(reachable)}/"):
            return None
        return _ref_at(Path(path))

    def _by_name(self, key: str) -> ArtifactRef | None:
        # This run's artifacts come before the project's.
        for folders in ([self.folder], self._folders(every_project=False)):
            matches = {ref.id: ref for ref in _refs_in(folders) if _answers_to(ref, key)}
            if len(matches) > 1:
                ids = ", ".join(ref.id for ref in _newest_first(matches.values())[:_MOST_SUGGESTED])
                raise ArtifactError(f"{key!r} names several artifacts. Give an id; newest first: {ids}.")
            if matches:
                [only] = matches.values()
                return only
        return None

    def _folders(self, every_project: bool) -> Iterator[str | Path]:
        """Yield the folders of artifacts within reach, nearest first, so that the usual lookup lists no folder."""
        yield self.folder
        projects = [self._project]
        if every_project and not self._confined:
            projects += [project for project in layout.projects(self.base_dir) if project != self._project]
        for project in projects:
            for run in layout.names_in(project):
                folder = f"{project}/{run}/{layout.ARTIFACTS}"
                if folder != str(self.folder):
                    yield folder


def _answers_to(ref: ArtifactRef, key: str) -> bool:
    """Return whether `key` is the start of the artifact's id, or one of its names with or without the folder."""
    if len(key) >= _SHORTEST_ID_PREFIX and ref.id.startswith(key):
        return True
    return any(key in (name, os.path.basename(name)) for name in ref.names)


def _listed(folders: Iterable[str | Path]) -> list[ArtifactRef]:
    """Return the artifacts in the folders that are not hidden, newest first."""
    return _newest_first(ref for ref in _refs_in(folders) if not ref.metadata.hidden)


def _refs_in(folders: Iterable[str | Path]) -> Iterator[ArtifactRef]:
    for folder in folders:
        for name in layout.names_in(folder):
            if name.endswith(".json") and (ref := _ref_at(Path(folder, name.removesuffix(".json")))):
                yield ref


def _newest_first(refs: Iterable[ArtifactRef]) -> list[ArtifactRef]:
    return sorted(refs, key=lambda ref: -ref.created)


def _ref_at(path: Path) -> ArtifactRef | None:
    """Return the handle of the artifact at `path`, or None if there is none. A symbolic link does not count."""
    try:
        return None if path.is_symlink() else read_ref(path)
    except FileNotFoundError, NotADirectoryError:  # another process may be deleting it
        return None


def _batched(pieces: Iterator[str]) -> Iterator[bytes]:
    """Yield the pieces as bytes, joined into batches of about one block."""
    batch = bytearray()
    for piece in pieces:
        batch += encode(piece)
        if len(batch) >= BLOCK:
            yield bytes(batch)
            batch.clear()
    yield bytes(batch)
