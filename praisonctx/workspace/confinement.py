"""One running sandbox, of whichever kind works here, with its way to the network."""

import os
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from praisonctx.workspace.bounds import TMP, Bounds
from praisonctx.workspace.network.users_proxy import UsersProxy
from praisonctx.workspace.refusals import Refusals
from praisonctx.workspace.sandbox import bubblewrap, landlock, policy
from praisonctx.workspace.sandbox.layout import Layout, Places
from praisonctx.workspace.sandbox.process import Launcher, NoSandbox, Process
lazy from praisonctx.workspace.network.access import NetworkAccess
lazy from praisonctx.workspace.network.gateway import Gateway
lazy from praisonctx.workspace.network.ports import machines_ports
lazy from praisonctx.workspace.sandbox import seatbelt

Kind = Literal["bubblewrap", "landlock", "seatbelt", ""]

_OVER_ANY_USERS_FILES = 1 << 1 | 1 << 3  # CAP_DAC_OVERRIDE and CAP_FOWNER


class Network(NamedTuple):
    """What a run's sandboxes share: the inodes of the run's own sockets, and a proxy from the user's settings."""

    ours: set[int]
    users_proxy: Callable[[], UsersProxy] = UsersProxy
    closed_ports: Collection[int] = ()  # for macOS, which cannot ask about one


class Sandbox:
    """With no `kind`, it confines nothing. `places` are as its commands find them."""

    def __init__(self, kind: Kind, name: str, launcher: Launcher, layout: Layout | None, network: Network) -> None:
        self.kind = kind
        self.name = name
        self.launcher = launcher
        self.layout = layout
        self.places = _places_in(kind, layout)
        self.own_sockets: set[str | bytes] = set()  # the paths and abstract names that its commands have bound
        self.own_memory: set[str] = set()  # what they have made in the machine's /dev/shm
        self._network = network
        self._hidden_inodes = self._inodes_of_hidden()
        self._users_proxy = network.users_proxy()
        self._ruleset = landlock.Ruleset(self.places) if kind == "landlock" else None
        self._accesses: dict[int, NetworkAccess] = {}  # by the proxy's port, which holds its own only weakly

    @property
    def must_watch(self) -> bool:
        return self.kind == "landlock"

    @cached_property
    def gateway(self) -> Gateway:
        return Gateway(self.launcher, self.kind == "bubblewrap", self._network.ours, self._users_proxy)

    @property
    def temporary_folder(self) -> str:
        """Return where commands find their scratch folder."""
        return str(self.layout.scratch if self.layout and self.kind != "bubblewrap" else TMP)

    def variables(self) -> dict[str, str]:
        if self.layout is None:
            return {}
        variables = dict.fromkeys(("TMPDIR", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"), self.temporary_folder)
        if self.kind == "landlock":  # Java ignores TMPDIR
            options = os.environ.get("JAVA_TOOL_OPTIONS", "")
            variables["JAVA_TOOL_OPTIONS"] = f"-Djava.io.tmpdir={self.temporary_folder} {options}".strip()
        elif self.kind == "seatbelt":
            variables |= seatbelt.variables(self.layout)
        return variables

    def start(
        self, access: NetworkAccess | None, environment: dict[str, str], launch: Callable[..., Process]
    ) -> Process:
        """Start a command by calling `launch` with its whole environment and its ruleset. One starts at a time."""
        environment = environment | self.variables()
        ruleset = self._ruleset.current() if self._ruleset else None
        if access is None:
            return launch(environment=environment, ruleset=ruleset)
        port = self.gateway.port_for(access)
        self._accesses[port.server.port] = access
        environment |= port.variables(environment, self._users_proxy.for_git, is_confined=bool(self.kind))
        process = launch(environment=environment, ruleset=ruleset)
        access.signal_with(process.signal)
        port.is_in_use = process.may_have_processes
        return process

    def publish_servers(self, refusals: Refusals) -> None:
        """See that the user can reach each server by the time that the model hears of it."""
        if self.kind == "bubblewrap" and (bridge := self.gateway.bridge):
            bridge.catch_up()
            for port in bridge.newly_taken_ports():
                text = f"Port {port} is in use outside the sandbox, so the user cannot open this server. Use another."
                refusals.explain(text, about=f"port {port}")

    def is_sound(self) -> bool:
        """Return whether it can take more commands. A mount is lost when the user replaces the file that it hides."""
        return self.launcher.alive and self._hidden_inodes == self._inodes_of_hidden()

    def has_processes(self) -> bool:
        return self.launcher.alive and self.launcher.has_processes()

    def close(self) -> None:
        if "gateway" in vars(self):  # where `cached_property` keeps its value
            self.gateway.close()
        self.launcher.close()
        for path in self.own_memory:
            with suppress(OSError):
                os.unlink(path)
        if self._ruleset:
            self._ruleset.close()

    def hides(self, path: str) -> bool:
        """Return whether commands cannot read something that the user has at this path."""
        assert self.layout
        if path.startswith(("/dev/", "/proc/")) or not os.path.exists(path):
            return False
        if self.kind != "bubblewrap":
            return self.places.access_to(path) == "none" and os.path.isfile(path)
        place = self.places.around(path)
        if self.places.table[place] == "none" and self._hidden_inodes.get(place) != os.stat(place).st_ino:
            return False  # the user has replaced it, and our mount is gone
        if place == str(TMP):
            return not os.path.lexists(self.layout.scratch / os.path.relpath(path, TMP))
        return self.places.access_to(path) == "none" and Path(path) not in dict(self.layout.replaced)

    def _inodes_of_hidden(self) -> dict[str, int]:
        inodes = {}
        for path, access in self.places.table.items() if self.kind == "bubblewrap" else ():
            if access == "none":
                with suppress(OSError):
                    inodes[path] = os.stat(path).st_ino
        return inodes


def no_sandbox(network: Network) -> Sandbox:
    launcher = Launcher()
    launcher.wait_until_ready()
    return Sandbox("", "none", launcher, None, network)


def open_sandbox(
    layout: Layout, bounds: Bounds, network: Network, kind: Kind = "", meanwhile: Callable[[], None] = lambda: None
) -> Sandbox:
    """Start a sandbox of this `kind`, or else the best that works. Raise `NoSandbox` if none does."""
    if sys.platform == "darwin":
        return _open_seatbelt(layout, network)
    problem = ""
    if kind != "landlock":
        try:
            return _open_bubblewrap(layout, bounds, network, meanwhile)
        except NoSandbox as error:
            problem = f"{error}, and "
    try:
        return _open_landlock(layout, bounds, network, meanwhile)
    except NoSandbox as error:
        raise NoSandbox(f"{problem}{error}") from error


def _open_bubblewrap(layout: Layout, bounds: Bounds, network: Network, meanwhile: Callable[[], None]) -> Sandbox:
    # A program that the workspace supplies would be no sandbox.
    writable = bounds.added if bounds.too_wide else [bounds.root, *bounds.added]
    folders = [folder for folder in os.get_exec_path() if not any(map(Path(folder).resolve().is_relative_to, writable))]
    program = shutil.which("bwrap", path=os.pathsep.join(folders))
    if program is None:
        raise NoSandbox("bwrap is not installed")
    arguments = bubblewrap.arguments(layout, policy.symlinks_to_programs(), _works_for_another_user(bounds))
    launcher = Launcher([program, *arguments], ["bubblewrap"])
    launcher.wait_until_ready(meanwhile)
    return Sandbox("bubblewrap", program, launcher, layout, network)


def _open_landlock(layout: Layout, bounds: Bounds, network: Network, meanwhile: Callable[[], None]) -> Sandbox:
    if not landlock.version():
        raise NoSandbox("the kernel has no Landlock")
    ports = machines_ports()
    if ports is None:
        raise NoSandbox("the kernel does not list its sockets, which Landlock needs")
    ports.close()
    ruleset = landlock.supervisors_ruleset()
    capabilities = _OVER_ANY_USERS_FILES if _works_for_another_user(bounds) else 0
    try:
        launcher = Launcher([], ["landlock", str(ruleset), str(capabilities)], [ruleset])
    finally:
        os.close(ruleset)
    launcher.wait_until_ready(meanwhile)
    if not launcher.can_watch:
        launcher.close()
        raise NoSandbox("the kernel does not let us watch commands, which Landlock needs")
    return Sandbox("landlock", f"Landlock {landlock.version()} and seccomp", launcher, layout, network)


def _open_seatbelt(layout: Layout, network: Network) -> Sandbox:
    program = "/usr/bin/sandbox-exec"
    if not os.path.exists(program):
        raise NoSandbox("sandbox-exec is not installed")
    launcher = Launcher([program, *seatbelt.arguments(layout, network.closed_ports)], ["seatbelt"])
    launcher.wait_until_ready()
    return Sandbox("seatbelt", program, launcher, layout, network)


def _works_for_another_user(bounds: Bounds) -> bool:
    """Return whether we are root in someone else's project, as is usual in a container."""
    return os.geteuid() == 0 and bounds.root.stat().st_uid != 0


def _places_in(kind: Kind, layout: Layout | None) -> Places:
    if layout is None:
        return Places(Layout(Path("/"), (), (), ()))
    if kind == "bubblewrap":
        return bubblewrap.as_seen_inside(layout)
    return landlock.as_seen_inside(layout) if kind == "landlock" else Places(layout)
