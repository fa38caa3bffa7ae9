"""Showing and taking back what a prompt changed."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from praisonctx.workspace.checkpoints import Checkpoints
from praisonctx.workspace.edits import unified_diff
from praisonctx.workspace.tree import CACHES
from praisonctx.workspace.vault import Change, Vault, Version

_HAS_CHANGES = "SELECT id, title FROM prompts WHERE id IN (SELECT prompt FROM changes)"


@dataclass
class Undone:
    """`left` gives the reason for each path that was not touched."""

    prompt: str
    restored: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)


def undo(checkpoints: Checkpoints, redo: bool = False) -> Undone | None:
    """Take back the latest prompt that changed files or, with `redo`, the latest undo."""
    checkpoints.recover()
    vault = checkpoints.vault
    with vault.transaction():
        which = "undone > 0 ORDER BY undone DESC" if redo else "undone = 0 ORDER BY id DESC"
        if not (row := vault.db.execute(f"{_HAS_CHANGES} AND {which}").fetchone()):
            return None
        changes = [
            Change(path, new, old) if redo else Change(path, old, new) for path, old, new in vault.changes(row[0])
        ]
        report = Undone(row[1])
        _Restorer(vault, checkpoints.root, report).restore(changes)
        order = "0" if redo else "(SELECT max(undone) + 1 FROM prompts)"
        vault.db.execute(f"UPDATE prompts SET undone = {order} WHERE id = ?", row[:1])
    return report


def latest_diff(checkpoints: Checkpoints) -> str:
    vault = checkpoints.vault
    row = vault.db.execute(f"{_HAS_CHANGES} AND undone = 0 ORDER BY id DESC").fetchone()
    return "".join(_diff(vault, change) for change in vault.changes(row[0])) if row else ""


def _diff(vault: Vault, change: Change) -> str:
    path, old, new = change
    if not (old.is_kept and new.is_kept):
        return f"{path} changed; it is too large to keep\n"
    before, after = (vault.content(version) if version.digest else None for version in (old, new))
    mode = old.mode and new.mode and old.mode != new.mode
    return f"{path}: mode {old.mode & 0o7777:o} -> {new.mode & 0o7777:o}\n" * bool(mode) + unified_diff(
        path, before, after
    )


class _Restorer:
    def __init__(self, vault: Vault, root: Path, report: Undone) -> None:
        self._vault, self._root, self._report = vault, root, report

    def restore(self, changes: list[Change]) -> None:
        changes = [change for change in changes if self._is_due(change)]
        for change in reversed(changes):  # children before their folder
            with self._trying(change) as path:
                if path and not self._stays_in_place(path, change):
                    _remove(path, change.new)
        for change in changes:
            with self._trying(change) as path:
                if path:
                    self._create(path, change.old)
        for change in reversed(changes):
            with self._trying(change) as path:
                if path and change.old.mode and not stat.S_ISLNK(change.old.mode):
                    path.chmod(stat.S_IMODE(change.old.mode))
        done = [change for change in changes if change.path not in self._report.left]
        self._report.restored = [path for path, old, new in done if any(v.mode and not v.is_folder for v in (old, new))]

    def _is_due(self, change: Change) -> bool:
        path = self._root / change.path
        now = self._vault.look(path, float("inf") if change.new.is_kept and change.new.mode else 0)
        if not change.old.is_kept:
            self._report.left[change.path] = "it was too large to keep"
        elif now.same(change.new) or (change.new.mode == 0 and self._under_replaced_folder(path)):
            if now.is_folder and not path.parent.is_symlink():
                with suppress(OSError):
                    path.chmod(now.mode | stat.S_IRWXU)
            return True
        elif not self._vault.look(path, float("inf")).same(change.old):
            self._report.left[change.path] = "it has changed since"
        return False

    def _under_replaced_folder(self, path: Path) -> bool:
        """Behind a link that took a folder's place lies another file, not this one."""
        return path.parent.resolve() != path.parent

    def _stays_in_place(self, path: Path, change: Change) -> bool:
        """A file that kept its inode is rewritten there, so that its hard links follow."""
        if change.old.is_folder and change.new.is_folder:
            return True
        regular = stat.S_ISREG(change.old.mode) and stat.S_ISREG(change.new.mode)
        return regular and path.lstat().st_ino % 2**63 == change.old.inode

    def _create(self, path: Path, version: Version) -> None:
        if version.mode:
            path.parent.mkdir(parents=True, exist_ok=True)
        if version.is_folder:
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(version.mode):
            path.symlink_to(os.fsdecode(self._vault.content(version)))
        elif version.mode:
            content = self._vault.content(version)
            path.touch(0o600)
            path.chmod(0o600)
            path.write_bytes(content)

    @contextmanager
    def _trying(self, change: Change) -> Iterator[Path | None]:
        """The path, unless an earlier step failed for it or a link now leads elsewhere."""
        path = self._root / change.path
        usable = change.path not in self._report.left and not self._under_replaced_folder(path)
        try:
            yield path if usable else None
        except OSError as error:
            self._report.left[change.path] = (error.strerror or "it could not be written").lower()


def _remove(path: Path, version: Version) -> None:
    if version.is_folder:
        for cache in CACHES.intersection(os.listdir(path)):
            shutil.rmtree(path / cache)
        path.rmdir()
    elif version.mode:
        path.unlink()
