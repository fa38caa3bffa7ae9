"""Taking the secrets out of what the user and the model write, before it enters the log and so the window."""

from dataclasses import replace
from typing import Any

from praisonctx.messages import Json, ToolCall
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs.entries import Compaction, Entry, ModelReply, Note, Plan, Prompt

_PLAIN_REASONING = ("reasoning", "reasoning_content")
_TEXT_OF_SIGNED_REASONING = ("thinking", "text", "summary")


def hide_secrets(entry: Entry, redactor: Redactor) -> None:
    """Redact the entry. Results, attachments and instructions have been redacted already, as they came in."""
    match entry:
        case Prompt() | Note():
            entry.text = redactor.written(entry.text)
        case ModelReply():
            entry.calls = tuple(_hidden_call(call, redactor) for call in entry.calls)
            entry.text = redactor.written(entry.text, "model")
            entry.opaque = _hidden_reasoning(entry.opaque, redactor)
        case Plan():
            entry.steps = redactor.written(entry.steps, "model")
        case Compaction():
            entry.keep = redactor.written(entry.keep)


def _hidden_call(call: ToolCall, redactor: Redactor) -> ToolCall:
    name, arguments, problem = redactor.written([call.name, call.arguments, call.problem], "model")
    return replace(call, name=name, arguments=arguments, problem=problem)


def _hidden_reasoning(opaque: Json, redactor: Redactor) -> Json:
    """Return the reasoning redacted. What a provider has signed cannot be changed, so it goes if it has a secret."""
    hidden = {}
    for name, value in opaque.items():
        if name in _PLAIN_REASONING:
            hidden[name] = redactor.written(value, "model")
        elif redactor.written(texts := _texts_in(value), "model") == texts:
            hidden[name] = value
    return hidden


def _texts_in(value: Any, is_text: bool = False) -> list[str]:
    if isinstance(value, dict):
        return [text for name, item in value.items() for text in _texts_in(item, name in _TEXT_OF_SIGNED_REASONING)]
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item, is_text)]
    return [value] if is_text and isinstance(value, str) else []
