"""Which model is meant, and which way leads to it."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Literal
from urllib.parse import urlsplit

from praisonctx.config.options import ModelConfig
from praisonctx.errors import UsageError
from praisonctx.models import catalog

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
# The providers that we talk to without litellm, each with its usual URL and the variable that holds its key.
_DIRECT = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}
EMBEDDED = "local"  # the embedded model's name, and the prefix of other models that we load ourselves
_NO_KEY = "none"  # for a server that needs no key, where litellm insists on one
_UNNAMED_MODEL = "default"  # the name that we send to a server when the user gives none
_OLLAMA_PREFIX = "ollama_chat/"  # litellm's name for Ollama's own chat endpoint
NO_MODEL = """No model is set. There are three ways to get one:

  1. A hosted model: set its provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.
  2. A server of your own (llama.cpp, vLLM, Ollama):
       praisonai --base-url http://localhost:8080/v1 -m NAME "PROMPT"
  3. The embedded model, which needs no key. In your clone of this project:
       pip install ".[local]" && praisonai -m local "PROMPT\""""


@dataclass
class Route:
    """How to reach a model. `name` is the user's name for it, and `wire_name` the name sent in requests."""

    name: str
    way: Literal["direct", "litellm", "embedded"]
    wire_name: str
    provider: str = ""
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)

    @property
    def is_ollama(self) -> bool:
        """Return whether requests go to Ollama's own endpoint, rather than to its imitation of OpenAI's."""
        return self.wire_name.startswith(_OLLAMA_PREFIX)


def route(config: ModelConfig) -> Route:
    """Return the route to the model that the settings and the environment name, or raise `UsageError`."""
    openai_url = _openai_url(config)
    name = config.name or _default_model(config, openai_url)
    prefix, _, rest = name.partition("/")
    if _is_embedded(name, config):
        return Route(name, "embedded", rest)

    provider, bare_name = _split_provider(name, openai_url)
    may_name_provider = bool(rest) and prefix.islower()  # litellm has more providers than its table shows
    if not provider and not may_name_provider:
        raise UsageError(f"Unknown model {name!r}. Name its provider, as in openai/{name}, or give --base-url.")
    base_url = _clean_base_url(openai_url if provider == "openai" else config.base_url)
    if provider not in _DIRECT:
        wire_name = _OLLAMA_PREFIX + bare_name if provider == "ollama" else name
        return Route(name, "litellm", wire_name, provider, base_url, config.api_key or _stand_in_key(provider, config))

    usual_url, key_variable = _DIRECT[provider]
    key = (config.api_key or config.environment().get(key_variable, "")).strip()
    if not key and not base_url:
        raise UsageError(f"The model {name} needs a key. Set {key_variable}.")
    if not key.isascii() or not key.isprintable():
        raise UsageError("The API key holds a line break or another character that no key has.")
    if provider == "openai" and _needs_responses_api(name, base_url):
        return Route(name, "litellm", f"openai/{bare_name}", provider, base_url, key or _NO_KEY)
    return Route(name, "direct", bare_name, provider, base_url or usual_url, key)


def with_model(config: ModelConfig, name: str | None) -> ModelConfig:
    """Return the settings for another model. An endpoint or a key is for one provider, and goes to no other."""
    if name is None:
        return config
    openai_url = _openai_url(config)
    new_provider, _ = _split_provider(name, openai_url)
    old_provider, _ = _split_provider(config.name or _UNNAMED_MODEL, openai_url)
    if new_provider != old_provider or name.partition("/")[0] == EMBEDDED:
        return ModelConfig(name=name, keep_warm=config.keep_warm, stall_timeout=config.stall_timeout)
    return config._replace(name=name)


def provider_of(config: ModelConfig) -> str:
    """Return the provider whose protocol and variables the model takes. It is empty if the name does not tell."""
    openai_url = _openai_url(config)
    name = config.name or _default_model(config, openai_url)
    if _is_embedded(name, config):
        return EMBEDDED
    provider, _ = _split_provider(name, openai_url)
    if not provider and "/" in name:  # litellm has more providers than its table shows
        provider = name.partition("/")[0]
    return provider.removesuffix("_chat")  # ollama_chat is another way to ollama


def names_provider(name: str) -> bool:
    """Return whether a model's name starts with its provider, or is that of an embedded model."""
    prefix, _, rest = name.partition("/")
    return prefix == EMBEDDED or (bool(rest) and catalog.is_provider(prefix))


def is_hosted(provider: str) -> bool:
    """Return whether this is one of the hosted providers that we know to need a key."""
    return f"{provider.upper()}_API_KEY" in DEFAULT_MODELS


def _is_embedded(name: str, config: ModelConfig) -> bool:
    prefix, _, rest = name.partition("/")
    is_servers_own_name = bool(config.base_url) and not rest  # a server may call its model "local"
    return prefix == EMBEDDED and not is_servers_own_name


def _stand_in_key(provider: str, config: ModelConfig) -> str | None:
    """Return what to send to a server from which a hosted provider's key is hidden."""
    is_hidden = (f"{provider.upper()}_API_KEY", "") in config.variables
    return _NO_KEY if config.base_url and is_hosted(provider) and is_hidden else None


def _openai_url(config: ModelConfig) -> str | None:
    """Return the URL of the OpenAI-compatible server that the user has named, if any."""
    return config.base_url or config.environment().get("OPENAI_BASE_URL")


def _split_provider(name: str, openai_url: str | None) -> tuple[str, str]:
    """Return the model's provider, which is empty if unknown, and its name without that provider's prefix."""
    prefix, _, rest = name.partition("/")
    if rest and catalog.is_provider(prefix):
        return prefix, rest
    if openai_url:
        return "openai", name
    return catalog.entry(name).get("litellm_provider", ""), name


def _needs_responses_api(name: str, base_url: str | None) -> bool:
    """Return whether an OpenAI model must go through litellm, which speaks the Responses API."""
    if base_url and not name.startswith("openai/"):
        return False
    facts = catalog.entry(name)
    if "/responses/" in name or facts.get("mode") == "responses":
        return True
    # OpenAI's own endpoint refuses tools in chat completions for some reasoning models; litellm knows which.
    return not base_url and "supports_reasoning" in facts


def _default_model(config: ModelConfig, openai_url: str | None) -> str:
    """Return the model to use when the user names none."""
    if config.base_url:
        return _UNNAMED_MODEL
    environment = config.environment()
    if openai_url and not environment.get("OPENAI_API_KEY"):
        return _UNNAMED_MODEL
    for variable, name in DEFAULT_MODELS.items():
        if environment.get(variable):
            return name
    if find_spec("mistralrs"):
        return EMBEDDED
    raise UsageError(NO_MODEL)


def _clean_base_url(url: str | None) -> str | None:
    """Return the URL without a trailing slash or endpoint, or raise `UsageError` if it is not a usable one."""
    if not url:
        return None
    if not is_http_url(url.strip()):
        raise UsageError(f"The base URL must look like http://localhost:8080/v1, not {url!r}.")
    return url.strip().rstrip("/").removesuffix("/chat/completions")


def is_http_url(url: str) -> bool:
    if " " in url:
        return False
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # a malformed host or port
        return False
