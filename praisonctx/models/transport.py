"""HTTP connections that are kept open between requests and that a cancel token can break."""

import json
import os
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTP_PORT, HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import SplitResult, unquote, urlsplit
lazy from base64 import b64encode
lazy from urllib.request import proxy_bypass

from praisonctx.cancel import CancelToken
from praisonctx.messages import Json
from praisonctx.text import encode

CONNECT_TIMEOUT = 15
_LARGEST_EVENT = 32_000_000
_DRAIN_TIMEOUT = 0.05


class Transport:
    """Sends requests to one server. Any number of threads can share it."""

    def __init__(self, connect: Callable[[], HTTPConnection]) -> None:
        self._connect = connect
        self._idle: list[HTTPConnection] = []

    @contextmanager
    def request(
        self, path: str, body: Json | None, headers: dict[str, str], timeout: float, cancel: CancelToken
    ) -> Iterator[tuple[HTTPResponse, socket.socket]]:
        """POST `body`, or GET if there is none, and yield the response and its socket."""
        connection = self._take_connection()
        channel = connection.sock
        try:
            with cancel.on_cancel(lambda: _shut_down(channel)):
                channel.settimeout(timeout)
                _send(connection, path, body, headers)
                response = connection.getresponse()
                yield response, channel
        except BaseException:
            connection.close()
            cancel.check()
            raise
        if _drain(response, channel) and connection.sock:
            self._idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take_connection(self) -> HTTPConnection:
        """Return an idle connection that is still open, or else a new one."""
        while True:
            try:
                connection = self._idle.pop()  # with no check first, since another thread could get in between
            except IndexError:
                break
            if not _has_hung_up(connection):
                return connection
            connection.close()
        return self._connect()


def _send(connection: HTTPConnection, path: str, body: Json | None, headers: dict[str, str]) -> None:
    if body is None:
        connection.request("GET", path, headers=headers)
        return
    data = encode(json.dumps(body, ensure_ascii=False, separators=(",", ":")))
    connection.request("POST", path, data, {"Content-Type": "application/json", **headers})


def _drain(response: HTTPResponse, channel: socket.socket) -> bool:
    """Read the last few bytes of a response, and return whether it ended, so that its connection can be reused."""
    try:
        channel.settimeout(_DRAIN_TIMEOUT)
        response.read(1024)
    except OSError, HTTPException:
        return False
    return response.isclosed()


def _has_hung_up(connection: HTTPConnection) -> bool:
    """Return whether the server has closed an idle connection, which makes its socket readable."""
    poller = select.poll()
    poller.register(connection.sock, select.POLLIN)
    return bool(poller.poll(0))


def _shut_down(channel: socket.socket) -> None:
    """Wake the thread that is blocked on the socket."""
    with suppress(OSError):
        socket.socket.shutdown(channel, socket.SHUT_RDWR)  # a TLS socket's own method would drop state that is in use


def events(response: HTTPResponse) -> Iterator[bytes]:
    """Yield the data of each server-sent event, or the whole body if the server does not stream.

    Each read also yields an empty item, so that the caller can keep time.
    """
    pending = bytearray()
    is_document = None  # whether the body is JSON or HTML rather than events; None until its first character
    while block := response.read1(65536):
        pending += block
        if is_document is None and pending.strip():
            is_document = pending.lstrip().startswith((b"{", b"<"))
        if len(pending) > _LARGEST_EVENT:
            raise ValueError("one chunk is too large")
        if not is_document and b"\n" in block:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    data = line.removeprefix(b"data:").strip()
                    if data:
                        yield bytes(data)
        yield b""
    if rest := pending.strip():
        yield bytes(rest.removeprefix(b"data:").strip())


def connect_to(url: str) -> HTTPConnection:
    """Return an open connection to the URL's server, through the user's HTTPS proxy if that applies."""
    target = urlsplit(url)
    connection_class = HTTPSConnection if target.scheme == "https" else HTTPConnection
    if proxy := _proxy_for(target):
        connection = connection_class(proxy.hostname or "", proxy.port or HTTP_PORT, timeout=CONNECT_TIMEOUT)
        connection.set_tunnel(target.hostname or "", target.port, basic_auth(proxy, "Proxy-Authorization"))
    else:
        connection = connection_class(target.hostname or "", target.port or None, timeout=CONNECT_TIMEOUT)
    connection.connect()
    return connection


def basic_auth(url: SplitResult, header: str) -> dict[str, str]:
    """Return a header that carries the URL's user and password, or no header if it names no user."""
    if not url.username:
        return {}
    password = url.password or ""
    credentials = encode(unquote(f"{url.username}:{password}"))
    return {header: f"Basic {b64encode(credentials).decode()}"}


def _proxy_for(target: SplitResult) -> SplitResult | None:
    proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not proxy or target.scheme != "https":
        return None
    if proxy_bypass(target.netloc):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    return urlsplit(proxy)
