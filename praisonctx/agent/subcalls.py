"""The plain model calls that code makes through `llm_query`."""

from functools import partial

from praisonctx.agent.budget import Budget
from praisonctx.agent.conversation import Conversation
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.context.budgets import allowance_of
from praisonctx.context.tokens import count_tokens
from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Request, UserMessage
from praisonctx.text import plural
lazy from praisonctx.models.model import Model

_PROMPT_SHARE = 0.85  # of the window; the rest is for the answer


class SubCalls:
    """The sub-calls of one prompt. Each is one of its steps."""

    def __init__(self, conversation: Conversation, budget: Budget, cancel: CancelToken) -> None:
        self.made = 0
        self._conversation = conversation
        self._config = conversation.definition.execution
        self._budget = budget
        self._cancel = cancel

    def ask(self, prompts: list[str]) -> list[str]:
        """Return an answer to each prompt. A batch that could not be finished is refused before anything is spent."""
        model = self._conversation.model(self._config.sub_model)
        self._check(prompts, max_tokens=int(model.window * _PROMPT_SHARE))
        self.made += len(prompts)
        self._conversation.emit(Notice("info", f"Asking {model.name} {plural(len(prompts), 'question')} for the code."))
        jobs = [partial(self._ask_one, model, text) for text in prompts]
        return list(in_parallel(jobs, self._cancel, self._config.max_concurrent_sub_calls))

    def _check(self, prompts: list[str], max_tokens: int) -> None:
        spare_steps = self._budget.steps_left - 1  # the agent needs one to read the result
        left = max(min(self._config.max_sub_calls - self.made, spare_steps), 0)
        if len(prompts) > left:
            raise ToolError(
                f"{len(prompts)} sub-calls are too many: {left} are left. "
                f"Make fewer, of up to {max_tokens:,} tokens each."
            )
        allowance = allowance_of(max_tokens)
        for text in prompts:
            if not text.strip():
                raise ToolError("A prompt is empty.")
            if not allowance.fits(text):
                size = count_tokens(text[: 2 * allowance.max_bytes])  # counting all of a huge one would be slow
                raise ToolError(f"A prompt has {size:,} tokens or more, and at most {max_tokens:,} fit. Split it.")

    def _ask_one(self, model: Model, text: str) -> str:
        self._budget.take_step()
        reply = model.complete(Request("", [UserMessage(text)], []), lambda event: None, self._cancel)
        self._budget.spend(reply.usage)
        return reply.message.text.strip()
