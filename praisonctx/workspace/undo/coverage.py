"""Which paths undo covers: all that commands may write, but for the folders that a tool rebuilds."""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from praisonctx.workspace import git
from praisonctx.workspace.path_text import is_within
from praisonctx.workspace.undo.names import (
    CACHES,
    GIT,
    REBUILDABLE,
    git_folder_of,
    is_git_index,
    parent_of,
    parents_of,
    unknown_from_the_top,
)
from praisonctx.workspace.undo.tree import Tree

_CACHE_TAG = "CACHEDIR.TAG"
_CACHE_TAG_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_DECIDING_FILES = (".gitignore", _CACHE_TAG)
_LONGEST_DECIDING_FILE = 1024


class Coverage:
    """A folder is rebuildable if git ignores it, and it has a well-known name or a cache tag.

    A repository inside one is covered again. The `private` folders, which are our own, are never covered.
    """

    def __init__(self, root: Path, private: Iterable[Path], elsewhere: Iterable[Path] = ()) -> None:
        self._root = root
        self._tree = Tree(root)
        self._private = {self._tree.name(str(path)) for path in private}
        names = {self._tree.name(str(path)) for path in elsewhere} - {"."}
        self.places = sorted(name for name in names if not self._is_private(name))  # besides the workspace
        self.tops = ["", *self.places]  # all that is covered lies in these
        self._repositories: set[str] = set()  # in rebuildable folders; each stays covered while it is being removed
        self.forget()

    def with_places(self, places: Iterable[str]) -> Coverage:
        """Return the coverage of a run that had these places instead of ours."""
        private = [self._root / name for name in self._private]
        return Coverage(self._root, private, [self._root / name for name in places])

    def forget(self) -> None:
        """Decide anew from now on, since what git ignores may have changed."""
        self._is_covered: dict[str, bool] = dict.fromkeys(self.tops, True)
        self._asked: set[tuple[str, bool]] = set()
        self._is_bytecode_ignored: bool | None = None

    def before_change(self, name: str) -> None:
        """Note what is covered while git's rules are as they were, so that a prompt cannot uncover a folder."""
        folder, _, base = name.rpartition("/")
        if self.is_outside(name):
            return
        if base in REBUILDABLE and not os.path.isdir(self._tree.path(name)) and os.path.lexists(self._tree.path(name)):
            self.keep_covered(name)
        elif base == ".gitignore":
            self._keep_what_git_sees(folder, untracked=True)
        elif (git_folder := git_folder_of(name)) and (is_git_index(name) or name.endswith("/info/exclude")):
            for work_tree in self._possible_work_trees(git_folder):
                self._keep_what_git_sees(work_tree, untracked=base == "exclude")

    def keep_covered(self, name: str) -> None:
        """Cover a folder of this name for the rest of the prompt. One that takes a file's place must be."""
        if self._covers_folder(parent_of(name)):
            self._is_covered[name] = True

    def after_change(self, name: str) -> None:
        """A folder may be ignored no more. One that is covered stays so for the rest of the prompt."""
        if name.endswith(_DECIDING_FILES):
            self._is_covered = {folder: True for folder, is_covered in self._is_covered.copy().items() if is_covered}

    def covers(self, name: str, is_folder: bool = False) -> bool:
        if self.is_outside(name):
            return False
        if name in self.places:
            return True
        folder, _, base = name.rpartition("/")
        if base == GIT and not self._covers_folder(folder) and not self._is_private(folder):
            self._repositories.add(folder)
            self._is_covered[folder] = True
        return self._covers_folder(name if is_folder and name != "." else folder)

    def is_outside(self, name: str) -> bool:
        """Return whether a path lies beyond the workspace and the other places that are covered."""
        return name.startswith("/") and not any(is_within(name, place) for place in self.places)

    def uncovered_folder_around(self, name: str) -> str | None:
        """Return the outermost of the uncovered folders that lie directly above `name` and hold no top."""
        uncovered = list(takewhile(self._is_wholly_uncovered, parents_of(name)))
        return uncovered[-1] if uncovered else None

    def is_in_rebuildable(self, name: str) -> bool:
        """Return whether any folder above `name` is rebuildable, even if a repository covers `name` again."""
        return not all(self._covers_folder(folder) for folder in parents_of(name) if not self.is_outside(folder))

    def may_hold_repositories(self, name: str) -> bool:
        return name not in self._private and not name.endswith(f"/{GIT}")

    def _is_wholly_uncovered(self, folder: str) -> bool:
        holds_a_top = any(is_within(self._tree.path(top), self._tree.path(folder)) for top in self.tops)
        return not holds_a_top and not self._covers_folder(folder)

    def _possible_work_trees(self, git_folder: str) -> list[str]:
        """Return the covered folders whose files a git folder may track. One that is a place may serve any top."""
        beside = [] if self.is_outside(parent_of(git_folder)) else [parent_of(git_folder)]
        if git_folder not in self.places:
            return beside
        return beside + [top for top in self.tops if not git_folder_of(top)]

    def _keep_what_git_sees(self, folder: str, untracked: bool) -> None:
        """Cover each folder with a well-known name, below `folder`, in which git does not ignore everything."""
        if (folder, untracked) in self._asked:
            return
        self._asked.add((folder, untracked))
        path = self._tree.path(folder)
        files = git.files_within(Path(path), REBUILDABLE - CACHES, untracked)
        names = (self._tree.name(os.path.join(path, file)) for file in files)
        for holder in sorted({parent for name in names for parent in parents_of(name)}):
            if holder.rpartition("/")[2] in REBUILDABLE and not self.is_outside(holder):
                self.keep_covered(holder)

    def _covers_folder(self, name: str) -> bool:
        known = self._is_covered  # another thread may replace it
        for folder in unknown_from_the_top(name, known):
            known[folder] = self._decide(folder, is_parent_covered=known[parent_of(folder)])
        return known[name]

    def _decide(self, name: str, is_parent_covered: bool) -> bool:
        if self.is_outside(name):
            return False
        if is_parent_covered:
            return name not in self._private and not self._is_rebuildable(name)
        if os.access(f"{self._tree.path(name)}/{GIT}", os.F_OK) and not self._is_private(name):
            self._repositories.add(name)
        return name in self._repositories

    def _is_private(self, name: str) -> bool:
        return any(is_within(name, private) for private in self._private)

    def _is_rebuildable(self, name: str) -> bool:
        path = self._tree.path(name)
        base = name.rpartition("/")[2]
        if base not in REBUILDABLE and not _start_of(f"{path}/{_CACHE_TAG}").startswith(_CACHE_TAG_SIGNATURE):
            return False
        if git_folder_of(name) or os.path.lexists(f"{path}/{GIT}"):
            return False
        if base != "__pycache__":
            return _is_ignored(Path(path))
        if self._is_bytecode_ignored is None:  # there is one in every package, too many to ask git about each
            self._is_bytecode_ignored = _is_ignored(Path(path))
        return self._is_bytecode_ignored


def _is_ignored(folder: Path) -> bool:
    """Return whether git ignores all of a folder. Tools such as uv and pytest see to that from inside it."""
    lines = _start_of(f"{folder}/.gitignore").splitlines()
    if [line for line in lines if line and not line.startswith(b"#")] == [b"*"]:
        return git.tracks_nothing_in(folder)
    return git.ignores(folder)


def _start_of(path: str) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(_LONGEST_DECIDING_FILE)
    except OSError:
        return b""
