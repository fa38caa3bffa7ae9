"""Connecting to a host for a command, directly or through the user's own proxy."""

import socket
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
lazy import ssl

lazy from python_socks import ProxyError
lazy from python_socks.sync import Proxy

from praisonctx.workspace.hosts import Endpoint

_CONNECT_TIMEOUT = 30  # seconds
_TIME_FOR_ONE_OF_SEVERAL = 4
_LONGEST_HEAD = 64 * 1024
_END_OF_HEAD = (b"\r\n\r\n", b"\n\n")


class Route(NamedTuple):
    """An open connection. If it is to an HTTP proxy, a request names its whole URL and carries these headers."""

    connection: socket.socket
    is_http_proxy: bool = False
    headers: Sequence[str] = ()


def read_head(connection: socket.socket) -> bytes:
    """Read the head of a request or a response, and not a byte more. Raise `ValueError` if there is none."""
    head = bytearray()
    while not head.endswith(_END_OF_HEAD):
        byte = connection.recv(1)
        if not byte or len(head) > _LONGEST_HEAD:
            raise ValueError("the head is cut off or too long")
        head += byte
    return bytes(head)


def look_up(endpoint: Endpoint) -> list[str]:
    found = socket.getaddrinfo(endpoint.host.encode(), endpoint.port, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def directly(ips: list[str], port: int) -> Route:
    *others, last = ips
    for ip in others:
        with suppress(OSError):
            return Route(socket.create_connection((ip, port), _TIME_FOR_ONE_OF_SEVERAL))
    return Route(socket.create_connection((last, port), _CONNECT_TIMEOUT))


def through(proxy: str, endpoint: Endpoint, is_tunnel: bool) -> Route:
    try:
        url = urlsplit(proxy)
        if url.scheme.startswith("socks"):
            return Route(_through_socks(url, endpoint))
        connection = _connect_to_proxy(url)
    except (OSError, ValueError) as error:  # the error of a bad URL may quote its password
        why = error.strerror or error if isinstance(error, OSError) else "its URL is not valid"
        raise OSError(f"the user's proxy failed: {why}") from error
    headers = []
    if url.username:
        credentials = unquote(f"{url.username}:{url.password or ''}").encode()
        headers.append(f"Proxy-Authorization: Basic {b64encode(credentials).decode()}")
    if not is_tunnel:
        return Route(connection, is_http_proxy=True, headers=headers)
    try:
        _open_tunnel(connection, endpoint, headers)
    except BaseException:
        connection.close()
        raise
    return Route(connection)


def _connect_to_proxy(url: SplitResult) -> socket.socket:
    is_tls = url.scheme == "https"
    connection = socket.create_connection((url.hostname, url.port or (443 if is_tls else 80)), _CONNECT_TIMEOUT)
    if not is_tls:
        return connection
    return ssl.create_default_context().wrap_socket(connection, server_hostname=url.hostname)


def _open_tunnel(connection: socket.socket, endpoint: Endpoint, headers: list[str]) -> None:
    host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    lines = [f"CONNECT {host}:{endpoint.port} HTTP/1.1", f"Host: {host}:{endpoint.port}", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode())
    status = ""
    with suppress(ValueError):
        status = read_head(connection).splitlines()[0].decode("latin-1").partition(" ")[2]
    if not status.startswith("2"):
        raise OSError(f"the user's proxy answered {status[:100] or 'nothing'}")


def _through_socks(url: SplitResult, endpoint: Endpoint) -> socket.socket:
    scheme = "socks4" if url.scheme.startswith("socks4") else "socks5"
    try:
        proxy = Proxy.from_url(url._replace(scheme=scheme).geturl(), rdns=url.scheme != "socks4")
        return proxy.connect(endpoint.host, endpoint.port, _CONNECT_TIMEOUT)
    except ProxyError as error:
        raise OSError(str(error)) from error
