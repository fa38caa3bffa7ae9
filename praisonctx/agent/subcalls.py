"""The plain model calls that code makes through `llm_query`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from praisonctx.agent.budget import Budget
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.config.options import ExecutionConfig
from praisonctx.context.tokens import Allowance, count_tokens
from praisonctx.errors import ToolError
from praisonctx.events import Emit, Notice
from praisonctx.messages import Request, UserMessage
from praisonctx.text import plural

if TYPE_CHECKING:
    from praisonctx.models.model import Model

_USABLE = 0.85


class SubCalls:
    def __init__(
        self, model: Callable[[], Model], config: ExecutionConfig, budget: Budget, emit: Emit, cancel: CancelToken
    ):
        self._model, self._config, self._budget, self._emit, self._cancel = model, config, budget, emit, cancel
        self.made = 0

    def __call__(self, prompts: list[str]) -> list[str]:
        """A batch that could not be finished is refused before anything is spent."""
        model = self._model()
        left = max(min(self._config.max_sub_calls - self.made, self._budget.steps_left - 1), 0)
        room = int(model.window * _USABLE)
        if len(prompts) > left:
            raise ToolError(
                f"{len(prompts)} sub-calls are too many: {left} are left. Make fewer, of up to {room:,} tokens each."
            )
        for text in prompts:
            if not text.strip():
                raise ToolError("A prompt is empty.")
            if not Allowance(room * 32, room).fits(text):
                size = count_tokens(text[: room * 64])
                raise ToolError(f"A prompt has {size:,} tokens or more, and at most {room:,} fit. Split it.")
        self.made += len(prompts)
        self._emit(Notice("info", f"Asking {model.name} {plural(len(prompts), 'question')} for the code."))
        jobs = [partial(self._ask, model, text) for text in prompts]
        return list(in_parallel(jobs, self._cancel, self._config.max_concurrent_sub_calls))

    def _ask(self, model: Model, text: str) -> str:
        self._budget.take_step()
        reply = model.complete(Request("", [UserMessage(text)], []), lambda event: None, self._cancel)
        self._budget.spend(reply.usage)
        return reply.message.text.strip()
