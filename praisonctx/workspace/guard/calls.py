"""Answering each call of one confined command, before undo records what it changes."""

from __future__ import annotations

import ctypes
import errno
import os
from contextlib import suppress
from functools import partial

from praisonctx.workspace.confinement import Sandbox
from praisonctx.workspace.guard.file_calls import FileCalls
from praisonctx.workspace.guard.git_calls import GitCalls
from praisonctx.workspace.guard.inspection import Inspection
from praisonctx.workspace.guard.socket_calls import SocketCalls
from praisonctx.workspace.network.access import NetworkAccess
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.sandbox.filters import Scope
from praisonctx.workspace.sandbox.listener import Call, Listener
from praisonctx.workspace.sandbox.supervisor import parent_of

_EVERY_PROCESS = -1


class Guard:
    """A command that may write the workspace has `git` and an `inspection`. `scope` says which calls we must hear of.

    With `needs_copies`, a program that opens a file with tokens gets our copy, even where nothing can be mounted.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        permissions: Permissions,
        access: NetworkAccess,
        git: GitCalls | None,
        inspection: Inspection | None,
        needs_copies: bool,
    ) -> None:
        assert sandbox.layout
        has_mounts = sandbox.kind == "bubblewrap"
        self.inspection = inspection
        self._places = places = sandbox.places
        self._refusals = access.refusals
        self._files = FileCalls(places, has_mounts, permissions, access.refusals)
        self._sockets = SocketCalls(sandbox, access)
        self._git = git
        self._supervisor = sandbox.launcher.pid
        self._copies = {} if has_mounts else {str(original): copy for original, copy in sandbox.layout.replaced}
        needs_reads = not has_mounts and (places.hides_within_writable or (needs_copies and bool(self._copies)))
        self.scope = Scope(True, reads=needs_reads or bool(permissions.denied("read")), isolates=not has_mounts)

    def settles(self, call: Call, listener: Listener) -> bool:
        """Answer the call and return True, unless it is a change to files that may go on."""
        if call.kind in ("socket", "connect", "send") and not call.is_unreadable:
            self._sockets.answer(call, listener)
            return True
        if call.kind == "signal":
            error = self._error_for_signal(ctypes.c_int(call.arguments[0]).value, call.arguments[1])
        else:
            error = self._error_for_files(call)
        if call.kind == "read" and not error and call.paths and (copy := self._copies.get(call.paths[0])):
            with open(copy, "rb") as file:
                listener.answer_with_descriptor(call, file.fileno(), call.flags & os.O_CLOEXEC)
            return True
        if error or call.kind in ("signal", "read"):
            listener.answer(call, error)
            return True
        if call.address:
            self._sockets.note_binding(call)
        return False

    def _error_for_files(self, call: Call) -> int:
        if call.is_unreadable:
            self._refusals.add("the calls of a program that does not let itself be watched", only_if_failed=True)
            return errno.EPERM
        if call.is_too_long:  # we could not tell where it leads
            self._refusals.add("a path of over 4,096 bytes")
            return errno.ENAMETOOLONG
        if self.inspection and call.kind != "read":
            self.inspection.begin()
        if error := self._files.error_for(call):
            return error
        may_change_files = call.paths and call.kind != "read"
        if self._git and may_change_files and (refused := self._git.refusal(call, partial(self._is_git, call.thread))):
            return self._files.refuse(call, call.paths[-1], refused)
        return 0

    def _is_git(self, thread: int) -> bool:
        """Return whether a process runs git, and not a program that a command could have put under that name."""
        with suppress(OSError):
            program = os.readlink(f"/proc/{thread}/exe")
            name = os.path.basename(program)
            return (name == "git" or name.startswith("git-")) and self._places.access_to(program) != "write"
        return False

    def _error_for_signal(self, target: int, number: int) -> int:
        """Keep `pkill python` from the user's processes and from our own. A negative target is a group's leader."""
        if not target or not number or (target != _EVERY_PROCESS and self._is_in_sandbox(abs(target))):
            return 0
        self._refusals.explain("The sandbox refused a signal to a process outside it.", about="signal")
        return errno.EPERM

    def _is_in_sandbox(self, pid: int) -> bool:
        with suppress(OSError):
            while pid := parent_of(pid):
                if pid == self._supervisor:
                    return True
            return False
        return True  # it has ended, which the kernel will say
