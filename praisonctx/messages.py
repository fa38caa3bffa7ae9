"""A conversation, in a form that no provider owns."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict

Json = dict[str, Any]


class Image(NamedTuple):
    """A picture in the artifact store. It is read when a request is sent, so the log holds no copy."""

    path: str
    mime_type: str


@dataclass
class ToolCall:
    """The model's request to run one tool."""

    id: str
    name: str
    arguments: Json = field(default_factory=dict)
    problem: str = ""  # why the arguments were unusable; such a call is never run
    opaque: Json = field(default_factory=dict)  # the provider's own fields, such as a thought signature

    @cached_property
    def arguments_json(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


@dataclass
class UserMessage:
    """What the user said, or what we say in their place."""

    text: str
    images: tuple[Image, ...] = ()


@dataclass
class AssistantMessage:
    """What the model said, and the calls that it made."""

    text: str
    calls: tuple[ToolCall, ...] = ()
    model: str = ""
    opaque: Json = field(default_factory=dict)  # reasoning, sent back whole to `model` and to no other


@dataclass
class ToolMessage:
    """The result of one call."""

    call_id: str
    tool_name: str
    text: str
    images: tuple[Image, ...] = ()
    same_as: str = ""  # the id of an earlier call, whose result this one only points to


Message = UserMessage | AssistantMessage | ToolMessage


@dataclass
class Usage:
    """Tokens and money spent. `input_tokens` includes `cached_tokens`; `cost` is in US dollars, or None if unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: Usage) -> Usage:
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else None,
        )


StepStatus = Literal["pending", "in_progress", "done"]


class PlanStep(TypedDict):
    """One step of the model's plan."""

    step: str
    status: StepStatus


class Request(NamedTuple):
    """What is sent to the model. `tools` holds one `{name, description, parameters}` object for each tool."""

    system: str
    messages: list[Message]
    tools: list[Json]


class Reply(NamedTuple):
    """The model's answer to one request."""

    message: AssistantMessage
    usage: Usage
    truncated: bool = False  # the output limit ended it
