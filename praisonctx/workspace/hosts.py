"""Hosts, and the patterns that rules have for them."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple
lazy import ipaddress
lazy import socket

_LOCALHOST = "localhost"
_LOCAL_ADDRESSES = ("127.0.0.1", "::1", "0.0.0.0", "::")
_BRACKETED_IPV6 = r"\[([\da-fA-F]*:[\w:.%*]*)\](?::([\d*]+))?"
_WILDCARD = r"[*?\[]"


class Endpoint(NamedTuple):
    """Where a connection goes."""

    host: str
    port: int


def normal_host(text: str) -> str:
    """Return the one spelling of a host by which rules know it."""
    host = text.strip().lower()
    if host.startswith("[") and host.endswith("]") and not re.search(_WILDCARD, host[1:]):
        host = host[1:-1]
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    host = host.rstrip(".")
    host = _canonical_address(host) or host
    return _LOCALHOST if host in _LOCAL_ADDRESSES else host


def endpoint_of(subject: str) -> Endpoint:
    """Return the endpoint that `HOST` or `HOST:PORT` names. Without a port it has 0, which no rule's port equals."""
    host, port = _split(subject)
    return Endpoint(normal_host(host), int(port) if port.isdecimal() else 0)


def pattern_for(subject: str) -> str:
    """Return the pattern for just this `HOST` or `HOST:PORT`, whatever characters a command has put in it."""
    if re.fullmatch(_BRACKETED_IPV6, subject) and "*" not in subject:  # its brackets are no wildcard
        return subject
    return re.sub(_WILDCARD, r"[\g<0>]", subject)


def matches(pattern: str, endpoint: Endpoint) -> bool:
    """Return whether a pattern covers the endpoint. One without a port covers every port."""
    wanted_host, wanted_port = _split_pattern(pattern)
    if wanted_port and not fnmatchcase(str(endpoint.port), wanted_port):
        return False
    host = normal_host(endpoint.host)
    spellings = (host, *_LOCAL_ADDRESSES) if host == _LOCALHOST else (host,)  # so that `127.*` covers it
    return any(fnmatchcase(spelling, wanted_host) for spelling in spellings)


def names_exactly(pattern: str, endpoint: Endpoint) -> bool:
    """Return whether a pattern covers the endpoint without a wildcard in its host."""
    wanted_host, _ = _split_pattern(pattern)
    return not re.search(_WILDCARD, wanted_host) and matches(pattern, endpoint)


def _split_pattern(pattern: str) -> tuple[str, str]:
    # A pasted address stands for its host, and an address's opening bracket may have been escaped.
    bare = re.sub(r"^\w+://|/\*?$", "", pattern.strip())
    host, port = _split(re.sub(r"^\[\[\](?=[\da-fA-F:.]+\])", "[", bare))
    return normal_host(host), port


def _split(text: str) -> tuple[str, str]:
    """Return the host and the port, which is empty if there is none."""
    if bracketed := re.fullmatch(_BRACKETED_IPV6, text):
        return bracketed[1], bracketed[2] or ""
    if text.count(":") > 1:  # an IPv6 address alone
        return text, ""
    host, _, port = text.partition(":")
    return host, port


def _canonical_address(host: str) -> str | None:
    """Return the usual form of an IP address, or None for a name."""
    with suppress(OSError, ValueError):
        if ":" in host:
            address = ipaddress.IPv6Address(host)
            return str(address.ipv4_mapped or address)
        if re.fullmatch(r"\d[\da-fx.]*", host):  # resolvers also take forms such as 2130706433 and 0x7f.1
            return socket.inet_ntoa(socket.inet_aton(host))
    return None
