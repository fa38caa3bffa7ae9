"""Finding the user's own proxy for a host. The environment's comes before one in a tool's settings."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit
lazy import ipaddress

from praisonctx.workspace.hosts import Endpoint


class UsersProxy(NamedTuple):
    """What the settings of the user's tools say. `for_git` has keys such as `http.proxy` and `http.URL.proxy`."""

    url: str | None = None
    exceptions: str = ""  # as in NO_PROXY
    for_git: Mapping[str, str] = {}

    def to(self, endpoint: Endpoint, is_tunnel: bool) -> str | None:
        """Return the URL of the proxy to use, or None to connect directly."""
        exceptions = _variable("no_proxy")
        proxy = _variable("https_proxy" if is_tunnel else "http_proxy") or _variable("all_proxy")
        if not proxy:
            exceptions += f",{self.exceptions}"
            proxy = self._gits_for(endpoint.host, otherwise=self.url or self.for_git.get("http.proxy", ""))
        if not proxy or any(_is_excepted(endpoint, each) for each in exceptions.replace(",", " ").lower().split()):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _gits_for(self, host: str, otherwise: str) -> str:
        for key, proxy in self.for_git.items():
            with suppress(ValueError):
                if urlsplit(key.removeprefix("http.").removesuffix(".proxy")).hostname == host:
                    return proxy
        return otherwise


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def _is_excepted(endpoint: Endpoint, exception: str) -> bool:
    """Return whether one entry of NO_PROXY fits: a host with those below it, perhaps with a port, or a network."""
    with suppress(ValueError):
        return ipaddress.ip_address(endpoint.host) in ipaddress.ip_network(exception, strict=False)
    name = exception.lstrip("*.").removesuffix(f":{endpoint.port}")
    return exception == "*" or f".{endpoint.host}".endswith(f".{name}")
