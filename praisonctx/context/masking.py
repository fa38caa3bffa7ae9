"""Which old text is worth moving out of the window, and when.

With prompt caching, text that stays costs a little at every step, and changing it costs a lot once: all that
follows it is sent at the full price again. So old text goes in batches, once keeping it has cost that much.
"""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from praisonctx.context.tokens import DENSE_BYTES_PER_TOKEN
from praisonctx.context.window import Item
from praisonctx.messages import AssistantMessage, Json, ToolCall, ToolMessage

RECENT_RESULTS = 12
SHORT_CONVERSATION = 96_000  # bytes
# Prices are relative to that of input without caching.
_CACHE_READ_PRICE = 0.1
_CACHE_WRITE_PRICE = 1.25
_HANDLE_SIZE = 30  # bytes that stay in the window in place of the moved text
_WORTH_MOVING = 120  # characters


class Candidate(NamedTuple):
    """A message that could be masked, and by how much that would shrink it."""

    item: Item
    saving: int  # bytes

    @property
    def tokens_saved(self) -> float:
        tokens_moved = self.item.tokens * self.saving / self.item.size
        return tokens_moved - _HANDLE_SIZE / DENSE_BYTES_PER_TOKEN


def candidates(items: list[Item], protected: Collection[str], recent: int = RECENT_RESULTS) -> list[Candidate]:
    """Return what could be masked, apart from the last `recent` results, their calls and what they point to."""
    found = []
    start = _start_of_recent(items, recent)
    pointed_to = {item.message.same_as for item in items[start:] if isinstance(item.message, ToolMessage)} - {""}
    for item in items[:start]:
        if item.size <= _WORTH_MOVING or item.is_masked:
            continue
        if isinstance(item.message, ToolMessage) and item.message.call_id in pointed_to:
            continue
        if saving := _saving(item, protected):
            found.append(Candidate(item, saving))
    return found


def handle(item: Item, protected: Collection[str], store: Callable[[str], str]) -> str | list[Json]:
    """Store the item's long text, and return the artifact ids that the log needs to mask it.

    A tool result gives one id. The model's message gives, for each call, the ids of its long arguments by name.
    """
    message = item.message
    if isinstance(message, ToolMessage):
        image_lines = "".join(f"\nImage: {image.path}" for image in message.images)
        return store(message.text + image_lines)
    assert isinstance(message, AssistantMessage)
    ids_by_call = []
    for call in message.calls:
        long_arguments = _long_arguments(call, protected)
        ids_by_call.append({name: store(text) for name, text in long_arguments.items()})
    return ids_by_call


class Schedule:
    """Decides when to mask, by adding up what it has cost to keep the old text."""

    def __init__(self) -> None:
        self._cost_of_keeping = 0.0

    def is_due(self, items: list[Item], batch: list[Candidate]) -> bool:
        """Add the cost of sending `batch` once more, and return whether masking it now pays."""
        saving = sum(candidate.saving for candidate in batch)
        self._cost_of_keeping += saving * _CACHE_READ_PRICE
        if not batch or sum(item.size for item in items) < SHORT_CONVERSATION:
            return False
        first_changed = batch[0].item.number
        uncached_size = sum(item.size for item in items if item.number >= first_changed) - saving
        cost_of_masking = uncached_size * (_CACHE_WRITE_PRICE - _CACHE_READ_PRICE)
        return self._cost_of_keeping > cost_of_masking


def _start_of_recent(items: list[Item], recent: int) -> int:
    """Return the index of the message whose calls led to the oldest of the last `recent` results."""
    start = len(items)
    results = 0
    while start > 0 and results < recent:
        start -= 1
        if isinstance(items[start].message, ToolMessage):
            results += 1
    while 0 < start < len(items) and isinstance(items[start].message, ToolMessage):
        start -= 1
    return start


def _saving(item: Item, protected: Collection[str]) -> int:
    """Return how many bytes masking the item would save, or 0 if it should stay."""
    message = item.message
    if isinstance(message, ToolMessage):
        is_large = bool(message.images) or len(message.text) > _WORTH_MOVING
        if message.tool_name in protected or not is_large:
            return 0
        return max(item.size - len(message.call_id) - _HANDLE_SIZE, 1)
    saving = 0
    if isinstance(message, AssistantMessage):
        for call in message.calls:
            for text in _long_arguments(call, protected).values():
                saving += len(text) - _HANDLE_SIZE
    return saving


def _long_arguments(call: ToolCall, protected: Collection[str]) -> dict[str, str]:
    if call.name in protected:
        return {}
    long_arguments = {}
    for name, value in call.arguments.items():
        text = json.dumps(value, ensure_ascii=False) if name == "edits" else value
        if isinstance(text, str) and len(text) > _WORTH_MOVING:
            long_arguments[name] = text
    return long_arguments
