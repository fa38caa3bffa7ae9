"""One sandbox's way to the network: a port of our proxy for each command, and the services of this machine."""

import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from weakref import ref

from praisonctx.workspace.hosts import Endpoint, normal_host
from praisonctx.workspace.network.access import NetworkAccess, Refused
from praisonctx.workspace.network.bridge import Bridge
from praisonctx.workspace.network.ports import Address, machines_ports, serving
from praisonctx.workspace.network.relay import Server, relay
from praisonctx.workspace.network.users_proxy import UsersProxy
from praisonctx.workspace.sandbox.process import Launcher
lazy from praisonctx.workspace.network.proxy import Proxy

_LOOPBACK = "127.0.0.1"
_NOT_PROXIED = "localhost,127.0.0.1,::1,0.0.0.0"
# The last four outrank a proxy in the tool's own settings, which the sandbox could not reach.
_PROXY_VARIABLES = (
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy "
    "PIP_PROXY npm_config_proxy npm_config_https_proxy CARGO_HTTP_PROXY"
).split()


class ProxyPort:
    """Where one command finds the proxy. Having one each tells us whose connection it is."""

    def __init__(self, listener: socket.socket, handle: Callable[[NetworkAccess, socket.socket], None]) -> None:
        # That of its latest command, even for what that has left running. Our threads must not keep an agent alive.
        self.access: Callable[[], NetworkAccess | None] = lambda: None
        self.is_in_use: Callable[[], bool] = lambda: False
        self._handle = handle
        self.server = Server(listener, Address(_LOOPBACK, 0), self._serve)

    def variables(self, environment: Mapping[str, str], gits_keys: Iterable[str], is_confined: bool) -> dict[str, str]:
        """Return what sends a command's programs here. The sandbox checks a confined one's use of localhost itself."""
        port = self.server.port
        url = f"http://{_LOOPBACK}:{port}"
        variables = dict.fromkeys(_PROXY_VARIABLES, url)
        variables |= {name: url for name in environment if name.lower() in variables or name.upper() in variables}
        count = environment.get("GIT_CONFIG_COUNT") or "0"
        for number, key in enumerate(gits_keys, start=int(count) if count.isdecimal() else 0):
            variables[f"GIT_CONFIG_KEY_{number}"], variables[f"GIT_CONFIG_VALUE_{number}"] = key, url
            variables["GIT_CONFIG_COUNT"] = str(number + 1)
        variables |= dict.fromkeys(("NO_PROXY", "no_proxy", "npm_config_noproxy"), _NOT_PROXIED if is_confined else "")
        variables["NODE_USE_ENV_PROXY"] = "1"
        properties = [f"-D{scheme}.proxyHost={_LOOPBACK} -D{scheme}.proxyPort={port}" for scheme in ("http", "https")]
        for name in ("GRADLE_OPTS", "MAVEN_OPTS"):
            variables[name] = " ".join([environment.get(name, ""), *properties]).strip()
        return variables

    def _serve(self, client: socket.socket) -> None:
        if access := self.access():
            self._handle(access, client)


class Gateway:
    """`ours` holds the inodes of the run's own sockets on the machine's network. Its other listeners are the user's."""

    def __init__(self, launcher: Launcher, has_own_network: bool, ours: set[int], users_proxy: UsersProxy) -> None:
        self._ours = ours
        self.has_own_network = has_own_network
        self._new_socket = launcher.new_socket if has_own_network else socket.socket
        self._users_proxy = users_proxy
        self._machine = machines_ports()
        self.bridge = Bridge(launcher, ours) if has_own_network and self._machine else None
        self._proxy_ports: list[ProxyPort] = []
        self._connecting: dict[Address, ref[NetworkAccess]] = {}  # the command that last connected to each
        self._started_last: Callable[[], NetworkAccess | None] = lambda: None
        self._lock = threading.Lock()

    def port_for(self, access: NetworkAccess) -> ProxyPort:
        """Return a port of the proxy for a command that is about to start. The caller sets its `is_in_use`."""
        with self._lock:
            port = next((port for port in self._proxy_ports if not port.is_in_use()), None)
            if port is None:
                port = ProxyPort(self._new_socket(socket.AF_INET), self._serve_proxy)
                self._proxy_ports.append(port)
                self._ours.add(port.server.inode)
            port.access = ref(access)
            self._connecting, self._started_last = {}, ref(access)
            return port

    def admit(self, address: Address, access: NetworkAccess) -> None:
        """Get ready for a command's connection to a loopback address, or raise `Refused`."""
        address = address.to_connect_to
        has_own_server = self.bridge.has_server_for(address) if self.bridge else self.has_own_network
        if has_own_server or self._is_proxy(address):
            return
        self._require(address, access)
        if self.bridge and self._listeners_for(address):
            self._connecting[address] = ref(access)
            self.bridge.forward(address, self._pass_out)
        elif self.bridge:
            self.bridge.stop_forwarding(lambda forwarded: forwarded == address)

    def note_binding(self, inode: int, port: int) -> None:
        """Take in that a command is about to bind a socket to a port."""
        if self.bridge:
            self.bridge.stop_forwarding(lambda forwarded: forwarded.port == port)
        else:
            self._ours.add(inode)

    def forward_every_service(self) -> None:
        """Get ready for a command whose connections we will not hear of until they arrive."""
        if self.bridge and self._machine:
            listeners = self._machine.listening().values()
            on_each_loopback = {Address(ip, each.port) for each in listeners for ip in (_LOOPBACK, "::1")}
            wanted = {address for address in on_each_loopback if serving(listeners, address)}
            self.bridge.stop_forwarding(lambda address: address not in wanted)
            for address in wanted:
                self.bridge.forward(address, self._pass_out)

    def close(self) -> None:
        for port in self._proxy_ports:
            port.server.close()
        if self.bridge:
            self.bridge.close()
        if self._machine:
            self._machine.close()

    def _is_proxy(self, address: Address) -> bool:
        return any(address == (_LOOPBACK, port.server.port) for port in self._proxy_ports)

    def _listeners_for(self, address: Address) -> list[int]:
        listening = self._machine.listening() if self._machine else {}
        return [inode for inode, listener in listening.items() if listener.serves(address)]

    def _is_users(self, address: Address) -> bool:
        if self._machine is None:  # we cannot tell
            return True
        if self.bridge:
            self.bridge.catch_up()
        return any(inode not in self._ours for inode in self._listeners_for(address))

    def _serve_proxy(self, access: NetworkAccess, client: socket.socket) -> None:
        Proxy(access, self._is_users, self._users_proxy).serve(client)

    def _require(self, address: Address, access: NetworkAccess) -> None:
        if self._is_users(address):
            with ExitStack() as pauses:
                access.require(_endpoint(address), True, pauses)

    def _pass_out(self, address: Address, client: socket.socket) -> None:
        if access := self._connecting.get(address, self._started_last)():
            with suppress(Refused):
                self._require(address, access)
                with socket.create_connection(address) as service:
                    relay(client, service)


def _endpoint(address: Address) -> Endpoint:
    return Endpoint(normal_host(address.ip), address.port)
