"""Windows and prices, from the table that litellm ships.

Importing litellm takes seconds and parsing its whole table 50 ms, so we parse only the entry that we need.
"""

import json
import re
from functools import cache

from praisonctx.messages import Json, Usage
from praisonctx.paths import litellm_file
from praisonctx.text import encode

_TABLE = "model_prices_and_context_window_backup.json"
_PROVIDERS_WITHOUT_MODELS = {"ollama_chat", "hosted_vllm", "lm_studio", "litellm_proxy", "huggingface", "vertex_ai"}


def _after(needle: str) -> bytes | None:
    wanted, kept = encode(needle), b""
    with litellm_file(_TABLE).open("rb") as table:
        while block := table.read(256 * 1024):
            kept = kept[-len(wanted) :] + block
            if (at := kept.find(wanted)) >= 0:
                return kept[at + len(wanted) :] + table.read(32 * 1024)
    return None


@cache
def entry(model: str) -> Json:
    """What the table says of a model, or nothing."""
    for name in dict.fromkeys((model, model.partition("/")[2].removeprefix("responses/"))):
        if name and (rest := _after(f'"{name}": {{')):
            found: Json = json.JSONDecoder().raw_decode("{" + rest[: 32 * 1024].decode(errors="ignore"))[0]
            return found
    return {}


@cache
def is_provider(name: str) -> bool:
    return name in _PROVIDERS_WITHOUT_MODELS or _after(f'"litellm_provider": "{name}"') is not None


@cache
def chat_models() -> list[str]:
    """The names of the models that can call tools."""
    table = json.loads(litellm_file(_TABLE).read_bytes())
    usable = {name: facts for name, facts in table.items() if facts.get("supports_function_calling") is True}
    names = {name if "/" in name else f"{facts['litellm_provider']}/{name}" for name, facts in usable.items()}
    return sorted(name for name in names if not re.match(r"vertex_ai-|bedrock_converse", name))


def cost(model: Json, usage: Usage, cache_writes: int) -> float | None:
    if "input_cost_per_token" not in model:
        return None
    tiers = [f"_above_{size}k_tokens" for size in (512, 272, 256, 200, 128) if usage.input_tokens > size * 1000]

    def price(name: str, default: float = 0) -> float:
        return float(next((model[name + tier] for tier in (*tiers, "") if name + tier in model), default))

    fresh = price("input_cost_per_token")
    return (
        (usage.input_tokens - usage.cached_tokens - cache_writes) * fresh
        + usage.cached_tokens * price("cache_read_input_token_cost", fresh)
        + cache_writes * price("cache_creation_input_token_cost", fresh)
        + usage.output_tokens * price("output_cost_per_token")
    )
