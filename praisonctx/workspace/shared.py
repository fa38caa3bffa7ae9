"""What a run and its subagents share in the workspace: one sandbox, one record of changes, and one lock on writes."""

from __future__ import annotations

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.sandbox import policy
from praisonctx.workspace.sandbox.process import Launcher, command_environment
from praisonctx.workspace.undo.checkpoints import Checkpoints

Confinement = Literal["none", "workspace", "read-only"]  # no sandbox, or what a command may write in one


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
        self._pass_env = pass_env
        self._launchers: dict[Confinement, Launcher] = {}

    def launcher(self, confinement: Confinement) -> Launcher:
        """Return what starts commands with this confinement. It raises `NoSandbox` if there is none to be had."""
        with self.lock:
            launcher = self._launchers.get(confinement)
            if launcher is None or not launcher.alive:
                launcher = self._launchers[confinement] = Launcher(self._wrapper(confinement))
            return launcher

    def environment(self, confinement: Confinement) -> dict[str, str]:
        variables = command_environment(self._pass_env)
        if confinement != "none":
            variables |= policy.environment(self.bounds)
        return variables | {"PWD": str(self.bounds.root)}

    def close(self) -> None:
        while self._launchers:
            _, launcher = self._launchers.popitem()
            launcher.close()
        self.checkpoints.close()
        self.bounds.close()

    def _wrapper(self, confinement: Confinement) -> list[str]:
        if confinement == "none":
            return []
        if confinement == "read-only":
            return policy.wrapper(self.bounds, writable=False, repositories=[])
        return policy.wrapper(self.bounds, writable=True, repositories=self.checkpoints.repositories())
