"""What a sandbox lets commands do with files, in terms that every kind of sandbox can follow."""

import os
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

Access = Literal["write", "read", "none"]


class Layout(NamedTuple):
    """Whatever is not named here can be read and not written. Paths are real, and the longest that fits a file holds.

    A path need not exist.
    """

    scratch: Path  # the commands' private temporary folder, which is writable
    writable: tuple[Path, ...]
    read_only: tuple[Path, ...]  # places within writable or hidden ones
    hidden: tuple[Path, ...]
    replaced: tuple[tuple[Path, Path], ...] = ()  # hidden files, each with a copy to show in its place where we can


class Places:
    """A layout as a table, in which the access to any path can be looked up quickly."""

    def __init__(self, layout: Layout) -> None:
        self.table: dict[str, Access] = {"/": "read"}
        self.add("write", layout.scratch, *layout.writable)
        self.add("read", *layout.read_only)
        self.add("none", *layout.hidden, *(original for original, _ in layout.replaced))

    def add(self, access: Access, *paths: Path | str) -> None:
        self.table |= dict.fromkeys(map(str, paths), access)

    def around(self, path: str) -> str:
        """Return the longest named path that is or holds this absolute one."""
        while path not in self.table:
            path = path.rpartition("/")[0] or "/"
        return path

    def access_to(self, path: str) -> Access:
        return self.table[self.around(path)]

    def access_around(self, place: str) -> Access:
        """Return the access that a named place would have if it were not named."""
        return self.access_to(os.path.dirname(place))

    @cached_property
    def hides_within_writable(self) -> bool:
        return any(access == "none" and self.is_within_writable(path) for path, access in self.table.items())

    def is_within_writable(self, path: str) -> bool:
        """Return whether a path is writable, or is an exception within a writable place."""
        place = self.around(path)
        while place != "/" and self.table[place] != "write":
            place = self.around(os.path.dirname(place))
        return self.table[place] == "write"
