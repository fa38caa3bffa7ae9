"""What single providers need in a request.

A quirk is a function that changes the request's body in place if the model needs it, and otherwise does nothing.
To add one, write such a function and list it in `_QUIRKS`.
"""

import re
from typing import Protocol

from praisonctx.messages import Json
from praisonctx.models.routing import Route

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_CLAUDE_MAX_OUTPUT = 32_000


class Target(Protocol):
    """What a quirk may know about the model that a request is for."""

    route: Route

    @property
    def facts(self) -> Json: ...

    @property
    def window(self) -> int: ...


def adapt(body: Json, model: Target) -> None:
    """Change a request's body in place to suit the model."""
    for quirk in _QUIRKS:
        quirk(body, model)


def _mark_claude_cache(body: Json, model: Target) -> None:
    """Mark the instructions and the ends of this request and the last, since Anthropic caches only up to a mark."""
    if not _is_claude(model.route):
        return
    messages = body["messages"]
    to_mark = [messages[0], messages[-1]]
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    if replies:
        end_of_last_request = messages[replies[-1] - 1]
        to_mark.append(end_of_last_request)
    for message in to_mark:
        if model.route.way == "direct":  # only litellm takes a mark on the message itself
            message["content"] = _as_parts(message["content"])
        if isinstance(message["content"], list):
            message["content"][-1].update(_CACHE_MARK)
        else:
            message.update(_CACHE_MARK)


def _set_claude_output_limit(body: Json, model: Target) -> None:
    """Set the limit on output, which Anthropic requires."""
    if _is_claude(model.route):
        model_limit = model.facts.get("max_output_tokens", _CLAUDE_MAX_OUTPUT)
        body["max_tokens"] = min(model_limit, _CLAUDE_MAX_OUTPUT)


def _alternate_turns(body: Json, model: Target) -> None:
    """Let a user's turn follow only a reply, as Mistral's API and the chat templates of Mistral and Gemma require."""
    if not re.search(r"(?i)stral|mixtral|gemma", model.route.name):
        return
    turns: list[Json] = []
    for message in body["messages"]:
        if message["role"] == "user" and turns:
            if turns[-1]["role"] == "user":
                message = _join_user_messages(turns.pop(), message)
            elif turns[-1]["role"] == "tool":
                turns.append({"role": "assistant", "content": "Noted."})
        turns.append(message)
    body["messages"] = turns


def _fill_deepseek_reasoning(body: Json, model: Target) -> None:
    """Give every reply a reasoning field, since DeepSeek refuses a reply without one, such as another model's."""
    if model.route.provider != "deepseek":
        return
    for message in body["messages"]:
        if message["role"] == "assistant":
            message.setdefault("reasoning_content", " ")


def _relax_openai_tools(body: Json, model: Target) -> None:
    """Turn strict mode off, in which OpenAI's Responses API makes every argument required."""
    if model.route.provider == "openai" and model.route.way == "litellm":
        for tool in body.get("tools", ()):
            tool["function"] = {**tool["function"], "strict": False}


def _set_ollama_window(body: Json, model: Target) -> None:
    """Ask Ollama for the window that we budget for, since it would silently cut the prompt to a smaller one."""
    if model.route.is_ollama:
        body["num_ctx"] = model.window


_QUIRKS = (
    _mark_claude_cache,
    _set_claude_output_limit,
    _alternate_turns,
    _fill_deepseek_reasoning,
    _relax_openai_tools,
    _set_ollama_window,
)


def _is_claude(route: Route) -> bool:
    """Return whether the request ends up at Anthropic's API, directly or through a provider that resells it."""
    if route.provider == "anthropic":
        return True
    return "claude" in route.name and route.provider != "openai"


def _join_user_messages(first: Json, second: Json) -> Json:
    if isinstance(first["content"], str) and isinstance(second["content"], str):
        return {"role": "user", "content": f"{first['content']}\n\n{second['content']}"}
    return {"role": "user", "content": _as_parts(first["content"]) + _as_parts(second["content"])}


def _as_parts(content: str | list[Json]) -> list[Json]:
    """Return a message's content as a list of parts."""
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}]
