"""Where a model's requests go and with which key, in a form that is safe to store."""

import re
from urllib.parse import urlsplit, urlunsplit

from blake3 import blake3

from praisonctx.config.options import ModelConfig
from praisonctx.models.routing import is_http_url, provider_of, route
from praisonctx.runs.entries import Endpoint
from praisonctx.text import encode

API_KEY_SETTING = "api_key"
OPENAI_KEY = "OPENAI_API_KEY"
OPENAI_URL = "OPENAI_BASE_URL"
# litellm reads PROVIDER_API_BASE and PROVIDER_API_KEY, apart from these. Each list is in its order of precedence.
_URL_VARIABLES = {
    "openai": [OPENAI_URL, "OPENAI_API_BASE"],
    "openrouter": [],
    "anthropic": ["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"],
    "bedrock": ["AWS_BEDROCK_RUNTIME_ENDPOINT"],
    "fireworks_ai": ["FIREWORKS_API_BASE"],
    "huggingface": ["HF_API_BASE", "HUGGINGFACE_API_BASE"],
    "vertex_ai": ["VERTEXAI_API_BASE"],
    "watsonx": ["WATSONX_API_BASE", "WATSONX_URL"],
}
_KEY_VARIABLES = {
    "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    "gemini": ["GOOGLE_API_KEY", "GEMINI_API_KEY"],
}
_PUBLIC_QUERY = "api-version="  # any other parameter may be a key
_TOKEN_IN_PATH = r"[\w-]{32,}|[A-Za-z0-9]{20,}"
_HIDDEN = "***"
_FINGERPRINT_BYTES = 3  # enough to tell a user's keys apart, and far too few to work one out from


def describe(config: ModelConfig) -> Endpoint:
    """Return the endpoint that these settings lead to, or raise `UsageError` if they lead nowhere."""
    way = route(config).way
    endpoint = Endpoint(context_window=config.context_window)
    if way == "embedded":
        return endpoint
    url, endpoint.url_variable = url_in_use(config)
    endpoint.url = public_url(url)
    endpoint.url_has_secret = endpoint.url != _normalized(url)
    password_replaces_key = way == "direct" and "@" in urlsplit(url).netloc
    if not password_replaces_key:
        endpoint.key_source, key = key_in_use(config)
        endpoint.key_fingerprint = fingerprint(key)
    return endpoint


def url_variables(provider: str) -> list[str]:
    """Return the variables that can name a server in place of the provider's usual one."""
    return _URL_VARIABLES.get(provider, [f"{provider.upper()}_API_BASE"])


def key_variables(provider: str) -> list[str]:
    """Return the variables that can hold the provider's own key."""
    return _KEY_VARIABLES.get(provider, [f"{provider.upper()}_API_KEY"])


def url_in_use(config: ModelConfig) -> tuple[str, str]:
    """Return the server's URL, and the provider's variable that names it. Either is empty if there is none."""
    way = route(config).way
    if way == "embedded":
        return "", ""
    if config.base_url:
        return config.base_url, ""
    variables = url_variables(provider_of(config))
    if way == "direct":  # only litellm reads the others
        variables = variables[:1]
    variable, url = first_set(variables, config)
    return url, variable


def key_in_use(config: ModelConfig) -> tuple[str, str]:
    """Return where the key comes from, and the key. Both are empty if there is none."""
    if config.api_key:
        return API_KEY_SETTING, config.api_key
    # For many providers, litellm falls back on OpenAI's key.
    return first_set([*key_variables(provider_of(config)), OPENAI_KEY], config)


def first_set(variables: list[str], config: ModelConfig) -> tuple[str, str]:
    """Return the name and the value of the first of these variables that is set, or two empty strings."""
    environment = config.environment()
    for variable in variables:
        if value := environment.get(variable, "").strip():
            return variable, value
    return "", ""


def public_url(url: str | None) -> str:
    """Return the URL without anything that may be a secret. Two URLs that agree in this name the same endpoint."""
    if not url:
        return ""
    if not is_http_url(url.strip()):  # there is no telling where its secrets are
        return _HIDDEN
    parts = urlsplit(_normalized(url))
    host = parts.netloc.rpartition("@")[2]
    path = re.sub(_TOKEN_IN_PATH, _HIDDEN, parts.path)
    query = "&".join(item for item in parts.query.split("&") if item.startswith(_PUBLIC_QUERY))
    return urlunsplit((parts.scheme, host, path, query, ""))


def fingerprint(key: str) -> str:
    """Return a few digits by which to know the key again, or none for no key."""
    if not key.strip():
        return ""
    return blake3(encode(key.strip())).hexdigest(_FINGERPRINT_BYTES)


def _normalized(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/chat/completions")
