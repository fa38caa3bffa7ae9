"""The workspace as it was last seen, and what has changed since."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from praisonctx.workspace.undo import tree
from praisonctx.workspace.undo.vault import NOT_KEPT, Change, Vault, Version

HUGE_FILE = 10 * 2**20
MAX_COPIED = 2 * 2**30  # in one comparison; the smallest files come first
_CLOCK_TICK_NS = 20_000_000


class Difference(NamedTuple):
    change: Change
    time: float  # 0 for a deletion, whose time is not known


class Baseline:
    """Use it within one of the vault's transactions. `bulky` folders are listed but not entered."""

    def __init__(self, root: Path, vault: Vault, private: Collection[str]) -> None:
        self._root, self._vault, self._private = root, vault, set(private)
        self._stamps: dict[str, int] = {}
        self._loaded_at: object = None
        self.bulky = {os.fsdecode(path) for (path,) in vault.db.execute("SELECT path FROM bulky")}

    @property
    def skipped(self) -> set[str]:
        return self.bulky | self._private

    def review_bulky(self) -> None:
        """A folder may have been emptied since, or be ignored no more."""
        self._load()
        self._set_bulky(tree.still_bulky(self._root, self.bulky))

    def compare(self) -> list[Difference]:
        """Bring the baseline up to date."""
        self._load()
        began = time.time_ns()
        stamps = tree.walk(self._root, self.skipped)
        if stamps == self._stamps:
            return []
        changed: dict[str, os.stat_result] = {}
        for path in [path for path, stamp in stamps.items() if self._stamps.get(path) != stamp]:
            with suppress(OSError):
                changed[path] = os.lstat(f"{self._root}/{path}")
        added = changed.keys() - self._stamps.keys()
        grown = tree.bulky_folders(self._root, {path: changed[path].st_size for path in added})
        differences, room = [], MAX_COPIED
        for path, found in sorted(changed.items(), key=lambda item: item[1].st_size):
            if not (grown and path in added and grown.intersection(tree.parents(path))):
                new = self._vault.look(f"{self._root}/{path}", min(HUGE_FILE, room))
                room -= found.st_size
                # A file can change again within one tick of the clock, so a fresh one is read once more next time.
                stamp = 0 if found.st_ctime_ns > began - _CLOCK_TICK_NS else stamps[path]
                differences.append(Difference(Change(path, self._replace(path, stamp, new), new), found.st_ctime))
        for path in self._stamps.keys() - stamps.keys():
            differences.append(Difference(Change(path, self._replace(path, 0, Version()), Version()), 0))
        for path in [path for path in self._stamps if grown.intersection(tree.parents(path))] if grown else ():
            self._replace(path, 0, Version())
        self._set_bulky(grown | (self.bulky & stamps.keys()))
        return differences

    def note(self, path: str, version: Version) -> None:
        """Take in a change that is recorded already, so that no comparison finds it again."""
        entered = not (
            self.skipped.intersection(tree.parents(path)) or tree.NEVER_ENTERED.intersection(path.split("/"))
        )
        if entered and version.mode and not os.path.isabs(path):
            self._replace(path, tree.stamp(os.lstat(self._root / path)), version)

    def _load(self) -> None:
        """Again whenever another process has written."""
        db = self._vault.db
        if self._loaded_at != (version := db.execute("PRAGMA data_version").fetchone()):
            self._loaded_at = version
            rows = db.execute("SELECT path, stamp FROM files")
            self._stamps = {path.decode(errors="surrogateescape"): stamp for path, stamp in rows}
            self.bulky = {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM bulky")}

    def _replace(self, path: str, stamp: int, new: Version) -> Version:
        """Gives the version that was there."""
        db, key = self._vault.db, os.fsencode(path)
        row = (
            path in self._stamps
            and db.execute("SELECT mode, digest, inode FROM files WHERE path = ?", (key,)).fetchone()
        )
        old = Version(*row or ())
        if new.mode:
            self._stamps[path] = stamp
            db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (key, stamp, *new))
        else:
            self._stamps.pop(path, None)
            db.execute("DELETE FROM files WHERE path = ?", (key,))
        return old._replace(digest=NOT_KEPT) if path in self.bulky and not new.is_folder else old

    def _set_bulky(self, folders: set[str]) -> None:
        if folders != self.bulky:
            self.bulky = folders
            self._vault.db.execute("DELETE FROM bulky")
            self._vault.db.executemany("INSERT INTO bulky VALUES (?)", [(os.fsencode(path),) for path in folders])
