"""The one way to the user's files and processes. Permission and checkpoint are part of each operation."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from copy import copy
from pathlib import Path
from typing import BinaryIO, Literal

from blake3 import blake3

from praisonctx.config.options import PermissionMode
from praisonctx.errors import StorageError, ToolError
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.permissions import Action, Permissions
from praisonctx.workspace.sandbox import policy as sandbox
from praisonctx.workspace.sandbox.process import Launcher, command_environment
from praisonctx.workspace.undo.checkpoints import Checkpoints
from praisonctx.workspace.undo.tree import TooManyFiles

MAX_EDITED_BYTES = 200 * 10**6
Confinement = Literal["none", "workspace", "read-only"]


class Workspace:
    def __init__(self, bounds: Bounds, permissions: Permissions, checkpoints: Path, pass_env: Collection[str] = ()):
        self.bounds, self.root, self.permissions = bounds, bounds.root, permissions
        self.checkpoints = Checkpoints(bounds, checkpoints)
        self._pass_env = pass_env
        self._read_only = False
        self._seen: dict[Path, bytes] = {}  # the digest of each file as this agent last saw it
        # The rest is shared with subagents.
        self._written: set[Path] = set()
        self._launchers: dict[Confinement, Launcher] = {}
        self._lock = threading.RLock()

    @property
    def mode(self) -> PermissionMode:
        return "read-only" if self._read_only else self.permissions.mode

    def for_subagent(self, read_only: bool) -> Workspace:
        child = copy(self)
        child._read_only, child._seen = read_only or self._read_only, {}
        return child

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def locate(self, path: str) -> Path:
        """Where a path that the model gave really leads."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        given = Path(os.path.normpath(self.root / os.path.expanduser(path)))
        mapped = given if self.mode == "full" or given.is_relative_to(self.root) else self.bounds.as_sandbox_sees(given)
        return Path(os.path.realpath(self.root / os.path.expanduser(path) if mapped == given else mapped))

    def readable(self, path: str) -> Path:
        found = self.locate(path)
        if self.mode != "full" and self.bounds.is_hidden(found):
            self.permissions.require(Action("read", str(found), "it may hold credentials or other runs"))
        return found

    def reading(self, path: Path, file: BinaryIO) -> Iterator[bytes]:
        """The file's content, which is remembered so that a later write can tell if it has changed."""
        digest = blake3()
        while data := file.read(256 * 1024):
            digest.update(data)
            yield data
        self._seen[path] = digest.digest()

    def approve(self, action: Action) -> None:
        """For what reaches beyond the workspace."""
        if self.mode == "read-only" and action.kind != "fetch":
            raise ToolError("Refused: this run is read-only.")
        if self.mode != "full":
            self.permissions.require(action)

    def write(self, path: Path, change: Callable[[bytes | None], bytes], whole: bool = False) -> str:
        """Replace a file's content with `change(content)`, and give the diff. `whole` means that nothing is kept."""
        if self.mode == "read-only":
            raise ToolError("Refused: this run is read-only.")
        name = self.name(self.readable(str(path)))
        with self._lock:
            # What another agent of this run wrote must be read before it is replaced.
            old = self._current(path)
            expected = self._seen.get(path, b"unread" if whole and path in self._written else None)
            stale = old is not None and expected and blake3(old).digest() != expected
            if stale and (whole or not self.checkpoints.is_our_work(path)):
                raise ToolError(f"Not written: {name} has changed since you last read it. Read it again first.")
            new = change(old)
        diff = unified_diff(name, old, new)
        scratch = self.bounds.in_scratch(path)
        reason = "" if scratch else self.bounds.why_not_writable(path)
        if reason or self.mode == "ask":
            self.approve(Action("edit", name, reason, diff))
        with self._lock:
            if self._current(path) != old:
                raise ToolError(f"Not written: {name} changed a moment ago. Read it again.")
            with ExitStack() as covering:
                if not scratch:
                    if old is not None and path.stat().st_nlink > 1:  # its other names change with it
                        covering.callback(self.watch(f"write {name}", "workspace", timeout=60))
                    covering.enter_context(self.checkpoints.editing(path))
                _write_in_place(path, old, new)
            self._seen[path] = blake3(new).digest()
            self._written.add(path)
        return diff

    def confine(self, command: str, unsandboxed: bool = False, code: str = "") -> Confinement:
        """Get leave to run a command, which reads `code` if there is any, and say how it must run."""
        if self.mode == "full":
            return "none"
        if unsandboxed:
            self.approve(Action("command", command, "it would run outside the sandbox"))
            return "none"
        shut = self.mode == "read-only" or self.bounds.too_wide
        confinement: Confinement = "read-only" if shut else "workspace"
        try:
            self.launcher(confinement)
        except sandbox.NoSandbox as error:
            reason = f"no sandbox works here: {error}; to get one, {sandbox.HOW_TO_GET_ONE}"
            self.permissions.require(Action("command", command, reason, code))
            return "none"
        if self.mode == "ask":
            self.permissions.require(Action("sandboxed", command, detail=code))
        return confinement

    def launcher(self, confinement: Confinement) -> Launcher:
        with self._lock:
            if confinement not in self._launchers or not self._launchers[confinement].alive:
                wrapper = []
                if confinement != "none":
                    repositories = self.checkpoints.repositories() if confinement == "workspace" else []
                    wrapper = sandbox.wrapper(self.bounds, confinement == "workspace", repositories)
                self._launchers[confinement] = Launcher(wrapper)
            return self._launchers[confinement]

    def environment(self, confinement: Confinement) -> dict[str, str]:
        sandboxed = {} if confinement == "none" else sandbox.environment(self.bounds)
        return command_environment(self._pass_env) | sandboxed | {"PWD": str(self.root)}

    def watch(self, command: str, confinement: Confinement, timeout: float) -> Callable[[], None]:
        """Take a checkpoint before a command. Call the result once it has ended."""
        if confinement == "read-only" or self.bounds.too_wide:
            return lambda: None
        try:
            self.checkpoints.command_starts(timeout)
        except (TooManyFiles, StorageError) as error:
            self.approve(Action("command", command, f"undo could not take it back: {error}"))
            return lambda: None
        return self.checkpoints.command_ended

    def close(self) -> None:
        while self._launchers:
            self._launchers.popitem()[1].close()
        self.checkpoints.close()
        self.bounds.close()

    def _current(self, path: Path) -> bytes | None:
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
    """Renaming a new file over it would break hard links, and lose its owner and attributes."""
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
