"""The one way to the user's files and processes. Permission and checkpoint are part of each operation."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3

from praisonctx.cancel import CancelToken
from praisonctx.config.options import PermissionMode
from praisonctx.errors import StorageError, ToolError
from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.permissions import Action, NobodyToAsk
from praisonctx.workspace.sandbox.policy import HOW_TO_GET_ONE, NoSandbox
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.shared import Confinement, SharedWorkspace
from praisonctx.workspace.undo.checkpoints import Watch
from praisonctx.workspace.undo.tree import TooManyFiles

MAX_EDITED_BYTES = 200 * 10**6
_READ_SIZE = 256 * 1024
_LONGEST_WRITE = 60  # seconds
_READ_ONLY = "Refused: this run is read-only."


class Workspace:
    """The user's folder as one conversation may use it. With `read_only`, no permission mode lets it write."""

    def __init__(self, shared: SharedWorkspace, read_only: bool = False) -> None:
        self.root = shared.bounds.root
        self.bounds = shared.bounds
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
        if self.mode == "read-only" and action.kind != "fetch":
            raise ToolError(_READ_ONLY)
        if self.mode != "full":
            self._require(action)

    def write(
        self, path: Path, change: Callable[[bytes | None], bytes], cancel: CancelToken, whole: bool = False
    ) -> str:
        """Replace a file's content with `change(content)`, and return the diff. `whole` means that nothing is kept."""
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
        cancel.check()  # a yes may come too late
        with self._shared.lock:
            if self._current(path) != old:
                raise ToolError(f"Not written: {name} changed a moment ago. Read it again.")
            self._write_undoably(path, old, new)
            self._seen[path] = blake3(new).digest()
            self._shared.written.add(path)
        return diff

    def confine(self, command: str, unsandboxed: bool = False, code: str = "") -> Confinement:
        """Get permission to run a command, and return how it must run. `code` is its input, to show in a question."""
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

    def watch(self, command: str, confinement: Confinement, timeout: float) -> Watch:
        """Start to record what a command changes. End the watch once the command has ended."""
        if confinement == "read-only" or self.bounds.too_wide:
            return Watch()
        try:
            return self._shared.checkpoints.watch(timeout)
        except (TooManyFiles, StorageError) as error:
            self.approve(Action("command", command, f"undo could not take it back: {error}"))
            return Watch()

    def start(
        self,
        arguments: list[str],
        confinement: Confinement,
        stdin: int | None = None,
        withhold: Callable[[str], bool] | None = None,
    ) -> Process:
        """Start a program in the workspace, without the environment variables whose names `withhold` picks."""
        environment = self._shared.environment(confinement)
        if withhold:
            environment = {name: value for name, value in environment.items() if not withhold(name)}
        return self._shared.launcher(confinement).start(arguments, environment, self.root, stdin)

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
        return whole or not self._shared.checkpoints.is_our_work(path)

    def _write_undoably(self, path: Path, old: bytes | None, new: bytes) -> None:
        with ExitStack() as recording:
            if not self.bounds.in_scratch(path):
                if old is not None and path.stat().st_nlink > 1:  # its other names change with it
                    recording.callback(self.watch(f"write {self.name(path)}", "workspace", _LONGEST_WRITE).end)
                recording.enter_context(self._shared.checkpoints.editing(path))
            _write_in_place(path, old, new)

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


def _write_in_place(path: Path, old: bytes | None, new: bytes) -> None:
    """Overwrite the file. Renaming a new one over it would break hard links, and lose its owner and attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb", buffering=0) as file:
        kept = len(old or b"")
        try:  # the part that needs new space goes first, so a full disk leaves the old content whole
            _write_at(file.fileno(), new[kept:], kept)
        except OSError:
            file.truncate(kept)
            if old is None:
                path.unlink()
            raise
        _write_at(file.fileno(), new[:kept], 0)
        file.truncate(len(new))


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
