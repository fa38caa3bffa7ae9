"""Following a running command: its output is collected, saved in case we are killed, and shown to the user."""

import time
from collections.abc import Callable
from contextlib import suppress

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.context.printout import Printout
from praisonctx.errors import StorageError
from praisonctx.workspace.clock import TICK
from praisonctx.workspace.interrupts import interrupts_deferred
from praisonctx.workspace.sandbox.process import Process

_QUICK = 0.03  # seconds; a command that ends sooner costs no work besides collecting its output
_SAVE_EVERY = 0.05
_PROGRESS_EVERY = 0.1
_PROGRESS_CHARACTERS = 600
_FLOOD = 64 * 1024  # bytes in one read


class _Chore:
    """Work that is wanted after each new output, but at most once in so many `seconds`."""

    def __init__(self, work: Callable[[], None], seconds: float) -> None:
        self.is_wanted = True
        self._work = work
        self._seconds = seconds
        self._due = time.monotonic() + _QUICK

    def do_if_due(self) -> float:
        """Return the seconds until it should be called again."""
        if not self.is_wanted:
            return TICK
        if (seconds_left := self._due - time.monotonic()) > 0:
            return seconds_left
        self.is_wanted = False
        self._work()
        self.put_off()
        return TICK

    def put_off(self) -> None:
        self._due = time.monotonic() + self._seconds


class Follower:
    """Gives `Process.follow` its `write` and its `meanwhile`. `on_progress` gets the end of the output."""

    def __init__(self, output: Capture, printout: Printout, on_progress: Callable[[str], None] | None = None) -> None:
        self.output = output
        self.printout = printout
        self._on_progress = on_progress
        self._shown = ""
        self._saving = _Chore(self.save, _SAVE_EVERY)
        self._showing = _Chore(self._show_progress, _PROGRESS_EVERY)

    def write(self, data: bytes) -> None:
        self.output.write(data)
        self._saving.is_wanted = self._showing.is_wanted = True
        if len(data) >= _FLOOD and "draft" in self.printout.record:  # all but a line is on disk, and more is coming
            self._saving.put_off()

    def meanwhile(self) -> float:
        """Do what is due, and return the seconds until more may be."""
        return min(self._saving.do_if_due(), self._showing.do_if_due())

    def save(self) -> None:
        with interrupts_deferred():
            self.printout.save()
        self._showing.is_wanted = True  # that has added any unfinished line to the tail

    def before_signal(self, process: Process) -> None:
        """Take in what it has printed so far. What a signal makes it print must not pass for the end of a secret."""
        with suppress(StorageError):
            process.drain(self.write)
        self.output.hide_cut_secret()

    def stop(self, process: Process, only_latest: bool = False) -> None:
        """End the command and all that it started, and keep its last words."""
        self.before_signal(process)
        with suppress(StorageError):
            process.stop(self.write, only_latest)

    def finish(self, is_cut_off: bool) -> str | ArtifactRef:
        """Return the whole output. It stays saved until the call's result is in the log."""
        with interrupts_deferred():
            content = self.output.finish(is_cut_off)
            self.printout.update()
        if not self._shown:  # it was too quick for any progress so far
            self._show_progress()
        return content

    def _show_progress(self) -> None:
        if self._on_progress and (tail := self.output.tail[-_PROGRESS_CHARACTERS:]) != self._shown:
            self._shown = tail
            self._on_progress(tail)
