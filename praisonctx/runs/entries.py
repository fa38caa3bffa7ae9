"""The entries of a run's log. docs/run-format.md gives the effect of each on the model's window."""

import os
from dataclasses import dataclass, field
from typing import ClassVar

from praisonctx.messages import (
    AssistantMessage,
    Image,
    Json,
    Message,
    PlanStep,
    ToolCall,
    ToolMessage,
    Usage,
    UserMessage,
)

# What replaces a masked message: for a result an artifact's id, and for a reply the ids by call and by argument.
Handle = str | list[dict[str, str]]

MOST_FILES_LOGGED = 200  # in the `changed` of one entry


def new_entry_id() -> str:
    """Return a random id. A counter could repeat an id that a checkpoint names, if a crash had lost that entry."""
    return os.urandom(6).hex()


# Nothing compares or prints entries, and making those methods would slow every start.
@dataclass(eq=False, repr=False)
class Entry:
    """One line of the log."""

    type: ClassVar[str]
    id: str = field(default_factory=new_entry_id, kw_only=True)

    def message(self) -> Message | None:
        """Return the message that this entry adds to the conversation, if any."""
        return None


@dataclass(eq=False, repr=False)
class Header(Entry):
    """The first line. Its `id` is the run's."""

    type = "run"
    format: int
    created: float = 0
    workspace: str = ""
    agent: object = ""  # its name, which in format 1 may be any value that a program gave


@dataclass(eq=False, repr=False)
class Instructions(Entry):
    """A named part of the system prompt. An empty text withdraws it."""

    type = "instructions"
    name: str
    text: str


@dataclass(repr=False)
class Endpoint:
    """Where a model's requests go, without any secret. An empty `url` stands for its provider's usual one."""

    url: str = ""
    url_variable: str = ""  # the provider's variable that named the URL, unless the setting `base_url` did
    url_has_secret: bool = False  # whether a password, a query or a token is left out of `url`
    key_source: str = ""  # `api_key` for that setting, or the variable that held the key
    key_fingerprint: str = ""
    context_window: int | None = None  # only if the user gave it


@dataclass(eq=False, repr=False)
class Setup(Entry):
    """What has changed since the last request. A field of None is as it was, but `endpoint` goes with `model`."""

    type = "setup"
    model: str | None = None
    endpoint: Endpoint | None = None
    window: int | None = None
    tools: list[Json] | None = None


@dataclass(eq=False, repr=False)
class Prompt(Entry):
    """The user's words. With `steering`, they were typed while an earlier prompt ran."""

    type = "prompt"
    text: str
    attached: str = ""
    images: tuple[Image, ...] = ()
    stage: str | None = None
    guidance: str = ""
    steering: bool = False

    def message(self) -> Message:
        parts = [part for part in (self.text, self.attached, self.guidance) if part]
        return UserMessage("\n\n".join(parts), self.images)


@dataclass(eq=False, repr=False)
class Note(Entry):
    """Words of ours, which the model gets as a user's message."""

    type = "note"
    text: str

    def message(self) -> Message:
        return UserMessage(self.text)


@dataclass(eq=False, repr=False)
class ModelReply(Entry):
    """The model's message. `opaque` is its reasoning."""

    type = "reply"
    usage: Usage
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    model: str = ""
    opaque: Json = field(default_factory=dict)

    def message(self) -> Message:
        return AssistantMessage(self.text, self.calls, self.model, self.opaque)


@dataclass(eq=False, repr=False)
class ToolResult(Entry):
    """A tool's result, as the model saw it."""

    type = "result"
    call_id: str
    tool: str
    text: str = ""
    images: tuple[Image, ...] = ()
    failed: bool = False
    changed: tuple[str, ...] = ()
    same_as: str = ""

    def message(self) -> Message:
        return ToolMessage(self.call_id, self.tool, self.text, self.images, self.same_as)


@dataclass(eq=False, repr=False)
class Plan(Entry):
    """The model's whole plan, which replaces the one before."""

    type = "plan"
    steps: list[PlanStep]


@dataclass(eq=False, repr=False)
class Mask(Entry):
    """Old messages, by their numbers, give way to handles."""

    type = "mask"
    handles: list[tuple[int, Handle]]


@dataclass(eq=False, repr=False)
class Compaction(Entry):
    """The messages numbered below `before` moved to `artifact`. The note that replaces them has `room` bytes."""

    type = "compaction"
    before: int
    artifact: str
    title: str
    room: int
    keep: str = ""


class ReasoningDropped(Entry):
    """The provider refused the reasoning of the replies so far, so it is no longer sent."""

    type = "reasoning_dropped"


@dataclass(eq=False, repr=False)
class End(Entry):
    """A prompt ended. `usage` is the whole run's so far, with subagents and sub-calls."""

    type = "end"
    status: str
    changed: tuple[str, ...] = ()
    usage: Usage | None = None
    stage: str | None = None
