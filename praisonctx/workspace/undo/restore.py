"""Showing and taking back what a prompt changed."""

from __future__ import annotations

import math
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.undo.checkpoints import Checkpoints
from praisonctx.workspace.undo.tree import CACHES
from praisonctx.workspace.undo.vault import Change, Vault, Version

_MOST_LISTED = 30
_HAS_CHANGES = "SELECT id, title, time FROM prompts WHERE id IN (SELECT prompt FROM changes)"


@dataclass
class Undone:
    """What an undo did, or with `redo` a redo. `left` gives the reason for each path that it could not put back."""

    prompt: str
    redo: bool = False
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        done = [f"restored {path}" for path in self.restored] + [f"removed {path}" for path in self.removed]
        left = [f"left {path}: {why}" for path, why in self.left.items()]
        rows = _abridged(done, "and") + _abridged(left, "and left")
        verb = "Redid" if self.redo else "Undid"
        return "\n  ".join([f"{verb} the changes of: {self.prompt}", *rows])


def _abridged(rows: list[str], lead_in: str) -> list[str]:
    shown = rows[:_MOST_LISTED]
    if unlisted := len(rows) - len(shown):
        shown.append(f"{lead_in} {unlisted:,} more")
    return shown


def undo(checkpoints: Checkpoints, redo: bool = False) -> Undone | None:
    """Take back the latest prompt that changed files or, with `redo`, the latest undo."""
    checkpoints.recover()
    vault = checkpoints.vault
    with vault.transaction():
        which = "undone > 0 ORDER BY undone DESC" if redo else "undone = 0 ORDER BY id DESC"
        if not (row := vault.db.execute(f"{_HAS_CHANGES} AND {which}").fetchone()):
            return None
        prompt, title, began = row
        changes = [Change(each.path, each.new, each.old) if redo else each for each in vault.changes(prompt)]
        report = Undone(title or "", redo)
        _Restorer(vault, checkpoints.root, began, report).restore(changes)
        order = "0" if redo else "(SELECT max(undone) + 1 FROM prompts)"
        vault.db.execute(f"UPDATE prompts SET undone = {order} WHERE id = ?", (prompt,))
    return report


def latest_diff(checkpoints: Checkpoints) -> str:
    vault = checkpoints.vault
    row = vault.db.execute(f"{_HAS_CHANGES} AND undone = 0 ORDER BY id DESC").fetchone()
    return "".join(_diff(vault, change) for change in vault.changes(row[0])) if row else ""


def _diff(vault: Vault, change: Change) -> str:
    path, old, new = change.path, change.old, change.new
    if not (old.is_kept and new.is_kept):
        return f"{path} changed; it is too large to keep\n"
    before, after = (vault.content(version) if version.digest else None for version in (old, new))
    mode = f"{path}: mode {old.mode & 0o7777:o} -> {new.mode & 0o7777:o}\n"
    return mode * bool(old.mode and new.mode and old.mode != new.mode) + unified_diff(path, before, after)


class _Restorer:
    def __init__(self, vault: Vault, root: Path, began: float, report: Undone) -> None:
        self._vault, self._root, self._began, self._report = vault, root, began, report
        self._kept_inodes: set[int] = set()

    def restore(self, changes: list[Change]) -> None:
        changes = self._move_back(changes)
        lost = [change.old for change in changes if not change.old.is_kept]
        self._kept_inodes = {change.old.inode for change in changes if change.old.is_kept and change.old.digest}
        changes = [change for change in changes if self._is_due(change, lost)]
        for change in reversed(changes):  # children before their folder
            with self._trying(change) as path:
                if path and not _stays_in_place(path, change):
                    _remove(path, change.new)
        for change in changes:
            with self._trying(change) as path:
                if path:
                    self._create(path, change.old)
        for change in reversed(changes):
            with self._trying(change) as path:
                if path and change.old.mode and not stat.S_ISLNK(change.old.mode):
                    path.chmod(stat.S_IMODE(change.old.mode))
        for change in changes:
            if change.follows_user:
                self._report.left.setdefault(change.path, "you changed it meanwhile, and only what followed is undone")
            elif change.involves_a_file and change.path not in self._report.left:
                (self._report.restored if change.old.mode else self._report.removed).append(change.path)

    def _move_back(self, changes: list[Change]) -> list[Change]:
        """What no checkpoint holds, a huge file or a `.git`, can still be followed to where it was moved."""
        arrived = {change.new.inode: change for change in changes if change.new.mode and not change.old.mode}
        moved = set()
        for gone in (change for change in changes if not change.new.mode and change.old.inode in arrived):
            came = arrived[gone.old.inode]
            source, target = self._root / came.path, self._root / gone.path
            if gone.old.is_folder:
                source, target = source / ".git", target / ".git"
            elif gone.old.is_kept or not self._vault.look(source, 0).is_moved(gone.old):
                continue
            if os.path.lexists(source) and not os.path.lexists(target) and not _behind_a_link(target):
                with suppress(OSError):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    source.rename(target)
                    if not gone.old.is_folder:
                        moved |= {gone.path, came.path}
                        self._report.restored.append(gone.path)
        return [change for change in changes if change.path not in moved]

    def _is_due(self, change: Change, lost: list[Version]) -> bool:
        path = self._root / change.path
        now = self._vault.look(path, math.inf if change.new.is_kept else 0)
        if not change.old.is_kept:
            self._report.left[change.path] = "it was too large to keep, or unreadable"
        elif now.same(change.new) and self._may_be_only_copy(path, now, lost):
            self._report.left[change.path] = "it may be the only copy of something too large to keep"
        elif now.same(change.new) or (not change.new.mode and _behind_a_link(path)):
            if now.is_folder and not _behind_a_link(path):
                with suppress(OSError):
                    path.chmod(now.mode | stat.S_IRWXU)
            return True
        elif not self._vault.look(path, math.inf).same(change.old):
            self._report.left[change.path] = "it has changed since"
        return False

    def _may_be_only_copy(self, path: Path, now: Version, lost: list[Version]) -> bool:
        """A file that is older than the prompt was moved here, and a huge one may have been made from a lost one."""
        if not stat.S_ISREG(now.mode) or (now.inode in self._kept_inodes and not lost):
            return False
        is_older = path.lstat().st_mtime < self._began - 0.1
        return is_older and any(version.is_folder for version in lost) if now.is_kept else is_older or bool(lost)

    def _create(self, path: Path, version: Version) -> None:
        if version.mode:
            path.parent.mkdir(parents=True, exist_ok=True)
        if version.is_folder:
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(version.mode):
            path.symlink_to(os.fsdecode(self._vault.content(version)))
        elif stat.S_ISFIFO(version.mode):
            os.mkfifo(path)
        elif version.mode:
            content = self._vault.content(version)
            if not path.exists():
                path.touch(0o600)
            path.chmod(0o600)
            path.write_bytes(content)

    @contextmanager
    def _trying(self, change: Change) -> Iterator[Path | None]:
        """The path, unless an earlier step failed for it or a link now leads elsewhere."""
        path = self._root / change.path
        try:
            yield None if change.path in self._report.left or _behind_a_link(path) else path
        except OSError as error:
            self._report.left[change.path] = (error.strerror or "it could not be written").lower()


def _behind_a_link(path: Path) -> bool:
    """Behind a link that took a folder's place lies another file, not this one."""
    return os.path.realpath(path.parent) != str(path.parent)


def _stays_in_place(path: Path, change: Change) -> bool:
    """A file that kept its inode is rewritten there, so that its hard links follow."""
    if change.old.is_folder and change.new.is_folder:
        return True
    regular = stat.S_ISREG(change.old.mode) and stat.S_ISREG(change.new.mode)
    return regular and path.lstat().st_ino % 2**63 == change.old.inode


def _remove(path: Path, version: Version) -> None:
    if version.is_folder:
        for cache in CACHES.intersection(os.listdir(path)):
            shutil.rmtree(path / cache)
        path.rmdir()
    elif version.mode:
        path.unlink()
