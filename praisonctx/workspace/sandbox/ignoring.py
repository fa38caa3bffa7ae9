"""Knowing at a glance that a path lies where nothing needs to be recorded, such as in `node_modules`."""

import os
import time
from itertools import islice

_TRUSTED_FOR = 1  # second, after which someone else may have changed what a folder holds
_MOST_ENTRIES_LISTED = 5000
_GIT = b".git"
_NEVER_IGNORED = (b"..", _GIT, b"HEAD", b"commondir")  # the last three may make a repository


class IgnoredFolders:
    """Holds the folders and the new files below some real folders, unless they are in a repository.

    A file that is there already could be a link to one that matters. Paths are as the watched processes see them.
    """

    def __init__(self) -> None:
        self._tops: set[bytes] = set()
        self._files: dict[bytes, set[bytes] | None] = {}  # in each folder, or None if it is not ignored
        self._expires = 0.0

    def add(self, folder: bytes) -> None:
        if folder not in self._tops:
            self._tops.add(folder)
            self._files.pop(folder, None)

    def forget(self) -> None:
        self._tops.clear()
        self._files.clear()

    def note_link(self, path: bytes) -> None:
        """Take in that a symlink or a hard link is about to be made."""
        folder, _, name = path.rpartition(b"/")
        if path in self._files:
            self.forget()
        elif (files := self._files.get(folder)) is not None:
            files.add(name)

    def contains(self, path: bytes, thread: int) -> bool:
        """Return whether a path, as a thread has given it, is ignored."""
        if (now := time.monotonic()) > self._expires:
            self.forget()
            self._expires = now + _TRUSTED_FOR
        folder, _, name = path.rpartition(b"/")
        if not folder or not self._tops or name in _NEVER_IGNORED:
            return False
        if folder not in self._files:
            is_ignored = folder in self._tops or self.contains(folder, thread)
            if not is_ignored:
                return False
            self._files[folder] = _files_in(b"/proc/%d/root%s" % (thread, folder))
        files = self._files[folder]
        return files is not None and name not in files


def _files_in(folder: bytes) -> set[bytes] | None:
    """Return the names of a folder's files and symlinks, or None if it is a repository or too large to list."""
    try:
        with os.scandir(folder) as listing:
            entries = list(islice(listing, _MOST_ENTRIES_LISTED))
    except FileNotFoundError:
        return set()
    except OSError:
        return None
    if len(entries) == _MOST_ENTRIES_LISTED or any(entry.name in (_GIT, b"HEAD") for entry in entries):
        return None
    return {entry.name for entry in entries if not entry.is_dir(follow_symlinks=False)}
