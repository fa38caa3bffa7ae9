"""HTTP connections that are kept open between requests and that a cancel token can break."""

from __future__ import annotations

import json
import os
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import SplitResult, unquote, urlsplit

from praisonctx.cancel import CancelToken
from praisonctx.messages import Json
from praisonctx.text import encode

CONNECT_TIMEOUT = 15
_LARGEST_EVENT = 32_000_000


class Transport:
    """Requests to one server. Any number of threads can share it."""

    def __init__(self, connect: Callable[[], HTTPConnection]) -> None:
        self._connect = connect
        self._idle: list[HTTPConnection] = []

    @contextmanager
    def request(
        self, path: str, body: Json | None, headers: dict[str, str], timeout: float, cancel: CancelToken
    ) -> Iterator[tuple[HTTPResponse, socket.socket]]:
        connection = self._take()
        channel = connection.sock
        try:
            with cancel.on_cancel(lambda: _break(channel)):
                channel.settimeout(timeout)
                if body is None:
                    connection.request("GET", path, headers=headers)
                else:
                    data = encode(json.dumps(body, ensure_ascii=False, separators=(",", ":")))
                    connection.request("POST", path, data, {"Content-Type": "application/json", **headers})
                response = connection.getresponse()
                yield response, channel
        except BaseException:
            connection.close()
            cancel.check()
            raise
        with suppress(OSError, HTTPException):  # only the end of the body is left, unless the server keeps it open
            channel.settimeout(0.05)
            response.read(1024)
            if response.isclosed() and connection.sock:
                self._idle.append(connection)
                return
        connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> HTTPConnection:
        with suppress(IndexError):
            while connection := self._idle.pop():
                hung_up = select.poll()
                hung_up.register(connection.sock, select.POLLIN)
                if not hung_up.poll(0):
                    return connection
                connection.close()
        return self._connect()


def events(response: HTTPResponse) -> Iterator[bytes]:
    """The data of each server-sent event, or the body of a server that does not stream.

    Each read also gives an empty item, so that the caller can keep time.
    """
    pending = bytearray()
    plain = None
    while block := response.read1(65536):
        pending += block
        if plain is None and pending.strip():
            plain = pending.lstrip()[0] in b"{<"
        if len(pending) > _LARGEST_EVENT:
            raise ValueError("one chunk is too large")
        if not plain and b"\n" in block:
            *lines, pending = pending.split(b"\n")
            yield from (bytes(data) for line in lines if line.startswith(b"data:") and (data := line[5:].strip()))
        yield b""
    if pending.strip():
        yield bytes(pending.strip().removeprefix(b"data:").strip())


def _break(channel: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(channel, socket.SHUT_RDWR)


def connect_to(url: str) -> HTTPConnection:
    target = urlsplit(url)
    kind = HTTPSConnection if target.scheme == "https" else HTTPConnection
    proxy = _proxy_for(target)
    first_hop = proxy or target
    connection = kind(first_hop.hostname or "", first_hop.port or (80 if proxy else None), timeout=CONNECT_TIMEOUT)
    if proxy:
        connection.set_tunnel(target.hostname or "", target.port, basic_auth(proxy, "Proxy-Authorization"))
    connection.connect()
    return connection


def basic_auth(url: SplitResult, header: str) -> dict[str, str]:
    if not url.username:
        return {}
    from base64 import b64encode

    return {header: f"Basic {b64encode(encode(unquote(f'{url.username}:{url.password or str()}'))).decode()}"}


def _proxy_for(target: SplitResult) -> SplitResult | None:
    proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not proxy or target.scheme != "https":
        return None
    from urllib.request import proxy_bypass

    return None if proxy_bypass(target.netloc) else urlsplit(proxy if "://" in proxy else f"http://{proxy}")
