"""Running subagents. Each is a new conversation in its parent's run, with a loop of its own."""

from contextlib import closing, nullcontext, suppress
from dataclasses import replace

from praisonctx import prompts
from praisonctx.agent.attachments import text_attachment
from praisonctx.agent.budget import Budget
from praisonctx.agent.conversation import Conversation
from praisonctx.agent.definition import Definition, DefinitionFor, SubagentTool
from praisonctx.agent.loop import Loop
from praisonctx.agent.refusals import error_to_report
from praisonctx.agent.subagent_tasks import (
    DELEGATE,
    PROFILES,
    DelegationResult,
    Profile,
    Scheduler,
    Task,
    delegate_tool,
)
from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.cancel import CancelToken
from praisonctx.context.tokens import Allowance
from praisonctx.errors import Interrupted, PraisonError, StorageError
from praisonctx.events import Subagent
from praisonctx.text import byte_size, clip
from praisonctx.tools.event_loop import EventLoop
from praisonctx.tools.tool import Tool, ToolContext

_LONGEST_ANSWER = 6000  # bytes
_SHORTEST_ANSWER = 200  # bytes that an answer keeps, however many share the room
_FEWEST_BYTES_PER_TOKEN = 2
_ANSWER_WAS_CUT = "\n[The whole answer ends the transcript.]"


class Subagents:
    """Starts subagents for one conversation. `definition_for` gives the definition that each is derived from."""

    def __init__(
        self,
        parent: Conversation,
        definition_for: DefinitionFor,
        budget: Budget,
        scheduler: Scheduler,
        event_loop: EventLoop,
    ) -> None:
        self._parent = parent
        self._definition_for = definition_for
        self._budget = budget
        self._scheduler = scheduler
        self._event_loop = event_loop

    def tool(self) -> Tool:
        def run(tasks: list[Task], context: ToolContext) -> list[DelegationResult]:
            return self.run(tasks, context.cancel, _answer_room(context.allowance, len(tasks)))

        return delegate_tool(run)

    def run(self, tasks: list[Task], cancel: CancelToken, answer_room: int = _LONGEST_ANSWER) -> list[DelegationResult]:
        """Run the tasks side by side, and return their results with each answer cut to `answer_room` bytes."""
        is_subagent = self._parent.parent is not None
        with self._scheduler.lending_slot() if is_subagent else nullcontext():
            results = self._scheduler.run(tasks, self._spawn, cancel)
        for result in results:
            if byte_size(result.result) > answer_room:
                result.result = clip(result.result, answer_room - len(_ANSWER_WAS_CUT)) + _ANSWER_WAS_CUT
        return results

    def _spawn(self, task: Task, name: str, cancel: CancelToken) -> DelegationResult:
        profile, limits = PROFILES[task.profile], self._scheduler.config
        definition = _derived(self._definition_for(task.profile), profile)
        conversation = Conversation(self._parent.run, definition, self._parent, name, profile.read_only)
        budget = Budget(limits.max_steps_per_subagent, max_tokens=limits.max_tokens_per_subagent, parent=self._budget)
        delegate = None
        if limits.allow_nested_delegation:
            delegate = Subagents(conversation, self._definition_for, budget, self._scheduler, self._event_loop).tool()
        loop = Loop(conversation, budget, cancel, self._event_loop, delegate)

        conversation.emit(Subagent(task.objective, "running"))
        result = DelegationResult(task.profile, task.objective)
        error = None
        with closing(conversation):
            try:
                result.result = loop.run(task.objective, [text_attachment("context", task.context_text)])
            except Interrupted:
                raise
            except PraisonError as failure:
                result.result, error = loop.latest_text, failure
            finally:
                result.transcript = _store_transcript(conversation)

        unanswered = conversation.workspace.unanswered
        self._parent.workspace.unanswered.extend(unanswered)
        error = error_to_report(error, unanswered)
        if error:
            result.error = conversation.services.redactor.text(str(error))
        result.steps = budget.steps
        result.usage = budget.usage
        result.files_changed = list(loop.files_changed)
        conversation.emit(Subagent(task.objective, error.status if error else "done"))
        return result


def delegate_tool_for(conversation: Conversation, budget: Budget, event_loop: EventLoop) -> Tool | None:
    """Return the `delegate` tool for one of the user's prompts, or None if we are to give it none."""
    definition = conversation.definition
    own = {tool.name: tool for tool in definition.tools}.get(DELEGATE)
    if isinstance(own, SubagentTool):
        definition_for = own.definition_for or like_parent(conversation)
    elif own is None and definition.has_autonomy:
        definition_for = like_parent(conversation)
    else:
        return None
    return Subagents(conversation, definition_for, budget, Scheduler(definition.limits.delegation), event_loop).tool()


def like_parent(parent: Conversation) -> DefinitionFor:
    """Return the usual source of definitions, which makes each subagent like its parent, with the same model."""
    return lambda profile: replace(parent.definition, model=None)


def _derived(base: Definition, profile: Profile) -> Definition:
    tools = [tool for tool in base.tools if tool.name != DELEGATE]
    if profile.read_only:
        tools = [tool for tool in tools if tool.effect != "edit"]
    instructions = f"{base.instructions}\n{prompts.SUBAGENT.format(role=profile.role)}"
    return replace(base, instructions=instructions, tools=tools, has_autonomy=False)


def _answer_room(allowance: Allowance, answers: int) -> int:
    """Return the bytes that each answer may take, so that together they fit one tool result."""
    total = min(allowance.max_bytes, allowance.max_tokens * _FEWEST_BYTES_PER_TOKEN)
    share = total // max(answers, 1)
    return max(min(share, _LONGEST_ANSWER), _SHORTEST_ANSWER)


def _store_transcript(conversation: Conversation) -> str | None:
    name = conversation.name
    with suppress(StorageError):
        metadata = ArtifactMetadata(f"{name}-transcript", tool_name=DELEGATE, agent_id=name, mime_type="text/markdown")
        return conversation.store.store(conversation.transcript(), metadata).id
    return None
