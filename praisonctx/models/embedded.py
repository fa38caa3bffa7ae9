"""The embedded model, run by mistral.rs in the helper process.

Chat templates differ in how they treat tools, and some drop earlier calls. So tools, calls and results go in
as plain text, in the tagged form that most small models were trained on.
"""

import json
import os
from collections.abc import Generator
from itertools import groupby
from pathlib import Path
from typing import Any

from praisonctx.messages import Json
from praisonctx.models.text_calls import calls_in
from praisonctx.prompts import prompt

_TAG = "<tool_call>"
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
        completion = self._library.ChatCompletionRequest(
            model="default",
            messages=as_plain_text(request["arguments"]["messages"], tools),
            stream=True,
            max_tokens=_MAX_REPLY_TOKENS,
            temperature=0.0,
            enable_thinking=False,
        )
        text, sent, finish, usage = "", 0, None, None
        for chunk in self._runner.send_chat_completion_request(completion):
            text += chunk.choices[0].delta.content or ""
            finish, usage = chunk.choices[0].finish_reason, chunk.usage
            prose = _before_calls(text)
            yield {"choices": [{"delta": {"content": prose[sent:]}}]}  # empty ones too: they find a closed socket
            sent = len(prose)
        rest = text[sent:]
        calls = calls_in(rest, []) or ([{"name": "unnamed", "arguments": rest}] if rest.startswith(_TAG) else [])
        delta = {"tool_calls": [{"index": index, "function": call} for index, call in enumerate(calls)]}
        yield {
            "choices": [{"delta": delta if calls else {"content": rest}, "finish_reason": finish or "stop"}],
            "usage": usage
            and {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens, "cost": 0},
        }

    def describe(self, error: Exception) -> Json:
        return {"code": 400, "message": str(error)}

    def forget(self) -> None:
        """It holds no credentials."""


def _before_calls(text: str) -> str:
    """The text up to the first tag, or up to what may become one."""
    prose, tag, _ = text.partition(_TAG)
    partial = next((size for size in range(len(_TAG), 0, -1) if prose.endswith(_TAG[:size])), 0)
    return prose if tag else prose[: len(prose) - partial]


def as_plain_text(messages: list[Json], tools: list[Json]) -> list[dict[str, str]]:
    turns = [(message["role"].replace("tool", "user"), _content(message)) for message in messages]
    if tools:
        listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
        turns.insert(int(turns[0][0] == "system"), ("system", prompt("embedded_tools", tools=listed)))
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
