"""What is in the window, for people to read."""

import json
from collections import Counter

from praisonctx.context.tokens import count_tokens
from praisonctx.context.window import Item, Window
from praisonctx.messages import AssistantMessage, Json, ToolMessage
from praisonctx.runs.transcript import transcript
from praisonctx.text import one_line

_EXCERPT_WIDTH = 50


def stats(window: Window, window_size: int, disk_bytes: int) -> Json:
    by_tool: Counter[str] = Counter()
    conversation = 0
    for item in window.visible:
        if isinstance(item.message, ToolMessage):
            by_tool[item.message.tool_name] += item.tokens
        else:
            conversation += item.tokens
    instructions = count_tokens(window.system)
    tool_schemas = count_tokens(json.dumps(window.tools)) if window.tools else 0
    used = instructions + tool_schemas + conversation + by_tool.total()
    usage = window.usage
    return {
        "window": window_size,
        "used": used,
        "free": max(window_size - used, 0),
        "instructions": instructions,
        "tool_schemas": tool_schemas,
        "conversation": conversation,
        "tokens_by_tool": dict(by_tool.most_common()),
        "messages": len(window.visible),
        "masked": window.masked_count,
        "chapters": len(window.handover.chapters),
        "disk_bytes": disk_bytes,
        "cache_hit_rate": usage.cached_tokens / usage.input_tokens if usage.input_tokens else None,
    }


def history(window: Window) -> list[str]:
    rows = []
    for number, chapter in enumerate(window.handover.chapters, 1):
        rows.append(f"chapter {number} (artifact {chapter.artifact}): {chapter.title}")
    return rows + [_message_row(item) for item in window.items]


def dump(window: Window) -> str:
    messages = "".join(transcript(item.message for item in window.visible))
    return f"## System\n\n{window.system}\n\n{messages.rstrip()}"


def _message_row(item: Item) -> str:
    message = item.message
    speaker, text = "user", message.text
    if isinstance(message, ToolMessage):
        speaker = message.tool_name
    elif isinstance(message, AssistantMessage):
        speaker = "model"
        text += "".join(f" → {call.name}" for call in message.calls)
    return f"{item.number + 1:>4} {speaker:<14} {item.tokens:>7,}  {one_line(text, _EXCERPT_WIDTH)}"
