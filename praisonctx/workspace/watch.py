"""One command as a tool follows it: what it has changed, and what the model must hear of that."""

import os
import re
import time
from collections.abc import Callable, Sequence
from typing import Literal

from praisonctx.errors import ToolError
from praisonctx.text import one_line
from praisonctx.workspace.clock import AwakeClock
from praisonctx.workspace.refusals import Refusals
from praisonctx.workspace.undo.recording import CannotKeep, Work
lazy from praisonctx.redaction.redactor import Redactor
lazy from praisonctx.workspace.confinement import Sandbox
lazy from praisonctx.workspace.guard.inspection import Inspection
lazy from praisonctx.workspace.lost_secrets import put_secrets_back
lazy from praisonctx.workspace.network.access import NetworkAccess
lazy from praisonctx.workspace.permissions import Action
lazy from praisonctx.workspace.symptoms import find_refusals
lazy from praisonctx.workspace.undo.tracker import Tracker
lazy from praisonctx.workspace.undo.watcher import Watcher

Confinement = Literal["none", "workspace", "read-only"]  # no sandbox, or what a command may write in one

_LONGEST_PATH_LIST = 500
_READ_ONLY_SYMPTOMS = r"(?i)read-only file system|EROFS|resource busy|EBUSY|operation not permitted"
_NO_ROOM = "Its content is too large to keep, or cannot be read."


class Watch:
    """Records what a command changes. One that is made without `work` records nothing.

    If it `is_exact`, the kernel tells us of each write. If not, the workspace is compared, and the files that could
    not be kept are `read_only` in the sandbox.
    """

    def __init__(
        self, tracker: Tracker, work: Work | None = None, is_exact: bool = False, read_only: Sequence[str] = ()
    ) -> None:
        self.work = work
        self.is_exact = is_exact
        self.read_only = sorted(read_only)
        self.command = ""
        self.refusals = Refusals()
        self.way_out = ""  # what the model can do about a refusal
        self.on_unanswered: Callable[[list[Action]], None] = lambda actions: None
        self.access: NetworkAccess | None = None
        self.redactor: Redactor | None = None  # if set, the secrets that it overwrites are put back
        # These are set once its process has started.
        self.sandbox: Sandbox | None = None
        self.watcher: Watcher | None = None
        self.inspection: Inspection | None = None
        self.changed: tuple[str, ...] = ()  # as of the latest `catch_up`
        self.clock = AwakeClock(self._time_without_questions)  # for timeouts
        self._tracker = tracker
        self._beyond_undo: list[str] = []
        self._consent = ""
        self._repairs: list[str] = []

    def conclude(self, has_failed: bool, output: str) -> None:
        """Take in how the command has ended. A host that nobody could approve matters only if it then failed."""
        if self.sandbox and self.sandbox.kind:
            find_refusals(self.sandbox, self.command, output if has_failed else "", self.is_exact, self.refusals)
        if has_failed:
            self.on_unanswered(self.refusals.unanswered)

    def notes(self, has_failed: bool = False) -> str:
        """Return lines to add to the result's header, each after a newline."""
        lines = [self._consent, *self._repairs, *self.refusals.lines(has_failed, self.way_out)]
        if self.work:
            lines += [self.work.refusal and f"A change was stopped. {self.work.refusal}", self.work.problem]
        if self._beyond_undo:
            lines.append(beyond_undo_warning(self._beyond_undo))
        return "".join(f"\n{line}" for line in lines if line)

    def linger(self) -> None:
        """Go on comparing until the prompt ends, since the command has left a process that is not a job."""
        if self.work:
            self.work.has_left_processes = True

    def is_writing_into(self, checkpoint: int) -> bool:
        return self.work is not None and self._tracker.is_writing_into(self.work, checkpoint)

    def take_over(self, earlier: Watch) -> None:
        """Follow from now on a process that an earlier command started."""
        self.sandbox, self.watcher, self.inspection = earlier.sandbox, earlier.watcher, earlier.inspection
        self.refusals, self.access = earlier.refusals, earlier.access
        self.refusals.clear()
        if self.access:
            self.access.begin_anew()
        if self.work and self.watcher:
            self.watcher.switch_to(self.work)
        if self.inspection:
            self.inspection.begin()

    def ask_if_blocked(self, output: str) -> None:
        """If the command has met a file that is read-only because it could not be kept, ask the user to let it go."""
        if not (self.work and self.read_only and re.search(_READ_ONLY_SYMPTOMS, output)):
            return
        if name := next((name for name in self.read_only if os.path.basename(name) in output), None):
            try:
                self.work.get_consent(CannotKeep(name, _NO_ROOM))
            except ToolError:  # the notes give the refusal
                return
            self._consent = f"{name} was read-only since undo cannot keep it. The user lets it change: call again."

    def catch_up(self) -> None:
        """Find what has changed so far, for a command that goes on."""
        self._review(has_ended=False)

    def close(self) -> None:
        self._review(has_ended=True)

    def _time_without_questions(self) -> float:
        now = self.work.clock() if self.work else time.monotonic()
        return now - (self.access.seconds_paused if self.access else 0)

    def _review(self, has_ended: bool) -> None:
        if self.sandbox:
            self.sandbox.publish_servers(self.refusals)
        if self.work is None:
            return
        if self.inspection and self.is_exact:
            self.inspection.finish(goes_on=not has_ended)
        summary = self._tracker.review(self.work, has_ended)
        if self.inspection and not self.is_exact:  # only now do we know what it has made
            has_changed_more = self.inspection.finish(self._tracker.new_paths_of(self.work), goes_on=not has_ended)
            summary = self._tracker.review(self.work, has_ended) if has_changed_more else summary
        if has_ended and summary.changed and self.redactor:
            self._repairs = list(put_secrets_back(self._tracker, self.work, self.redactor))
            summary = self._tracker.review(self.work, has_ended) if self._repairs else summary
        self.changed, self._beyond_undo = tuple(summary.changed), summary.beyond_undo


def beyond_undo_warning(paths: list[str]) -> str:
    return f"Undo cannot take back the changes to: {one_line(', '.join(paths), _LONGEST_PATH_LIST)}"
