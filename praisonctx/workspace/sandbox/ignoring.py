"""Knowing at a glance that a path lies where nothing needs to be recorded, such as in `node_modules`."""

from __future__ import annotations

import os
import time
from itertools import islice

_TRUSTED_FOR = 1  # second, after which someone else may have changed what a folder holds
_MOST_ENTRIES_LISTED = 5000
_GIT = b".git"


class IgnoredFolders:
    """Holds some real folders, and all below them that is reached without a symlink and is not a repository.

    Paths are as the watched processes see them.
    """

    def __init__(self) -> None:
        self._tops: set[bytes] = set()
        self._symlinks: dict[bytes, set[bytes] | None] = {}  # those in each folder, or None if it is not ignored
        self._expires = 0.0

    def add(self, folder: bytes) -> None:
        if folder not in self._tops:
            self._tops.add(folder)
            self._symlinks.pop(folder, None)

    def forget(self) -> None:
        self._tops.clear()
        self._symlinks.clear()

    def note_possible_symlink(self, path: bytes) -> None:
        folder, _, name = path.rpartition(b"/")
        if path in self._symlinks:
            self.forget()
        elif (symlinks := self._symlinks.get(folder)) is not None:
            symlinks.add(name)

    def hold(self, path: bytes, thread: int) -> bool:
        """Return whether a path, as a thread has given it, is ignored."""
        if (now := time.monotonic()) > self._expires:
            self.forget()
            self._expires = now + _TRUSTED_FOR
        folder, _, name = path.rpartition(b"/")
        if not folder or not self._tops or name in (_GIT, b".."):
            return False
        if folder not in self._symlinks:
            is_ignored = folder in self._tops or self.hold(folder, thread)
            if not is_ignored:
                return False
            self._symlinks[folder] = _symlinks_in(b"/proc/%d/root%s" % (thread, folder))
        symlinks = self._symlinks[folder]
        return symlinks is not None and name not in symlinks


def _symlinks_in(folder: bytes) -> set[bytes] | None:
    """Return the names of a folder's symlinks, or None if it is a repository or too large to list."""
    try:
        with os.scandir(folder) as listing:
            entries = list(islice(listing, _MOST_ENTRIES_LISTED))
    except FileNotFoundError:
        return set()
    except OSError:
        return None
    if len(entries) == _MOST_ENTRIES_LISTED or any(entry.name == _GIT for entry in entries):
        return None
    return {entry.name for entry in entries if entry.is_symlink()}
