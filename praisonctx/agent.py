"""The agent: the one place that wires the parts together."""

from __future__ import annotations

import math
import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from praisonctx.autonomy.budget import Budget
from praisonctx.autonomy.delegator import DelegationResult, Delegator, Task
from praisonctx.autonomy.pipeline import EscalationPipeline
from praisonctx.cancel import CancelToken
from praisonctx.config import (
    AutonomyConfig,
    ExecutionConfig,
    ManagerConfig,
    PermissionMode,
    Stage,
    as_config,
)
from praisonctx.errors import Interrupted, PraisonError, StorageError, UsageError
from praisonctx.events import Emit, Event, RunFinished, RunResult, RunStarted
from praisonctx.messages import Json, ToolCall, Usage
from praisonctx.outcome import Outcome
from praisonctx.prompts import prompt as our_prompt
from praisonctx.runs.catalog import StoredRun, find_run
from praisonctx.session import Session
from praisonctx.settings import Settings, load_settings
from praisonctx.subagents import Subagents
from praisonctx.text import one_line
from praisonctx.tools.attachments import Attachment
from praisonctx.tools.queueing import QueueMiddleware
from praisonctx.tools.shell import run_command
from praisonctx.tools.tool import Middleware, Tool, ToolContext, ToolResponse
from praisonctx.tools.toolbox import Toolbox
from praisonctx.turn import Role, Turn
from praisonctx.workspace.permissions import Approver, Permissions

if TYPE_CHECKING:
    from praisonctx.context.manager import ContextManager

Result = TypeVar("Result")
_MOST_FILES_LOGGED = 200


class Agent:
    """A model with tools and one conversation, which each prompt continues.

    Further keyword arguments are settings, such as `max_cost` or `context_window`.
    """

    def __init__(
        self,
        instructions: str | None = None,
        name: str | None = None,
        llm: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        tools: Iterable[Callable[..., Any]] | None = None,
        hooks: Iterable[Middleware] | None = None,
        autonomy: bool | AutonomyConfig | Json | None = None,
        execution: ExecutionConfig | Json | None = None,
        context: bool | ManagerConfig | Json | None = None,
        permissions: PermissionMode | None = None,
        workspace: str | os.PathLike[str] | None = None,
        *,
        approve: Approver | None = None,
        on_event: Emit | None = None,
        **settings: Any,
    ) -> None:
        self.name = name or "agent"
        self.workspace = Path(workspace or ".").expanduser().resolve()
        if not self.workspace.is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder.")
        hooks = list(hooks or ())
        # The middleware of `setup_dynamic_context` is a step that every agent has. It brings that step's settings.
        self._queue = next((hook for hook in hooks if isinstance(hook, QueueMiddleware)), None)
        options = {"model": llm, "base_url": base_url, "api_key": api_key, "permissions": permissions, **settings}
        self.settings = load_settings(self.workspace, options | (self._queue.settings if self._queue else {}))
        self.permissions = Permissions(self.settings.permissions, self.settings.allow, approve)
        self.role = Role(
            instructions or our_prompt("agent"),
            _as_tools(tools or ()),
            [hook for hook in hooks if callable(hook) and hook is not self._queue],
            _limits(autonomy, self.settings),
            _execution(execution, self.settings),
            staged=autonomy not in (None, False),
            settings=self.settings,
        )
        self._budgets = self.settings.manager_config(
            as_config(ManagerConfig, {} if isinstance(context, bool | None) else context)
        )
        self._listeners = [
            listener for listener in (on_event, *(getattr(hook, "on_event", None) for hook in hooks)) if listener
        ]
        self._turn: Turn | None = None
        self._busy = threading.Lock()
        self._open()

    @property
    def context_manager(self) -> ContextManager:
        return self.session.context

    @property
    def run_id(self) -> str:
        return self.session.id

    @property
    def autonomy_enabled(self) -> bool:
        return self.role.staged

    @property
    def autonomy_config(self) -> AutonomyConfig | None:
        return self.role.limits if self.role.staged else None

    def analyze_prompt(self, prompt: str) -> set[str]:
        return EscalationPipeline.analyze_prompt(prompt)

    def get_recommended_stage(self, prompt: str) -> Stage:
        return EscalationPipeline.get_recommended_stage(prompt)

    def chat(self, prompt: str, files: Sequence[Attachment] = (), schema: Json | None = None) -> str:
        """The answer. Anything else raises a `PraisonError`, whose `result` holds what was done."""
        outcome = self._prompt(prompt, files, schema, None, CancelToken())
        if outcome.error:
            raise outcome.error
        return outcome.result.result

    start = chat

    def run(
        self,
        prompt: str,
        files: Sequence[Attachment] = (),
        schema: Json | None = None,
        on_event: Emit | None = None,
        cancel: CancelToken | None = None,
    ) -> RunResult:
        """The full result, of a failed run too."""
        return self._prompt(prompt, files, schema, on_event, cancel or CancelToken()).result

    def stream(self, prompt: str, files: Sequence[Attachment] = (), schema: Json | None = None) -> Iterator[Event]:
        """The run's events, ending with `RunFinished`. Leaving early cancels the run."""
        events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        cancel = CancelToken()

        def work() -> None:
            try:
                self.run(prompt, files, schema, events.put, cancel)
            except BaseException as error:
                events.put(error)

        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        try:
            while not isinstance(event := events.get(), BaseException):
                yield event
                if isinstance(event, RunFinished):
                    return
            raise event
        finally:
            cancel.cancel()
            worker.join()

    async def achat(self, prompt: str, files: Sequence[Attachment] = (), schema: Json | None = None) -> str:
        """As `chat`. Async tools run on the caller's event loop."""
        import asyncio

        from praisonctx.tools.event_loop import EventLoop

        loop = self.session.resources.get(EventLoop)
        loop.callers = asyncio.get_running_loop()
        try:
            outcome = await off_the_event_loop(lambda cancel: self._prompt(prompt, files, schema, None, cancel))
        finally:
            loop.callers = None
        if outcome.error:
            raise outcome.error
        return outcome.result.result

    def steer(self, text: str) -> bool:
        """Add the user's words to the running prompt before its next step. False if none is running."""
        if turn := self._turn:
            turn.steering.append(text)
        return turn is not None

    def delegate(self, task: str, profile: str = "general", context: Any = None) -> DelegationResult:
        return self.run_tasks([Task(task, profile, context)], Delegator(self.role.limits.delegation), CancelToken())[0]

    def run_tasks(
        self,
        tasks: list[Task],
        delegator: Delegator,
        cancel: CancelToken,
        role_for: Callable[[str], Role] | None = None,
    ) -> list[DelegationResult]:
        """Subagents outside any prompt of this agent's, or within the running one."""
        turn = self._turn
        budget = turn.budget if turn else self._budget()
        if not turn:
            self.session.listen(Outcome(self.run_id, self._listeners))
            self.session.workspace.checkpoints.begin(one_line(tasks[0].objective) if tasks else "")
        return Subagents(self.session, self.role, budget, delegator, cancel, role_for).run(tasks)

    def run_command(self, command: str, on_event: Emit, cancel: CancelToken) -> str:
        """Run a command of the user's own, with their rights, and give its output as a model would see it."""

        def shell(context: ToolContext, command: str) -> ToolResponse:
            return run_command(context, command, "none", math.inf)

        session = self.session
        context = replace(session.tool_context("", "shell", cancel), emit=on_event)
        session.workspace.checkpoints.begin(one_line(f"!{command}"))
        try:
            return str(
                Toolbox([Tool(shell)], recorder=session.terminal)
                .run_one(ToolCall("", "shell", {"command": command}), context)
                .result
            )
        finally:
            session.workspace.checkpoints.end()

    def resume(self, run: str | None = None) -> None:
        """Go on with a stored run: by its id, or the latest in this workspace."""
        stored = find_run(self.settings.store, self.workspace, run)
        if stored.id != self.run_id:
            self._open(stored)

    def reset(self) -> None:
        """Start a new conversation."""
        self._open()

    def close(self) -> None:
        """End the jobs and the sandbox, and release the run. This also happens at exit."""
        self._close_session()

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, stored: StoredRun | None = None) -> None:
        settings, given = self.settings, self._queue
        config = given.store.config if given else settings.queue_config()
        records = {"history": given.history, "terminal": given.terminal} if given else {}
        session = Session(self.workspace, settings, self.permissions, self._budgets, config, stored=stored, **records)
        if hasattr(self, "session"):
            session.chosen_model = self.session.chosen_model or session.chosen_model
            self.close()
        self.session: Session = session
        self._close_session = weakref.finalize(self, session.close)
        if given:
            given.store.live = session.store.live

    def _budget(self) -> Budget:
        return Budget(self.role.limits.max_iterations, self.settings.max_cost)

    def _prompt(
        self, text: str, files: Sequence[Attachment], schema: Json | None, on_event: Emit | None, cancel: CancelToken
    ) -> Outcome:
        if not self._busy.acquire(blocking=False):
            raise UsageError("This agent is busy with a prompt. Use one Agent for each conversation.")
        session, budget = self.session, self._budget()
        outcome = Outcome(session.id, [*self._listeners, *([on_event] if on_event else [])])
        early, stored_before, usage_before = (
            session.listen(outcome),
            len(session.store.stored),
            session.context.window.usage,
        )
        session.workspace.checkpoints.begin(one_line(session.store.redactor.text(text[:1000])))
        self.permissions.unanswered.clear()
        turn = None
        try:
            for event in early:
                outcome(event)
            if not text.strip():
                raise UsageError("The prompt is empty.")
            outcome(RunStarted(session.id, session.model().name))
            subagents = Subagents(session, self.role, budget, Delegator(self.role.limits.delegation), cancel)
            session.resources.put(subagents)
            self._turn = turn = Turn(session, self.role, budget, cancel, [subagents.tool()] if self.role.staged else [])
            outcome.result.result = turn.run(text, files, schema)
        except PraisonError as error:
            outcome.error = error
        except KeyboardInterrupt:
            cancel.cancel()
            outcome.error = Interrupted("Interrupted.")
            raise
        except BaseException as error:
            outcome.error = PraisonError(f"{type(error).__name__}: {error}")
            raise
        finally:
            self._turn = None
            try:
                outcome.result.artifacts = list(dict.fromkeys(ref.id for ref in session.store.stored[stored_before:]))
                self._conclude(outcome, turn, budget, usage_before)
                outcome(RunFinished(outcome.result))
            finally:
                session.listen(None)
                self._busy.release()
        return outcome

    def _conclude(self, outcome: Outcome, turn: Turn | None, budget: Budget, usage_before: Usage) -> None:
        session, result = self.session, outcome.result
        result.steps, result.usage = budget.steps, budget.usage
        if turn:
            result.result = result.result or turn.partial
            result.metrics["sub_calls"] = turn.sub_calls.made
        try:
            result.files_changed, beyond_undo = session.workspace.checkpoints.end()
            if beyond_undo:
                session.warn(f"Undo cannot take back the changes to: {one_line(', '.join(beyond_undo), 500)}")
        except StorageError as error:
            session.warn(str(error))
        if session.stored_much():
            session.warn(f"The store at {self.settings.store} has grown large. `praisonai runs prune` frees space.")
        outcome.settle(self.permissions.unanswered, session.store.redactor.text)
        if session.context.window.handover.prompts:
            ending: Json = {"status": result.status, "changed": result.files_changed[:_MOST_FILES_LOGGED]}
            ending |= {"usage": vars(usage_before + budget.usage), **({"stage": result.stage} if result.stage else {})}
            session.context.record({"type": "end", **ending})


async def off_the_event_loop(work: Callable[[CancelToken], Result]) -> Result:
    """Run blocking work on a thread. Cancelling the awaiting task cancels the work."""
    import asyncio

    cancel = CancelToken()
    try:
        return await asyncio.to_thread(work, cancel)
    finally:
        cancel.cancel()


def _as_tools(given: Iterable[Callable[..., Any]]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    for item in given:
        if not callable(item):
            raise UsageError(f"A tool must be a function, not {item!r}.")
        tool = item if isinstance(item, Tool) else Tool(item)
        if tools.setdefault(tool.name, tool).function is not tool.function:
            raise UsageError(f"Two tools are named {tool.name}.")
    return list(tools.values())


def _limits(given: bool | AutonomyConfig | Json | None, settings: Settings) -> AutonomyConfig:
    """A config object has a value for everything, so only a setting given as an argument outranks it."""
    values = {
        name: getattr(settings, name) for name in ("max_iterations", "doom_loop_threshold", "auto_escalate", "stage")
    }
    if isinstance(given, bool | dict | None):
        return as_config(AutonomyConfig, values | (given if isinstance(given, dict) else {}))
    explicit = {name: value for name, value in values.items() if settings.sources.get(name) == "option"}
    return replace(as_config(AutonomyConfig, given), **explicit)


def _execution(given: ExecutionConfig | Json | None, settings: Settings) -> ExecutionConfig:
    config = as_config(ExecutionConfig, given or {})
    return replace(config, sub_model=config.sub_model or settings.sub_model)
