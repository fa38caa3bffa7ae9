"""Tool calls that a model wrote as text, because its server did not parse them."""

import json
import re
from collections.abc import Collection
from typing import Any

from praisonctx.messages import Json

_OPENINGS = ("<tool_call>", "```json\n{", "```\n{", "{", "[{")
_WRAPPING = re.compile(r"(?:\s|</?tool_call>|```(?:json)?)*")  # the spaces, tags and code fences around a call
_CALL_KEYS = {"name", "arguments", "parameters"}


def may_be_calls(start: str) -> bool:
    """Return whether a reply that starts with this text could turn out to be nothing but calls."""
    return any(opening.startswith(start) or start.startswith(opening) for opening in _OPENINGS)


def first_call(text: str) -> Json | None:
    """Return the first JSON object in `text` as a call, or None if that object is not yet whole."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except ValueError, RecursionError:
        return None
    return {"name": value.get("name"), "arguments": value.get("arguments", {})}


def calls_in(text: str, tools: Collection[str]) -> list[Json]:
    """Return the `{name, arguments}` objects that make up `text`, or none if it holds anything else."""
    try:
        items = _json_items(text)
    except ValueError, RecursionError:
        return []
    is_tagged = "<tool_call>" in text
    calls = []
    for item in items:
        if not isinstance(item, dict) or not isinstance(item.get("name"), str):
            return []
        # Untagged JSON may well be the answer, so it must name a tool and hold nothing else.
        is_clearly_a_call = item["name"] in tools and set(item) <= _CALL_KEYS
        if not is_tagged and not is_clearly_a_call:
            return []
        arguments = item.get("arguments", item.get("parameters", {}))
        calls.append({"name": item["name"], "arguments": arguments})
    return calls


def _json_items(text: str) -> list[Any]:
    """Return the JSON values in `text`, with each list replaced by its items. Other text raises `ValueError`."""
    items = []
    at = _skip_wrapping(text, 0)
    while at < len(text):
        value, end = json.JSONDecoder(strict=False).raw_decode(text, at)
        items += value if isinstance(value, list) else [value]
        at = _skip_wrapping(text, end)
    return items


def _skip_wrapping(text: str, at: int) -> int:
    wrapping = _WRAPPING.match(text, at)
    return wrapping.end() if wrapping else at
