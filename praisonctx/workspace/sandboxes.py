"""A run's sandboxes. Each command starts in the one whose layout suits it, with a guard if it is watched."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.commands import runs_git
from praisonctx.workspace.confinement import Kind, Network, Sandbox, UsersProxy, no_sandbox, open_sandbox
from praisonctx.workspace.hosts import Endpoint, names_exactly
from praisonctx.workspace.layouts import Layouts
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.sandbox.layout import Layout
from praisonctx.workspace.sandbox.process import NoSandbox, Process
from praisonctx.workspace.watch import Confinement, Watch

if TYPE_CHECKING:
    from praisonctx.workspace.guard.calls import Guard
    from praisonctx.workspace.guard.git_calls import GitCalls
    from praisonctx.workspace.guard.inspection import Inspection
    from praisonctx.workspace.guard.repositories import Repositories
    from praisonctx.workspace.undo.tracker import Tracker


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
        self._inspections: list[Inspection] = []  # of the commands that may still be writing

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
    def repositories(self) -> Repositories:
        with self._lock:
            return self._git.repositories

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
                watch.inspection = self._new_inspection(sandbox, watch)
            if sandbox.kind:
                environment = environment | self._layouts.tools.variables
            guard = self._new_guard(sandbox, watch) if watch.is_exact and sandbox.kind else None
            launch = partial(sandbox.launcher.start, arguments, folder=self._bounds.root, stdin=stdin)
            if watch.work:
                launch = partial(launch, session_file=self._tracker.session_file())
            if watch.is_exact:
                from praisonctx.workspace.sandbox.filters import seccomp_filter

                launch = partial(launch, seccomp_filter=seccomp_filter(guard.scope if guard else None))
            elif sandbox.kind:
                sandbox.gateway.forward_every_service()
            process = sandbox.start(watch.access, environment, launch)
        if process.listener is not None:
            watch.watcher = self._tracker.watch(watch.work or self._tracker.new_work(), process.listener, guard)
        return process

    def close(self) -> None:
        for sandbox in self._running.values():
            sandbox.close()
        for inspection in self._inspections:
            inspection.check(is_final=True)

    def _sandbox_for(self, confinement: Confinement, watch: Watch) -> Sandbox:
        if confinement == "none" or watch.is_exact:
            return self.usual(confinement)
        may_write_history = watch.work is not None and runs_git(watch.command)
        return self._sandbox(self._layouts.unwatched(confinement == "workspace", may_write_history, watch.read_only))

    def _sandbox(self, layout: Layout | None) -> Sandbox:
        closed_ports = self._closed_ports() if layout and sys.platform == "darwin" else frozenset()
        key = (layout, closed_ports)
        if key in self._running and not self._running[key].launcher.alive:
            self._running.pop(key).close()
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
        for_git = dict(self.repositories.users_settings).get("http.proxy")
        return UsersProxy(self._layouts.tools.proxy or for_git, is_set_for_git=bool(for_git))

    def _closed_ports(self) -> frozenset[int]:
        rules = self._permissions.allowed("net")
        endpoints = [Endpoint("localhost", port) for port in self._users_ports]
        return frozenset(each.port for each in endpoints if not any(names_exactly(rule, each) for rule in rules))

    @cached_property
    def _users_ports(self) -> set[int]:
        from praisonctx.workspace.sandbox.seatbelt import listening_ports

        try:
            return listening_ports()
        except OSError as error:
            raise NoSandbox(f"your services could not be listed: {error}") from error

    @cached_property
    def _git(self) -> GitCalls:
        from praisonctx.workspace.guard.git_calls import GitCalls
        from praisonctx.workspace.guard.repositories import Repositories

        bounds = self._bounds
        repositories = Repositories([bounds.root, *bounds.elsewhere], self._layouts.nearest_work_trees)
        return GitCalls(repositories, list(map(str, bounds.elsewhere)), self._tracker.is_in_rebuildable)

    def _new_inspection(self, sandbox: Sandbox, watch: Watch) -> Inspection:
        from praisonctx.workspace.guard.inspection import Inspection

        def recording(path: str) -> AbstractContextManager[None]:
            work = watch.watcher.work if watch.watcher else watch.work
            assert work
            return self._tracker.mending(work, path)

        def may_write(path: str) -> bool:
            return sandbox.places.access_to(path) == "write"

        artifacts = self._bounds.artifacts
        inspection = Inspection(self.repositories, artifacts, recording, may_write, watch.refusals, self._warn)
        if not watch.is_exact:
            self.repositories.know(self._layouts.all_work_trees)
            inspection.begin()
        self._inspections = [*(other for other in self._inspections if other.is_open), inspection]
        return inspection

    def _new_guard(self, sandbox: Sandbox, watch: Watch) -> Guard:
        from praisonctx.workspace.guard.calls import Guard

        assert watch.access
        git = self._git if watch.inspection else None
        needs_copies = "yarn" in watch.command or self._layouts.needs_copies
        return Guard(sandbox, self._permissions, watch.access, git, watch.inspection, needs_copies)
