"""Following one command: each of its changes is recorded, and then allowed to happen."""

import errno
import os
import stat
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from contextvars import copy_context

from praisonctx.errors import ToolError
from praisonctx.workspace.sandbox.listener import Call, Listener
from praisonctx.workspace.undo.effects import Effect, Effects, Touch
from praisonctx.workspace.undo.journal import Journal
from praisonctx.workspace.undo.recorder import Recorder
from praisonctx.workspace.undo.recording import CannotKeep, Work
from praisonctx.workspace.undo.session import RENEW_EVERY
from praisonctx.workspace.undo.tree import Tree, lstat
lazy from praisonctx.workspace.guard.calls import Guard

# The sooner a finished change is settled, the shorter the time in which a save by the user could pass for it.
_SETTLE_WHEN_IDLE_FOR = 0.002  # seconds
_SETTLE_WHEN_BUSY_EVERY = 0.05
_ALWAYS_LOOKED_AT = ("/proc/", "/dev/")  # one differs for each process, and the guard opens terminals in the other
_EFFECTS_IN_PLACE = {"write": Effect.OVERWRITE, "metadata": Effect.PRESERVE}
TOO_LONG = "a path of over 4,096 bytes"
UNREADABLE = "what a program wrote that does not let itself be watched"


class Watcher:
    """A thread that serves a command's `listener` until its last process has ended, or until `stop` is readable.

    A command has a `guard` if it is in the sandbox. `work` is what its changes count for, and can be replaced.
    """

    def __init__(
        self, listener: int, stop: int, work: Work, journal: Journal, recorder: Recorder, guard: Guard | None
    ) -> None:
        self.work = work
        self.has_processes = True
        self._listener = Listener(listener, stop)
        self._journal = journal
        self._recorder = recorder
        self._guard = guard
        self._inspection = guard.inspection if guard else None
        self._tree = Tree(journal.root)
        self._effects = Effects(self._tree, journal.coverage)
        self._latest_calls: dict[int, Call] = {}  # by thread
        work.has_processes = lambda: self.has_processes
        self.thread = threading.Thread(target=copy_context().run, args=(self._serve,), daemon=True)
        self.thread.start()

    def switch_to(self, work: Work) -> None:
        """Count what the process does from now on for other work, its writes to files that it has open included."""
        earlier, self.work = self.work, work
        work.has_processes = earlier.has_processes
        self._effects.forget_hard_links()
        for name in self._recorder.names_open_in(earlier):
            self._keep(list(self._effects.write(name)), None)

    def _serve(self) -> None:
        listener = self._listener
        wait: float | None = None
        settle_at = 0.0
        with closing(listener):
            while not listener.has_ended:
                if call := listener.next_call(self._shortened_for_inspection(wait)):
                    self._answer(call)
                self._inspect()
                if not self._recorder.has_pending:
                    wait = None
                    continue
                if wait is None:
                    settle_at = time.monotonic() + _SETTLE_WHEN_BUSY_EVERY
                elif not call or time.monotonic() > settle_at:
                    self._settle()
                    settle_at = time.monotonic() + _SETTLE_WHEN_BUSY_EVERY
                wait = _SETTLE_WHEN_IDLE_FOR if call or wait is None else min(2 * wait, RENEW_EVERY)
            if not listener.was_stopped:
                self.has_processes = False
                self._inspect(has_ended=True)
                self._settle()

    def _shortened_for_inspection(self, wait: float | None) -> float | None:
        waits = (wait, self._inspection.seconds_to_wait if self._inspection else None)
        return min(filter(None, waits), default=None)

    def _inspect(self, has_ended: bool = False) -> None:
        with suppress(Exception):  # the command's end tries again, and reports it
            if self._inspection and has_ended:
                self._inspection.finish()
            elif self._inspection:
                self._inspection.tick()

    def _settle(self) -> None:
        with self._journal.lock, suppress(Exception):  # the command's end tries again, and reports it
            if self._recorder.has_pending:
                self._recorder.settle(meanwhile=self._listener.receive_early)
                self._journal.session.renew()

    def _answer(self, call: Call) -> None:
        if earlier := self._latest_calls.pop(call.thread, None):
            earlier.has_returned = True
        error = 0
        try:
            if self._guard and self._guard.has_answered(call, self._listener):
                return
            # What we cannot reach, the call cannot either.
            with suppress(PermissionError, FileNotFoundError, NotADirectoryError):
                self._record(call)
        except ToolError:
            error = errno.EPERM
        except Exception as failure:  # whatever went wrong, the command must get its answer
            self.work.problem = f"A change was stopped, since undo could not record it: {failure}"
            error = errno.EIO
        self._listener.answer(call, error)

    def _record(self, call: Call) -> None:
        """Record what the call would change."""
        if call.is_unreadable:
            self.work.unrecorded.add(UNREADABLE)
        if call.is_too_long and call.kind != "mkdir":
            self.work.unrecorded.add(TOO_LONG)
        names = list(map(self._tree.name, call.paths))
        may_only_read = self._guard and not self._inspection  # so what it writes is in its private folders
        if not names or call.kind == "read" or may_only_read:
            return
        if touches := list(self._touches(call, names)):
            self._listener.receive_early()
            self._latest_calls[call.thread] = call
            if call.kind == "metadata" and os.path.isdir(call.paths[0]):
                self._settle()  # what the folder holds may be out of reach afterwards
            self._keep(touches, call)

    def _ignore_surroundings(self, name: str) -> None:
        """Spare ourselves the calls that follow in the uncovered folder around this path."""
        if self._journal.coverage.is_outside(name):
            folder = os.path.dirname(name)
            holds_what_is_covered = any(top.is_relative_to(folder) for top in self._journal.tops)
            if not holds_what_is_covered and not name.startswith(_ALWAYS_LOOKED_AT):
                self._listener.ignored.add(os.fsencode(folder))
        elif rebuildable := self._journal.coverage.uncovered_folder_around(name):
            self._listener.ignored.add(os.fsencode(self._tree.path(rebuildable)))

    def _keep(self, touches: list[Touch], call: Call | None) -> None:
        """Record these paths, and raise `ToolError` if one cannot be kept and the user does not let it go."""
        try:
            self._recorder.record(self.work, touches, call)
        except CannotKeep as problem:
            self.work.get_consent(problem)
            self._recorder.record(self.work, touches, call)

    def _touches(self, call: Call, names: list[str]) -> Iterable[Touch]:
        effects, name = self._effects, names[-1]
        if call.kind == "rename":
            since = self.work.recording.began
            return effects.rename(names[0], name, call.flags, since) if self._stays_on_one_mount(names) else ()
        if call.kind == "link":
            return effects.link(names[0], name)
        if not self._journal.coverage.covers(name, is_folder=call.kind == "mkdir"):
            self._ignore_surroundings(name)
            if call.kind in _EFFECTS_IN_PLACE and not (self._guard and self._journal.coverage.is_outside(name)):
                return effects.through_hard_link(name, _EFFECTS_IN_PLACE[call.kind])
            return ()
        match call.kind:
            case "write":
                return effects.write(name)
            case "remove":
                return effects.remove(name)
            case "metadata":
                return effects.change_metadata(name)
            case "times":
                return self._touches_of_new_times(name)
        return effects.create(name)

    def _touches_of_new_times(self, name: str) -> Iterable[Touch]:
        """Return a file that we know only by its time, for which a new one is a change. Other times are not undone."""
        found = lstat(self._tree.path(name))
        if found is None or not stat.S_ISREG(found.st_mode) or not self._recorder.may_know_by_time(found):
            return ()
        touches = list(self._effects.in_place(name, found, Effect.OVERWRITE))
        return touches if any(touch.name in self._journal.last_changed_by for touch in touches) else ()

    def _stays_on_one_mount(self, names: list[str]) -> bool:
        """Return whether a rename can work. If not, the program will copy and remove, which we hear of too."""
        outside = list(filter(self._journal.coverage.is_outside, names))
        if not outside:
            return True
        if self._guard or len(outside) == len(names):
            return False
        source, target = (os.stat(os.path.dirname(self._tree.path(name))) for name in names)
        return source.st_dev == target.st_dev
