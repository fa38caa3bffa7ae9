"""A conversation, in a form that no provider owns."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

Json = dict[str, Any]


class Image(NamedTuple):
    """A picture in the artifact store. It is read when a request is sent, so the log holds no copy."""

    path: str
    mime_type: str


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: Json
    problem: str = ""  # why the arguments were unusable; such a call is never run
    opaque: Json = field(default_factory=dict)  # the provider's own fields, such as a thought signature

    @cached_property
    def arguments_json(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


@dataclass
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()


@dataclass
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...] = ()
    model: str = ""
    opaque: Json = field(default_factory=dict)  # reasoning, sent back whole to `model` and to no other


@dataclass
class ToolMessage:
    call_id: str
    tool_name: str
    text: str
    images: tuple[Image, ...] = ()


Message = UserMessage | AssistantMessage | ToolMessage


@dataclass
class Usage:
    """`input_tokens` includes `cached_tokens`. `cost` is in US dollars, or None if no price is known."""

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


class Request(NamedTuple):
    """`tools` holds one `{name, description, parameters}` object for each tool."""

    system: str
    messages: list[Message]
    tools: list[Json]


class Reply(NamedTuple):
    message: AssistantMessage
    usage: Usage
    truncated: bool = False  # the output limit ended it
