"""The HTTP proxy through which commands reach the network. It tunnels TLS, and never looks inside."""

import ipaddress
import re
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import urlsplit

from praisonctx.workspace.hosts import Endpoint, normal_host
from praisonctx.workspace.network import upstream
from praisonctx.workspace.network.access import NetworkAccess, Refused
from praisonctx.workspace.network.ports import Address
from praisonctx.workspace.network.relay import relay
from praisonctx.workspace.network.users_proxy import UsersProxy

_TIME_FOR_A_HEAD = 60  # seconds
_TIME_FOR_A_FIRST_REPLY = 2
_FIRST_READ_SIZE = 16 * 1024
_HOST = re.compile(r"[a-z0-9_.-]{1,253}|[0-9a-f:.]{2,45}")
_OTHER_LOOPBACK = re.compile(r"127\.\d+\.\d+\.\d+")
_FOR_THIS_HOP = (b"connection", b"proxy-connection", b"proxy-authorization", b"keep-alive", b"host")
_PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        "0.0.0.0/8 127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 169.254.0.0/16 100.64.0.0/10 192.0.0.0/24 "
        "224.0.0.0/3 ::/96 fc00::/7 fe80::/9 ff00::/8"
    ).split()
]


class Request(NamedTuple):
    """The head of a request. One with no `path` asks for a tunnel."""

    endpoint: Endpoint
    method: str
    authority: str
    path: str
    version: str
    headers: list[bytes]

    def head_for(self, route: upstream.Route) -> bytes:
        """Return the head to send on. A connection serves one request, since the next may be for another host."""
        target = f"http://{self.authority}{self.path}" if route.is_http_proxy else self.path
        kept = [line for line in self.headers if _name_of(line) not in _FOR_THIS_HOP]
        is_upgrade = any(_name_of(line) == b"upgrade" for line in kept)
        lines = [f"{self.method} {target} {self.version}", f"Host: {self.authority}", *route.headers]
        lines.append("Connection: Upgrade" if is_upgrade else "Connection: close")
        return b"\r\n".join([*(line.encode("latin-1") for line in lines), *kept, b"", b""])


def parse_request(head: bytes) -> Request:
    """Raise `ValueError` unless this is the head of a request to a proxy."""
    first_line, *headers = head.strip().splitlines()
    method, target, version = first_line.decode("latin-1").split(" ")
    is_tunnel = method == "CONNECT"
    url = urlsplit(f"//{target}" if is_tunnel else target)
    host = normal_host(url.hostname or "")
    port = url.port if is_tunnel else url.port or 80
    if not (_HOST.fullmatch(host) and port and (is_tunnel or url.scheme == "http")):
        raise ValueError("not an address that a proxy can serve")
    query = f"?{url.query}" if url.query else ""
    path = "" if is_tunnel else (url.path or "/") + query
    return Request(Endpoint(host, port), method, url.netloc.rpartition("@")[2], path, version, headers)


class Proxy:
    """Serves one connection. `is_users` says whether a port of this machine is one of the user's services."""

    def __init__(self, access: NetworkAccess, is_users: Callable[[Address], bool], users_proxy: UsersProxy) -> None:
        self._access = access
        self._is_users = is_users
        self._users_proxy = users_proxy
        self._has_asked = False

    def serve(self, client: socket.socket) -> None:
        client.settimeout(_TIME_FOR_A_HEAD)
        try:
            request = parse_request(upstream.read_head(client))
        except ValueError:
            _reply(client, "400 Bad Request", "This is the sandbox's proxy, for HTTP requests and tunnels.")
            return
        with ExitStack() as pauses:
            try:
                route = self._open(request, pauses)
            except Refused as refusal:
                _reply(client, "403 Forbidden", str(refusal))
                return
            except OSError as error:
                problem = f"{request.endpoint.host} could not be reached: {error.strerror or error}."
                self._access.refusals.explain(problem, about=request.authority, only_if_failed=True)
                _reply(client, "502 Bad Gateway", problem)
                return
            with route.connection as server:
                if request.path:
                    server.sendall(request.head_for(route))
                    if self._has_asked:  # its time is up by now, so it should wake to a reply
                        _pass_on_first_reply(server, client)
                else:
                    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                pauses.close()
                relay(client, server)

    def _open(self, request: Request, pauses: ExitStack) -> upstream.Route:
        endpoint = request.endpoint
        self._access.refuse_if_denied(endpoint)
        if endpoint.host == "localhost" or _OTHER_LOOPBACK.fullmatch(endpoint.host):
            ips = ["127.0.0.1", "::1"] if endpoint.host == "localhost" else [endpoint.host]
            if any(self._is_users(Address(ip, endpoint.port)) for ip in ips):
                self._require(endpoint, True, pauses)
            return upstream.directly(ips, endpoint.port)

        # Looking up a name tells it to the world, so that waits for the first yes.
        self._require(endpoint, _is_private(endpoint.host), pauses)
        proxy = self._users_proxy.to(endpoint, is_tunnel=not request.path)
        try:
            ips = upstream.look_up(endpoint)
        except OSError:
            if proxy is None:  # else the user's proxy may know it
                raise
            ips = []
        for ip in ips:
            self._access.refuse_if_denied(Endpoint(normal_host(ip), endpoint.port))
        if any(map(_is_private, ips)):
            self._require(endpoint, True, pauses)
        if proxy is None:
            return upstream.directly(ips, endpoint.port)  # those that were checked, whatever the name means by now
        return upstream.through(proxy, endpoint, is_tunnel=not request.path)

    def _require(self, endpoint: Endpoint, is_private: bool, pauses: ExitStack) -> None:
        if self._access.require(endpoint, is_private, pauses):
            self._has_asked = True


def _is_private(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:  # it is a name
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in _PRIVATE)


def _name_of(header: bytes) -> bytes:
    return header.partition(b":")[0].strip().lower()


def _pass_on_first_reply(server: socket.socket, client: socket.socket) -> None:
    """Wait a moment for it, unless the client has a body to send first."""
    poller = select.poll()
    for connection in (server, client):
        poller.register(connection, select.POLLIN)
    if server.fileno() in dict(poller.poll(_TIME_FOR_A_FIRST_REPLY * 1000)):
        client.sendall(server.recv(_FIRST_READ_SIZE))


def _reply(client: socket.socket, status: str, message: str) -> None:
    body = f"{message}\n".encode(errors="replace")
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)
