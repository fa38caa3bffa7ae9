"""Measuring how full the window is, with as little use of the tokenizer as will do."""

from __future__ import annotations

import json

from praisonctx.context.tokens import USUAL_BYTES_PER_TOKEN
from praisonctx.context.window import NO_NUMBER, Item, Window
from praisonctx.messages import Json, UserMessage

_MOST_BYTES_PER_TOKEN = 6  # a provider that reports fewer tokens than this implies has cut or miscounted the request


class Gauge:
    """Sizes in bytes are cheap and bound the tokens from above. The provider's own count corrects ours."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._fixed = Item(NO_NUMBER, UserMessage(""))
        self._fixed_source: tuple[str, list[Json]] | None = None
        self._reported_tokens = 0  # the provider's count of the latest request
        self._reported_size = 0  # our bytes for that request

    def take_report(self, tokens: int) -> None:
        """Note the provider's count of the request that the window holds now."""
        self._reported_tokens = tokens
        self._reported_size = self.size()

    def forget_report(self) -> None:
        self._reported_tokens = 0
        self._reported_size = 0

    def fixed_part(self) -> Item:
        """Return the instructions and the tools' schemas as one item, so that they are measured once."""
        system, tools = self._window.system, self._window.tools or []
        if self._fixed_source != (system, tools):
            self._fixed_source = (system, tools)
            self._fixed = Item(NO_NUMBER, UserMessage(system + json.dumps(tools)))
        return self._fixed

    def size(self) -> int:
        return self.fixed_part().size + sum(item.size for item in self._window.visible)

    def tokens(self) -> int:
        return self.fixed_part().tokens + sum(item.tokens for item in self._window.visible)

    def rough_tokens(self) -> float:
        """Estimate the tokens without loading the tokenizer."""
        return self._reported_tokens + (self.size() - self._reported_size) / USUAL_BYTES_PER_TOKEN

    def fits(self, limit: int) -> bool:
        """Return whether the next request takes at most `limit` tokens."""
        size, reported = self.size(), self._reported_tokens
        if max(size, reported) <= limit:
            return True
        report_is_believable = self._reported_size / _MOST_BYTES_PER_TOKEN < reported <= self._reported_size
        if not report_is_believable:
            return self.tokens() <= limit
        added_bytes = size - self._reported_size
        if reported + added_bytes <= limit / 2:
            return True
        # The provider's tokenizer may need more tokens than ours, so both counts must fit.
        our_count = self.tokens()
        their_count = reported + our_count * added_bytes // size
        return max(our_count, their_count) <= limit
