"""The agent: the one place that wires the parts together."""

from __future__ import annotations

import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from praisonctx import prompts
from praisonctx.agent.attachments import Attachment
from praisonctx.agent.delegator import DelegationResult, Delegator, Task
from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.agent.role import Role, execution_from, limits_from, tools_from
from praisonctx.agent.run import Run
from praisonctx.agent.session import Session
from praisonctx.agent.subagents import Subagents
from praisonctx.autonomy.pipeline import EscalationPipeline
from praisonctx.cancel import CancelToken
from praisonctx.config.options import (
    AutonomyConfig,
    ExecutionConfig,
    ManagerConfig,
    PermissionMode,
    Stage,
    as_config,
)
from praisonctx.config.settings import load_settings
from praisonctx.errors import UsageError
from praisonctx.events import Emit, Event, RunFinished, RunResult
from praisonctx.messages import Json
from praisonctx.runs.catalog import StoredRun, find_run
from praisonctx.text import one_line
from praisonctx.tools.tool import Middleware
from praisonctx.workspace.permissions import Approver, Permissions

if TYPE_CHECKING:
    from praisonctx.context.manager import ContextManager

Result = TypeVar("Result")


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
            instructions or prompts.ASSISTANT,
            tools_from(tools or ()),
            [hook for hook in hooks if callable(hook) and hook is not self._queue],
            limits_from(autonomy, self.settings),
            execution_from(execution, self.settings),
            staged=autonomy not in (None, False),
            settings=self.settings,
        )
        self._budgets = self.settings.manager_config(
            as_config(ManagerConfig, {} if isinstance(context, bool | None) else context)
        )
        self._listeners = [
            listener for listener in (on_event, *(getattr(hook, "on_event", None) for hook in hooks)) if listener
        ]
        self._run: Run | None = None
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
        return self._prompt(prompt, files, schema, None, CancelToken()).answer()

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
        return self._prompt(prompt, files, schema, on_event, cancel or CancelToken()).outcome.result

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
            return await off_the_event_loop(lambda cancel: self._prompt(prompt, files, schema, None, cancel).answer())
        finally:
            loop.callers = None

    def steer(self, text: str) -> bool:
        """Add the user's words to the running prompt before its next step. False if none is running."""
        turn = self._run and self._run.turn
        if turn:
            turn.steering.append(text)
        return bool(turn)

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
        run = self._run or Run(self.session, self.role, self._listeners, cancel)
        if not self._run:  # several such calls may overlap, so none of them ends the checkpoint
            self.session.listen(run.outcome)
            self.session.workspace.checkpoints.begin(one_line(tasks[0].objective) if tasks else "")
        return Subagents(self.session, self.role, run.budget, delegator, cancel, role_for).run(tasks)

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
        session = Session(
            self.workspace, settings, self.permissions, self._budgets, config, self.name, stored, **records
        )
        if hasattr(self, "session"):
            session.chosen_model = self.session.chosen_model or session.chosen_model
            self.close()
        self.session: Session = session
        self._close_session = weakref.finalize(self, session.close)
        if given:
            given.store.live = session.store.live

    def _prompt(
        self, text: str, files: Sequence[Attachment], schema: Json | None, on_event: Emit | None, cancel: CancelToken
    ) -> Run:
        if not self._busy.acquire(blocking=False):
            raise UsageError("This agent is busy with a prompt. Use one Agent for each conversation.")
        try:
            self._run = run = Run(self.session, self.role, [*self._listeners, *filter(None, [on_event])], cancel)
            run.prompt(text, files, schema)
            return run
        finally:
            self._run = None
            self._busy.release()


async def off_the_event_loop(work: Callable[[CancelToken], Result]) -> Result:
    """Run blocking work on a thread. Cancelling the awaiting task cancels the work."""
    import asyncio

    cancel = CancelToken()
    try:
        return await asyncio.to_thread(work, cancel)
    finally:
        cancel.cancel()
