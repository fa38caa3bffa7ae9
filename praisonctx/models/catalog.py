"""Windows and prices, from the table that litellm ships.

Importing litellm takes seconds and parsing its whole table 50 ms, so we parse only the entry that we need.
"""

import json
from functools import cache

from praisonctx.messages import Json, Usage
from praisonctx.paths import litellm_file
from praisonctx.text import encode

_TABLE = "model_prices_and_context_window_backup.json"
_PROVIDERS_WITHOUT_MODELS = {"ollama_chat", "hosted_vllm", "lm_studio", "litellm_proxy", "huggingface", "vertex_ai"}
_BLOCK_BYTES = 256 * 1024
_LONGEST_ENTRY = 32 * 1024
_PRICE_TIERS = (512, 272, 256, 200, 128)  # thousands of input tokens above which a model may cost more


@cache
def entry(model: str) -> Json:
    """Return what the table says of a model, with or without its provider's prefix, or an empty dict."""
    bare_name = model.partition("/")[2].removeprefix("responses/")
    for name in filter(None, (model, bare_name)):
        if rest := _bytes_after(f'"{name}": {{'):
            text = "{" + rest[:_LONGEST_ENTRY].decode(errors="ignore")
            facts: Json = json.JSONDecoder().raw_decode(text)[0]
            return facts
    return {}


@cache
def is_provider(name: str) -> bool:
    """Return whether litellm has a provider of this name."""
    return name in _PROVIDERS_WITHOUT_MODELS or _bytes_after(f'"litellm_provider": "{name}"') is not None


@cache
def chat_models() -> list[str]:
    """Return the names of the models that can call tools, each with its provider's prefix."""
    table = json.loads(litellm_file(_TABLE).read_bytes())
    names = set()
    for name, facts in table.items():
        if facts.get("supports_function_calling") is not True:
            continue
        full_name = name if "/" in name else f"{facts['litellm_provider']}/{name}"
        if not full_name.startswith(("vertex_ai-", "bedrock_converse")):  # the table's own groups, not prefixes
            names.add(full_name)
    return sorted(names)


def cost(model: Json, usage: Usage, cache_writes: int) -> float | None:
    """Return the cost of one request in US dollars, or None if the model's entry has no prices."""
    if "input_cost_per_token" not in model:
        return None

    def price(name: str, default: float = 0) -> float:
        """Return the price of this name in the highest tier that the request reaches."""
        for tier in _PRICE_TIERS:
            tier_name = f"{name}_above_{tier}k_tokens"
            if usage.input_tokens > tier * 1000 and tier_name in model:
                return float(model[tier_name])
        return float(model.get(name, default))

    input_price = price("input_cost_per_token")
    uncached_tokens = usage.input_tokens - usage.cached_tokens - cache_writes
    return (
        uncached_tokens * input_price
        + usage.cached_tokens * price("cache_read_input_token_cost", default=input_price)
        + cache_writes * price("cache_creation_input_token_cost", default=input_price)
        + usage.output_tokens * price("output_cost_per_token")
    )


def _bytes_after(text: str) -> bytes | None:
    """Return at least an entry's worth of the table from just after `text`, or None if the table lacks that text."""
    wanted = encode(text)
    buffer = b""
    with litellm_file(_TABLE).open("rb") as table:
        while block := table.read(_BLOCK_BYTES):
            buffer = buffer[-len(wanted) :] + block  # the text may straddle two blocks
            at = buffer.find(wanted)
            if at >= 0:
                return buffer[at + len(wanted) :] + table.read(_LONGEST_ENTRY)
    return None
