"""Tool calls that a model wrote as text, because its server did not parse them."""

import json
import re
from collections.abc import Collection

from praisonctx.messages import Json

OPENINGS = ("<tool_call>", "```json\n{", "```\n{", "{", "[{")
_WRAPPING = re.compile(r"(?:\s|</?tool_call>|```(?:json)?)*")


def may_be_calls(start: str) -> bool:
    """Whether a reply that starts so could turn out to be nothing but calls."""
    return any(opening.startswith(start) or start.startswith(opening) for opening in OPENINGS)


def first_call(text: str) -> Json | None:
    """The call that `text` starts with, once it is whole."""
    try:
        value = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
    return {"name": value.get("name"), "arguments": value.get("arguments", {})}


def calls_in(text: str, tools: Collection[str]) -> list[Json]:
    """The `{name, arguments}` objects that make up all of `text`, or none."""
    calls: list[Json] = []
    at = 0
    while (wrapping := _WRAPPING.match(text, at)) and wrapping.end() < len(text):
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, wrapping.end())
        except (ValueError, RecursionError):
            return []
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict) or not isinstance(item.get("name"), str):
                return []
            # Untagged JSON may well be the answer, so it must name a tool and hold nothing else.
            if "<tool_call>" not in text and (
                item["name"] not in tools or set(item) - {"name", "arguments", "parameters"}
            ):
                return []
            calls.append({"name": item["name"], "arguments": item.get("arguments", item.get("parameters", {}))})
    return calls
