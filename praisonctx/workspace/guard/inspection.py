"""Checking the repositories around one command, for whatever gets past the refusals."""

from __future__ import annotations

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

_CHECK_WHEN_IDLE_FOR, _CHECK_WHEN_BUSY_EVERY = 0.05, 0.5  # seconds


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
        is_written: Callable[[str], bool | None],
        may_write: Callable[[str], bool] | None,
        refusals: Refusals,
        warn: Callable[[str], None],
    ) -> None:
        self._inspector = inspector
        self._keep_in = keep_in
        self._recording = recording
        self._is_written = is_written
        self._may_write = may_write
        self._refusals = refusals
        self._warn = warn
        self._has_written = False  # since its last check that cleared the suspects
        self._busy_at = self._checked_at = time.monotonic()

    @property
    def seconds_to_wait(self) -> float | None:
        """Return how soon a watcher must call `tick`, if at all."""
        return _CHECK_WHEN_IDLE_FOR if self._has_written and self._inspector.has_suspects else None

    def begin(self) -> None:
        """Accept what the user has changed. Call this before the command, or a process that stays, goes to work."""
        with self._inspector.lock:
            self._inspector.check(self._take_back)
            if self._may_write and self._may_write not in self._inspector.unwatched:
                self._inspector.unwatched.append(self._may_write)

    def before_write(self) -> None:
        self._has_written = True
        self._busy_at = time.monotonic()
        with self._inspector.lock:
            if self._inspector.is_stale:
                self._inspector.check(self._take_back)

    def tick(self) -> None:
        """Check once a watched command has paused in its writing, and now and then if it does not."""
        now = time.monotonic()
        if self.seconds_to_wait is None:
            self._checked_at = now
            return
        has_paused = now - self._busy_at >= _CHECK_WHEN_IDLE_FOR
        if has_paused or now - self._checked_at >= _CHECK_WHEN_BUSY_EVERY:
            self._busy_at = now if has_paused else self._busy_at  # a suspect that is still open is checked again
            self._checked_at = now
            with self._inspector.lock:
                self._inspector.check(self._take_back)
                if has_paused:
                    self._inspector.clear_suspects(self._is_written)

    def finish(self, new_paths: Iterable[str] = (), goes_on: bool = False) -> bool:
        """Check at the command's end, or for one that `goes_on`, and return whether anything was taken back.

        `new_paths` are those that an unwatched command has made.
        """
        inspector = self._inspector
        with inspector.lock:
            for owner in filter(None, [inspector.repositories.owner_made_with(path) for path in new_paths]):
                if owner not in inspector.repositories.own:
                    inspector.note_new(owner)
            try:
                if not inspector.needs_final_check:
                    return False
                has_found_any = inspector.check(self._take_back, is_final=not goes_on)
                if not goes_on:
                    inspector.clear_suspects(self._is_written)
                return has_found_any
            finally:
                if self._may_write in inspector.unwatched and not goes_on:
                    inspector.unwatched.remove(self._may_write)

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
