"""Keeping sandboxed commands out of the user's repositories, without having to know where those are."""

from __future__ import annotations

import errno
import os
from typing import TYPE_CHECKING

from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.names import git_folder_of
from praisonctx.workspace.undo.tree import Tree, lstat

if TYPE_CHECKING:
    from praisonctx.workspace.sandbox.listener import Call


class RepositoryGuard:
    """Refuses changes to a `.git`, unless the sandbox made it or it lies in a folder that a tool rebuilds."""

    def __init__(self, tree: Tree, coverage: Coverage) -> None:
        self._tree = tree
        self._coverage = coverage
        self._own_inodes: set[int] = set()
        self._being_made: dict[str, Call] = {}

    def error_for(self, call: Call, names: list[str]) -> int:
        """Return the error that a read-only mount would give the call, or 0 if it may go on."""
        self._adopt_new_repositories()
        for name in names:
            git_folder = git_folder_of(name)
            if git_folder is None or name.startswith("/") or self._coverage.is_in_rebuildable(git_folder):
                continue
            found = lstat(self._tree.path(git_folder))
            if found is None:
                if name == git_folder == names[-1]:
                    self._being_made[name] = call
            elif found.st_ino not in self._own_inodes:
                return _read_only_error(call, name, names, self._tree)
        return 0

    def _adopt_new_repositories(self) -> None:
        """Know each by its inode, before a later call can rename it or put another in its place."""
        for name, call in list(self._being_made.items()):
            has_returned = call.check_if_returned()
            found = lstat(self._tree.path(name))
            if found:
                self._own_inodes.add(found.st_ino)
            if found or has_returned:
                self._being_made.pop(name, None)


def _read_only_error(call: Call, name: str, names: list[str], tree: Tree) -> int:
    if call.kind == "link" and name == names[0]:  # programs then copy the file
        return errno.EXDEV
    if call.kind in ("mkdir", "create") and os.path.lexists(tree.path(name)):
        return errno.EEXIST
    return errno.EROFS
