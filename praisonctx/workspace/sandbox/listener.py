"""Hearing from the kernel of each change that a command is about to make, and letting it go on or refusing it."""

from __future__ import annotations

import ctypes
import fcntl
import os
import select
import socket
import stat
import struct
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from praisonctx.workspace.sandbox.resolving import resolve, symlink_target
from praisonctx.workspace.sandbox.syscalls import BY_NUMBER, WRITING_FLAGS, Kind, PathArgument, Syscall

_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTIFICATION = struct.Struct("QI4xiI8x6Q")  # id, thread, number, architecture and arguments
_RESPONSE = struct.Struct("QqiI")  # id, value, error and flags
_EMPTY_NOTIFICATION = bytes(_NOTIFICATION.size)
_CONTINUE = 1
_WAKE_ON_SAME_CPU = 1
_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = 0x100, 0x400
_USUAL_PATH, _LONGEST_PATH = 256, 4096
_TRIAL_MILLISECONDS = 2000
_IGNORED_FOR = 1  # second, after which someone else may have changed what a folder is
_USER_TIME_FIELD = 11  # of /proc/ID/stat, counted from the one after the program's name

_libc = ctypes.CDLL(None, use_errno=True)


class _MemoryRange(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t))


class Call:
    """A system call that waits for our answer. `paths` are real and absolute, and empty if it changes no file."""

    paths: Sequence[str] = ()
    flags = 0
    is_unreadable = False  # its process has forbidden others to look at it
    has_returned = False
    _user_time: int | None = None

    def __init__(self, id: int, thread: int, number: int, kind: Kind) -> None:
        self.id = id
        self.thread = thread
        self.number = number
        self.kind = kind

    def check_if_returned(self) -> bool:
        """Return whether the call is over. The kernel does not say so, and it may start long after our answer."""
        if not self.has_returned:
            try:
                doing = _read(f"/proc/{self.thread}/syscall").split()[0]
                self.has_returned = self._has_run_own_code() if doing == b"running" else int(doing) != self.number
            except OSError:  # the thread has ended
                self.has_returned = True
        return self.has_returned

    def _has_run_own_code(self) -> bool:
        fields = _read(f"/proc/{self.thread}/stat").rpartition(b")")[2].split()
        earlier, self._user_time = self._user_time, int(fields[_USER_TIME_FIELD])
        return earlier is not None and self._user_time > earlier


class Listener:
    """Our end of one command's seccomp filter. Its `descriptor` is readable while a call waits."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._ignored_folders: set[bytes] = set()
        self._ignored_until = 0.0
        self._buffer = ctypes.create_string_buffer(_LONGEST_PATH)
        self._ours = _MemoryRange(ctypes.addressof(self._buffer), _LONGEST_PATH)
        self._theirs = _MemoryRange(0, _LONGEST_PATH)
        self._ranges = (ctypes.byref(self._ours), 1, ctypes.byref(self._theirs), 1)
        with suppress(OSError):  # Linux 6.6 and later switch to us faster with this
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CPU)

    def ignore_folder(self, folder: str) -> None:
        """For a moment, let files and folders be made in this real folder without telling our caller.

        A package manager does so tens of thousands of times, and this spares each call half of its cost.
        """
        if (now := time.monotonic()) > self._ignored_until:
            self._ignored_folders.clear()
            self._ignored_until = now + _IGNORED_FOR
        self._ignored_folders.add(os.fsencode(folder))

    def receive(self) -> Call | None:
        """Return the call that waits, or None if it is in an ignored folder or a signal has ended it meanwhile."""
        try:
            notification = fcntl.ioctl(self.descriptor, _RECEIVE, _EMPTY_NOTIFICATION)
        except (FileNotFoundError, InterruptedError):
            return None
        id, thread, number, architecture, *arguments = _NOTIFICATION.unpack(notification)
        syscall = BY_NUMBER[architecture, number]
        if self._is_ignored(thread, syscall, arguments):
            self._respond(id, 0)
            return None
        call = Call(id, thread, number, syscall.kind)
        try:
            self._decode(call, syscall, arguments)
        except PermissionError:
            call.is_unreadable = True
        except OSError:  # its arguments are bad, which the kernel will tell it
            pass
        return call

    def answer(self, call: Call, error: int = 0) -> None:
        """Let the call go on or, with an `error` number, make it fail."""
        self._respond(call.id, error)

    def close(self) -> None:
        os.close(self.descriptor)

    def _respond(self, id: int, error: int) -> None:
        try:
            fcntl.ioctl(self.descriptor, _SEND, _RESPONSE.pack(id, 0, -error, 0 if error else _CONTINUE))
        except FileNotFoundError:  # its process was killed
            return

    def _is_ignored(self, thread: int, syscall: Syscall, arguments: list[int]) -> bool:
        kind, where = syscall.kind, syscall.paths[0].path
        if kind not in ("mkdir", "write") or where is None or time.monotonic() > self._ignored_until:
            return False
        if not self._copy_memory(thread, arguments[where], _USUAL_PATH):
            return False
        path = self._buffer.value
        folder, _, name = path.rpartition(b"/")
        if name == b".git":  # a repository is never ignored, nor from now on is its folder
            self._ignored_folders.clear()
        if not folder or folder not in self._ignored_folders or len(path) >= _USUAL_PATH:
            return False
        return kind == "mkdir" or not symlink_target(b"/proc/%d/root%s" % (thread, path))

    def _decode(self, call: Call, syscall: Syscall, arguments: list[int]) -> None:
        follows = syscall.follows
        if syscall.flags is not None:
            call.flags = arguments[syscall.flags]
        if syscall.layout == "openat2":  # its flags lie in memory
            call.flags = self._read_integer(call.thread, call.flags, ctypes.c_uint64)

        if syscall.layout in ("open", "openat2"):
            if not call.flags & WRITING_FLAGS or call.flags & (os.O_DIRECTORY | os.O_PATH):
                return
            if call.flags & os.O_CREAT and call.flags & os.O_EXCL:
                call.kind = "create"
            follows = call.kind == "write" and not call.flags & os.O_NOFOLLOW
        elif syscall.layout == "bind":
            _, address, size, *_ = arguments
            if path := self._socket_path(call.thread, address, size):
                call.paths = [resolve(call.thread, None, path, follows=False)]
            return
        elif syscall.kind == "link":
            follows = bool(call.flags & _AT_SYMLINK_FOLLOW)
        elif call.flags & _AT_SYMLINK_NOFOLLOW:
            follows = False

        paths = [self._path(call.thread, syscall.paths[0], arguments, follows)]
        if len(syscall.paths) > 1:
            paths.append(self._path(call.thread, syscall.paths[1], arguments, follows=False))
        call.paths = paths
        if _may_redirect_a_folder(call, syscall):
            self._ignored_folders.clear()

    def _path(self, thread: int, where: PathArgument, arguments: list[int], follows: bool) -> str:
        descriptor = None if where.descriptor is None else ctypes.c_int(arguments[where.descriptor]).value
        address = 0 if where.path is None else arguments[where.path]
        path = ""
        if address:
            self._read_memory(thread, address, _USUAL_PATH)
            if len(self._buffer.value) >= _USUAL_PATH:
                self._read_memory(thread, address, _LONGEST_PATH)
            path = os.fsdecode(self._buffer.value)
        return resolve(thread, descriptor, path, follows)

    def _socket_path(self, thread: int, address: int, size: int) -> str:
        """Return the file that binding to this address makes, if any."""
        if self._read_integer(thread, address, ctypes.c_ushort) != socket.AF_UNIX:
            return ""
        after_family = self._buffer.raw[ctypes.sizeof(ctypes.c_ushort) : size]
        return os.fsdecode(after_family.partition(b"\0")[0])

    def _read_integer(self, thread: int, address: int, type: type[ctypes.c_uint64 | ctypes.c_ushort]) -> int:
        self._read_memory(thread, address, _USUAL_PATH)
        return type.from_buffer(self._buffer).value

    def _read_memory(self, thread: int, address: int, size: int) -> None:
        if not self._copy_memory(thread, address, size):
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))

    def _copy_memory(self, thread: int, address: int, size: int) -> bool:
        """Copy from another process's memory to the buffer, as far as that memory goes. Return whether that worked."""
        self._theirs.start, self._theirs.size = address, size
        return bool(_libc.process_vm_readv(thread, *self._ranges, 0) > 0)


def _may_redirect_a_folder(call: Call, syscall: Syscall) -> bool:
    """Return whether a folder's path may lead elsewhere after this call. Renaming a plain file does not do that."""
    if syscall.kind != "rename":
        return syscall.kind in ("create", "link")
    try:
        return not stat.S_ISREG(os.lstat(f"/proc/{call.thread}/root{call.paths[0]}").st_mode) or bool(call.flags)
    except OSError:
        return True


def works(descriptor: int) -> bool:
    """Serve the supervisor's trial, a write to /dev/null, and return whether the kernel does all that we need."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    try:
        with closing(Listener(descriptor)) as listener:
            call = listener.receive()
            if call is None:
                return False
            listener.answer(call)
            says_when_unused = poller.poll(_TRIAL_MILLISECONDS) == [(descriptor, select.POLLHUP)]
            return says_when_unused and call.paths == [os.devnull]
    except OSError:
        return False


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
