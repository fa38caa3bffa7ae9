"""What a sandbox lets commands do with files, in terms that every kind of sandbox can follow."""

from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    """Whatever is not named here can be read and not written. Paths are real, and the longest that fits a file holds.

    A path need not exist.
    """

    scratch: Path  # the commands' private temporary folder, which is writable
    writable: tuple[Path, ...]
    read_only: tuple[Path, ...]  # places within writable or hidden ones
    hidden: tuple[Path, ...]
    replaced: tuple[tuple[Path, Path], ...] = ()  # hidden files, each with a copy to show in its place where we can
