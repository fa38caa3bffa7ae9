"""The embedded model, run by mistral.rs in the helper process.

Chat templates differ in how they treat tools, and some drop earlier calls. So tools, calls and results go in
as plain text, in the tagged form that most small models were trained on.
"""

import json
import os
import re
from collections.abc import Generator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from praisonctx import prompts
from praisonctx.messages import Json
from praisonctx.models.text_calls import first_call

_CALL_START = re.compile(
    r"<tool_call>"
    r'|(?:```(?:json)?\s*)?\{\s*"name":\s*"\w+",\s*"arguments"'  # the engine drops tags that are special tokens
)
_POSSIBLE_CALL_START = re.compile(
    r"<[a-z_]{0,9}\Z"  # the text ends in part of a tag,
    r"|(?:`{1,3}[json]{0,4}\s*)?"  # or in part of a code fence
    r'(?:\{[\s"\w:,]{0,80})?\Z'  # or of a JSON object
)
_MAX_REPLY_TOKENS = 1500


class EmbeddedBackend:
    """Answers chat requests with a model loaded from a GGUF file or a folder of weights."""

    def __init__(self, weights: Path) -> None:
        os.environ["HF_HUB_OFFLINE"] = "1"
        import mistralrs

        self._library: Any = mistralrs
        options: Json = {"max_seqs": 4, "prefix_cache_n": 4, "token_source": "none"}
        if weights.is_file():
            which = self._library.Which.GGUF(quantized_model_id=str(weights.parent), quantized_filename=weights.name)
        else:
            which = self._library.Which.Plain(model_id=str(weights))
            options["in_situ_quant"] = "Q8_0"
            if json.loads((weights / "config.json").read_bytes()).get("model_type") == "smollm3":
                options["jinja_explicit"] = str(Path(__file__).with_name("smollm3.jinja"))
        self._runner = self._library.Runner(which=which, **options)

    def serve(self, path: str, request: Json) -> Generator[Json]:
        """Yield the reply as chat-completion chunks. It ends at the first tool call."""
        tools = request["arguments"].get("tools", [])
        messages = as_plain_text(request["arguments"]["messages"], tools)
        text = ""
        sent = 0  # characters of `text`
        finish_reason = "stop"
        for chunk in self._generate(messages):
            choice = chunk.choices[0]
            text += choice.delta.content or ""
            finish_reason = choice.finish_reason or finish_reason
            prose = _before_call(text) if tools else text
            # Even an empty chunk is sent, since only a write shows that the client has gone.
            yield {"choices": [{"delta": {"content": prose[sent:]}}]}
            sent = max(len(prose), sent)
            # Left to go on, a small model imagines the result and builds further calls on it.
            if first_call(text[sent:]):
                break
        prompt = "\n".join(message["content"] for message in messages)
        usage = {"prompt_tokens": self._count_tokens(prompt), "completion_tokens": self._count_tokens(text), "cost": 0}
        yield {"choices": [{"delta": _last_delta(text[sent:]), "finish_reason": finish_reason}], "usage": usage}

    def _generate(self, messages: list[dict[str, str]]) -> Any:
        """Return the engine's stream of chunks."""
        request = self._library.ChatCompletionRequest(
            model="default",
            messages=messages,
            stream=True,
            max_tokens=_MAX_REPLY_TOKENS,
            temperature=0.0,
            enable_thinking=False,
        )
        return self._runner.send_chat_completion_request(request)

    def _count_tokens(self, text: str) -> int:
        """Return the number of tokens in the text. The engine reports usage only for a reply that it finishes."""
        return len(self._runner.tokenize_text(text, add_special_tokens=False, enable_thinking=False))

    def describe(self, error: Exception) -> Json:
        return {"code": HTTPStatus.BAD_REQUEST, "message": str(error)}

    def forget(self) -> None:
        """Do nothing, since this backend holds no credentials."""


def _before_call(text: str) -> str:
    """Return the text up to a call, or up to an ending that may yet become one."""
    call = _CALL_START.search(text) or _POSSIBLE_CALL_START.search(text)
    return text[: call.start()] if call else text


def _last_delta(unsent: str) -> Json:
    """Return the delta for the text that was held back, which is a call if it looks like one."""
    if call := first_call(unsent):
        return {"tool_calls": [{"function": call}]}
    if _CALL_START.match(unsent):
        return {"tool_calls": [{"function": _broken_call(unsent)}]}
    return {"content": unsent}


def _broken_call(text: str) -> Json:
    """Return a call for text that is not valid JSON, so that the model is told what was wrong with it."""
    match = re.search(r'"name":\s*"(\w+)"', text)
    name = match[1] if match else None
    arguments = text.partition('"arguments":')[2]
    return {"name": name, "arguments": arguments or "?"}  # empty arguments would pass for valid ones


def as_plain_text(messages: list[Json], tools: list[Json]) -> list[dict[str, str]]:
    """Return the conversation with its tools, calls and results written as text, and no role twice in a row."""
    turns = [_plain_turn(message) for message in messages]
    if tools:
        after_instructions = 1 if turns[0]["role"] == "system" else 0
        turns.insert(after_instructions, {"role": "system", "content": _describe_tools(tools)})
    merged: list[dict[str, str]] = []
    for turn in turns:
        if merged and merged[-1]["role"] == turn["role"]:
            merged[-1]["content"] += "\n\n" + turn["content"]
        else:
            merged.append(turn)
    return merged


def _describe_tools(tools: list[Json]) -> str:
    listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
    description = prompts.EMBEDDED_TOOLS.format(tools=listed)
    if '"name": "file_edit"' in listed:  # the advice names tools, and the model calls any tool that it is told of
        description += "\n\n" + prompts.EMBEDDED_ADVICE
    return description


def _plain_turn(message: Json) -> dict[str, str]:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>\n{message['content']}\n</tool_response>"}
    parts = []
    if text := (message["content"] or "").strip():
        parts.append(text)
    for call in message.get("tool_calls", ()):
        name = call["function"]["name"]
        arguments = call["function"]["arguments"]
        parts.append(f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>')
    return {"role": message["role"], "content": "\n".join(parts)}
