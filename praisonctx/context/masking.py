"""Which old text is worth moving out of the window, and when.

With prompt caching, text that stays costs a little at every step, and changing it costs a lot once: all that
follows it is sent at the full price again. So old text goes in batches, once it has paid as much as that.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from praisonctx.context.window import Item
from praisonctx.messages import AssistantMessage, Json, ToolCall, ToolMessage

RECENT_RESULTS = 12
SHORT_CONVERSATION = 96_000  # bytes
_CACHED_PRICE, _FRESH_PRICE = 0.1, 1.25
_HANDLE_SIZE = 30
_WORTH_MOVING = 120  # characters


class Candidate(NamedTuple):
    item: Item
    saving: int  # bytes

    @property
    def tokens_saved(self) -> float:
        return self.item.tokens * self.saving / self.item.size - _HANDLE_SIZE / 3


def candidates(items: list[Item], protected: Collection[str], recent: int = RECENT_RESULTS) -> list[Candidate]:
    """What could be masked, apart from the last `recent` results and their calls."""
    end = len(items)
    while end and (recent > 0 or (end < len(items) and isinstance(items[end].message, ToolMessage))):
        end -= 1
        recent -= isinstance(items[end].message, ToolMessage)
    found = (
        Candidate(item, _saving(item, protected))
        for item in items[:end]
        if item.size > _WORTH_MOVING and not item.is_masked
    )
    return [candidate for candidate in found if candidate.saving]


def handle(item: Item, protected: Collection[str], store: Callable[[str], str]) -> str | list[Json]:
    """Store what `item` can do without, and give what the log needs to mask it."""
    message = item.message
    if isinstance(message, ToolMessage):
        return store(message.text + "".join(f"\nImage: {image.path}" for image in message.images))
    assert isinstance(message, AssistantMessage)
    return [{name: store(text) for name, text in _long_arguments(call, protected).items()} for call in message.calls]


class Rent:
    def __init__(self) -> None:
        self.paid = 0.0

    def is_due(self, items: list[Item], batch: list[Candidate]) -> bool:
        """Charge one request's rent, and say whether masking `batch` now pays."""
        saving = sum(candidate.saving for candidate in batch)
        self.paid += saving * _CACHED_PRICE
        if not batch or sum(item.size for item in items) < SHORT_CONVERSATION:
            return False
        resent = sum(item.size for item in items if item.number >= batch[0].item.number) - saving
        return self.paid > resent * (_FRESH_PRICE - _CACHED_PRICE)


def _saving(item: Item, protected: Collection[str]) -> int:
    message = item.message
    if isinstance(message, ToolMessage):
        worth = message.tool_name not in protected and (message.images or len(message.text) > _WORTH_MOVING)
        return max(item.size - len(message.call_id) - _HANDLE_SIZE, 1) if worth else 0
    if isinstance(message, AssistantMessage):
        return sum(
            len(text) - _HANDLE_SIZE for call in message.calls for text in _long_arguments(call, protected).values()
        )
    return 0


def _long_arguments(call: ToolCall, protected: Collection[str]) -> dict[str, str]:
    arguments = {} if call.name in protected else call.arguments
    return {name: value for name, value in arguments.items() if isinstance(value, str) and len(value) > _WORTH_MOVING}
