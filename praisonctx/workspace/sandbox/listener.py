"""Hearing from the kernel of each change that a command is about to make, and letting it go on or refusing it."""

import ctypes
import errno
import fcntl
import math
import os
import select
import socket
import stat
import struct
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress

from praisonctx.workspace.sandbox.ignoring import IgnoredFolders
from praisonctx.workspace.sandbox.resolving import resolve
from praisonctx.workspace.sandbox.supervisor import CONTINUE, RECEIVE, SEND
from praisonctx.workspace.sandbox.syscalls import BY_NUMBER, WRITING_FLAGS, Kind, PathArgument, Syscall

_ADD_DESCRIPTOR, _SET_FLAGS = 0x40182103, 0x40082104
_NEW_DESCRIPTOR = struct.Struct("4I")  # after the id: flags, ours, a number for theirs, and its flags
_AND_ANSWER = 2
_LONGEST_ADDRESS = 128
_NOTIFICATION = struct.Struct("8sI4xiI8x6Q")  # id, thread, number, architecture and arguments
_ID_SIZE = 8
_WHICH_CALL = slice(16, 24)  # the number and the architecture
_EMPTY_NOTIFICATION = bytes(_NOTIFICATION.size)
_RESPONSE = struct.Struct("qiI")  # after the id: a value, an error and flags
_GO_ON = _RESPONSE.pack(0, 0, CONTINUE)
_WAKE_ON_SAME_CPU = 1
_MEMORY_RANGE = struct.Struct("PN")
_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = 0x100, 0x400
_USUAL_PATH, _LONGEST_PATH = 256, 4096
_OPEN_HOW, _RESOLVE_IN_ROOT = struct.Struct("QQQ"), 0x10
_TRIAL_SECONDS = 2
_CLOSED = 2**30  # no descriptor has this number, so a late answer fails
_USER_TIME_FIELD = 11  # of /proc/ID/stat, counted from the one after the program's name

# For each call that makes a file or a folder, what picks the thread and the path's address out of its notification.
_THREAD_AND_PATH = {
    struct.pack("iI", number, architecture): struct.Struct(f"8xI20x{8 * (syscall.paths[0].path or 0)}xQ")
    for (architecture, number), syscall in BY_NUMBER.items()
    if syscall.kind in ("mkdir", "write")
}
_process_vm_readv = ctypes.CDLL(None, use_errno=True).process_vm_readv


class Call:
    """A system call that waits for our answer. `paths` are real and absolute, and empty if it changes no file."""

    paths: Sequence[str] = ()
    address = b""  # of a socket, as the call gives it
    flags = 0
    is_unreadable = False  # its process has forbidden others to look at it
    is_too_long = False  # its path is, once that is made absolute
    has_returned = False
    _user_time: int | None = None

    def __init__(self, id: bytes, thread: int, number: int, arguments: list[int], kind: Kind) -> None:
        self.id = id
        self.thread = thread
        self.arguments = arguments
        self._number_and_arguments = [number, *arguments]
        self.kind = kind

    def check_if_returned(self) -> bool:
        """Return whether the call is over. The kernel does not say so, and it may start long after our answer."""
        if not self.has_returned:
            try:
                doing = _read(f"/proc/{self.thread}/syscall").split()[: len(self._number_and_arguments)]
                if doing == [b"running"]:
                    self.has_returned = self._has_run_own_code()
                else:
                    self.has_returned = [int(word, 0) for word in doing] != self._number_and_arguments
            except OSError:  # the thread has ended
                self.has_returned = True
        return self.has_returned

    def _has_run_own_code(self) -> bool:
        fields = _read(f"/proc/{self.thread}/task/{self.thread}/stat").rpartition(b")")[2].split()
        earlier, self._user_time = self._user_time, int(fields[_USER_TIME_FIELD])
        return earlier is not None and self._user_time > earlier


class Listener:
    """Our end of one command's seccomp filter. It has `ended` once no process uses that, or `stop` is readable."""

    def __init__(self, descriptor: int, stop: int | None = None) -> None:
        self.ignored = IgnoredFolders()  # where files and folders are made without our caller being told
        self.has_ended = False
        self.was_stopped = False
        self._descriptor = descriptor
        self._stop = stop
        self._received: deque[bytes] = deque()
        self._poller = select.poll()
        for each in (descriptor, stop):
            if each is not None:
                self._poller.register(each, select.POLLIN)
        self._buffer = ctypes.create_string_buffer(_LONGEST_PATH)
        self._our_range = _MEMORY_RANGE.pack(ctypes.addressof(self._buffer), _LONGEST_PATH)
        with suppress(OSError):  # Linux 6.6 and later switch to us faster with this
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CPU)

    def next_call(self, seconds: float | None) -> Call | None:
        """Return the next call outside the ignored folders, or None if none comes in time or the command has ended.

        A package manager makes tens of thousands of calls in those folders, so this loop does as little as it can.
        """
        if self._received:
            return self._call_of(self._received.popleft())
        descriptor = self._descriptor
        only_a_call = [(descriptor, select.POLLIN)]
        milliseconds = None if seconds is None else seconds * 1000
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        while (ready := self._poller.poll(milliseconds)) == only_a_call:
            try:
                notification = fcntl.ioctl(descriptor, RECEIVE, _EMPTY_NOTIFICATION)
                if not self._is_ignored(notification):
                    return self._call_of(notification)
                fcntl.ioctl(descriptor, SEND, notification[:_ID_SIZE] + _GO_ON)
            except FileNotFoundError, InterruptedError:  # a signal has ended the call
                continue
            if time.monotonic() > deadline:
                return None
        self.has_ended = bool(ready)
        self.was_stopped = self._stop in dict(ready)
        return None

    def receive_early(self) -> None:
        """Take the calls that wait, to return them later. Until a call is taken, a signal can make it fail."""
        while (self._descriptor, select.POLLIN) in self._poller.poll(0):
            with suppress(FileNotFoundError, InterruptedError):
                self._received.append(fcntl.ioctl(self._descriptor, RECEIVE, _EMPTY_NOTIFICATION))

    def answer(self, call: Call, error: int = 0) -> None:
        """Let the call go on or, with an `error` number, make it fail."""
        response = _RESPONSE.pack(0, -error, 0) if error else _GO_ON
        with suppress(FileNotFoundError):  # its process was killed
            fcntl.ioctl(self._descriptor, SEND, call.id + response)

    def answer_with_result(self, call: Call, error: int) -> None:
        """End a call that we have made in its place, with this `error` number or with 0 for success."""
        with suppress(OSError):  # its process was killed, or the command has ended
            fcntl.ioctl(self._descriptor, SEND, call.id + _RESPONSE.pack(0, -error, 0))

    def answer_with_descriptor(self, call: Call, descriptor: int, flags: int) -> None:
        """End a call by giving its process a copy of one of our descriptors."""
        request = bytearray(call.id + _NEW_DESCRIPTOR.pack(_AND_ANSWER, descriptor, 0, flags))
        try:
            fcntl.ioctl(self._descriptor, _ADD_DESCRIPTOR, request)
        except OSError as error:  # such as too many open files
            self.answer_with_result(call, error.errno or errno.EIO)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, _CLOSED
        os.close(descriptor)

    def _is_ignored(self, notification: bytes) -> bool:
        thread_and_path = _THREAD_AND_PATH.get(notification[_WHICH_CALL])
        if thread_and_path is None:
            return False
        thread, address = thread_and_path.unpack_from(notification)
        if _process_vm_readv(thread, self._our_range, 1, _MEMORY_RANGE.pack(address, _USUAL_PATH), 1, 0) < 0:
            return False
        path = self._buffer.value
        return len(path) < _USUAL_PATH and self.ignored.contains(path, thread)

    def _call_of(self, notification: bytes) -> Call:
        id, thread, number, architecture, *arguments = _NOTIFICATION.unpack(notification)
        syscall = BY_NUMBER[architecture, number]
        call = Call(id, thread, number, arguments, syscall.kind)
        try:
            self._decode(call, syscall, arguments)
        except PermissionError:
            call.is_unreadable = True
        except OSError as error:  # else its arguments are bad, which the kernel will tell it
            call.is_too_long = error.errno == errno.ENAMETOOLONG
        if call.paths and call.kind != "read":
            self._update_ignored(call, syscall)
        return call

    def _update_ignored(self, call: Call, syscall: Syscall) -> None:
        """Take in that the call may make a symlink or a repository. Renaming a plain file does neither."""
        if call.paths[-1].endswith("/.git") or (syscall.kind == "rename" and not _renames_a_plain_file(call)):
            self.ignored.forget()
        elif syscall.kind in ("create", "link"):
            self.ignored.note_link(os.fsencode(call.paths[-1]))

    def _decode(self, call: Call, syscall: Syscall, arguments: list[int]) -> None:
        if not syscall.paths:
            return
        follows = syscall.follows
        if syscall.flags is not None:
            call.flags = arguments[syscall.flags]
        if syscall.layout == "openat2":  # its flags lie in memory
            self._read_memory(call.thread, call.flags)
            call.flags, _, how_to_resolve = _OPEN_HOW.unpack_from(self._buffer)
            if how_to_resolve & _RESOLVE_IN_ROOT:
                raise PermissionError("its path does not start where it seems to")

        if syscall.layout in ("open", "openat2"):
            if not call.flags & WRITING_FLAGS or call.flags & (os.O_DIRECTORY | os.O_PATH):
                call.kind = "read"
            elif call.flags & os.O_CREAT and call.flags & os.O_EXCL:
                call.kind = "create"
            follows = call.kind != "create" and not call.flags & os.O_NOFOLLOW
        elif syscall.layout == "address":
            pointer, size, *_ = arguments[syscall.paths[0].path :]
            self._read_memory(call.thread, pointer)
            call.address = self._buffer.raw[: min(ctypes.c_uint(size).value, _LONGEST_ADDRESS)]
            if path := socket_path(call.address):
                call.paths = [resolve(call.thread, None, path, follows)]
            return
        elif syscall.kind == "link":
            follows = bool(call.flags & _AT_SYMLINK_FOLLOW)
        elif call.flags & _AT_SYMLINK_NOFOLLOW:
            follows = False

        paths = [self._path(call.thread, syscall.paths[0], arguments, follows)]
        if len(syscall.paths) > 1:
            paths.append(self._path(call.thread, syscall.paths[1], arguments, follows=False))
        call.is_too_long = max(map(len, paths)) >= _LONGEST_PATH
        call.paths = () if call.is_too_long else paths

    def _path(self, thread: int, where: PathArgument, arguments: list[int], follows: bool) -> str:
        descriptor = None if where.descriptor is None else ctypes.c_int(arguments[where.descriptor]).value
        address = 0 if where.path is None else arguments[where.path]
        path = ""
        if address:
            self._read_memory(thread, address)
            path = os.fsdecode(self._buffer.value)
        return resolve(thread, descriptor, path, follows)

    def _read_memory(self, thread: int, address: int) -> None:
        """Copy from another process's memory to the buffer, as far as that memory goes."""
        if _process_vm_readv(thread, self._our_range, 1, _MEMORY_RANGE.pack(address, _LONGEST_PATH), 1, 0) < 0:
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))


def family_of(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)


def socket_path(address: bytes) -> str:
    """Return the file that a socket's address names, if any."""
    return os.fsdecode(address[2:].partition(b"\0")[0]) if family_of(address) == socket.AF_UNIX else ""


def _renames_a_plain_file(call: Call) -> bool:
    try:
        return not call.flags and stat.S_ISREG(os.lstat(f"/proc/{call.thread}/root{call.paths[0]}").st_mode)
    except OSError:
        return False


def works(descriptor: int) -> bool:
    """Serve the supervisor's trial, a write to /dev/null, and return whether the kernel does all that we need."""
    try:
        with closing(Listener(descriptor)) as listener:
            call = listener.next_call(_TRIAL_SECONDS)
            if call is None:
                return False
            listener.answer(call)
            listener.next_call(_TRIAL_SECONDS)
            return listener.has_ended and call.paths == [os.devnull]
    except OSError:
        return False


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
