"""Walking the workspace to see which paths may have changed."""

import os
import re
import stat
import time
from collections.abc import Iterable
from itertools import islice

from praisonctx.errors import StorageError
from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.names import GIT, REBUILDABLE, git_folder_of, git_object_name, parent_of
from praisonctx.workspace.undo.tree import Tree

MOST_ENTRIES = 500_000
# These stand in place of a stamp.
LOOK_AGAIN, NOT_COVERED, NOT_READABLE = 0, 1, 2
_CLOCK_TICK_NS = 20_000_000
_HOLDS_OBJECTS = re.compile(r"/objects/[0-9a-f]{2}$")


class TooManyFiles(StorageError):
    """The workspace is too large to compare."""


def stamp_of(found: os.stat_result) -> int:
    """Return a number that changes whenever the content or the metadata may have. No program can set a ctime back."""
    return hash((found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino, found.st_mode))


def is_fresh(found: os.stat_result, now_ns: int) -> bool:
    """Return whether a file could change again within the same tick of the clock, and so keep its stamp."""
    return found.st_ctime_ns > now_ns - _CLOCK_TICK_NS


class Scanner:
    """Takes the stamps of a workspace, again and again."""

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        # git never changes an object, so a folder of them is listed again only once the folder has changed.
        self._objects: dict[str, tuple[int, dict[str, int]]] = {}

    def scan(self, tree: Tree, inner_repositories: Iterable[str]) -> dict[str, int]:
        """Return the stamp of each covered path. The `inner_repositories` lie in folders that are not entered."""
        stamps: dict[str, int] = {}
        folders = []
        tops = dict.fromkeys((*self._coverage.tops, *inner_repositories))
        for name in tops:
            if tree.is_real_folder(name) and (found := tree.stat(name)):
                stamps[name or "."] = stamp_of(found)
                folders.append(name)
        while folders:
            folder = folders.pop()
            try:
                if _HOLDS_OBJECTS.search(folder) and git_folder_of(folder):
                    stamps |= self._scan_objects(tree, folder, stamps[folder])
                else:
                    folders += [name for name in self._scan_folder(tree, folder, stamps) if name not in tops]
            except PermissionError:
                stamps[folder or "."] = NOT_READABLE
            except FileNotFoundError, NotADirectoryError:  # it has just gone
                pass
            if len(stamps) > MOST_ENTRIES:
                raise TooManyFiles(f"{self._subject()} over {MOST_ENTRIES:,} files.")
        return stamps

    def _subject(self) -> str:
        return "The workspace and the added folders hold" if self._coverage.places else "The workspace holds"

    def _scan_folder(self, tree: Tree, folder: str, stamps: dict[str, int]) -> list[str]:
        """Add the stamps of a folder's entries, and return the folders among them that are to be entered."""
        prefix = f"{folder}/" if folder else ""
        may_hold_objects = "/objects/" in prefix
        workspace = tree.path(".")
        folders = []
        descriptor = os.open(tree.path(folder), os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for base in os.listdir(descriptor):
                name = prefix + base
                if name == workspace:  # a place holds it, but it is scanned under its own name
                    continue
                try:
                    found = os.lstat(base, dir_fd=descriptor)
                except FileNotFoundError:
                    continue
                stamps[name] = stamp_of(found)
                if stat.S_ISDIR(found.st_mode):
                    if self._coverage.covers(name, is_folder=True):
                        folders.append(name)
                    else:
                        stamps[name] = NOT_COVERED
                elif base in REBUILDABLE:
                    self._coverage.keep_covered(name)
                elif may_hold_objects and git_object_name(name):  # git refreshes its time, and our pin its ctime
                    stamps[name] = hash((found.st_size, found.st_mode))
        finally:
            os.close(descriptor)
        return folders

    def _scan_objects(self, tree: Tree, folder: str, stamp: int) -> dict[str, int]:
        earlier_stamp, objects = self._objects.get(folder, (None, {}))
        if earlier_stamp != stamp:
            is_settled = not is_fresh(os.lstat(tree.path(folder)), time.time_ns())
            objects = {}
            self._scan_folder(tree, folder, objects)
            if is_settled and all(map(git_object_name, objects)):
                self._objects[folder] = (stamp, objects)
        return objects


def nearest_names(tree: Tree, coverage: Coverage, most_entries: int = MOST_ENTRIES) -> list[str]:
    """Return the names nearest to a top, without entering git folders or those that are not covered."""

    def enters(folder: str) -> bool:
        return not git_folder_of(folder) and coverage.covers(folder, is_folder=True)

    entries = tree.walk([top for top in coverage.tops if not git_folder_of(top)], enters)
    return [name for name, _ in islice(entries, most_entries)]


def find_inner_repositories(tree: Tree, coverage: Coverage, uncovered: Iterable[str]) -> list[str]:
    """Return the work tree of each repository in the `uncovered` folders."""
    found = []
    for top in filter(coverage.may_hold_repositories, uncovered):
        found += [
            parent_of(name) for name, entry in tree.walk([top], coverage.may_hold_repositories) if entry.name == GIT
        ]
    return found
