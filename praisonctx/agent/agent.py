"""`Agent`, the one door through which programs and front ends reach a conversation."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from io import BufferedIOBase, RawIOBase
from pathlib import Path
from typing import Any

from praisonctx import prompts
from praisonctx.agent.attachments import Attachment, text_attachment
from praisonctx.agent.bridges import as_awaitable, as_stream, call_from_anywhere, running_event_loop
from praisonctx.agent.budget import Budget
from praisonctx.agent.conversation import Conversation
from praisonctx.agent.definition import (
    Definition,
    DefinitionFor,
    Hooks,
    read_autonomy,
    read_execution,
    read_model,
    read_tools,
)
from praisonctx.agent.event_hub import EventHub
from praisonctx.agent.loop import Loop
from praisonctx.agent.open_run import OpenRun
from praisonctx.agent.outcome import Outcome
from praisonctx.agent.services import Services
from praisonctx.agent.status import Status, status_of
from praisonctx.agent.subagent_tasks import DEFAULT_PROFILE, DelegationResult, Scheduler, Task
from praisonctx.agent.subagents import Subagents, delegate_tool_for, like_parent
from praisonctx.agent.users_command import run_users_command
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.autonomy.pipeline import EscalationPipeline
from praisonctx.cancel import CancelToken
from praisonctx.config.options import (
    PERMISSION_MODES,
    AutonomyConfig,
    ExecutionConfig,
    ManagerConfig,
    PermissionMode,
    Stage,
    require_one_of,
    require_plain_function,
    require_type,
)
from praisonctx.context.manager import ContextManager
from praisonctx.errors import UsageError
from praisonctx.events import Emit, Event, RunResult, RunStarted
from praisonctx.messages import Json
from praisonctx.models.endpoints import url_in_use
from praisonctx.models.routing import route
from praisonctx.project.project import Project
from praisonctx.runs.catalog import StoredRun
from praisonctx.tools.event_loop import EventLoop
from praisonctx.tools.tool import Middleware
from praisonctx.workspace.permissions import Approver, Rule
lazy from praisonctx.agent.answers import Schema
lazy from praisonctx.config.skills import Skill
lazy from praisonctx.workspace.undo.report import Undone

# The running prompt's entry id, for the code that it calls. Tasks keep their context, so it holds no object of ours.
_CALLING_PROMPT = ContextVar("calling_prompt", default="")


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
        mcp_servers: bool = False,
        **settings: Any,
    ) -> None:
        model = settings.pop("model", None) or llm
        if llm not in (None, model):
            raise UsageError("llm and model are the same setting. Give one of them.")
        if context is False:
            raise UsageError("context cannot be turned off, since a conversation must fit its window. Leave it out.")
        require_type("mcp_servers", mcp_servers, bool | None, "True or False")
        self.name = str(name or "agent")
        self.project = Project(
            workspace, model=model, base_url=base_url, api_key=api_key, permissions=permissions, **settings
        )
        self.workspace: Path = self.project.root
        self.settings = self.project.settings

        sorted_hooks = Hooks(hooks or ())
        self._queue = sorted_hooks.queue
        if self._queue:
            self._queue.apply_to(self.settings)
        has_autonomy, limits = read_autonomy(autonomy, self.settings)
        self._definition = Definition(
            instructions=instructions or prompts.ASSISTANT,
            tools=read_tools(tools or (), self.settings),
            hooks=sorted_hooks.middleware,
            has_autonomy=has_autonomy,
            limits=limits,
            execution=read_execution(execution, self.settings),
            model=read_model(self.settings),
        )
        events = EventHub([on_event, *sorted_hooks.listeners])
        context_config = self.settings.manager_config(None if context is True else context)
        self._services = Services(self.project, events, context_config, self._queue, mcp_servers)
        self.set_callbacks(approve)

        self._has_chosen_model = False  # by `set_model`
        self._attachments: list[Attachment] = []  # for the next prompt
        self._news: list[tuple[str, str]] = []  # what the user has done since the last prompt, each with a title
        self._loop: Loop | None = None  # of the running prompt
        self._busy = threading.Lock()
        self._enter(self._new_conversation())
        # This is for exit, and `__del__` for collection. To hold the services here would keep alive an agent
        # whose hooks refer back to it.
        weakref.finalize(self, _close_if_alive, weakref.ref(self))

    # Prompts

    def chat(self, prompt: str, files: Sequence[Attachment] = (), schema: Schema | None = None) -> str:
        """Return the answer. Anything else raises a `PraisonError`, whose `result` holds what was done."""
        return self._answer(prompt, files, schema, CancelToken()).answer()

    start = chat

    def run(
        self,
        prompt: str,
        files: Sequence[Attachment] = (),
        schema: Schema | None = None,
        on_event: Emit | None = None,
        cancel: CancelToken | None = None,
    ) -> RunResult:
        """Return the full result, of a prompt that failed too."""
        return self._answer(prompt, files, schema, cancel or CancelToken(), on_event).result

    def stream(self, prompt: str, files: Sequence[Attachment] = (), schema: Schema | None = None) -> Iterator[Event]:
        """Yield the prompt's events, ending with `RunFinished`. Leaving early cancels the prompt."""
        return as_stream(lambda on_event, cancel: self.run(prompt, files, schema, on_event, cancel))

    async def achat(self, prompt: str, files: Sequence[Attachment] = (), schema: Schema | None = None) -> str:
        """Do as `chat` does. Async tools and hooks run on the caller's event loop."""
        event_loop = running_event_loop()
        outcome = await as_awaitable(lambda cancel: self._answer(prompt, files, schema, cancel, event_loop=event_loop))
        return outcome.answer()

    def steer(self, text: str) -> bool:
        """Add the user's words to the running prompt before its next step. Return False if none is running."""
        loop = self._loop
        return loop is not None and loop.steer(text)

    def delegate(self, task: str, profile: str = DEFAULT_PROFILE, context: Any = None) -> DelegationResult:
        """Give one task to a subagent, and wait for its result."""
        tasks, scheduler = [Task(task, profile, context)], Scheduler(self.limits.delegation)
        event_loop = self._services.event_loop
        running = self._loop
        if running and running.entry_id == _CALLING_PROMPT.get():  # it may be on the loop of a caller of `achat`
            event_loop = running.event_loop
        [result] = call_from_anywhere(partial(self._delegate, tasks, scheduler, None), event_loop)
        return result

    def attach(self, *files: Attachment) -> None:
        """Send these with the next prompt, as if they were among its `files`."""
        for file in files:
            require_type(
                "An attachment", file, str | os.PathLike | BufferedIOBase | RawIOBase, "a path or a binary stream"
            )
        self._attachments += files

    def load_skill(self, skill: Skill, request: str = "") -> str:
        """Attach a skill's instructions, and return the prompt that has the model follow them."""
        self.attach(text_attachment(str(skill.path), skill.instructions().replace("$ARGUMENTS", request)))
        return prompts.FOLLOW_SKILL.format(name=skill.name, request=request).strip()

    @contextmanager
    def planning(self, task: str) -> Iterator[str]:
        """Give the prompt that asks only for a plan for `task`. Within the block, nothing can be changed."""
        had_autonomy, stage, mode = self.autonomy_enabled, self.limits.stage, self.permissions
        self.set_autonomy(True)  # plans are part of it
        self.set_stage(Stage.PLANNED)
        self.set_permissions("read-only")
        try:
            yield prompts.PLAN_ONLY.format(task=task)
        finally:
            self.set_autonomy(had_autonomy)
            self.set_stage(stage)
            self.set_permissions(mode)

    def analyze_prompt(self, prompt: str) -> set[str]:
        return EscalationPipeline.analyze_prompt(prompt)

    def get_recommended_stage(self, prompt: str) -> Stage:
        return EscalationPipeline.get_recommended_stage(prompt)

    # Between prompts

    def run_command(self, command: str, on_event: Emit | None = None, cancel: CancelToken | None = None) -> str:
        """Run a command with the user's own rights, and return its output. The next prompt tells the model of it."""
        with self._exclusively(), self._services.events.delivering(on_event):
            output = run_users_command(self._conversation, command, cancel or CancelToken())
        self._news.append(("a command that the user ran", f"$ {self._services.redactor.written(command)}\n{output}"))
        return output

    def diff(self) -> str:
        """Return what `undo` would take back, as a unified diff with its secrets redacted."""
        return self.redact(self._conversation.run.history().diff())

    def undo(self, redo: bool = False, *, dry_run: bool = False, keep: Iterable[str] = ()) -> Undone | None:
        """Take back this conversation's latest prompt that changed files, and stop its jobs. `redo` reverses that.

        The paths in `keep` stay as they are. Return None if there is nothing to do.
        """
        conversation = self._conversation
        with self._while_idle():
            history = conversation.run.history()
            checkpoint = None if redo or dry_run else history.next_to_undo()
            stopped = conversation.jobs.stop_those_of(checkpoint) if checkpoint else []
            undone = history.undo(redo, dry_run, [self.workspace / path for path in keep])
        if undone and not dry_run:
            undone.stopped_jobs = stopped
            self._news.append(("what the user did", str(undone)))
        return undone

    def compact(self, keep: str = "", on_event: Emit | None = None) -> bool:
        """Archive all but the latest step, and return whether there was anything. `keep` stays, word for word."""
        require_type("keep", keep, str, "text")
        with self._exclusively(), self._services.events.delivering(on_event):
            return self.context_manager.compact(keep)

    def list_runs(self) -> list[StoredRun]:
        """Return this workspace's stored runs, most recently used first."""
        return self.project.list_runs()

    def resume(self, run: StoredRun | str | None = None) -> None:
        """Go on with a stored run, which an id or a part of one can name, or else the latest in this workspace."""
        stored = run if isinstance(run, StoredRun) else self.project.find_run(run)
        if stored.id == self.run_id:
            return
        with self._while_idle():
            conversation = self._new_conversation(stored)
            conversation.resume(self._conversation.model_choice if self._has_chosen_model else None)
            self._replace(conversation)

    def reset(self) -> None:
        """Start a new conversation, with the same model and endpoint."""
        with self._while_idle():
            conversation = self._new_conversation()
            conversation.model_choice = self._conversation.model_choice
            self._replace(conversation)
            self._attachments.clear()
            self._news.clear()

    def close(self) -> None:
        """End the jobs, the sandbox and the MCP servers, and release the run. This also happens at exit."""
        self._conversation.close()
        self._services.close()

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_conversation") and not sys.is_finalizing():  # the constructor may have raised
            self.close()

    # Changing how it works

    def set_model(self, name: str) -> None:
        """Use this model from the next step on. If it cannot be used, raise `UsageError` and change nothing."""
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"A model's name must be text, not {name!r}.")
        self._conversation.switch_model(name)
        self._has_chosen_model = True

    def set_permissions(self, mode: PermissionMode) -> None:
        require_one_of("permissions", mode, *PERMISSION_MODES)
        self._services.permissions.mode = mode

    def remove_rule(self, rule: Rule | str) -> list[Rule]:
        """Remove a rule, and return it as each source had it. A saved one is gone for good, others for this agent."""
        require_type("rule", rule, Rule | str, "a Rule or its text")
        return self._services.permissions.remove(rule)

    def set_stage(self, stage: str | None) -> None:
        """While autonomy is on, hold every prompt at this stage or, with None, let each have its own."""
        if stage is not None:
            require_one_of("stage", stage, *Stage)
            stage = Stage(stage).value
        self.limits.stage = stage

    def set_autonomy(self, enabled: bool) -> None:
        """Turn stages, plans and subagents on or off, from the next prompt on."""
        require_type("enabled", enabled, bool, "True or False")
        self._definition.has_autonomy = enabled

    def set_callbacks(self, approve: Approver | None = None, on_stuck: Callable[[str], bool] | None = None) -> None:
        """Replace both callbacks. `on_stuck` gets the reason, and returns whether a model in a loop may go on."""
        require_plain_function("approve", approve)
        require_plain_function("on_stuck", on_stuck)
        self._services.permissions.approver = approve
        self._services.on_stuck = on_stuck

    def warm_up(self) -> None:
        """Start to load what the model needs, so that the first prompt waits less."""
        self._conversation.model().warm_up()

    # Looking at it

    @property
    def run_id(self) -> str:
        return self._conversation.run.id

    @property
    def model(self) -> str:
        """The name of the model in use. With none to be had, this raises a `UsageError` that says how to get one."""
        return route(self._conversation.model_choice.config()).name

    @property
    def base_url(self) -> str | None:
        """The URL of the model's server, or None for a provider's usual one and for the embedded model."""
        url, _ = url_in_use(self._conversation.model_choice.config())
        return url or None

    @property
    def permissions(self) -> PermissionMode:
        return self._services.permissions.mode

    @property
    def limits(self) -> AutonomyConfig:
        """The limits of each prompt, which hold without autonomy too."""
        return self._definition.limits

    @property
    def autonomy_enabled(self) -> bool:
        return self._definition.has_autonomy

    @property
    def autonomy_config(self) -> AutonomyConfig | None:
        return self.limits if self.autonomy_enabled else None

    @property
    def context_manager(self) -> ContextManager:
        return self._conversation.context

    @property
    def store(self) -> FileSystemArtifactStore:
        return self._conversation.store

    def status(self) -> Status:
        """Return where the conversation stands."""
        return status_of(self._conversation)

    def list_rules(self) -> list[Rule]:
        """Return the rules in force, those that allow first."""
        return self._services.permissions.listed()

    def redact(self, text: str) -> str:
        """Return `text` with its secrets hidden, as they are in a tool's output."""
        return self._services.redactor.text(text)

    def take_events(self) -> list[Event]:
        """Return the events, such as warnings about settings, that would otherwise wait for the next prompt."""
        return self._services.events.take_held()

    def _answer(
        self,
        text: str,
        files: Sequence[Attachment],
        schema: Schema | None,
        cancel: CancelToken,
        on_event: Emit | None = None,
        event_loop: EventLoop | None = None,
    ) -> Outcome:
        conversation, services = self._conversation, self._services
        outcome = Outcome(conversation)
        event_loop = event_loop or services.event_loop
        with self._exclusively(), services.events.delivering(outcome.count, on_event):
            budget = self._new_budget()
            loop = Loop(conversation, budget, cancel, event_loop, delegate_tool_for(conversation, budget, event_loop))
            with outcome.recording(text, loop, cancel):
                if not text.strip():
                    raise UsageError("The prompt is empty.")
                conversation.emit(RunStarted(self.run_id, conversation.model().name))
                outcome.result.result = self._run_loop(loop, text, files, schema)
        return outcome

    def _run_loop(self, loop: Loop, text: str, files: Sequence[Attachment], schema: Schema | None) -> str:
        """Run the prompt with all that was waiting for it, and let `steer` reach it meanwhile."""
        news = [text_attachment(title, report) for title, report in [*self._conversation.news(), *self._news]]
        attached, self._attachments = self._attachments, []
        self._loop = loop
        outer_prompt = _CALLING_PROMPT.set(loop.entry_id)
        try:
            return loop.run(text, [*news, *attached, *files], schema)
        finally:
            _CALLING_PROMPT.reset(outer_prompt)
            self._loop = None
            if loop.has_recorded_prompt:  # else the model has not heard them yet
                self._news.clear()

    def _delegate(
        self,
        tasks: list[Task],
        scheduler: Scheduler,
        definition_for: DefinitionFor | None,
        event_loop: EventLoop,
        cancel: CancelToken,
    ) -> list[DelegationResult]:
        """Run subagents for a program. Several such calls may overlap, and within a prompt they count towards it."""
        conversation, loop = self._conversation, self._loop
        budget = loop.budget if loop else self._new_budget()
        subagents = Subagents(conversation, definition_for or like_parent(conversation), budget, scheduler, event_loop)
        title = "; ".join(task.objective for task in tasks)
        with self._services.events.delivering(apart=True), conversation.run.checkpoint(title):
            return subagents.run(tasks, cancel)

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise UsageError("This agent is busy with a prompt. Use one Agent for each conversation.")
        try:
            yield
        finally:
            self._busy.release()

    @contextmanager
    def _while_idle(self) -> Iterator[None]:
        """Do as `_exclusively`, for work that cannot go on beside a program's subagents either."""
        with self._exclusively():
            if self._conversation.run.is_recording:
                raise UsageError("This agent is busy with subagents. Wait until they have returned.")
            yield

    def _new_budget(self) -> Budget:
        return Budget(self.limits.max_iterations, self.settings.max_cost)

    def _new_conversation(self, stored: StoredRun | None = None) -> Conversation:
        return Conversation(OpenRun(self._services, self.name, stored), self._definition)

    def _replace(self, conversation: Conversation) -> None:
        self._conversation.close()
        self._enter(conversation)

    def _enter(self, conversation: Conversation) -> None:
        self._conversation = conversation
        conversation.run.keep_fingerprints()
        if self._queue:  # so that the setup's own store opens this conversation's `history` and `terminal`
            self._queue.store.live = conversation.store.live


def _close_if_alive(reference: weakref.ref[Agent]) -> None:
    if agent := reference():
        agent.close()
