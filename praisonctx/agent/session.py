"""One conversation: its log, store, workspace and model, and what its tools keep between calls."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from praisonctx.artifacts.history import write_history
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.config.options import ManagerConfig, QueueConfig
from praisonctx.config.settings import Settings
from praisonctx.context.manager import ContextManager
from praisonctx.errors import UsageError
from praisonctx.events import Emit, Event, Notice
from praisonctx.messages import ToolCall
from praisonctx.models.routing import ASSUMED_WINDOW, Route, route, with_model
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs import layout
from praisonctx.runs.catalog import StoredRun, disk_usage
from praisonctx.runs.entries import message_of, transcript
from praisonctx.runs.log import RunLog
from praisonctx.text import one_line
from praisonctx.tools.builtin.shell import run_command
from praisonctx.tools.terminal import TerminalLog
from praisonctx.tools.tool import Resources, Tool, ToolContext, ToolResponse
from praisonctx.tools.toolbox import Toolbox
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.permissions import Permissions
from praisonctx.workspace.workspace import Workspace

if TYPE_CHECKING:
    from praisonctx.models.model import Model

_LARGE_STORE = 5 * 10**9


class Session:
    """Nothing is written, and no model is looked for, until it is needed."""

    def __init__(
        self,
        root: Path,
        settings: Settings,
        permissions: Permissions,
        budgets: ManagerConfig,
        queue: QueueConfig,
        agent_name: str,
        stored: StoredRun | None = None,
        history: bool = True,
        terminal: bool = True,
    ) -> None:
        self.settings = settings
        self.name = ""  # of the subagent, if it is one's
        self.id = stored.id if stored else layout.new_run_id()
        project = layout.project_dir(settings.store, root)
        self.folder = stored.folder if stored else project / self.id
        redactor = Redactor([settings.api_key or ""], enabled=queue.redact_secrets)
        self.store = FileSystemArtifactStore(settings.store, queue, redactor).for_run(self.folder)
        bounds = Bounds(root, settings.store, self.store.folder)
        self.workspace = Workspace(bounds, permissions, project / layout.CHECKPOINTS, settings.pass_env)
        self.terminal = TerminalLog(self.store) if terminal else None
        self.listener: Emit | None = None
        self._early_events: list[Event] = [Notice("warning", warning) for warning in settings.warnings]
        self._models: dict[str | None, Model] = {}
        self.chosen_model: str | None = None  # in place of the settings' one
        self._lock = threading.RLock()
        self._owns_models = True
        header = {"id": self.id, "created": time.time(), "workspace": str(root), "agent": agent_name}
        log = RunLog(self.folder / layout.LOG if history or stored else None, header, self.warn)
        self._begin(budgets, log, history)
        if stored:
            try:
                self.context.replay(log.resume())
            except BaseException:
                log.close()
                raise
            self.context.answer_open_calls()
            if not settings.model and (name := self.context.window.setup.get("model")):
                with suppress(UsageError):  # its key or endpoint may be gone
                    self.switch_model(name)

    def for_subagent(self, name: str, read_only: bool, model_settings: Settings | None = None) -> Session:
        """It shares our artifacts, sandbox and checkpoints, and has a window and variables of its own."""
        child = copy(self)
        child.name, child._early_events, child._owns_models = name, [], False
        if model_settings and "option" in (model_settings.sources.get(name) for name in ("model", "base_url")):
            child.settings, child._models, child._owns_models, child.chosen_model = model_settings, {}, True, None
        child.store = copy(self.store)
        child.store.live = dict(self.store.live)
        child.workspace = self.workspace.for_subagent(read_only)
        child._begin(self.context.config, RunLog(), history=True)
        return child

    def model(self, name: str | None = None) -> Model:
        from praisonctx.models.model import Model  # chat shows its prompt before it needs this

        name = name or self.chosen_model
        with self._lock:
            if name not in self._models:
                self._models[name] = Model(with_model(self.settings.model_config(), name))
            return self._models[name]

    def route(self) -> Route:
        return route(with_model(self.settings.model_config(), self.chosen_model))

    def switch_model(self, name: str) -> None:
        self.model(name)
        self.chosen_model = name
        self.context.forget_learned_window()

    def emit(self, event: Event) -> None:
        """What happens between prompts is told at the start of the next."""
        with self._lock:
            if self.listener:
                self.listener(event)
            else:
                self._early_events = [*self._early_events[-20:], event]

    def listen(self, listener: Callable[[Event], None] | None) -> list[Event]:
        """Gives the events that nobody has heard."""
        with self._lock:
            early, self._early_events, self.listener = self._early_events, [], listener
        return early

    def warn(self, message: str) -> None:
        self.emit(Notice("warning", message))

    def tool_context(self, call_id: str, tool_name: str, cancel: CancelToken, calls: int = 1) -> ToolContext:
        allowance = self.context.allowance(tool_name, calls)
        return ToolContext(
            call_id,
            tool_name,
            self.workspace,
            self.store,
            allowance,
            cancel,
            self.emit,
            self.resources,
            self._sees_images,
            self.context.window.handover.request_text,
        )

    def run_users_command(self, command: str, emit: Emit, cancel: CancelToken) -> str:
        """With their own rights. Gives the output as a model would see it."""

        def shell(context: ToolContext, command: str) -> ToolResponse:
            return run_command(context, command, "none", math.inf)

        toolbox, context = Toolbox([Tool(shell)], recorder=self.terminal), self.tool_context("", "shell", cancel)
        self.workspace.checkpoints.begin(one_line(f"!{command}"))
        try:
            return str(toolbox.run_one(ToolCall("", "shell", {"command": command}), replace(context, emit=emit)).result)
        finally:
            self.workspace.checkpoints.end()

    def stored_much(self) -> bool:
        """Whether this run has added to a store that is large. Small runs do not pay for looking."""
        return (
            any(ref.size_bytes > 10**6 for ref in self.store.stored)
            and disk_usage(self.store.base_dir / layout.CONTENT) > _LARGE_STORE
        )

    def transcript(self) -> str:
        return "".join(transcript(map(message_of, self.context.log.entries())))

    def close(self) -> None:
        self.resources.close()
        self.context.log.close()
        if not self.name:
            self.workspace.close()
        for model in self._models.values() if self._owns_models else ():
            model.close()
        with suppress(OSError):
            self._history_file.unlink()

    def _begin(self, budgets: ManagerConfig, log: RunLog, history: bool) -> None:
        self.resources = Resources()
        self.context = ContextManager(budgets, self.store, log, self._window, self.emit, self.name)
        if history:
            self.store.live["history"] = self._history

    def _window(self) -> int:
        try:
            return self.model().window
        except UsageError:  # no model is set, which matters only once there is a prompt
            return self.settings.context_window or ASSUMED_WINDOW

    def _sees_images(self) -> bool:
        return self.model().sees_images

    @property
    def _history_file(self) -> Path:
        return self.store.folder / f"history{self.name}.md"

    def _history(self) -> Path:
        return write_history(self._history_file, self.context.log.entries(), self.store)
