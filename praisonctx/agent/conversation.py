"""One conversation with a model: the user's, or a subagent's."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from praisonctx.agent.definition import Definition
from praisonctx.agent.model_choice import ModelChoice
from praisonctx.agent.open_run import OpenRun
from praisonctx.artifacts.history import write_history
from praisonctx.cancel import CancelToken
from praisonctx.config.defaults import Defaults
from praisonctx.context.manager import ContextManager
from praisonctx.context.printouts import Printouts
from praisonctx.errors import ToolError, UsageError
from praisonctx.events import Event
from praisonctx.models.endpoints import describe
from praisonctx.runs.entries import Setup
from praisonctx.runs.transcript import messages_in, transcript
from praisonctx.tools.interpreter import AskModel, Interpreter
from praisonctx.tools.jobs import Jobs
from praisonctx.tools.repeated_reads import RepeatedReads
from praisonctx.tools.tool import ToolContext
from praisonctx.workspace.workspace import Workspace
lazy from praisonctx.agent.resuming import choice_for_resumed
lazy from praisonctx.models.model import Model

_FIELDS_TO_REDACT = {
    "tool_started": "arguments",
    "plan": "steps",
    "stage": "reason",
    "subagent": "objective",
    "notice": "message",
}


def _no_model(prompts: list[str]) -> list[str]:
    raise ToolError("There is no model to ask outside a run.")


class Conversation:
    """Holds what lasts from one prompt to the next: the window, the files seen, the jobs and the Python variables.

    A subagent's has a `parent` and a `name`. Its log stays in memory, and it never has more rights than its parent.
    """

    def __init__(
        self,
        run: OpenRun,
        definition: Definition,
        parent: Conversation | None = None,
        name: str = "",
        read_only: bool = False,
    ) -> None:
        self.run = run
        self.services = run.services
        self.definition = definition
        self.parent = parent
        self.name = name

        self.model_choice: ModelChoice = ModelChoice(definition.model or self.services.settings.model_config())
        if parent and definition.model is None:
            self.model_choice = parent.model_choice

        self.store = run.new_store()
        self._has_written_history = False
        if parent:
            self.store.live.update(parent.store.live)
        if parent or self.services.keeps_history:
            self.store.live["history"] = self._write_history

        if parent and parent.workspace.read_only:
            read_only = True
        self.workspace: Workspace = Workspace(run.workspace, read_only)
        on_cut_off = run.terminal.add_interrupted if run.terminal else None
        parents_printouts = parent.printouts if parent else None
        self.printouts: Printouts = Printouts(self.store, run.log, on_cut_off, parents_printouts, name)
        self.jobs = Jobs(self.store)
        self.interpreter = Interpreter(self.workspace, self.store, definition.execution.timeout)
        self.context = ContextManager(
            self.services.context_config,
            self.store,
            log=None if parent else run.log,
            model_window=self._window_size,
            emit=self.emit,
            name=name,
            printouts=self.printouts,
        )
        self.repeated_reads = RepeatedReads(self.context.window)

    def resume(self, chosen: ModelChoice | None) -> None:
        """Become the writer of the run's stored log, and take up its window and, unless one is `chosen`, its model."""
        log = self.run.log
        assert log
        try:
            self.context.replay(log.resume())
            self.model_choice = choice_for_resumed(self.context.window, self.services.settings, chosen)
        except BaseException:
            log.close()
            raise
        self.run.keep_fingerprints()  # first, so that what was left on disk is redacted with them
        self.printouts.restore()
        self.jobs.restore(self.printouts.earlier_jobs)
        self.context.answer_open_calls()

    def news(self) -> list[tuple[str, str]]:
        """Return what the next prompt must tell of commands that were cut off, each with a title."""
        return self.printouts.news(partial(self.context.allowance, "shell"))

    def model(self, name: str | None = None) -> Model:
        """Return the model with this name, by default the conversation's own."""
        return self.services.model(self.model_choice.config(name))

    @property
    def has_embedded_model(self) -> bool:
        """Whether the model is the embedded one, whose bytes cost nothing, and which needs its tools spelled out."""
        return self.model().route.way == "embedded"

    def switch_model(self, name: str) -> None:
        self.model(name)  # a name that leads nowhere raises here, before anything changes
        self.model_choice = self.model_choice._replace(name=name)
        self.context.forget_model()
        if self.context.window.handover.prompts:  # the user may leave before the next one
            self.record_model()

    def record_model(self) -> None:
        """Note in the log which model is in use and where it is, if either has changed."""
        model, window = self.model(), self.context.window
        endpoint = describe(model.config)
        if (model.name, endpoint) != (window.model, window.endpoint):
            self.context.record(Setup(model.name, endpoint))

    def emit(self, event: Event) -> None:
        event = self._without_secrets(event)
        self.services.events.emit(replace(event, agent=self.name) if self.name else event)

    def tool_context(
        self, tool_name: str, cancel: CancelToken, *, call_id: str = "", calls: int = 1, ask_model: AskModel = _no_model
    ) -> ToolContext:
        """Return what one call may use. It shares the window's room with the other `calls` of its step."""
        return ToolContext(
            call_id=call_id,
            tool_name=tool_name,
            allowance=self.context.allowance(tool_name, calls),
            cancel=cancel,
            emit=self.emit,
            workspace=self.workspace,
            store=self.store,
            printouts=self.printouts,
            jobs=self.jobs,
            interpreter=self.interpreter,
            ask_model=ask_model,
            sees_images=lambda: self.model().sees_images,
            request=self.context.window.handover.request_text,
        )

    def transcript(self) -> str:
        return "".join(transcript(messages_in(self.context.log.entries())))

    def close(self) -> None:
        """End its jobs and its Python. The user's conversation takes the run's sandbox and log with it."""
        self.interpreter.close()
        self.jobs.close()
        if self._has_written_history:  # else the file may be that of an agent that has resumed the run
            self._has_written_history = False
            with suppress(OSError):
                self._history_file.unlink()
        if self.parent is None:
            self.run.close()

    def _without_secrets(self, event: Event) -> Event:
        """Return the event redacted. A result is already, and the model's own words reach the user as they are."""
        if field := _FIELDS_TO_REDACT.get(event.type):
            return replace(event, **{field: self.services.redactor.json(getattr(event, field))})
        return event

    def _window_size(self) -> int:
        try:
            return self.model().window
        except UsageError:  # no model is set, which matters only once there is a prompt
            return self.model_choice.config().context_window or Defaults.context_window

    @property
    def _history_file(self) -> Path:
        return self.store.folder / f"history{self.name}.md"

    def _write_history(self) -> Path:
        self._has_written_history = True
        return write_history(self._history_file, self.context.log.entries(), self.store)
