"""What a run and its subagents share in the workspace: its sandboxes, one record of changes, and one lock on writes."""

import threading
from collections.abc import Callable, Collection
from pathlib import Path

from praisonctx.config.options import PermissionMode
from praisonctx.redaction.redactor import Redactor
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.questions import QuestionTurns
from praisonctx.workspace.refusals import Refusals
from praisonctx.workspace.sandbox.process import command_environment
from praisonctx.workspace.undo.checkpoints import Checkpoints
lazy from praisonctx.workspace.network.access import NetworkAccess, RunServices
lazy from praisonctx.workspace.sandboxes import Sandboxes
lazy from praisonctx.workspace.undo.tracker import Tracker


class SharedWorkspace:
    """Tools do not use this directly. Each conversation reaches it through a `Workspace` with its own rights."""

    def __init__(
        self,
        bounds: Bounds,
        permissions: Permissions,
        checkpoints: Checkpoints,
        pass_env: Collection[str],
        redactor: Redactor,
        warn: Callable[[str], None],
    ) -> None:
        self.bounds = bounds
        self.permissions = permissions
        self.checkpoints = checkpoints
        self.redactor = redactor
        self.questions = QuestionTurns()
        self.lock = threading.RLock()
        self.written: set[Path] = set()  # by the file tools
        self.unwatchable: set[str] = set()  # commands that have failed because they were watched
        self._pass_env = pass_env
        self._warn = warn
        self._sandboxes: Sandboxes | None = None

    @property
    def tracker(self) -> Tracker:
        return self.checkpoints.tracker

    @property
    def sandboxes(self) -> Sandboxes:
        """They are loaded on first use, so that a run starts quickly."""
        with self.lock:
            if self._sandboxes is None:
                self._sandboxes = Sandboxes(self.bounds, self.permissions, self.tracker, self._warn)
            return self._sandboxes

    def environment(self, withhold: Callable[[str], bool] | None) -> dict[str, str]:
        variables = command_environment(self._pass_env) | {"PWD": str(self.bounds.root)}
        return {name: value for name, value in variables.items() if not (withhold and withhold(name))}

    def network_access(self, mode: PermissionMode, command: str, refusals: Refusals) -> NetworkAccess:
        run = RunServices(self.permissions, self.questions, self.checkpoints.is_prompt_running, self._warn)
        return NetworkAccess(run, mode, command, refusals)

    def close(self) -> None:
        self.checkpoints.stop_watching()
        if sandboxes := self._sandboxes:
            self._sandboxes = None
            sandboxes.close()
        self.checkpoints.close()
        self.bounds.close()
