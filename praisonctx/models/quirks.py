"""What single providers need in a request."""

import re

from praisonctx.messages import Json
from praisonctx.models.routing import Route

_CACHE = {"cache_control": {"type": "ephemeral"}}
_MAX_OUTPUT = 32_000


def adapt(body: Json, route: Route, facts: Json) -> None:
    if route.provider == "anthropic" or ("claude" in route.name and route.provider != "openai"):
        _mark_for_caching(body["messages"], within_content=route.way == "direct")
        body["max_tokens"] = min(facts.get("max_output_tokens", _MAX_OUTPUT), _MAX_OUTPUT)
    if re.search(r"(?i)stral|mixtral|gemma", route.name):
        body["messages"] = _alternate_turns(body["messages"])
    if route.provider == "deepseek":  # it refuses a reply without this field, such as another model's
        for message in body["messages"]:
            if message["role"] == "assistant":
                message.setdefault("reasoning_content", " ")
    if route.provider == "openai" and route.way == "litellm":  # else the Responses API makes every argument required
        for tool in body.get("tools", ()):
            tool["function"] = {**tool["function"], "strict": False}


def _mark_for_caching(messages: list[Json], within_content: bool) -> None:
    """Anthropic caches only up to a mark: we mark the instructions and the ends of this request and the last."""
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    for at in {0, len(messages) - 1, *(at - 1 for at in replies[-1:])}:
        message = messages[at]
        if isinstance(message["content"], list):
            message["content"][-1].update(_CACHE)
        elif within_content:
            message["content"] = [{"type": "text", "text": message["content"], **_CACHE}]
        else:
            message.update(_CACHE)


def _alternate_turns(messages: list[Json]) -> list[Json]:
    """Mistral's API, and the chat templates of its models and of Gemma, take a user's turn only after a reply."""
    kept: list[Json] = []
    for message in messages:
        before = kept[-1]["role"] if kept and message["role"] == "user" else None
        if before == "user":
            contents = (kept.pop()["content"], message["content"])
            parts = [[{"type": "text", "text": item}] if isinstance(item, str) else item for item in contents]
            all_text = all(isinstance(item, str) for item in contents)
            message = {"role": "user", "content": "\n\n".join(contents) if all_text else parts[0] + parts[1]}
        kept += [{"role": "assistant", "content": "Noted."}, message] if before == "tool" else [message]
    return kept
