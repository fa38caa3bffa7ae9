"""Answering one prompt: ask the model, run its calls, repeat."""

import glob
import threading
from collections.abc import Sequence
from contextlib import nullcontext

from praisonctx import prompts
from praisonctx.agent.attachments import Attachment, attach_all
from praisonctx.agent.briefing import brief, has_had_tools
from praisonctx.agent.budget import Budget
from praisonctx.agent.conversation import Conversation
from praisonctx.agent.subcalls import SubCalls
from praisonctx.autonomy.loops import LoopGuard
from praisonctx.autonomy.pipeline import EscalationPipeline, escalate
from praisonctx.autonomy.plan import plan_tool
from praisonctx.cancel import CancelToken
from praisonctx.config.options import Stage
from praisonctx.context.window import Window
from praisonctx.errors import ContextOverflowError, LimitError, LoopError, StaleReasoningError
from praisonctx.events import Notice, StepFinished
from praisonctx.messages import AssistantMessage, Json, Reply, ToolCall
from praisonctx.runs.entries import MOST_FILES_LOGGED, Note, Prompt, ReasoningDropped, ToolResult, new_entry_id
from praisonctx.tools.builtin.artifacts import ARTIFACT_TOOLS
from praisonctx.tools.builtin.code import execute_code
from praisonctx.tools.builtin.web import hosts_named_in
from praisonctx.tools.event_loop import EventLoop
from praisonctx.tools.menus import offered
from praisonctx.tools.tool import Middleware, Tool, ToolContext
from praisonctx.tools.toolbox import Toolbox, refuse_denied_tools
from praisonctx.workspace.permissions import PROMPT, Rule
lazy from praisonctx.agent.answers import AnswerSchema, Schema

_MOST_CONTINUATIONS = 3  # of one answer that the output limit cuts off
# With autonomy, the threshold is exact. Without, a call that is harmless to repeat may repeat this much more often.
_IDEMPOTENT_FACTOR = 2


class Loop:
    """Holds what lasts for one prompt, in the user's conversation or a subagent's. `run` is called once."""

    def __init__(
        self,
        conversation: Conversation,
        budget: Budget,
        cancel: CancelToken,
        event_loop: EventLoop,
        delegate: Tool | None,
    ) -> None:
        self.budget = budget
        self.event_loop = event_loop
        self.entry_id = new_entry_id()  # of the prompt's entry in the log
        self.has_recorded_prompt = False
        self.latest_text = ""  # the last that the model said, which is all there is of an answer if it is stopped
        self.files_changed: dict[str, None] = {}  # by its calls, in order
        self.sub_calls = SubCalls(conversation, budget, cancel)
        self._conversation = conversation
        self._context = conversation.context
        self._cancel = cancel
        self._schema: AnswerSchema | None = None
        self._instructions_are_current = False
        self._steering: list[str] = []
        self._is_over = False
        self._steering_lock = threading.Lock()

        definition = conversation.definition
        self._tools = _tools_of(conversation, delegate)
        self._stages = EscalationPipeline(definition.limits, conversation.emit) if definition.has_autonomy else None
        self._guard = LoopGuard(
            definition.limits.doom_loop_threshold,
            idempotent_factor=1 if definition.has_autonomy else _IDEMPOTENT_FACTOR,
            revision=lambda: conversation.run.checkpoints.revision,
        )
        self._toolbox = self._new_toolbox()

    def run(self, text: str, files: Sequence[Attachment] = (), schema: Schema | None = None) -> str:
        """Return the model's answer, or raise the `PraisonError` that stopped it."""
        if schema is not None:
            self._schema = AnswerSchema(schema)
        try:
            self._add_prompt(text, files)
            answer = self._work_until_answered()
        except LoopError as error:
            if error.partial:
                self.latest_text = error.partial
                self._conversation.emit(Notice("loop", str(error)))
            raise
        finally:
            self._context.answer_open_calls()
            self._is_over = True
            self._record_steering()  # so that the next prompt has what was typed before an interruption
        return self._schema.as_json(answer) if self._schema else answer

    def steer(self, text: str) -> bool:
        """Add the user's words before the next step, from any thread. Return False if there will be none."""
        with self._steering_lock:
            if self._is_over:
                return False
            self._steering.append(text)
            return True

    def _work_until_answered(self) -> str:
        cut_off: list[str] = []  # the earlier pieces of an answer that did not fit the model's output limit
        while True:
            reply = self._ask()
            message = reply.message
            self.latest_text = "".join([*cut_off, message.text]).strip() or self.latest_text
            if reply.truncated and not message.calls:
                cut_off.append(message.text)
                if len(cut_off) > _MOST_CONTINUATIONS:
                    raise LimitError("The model's output limit kept cutting its answer off.")
                self._context.record(Note(prompts.CONTINUE))
                continue
            cut_off.clear()
            if message.calls:
                self._run_calls(message.calls)
            elif self._steering:  # the user has said more, so this is not the answer yet
                continue
            elif correction := self._correction(self.latest_text):
                self._context.record(Note(correction))
            elif self._stop_unless_steered():
                return self.latest_text

    def _stop_unless_steered(self) -> bool:
        """Refuse further steering and return True, unless some has come since the last look."""
        with self._steering_lock:
            self._is_over = not self._steering
            return self._is_over

    def _add_prompt(self, text: str, files: Sequence[Attachment]) -> None:
        redactor = self._conversation.services.redactor
        redactor.written(text)  # first, so that the attachments do not show what it hides
        attached = attach_all(files, self._conversation, self._cancel)
        entry = Prompt(text, attached.text, attached.images, id=self.entry_id)
        guidance = []
        if self._stages:
            window = self._context.window
            entry.stage = self._stages.begin(text, window.stage, bool(attached.text), _last_answer(window)).value
            guidance.append(self._stages.guidance())
        if self._schema:
            guidance.append(redactor.written(self._schema.guidance))
        entry.guidance = "\n".join(part for part in guidance if part)
        self._conversation.record_model()
        self._context.instruct("agent", redactor.written(self._conversation.definition.instructions))
        self._update_instructions()
        self._record_prompt(entry)
        self.has_recorded_prompt = True

    def _record_prompt(self, entry: Prompt) -> None:
        if self._conversation.parent is None:  # a subagent's prompt is the model's writing, not the user's
            rules = [Rule("allow", f"fetch:{glob.escape(host)}", PROMPT) for host in hosts_named_in(entry.text)]
            self._conversation.services.permissions.add(rules)
        self._guard.hear(entry.text)
        self._context.record(entry)

    def _record_steering(self) -> None:
        with self._steering_lock:
            texts, self._steering = self._steering, []
        for text in texts:
            self._record_prompt(Prompt(text, steering=True))

    def _ask(self) -> Reply:
        """Take one step: send the window to the model, and add its reply."""
        self._cancel.check()
        self._update_instructions()
        self._record_steering()
        is_shown = self._conversation.parent is None
        with self._conversation.workspace.questions.holding_back() if is_shown else nullcontext():
            reply = self._complete(self._offered_tools())
        self.budget.spend(reply.usage)
        self._context.add_reply(reply)
        self._conversation.emit(StepFinished(reply.message.text.strip(), len(reply.message.calls), reply.usage))
        return reply

    def _complete(self, tools: list[Json]) -> Reply:
        """Return the model's reply. A request that is too long or has stale reasoning is changed and sent again."""
        model, emit = self._conversation.model(), self._conversation.emit
        request = self._context.request(tools)
        self.budget.take_step()
        has_shrunk = has_dropped_reasoning = False
        while True:
            try:
                return model.complete(request, emit, self._cancel)
            except ContextOverflowError as error:
                if has_shrunk:
                    raise
                has_shrunk = True
                emit(Notice("retry", "The provider finds the request too long. Making room and trying again."))
                self._context.shrink(error.window)
            except StaleReasoningError:
                if has_dropped_reasoning:
                    raise
                has_dropped_reasoning = True
                emit(Notice("info", "Dropped the model's earlier reasoning, which the provider no longer takes."))
                self._context.record(ReasoningDropped())
            request = self._context.request(tools)

    def _run_calls(self, written: tuple[ToolCall, ...]) -> None:
        calls = [self._toolbox.meant(call) for call in written]
        self._guard.tracker.begin_reply()

        def context_for(call: ToolCall) -> ToolContext:
            return self._conversation.tool_context(
                call.name, self._cancel, call_id=call.id, calls=len(calls), ask_model=self.sub_calls.ask
            )

        for call, response in zip(calls, self._toolbox.run(calls, context_for), strict=True):
            paths = [str(path) for path in response.changed]
            self.files_changed.update(dict.fromkeys(paths))
            result = ToolResult(call.id, call.name, response.result, tuple(response.images), response.failed)
            result.changed = tuple(self._conversation.workspace.worth_naming(paths)[:MOST_FILES_LOGGED])
            result.same_as = response.same_as
            self._context.record(result)
        if reason := self._guard.stuck:
            if not self._may_go_on(reason):
                raise LoopError(f"Stopped in a loop: {reason}")
            self._guard.forgive()

    def _may_go_on(self, reason: str) -> bool:
        """Ask the user whether a model in a loop may go on. A subagent never may."""
        on_stuck = self._conversation.services.on_stuck
        if on_stuck is None or self._conversation.parent:
            return False
        return on_stuck(reason)

    def _correction(self, answer: str) -> str:
        """Return what the model must be told because its answer cannot stand yet, if anything."""
        if self._stages and self.budget.steps_left and (reminder := self._stages.reminder()):
            return reminder
        return self._schema.correction(answer) if self._schema else ""

    @property
    def _withholds_tools(self) -> bool:
        """Whether the model gets only `escalate`. Once it has had other tools they stay, or the cache would be lost."""
        if self._stages is None or self._stages.stage is not Stage.DIRECT:
            return False
        return not has_had_tools(self._conversation)

    def _update_instructions(self) -> None:
        """Bring the instructions up to date, once in a prompt and only for a model that has tools."""
        if not self._withholds_tools and not self._instructions_are_current:
            self._instructions_are_current = True
            brief(self._conversation, self._tools)

    def _offered_tools(self) -> list[Json]:
        if self._withholds_tools:
            return [escalate.schema] if self._stages and self._stages.can_climb else []
        if self._conversation.has_embedded_model:
            return [tool.schema for tool in self._tools.values()]
        return offered(self._tools)

    def _new_toolbox(self) -> Toolbox:
        conversation = self._conversation
        tools = list(self._tools.values())
        middleware: list[Middleware] = [conversation.repeated_reads, self._guard]
        if self._stages:
            tools.append(escalate)
            middleware.append(self._stages)
        middleware += conversation.definition.hooks
        middleware.append(refuse_denied_tools)  # last, since a hook can send a call to another tool
        return Toolbox(tools, self.event_loop, middleware, conversation.run.terminal)


def _last_answer(window: Window) -> str:
    replies = (item.message for item in reversed(window.items) if isinstance(item.message, AssistantMessage))
    return next((reply.text for reply in replies), "")


def _tools_of(conversation: Conversation, delegate: Tool | None) -> dict[str, Tool]:
    """Return the agent's own tools by name, followed by those that we add, unless it has one of the same name."""
    definition, mcp = conversation.definition, conversation.services.mcp
    tools = {tool.name: tool for tool in definition.tools}
    added = list(mcp.tools) if mcp else []
    if definition.execution.code_execution:
        added.append(execute_code)
    if definition.has_autonomy:
        added.append(plan_tool(conversation.context.record))
    for tool in added:
        tools.setdefault(tool.name, tool)
    if delegate:
        tools[delegate.name] = delegate
    for tool in ARTIFACT_TOOLS:
        tools.setdefault(tool.name, tool)
    return tools
