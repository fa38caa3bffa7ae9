"""Ask the model, run its calls, repeat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from praisonctx import prompts
from praisonctx.agent.budget import Budget
from praisonctx.autonomy.loops import LoopGuard
from praisonctx.cancel import CancelToken
from praisonctx.context.manager import ContextManager
from praisonctx.errors import ContextOverflowError, LimitError, LoopError, StaleReasoningError
from praisonctx.events import Emit, Notice, StepFinished
from praisonctx.messages import Json, Reply, ToolCall, ToolMessage
from praisonctx.runs.entries import result_entry
from praisonctx.tools.tool import ToolContext
from praisonctx.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from praisonctx.models.model import Model

_MOST_CONTINUATIONS = 3


@dataclass
class Loop:
    model: Model
    context: ContextManager
    toolbox: Toolbox
    guard: LoopGuard
    budget: Budget
    emit: Emit
    cancel: CancelToken
    before_step: Callable[[], list[Json]]  # gives the tools to offer
    call_context: Callable[[ToolCall, int], ToolContext]
    objection: Callable[[str], bool]  # to an answer; if so, it has told the model why
    may_go_on: Callable[[str], bool]  # asked when the model is stuck
    text: str = ""  # the latest that the model has said

    def run(self) -> str:
        pieces: list[str] = []  # of an answer that the output limit keeps cutting
        while True:
            reply = self._ask()
            message = reply.message
            self.text = "".join([*pieces, message.text]).strip() or self.text
            pieces = [*pieces, message.text] if reply.truncated and not message.calls else []
            if message.calls:
                self._run(message.calls)
            elif len(pieces) > _MOST_CONTINUATIONS:
                raise LimitError("The model's output limit kept cutting its answer off.")
            elif pieces:
                self.context.add_note(prompts.CONTINUE)
            elif not self.objection(self.text):
                return self.text

    def _ask(self) -> Reply:
        self.cancel.check()
        tools = self.before_step()
        request = self.context.request(tools, self.model.name)
        self.budget.take_step()
        reply, mended = None, set[type]()
        while not reply:
            try:
                reply = self.model.complete(request, self.emit, self.cancel)
            except (ContextOverflowError, StaleReasoningError) as error:
                if type(error) in mended:
                    raise
                mended.add(type(error))
                self._mend(error)
                request = self.context.request(tools, self.model.name)
        self.budget.spend(reply.usage)
        self.context.add_reply(reply)
        self.emit(StepFinished(reply.message.text.strip(), len(reply.message.calls), reply.usage))
        return reply

    def _mend(self, error: ContextOverflowError | StaleReasoningError) -> None:
        if isinstance(error, ContextOverflowError):
            self.emit(Notice("retry", "The provider finds the request too long. Making room and trying again."))
            self.context.shrink(error.window)
        else:
            self.emit(Notice("info", "Dropped the model's earlier reasoning, which the provider no longer takes."))
            self.context.record({"type": "reasoning_dropped"})

    def _run(self, calls: tuple[ToolCall, ...]) -> None:
        responses = self.toolbox.run(calls, lambda call: self.call_context(call, len(calls)))
        for call, response in zip(calls, responses, strict=True):
            message = ToolMessage(call.id, call.name, response.result, response.images)
            self.context.record(result_entry(message, response.failed, response.changed))
        if self.guard.stuck:
            if not self.may_go_on(self.guard.stuck):
                raise LoopError(f"Stopped in a loop: {self.guard.stuck}")
            self.guard.forgive()
