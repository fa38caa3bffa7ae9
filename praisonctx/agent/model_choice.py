"""Which model a conversation uses, and which settings go with each model's name."""

from typing import NamedTuple

from praisonctx.config.options import ModelConfig
from praisonctx.models.endpoints import first_set, url_variables
from praisonctx.models.routing import EMBEDDED, names_provider, provider_of, with_model


class ModelChoice(NamedTuple):
    """`configured` comes from the settings, and `resumed` from a stored run. `name` is a model chosen since."""

    configured: ModelConfig
    resumed: ModelConfig | None = None
    name: str | None = None

    def config(self, name: str | None = None) -> ModelConfig:
        """Return the settings for the model with this name, by default the chosen one."""
        name = name or self.name
        if self.resumed and (config := on_same_endpoint(self.resumed, name)):
            return config
        return with_model(self.configured, name)


def on_same_endpoint(config: ModelConfig, name: str | None) -> ModelConfig | None:
    """Return the settings for another model at the same endpoint, or None if its name belongs elsewhere."""
    if name is None or name == config.name:
        return config
    provider = provider_of(config)
    if provider == EMBEDDED or name.partition("/")[0] == EMBEDDED:
        return None
    renamed = config._replace(name=name)
    if provider_of(renamed) == provider:
        return renamed
    if not names_provider(name) and _is_own_server(config, provider):
        return config._replace(name=f"{provider}/{name}")
    return None


def _is_own_server(config: ModelConfig, provider: str) -> bool:
    _, url = first_set(url_variables(provider), config)
    return bool(config.base_url or url) or provider == "ollama"  # whose usual server is on this machine
