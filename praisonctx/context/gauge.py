"""Measuring how full the window is, with as little use of the tokenizer as will do."""

import json

from praisonctx.context.tokens import USUAL_BYTES_PER_TOKEN
from praisonctx.context.window import NO_NUMBER, Item, Window
from praisonctx.messages import Json, UserMessage

_MOST_BYTES_PER_TOKEN = 6  # a provider that reports fewer tokens than this implies has cut or miscounted the request
_FAR_FROM_FULL = 0.5  # of the limit; below this, the provider's count is trusted without ours


class Gauge:
    """Sizes in bytes are cheap and bound the tokens from above. The provider's own count corrects ours."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._instructions_and_tools = Item(NO_NUMBER, UserMessage(""))
        self._measured: tuple[str, list[Json]] | None = None
        self._reported_tokens = 0  # the provider's count of the latest request
        self._reported_size = 0  # our bytes for that request

    def record_provider_count(self, tokens: int) -> None:
        """Note the provider's count of the request that the window holds now."""
        self._reported_tokens = tokens
        self._reported_size = self.size()

    def forget_provider_count(self) -> None:
        self._reported_tokens = 0
        self._reported_size = 0

    def instructions_and_tools(self) -> Item:
        """Return the instructions and the tools' schemas as one item, so that they are measured once."""
        system, tools = self._window.system, self._window.tools or []
        if self._measured != (system, tools):
            self._measured = (system, tools)
            self._instructions_and_tools = Item(NO_NUMBER, UserMessage(system + json.dumps(tools)))
        return self._instructions_and_tools

    def size(self) -> int:
        return self.instructions_and_tools().size + sum(item.size for item in self._window.visible)

    def tokens(self) -> int:
        return self.instructions_and_tools().tokens + sum(item.tokens for item in self._window.visible)

    def rough_tokens(self) -> float:
        """Estimate the tokens without loading the tokenizer."""
        return self._reported_tokens + (self.size() - self._reported_size) / USUAL_BYTES_PER_TOKEN

    def fits(self, limit: int) -> bool:
        """Return whether the next request takes at most `limit` tokens."""
        size = self.size()
        if max(size, self._reported_tokens) <= limit:  # a token is at least a byte
            return True
        if not self._report_is_believable():
            return self.tokens() <= limit
        added_bytes = size - self._reported_size
        if self._reported_tokens + added_bytes <= limit * _FAR_FROM_FULL:
            return True
        # The provider's tokenizer may need more tokens than ours, so both counts must fit.
        our_count = self.tokens()
        added_tokens = our_count * added_bytes // size
        return max(our_count, self._reported_tokens + added_tokens) <= limit

    def _report_is_believable(self) -> bool:
        fewest_tokens = self._reported_size / _MOST_BYTES_PER_TOKEN
        most_tokens = self._reported_size
        return fewest_tokens < self._reported_tokens <= most_tokens
