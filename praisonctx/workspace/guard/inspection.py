"""Checking the repositories after one command has written, for whatever got past the refusals."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from praisonctx.paths import write_private
from praisonctx.workspace.guard.git_rules import Version
from praisonctx.workspace.guard.repositories import Repositories
from praisonctx.workspace.refusals import Refusals


class Inspection:
    """A watched command is checked whenever it pauses in its writing, so that the user's changes between are theirs.

    What is taken back is kept in `keep_in`. `recording` makes that change a part of the command's own, for undo.
    """

    def __init__(
        self,
        repositories: Repositories,
        keep_in: Path,
        recording: Callable[[str], AbstractContextManager[object]],
        may_write: Callable[[str], bool],
        refusals: Refusals,
        warn: Callable[[str], None],
    ) -> None:
        self.repositories = repositories
        self.is_open = False
        self._keep_in = keep_in
        self._recording = recording
        self._may_write = may_write
        self._refusals = refusals
        self._warn = warn
        self._lock = threading.Lock()

    def begin(self) -> None:
        """Count what changes from now on as the command's."""
        with self._lock:
            if not self.is_open:
                self.is_open = True
                self.repositories.begin_writing()

    def has_writers(self, is_written: Callable[[str], bool | None]) -> bool:
        """Return whether a file at one of the places is open for writing, so that it could change with no call."""
        return any(map(is_written, filter(os.path.isfile, self.repositories.files())))

    def check(self, is_final: bool, goes_on: bool = False) -> bool:
        """Take back what is harmful, and return whether there was any. Later changes count if the command `goes_on`."""
        if is_final and self.repositories.awaits_final_check:
            self.begin()
        with self._lock:
            if not self.is_open:
                return False
            try:
                return self.repositories.check(self._take_back, is_final, self._may_write)
            finally:
                if not goes_on:
                    self.is_open = False
                    self.repositories.end_writing()

    def _take_back(self, path: str, unwanted: Version, wanted: Version | None) -> None:
        copy = self._keep_in / f"taken-back-{os.urandom(4).hex()}-{os.path.basename(path)}"
        with suppress(OSError):
            write_private(copy, unwanted.content)
        message = f"A change to {path} was taken back, since git would later run or obey it. A copy is at {copy}."
        try:
            with self._recording(path):
                _replace(path, wanted)
        except OSError as error:
            message = f"{path} has changed so that git may run a program, and we could not mend it: {error.strerror}."
        self._refusals.explain(message, about=path)
        self._warn(message)


def _replace(path: str, wanted: Version | None) -> None:
    """Put a new file in its place, since a command may still have the old one open, or another link to it."""
    folder = os.path.dirname(path)
    if not os.access(folder, os.W_OK):
        os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) | stat.S_IRWXU)
    if wanted is None:
        os.unlink(path)
        return
    draft = f"{path}.{os.urandom(4).hex()}.lock"
    if wanted.is_link:
        os.symlink(wanted.content, draft)
    else:
        with open(draft, "xb") as file:
            file.write(wanted.content)
            os.fchmod(file.fileno(), stat.S_IMODE(wanted.mode))
    os.replace(draft, path)
