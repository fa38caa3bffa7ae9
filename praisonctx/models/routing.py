"""Which model is meant, and which way leads to it."""

import os
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Literal
from urllib.parse import urlsplit

from praisonctx.config.options import ModelConfig
from praisonctx.errors import UsageError
from praisonctx.models import catalog

ASSUMED_WINDOW = 128_000
DEFAULT_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai/gpt-6-sol",
    "GEMINI_API_KEY": "gemini/gemini-flash-latest",
    "OPENROUTER_API_KEY": "openrouter/openrouter/auto",
    "DEEPSEEK_API_KEY": "deepseek/deepseek-v4-pro",
    "MISTRAL_API_KEY": "mistral/mistral-large-latest",
    "XAI_API_KEY": "xai/grok-4.7",
    "GROQ_API_KEY": "groq/openai/gpt-oss-120b",
}
_DIRECT = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}
NO_MODEL = """No model is set. There are three ways to get one:

  1. A hosted model: set its provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.
  2. A server of your own (llama.cpp, vLLM, Ollama):
       praisonai --base-url http://localhost:8080/v1 -m NAME "PROMPT"
  3. The embedded model, which needs no key. In your clone of this project:
       pip install ".[local]" && praisonai -m local "PROMPT\""""


@dataclass
class Route:
    """`name` is what the user calls the model, and `wire_name` what the other end does."""

    name: str
    way: Literal["direct", "litellm", "embedded"]
    wire_name: str
    provider: str = ""
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)


def route(config: ModelConfig) -> Route:
    openai_url = config.base_url or os.environ.get("OPENAI_BASE_URL")
    name = config.name or _default_model(config, openai_url)
    prefix, _, rest = name.partition("/")
    if prefix == "local" and not (config.base_url and not rest):
        return Route(name, "embedded", rest)
    provider, bare = _split(name, openai_url)
    if not provider and not (rest and prefix.islower()):
        raise UsageError(f"Unknown model {name!r}. Name its provider, as in openai/{name}, or give --base-url.")
    base_url = _checked(openai_url if provider == "openai" else config.base_url)
    if provider not in _DIRECT:
        wire_name = f"ollama_chat/{bare}" if provider == "ollama" else name
        return Route(name, "litellm", wire_name, provider, base_url, config.api_key)
    usual_url, variable = _DIRECT[provider]
    key = (config.api_key or os.environ.get(variable, "")).strip()
    if not key and not base_url:
        raise UsageError(f"The model {name} needs a key. Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError("The API key holds a line break or another character that no key has.")
    if provider == "openai" and _needs_responses_api(name, base_url):
        return Route(name, "litellm", f"openai/{bare}", provider, base_url, key or "none")
    return Route(name, "direct", bare, provider, base_url or usual_url, key)


def with_model(config: ModelConfig, name: str | None) -> ModelConfig:
    """The settings for another model. An endpoint or a key is for one provider, and goes to no other."""
    if name is None:
        return config
    openai_url = config.base_url or os.environ.get("OPENAI_BASE_URL")
    if _split(name, openai_url)[0] == _split(config.name or "default", openai_url)[0] and not name.startswith("local"):
        return replace(config, name=name)
    return ModelConfig(name, keep_warm=config.keep_warm, stall_timeout=config.stall_timeout)


def _split(name: str, openai_url: str | None) -> tuple[str, str]:
    """The provider, and the rest of the name."""
    prefix, _, rest = name.partition("/")
    if rest and catalog.is_provider(prefix):
        return prefix, rest
    return "openai" if openai_url else catalog.entry(name).get("litellm_provider", ""), name


def _needs_responses_api(name: str, base_url: str | None) -> bool:
    """OpenAI's own endpoint refuses tools in chat completions for some reasoning models; litellm knows which."""
    if base_url and not name.startswith("openai/"):
        return False
    facts = catalog.entry(name)
    return "/responses/" in name or facts.get("mode") == "responses" or (not base_url and "supports_reasoning" in facts)


def _default_model(config: ModelConfig, openai_url: str | None) -> str:
    if config.base_url or (openai_url and not os.environ.get("OPENAI_API_KEY")):
        return "default"
    for variable, name in DEFAULT_MODELS.items():
        if os.environ.get(variable):
            return name
    if find_spec("mistralrs"):
        return "local"
    raise UsageError(NO_MODEL)


def _checked(url: str | None) -> str | None:
    if not url:
        return None
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url.strip():
            return url.strip().rstrip("/").removesuffix("/chat/completions")
    except ValueError:
        pass
    raise UsageError(f"The base URL must look like http://localhost:8080/v1, not {url!r}.")
