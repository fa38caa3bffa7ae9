"""The one way to the user's files and processes. Permission and checkpoint are part of each operation."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from praisonctx import prompts
from praisonctx.cancel import CancelToken
from praisonctx.config.options import PermissionMode
from praisonctx.errors import StorageError, ToolError
from praisonctx.text import one_line
from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.changed_files import with_ignored_folded
from praisonctx.workspace.commands import needs_privileges, only_looks, runs_git
from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.overwriting import overwrite
from praisonctx.workspace.permissions import Action, NobodyToAsk
from praisonctx.workspace.sandbox.process import HOW_TO_GET_ONE, NoSandbox, Process
from praisonctx.workspace.shared import SharedWorkspace
from praisonctx.workspace.undo.recording import CannotKeep
from praisonctx.workspace.watch import Confinement, Watch

MAX_EDITED_BYTES = 200 * 10**6
_READ_SIZE = 256 * 1024
_LONGEST_PATH_LIST = 200
_SCRATCH = "$TMPDIR/"
_READ_ONLY = "Refused: this run is read-only."


class Written(NamedTuple):
    """What a write has changed. `notes` are for the model, as those of a `Watch` are."""

    diff: str
    notes: str


class Workspace:
    """The user's folder as one conversation may use it. With `read_only`, no permission mode lets it write."""

    def __init__(self, shared: SharedWorkspace, read_only: bool = False) -> None:
        self.root = shared.bounds.root
        self.bounds = shared.bounds
        self.permissions = shared.permissions
        self.questions = shared.questions
        self.read_only = read_only
        self.unanswered: list[Action] = []  # refused in this prompt because nobody could be asked
        self._shared = shared
        self._seen: dict[Path, bytes] = {}  # the digest of each file as this conversation last saw it

    @property
    def mode(self) -> PermissionMode:
        return "read-only" if self.read_only else self._shared.permissions.mode

    @property
    def _usual_confinement(self) -> Confinement:
        return "workspace" if self.mode != "read-only" and not self.bounds.too_wide else "read-only"

    def name(self, path: Path) -> str:
        """Return `path` as we show it, which is relative if it lies in the workspace."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def locate(self, path: str) -> Path:
        """Return where a path that the model gave really leads."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        if path.startswith(_SCRATCH) and self.mode != "full":
            path = str(self.bounds.scratch / path.removeprefix(_SCRATCH))
        given = self.root / os.path.expanduser(path)
        normalised = Path(os.path.normpath(given))
        if self.mode != "full" and TMP in normalised.parents and not normalised.is_relative_to(self.root):
            in_sandbox = self.bounds.as_sandbox_sees(normalised)
            if in_sandbox != normalised and self._shared.sandboxes.replace_tmp(self._usual_confinement):
                given = in_sandbox
        return Path(os.path.realpath(given))

    def readable(self, path: str) -> Path:
        """Return where `path` leads, once reading it is allowed."""
        found = self.locate(path)
        for name in (os.path.expanduser(path), str(found)):  # a rule may name a link, or where it leads
            self.permissions.refuse_if_denied(Action("read", name))
        if self.mode != "full" and self.bounds.is_hidden(found):
            self._require(Action("read", str(found), "it may hold credentials or other runs"))
        return found

    def reading(self, path: Path, file: BinaryIO) -> Iterator[bytes]:
        """Yield the file's content, and remember it so that a later write can tell if it has changed."""
        digest = blake3()
        while data := file.read(_READ_SIZE):
            digest.update(data)
            yield data
        self._seen[path] = digest.digest()

    def worth_naming(self, changed: Sequence[str]) -> list[str]:
        """Return changed files to show to a reader. An ignored folder, such as a build's, is named once and last."""
        return with_ignored_folded(self.root, changed)

    def digest_seen(self, path: Path) -> bytes | None:
        """Return the digest of a file as this conversation last read or wrote it."""
        return self._seen.get(path)

    def approve(self, action: Action) -> None:
        """Return once an action that needs approval may go ahead, and raise `ToolError` if it may not."""
        self.permissions.refuse_if_denied(action)
        if self.mode == "read-only" and action.kind != "fetch":
            raise ToolError(_READ_ONLY)
        if self.mode != "full":
            self._require(action)

    def write(
        self, path: Path, change: Callable[[bytes | None], bytes], cancel: CancelToken, whole: bool = False
    ) -> Written:
        """Replace a file's content with `change(content)`. `whole` means that none of the old content stays."""
        self.permissions.refuse_if_denied(Action("edit", str(path)))
        if self.mode == "read-only":
            raise ToolError(_READ_ONLY)
        name = self.name(self.readable(str(path)))
        with self._shared.lock:
            old = self._current(path)
            if old is not None and self._is_stale(path, old, whole):
                raise ToolError(f"Not written: {name} has changed since you last read it. Read it again first.")
            new = change(old)
        diff = unified_diff(name, old, new)
        reason = self._why_not_writable(path)
        if reason or self.mode == "ask":
            self.approve(Action("edit", name, reason, diff))
        while True:
            cancel.check()  # a yes may come too late
            try:
                return Written(
                    diff, self._write_undoably(path, old, new, is_approved=bool(reason) or self.mode == "full")
                )
            except CannotKeep as problem:
                self._shared.tracker.new_work(self._ask_to_lose).get_consent(problem)

    def confine(self, command: str, unsandboxed: bool = False, code: str = "") -> Confinement:
        """Get permission to run a command, and return how it must run. `code` is its input, to show in a question."""
        self.permissions.refuse_if_denied(Action("command", command))
        if self.mode == "full":
            return "none"
        if unsandboxed:
            self.approve(Action("command", command, "it would run outside the sandbox"))
            return "none"
        confinement = self._usual_confinement
        try:
            self._shared.sandboxes.usual(confinement)
        except NoSandbox as error:
            reason = f"no sandbox works here: {error}; to get one, {HOW_TO_GET_ONE}"
            self._require(Action("command", command, reason, code))
            return "none"
        if self.mode == "ask":
            self._require(Action("sandboxed", command, detail=code))
        return confinement

    def watch(self, command: str, confinement: Confinement, is_users: bool = False) -> Watch:
        """Start to record what a command changes and is refused. Close the watch once the command has ended."""
        watch = self._record(command, confinement)
        watch.command = command
        only_moves_history = runs_git(command) and "REDACTED" not in command  # a branch may have been scrubbed
        watch.redactor = None if is_users or only_moves_history else self._shared.redactor
        watch.way_out = "" if self.mode == "read-only" else self._way_out(command)
        watch.on_unanswered = self.unanswered.extend
        if confinement != "none":
            watch.access = self._shared.network_access(self.mode, command, watch.refusals)
        elif self.permissions.denied("net") and not is_users:
            watch.access = self._shared.network_access("full", command, watch.refusals)
        return watch

    def compare(self, action: Action, may_remove_history: bool = True) -> Watch:
        """Start to record, by comparing the workspace, what changes during an action that cannot be watched."""
        tracker = self._shared.tracker
        if self.bounds.too_wide:
            return Watch(tracker)
        is_sandboxed = action.kind == "sandboxed"
        work = tracker.new_work(self._ask_to_lose)
        try:
            unkept = tracker.compare(work, may_remove_history)
        except StorageError as error:
            self._approve_risk(action._replace(reason=f"undo could not take it back: {error}"))
            work.unrecorded.add(one_line(f"whatever `{action.subject}` changed", _LONGEST_PATH_LIST))
            return Watch(tracker, work)
        if work.recording.may_lose:
            unkept = []
        unkept = [name for name in unkept if not self._shared.permissions.allows(_loss_of(name))]
        watch = Watch(tracker, work, read_only=unkept if is_sandboxed else ())
        watch.redactor = self._shared.redactor
        if unkept and not is_sandboxed:
            names = one_line(", ".join(unkept), _LONGEST_PATH_LIST)
            try:
                self._approve_risk(action._replace(reason=f"undo could not take back a change to {names}"))
            except BaseException:
                watch.close()
                raise
            work.recording.may_lose = True
        return watch

    def start(
        self,
        arguments: list[str],
        confinement: Confinement,
        watch: Watch,
        stdin: int | None = None,
        withhold: Callable[[str], bool] | None = None,
    ) -> Process:
        """Start a program in the workspace, without the environment variables whose names `withhold` picks."""
        environment = self._shared.environment(withhold)
        return self._shared.sandboxes.start(arguments, environment, confinement, watch, stdin)

    def stop_watching(self, command: str, confinement: Confinement) -> bool:
        """From now on, compare the workspace around this command rather than watch it. Return whether we can."""
        self._shared.unwatchable.add(command)
        return not self._is_watched(command, confinement)

    def _record(self, command: str, confinement: Confinement) -> Watch:
        tracker = self._shared.tracker
        is_watched = self._is_watched(command, confinement)
        if confinement == "read-only":
            return Watch(tracker, is_exact=is_watched)
        if is_watched:
            return Watch(tracker, tracker.new_work(self._ask_to_lose), is_exact=True)
        if only_looks(command):
            return Watch(tracker)
        is_sandboxed = confinement != "none"
        action = Action("sandboxed" if is_sandboxed else "command", command)
        return self.compare(action, may_remove_history=not is_sandboxed or runs_git(command))

    def _is_watched(self, command: str, confinement: Confinement) -> bool:
        if confinement == "none" and (self.mode == "full" or needs_privileges(command)):
            return False
        sandbox = self._shared.sandboxes.usual(confinement)
        return sandbox.must_watch or (command not in self._shared.unwatchable and sandbox.launcher.can_watch)

    def _way_out(self, command: str) -> str:
        may_leave = self.permissions.approver or self.permissions.allows(Action("command", command))
        return prompts.MAY_LEAVE_SANDBOX if may_leave else prompts.CANNOT_LEAVE_SANDBOX

    def _ask_to_lose(self, name: str, why: str) -> None:
        self._approve_risk(_loss_of(name, why))

    def _approve_risk(self, action: Action) -> None:
        """Unlike `approve`, this also lets the user agree to a risk of their own command in a read-only run."""
        if self.mode != "full":
            self._require(action)

    def _require(self, action: Action) -> None:
        try:
            self._shared.permissions.require(action)
        except NobodyToAsk:
            self.unanswered.append(action)
            raise

    def _is_stale(self, path: Path, content: bytes, whole: bool) -> bool:
        """Return whether a write could lose a change that this conversation has not seen."""
        if path not in self._seen:
            return whole and path in self._shared.written  # another agent of this run wrote it
        if blake3(content).digest() == self._seen[path]:
            return False
        # An edit keeps the rest of the file, so it may follow a command of our own, such as a formatter.
        return whole or not self._shared.tracker.is_our_work(path)

    def _why_not_writable(self, path: Path) -> str:
        if self.bounds.in_scratch(path):
            return ""
        reason = self.bounds.why_not_writable(path)
        if not reason and self.mode != "full" and self._shared.sandboxes.git.is_run_by_git(path):
            return "git runs or obeys it"
        return reason

    def _write_undoably(self, path: Path, old: bytes | None, new: bytes, is_approved: bool) -> str:
        """Write the file, and return notes for the model. If it cannot be kept, raise `CannotKeep` and leave it."""
        shared = self._shared
        work = shared.tracker.new_work()
        watch = Watch(shared.tracker, work)
        with shared.lock, ExitStack() as recording:
            if is_approved:  # a job's check must not take it back
                recording.enter_context(shared.sandboxes.git.approved_change(path))
            if self._current(path) != old:
                raise ToolError(f"Not written: {self.name(path)} changed a moment ago. Read it again.")
            if not self.bounds.in_scratch(path):
                recording.enter_context(shared.tracker.lock)  # so that nothing is settled in mid-write
                recording.callback(watch.close)
                shared.tracker.before_edit(work, path)
            path.parent.mkdir(parents=True, exist_ok=True)
            overwrite(path, BytesIO(new))
            self._seen[path] = blake3(new).digest()
            shared.written.add(path)
        return watch.notes()

    def _current(self, path: Path) -> bytes | None:
        """Return the content of a file that is about to be changed, or None if there is no such file."""
        name = self.name(path)
        try:
            found = path.stat()
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(found.st_mode):
            raise ToolError(f"{name} is not a regular file.")
        if not found.st_mode & 0o222:
            raise ToolError(f"Not written: {name} is read-only.")
        if found.st_size > MAX_EDITED_BYTES:
            raise ToolError(f"{name} is over the {MAX_EDITED_BYTES // 10**6} MB that the file tools change.")
        return path.read_bytes()


def _loss_of(name: str, why: str = "") -> Action:
    return Action("edit", name, "undo could not bring it back", why)
