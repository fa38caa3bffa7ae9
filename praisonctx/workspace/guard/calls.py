"""Answering each call of one confined command, before undo records what it changes."""

import ctypes
import errno
import os
from contextlib import suppress
from functools import partial

from praisonctx import prompts
from praisonctx.workspace.confinement import Sandbox
from praisonctx.workspace.guard.file_calls import FileCalls
from praisonctx.workspace.guard.git_calls import GitCalls
from praisonctx.workspace.guard.inspection import Inspection
from praisonctx.workspace.guard.socket_calls import SocketCalls
from praisonctx.workspace.guard.stand_ins import StandIns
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
        self._files = FileCalls(sandbox, permissions, access.refusals)
        self._sockets = SocketCalls(sandbox, access)
        self._git = git
        self._supervisor = sandbox.launcher.pid
        self._stand_ins = None if has_mounts else StandIns(sandbox.layout, self._supervisor)
        needs_reads = not has_mounts and (
            places.hides_within_writable or (needs_copies and bool(sandbox.layout.replaced))
        )
        self.scope = Scope(
            is_guarded=True, reads=needs_reads or bool(permissions.denied("read")), isolates=not has_mounts
        )

    def has_answered(self, call: Call, listener: Listener) -> bool:
        """Answer the call and return True, unless it is a change to files that may go on."""
        if call.kind in ("socket", "connect", "send") and not call.is_unreadable:
            self._sockets.answer(call, listener)
            return True
        if self._stand_ins and (opened := self._stand_ins.open_for(call)) is not None:
            listener.answer_with_descriptor(call, opened, call.flags & os.O_CLOEXEC)
            os.close(opened)
            return True
        if call.kind == "signal":
            error = self._error_for_signal(ctypes.c_int(call.arguments[0]).value, call.arguments[1])
        elif call.kind == "mount":
            error = self._error_for_mount(call)
        else:
            error = self._error_for_files(call)
        if error or call.kind in ("signal", "mount", "read"):
            listener.answer(call, error)
            return True
        if call.address:
            self._sockets.note_binding(call)
        elif call.kind in ("rename", "link") and call.paths:
            self._sockets.note_new_name(*call.paths)
        return False

    def _error_for_files(self, call: Call) -> int:
        if call.is_unreadable:
            self._refusals.add("the calls of a program that does not let itself be watched", only_if_failed=True)
            return errno.EPERM
        if call.is_too_long:  # we could not tell where it leads
            self._refusals.add("a path of over 4,096 bytes")
            return errno.ENAMETOOLONG
        is_git = partial(self._is_git, call.thread)
        error = self._files.error_for(call, is_git)
        may_change_files = call.paths and call.kind != "read"
        if not (self._git and self.inspection and may_change_files):
            return error
        if error in (errno.EROFS, errno.EACCES):
            self._git.note_refused(call)
            if call.kind == "remove" and is_git():  # which it does first to each file that it replaces
                self._refusals.explain(prompts.HALF_CHECKED_OUT, about="the work tree")
        self.inspection.before_write()
        refused = "" if error else self._git.refusal(call, is_git)
        return self._files.refuse(call, call.paths[-1], refused) if refused else error

    def _error_for_mount(self, call: Call) -> int:
        """With mounts or a root of its own, a command's paths would not mean what we take them to."""
        if call.paths and call.paths[0].startswith("/proc/"):  # as Chrome's own sandbox does, to see no file at all
            return 0
        self._refusals.add("a mount or a change of root", only_if_failed=True)
        return errno.EPERM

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
