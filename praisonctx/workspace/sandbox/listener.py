"""Hearing from the kernel of each change that a command is about to make, and letting it go on or refusing it."""

from __future__ import annotations

import ctypes
import fcntl
import os
import select
import socket
import struct
from contextlib import closing, suppress

from praisonctx.workspace.sandbox.resolving import resolve
from praisonctx.workspace.sandbox.syscalls import BY_NUMBER, WRITING_FLAGS, Kind, PathArgument, Syscall

_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTIFICATION = struct.Struct("QI4xiI8x6Q")  # id, thread, number, architecture and arguments
_RESPONSE = struct.Struct("QqiI")  # id, value, error and flags
_EMPTY_NOTIFICATION = bytes(_NOTIFICATION.size)
_CONTINUE = 1
_WAKE_ON_SAME_CPU = 1
_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = 0x100, 0x400
_LONGEST_PATH = 4096
_TRIAL_MILLISECONDS = 2000
_USER_TIME_FIELD = 11  # of /proc/ID/stat, counted from the one after the program's name

_libc = ctypes.CDLL(None, use_errno=True)


class _MemoryRange(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t))


class Call:
    """A system call that waits for our answer. `paths` are real and absolute, and empty if it changes no file."""

    def __init__(self, id: int, thread: int, number: int, kind: Kind) -> None:
        self.id = id
        self.thread = thread
        self.number = number
        self.kind = kind
        self.paths: list[str] = []
        self.flags = 0
        self.is_unreadable = False  # its process has forbidden others to look at it
        self.has_returned = False
        self._user_time: int | None = None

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
        self._buffer = ctypes.create_string_buffer(_LONGEST_PATH)
        self._ours = _MemoryRange(ctypes.addressof(self._buffer), _LONGEST_PATH)
        self._theirs = _MemoryRange(0, _LONGEST_PATH)
        self._ranges = (ctypes.byref(self._ours), 1, ctypes.byref(self._theirs), 1)
        with suppress(OSError):  # Linux 6.6 and later switch to us faster with this
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CPU)

    def receive(self) -> Call | None:
        """Return the call that waits, or None if a signal has ended it meanwhile."""
        try:
            notification = fcntl.ioctl(self.descriptor, _RECEIVE, _EMPTY_NOTIFICATION)
        except (FileNotFoundError, InterruptedError):
            return None
        id, thread, number, architecture, *arguments = _NOTIFICATION.unpack(notification)
        syscall = BY_NUMBER[architecture, number]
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
        response = _RESPONSE.pack(call.id, 0, -error, 0 if error else _CONTINUE)
        with suppress(FileNotFoundError):  # its process was killed
            fcntl.ioctl(self.descriptor, _SEND, response)

    def close(self) -> None:
        os.close(self.descriptor)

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

        first, *others = syscall.paths
        paths = [self._path(call.thread, first, arguments, follows)]
        call.paths = paths + [self._path(call.thread, other, arguments, follows=False) for other in others]

    def _path(self, thread: int, where: PathArgument, arguments: list[int], follows: bool) -> str:
        descriptor = None if where.descriptor is None else ctypes.c_int(arguments[where.descriptor]).value
        address = 0 if where.path is None else arguments[where.path]
        path = ""
        if address:
            self._read_memory(thread, address)
            path = os.fsdecode(self._buffer.value)
        return resolve(thread, descriptor, path, follows)

    def _socket_path(self, thread: int, address: int, size: int) -> str:
        """Return the file that binding to this address makes, if any."""
        if self._read_integer(thread, address, ctypes.c_ushort) != socket.AF_UNIX:
            return ""
        after_family = self._buffer.raw[ctypes.sizeof(ctypes.c_ushort) : size]
        return os.fsdecode(after_family.partition(b"\0")[0])

    def _read_integer(self, thread: int, address: int, type: type[ctypes.c_uint64 | ctypes.c_ushort]) -> int:
        self._read_memory(thread, address)
        return type.from_buffer(self._buffer).value

    def _read_memory(self, thread: int, address: int) -> None:
        """Fill the buffer from another process's memory, as far as that goes."""
        self._theirs.start = address
        if _libc.process_vm_readv(thread, *self._ranges, 0) < 0:
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))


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
