"""Asking Linux which TCP ports are listened on."""

import socket
import struct
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

SOCK_DIAG = 4  # the protocol of the netlink socket
_BY_FAMILY, _ERROR, _DONE = 20, 2, 3
_DUMP_REQUEST = 0x301
_LISTENING = 1 << 10
_HEADER = struct.Struct("IHH8x")  # length, type and flags
_REQUEST = struct.Struct("BB2xI48x")  # family, protocol and states
_REPLY = struct.Struct("4x2s2x16s44xI")  # port, address and inode
_READ_SIZE = 65536
_ANY_V4, _ANY_V6 = "0.0.0.0", "::"
_MAPPED = "::ffff:"


class Address(NamedTuple):
    ip: str
    port: int

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.ip else socket.AF_INET

    @property
    def is_loopback(self) -> bool:
        """A connection to the address that means "any" stays on this machine too."""
        return self.ip.startswith("127.") or self.ip in ("::1", _ANY_V4, _ANY_V6)

    @property
    def to_connect_to(self) -> Address:
        return self._replace(ip={_ANY_V4: "127.0.0.1", _ANY_V6: "::1"}.get(self.ip, self.ip))

    def serves(self, wanted: Address) -> bool:
        """Return whether a listener on this address takes a connection to another."""
        takes_any = self.ip == _ANY_V6 or (self.ip == _ANY_V4 and wanted.family == socket.AF_INET)
        return self.port == wanted.port and (takes_any or self.ip == wanted.to_connect_to.ip)


def address_from(family: int, packed_ip: bytes, packed_port: bytes) -> Address:
    ip = socket.inet_ntop(family, packed_ip[:4] if family == socket.AF_INET else packed_ip)
    return Address(ip.removeprefix(_MAPPED) if "." in ip else ip, int.from_bytes(packed_port))


def serving(listeners: Iterable[Address], wanted: Address) -> list[Address]:
    return [listener for listener in listeners if listener.serves(wanted)]


class Ports:
    """The listening sockets of the network to which a netlink socket belongs."""

    def __init__(self, netlink: socket.socket) -> None:
        self._netlink = netlink
        self._lock = threading.Lock()

    def listening(self) -> dict[int, Address]:
        """Return their addresses by their inodes."""
        with self._lock:
            return {**dict(self._dump(socket.AF_INET)), **dict(self._dump(socket.AF_INET6))}

    def close(self) -> None:
        with self._lock:
            self._netlink.close()

    def _dump(self, family: int) -> Iterator[tuple[int, Address]]:
        header = _HEADER.pack(_HEADER.size + _REQUEST.size, _BY_FAMILY, _DUMP_REQUEST)
        self._netlink.send(header + _REQUEST.pack(family, socket.IPPROTO_TCP, _LISTENING))
        while True:
            data = self._netlink.recv(_READ_SIZE)
            at = 0
            while at < len(data):
                length, type, _ = _HEADER.unpack_from(data, at)
                if type == _ERROR and family == socket.AF_INET:  # a machine may well lack IPv6
                    raise OSError("the kernel does not list its sockets")
                if type in (_ERROR, _DONE):
                    return
                port, ip, inode = _REPLY.unpack_from(data, at + _HEADER.size)
                yield inode, address_from(family, ip, port)
                at += length


def machines_ports() -> Ports | None:
    """Return those of our own network, or None where they cannot be listed."""
    if sys.platform != "linux":
        return None
    with suppress(OSError), ExitStack() as on_failure:
        ports = Ports(on_failure.enter_context(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, SOCK_DIAG)))
        ports.listening()
        on_failure.pop_all()
        return ports
    return None
