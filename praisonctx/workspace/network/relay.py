"""Accepting connections, and passing bytes between two of them."""

import errno
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from praisonctx.workspace.network.ports import Address

_READ_SIZE = 256 * 1024
_PAUSE_WHEN_OUT_OF_FILES = 0.1  # seconds
_MOST_CONNECTIONS = 2000

# Each takes two descriptors, and undo must never lack one. Further connections wait for their turn.
_connections = threading.Semaphore(min(_MOST_CONNECTIONS, os.sysconf("SC_OPEN_MAX") // 4))


class Server:
    """Listens with a new socket, and gives each connection to `handle` on a thread of its own."""

    def __init__(self, listener: socket.socket, address: Address, handle: Callable[[socket.socket], None]) -> None:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
        except OSError:
            listener.close()
            raise
        listener.settimeout(None)
        self.port: int = listener.getsockname()[1]
        self.inode = os.fstat(listener.fileno()).st_ino
        self._listener = listener
        self._handle = handle
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):  # on Linux, only this ends a wait in `accept`
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError as error:
                if error.errno in (errno.EINVAL, errno.EBADF):
                    return
                time.sleep(_PAUSE_WHEN_OUT_OF_FILES)
            else:
                _connections.acquire()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                self._handle(connection)
        finally:
            _connections.release()


def relay(near: socket.socket, far: socket.socket) -> None:
    """Pass bytes both ways until both sides have finished, or one has failed."""
    for each in (near, far):
        each.settimeout(None)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    outward = threading.Thread(target=_copy, args=(near, far), daemon=True)
    outward.start()
    _copy(far, near)
    outward.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    try:
        while data := source.recv(_READ_SIZE):
            target.sendall(data)
        socket.socket.shutdown(target, socket.SHUT_WR)  # a TLS socket's own would stop decrypting what still comes
    except OSError:
        for each in (source, target):
            with suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)
