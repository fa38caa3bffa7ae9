"""The one way to the user's files and processes. Permission and checkpoint are part of each operation."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from praisonctx.cancel import CancelToken
from praisonctx.config.options import PermissionMode
from praisonctx.errors import StorageError, ToolError
from praisonctx.text import one_line
from praisonctx.workspace.commands import needs_privileges, only_looks
from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.overwriting import overwrite
from praisonctx.workspace.permissions import Action, NobodyToAsk
from praisonctx.workspace.sandbox.policy import HOW_TO_GET_ONE, NoSandbox
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.shared import Confinement, SharedWorkspace
from praisonctx.workspace.undo.recording import CannotKeep
from praisonctx.workspace.watch import Watch

MAX_EDITED_BYTES = 200 * 10**6
_READ_SIZE = 256 * 1024
_LONGEST_PATH_LIST = 200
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
        self.read_only = read_only
        self.unanswered: list[Action] = []  # refused in this prompt because nobody could be asked
        self._shared = shared
        self._seen: dict[Path, bytes] = {}  # the digest of each file as this conversation last saw it

    @property
    def mode(self) -> PermissionMode:
        return "read-only" if self.read_only else self._shared.permissions.mode

    def name(self, path: Path) -> str:
        """Return `path` as we show it, which is relative if it lies in the workspace."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def locate(self, path: str) -> Path:
        """Return where a path that the model gave really leads."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        given = self.root / os.path.expanduser(path)
        normalised = Path(os.path.normpath(given))
        if self.mode != "full" and not normalised.is_relative_to(self.root):
            in_sandbox = self.bounds.as_sandbox_sees(normalised)
            if in_sandbox != normalised:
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
        reason = "" if self.bounds.in_scratch(path) else self.bounds.why_not_writable(path)
        if reason or self.mode == "ask":
            self.approve(Action("edit", name, reason, diff))
        while True:
            cancel.check()  # a yes may come too late
            try:
                return Written(diff, self._write_undoably(path, old, new))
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
        may_write = self.mode != "read-only" and not self.bounds.too_wide
        confinement: Confinement = "workspace" if may_write else "read-only"
        try:
            self._shared.launcher(confinement)
        except NoSandbox as error:
            reason = f"no sandbox works here: {error}; to get one, {HOW_TO_GET_ONE}"
            self._require(Action("command", command, reason, code))
            return "none"
        if self.mode == "ask":
            self._require(Action("sandboxed", command, detail=code))
        return confinement

    def watch(self, command: str, confinement: Confinement) -> Watch:
        """Start to record what a command changes. Close the watch once the command has ended."""
        tracker = self._shared.tracker
        if confinement == "read-only":
            return Watch(tracker)
        is_privileged = confinement == "none" and (self.mode == "full" or needs_privileges(command))
        may_be_watched = not is_privileged and command not in self._shared.unwatchable
        if may_be_watched and self._shared.launcher(confinement).can_watch:
            return Watch(tracker, tracker.new_work(self._ask_to_lose), is_exact=True)
        if only_looks(command):
            return Watch(tracker)
        return self.compare(Action("command", command), is_sandboxed=confinement != "none")

    def compare(self, action: Action, is_sandboxed: bool = False) -> Watch:
        """Start to record, by comparing the workspace, what changes during an action that cannot be watched."""
        tracker = self._shared.tracker
        if self.bounds.too_wide:
            return Watch(tracker)
        work = tracker.new_work(self._ask_to_lose)
        try:
            unkept = tracker.compare(work, may_remove_history=not is_sandboxed)
        except StorageError as error:
            self._approve_risk(action._replace(reason=f"undo could not take it back: {error}"))
            work.unrecorded.add(one_line(f"whatever `{action.subject}` changed", _LONGEST_PATH_LIST))
            return Watch(tracker, work)
        if work.recording.may_lose:
            unkept = []
        unkept = [name for name in unkept if not self._shared.permissions.allows(_loss_of(name))]
        watch = Watch(tracker, work, read_only=unkept if is_sandboxed else ())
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
        shared = self._shared
        environment = shared.environment(confinement)
        if withhold:
            environment = {name: value for name, value in environment.items() if not withhold(name)}
        if confinement == "workspace" and watch.work:
            shared.make_read_only(watch.read_only, all_repositories=not watch.is_exact)
        session_file = shared.tracker.session_file() if watch.work else None
        process = shared.launcher(confinement).start(
            arguments, environment, self.root, stdin, watch.is_exact, session_file
        )
        if watch.work and process.listener is not None:
            watch.watcher = shared.tracker.watch(watch.work, process.listener, is_sandboxed=confinement != "none")
        return process

    def stop_watching(self, command: str) -> None:
        """From now on, compare the workspace around this command rather than watch it."""
        self._shared.unwatchable.add(command)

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

    def _write_undoably(self, path: Path, old: bytes | None, new: bytes) -> str:
        """Write the file, and return notes for the model. If it cannot be kept, raise `CannotKeep` and leave it."""
        shared = self._shared
        work = shared.tracker.new_work()
        watch = Watch(shared.tracker, work)
        with shared.lock, ExitStack() as recording:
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
        return watch.notes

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
