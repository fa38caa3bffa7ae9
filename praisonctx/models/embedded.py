"""The embedded model, run by mistral.rs in the helper process.

Chat templates differ in how they treat tools, and some drop earlier calls. So tools, calls and results go in
as plain text, in the tagged form that most small models were trained on.
"""

import json
import os
import re
from collections.abc import Generator
from itertools import groupby
from pathlib import Path
from typing import Any

from praisonctx import prompts
from praisonctx.messages import Json
from praisonctx.models.text_calls import first_call

_TAG = "<tool_call>"
# The engine drops the tags where they are special tokens.
_CALL = re.compile(r'<tool_call>|(?:```(?:json)?\s*)?\{\s*"name":\s*"\w+",\s*"arguments"')
_MAYBE_CALL = re.compile(r'<[a-z_]{0,9}\Z|(?:`{1,3}[json]{0,4}\s*)?(?:\{[\s"\w:,]{0,80})?\Z')
_MAX_REPLY_TOKENS = 1500


class EmbeddedBackend:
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

    def serve(self, path: str, request: Json) -> Generator[Json, None, None]:
        tools = request["arguments"].get("tools", [])
        messages = as_plain_text(request["arguments"]["messages"], tools)
        completion = self._library.ChatCompletionRequest(
            model="default",
            messages=messages,
            stream=True,
            max_tokens=_MAX_REPLY_TOKENS,
            temperature=0.0,
            enable_thinking=False,
        )
        text, sent, finish, call = "", 0, "stop", None
        for chunk in self._runner.send_chat_completion_request(completion):
            text += chunk.choices[0].delta.content or ""
            finish = chunk.choices[0].finish_reason or finish
            prose = _before_call(text) if tools else text
            yield {"choices": [{"delta": {"content": prose[sent:]}}]}  # empty ones too: they find a closed socket
            sent = max(len(prose), sent)
            # Left to go on, a small model imagines the result and builds further calls on it.
            if call := first_call(text[sent:]):
                break
        if not call and _CALL.match(text, sent):
            name = re.search(r'"name":\s*"(\w+)"', text[sent:])
            call = {"name": name and name[1], "arguments": text[sent:].partition('"arguments":')[2] or "?"}
        delta = {"tool_calls": [{"function": call}]} if call else {"content": text[sent:]}
        asked = "\n".join(message["content"] for message in messages)
        counts = {"prompt_tokens": self._count(asked), "completion_tokens": self._count(text)}
        yield {"choices": [{"delta": delta, "finish_reason": finish}], "usage": {**counts, "cost": 0}}

    def _count(self, text: str) -> int:
        """The engine reports usage only for a reply that it finishes."""
        return len(self._runner.tokenize_text(text, add_special_tokens=False, enable_thinking=False))

    def describe(self, error: Exception) -> Json:
        return {"code": 400, "message": str(error)}

    def forget(self) -> None:
        """It holds no credentials."""


def _before_call(text: str) -> str:
    """The text up to a call, or up to a last line that may become one."""
    if call := _CALL.search(text):
        return text[: call.start()]
    unsure = _MAYBE_CALL.search(text)
    return text[: unsure.start()] if unsure else text


def as_plain_text(messages: list[Json], tools: list[Json]) -> list[dict[str, str]]:
    turns = [(message["role"].replace("tool", "user"), _content(message)) for message in messages]
    if tools:
        listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
        advice = [prompts.EMBEDDED_ADVICE] * ('"name": "file_edit"' in listed)  # it calls any tool that it is told of
        told = "\n\n".join([prompts.EMBEDDED_TOOLS.format(tools=listed), *advice])
        turns.insert(int(turns[0][0] == "system"), ("system", told))
    return [
        {"role": role, "content": "\n\n".join(content for _, content in group)}
        for role, group in groupby(turns, key=lambda turn: turn[0])
    ]


def _content(message: Json) -> str:
    if message["role"] == "tool":
        return f"<tool_response>\n{message['content']}\n</tool_response>"
    calls = [
        f'{_TAG}\n{{"name": "{call["function"]["name"]}", "arguments": {call["function"]["arguments"]}}}\n</tool_call>'
        for call in message.get("tool_calls", ())
    ]
    return "\n".join(filter(None, [(message["content"] or "").strip(), *calls]))
