"""Which paths an operation on files would change, and how."""

import os
import stat
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.tree import Tree, lstat

_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2


class Effect(Enum):
    """What a change does to the content that a path has now."""

    OVERWRITE = auto()  # it may be changed in place
    REMOVE = auto()  # it loses this name, and is not changed
    PRESERVE = auto()  # it stays in the workspace, under another name or with other metadata
    UNKNOWN = auto()  # it is a folder that moves, and that we may not read


class Touch(NamedTuple):
    """A path that is about to change, with its `lstat` if something is there."""

    name: str
    found: os.stat_result | None
    effect: Effect
    source: str = ""  # the name of what a rename brings here


class Effects:
    """Each method yields the covered paths that its operation changes, and none if the operation is sure to fail."""

    def __init__(self, tree: Tree, coverage: Coverage) -> None:
        self._tree = tree
        self._coverage = coverage
        self._gone_out: set[int] = set()  # the inodes that have been moved to uncovered places
        self._hard_links: dict[int, set[str]] | None = None

    def forget_hard_links(self) -> None:
        self._hard_links = None

    def write(self, name: str) -> Iterator[Touch]:
        found = self._stat(name)
        if found is None or (stat.S_ISREG(found.st_mode) and os.access(self._tree.path(name), os.W_OK)):
            yield from self.in_place(name, found, Effect.OVERWRITE)

    def create(self, name: str) -> Iterator[Touch]:
        if self._stat(name) is None:
            yield Touch(name, None, Effect.OVERWRITE)

    def link(self, source: str, target: str) -> Iterator[Touch]:
        if found := self._stat(source):
            self._note_names(found.st_ino, source, target)
        if self._coverage.covers(target):
            yield from self.create(target)

    def remove(self, name: str) -> Iterator[Touch]:
        if (found := self._stat(name)) and self._coverage.covers(name, stat.S_ISDIR(found.st_mode)):
            yield Touch(name, found, Effect.REMOVE)

    def change_metadata(self, name: str) -> Iterator[Touch]:
        if (found := self._stat(name)) and self._coverage.covers(name, stat.S_ISDIR(found.st_mode)):
            yield from self.in_place(name, found, Effect.PRESERVE)

    def in_place(self, name: str, found: os.stat_result | None, effect: Effect) -> Iterator[Touch]:
        """Yield a file that changes in place, under each of its names."""
        yield Touch(name, found, effect)
        yield from self._other_names(name, found, effect)

    def through_hard_link(self, uncovered: str, effect: Effect) -> Iterator[Touch]:
        """Yield the covered names of an uncovered file that changes in place."""
        yield from self._other_names(uncovered, self._stat(uncovered), effect)

    def rename(self, source: str, target: str, flags: int, since: float) -> Iterator[Touch]:
        """Yield the paths that a rename changes.

        A source in an uncovered place counts only if it is older than `since`. A newer one is a temporary file.
        """
        moved, replaced = self._stat(source), self._stat(target)
        if moved is None or (replaced and (flags & _RENAME_NOREPLACE or os.path.samestat(moved, replaced))):
            return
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
            if leaves and is_folder and not os.access(self._tree.path(source), os.R_OK | os.X_OK):
                yield Touch(source, found, Effect.UNKNOWN)
                continue
            if found.st_nlink > 1 and not is_folder:
                self._note_names(found.st_ino, target)
            is_older = is_part_of_older or (found.st_mtime < since and found.st_ino not in self._gone_out)
            if arrives:
                yield Touch(target, self._stat(target), Effect.PRESERVE, source)
                if leaves or is_older:
                    yield Touch(source, found, Effect.PRESERVE)
            elif leaves:
                self._gone_out.add(found.st_ino)
                yield Touch(source, found, Effect.OVERWRITE)  # we will not hear of what happens to it there
            if is_folder and (leaves or arrives):
                for name in os.listdir(self._tree.path(source)):
                    if inner := self._stat(f"{source}/{name}"):
                        waiting.append((f"{source}/{name}", f"{target}/{name}", inner, is_older))

    def _other_names(self, name: str, found: os.stat_result | None, effect: Effect) -> Iterator[Touch]:
        if found and found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
            for other in sorted(self._names_of(found.st_ino) - {name}):
                same = self._stat(other)
                if same and os.path.samestat(same, found) and self._coverage.covers(other):
                    yield Touch(other, same, effect)

    def _stat(self, name: str) -> os.stat_result | None:
        return lstat(self._tree.path(name))

    def _note_names(self, inode: int, *names: str) -> None:
        if self._hard_links is not None:
            self._hard_links.setdefault(inode, set()).update(names)

    def _names_of(self, inode: int) -> set[str]:
        """Return a file's covered names. That takes a walk, but few files that have several are changed in place."""
        if self._hard_links is None:
            names: dict[int, set[str]] = {}
            for name, entry in self._tree.walk(self._coverage.tops, partial(self._coverage.covers, is_folder=True)):
                names.setdefault(entry.inode(), set()).add(name)
            self._hard_links = names
        return self._hard_links.get(inode, set())
