"""What the model sees, as a pure function of the run's log."""

import json
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property

from praisonctx import prompts
from praisonctx.context.handover import Handover
from praisonctx.context.tokens import count_tokens
from praisonctx.messages import AssistantMessage, Json, Message, ToolCall, ToolMessage, Usage, UserMessage
from praisonctx.redaction.placeholders import moved
from praisonctx.runs import entries
from praisonctx.text import byte_size

NO_NUMBER = -1  # of an item that is not one of the run's messages
_FRAMING_TOKENS = 10  # around each message, and twice as many around each call
_IMAGE_TOKENS = 1600  # about the most that providers charge for one


class Item:
    """One message in the window. `number` is its place among all the messages of the run."""

    def __init__(self, number: int, message: Message, original: Message | None = None) -> None:
        self.number = number
        self.message = message
        self.original = original or message  # as it was before any mask

    @property
    def is_masked(self) -> bool:
        return self.message is not self.original

    @cached_property
    def size(self) -> int:
        """Its size in bytes, which is an upper bound on its tokens."""
        return sum(map(byte_size, self._texts())) + self._overhead()

    @cached_property
    def tokens(self) -> int:
        return count_tokens("\n".join(self._texts())) + self._overhead()

    def without_reasoning(self) -> Item:
        if not isinstance(self.message, AssistantMessage):
            return self
        return Item(self.number, replace(self.message, opaque={}), self.original if self.is_masked else None)

    def _texts(self) -> list[str]:
        message = self.message
        if isinstance(message, UserMessage):
            return [message.text]
        if isinstance(message, ToolMessage):
            return [message.text, message.call_id]
        opaque = [message.opaque, *(call.opaque for call in message.calls)]
        reasoning = [json.dumps(fields) for fields in opaque if fields]
        calls = [f"{call.id} {call.name} {call.arguments_json}" for call in message.calls]
        return [message.text, *reasoning, *calls]

    def _overhead(self) -> int:
        if isinstance(self.message, AssistantMessage):
            return _FRAMING_TOKENS + 2 * _FRAMING_TOKENS * len(self.message.calls)
        return _FRAMING_TOKENS + _IMAGE_TOKENS * len(self.message.images)


class Window:
    """The state that a run's entries add up to. `apply` is the only thing that changes it."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.instructions: dict[str, str] = {}
        self.system = ""
        self.handover = Handover()
        self.stage: str | None = None
        self.usage = Usage()
        self.masked_count = 0
        # These four are as of the latest `Setup`, and None before the first.
        self.model: str | None = None
        self.endpoint: entries.Endpoint | None = None  # format 1 has none
        self.model_window: int | None = None
        self.tools: list[Json] | None = None
        self._message_count = 0
        self._note: Item | None = None

    @property
    def visible(self) -> list[Item]:
        """The items that a request holds: the note on archived turns, if there are any, then the rest."""
        if not self.handover.chapters:
            return self.items
        if self._note is None:
            self._note = Item(NO_NUMBER, UserMessage(self.handover.note()))
        return [self._note, *self.items]

    def open_calls(self) -> list[ToolCall]:
        """Return the calls of the latest reply that have no result."""
        answered = set()
        for item in reversed(self.items):
            if isinstance(item.message, AssistantMessage):
                return [call for call in item.message.calls if call.id not in answered]
            if isinstance(item.message, UserMessage):
                break
            answered.add(item.message.call_id)
        return []

    def results_of(self, call_ids: Container[str]) -> Iterator[tuple[str, str]]:
        """Yield the id and the result of each of these calls whose result is still whole in the window."""
        for item in self.items:
            if isinstance(item.message, ToolMessage) and item.message.call_id in call_ids and not item.is_masked:
                yield item.message.call_id, item.message.text

    def apply(self, entry: entries.Entry) -> None:
        if message := entry.message():
            self._add(message)
        match entry:
            case entries.ModelReply():
                self.usage += entry.usage
            case entries.ToolResult():
                self.handover.changed.update(dict.fromkeys(entry.changed))
            case entries.Instructions():
                self._instruct(entry)
            case entries.Setup():
                self._set_up(entry)
            case entries.Prompt():
                self.handover.add_prompt(entry, self.items[-1].number)
                self.stage = entry.stage or self.stage
            case entries.End():
                self.handover.changed.update(dict.fromkeys(entry.changed))
                self.stage = entry.stage or self.stage
                self.usage = entry.usage or self.usage
            case entries.Plan():
                self.handover.plan = entry.steps
            case entries.Mask():
                self._mask(entry)
            case entries.ReasoningDropped():
                self.items = [item.without_reasoning() for item in self.items]
            case entries.Compaction():
                self._compact(entry)

    def _add(self, message: Message) -> None:
        self.items.append(Item(self._message_count, message))
        self._message_count += 1

    def _instruct(self, entry: entries.Instructions) -> None:
        self.instructions[entry.name] = entry.text
        if self._message_count == 0:
            self._rebuild_system_prompt()
        else:  # a new system prompt would waste the cache, so this is a message until the next compaction
            self._add(UserMessage(entry.text or prompts.INSTRUCTIONS_WITHDRAWN.format(name=entry.name)))

    def _rebuild_system_prompt(self) -> None:
        self.system = "\n\n".join(text for text in self.instructions.values() if text)

    def _set_up(self, entry: entries.Setup) -> None:
        if entry.model is not None:
            self.model = entry.model
            self.endpoint = entry.endpoint
        if entry.window is not None:
            self.model_window = entry.window
        if entry.tools is not None:
            self.tools = entry.tools

    def _mask(self, entry: entries.Mask) -> None:
        first_number = self.items[0].number
        for number, handle in entry.handles:
            index = number - first_number
            item = self.items[index]
            self.items[index] = Item(number, _masked(item.message, handle), item.original)
            self.masked_count += 1

    def _compact(self, entry: entries.Compaction) -> None:
        self.items = [item for item in self.items if item.number >= entry.before]
        self.handover.add_chapter(entry)
        self._note = None
        self._rebuild_system_prompt()


def _masked(message: Message, handle: entries.Handle) -> Message:
    if isinstance(message, ToolMessage) and isinstance(handle, str):
        return replace(message, text=moved(handle), images=())
    if not isinstance(message, AssistantMessage) or not isinstance(handle, list):
        raise ValueError("a mask does not fit its message")
    calls = []
    for call, artifacts in zip(message.calls, handle, strict=True):
        moved_arguments = {name: moved(artifact) for name, artifact in artifacts.items()}
        calls.append(replace(call, arguments=call.arguments | moved_arguments))
    return replace(message, calls=tuple(calls))
