"""Recording what each prompt changes.

The tree is compared before and after every command, and a file before and after every edit. What differs
between those moments is the user's work, and is not recorded as ours.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from praisonctx.workspace import tree
from praisonctx.workspace.vault import NOT_KEPT, Change, Vault, Version

if TYPE_CHECKING:
    from praisonctx.workspace.bounds import Bounds

HUGE_FILE = 10 * 2**20
MAX_COPIED = 2 * 2**30  # in one comparison; the smallest files come first
_CLOCK_TICK_NS = 20_000_000


class Summary(NamedTuple):
    changed: list[str]
    beyond_undo: list[str]


class Checkpoints:
    def __init__(self, bounds: Bounds, folder: Path) -> None:
        self.root, self.folder = bounds.root, folder
        self._private = {str(path.relative_to(self.root)) for path in bounds.hidden if self.root in path.parents}
        self._lock = threading.RLock()
        self._title = ""
        self._prompt: int | None = None
        self._running = 0  # commands and jobs of this prompt
        self._marker: Path | None = None  # made when this prompt's first command started
        self._last_compared = None
        self.revision = 0  # grows with each change of ours

    @cached_property
    def vault(self) -> Vault:
        return Vault(self.folder)

    def repositories(self) -> list[Path]:
        """Every `.git` in the workspace. No checkpoint covers them, so a sandbox must."""
        with self._lock:
            return tree.repositories(self.root, self._bulky | self._private)

    def begin(self, title: str) -> None:
        self._title, self._prompt, self._running, self._marker = title, None, 0, None

    @contextmanager
    def editing(self, path: Path) -> Iterator[None]:
        """Around a write of ours, which is covered whatever the file's size or place."""
        paths = [*reversed([parent for parent in path.parents if not parent.exists()]), path]
        with self._lock:
            with self.vault.transaction():
                before = [self.vault.look(item, math.inf) for item in paths]
            try:
                yield
            finally:
                with self.vault.transaction():
                    for item, old in zip(paths, before, strict=True):
                        name = str(item.relative_to(self.root) if item.is_relative_to(self.root) else item)
                        self._record(Change(name, old, new := self.vault.look(item, math.inf)))
                        # A comparison during a command must not find this change a second time.
                        if self._running and new.mode and self._is_walked(name):
                            self._stamps[name] = tree.stamp(item.lstat())
                            self._update(name, self._stamps[name], new, ours=False)

    def is_our_work(self, path: Path) -> bool:
        """Whether the file is as this prompt's own commands or edits left it."""
        with self._lock:
            changes = self.vault.changes(self._prompt) if self._prompt else []
            return any(
                self.root / name == path and new.same(self.vault.look(path, HUGE_FILE)) for name, _, new in changes
            )

    def command_starts(self, timeout: float) -> None:
        with self._lock, self.vault.transaction():
            self._compare(ours_until=math.inf if self._running else None)
            self._running += 1
            self._set_running_until(time.time() + timeout)
            if not self._marker and self._bulky:
                self._marker = self.folder / f"started-{os.getpid()}-{id(self)}"
                self._marker.touch(0o600)

    def command_ended(self) -> None:
        with self._lock:
            if self._running:
                with suppress(tree.TooManyFiles), self.vault.transaction():
                    self._running -= 1
                    self._compare(ours_until=math.inf)
                    if not self._running:
                        self._set_running_until(None)

    def end(self) -> Summary:
        with self._lock:
            self._running = min(self._running, 1)
            self.command_ended()
            if self._prompt is None:
                return Summary([], [])
            changes = self.vault.changes(self._prompt)
            touched = []
            if self._marker:
                touched = [path for path in self._bulky if tree.changed_since(self.root / path, self._marker)]
                self._marker.unlink(missing_ok=True)
            files = [
                change for change in changes if any(version.mode and not version.is_folder for version in change[1:])
            ]
            lost = [change.path + "/" * change.old.is_folder for change in changes if not change.old.is_kept]
            touched += [change.path for change in changes if change.path in self._bulky]
            return Summary([change.path for change in files], sorted({*lost, *(f"{path}/" for path in touched)}))

    def recover(self) -> None:
        """If a run was killed during a command, record what changed while that command could have run."""
        with self._lock, self.vault.transaction():
            row = self.vault.db.execute("SELECT id, running_until FROM prompts ORDER BY id DESC").fetchone()
            if row and row[1]:
                current, self._prompt = self._prompt, row[0]
                self._compare(ours_until=row[1])
                self._set_running_until(None)
                self._prompt = current

    def close(self) -> None:
        if vault := vars(self).pop("vault", None):
            vault.close()

    @cached_property
    def _stamps(self) -> dict[str, int]:
        """The tree as last seen."""
        rows = self.vault.db.execute("SELECT path, stamp FROM files")
        return {path.decode(errors="surrogateescape"): stamp for path, stamp in rows}

    @cached_property
    def _bulky(self) -> set[str]:
        return {os.fsdecode(path) for (path,) in self.vault.db.execute("SELECT path FROM bulky")}

    def _is_walked(self, path: str) -> bool:
        skipped = (self._bulky | self._private).intersection(tree.parents(path))
        return not (os.path.isabs(path) or skipped or tree.NEVER_ENTERED.intersection(path.split("/")))

    def _compare(self, ours_until: float | None) -> None:
        self._open_prompt()
        if self._last_compared != (version := self.vault.db.execute("PRAGMA data_version").fetchone()):
            self._last_compared = version  # another process has written, so what we remember may be stale
            for name in ("_stamps", "_bulky"):
                vars(self).pop(name, None)
        began = time.time_ns()
        stamps = tree.walk(self.root, self._bulky | self._private)
        if stamps == self._stamps:
            return
        found: dict[str, os.stat_result] = {}
        for path, _ in stamps.items() - self._stamps.items():
            with suppress(OSError):
                found[path] = os.lstat(f"{self.root}/{path}")
        gone = self._stamps.keys() - stamps.keys()
        if bulky := tree.bulky_folders(
            self.root, {path: found[path].st_size for path in found.keys() - self._stamps.keys()}
        ):
            for path in [path for path in stamps if not bulky.isdisjoint(tree.parents(path))]:
                del stamps[path]
                found.pop(path, None)
                self.vault.db.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))
            self._bulky |= bulky
            self.vault.db.executemany("REPLACE INTO bulky VALUES (?)", [(os.fsencode(path),) for path in bulky])
        room = MAX_COPIED
        for path in sorted(found, key=lambda path: found[path].st_size):
            new = self.vault.look(f"{self.root}/{path}", min(HUGE_FILE, room))
            room -= found[path].st_size
            if found[path].st_ctime_ns > began - _CLOCK_TICK_NS:
                stamps[path] = 0  # it could change again within one tick of the clock, so it is read again next time
            self._update(path, stamps[path], new, ours_until is not None and found[path].st_ctime <= ours_until)
        for path in gone:
            self._update(path, 0, Version(), ours_until is not None)
        self._stamps = stamps

    def _update(self, path: str, stamp: int, new: Version, ours: bool) -> None:
        key = os.fsencode(path)
        if ours:
            row = self.vault.db.execute("SELECT mode, digest, inode FROM files WHERE path = ?", (key,)).fetchone()
            old = Version(*row or ())
            if path in self._bulky and old.mode and not new.mode:
                old = old._replace(digest=NOT_KEPT)
            self._record(Change(path, old, new))
        if new.mode:
            self.vault.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (key, stamp, *new))
        else:
            self.vault.db.execute("DELETE FROM files WHERE path = ?", (key,))
            self.vault.db.execute("DELETE FROM bulky WHERE path = ?", (key,))
            self._bulky.discard(path)

    def _record(self, change: Change) -> None:
        if not change.old.same(change.new):
            self.vault.record(self._open_prompt(), change)
            self.revision += 1

    def _open_prompt(self) -> int:
        if self._prompt is None:
            row = self.vault.db.execute("INSERT INTO prompts (title, time) VALUES (?, ?)", (self._title, time.time()))
            self._prompt = row.lastrowid or 0
        return self._prompt

    def _set_running_until(self, moment: float | None) -> None:
        self.vault.db.execute("UPDATE prompts SET running_until = ? WHERE id = ?", (moment, self._prompt))
