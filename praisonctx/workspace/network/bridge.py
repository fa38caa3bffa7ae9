"""Joining the loopback of a sandbox that has its own network to that of the machine, port by port."""

import errno
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from praisonctx.workspace.network.ports import SOCK_DIAG, Address, Ports, serving
from praisonctx.workspace.network.relay import Server, relay
from praisonctx.workspace.sandbox.process import Launcher

_LOOK_WHEN_BUSY_EVERY, _LOOK_WHEN_IDLE_EVERY = 0.05, 1.0  # seconds
_BUSY_FOR = 120  # seconds after a command has started or ended


class Bridge:
    """Publishes each server of the sandbox on the machine's loopback, and forwards ports the other way on request.

    `ours` holds the inodes of the listening sockets, on either side, that are not the user's or a command's.
    """

    def __init__(self, launcher: Launcher, ours: set[int]) -> None:
        self._taken_ports: set[int] = set()
        self._told: set[int] = set()
        self._launcher = launcher
        self._ours = ours
        self._inside = Ports(launcher.new_socket(socket.AF_NETLINK, socket.SOCK_RAW, SOCK_DIAG))
        self._published: dict[int, list[Server]] = {}
        self._forwarded: dict[Address, Server] = {}
        self._lock = threading.Lock()
        self._busy_until = time.monotonic() + _BUSY_FOR
        self._closed = threading.Event()
        threading.Thread(target=self._keep_publishing, daemon=True).start()

    def has_server_for(self, address: Address) -> bool:
        return bool(serving(self._servers(), address))

    def catch_up(self) -> None:
        self._busy_until = time.monotonic() + _BUSY_FOR
        with suppress(OSError):
            self._publish()

    def newly_taken_ports(self) -> set[int]:
        """Return the ports of servers that cannot be published, since the machine has its own there, once each."""
        news, self._told = self._taken_ports - self._told, self._taken_ports
        return news

    def forward(self, address: Address, handle: Callable[[Address, socket.socket], None]) -> None:
        """Listen inside on the address of one of the machine's services, unless something listens there already."""
        with self._lock, suppress(OSError):
            if address not in self._forwarded:
                listener = self._launcher.new_socket(address.family)
                self._forwarded[address] = self._serve(listener, address, partial(handle, address))

    def stop_forwarding(self, is_unwanted: Callable[[Address], bool]) -> None:
        with self._lock:
            for address in list(filter(is_unwanted, self._forwarded)):
                self._stop(self._forwarded.pop(address))

    def close(self) -> None:
        self._closed.set()
        self.stop_forwarding(lambda address: True)
        self._publish()
        self._inside.close()

    def _keep_publishing(self) -> None:
        """The kernel does not tell us when a socket starts or stops listening, but asking it is cheap."""
        while not self._closed.wait(_LOOK_WHEN_BUSY_EVERY if self._is_busy() else _LOOK_WHEN_IDLE_EVERY):
            with suppress(OSError):
                self._publish()

    def _is_busy(self) -> bool:
        return bool(self._published) or time.monotonic() < self._busy_until

    def _servers(self) -> list[Address]:
        if self._closed.is_set():
            return []
        return [address for inode, address in self._inside.listening().items() if inode not in self._ours]

    def _publish(self) -> None:
        with self._lock:
            ports = {address.port for address in self._servers()}
            for port in self._published.keys() - ports:
                for server in self._published.pop(port):
                    self._stop(server)
            self._taken_ports = {port for port in ports - self._published.keys() if not self._publish_port(port)}

    def _publish_port(self, port: int) -> bool:
        """Listen on both loopback addresses, since a browser may take `localhost` for either."""
        servers = []
        for address in (Address("127.0.0.1", port), Address("::1", port)):
            try:
                servers.append(self._serve(socket.socket(address.family), address, partial(self._pass_in, address)))
            except OSError as error:
                if not servers or error.errno == errno.EADDRINUSE:  # else the machine has no IPv6
                    for server in servers:
                        self._stop(server)
                    return False
        self._published[port] = servers
        return True

    def _pass_in(self, address: Address, client: socket.socket) -> None:
        on_port = [server for server in self._servers() if server.port == address.port]
        for server in on_port[:1]:
            with self._launcher.new_socket(server.family) as inside:
                inside.connect(server.to_connect_to)
                relay(client, inside)

    def _serve(self, listener: socket.socket, address: Address, handle: Callable[[socket.socket], None]) -> Server:
        server = Server(listener, address, handle)
        self._ours.add(server.inode)
        return server

    def _stop(self, server: Server) -> None:
        server.close()
        self._ours.discard(server.inode)
