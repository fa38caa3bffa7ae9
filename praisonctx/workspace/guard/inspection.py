"""Checking the repositories around one command, for whatever gets past the refusals."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from praisonctx.paths import write_private
from praisonctx.workspace.guard.git_rules import Version
from praisonctx.workspace.guard.inspector import Inspector
from praisonctx.workspace.refusals import Refusals

_CHECK_EVERY = 0.05  # seconds, while there are suspects


class Inspection:
    """Says when to check for one command, and takes back what a check finds. What is taken back is kept in `keep_in`.

    `recording` makes our change a part of the command's own, for undo. If the command is not watched, `may_write`
    says which paths it could change.
    """

    def __init__(
        self,
        inspector: Inspector,
        keep_in: Path,
        recording: Callable[[str], AbstractContextManager[object]],
        may_write: Callable[[str], bool] | None,
        refusals: Refusals,
        warn: Callable[[str], None],
    ) -> None:
        self._inspector = inspector
        self._keep_in = keep_in
        self._recording = recording
        self._may_write = may_write
        self._refusals = refusals
        self._warn = warn
        self._has_written = False
        self._checked_at = time.monotonic()

    @property
    def seconds_to_wait(self) -> float | None:
        """Return how soon a watcher must call `tick`, if at all."""
        return _CHECK_EVERY if self._has_written and self._inspector.has_suspects else None

    def begin(self) -> None:
        """Accept what the user has changed. Call this before the command, or a process that stays, goes to work."""
        with self._inspector.lock:
            self._check()
            if self._may_write and self._may_write not in self._inspector.unwatched:
                self._inspector.unwatched.append(self._may_write)

    def before_write(self) -> None:
        self._has_written = True
        if self._inspector.is_stale:
            self._check()

    def tick(self) -> None:
        if self.seconds_to_wait and time.monotonic() >= self._checked_at + _CHECK_EVERY:
            self._check()

    def finish(self, new_paths: Iterable[str] = (), goes_on: bool = False) -> bool:
        """Check at the command's end, or for one that `goes_on`, and return whether anything was taken back.

        `new_paths` are those that an unwatched command has made.
        """
        inspector = self._inspector
        with inspector.lock:
            for owner in filter(None, [inspector.repositories.owner_made_with(path) for path in new_paths]):
                if owner not in inspector.repositories.own:
                    inspector.note_new(owner, has_returned=lambda: True)
            try:
                return inspector.has_suspects and self._check()
            finally:
                if not goes_on:
                    inspector.forget_refusals()
                    inspector.unwatched = [other for other in inspector.unwatched if other is not self._may_write]

    def _check(self) -> bool:
        self._checked_at = time.monotonic()
        with self._inspector.lock:
            return self._inspector.check(self._take_back)

    def _take_back(self, path: str, unwanted: Version, wanted: Version | None) -> None:
        copy = self._keep_in / f"taken-back-{os.urandom(4).hex()}-{os.path.basename(path)}"
        with suppress(OSError):
            write_private(copy, unwanted.content)
        message = f"A change to {path} was taken back, since git would later run or obey it. A copy is at {copy}."
        if path.endswith("/git-rebase-todo"):
            message = (
                f"The unfinished rebase will not run its exec lines: that change was taken back. A copy is at {copy}."
            )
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
