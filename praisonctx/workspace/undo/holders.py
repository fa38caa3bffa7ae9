"""Where the content of each file in a snapshot is held. Only what git and a clone cannot hold is copied."""

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from praisonctx.workspace.git import in_repository
from praisonctx.workspace.undo.contents import NoRoom, Room, copy_file
from praisonctx.workspace.undo.git_objects import GitObjects
from praisonctx.workspace.undo.names import GIT, git_folder_of, git_object_name
from praisonctx.workspace.undo.store import PATHS_IN_A_TRANSACTION, Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import NOTHING, Version, hash_of, is_unhashed_in, key_in, size_in

# Nothing yet; our store; a blob of git's; or, for one of git's own object files, a hard link or a copy of it.
Holder = Literal["", "store", "git", "link", "copy"]

_SIZE = size_in("version")
_IS_COPY = f"holder IN ('store', 'copy') AND {key_in('version')} != ''"
_IS_LARGE_COPY = f"holder = 'store' AND {is_unhashed_in('version')}"
_IS_SMALL_COPY = f"{_IS_COPY} AND NOT {is_unhashed_in('version')}"
_MOST_COPIED_AGAIN = 2000
_PIECE = 2**20


class Row(NamedTuple):
    """A path of the snapshot."""

    path: str
    version: Version
    holder: Holder = ""
    blob: str | None = None


class Holders:
    """The rows of one snapshot, and their contents."""

    def __init__(self, store: Store, snapshot: int, root: Path) -> None:
        self.git = GitObjects(git_folder_of_snapshot(store, snapshot))
        self._store = store
        self._snapshot = snapshot
        self._root = root
        self._tree = Tree(root)
        self._room: Room | None = None
        self._has_failed: set[str] = set()  # keys
        self._has_checked_blobs = False

    def row(self, name: str) -> Row | None:
        rows = self._select("path = ?", os.fsencode(name))
        return rows[0] if rows else None

    def save(self, row: Row, stamp: int) -> None:
        holder = row.holder if row.version.key else "store"
        values = (self._snapshot, os.fsencode(row.path), stamp, row.version.to_json(), holder, row.blob)
        self._store.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", values)

    def delete(self, name: str) -> None:
        self._store.db.execute("DELETE FROM files WHERE snapshot = ? AND path = ?", (self._snapshot, os.fsencode(name)))

    def borrow_from(self, work_trees: Iterable[str]) -> None:
        """Learn which blobs these repositories have. Those that an earlier run relied on may be gone."""
        for name in work_trees:
            if in_repository(self._root / name):
                self.git.borrow_from(self._root / name)
        if not self._has_checked_blobs:
            self._has_checked_blobs = True
            query = "SELECT path, blob FROM files WHERE snapshot = ? AND holder = 'git'"
            rows = self._store.db.execute(query, (self._snapshot,))
            self._let_go([os.fsdecode(path) for path, blob in rows if not self.git.has(blob)])

    def keep_data(self, row: Row, data: bytes) -> Row:
        """Keep a file that has been read, if there is room, and return its row."""
        if blob := self.git.blob_with(io.BytesIO(data), len(data)):
            return row._replace(holder="git", blob=blob)
        try:
            self._store.contents.keep_data(row.version, data, self._room_left(), self._tree.path(row.path))
        except NoRoom:
            return row
        return row._replace(holder="store")

    def keep_the_rest(self, with_own_history: bool) -> list[str]:
        """Keep what nothing holds, smallest first, and return what is left.

        If the workspace's own history cannot be linked to, it is copied only `with_own_history`.
        """
        large = self._select(_IS_LARGE_COPY)
        self._let_go([row.path for row in large if not self._store.contents.holds(row.version)])  # an undo took them
        rows = [row for row in self._select(f"holder = '' ORDER BY {_SIZE}") if row.version.key not in self._has_failed]
        small = [row for row in rows if not row.version.is_unhashed]
        for start in range(0, len(small), PATHS_IN_A_TRANSACTION):
            with self._store.transaction():  # else a sweep could free a content before its row refers to it
                self._note(self._keep_if_possible(small[start : start + PATHS_IN_A_TRANSACTION], with_own_history))
        if large := self._keep_if_possible([row for row in rows if row.version.is_unhashed], with_own_history):
            with self._store.transaction():
                self._note(large)
        return [row.path for row in self._select("holder = ''") if with_own_history or not _is_own_history(row)]

    def is_unchanged(self, row: Row) -> bool:
        """Return whether a large file still has the content that is held. Its size and time do not prove that."""
        with suppress(OSError), open(self._tree.path(row.path), "rb") as file:
            if row.blob:
                return self.git.blob_with(file, row.version.size) == row.blob
            with self._store.contents.open(row.version) as kept:
                while piece := file.read(_PIECE):
                    if piece != kept.read(_PIECE):
                        return False
        return True

    def try_again(self) -> None:
        """Forget what could not be kept, since there may be room for it by now."""
        self._has_failed.clear()
        self._room = None

    def move_into_store(self, row: Row) -> None:
        """Put the content of a file that has changed where undo finds it. If that fails, the content is lost."""
        contents = self._store.contents
        if contents.holds(row.version):
            return
        with suppress(FileNotFoundError, BrokenPipeError):
            if row.blob and (opened := self.git.open(row.blob)):
                contents.keep_stream(row.version, *opened)
            elif row.holder in ("link", "copy"):
                contents.link(row.version, str(self.git.pin_for(git_object_name(row.path) or "")))

    def release(self) -> None:
        """Let go of the links, and of small copies if they are quick to make again: they may hold secrets."""
        with self._store.transaction():
            update = "UPDATE files SET holder = '' WHERE snapshot = ? AND "
            self._store.db.execute(f"{update} holder = 'link'", (self._snapshot,))
            if self._count(_IS_SMALL_COPY) <= _MOST_COPIED_AGAIN:
                self._store.db.execute(f"{update} {_IS_SMALL_COPY}", (self._snapshot,))
        if not self._count("holder = 'copy'"):
            self.git.remove()

    def _keep_if_possible(self, rows: list[Row], with_own_history: bool) -> list[Row]:
        """Return those of the rows that now have a holder."""
        kept = []
        for row in rows:
            may_copy = with_own_history or not _is_own_history(row)
            with suppress(NoRoom, OSError):
                row = self._keep(row, may_copy)
            if row.holder:
                kept.append(row)
            elif may_copy:
                self._has_failed.add(row.version.key)
        return kept

    def _note(self, rows: list[Row]) -> None:
        values = [(row.holder, row.blob, self._snapshot, os.fsencode(row.path)) for row in rows]
        self._store.db.executemany("UPDATE files SET holder = ?, blob = ? WHERE snapshot = ? AND path = ?", values)

    def _keep(self, row: Row, may_copy: bool) -> Row:
        path = self._tree.path(row.path)
        if object_name := git_object_name(row.path):
            return row._replace(holder=self._pin(path, self.git.pin_for(object_name), may_copy))
        if not row.version.is_unhashed:
            data = os.fsencode(os.readlink(path)) if row.version.is_symlink else Path(path).read_bytes()
            return self.keep_data(row, data) if hash_of(data) == row.version.key else row
        if self.git.may_track(path):
            with open(path, "rb") as file:
                if blob := self.git.blob_with(file, row.version.size):
                    return row._replace(holder="git", blob=blob)
        self._store.contents.keep_file(row.version, path, self._room_left())
        return row._replace(holder="store")

    def _pin(self, path: str, pin: Path, may_copy: bool) -> Holder:
        if pin.exists():  # another repository has the same object
            return "link"
        with suppress(OSError):  # the store may be on another file system
            os.link(path, pin)
            return "link"
        if not may_copy:
            return ""
        draft = pin.with_name("draft")
        draft.unlink(missing_ok=True)
        copy_file(path, str(draft), self._room_left())
        draft.rename(pin)
        return "copy"

    def _room_left(self) -> Room:
        """Return the room after all that the snapshot holds, or each prompt would copy as much again."""
        if self._room is None:
            query = f"SELECT total({_SIZE}) FROM files WHERE snapshot = ? AND {_IS_COPY}"
            [copied] = self._store.db.execute(query, (self._snapshot,)).fetchone()
            self._room = Room(self._store.folder, int(copied))
        return self._room

    def _let_go(self, names: list[str]) -> None:
        if names:
            with self._store.transaction():
                self._note([Row(name, NOTHING) for name in names])

    def _count(self, condition: str) -> int:
        query = f"SELECT count(*) FROM files WHERE snapshot = ? AND {condition}"
        return int(self._store.db.execute(query, (self._snapshot,)).fetchone()[0])

    def _select(self, condition: str, *values: object) -> list[Row]:
        query = f"SELECT path, version, holder, blob FROM files WHERE snapshot = ? AND {condition}"
        rows = self._store.db.execute(query, (self._snapshot, *values))
        return [Row(os.fsdecode(path), Version.from_json(version), *held) for path, version, *held in rows]


def _is_own_history(row: Row) -> bool:
    return git_folder_of(row.path) == GIT and git_object_name(row.path) is not None


def git_folder_of_snapshot(store: Store, snapshot: int) -> Path:
    return store.folder / f"git-{snapshot}"
