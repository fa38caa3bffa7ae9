"""What a run and its subagents share in the workspace: one sandbox, one record of changes, and one lock on writes."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.sandbox import policy
from praisonctx.workspace.sandbox.process import Launcher, command_environment
from praisonctx.workspace.undo.checkpoints import Checkpoints

if TYPE_CHECKING:
    from praisonctx.workspace.undo.tracker import Tracker

Confinement = Literal["none", "workspace", "read-only"]  # no sandbox, or what a command may write in one

_ENTRIES_SEARCHED = 1000
_MOST_MOUNTS = 200


class SharedWorkspace:
    """Tools do not use this directly. Each conversation reaches it through a `Workspace` with its own rights."""

    def __init__(
        self, bounds: Bounds, permissions: Permissions, checkpoints: Checkpoints, pass_env: Collection[str]
    ) -> None:
        self.bounds = bounds
        self.permissions = permissions
        self.checkpoints = checkpoints
        self.lock = threading.RLock()
        self.written: set[Path] = set()  # by the file tools
        self.unwatchable: set[str] = set()  # commands that have failed because they were watched
        self._pass_env = pass_env
        self._launchers: dict[Confinement, Launcher] = {}
        self._retired: list[Launcher] = []
        self._read_only: set[Path] = set()

    @property
    def tracker(self) -> Tracker:
        return self.checkpoints.tracker

    def launcher(self, confinement: Confinement) -> Launcher:
        """Return what starts commands with this confinement. It raises `NoSandbox` if there is none to be had."""
        with self.lock:
            launcher = self._launchers.get(confinement)
            if launcher is None or not launcher.alive:
                launcher = self._launchers[confinement] = self._new_launcher(confinement)
            return launcher

    def make_read_only(self, names: Collection[str], all_repositories: bool) -> None:
        """Have just these files read-only for the next commands. That takes a new sandbox, and jobs stay in the old."""
        while len(names) > _MOST_MOUNTS:
            names = {os.path.dirname(name) for name in names}
        paths = {self.bounds.root / name for name in names}
        with self.lock:
            if all_repositories and self.launcher("workspace").can_watch:  # so it relies on the watcher for some
                paths |= set(self.tracker.git_folders()) - set(self.tracker.git_folders(_ENTRIES_SEARCHED))
            if paths != self._read_only:
                self._read_only = paths
                if launcher := self._launchers.pop("workspace", None):
                    self._retired.append(launcher)

    def environment(self, confinement: Confinement) -> dict[str, str]:
        variables = command_environment(self._pass_env)
        if confinement != "none":
            variables |= policy.environment(self.bounds)
        return variables | {"PWD": str(self.bounds.root)}

    def close(self) -> None:
        self.checkpoints.stop_watching()
        launchers = [*self._retired, *self._launchers.values()]
        self._retired, self._launchers = [], {}
        for launcher in launchers:
            launcher.close()
        self.checkpoints.close()
        self.bounds.close()

    def _new_launcher(self, confinement: Confinement) -> Launcher:
        if confinement == "none":
            return Launcher([])
        if confinement == "read-only":
            return Launcher(policy.wrapper(self.bounds, writable=False))
        # The watcher guards every repository, so mounts are only a second guard for those that are quickly found.
        nearest = self.tracker.git_folders(_ENTRIES_SEARCHED)
        launcher = Launcher(policy.wrapper(self.bounds, writable=True, read_only=[*nearest, *self._read_only]))
        if launcher.can_watch or (everywhere := self.tracker.git_folders()) == nearest:
            return launcher
        launcher.close()
        return Launcher(policy.wrapper(self.bounds, writable=True, read_only=[*everywhere, *self._read_only]))
