"""Answering a command's calls about sockets. Under Landlock these stand in for a network of its own."""

import ctypes
import errno
import os
import socket
import stat
import threading
from contextlib import ExitStack, suppress
from functools import cache

from praisonctx.workspace.confinement import Sandbox
from praisonctx.workspace.network.access import NetworkAccess, Refused
from praisonctx.workspace.network.ports import Address, address_from
from praisonctx.workspace.sandbox.listener import Call, Listener, family_of

_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_TYPE_BITS = 0xF
_INTERNET = (socket.AF_INET, socket.AF_INET6)
_KINDS_OF_SOCKET = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
_PROTOCOLS = (0, socket.IPPROTO_TCP, socket.IPPROTO_UDP)
_DNS = 53
_SHORTEST_ADDRESS = {socket.AF_INET: 16, socket.AF_INET6: 24}
_ASKED_IN_PASSING = ("/nscd/", "/systemd/", "/sss/", "/dev/log")  # by any program that looks up a user, or logs
_NO_PROXY = "which only programs that use the proxy in $HTTPS_PROXY can make"

_libc = ctypes.CDLL(None, use_errno=True)


class SocketCalls:
    """Serves one command. Where we can, we make each connection for it, so that a checked address cannot change."""

    def __init__(self, sandbox: Sandbox, access: NetworkAccess) -> None:
        self._gateway = sandbox.gateway
        self._sandbox = sandbox
        self._access = access
        self._connects_itself = not self._gateway.has_own_network and can_take_sockets()

    def note_binding(self, call: Call) -> None:
        """Take a socket for the sandbox's own, unless someone else has that name, so that binding it will fail."""
        family = family_of(call.address)
        if family == socket.AF_UNIX and not _is_taken(call):
            self._sandbox.own_sockets.add(_name_of(call))
        elif family in _INTERNET:
            with suppress(OSError):
                inode = os.stat(f"/proc/{call.thread}/fd/{call.arguments[0]}").st_ino
                self._gateway.note_binding(inode, port=int.from_bytes(call.address[2:4]))

    def note_new_name(self, old: str, new: str) -> None:
        if old in self._sandbox.own_sockets and not os.path.lexists(new):
            self._sandbox.own_sockets.add(new)

    def answer(self, call: Call, listener: Listener) -> None:
        if call.kind == "socket":
            self._make_socket(call, listener)
        elif error := self._error_for(call):
            listener.answer(call, error)
        elif call.kind == "connect" and self._connects_itself:  # it may have to wait for the server
            threading.Thread(target=lambda: listener.answer_with_result(call, _connect(call)), daemon=True).start()
        else:
            listener.answer(call)

    def _make_socket(self, call: Call, listener: Listener) -> None:
        """Give the command a socket that is tied to the loopback device, which it lacks the privilege to change."""
        family, type_and_flags, protocol = (ctypes.c_int(argument).value for argument in call.arguments[:3])
        type = type_and_flags & _TYPE_BITS
        if family == socket.AF_UNIX:
            listener.answer(call)
            return
        if family not in _INTERNET or type not in _KINDS_OF_SOCKET or protocol not in _PROTOCOLS:
            listener.answer(call, errno.EPROTONOSUPPORT if family in _INTERNET else errno.EAFNOSUPPORT)
            return
        try:
            with socket.socket(family, type, protocol) as made:
                made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                made.setblocking(not type_and_flags & socket.SOCK_NONBLOCK)
                listener.answer_with_descriptor(call, made.fileno(), type_and_flags & os.O_CLOEXEC)
        except OSError as error:
            listener.answer(call, error.errno or errno.EIO)

    def _error_for(self, call: Call) -> int:
        family = family_of(call.address)
        if not call.address:
            return errno.EFAULT
        if family == socket.AF_UNIX:
            return self._error_for_unix(call)
        if family not in _INTERNET:
            return 0
        if len(call.address) < _SHORTEST_ADDRESS[socket.AddressFamily(family)]:
            return errno.EINVAL
        packed_ip = call.address[4:8] if family == socket.AF_INET else call.address[8:24]
        return self._error_for_internet(call, address_from(family, packed_ip, call.address[2:4]))

    def _error_for_internet(self, call: Call, address: Address) -> int:
        refusals = self._access.refusals
        is_datagram = _is_datagram(call)
        if address.port == _DNS and (is_datagram or not address.is_loopback):
            refusals.add(f"a direct lookup of a host's name, {_NO_PROXY}", only_if_failed=True)
            return errno.ENETUNREACH
        if not address.is_loopback:
            if not is_datagram:  # programs "connect" one of those to learn their own address
                refusals.add(f"a connection to {address.ip} port {address.port}, {_NO_PROXY}")
            return errno.ENETUNREACH
        try:
            if not is_datagram:
                self._gateway.admit(address, self._access)
        except Refused:
            return errno.ECONNREFUSED
        return 0

    def _error_for_unix(self, call: Call) -> int:
        name = _name_of(call)
        if name in self._sandbox.own_sockets:
            return 0
        if isinstance(name, bytes):
            return 0 if self._gateway.has_own_network else errno.ECONNREFUSED
        if self._sandbox.places.around(name) == self._sandbox.temporary_folder and not self._sandbox.hides(name):
            return 0
        try:
            is_socket = stat.S_ISSOCK(os.stat(name).st_mode)
        except OSError as error:
            return error.errno or errno.ENOENT
        if is_socket and not any(part in name for part in _ASKED_IN_PASSING):
            self._access.refusals.add(f"a connection to the socket {name} (a port of localhost can be reached)")
        return errno.ECONNREFUSED


@cache
def can_take_sockets() -> bool:
    """Return whether we may copy a descriptor from another process, which a container's own filter forbids."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as sample:
        os.close(_take(os.getpid(), sample.fileno()))
        return True
    return False


def _name_of(call: Call) -> str | bytes:
    """Return a Unix socket's path, or as bytes its abstract name."""
    return call.paths[0] if call.paths else call.address


def _is_taken(call: Call) -> bool:
    if call.paths:
        return os.path.lexists(call.paths[0])
    with open(f"/proc/{call.thread}/net/unix", "rb") as table:
        return b" %s\n" % call.address[2:].replace(b"\0", b"@") in table.read()


def _is_datagram(call: Call) -> bool:
    with suppress(OSError):
        return os.getxattr(f"/proc/{call.thread}/fd/{call.arguments[0]}", "system.sockprotoname").startswith(b"UDP")
    return False


def _connect(call: Call) -> int:
    """Connect the command's socket to the address that we have checked, and return 0 or the error."""
    try:
        with ExitStack() as opened:
            theirs = _take(_process_of(call.thread), ctypes.c_int(call.arguments[0]).value)
            opened.callback(os.close, theirs)
            address = call.address
            if call.paths:  # its path could be made to lead elsewhere, but not a descriptor
                file = os.open(call.paths[0], os.O_PATH)
                opened.callback(os.close, file)
                if os.readlink(f"/proc/self/fd/{file}") != call.paths[0]:
                    return errno.ECONNREFUSED
                address = address[:2] + b"/proc/self/fd/%d\0" % file
            return ctypes.get_errno() if _libc.connect(theirs, address, len(address)) else 0
    except OSError as error:
        return error.errno or errno.EIO


def _process_of(thread: int) -> int:
    with open(f"/proc/{thread}/status", "rb") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(b"Tgid:"))


def _take(pid: int, descriptor: int) -> int:
    process = _libc.syscall(_PIDFD_OPEN, pid, 0)
    copy: int = _libc.syscall(_PIDFD_GETFD, process, descriptor, 0)
    number = ctypes.get_errno()
    if process >= 0:
        os.close(process)
    if copy < 0:
        raise OSError(number, os.strerror(number))
    return copy
