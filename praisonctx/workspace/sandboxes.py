"""A run's sandboxes. Each command starts in the one whose layout suits it, with a guard if it is watched."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.commands import runs_git
from praisonctx.workspace.confinement import Kind, Network, Sandbox, no_sandbox, open_sandbox
from praisonctx.workspace.hosts import Endpoint, names_exactly
from praisonctx.workspace.layouts import Layouts
from praisonctx.workspace.network.users_proxy import UsersProxy
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.sandbox.layout import Layout
from praisonctx.workspace.sandbox.process import NoSandbox, Process
from praisonctx.workspace.watch import Confinement, Watch
lazy from praisonctx.workspace.git_guard import GitGuard
lazy from praisonctx.workspace.guard.calls import Guard
lazy from praisonctx.workspace.sandbox.filters import seccomp_filter
lazy from praisonctx.workspace.sandbox.seatbelt import listening_ports
lazy from praisonctx.workspace.undo.tracker import Tracker


class Sandboxes:
    """Most runs need only one. It lasts until the run ends, so that jobs and later commands share it.

    What guards a command is loaded while the first sandbox starts, which is why it is imported late.
    """

    def __init__(self, bounds: Bounds, permissions: Permissions, tracker: Tracker, warn: Callable[[str], None]) -> None:
        self._bounds = bounds
        self._permissions = permissions
        self._tracker = tracker
        self._warn = warn
        self._layouts = Layouts(bounds, permissions, tracker)
        self._lock = threading.RLock()
        self._kind: Kind = ""  # once one has worked
        self._running: dict[tuple[Layout | None, frozenset[int]], Sandbox] = {}
        self._own_sockets: set[int] = set()
        self._retired: list[Sandbox] = []  # they start no more commands
        self._git: GitGuard | None = None

    def usual(self, confinement: Confinement) -> Sandbox:
        """Return the sandbox of a watched command. This raises `NoSandbox` if there is none to be had."""
        with self._lock:
            return self._sandbox(None if confinement == "none" else self._layouts.usual(confinement == "workspace"))

    def replace_tmp(self, confinement: Confinement) -> bool:
        """Return whether commands find their own temporary folder at /tmp."""
        with suppress(NoSandbox):
            return (self._kind or self.usual(confinement).kind) == "bubblewrap"
        return False

    @property
    def git(self) -> GitGuard:
        with self._lock:
            if self._git is None:
                self._git = GitGuard(self._bounds, self._layouts, self._tracker, self._warn)
            return self._git

    def start(
        self,
        arguments: list[str],
        environment: dict[str, str],
        confinement: Confinement,
        watch: Watch,
        stdin: int | None,
    ) -> Process:
        with self._lock:
            sandbox = watch.sandbox = self._sandbox_for(confinement, watch)
            if confinement == "workspace" and watch.work:
                watch.inspection = self.git.inspect(sandbox, watch)
            if sandbox.kind:
                environment = environment | self._layouts.tools.variables
            guard = self._new_guard(sandbox, watch) if watch.is_exact and sandbox.kind else None
            launch = partial(sandbox.launcher.start, arguments, folder=self._bounds.root, stdin=stdin)
            if watch.work:
                launch = partial(launch, session_file=self._tracker.session_file())
            if watch.is_exact:
                launch = partial(launch, seccomp_filter=seccomp_filter(guard.scope if guard else None))
            elif sandbox.kind:
                sandbox.gateway.forward_every_service()
            process = sandbox.start(watch.access, environment, launch)
            if process.listener is not None:
                watch.watcher = self._tracker.watch(watch.work or self._tracker.new_work(), process.listener, guard)
                process.is_filter_in_use = watch.watcher.thread.is_alive
        return process

    def close(self) -> None:
        for sandbox in (*self._retired, *self._running.values()):
            sandbox.close()
        if self._git:
            self._git.close()

    def _sandbox_for(self, confinement: Confinement, watch: Watch) -> Sandbox:
        if confinement == "none" or watch.is_exact:
            return self.usual(confinement)
        may_write_history = watch.work is not None and runs_git(watch.command)
        may_write = confinement == "workspace"
        run_by_git = self.git.files_in_work_trees() if may_write else []
        return self._sandbox(self._layouts.unwatched(may_write, may_write_history, watch.read_only, run_by_git))

    def _sandbox(self, layout: Layout | None) -> Sandbox:
        closed_ports = self._closed_ports() if layout and sys.platform == "darwin" else frozenset()
        key = (layout, closed_ports)
        if key in self._running and not self._running[key].is_sound():
            self._retired.append(self._running.pop(key))
            for sandbox in [sandbox for sandbox in self._retired if not sandbox.has_processes()]:
                self._retired.remove(sandbox)
                sandbox.close()
        if key not in self._running:
            self._running[key] = self._open(layout, closed_ports)
        return self._running[key]

    def _open(self, layout: Layout | None, closed_ports: frozenset[int]) -> Sandbox:
        if layout is None:
            return no_sandbox(Network(self._own_sockets))
        network = Network(self._own_sockets, self._users_proxy, closed_ports)
        sandbox = open_sandbox(layout, self._bounds, network, self._kind, meanwhile=self._load_what_commands_need)
        self._kind = sandbox.kind
        return sandbox

    def _load_what_commands_need(self) -> None:
        for module in ("guard.calls", "network.gateway", "undo.watcher"):
            import_module(f"praisonctx.workspace.{module}")
        self._users_proxy()  # which reads the repositories

    def _users_proxy(self) -> UsersProxy:
        tools = self._layouts.tools
        return UsersProxy(tools.proxy, tools.no_proxy, self.git.users_proxies)

    def _closed_ports(self) -> frozenset[int]:
        rules = self._permissions.allowed("net")
        endpoints = [Endpoint("localhost", port) for port in self._users_ports]
        return frozenset(each.port for each in endpoints if not any(names_exactly(rule, each) for rule in rules))

    @cached_property
    def _users_ports(self) -> set[int]:
        try:
            return listening_ports()
        except OSError as error:
            raise NoSandbox(f"your services could not be listed: {error}") from error

    def _new_guard(self, sandbox: Sandbox, watch: Watch) -> Guard:
        assert watch.access
        git = self.git.calls if watch.inspection else None
        needs_copies = self._layouts.needs_copies(watch.command)
        return Guard(sandbox, self._permissions, watch.access, git, watch.inspection, needs_copies)
