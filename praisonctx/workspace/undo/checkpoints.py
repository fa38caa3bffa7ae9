"""Recording what each prompt changes.

The tree is compared before and after every command, and a file before and after every edit. What differs
between those moments is the user's work, and is not recorded as ours.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from praisonctx.errors import StorageError
from praisonctx.text import one_line
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.undo import tree
from praisonctx.workspace.undo.baseline import HUGE_FILE, Baseline
from praisonctx.workspace.undo.vault import Change, Vault

_TITLE_SOURCE = 1000  # characters of a prompt that are redacted to make its checkpoint's title


class Summary(NamedTuple):
    """The files that a prompt changed, and the paths among its changes that undo cannot bring back."""

    changed: list[str]
    beyond_undo: list[str]


class Watch:
    """The files that change while one command runs. One that is made with no `checkpoints` records nothing."""

    def __init__(self, checkpoints: Checkpoints | None = None) -> None:
        self.changed: tuple[str, ...] = ()  # as of the latest comparison
        self._checkpoints = checkpoints

    def catch_up(self) -> None:
        """Find what has changed so far, for a command that goes on."""
        if self._checkpoints:
            self._checkpoints.catch_up()

    def end(self) -> None:
        if self._checkpoints:
            self._checkpoints.command_ended(self)


class Checkpoints:
    """Records the changes of one run, a checkpoint for each prompt, in the project's `folder`."""

    def __init__(
        self, bounds: Bounds, folder: Path, run_id: str | None = None, redact: Callable[[str], str] = str
    ) -> None:
        self.root = bounds.root
        self.folder = folder
        self.revision = 0  # grows with each change of ours
        self._bounds = bounds
        self._run_id = run_id
        self._redact = redact
        self._lock = threading.RLock()
        self._title: str | None = ""  # None between prompts
        self._entry_id: str | None = None
        self._prompt: int | None = None
        self._running: list[Watch] = []  # commands and jobs
        self._marker: Path | None = None  # made when this prompt's first command started

    @cached_property
    def vault(self) -> Vault:
        return Vault(self.folder)

    def repositories(self) -> list[Path]:
        """Every `.git` in the workspace. No checkpoint covers them, so a sandbox must."""
        with self._lock:
            return tree.repositories(self.root, self._baseline.skipped if "vault" in vars(self) else ())

    def begin(self, title: str, entry_id: str | None = None) -> None:
        """Start a checkpoint. `entry_id` is that of its prompt in the run's log, if it has one."""
        with self._lock:
            self._title, self._entry_id = title, entry_id
            self._prompt, self._marker = None, None
            if self._running:  # a job of an earlier prompt goes on
                with suppress(tree.TooManyFiles, StorageError), self.vault.transaction():
                    self._take_first()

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
                        if self._running:
                            self._baseline.note(name, new)

    def is_our_work(self, path: Path) -> bool:
        """Whether the file is as this prompt's own commands or edits left it."""
        with self._lock:
            changes = self.vault.changes(self._prompt) if self._prompt else []
            ours = (change.new for change in changes if self.root / change.path == path)
            return any(version.same(self.vault.look(path, HUGE_FILE)) for version in ours)

    def watch(self, timeout: float) -> Watch:
        """Call this before a command starts."""
        with self._lock, self.vault.transaction():
            if not self._marker:
                self._take_first()
            else:
                self._compare(ours_until=math.inf if self._running else -math.inf)
            self._set_running_until(time.time() + timeout)
            watch = Watch(self)
            self._running.append(watch)
            return watch

    def catch_up(self) -> None:
        with self._lock:
            if self._running and self._title is not None:
                self._settle(over=False)

    def command_ended(self, watch: Watch) -> None:
        with self._lock:
            try:
                if self._title is not None:
                    self._settle(over=self._running == [watch])
            finally:
                self._running.remove(watch)

    def end(self) -> Summary:
        """End the checkpoint, and return what it holds."""
        with self._lock:
            if self._running and self._marker:
                self._settle(over=True)
            self._title = None
            return self.summary()

    def summary(self) -> Summary:
        with self._lock:
            changes = self.vault.changes(self._prompt) if self._prompt else []
            lost = set()
            for change in changes:
                if not change.old.is_kept:
                    lost.add(f"{change.path}/" if change.old.is_folder else change.path)
            if marker := self._marker:
                lost |= {f"{path}/" for path in self._baseline.bulky if tree.changed_since(self.root / path, marker)}
            return Summary([change.path for change in changes if change.involves_a_file], sorted(lost))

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
        vars(self).pop("_baseline", None)
        if vault := vars(self).pop("vault", None):
            vault.close()

    @cached_property
    def _baseline(self) -> Baseline:
        private = (str(path.relative_to(self.root)) for path in self._bounds.hidden if self.root in path.parents)
        return Baseline(self.root, self.vault, list(private))

    def _take_first(self) -> None:
        self._baseline.review_bulky()
        self._compare(ours_until=-math.inf)
        self._open_prompt()
        self._marker = self._bounds.own_temporary / "started"
        self._marker.touch()
        # File times move in ticks of some milliseconds, and a change within the marker's own tick must count as later.
        just_before = self._marker.stat().st_mtime_ns - 1
        os.utime(self._marker, ns=(just_before, just_before))

    def _settle(self, over: bool) -> None:
        with suppress(tree.TooManyFiles), self.vault.transaction():
            self._compare(ours_until=math.inf)
            if over:
                self._set_running_until(None)

    def _compare(self, ours_until: float) -> None:
        paths = set()
        for change, moment in self._baseline.compare():
            if moment <= ours_until and not change.old.same(change.new):
                self._record(change)
                if change.involves_a_file:
                    paths.add(change.path)
        for watch in self._running:
            watch.changed = tuple(sorted(paths.union(watch.changed)))

    def _record(self, change: Change) -> None:
        if not change.old.same(change.new):
            self.vault.record(self._open_prompt(), change)
            self.revision += 1

    def _open_prompt(self) -> int:
        if self._prompt is None:
            title = one_line(self._redact((self._title or "")[:_TITLE_SOURCE]))
            values = (title, time.time(), self._run_id, self._entry_id)
            row = self.vault.db.execute("INSERT INTO prompts (title, time, run, entry) VALUES (?, ?, ?, ?)", values)
            self._prompt = row.lastrowid or 0
        return self._prompt

    def _set_running_until(self, moment: float | None) -> None:
        self.vault.db.execute("UPDATE prompts SET running_until = ? WHERE id = ?", (moment, self._prompt))
