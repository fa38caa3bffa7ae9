"""The workspace's files, reached by name and never through a symlink."""

import os
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from praisonctx.workspace.undo.names import parent_of, parents_of, unknown_from_the_top


class Tree:
    """Turns names into paths. It remembers which folders are real, so make a new one once they may have changed."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._prefix = os.path.join(root, "")
        self._is_real: dict[str, bool] = {"": True}

    def path(self, name: str) -> str:
        if name in ("", "."):
            return self._root
        return name if name.startswith("/") else self._prefix + name

    def name(self, path: str) -> str:
        """Return the name of a real path. That of one outside the workspace is the path itself."""
        return "." if path == self._root else path.removeprefix(self._prefix)

    def folders_around(self, name: str) -> list[str]:
        """Return the folders above `name`, nearest first, up through the workspace and beyond it."""
        return [self.name(folder) for folder in parents_of(self.path(name))]

    def stat(self, name: str) -> os.stat_result | None:
        """Return what is there, or None. Behind a symlink that has taken a folder's place lies another file."""
        return lstat(self.path(name)) if self.is_real_folder(parent_of(name)) else None

    def is_real_folder(self, name: str) -> bool:
        for folder in unknown_from_the_top(name, self._is_real):
            found = lstat(self.path(folder)) if self._is_real[parent_of(folder)] else None
            self._is_real[folder] = found is not None and stat.S_ISDIR(found.st_mode)
        return self._is_real[name]

    def walk(self, tops: Collection[str], enters: Callable[[str], bool]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield the name and entry of all that is below the `tops`, nearest first, in the folders that it `enters`.

        The workspace is entered only as a top, never under its absolute name.
        """
        folders = deque(tops)
        starts = {self._root, *tops}
        while folders:
            folder = folders.popleft()
            prefix = f"{folder}/" if folder else ""
            try:
                entries = os.scandir(self.path(folder))
            except OSError:
                continue
            with entries:
                for entry in entries:
                    name = prefix + entry.name
                    yield name, entry
                    if entry.is_dir(follow_symlinks=False) and name not in starts and enters(name):
                        folders.append(name)


def lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
