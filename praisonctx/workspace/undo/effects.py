"""Which paths an operation on files would change, and how."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.tree import Tree, lstat

_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2


class Effect(Enum):
    """What a change does to the content that a path has now."""

    OVERWRITE = auto()  # it may be changed in place
    REMOVE = auto()  # it loses this name, and is not changed
    PRESERVE = auto()  # it stays in the workspace, under another name or with other metadata


class Touch(NamedTuple):
    """A path that is about to change, with its `lstat` if something is there."""

    name: str
    found: os.stat_result | None
    effect: Effect


class Effects:
    """Each method yields the covered paths that its operation changes, and none if the operation is sure to fail."""

    def __init__(self, tree: Tree, coverage: Coverage) -> None:
        self._tree = tree
        self._coverage = coverage
        self._hard_links: dict[int, list[str]] | None = None

    def forget_hard_links(self) -> None:
        self._hard_links = None

    def write(self, name: str) -> Iterator[Touch]:
        found = self._stat(name)
        if found is None or (stat.S_ISREG(found.st_mode) and os.access(self._tree.path(name), os.W_OK)):
            yield from self.in_place(name, found, Effect.OVERWRITE)

    def create(self, name: str) -> Iterator[Touch]:
        if self._stat(name) is None:
            yield Touch(name, None, Effect.OVERWRITE)

    def remove(self, name: str) -> Iterator[Touch]:
        if (found := self._stat(name)) and self._coverage.covers(name, stat.S_ISDIR(found.st_mode)):
            yield Touch(name, found, Effect.REMOVE)

    def change_metadata(self, name: str) -> Iterator[Touch]:
        if (found := self._stat(name)) and self._coverage.covers(name, stat.S_ISDIR(found.st_mode)):
            yield from self.in_place(name, found, Effect.PRESERVE)

    def in_place(self, name: str, found: os.stat_result | None, effect: Effect) -> Iterator[Touch]:
        """Yield a file that changes in place, under each of its names."""
        yield Touch(name, found, effect)
        if found and found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
            for other in self._names_of(found.st_ino):
                if other != name and (same := self._stat(other)) and os.path.samestat(same, found):
                    yield Touch(other, same, effect)

    def rename(self, source: str, target: str, flags: int, since: float) -> Iterator[Touch]:
        """What comes from an uncovered place is put back there only if it is older than `since`, so not a draft."""
        moved, replaced = self._stat(source), self._stat(target)
        if moved is None or (replaced and (flags & _RENAME_NOREPLACE or os.path.samestat(moved, replaced))):
            return
        self.forget_hard_links()
        if replaced and flags & _RENAME_EXCHANGE:
            yield from self._move(target, source, replaced, since)
        elif replaced and self._coverage.covers(target, stat.S_ISDIR(replaced.st_mode)):
            yield Touch(target, replaced, Effect.REMOVE)
        yield from self._move(source, target, moved, since)

    def _move(self, source: str, target: str, found: os.stat_result, since: float) -> Iterator[Touch]:
        """Yield both names of all that moves. A folder that is rebuildable in both places is not entered."""
        waiting = [(source, target, found, False)]
        while waiting:
            source, target, found, is_part_of_older = waiting.pop()
            is_folder = stat.S_ISDIR(found.st_mode)
            leaves, arrives = self._coverage.covers(source, is_folder), self._coverage.covers(target, is_folder)
            is_older = is_part_of_older or found.st_mtime < since
            if arrives:
                yield Touch(target, self._stat(target), Effect.PRESERVE)
                if leaves or is_older:
                    yield Touch(source, found, Effect.PRESERVE)
            elif leaves:
                yield Touch(source, found, Effect.OVERWRITE)  # we will not hear of what happens to it there
            if is_folder and (leaves or arrives):
                for name in os.listdir(self._tree.path(source)):
                    if inner := self._stat(f"{source}/{name}"):
                        waiting.append((f"{source}/{name}", f"{target}/{name}", inner, is_older))

    def _stat(self, name: str) -> os.stat_result | None:
        return lstat(self._tree.path(name))

    def _names_of(self, inode: int) -> list[str]:
        """Only a walk finds a file's other names. Files that have any and are changed in place are rare."""
        if self._hard_links is None:
            names: dict[int, list[str]] = {}
            for name, entry in self._tree.walk("", lambda folder: self._coverage.covers(folder, is_folder=True)):
                names.setdefault(entry.inode(), []).append(name)
            self._hard_links = {inode: group for inode, group in names.items() if len(group) > 1}
        return self._hard_links.get(inode, [])
