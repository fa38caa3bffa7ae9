"""The contents of the files that undo may need: small ones in the database, and others as files beside it."""

import io
import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
lazy import sqlite3

from praisonctx.errors import StorageError
from praisonctx.paths import make_private_dir, private_opener
from praisonctx.runs.layout import names_in
from praisonctx.text import human_size
from praisonctx.workspace.undo.filesystem import clone, has_writers
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import LARGEST_HASHED, Version, describe

MOST_COPIED = 5 * 10**9
LEAST_FREE = 10**9
ALWAYS_COPIED = 8 * 10**6  # so that a disk that is nearly full already does not stop every small edit
_LARGEST_IN_DATABASE = 64 * 1024


class NoRoom(StorageError):
    """A copy would pass one of the limits."""


class Room:
    """Counts what is copied into the store in `folder`, against the limits."""

    def __init__(self, folder: Path, copied: int = 0) -> None:
        self._folder = folder
        self._copied = copied

    def take(self, size: int) -> None:
        total = self._copied + size
        if total > MOST_COPIED:
            raise NoRoom(f"Keeping it would bring the copies to {human_size(total)}, past {human_size(MOST_COPIED)}.")
        if total > ALWAYS_COPIED and shutil.disk_usage(self._folder).free - size < LEAST_FREE:
            raise NoRoom(f"Keeping it would leave under {human_size(LEAST_FREE)} free on the disk of {self._folder}.")
        self._copied = total


class Contents:
    """Holds each content under its version's key. A copy counts against a `Room`, and a link or a clone is free."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self._folder = folder

    def holds(self, version: Version) -> bool:
        if not version.key:
            return True
        return self._is_in_database(version) or os.path.lexists(self._file(version))

    def keep_data(self, version: Version, data: bytes, room: Room | None = None, path: str | None = None) -> None:
        """Keep content that has been read, from `path` if it can be cloned there."""
        if self.holds(version):
            return
        if len(data) <= _LARGEST_IN_DATABASE:
            _take(room, len(data))
            self._database.execute("INSERT INTO contents VALUES (?, ?)", (version.key, zlib.compress(data, 0)))
            return
        with self._draft(version) as draft:
            if path and clone(path, draft) and os.lstat(path).st_mtime_ns == version.mtime_ns:
                return
            _take(room, len(data))
            with open(draft, "wb", opener=private_opener) as file:
                file.write(data)

    def keep_file(self, version: Version, path: str, room: Room | None = None, is_leaving: bool = False) -> None:
        """Keep a file without reading it, if possible. One that `is_leaving` the workspace needs only a link.

        If it stays after all, call `unshare`, or a change to it would change what is kept.
        """
        if self.holds(version) and (is_leaving or not self._is_shared(version, path)):
            return
        if is_leaving and os.lstat(path).st_nlink == 1 and not has_writers(path):
            with suppress(OSError):  # the store may be on another file system
                self.link(version, path)
                return
        with self._draft(version) as draft:
            copy_file(path, draft, room)

    def detach(self, version: Version, room: Room) -> None:
        """Replace a linked content by a copy, since a process that still has the file open is about to write to it."""
        if version.is_unhashed and os.path.exists(self._file(version)):
            self.keep_file(version, self._file(version), room)

    def keep_stream(self, version: Version, stream: IO[bytes], size: int) -> None:
        """Keep the next `size` bytes of a stream."""
        if size <= _LARGEST_IN_DATABASE:
            self.keep_data(version, stream.read(size))
            return
        with self._draft(version) as draft, open(draft, "wb", opener=private_opener) as file:
            while size and (piece := stream.read(min(size, _LARGEST_IN_DATABASE))):
                size -= file.write(piece)
            if size:
                raise OSError("its content ended early")

    def link(self, version: Version, path: str) -> None:
        make_private_dir(self._folder)
        os.link(path, self._file(version))

    def unshare(self, version: Version, path: str) -> bool:
        """Give up a link to a file that is in the workspace, and return whether there was one."""
        is_shared = version.is_unhashed and self._is_shared(version, path)
        if is_shared:
            os.unlink(self._file(version))
        return is_shared

    def open(self, version: Version) -> IO[bytes]:
        row = self._database.execute("SELECT data FROM contents WHERE digest = ?", (version.key,)).fetchone()
        return io.BytesIO(zlib.decompress(row[0])) if row else open(self._file(version), "rb")

    def read(self, version: Version) -> bytes | None:
        """Return the content, or None if it is not kept."""
        if not self.holds(version):
            return None
        with self.open(version) as file:
            return file.read()

    def find(self, version: Version, tree: Tree, name: str) -> bytes | None:
        """Return the content if it is kept, or if the file of this name still has it."""
        if not version.key:
            return b""
        if (kept := self.read(version)) is not None:
            return kept
        with suppress(OSError):
            now, data = describe(tree.path(name), tree.stat(name), hashed_up_to=version.size or LARGEST_HASHED)
            if now.has_content_of(version):
                return data
        return None

    def put_at(self, version: Version, target: str) -> None:
        """Make a new file with this content. Call `unshare` once it is in its place."""
        if self._is_in_database(version):
            with self.open(version) as content, open(target, "xb", opener=private_opener) as file:
                shutil.copyfileobj(content, file)
        elif version.is_unhashed:  # no other version has this key, so the file itself can go
            link_or_copy(self._file(version), target)
        else:
            copy_file(self._file(version), target)

    def sweep(self, used_keys: Collection[str], keep_drafts: bool) -> None:
        """Free every other content."""
        unused = [row for row in self._database.execute("SELECT digest FROM contents") if row[0] not in used_keys]
        self._database.executemany("DELETE FROM contents WHERE digest = ?", unused)
        for name in names_in(self._folder):
            key, is_draft, _ = name.partition(".")
            if key not in used_keys or (is_draft and not keep_drafts):
                (self._folder / name).unlink(missing_ok=True)

    def _file(self, version: Version) -> str:
        return f"{self._folder}/{version.key}"

    def _is_in_database(self, version: Version) -> bool:
        return bool(self._database.execute("SELECT 1 FROM contents WHERE digest = ?", (version.key,)).fetchone())

    def _is_shared(self, version: Version, path: str) -> bool:
        try:
            return os.path.samestat(os.lstat(self._file(version)), os.lstat(path))
        except OSError:
            return False

    @contextmanager
    def _draft(self, version: Version) -> Iterator[str]:
        """Give the name of a file to make, which becomes the content only once it is whole."""
        make_private_dir(self._folder)
        draft = f"{self._file(version)}.{os.urandom(4).hex()}"
        try:
            yield draft
            os.replace(draft, self._file(version))
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise


def copy_file(source: str, target: str, room: Room | None = None) -> None:
    """Make a new, private file with the source's content, as a clone if the file system can."""
    if not clone(source, target):
        _take(room, os.lstat(source).st_size)
        os.close(private_opener(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        shutil.copyfile(source, target)


def link_or_copy(source: str, target: str, room: Room | None = None) -> None:
    try:
        os.link(source, target)
    except OSError:
        copy_file(source, target, room)


def _take(room: Room | None, size: int) -> None:
    if room:
        room.take(size)
