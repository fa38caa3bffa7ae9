"""What the model sees, as a pure function of the run's log."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property

from praisonctx.context.handover import Chapter, Handover
from praisonctx.context.tokens import count_tokens
from praisonctx.messages import AssistantMessage, Json, Message, ToolCall, ToolMessage, Usage, UserMessage
from praisonctx.redaction.placeholders import moved
from praisonctx.runs.entries import message_of
from praisonctx.text import byte_size

_FRAMING = 10  # tokens around each message and call
_IMAGE = 1600  # tokens, about the most that providers charge for one


class Item:
    """One message in the window. `number` is its place among all the messages of the run."""

    def __init__(self, number: int, message: Message, original: Message | None = None) -> None:
        self.number, self.message, self.original = number, message, original or message

    @property
    def is_masked(self) -> bool:
        return self.message is not self.original

    @cached_property
    def size(self) -> int:
        """In bytes, which is an upper bound on its tokens."""
        return sum(map(byte_size, self._texts())) + self._extra()

    @cached_property
    def tokens(self) -> int:
        return count_tokens("\n".join(self._texts())) + self._extra()

    def without_reasoning(self) -> tuple[Message, Message | None]:
        message = replace(self.message, opaque={}) if isinstance(self.message, AssistantMessage) else self.message
        return message, self.original if self.is_masked else None

    def _texts(self) -> list[str]:
        message = self.message
        if isinstance(message, AssistantMessage):
            opaque = [json.dumps(holder.opaque) for holder in (message, *message.calls) if holder.opaque]  # type: ignore[attr-defined]
            return [message.text, *opaque, *(f"{call.id} {call.name} {call.arguments_json}" for call in message.calls)]
        return [message.text, message.call_id] if isinstance(message, ToolMessage) else [message.text]

    def _extra(self) -> int:
        message = self.message
        if isinstance(message, AssistantMessage):
            return _FRAMING * (1 + 2 * len(message.calls))
        return _FRAMING + _IMAGE * len(message.images)


class Window:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.instructions: dict[str, str] = {}
        self.system = ""
        self.setup: Json = {}  # the model, its window and the tools, as of the latest request
        self.handover = Handover()
        self.stage: str | None = None
        self.usage = Usage()
        self.masked = 0
        self._count = 0
        self._note: Item | None = None

    @property
    def visible(self) -> list[Item]:
        if self.handover.chapters and not self._note:
            self._note = Item(-1, UserMessage(self.handover.note()))
        return [self._note, *self.items] if self._note else self.items

    def unanswered(self) -> list[ToolCall]:
        answered = set()
        for item in reversed(self.items):
            if isinstance(item.message, AssistantMessage):
                return [call for call in item.message.calls if call.id not in answered]
            if not isinstance(item.message, ToolMessage):
                break
            answered.add(item.message.call_id)
        return []

    def apply(self, entry: Json) -> None:
        if message := message_of(entry):
            self._add(message)
        match entry["type"]:
            case "instructions":
                self._instruct(entry["name"], entry["text"])
            case "setup":
                self.setup = self.setup | entry
            case "prompt":
                self.handover.add_prompt(self._count - 1, entry)
                self.stage = entry.get("stage", self.stage)
            case "reply":
                self.usage += Usage(**entry["usage"])
            case "result" | "end":
                self.handover.changed.update(dict.fromkeys(entry.get("changed", ())))
                self.stage = entry.get("stage", self.stage)
                if "usage" in entry:  # the run's total, with subagents and sub-calls
                    self.usage = Usage(**entry["usage"])
            case "plan":
                self.handover.plan = entry["steps"]
            case "mask":
                self._mask(entry)
            case "reasoning_dropped":
                self.items = [Item(item.number, *item.without_reasoning()) for item in self.items]
            case "compaction":
                self._compact(entry)

    def _add(self, message: Message) -> None:
        self.items.append(Item(self._count, message))
        self._count += 1

    def _instruct(self, name: str, text: str) -> None:
        """Once a request has gone, a new system prompt would waste the cache, so it waits for a compaction."""
        self.instructions[name] = text
        if self._count:
            self._add(UserMessage(text or f"[The {name} instructions no longer apply.]"))
        else:
            self._fold_instructions()

    def _fold_instructions(self) -> None:
        self.system = "\n\n".join(filter(None, self.instructions.values()))

    def _mask(self, entry: Json) -> None:
        first = self.items[0].number
        for number, handle in entry["handles"]:
            item = self.items[number - first]
            self.items[number - first] = Item(number, _masked(item.message, handle), item.original)
            self.masked += 1

    def _compact(self, entry: Json) -> None:
        self.items = [item for item in self.items if item.number >= entry["before"]]
        chapter = Chapter(entry["artifact"], entry["title"])
        self.handover.close_chapter(chapter, entry["before"], entry.get("keep", ""), entry["room"])
        self._note = None
        self._fold_instructions()


def _masked(message: Message, handle: str | list[dict[str, str]]) -> Message:
    """A result's handle is an artifact's id. A reply's gives, for each call, an id for each argument that moved."""
    if isinstance(message, ToolMessage):
        return replace(message, text=moved(str(handle)), images=())
    assert isinstance(message, AssistantMessage) and isinstance(handle, list)
    calls = tuple(
        replace(call, arguments=call.arguments | {name: moved(artifact) for name, artifact in ids.items()})
        for call, ids in zip(message.calls, handle, strict=True)
    )
    return replace(message, calls=calls)
