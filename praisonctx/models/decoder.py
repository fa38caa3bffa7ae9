"""From a stream of chat-completion chunks to one reply."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from praisonctx.errors import LoopError
from praisonctx.messages import AssistantMessage, Json, Reply, ToolCall, Usage
from praisonctx.models.text_calls import calls_in, may_be_calls

MAX_REPLY_CHARS = 16_000_000
ABORTED = ("error", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL")  # finish reasons
_MAX_DEPTH = 100
_REPEATED_CHARS = 12_000
_LONGEST_PERIOD = 600


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)


class _Prose:
    """Streamed text that raises once it has become one passage said over and over."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._unchecked = 0

    def __str__(self) -> str:
        return "".join(self.parts)

    def add(self, text: str) -> None:
        self.parts.append(text)
        self._unchecked += len(text)
        if self._unchecked >= _REPEATED_CHARS // 4 and len(self.parts) > 20:
            self._unchecked = 0
            self.check(_REPEATED_CHARS)

    def check(self, length: int) -> None:
        tail = "".join(self.parts[-length:])[-length:]
        period = tail.find(tail[:_LONGEST_PERIOD], 1, _LONGEST_PERIOD * 2)
        if len(tail) == length and period > 0 and tail[period:] == tail[:-period]:
            whole = str(self)
            start = whole.find(tail[:_LONGEST_PERIOD])
            raise LoopError("The model kept repeating one passage, so its reply was cut off.", whole[: start + period])


class Decoder:
    """Feed it each chunk, then take the `reply`. A chunk of the wrong shape raises `ValueError`."""

    def __init__(self, tools: Collection[str], on_text: Callable[[str], None], on_reasoning: Callable[[str], None]):
        self._tools, self._on_text, self._on_reasoning = tools, on_text, on_reasoning
        self._text, self._reasoning = _Prose(), _Prose()
        self._held: str | None = ""  # the start of the text, while it may still be a call
        self._calls: list[_Call] = []
        self._open: dict[Any, _Call] = {}
        self._opaque: Json = {}
        self._reasoning_field = ""
        self._size = 0
        self.finish_reason = ""
        self.usage = Usage()
        self.cache_writes = 0

    @property
    def begun(self) -> bool:
        return bool(self._text.parts or self._calls)

    def feed(self, chunk: Json) -> None:
        try:
            if chunk.get("usage"):
                self._read_usage(chunk["usage"])
            for choice in (chunk.get("choices") or [])[:1]:
                self._read_delta(choice.get("delta") or choice.get("message") or {})
                self.finish_reason = str(choice.get("finish_reason") or self.finish_reason)
        except (AttributeError, TypeError, KeyError, OverflowError) as error:
            raise ValueError(f"unexpected chunk {str(chunk)[:200]}") from error
        if self._size > MAX_REPLY_CHARS:
            raise LoopError(f"The model's reply passed {MAX_REPLY_CHARS:,} characters, so it was cut off.")

    def reply(self, model: str, used_ids: set[str]) -> Reply:
        text = str(self._text)
        if self._held is not None:
            if not self._calls and (written := calls_in(text, self._tools)):
                text = ""
                for call in written:
                    self._read_call({"index": len(self._calls), "function": call})
            elif text.strip():
                self._on_text(text.lstrip())
        if self._reasoning_field and "thinking_blocks" not in self._opaque:
            self._opaque[self._reasoning_field] = str(self._reasoning)
        if "thinking_blocks" in self._opaque:  # a provider refuses thinking that it did not sign
            signed = [block for block in self._opaque["thinking_blocks"] if block.get("signature") or block.get("data")]
            self._opaque["thinking_blocks"] = signed
        truncated = self.finish_reason in ("length", "model_length")
        if truncated and not self._calls:  # a small output limit can end a loop before we would
            self._text.check(_REPEATED_CHARS // 4)
        calls = tuple(_finished(call, used_ids, truncated and call is self._calls[-1]) for call in self._calls)
        return Reply(AssistantMessage(text if text.strip() else "", calls, model, self._opaque), self.usage, truncated)

    def _read_delta(self, delta: Json) -> None:
        for name in ("reasoning_content", "reasoning"):
            if thought := _text_of(delta.get(name)):
                self._reasoning_field = name
                self._size += len(thought)
                self._reasoning.add(thought)
                self._on_reasoning(thought)
                break
        if text := _text_of(delta.get("content") or delta.get("refusal")):
            self._read_text(text)
        for part in delta.get("tool_calls") or ():
            self._read_call(part)
        for name, text_key in (("thinking_blocks", "thinking"), ("reasoning_details", "text")):
            for block in delta.get(name) or ():
                _join_block(self._opaque.setdefault(name, []), block, text_key)
        for item in delta.get("reasoning_items") or ():
            if item not in (items := self._opaque.setdefault("reasoning_items", [])):
                items.append(item)
        if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
            self._opaque.setdefault("provider_specific_fields", {}).setdefault("thought_signatures", []).extend(
                signatures
            )
        if delta.get("extra_content"):
            self._opaque["extra_content"] = delta["extra_content"]

    def _read_text(self, text: str) -> None:
        self._size += len(text)
        self._text.add(text)
        if self._held is None:
            self._on_text(text)
            return
        self._held = (self._held + text).lstrip()[:20]
        if not (self._tools and may_be_calls(self._held)) and self._held:
            self._held = None
            self._on_text(str(self._text).lstrip())

    def _read_call(self, part: Json) -> None:
        function = part.get("function") or {}
        call_id, name = str(part.get("id") or ""), str(function.get("name") or "")
        call = self._open.get(part.get("index"))
        # Some servers give every call the same index, or none.
        if call is None or (name and call.name and (call_id not in ("", call.id) or _is_whole(call.arguments))):
            call = self._open[part.get("index")] = _Call()
            self._calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        if (arguments := function.get("arguments")) not in (None, ""):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
            self._size += len(call.arguments[-1])
        self._size += 1
        call.opaque |= {key: part[key] for key in ("extra_content", "provider_specific_fields") if part.get(key)}

    def _read_usage(self, usage: Json) -> None:
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
        cost = usage.get("cost")
        self.usage = Usage(*(int(count or 0) for count in counts))
        self.usage.cost = float(cost) if isinstance(cost, int | float) else None
        self.cache_writes = int(usage.get("cache_creation_input_tokens") or details.get("cache_write_tokens") or 0)


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" + (content or "")


def _is_whole(arguments: list[str]) -> bool:
    try:
        return (
            bool(arguments)
            and arguments[-1].rstrip().endswith("}")
            and isinstance(json.loads("".join(arguments)), dict)
        )
    except (ValueError, RecursionError):
        return False


def _join_block(blocks: list[Json], block: Json, text_key: str) -> None:
    """Reasoning comes in pieces, and a signature closes a block."""
    last = blocks[-1] if blocks else {}
    same = all(last.get(key) == block.get(key) for key in ("type", "index"))
    if not blocks or not same or last.get("signature") or "data" in block:
        blocks.append({**block})
        return
    joined = {key: (last.get(key) or "") + (block.get(key) or "") for key in (text_key, "summary") if key in block}
    if block.get("signature") and block.get(text_key) == last.get(text_key):  # the closing piece may repeat the rest
        joined.pop(text_key, None)
    last |= {key: value for key, value in block.items() if value} | joined


def _finished(call: _Call, used_ids: set[str], cut_off: bool) -> ToolCall:
    call_id = call.id if call.id and call.id not in used_ids else os.urandom(5).hex()[:9]
    used_ids.add(call_id)
    raw = "".join(call.arguments).strip()
    try:
        arguments = json.loads(raw or ("" if cut_off else "{}"), strict=False, parse_constant=_refuse)
        if isinstance(arguments, str):  # encoded twice
            arguments = json.loads(arguments, strict=False, parse_constant=_refuse)
        if not isinstance(arguments, dict) or _too_deep(arguments):
            raise ValueError("expected one object, not too deeply nested")
        return ToolCall(call_id, call.name or "unnamed", arguments, opaque=call.opaque)
    except (ValueError, RecursionError) as error:
        problem = f"its arguments were not valid JSON ({error}). Send it again"
    if cut_off:
        problem = "the output limit cut its arguments off. Do the same in smaller pieces"
    return ToolCall(call_id, call.name or "unnamed", {}, f"This call was not run: {problem}.", call.opaque)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [child for group in groups for child in group if isinstance(child, dict | list)]):
            return False
    return True
