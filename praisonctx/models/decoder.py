"""From a stream of chat-completion chunks to one reply."""

from collections.abc import Callable, Collection
from typing import Any

from praisonctx.errors import LoopError
from praisonctx.messages import AssistantMessage, Json, Reply, Usage
from praisonctx.models.streamed_calls import StreamedCalls
from praisonctx.models.text_calls import calls_in, may_be_calls

MAX_REPLY_CHARS = 16_000_000
ABORTED = ("error", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL")  # finish reasons
_TRUNCATED = ("length", "model_length")  # finish reasons
_OPENING_CHARS = 20  # enough of a reply to tell whether it may be a call written as text

_LOOP_CHARS = 12_000  # this much repetition is a loop
_LOOP_CHARS_IF_TRUNCATED = 3_000  # a small output limit can end a loop before we would
_LONGEST_PASSAGE = 600
_CHARS_BETWEEN_CHECKS = 3_000
_PARTS_BEFORE_CHECKS = 20  # text that comes in a few large parts is not being streamed, so there is nothing to stop


class _StreamedText:
    """Collects text, and raises `LoopError` once it has become one passage said over and over."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._unchecked = 0

    def __str__(self) -> str:
        return "".join(self.parts)

    def add(self, text: str) -> None:
        self.parts.append(text)
        self._unchecked += len(text)
        if self._unchecked >= _CHARS_BETWEEN_CHECKS and len(self.parts) > _PARTS_BEFORE_CHECKS:
            self._unchecked = 0
            self.check_for_loop(_LOOP_CHARS)

    def check_for_loop(self, length: int) -> None:
        """Raise `LoopError` if the last `length` characters are nothing but repeats of one passage."""
        tail = "".join(self.parts[-length:])[-length:]
        if len(tail) < length:
            return
        sample = tail[:_LONGEST_PASSAGE]
        period = tail.find(sample, 1, _LONGEST_PASSAGE * 2)  # how far on the sample comes again
        is_periodic = period > 0 and tail[period:] == tail[:-period]
        if not is_periodic:
            return
        whole = str(self)
        before_repeats = whole[: whole.find(sample) + period]
        raise LoopError("The model kept repeating one passage, so its reply was cut off.", before_repeats)


class Decoder:
    """Builds one reply: `feed` it each chunk, then take the `reply`."""

    def __init__(self, tools: Collection[str], on_text: Callable[[str], None], on_reasoning: Callable[[str], None]):
        self._tools = tools
        self._on_text = on_text
        self._on_reasoning = on_reasoning
        self._text = _StreamedText()
        self._reasoning = _StreamedText()
        self._calls = StreamedCalls()
        self._is_holding_text = True  # text is not shown while it may still turn out to be a call
        self._opening = ""
        self._opaque: Json = {}  # the provider's own fields, which it wants back in the next request
        self._reasoning_field = ""
        self._size = 0
        self.finish_reason = ""
        self.usage = Usage()
        self.cache_writes = 0

    @property
    def begun(self) -> bool:
        """Return whether any text or call has arrived. Reasoning does not count."""
        return bool(self._text.parts or self._calls.started)

    def feed(self, chunk: Json) -> None:
        """Read one chunk. A chunk of the wrong shape raises `ValueError`."""
        try:
            if chunk.get("usage"):
                self._read_usage(chunk["usage"])
            if choices := chunk.get("choices"):
                choice = choices[0]
                self._read_delta(choice.get("delta") or choice.get("message") or {})
                if finish_reason := choice.get("finish_reason"):
                    self.finish_reason = str(finish_reason)
        except (AttributeError, TypeError, KeyError, OverflowError) as error:
            raise ValueError(f"unexpected chunk {str(chunk)[:200]}") from error
        if self._size > MAX_REPLY_CHARS:
            raise LoopError(f"The model's reply passed {MAX_REPLY_CHARS:,} characters, so it was cut off.")

    def reply(self, model: str, used_ids: set[str]) -> Reply:
        """Return the finished reply. Its calls get ids that are not among `used_ids`."""
        text = self._finish_text()
        self._finish_reasoning()
        truncated = self.finish_reason in _TRUNCATED
        if truncated and not self._calls.started:
            self._text.check_for_loop(_LOOP_CHARS_IF_TRUNCATED)
        calls = self._calls.finish(used_ids, truncated)
        return Reply(AssistantMessage(text, calls, model, self._opaque), self.usage, truncated)

    def _finish_text(self) -> str:
        """Return the reply's text. Text that was held back now either becomes calls or is shown."""
        text = str(self._text)
        if not text.strip():
            return ""
        if not self._is_holding_text:
            return text
        if not self._calls.started and (written_calls := calls_in(text, self._tools)):
            for index, call in enumerate(written_calls):
                self._calls.add({"index": index, "function": call})
            return ""
        self._on_text(text.lstrip())
        return text

    def _finish_reasoning(self) -> None:
        """Put the reasoning among the opaque fields, in the form in which the provider will take it back."""
        if "thinking_blocks" in self._opaque:  # a provider refuses thinking that it did not sign
            signed = [block for block in self._opaque["thinking_blocks"] if block.get("signature") or block.get("data")]
            self._opaque["thinking_blocks"] = signed
        elif self._reasoning_field:
            self._opaque[self._reasoning_field] = str(self._reasoning)

    def _read_delta(self, delta: Json) -> None:
        for field in ("reasoning_content", "reasoning"):
            if thought := _text_of(delta.get(field)):
                self._reasoning_field = field
                self._size += len(thought)
                self._reasoning.add(thought)
                self._on_reasoning(thought)
                break
        if text := _text_of(delta.get("content") or delta.get("refusal")):
            self._read_text(text)
        for piece in delta.get("tool_calls") or ():
            self._size += self._calls.add(piece) + 1  # so that an endless stream of empty pieces hits the limit too
        self._read_opaque_fields(delta)

    def _read_text(self, text: str) -> None:
        self._size += len(text)
        self._text.add(text)
        if not self._is_holding_text:
            self._on_text(text)
            return
        self._opening = (self._opening + text).lstrip()[:_OPENING_CHARS]
        if not self._opening:
            return
        if self._tools and may_be_calls(self._opening):
            return
        self._is_holding_text = False
        self._on_text(str(self._text).lstrip())

    def _read_opaque_fields(self, delta: Json) -> None:
        for piece in delta.get("thinking_blocks") or ():
            _add_reasoning(self._opaque.setdefault("thinking_blocks", []), piece, text_key="thinking")
        for piece in delta.get("reasoning_details") or ():
            _add_reasoning(self._opaque.setdefault("reasoning_details", []), piece, text_key="text")
        for item in delta.get("reasoning_items") or ():
            items = self._opaque.setdefault("reasoning_items", [])
            if item not in items:
                items.append(item)
        fields = delta.get("provider_specific_fields")
        if fields and fields.get("thought_signatures"):
            kept = self._opaque.setdefault("provider_specific_fields", {"thought_signatures": []})
            kept["thought_signatures"].extend(fields["thought_signatures"])
        if delta.get("extra_content"):
            self._opaque["extra_content"] = delta["extra_content"]

    def _read_usage(self, usage: Json) -> None:
        details = usage.get("prompt_tokens_details") or {}
        self.usage = Usage(
            input_tokens=int(usage.get("prompt_tokens") or 0),
            output_tokens=int(usage.get("completion_tokens") or 0),
            cached_tokens=int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        )
        if isinstance(usage.get("cost"), int | float):
            self.usage.cost = float(usage["cost"])
        self.cache_writes = int(usage.get("cache_creation_input_tokens") or details.get("cache_write_tokens") or 0)


def _text_of(content: Any) -> str:
    """Return the text of a field that holds a string, a list of parts, or nothing."""
    if not content:
        return ""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    raise TypeError("expected text or a list of parts")


def _add_reasoning(blocks: list[Json], piece: Json, text_key: str) -> None:
    """Join a piece of reasoning to the last of `blocks`, or start a new block with it."""
    if not blocks or not _continues(blocks[-1], piece):
        blocks.append({**piece})
        return
    block = blocks[-1]
    changes = {key: value for key, value in piece.items() if value}
    joined = {}
    for key in (text_key, "summary"):
        if key in piece:
            joined[key] = (block.get(key) or "") + (piece[key] or "")
    if piece.get("signature") and piece.get(text_key) == block.get(text_key):  # the closing piece may repeat the rest
        joined.pop(text_key, None)
    block.update(changes | joined)


def _continues(block: Json, piece: Json) -> bool:
    """Return whether the piece belongs to the block. A signature closes a block, and encrypted data stands alone."""
    if piece.get("type") != block.get("type") or piece.get("index") != block.get("index"):
        return False
    return not block.get("signature") and "data" not in piece
