"""Where a resumed run's requests go: where they went before, unless an option or `set_model` says otherwise."""

import os

from praisonctx.agent.model_choice import ModelChoice, on_same_endpoint
from praisonctx.config.options import ModelConfig
from praisonctx.config.settings import Settings
from praisonctx.context.window import Window
from praisonctx.errors import UsageError
from praisonctx.models import catalog
from praisonctx.models.endpoints import (
    API_KEY_SETTING,
    OPENAI_KEY,
    OPENAI_URL,
    describe,
    fingerprint,
    first_set,
    key_in_use,
    key_variables,
    public_url,
    url_variables,
)
from praisonctx.models.routing import EMBEDDED, is_hosted, names_provider, provider_of, route, with_model
from praisonctx.runs.entries import Endpoint


def choice_for_resumed(window: Window, settings: Settings, chosen: ModelChoice | None) -> ModelChoice:
    """Return the model for the run in `window`, or raise `UsageError`. `chosen` is what `set_model` has led to."""
    configured = settings.model_config()
    name = chosen.name if chosen else _option(settings, "model")
    if window.model and window.endpoint:
        resumed = _RecordedEndpoint(window.model, window.endpoint, settings).config(name)
    elif window.handover.prompts:
        resumed = _unrecorded_endpoint(window.model, settings, name)
    else:  # nothing has been said yet
        resumed = None
    if resumed is None:
        return chosen or ModelChoice(configured)
    choice = ModelChoice(configured, resumed, name)
    route(choice.config())  # a model that leads nowhere raises here, before the run is entered
    return choice


class _RecordedEndpoint:
    """Joins the endpoint that a run recorded with the secrets, which only the settings and the environment have."""

    def __init__(self, model: str, endpoint: Endpoint, settings: Settings) -> None:
        self._model = model
        self._endpoint = endpoint
        self._settings = settings
        self._given_url = _option(settings, "base_url")
        self._is_moved = bool(self._given_url) and public_url(self._given_url) != endpoint.url
        self._provider = provider_of(self._at(endpoint.url, endpoint.url_variable))

    def config(self, name: str | None) -> ModelConfig | None:
        """Return the settings of the run's model, or None if the options and `name` leave nothing of them."""
        if self._is_replaced_by(name):
            return None
        if self._provider == EMBEDDED:
            return self._at(None)._replace(context_window=self._context_window())
        if self._is_moved:
            config = self._at(self._given_url)
        else:
            config = self._at(self._full_url(), self._endpoint.url_variable)
        config = self._with_key(config)._replace(context_window=self._context_window())
        self._require_key(config)
        return config

    def _is_replaced_by(self, name: str | None) -> bool:
        if name is None:
            return self._is_moved and self._provider == EMBEDDED
        if self._given_url:
            with_both_options = ModelConfig(name, self._given_url)
            return self._is_moved or provider_of(with_both_options) != self._provider
        is_on_own_server = self._endpoint.url and not names_provider(self._model)
        if is_on_own_server and _is_openais_model(name):  # the server speaks OpenAI's protocol, but is not OpenAI
            return True
        return on_same_endpoint(self._at(self._endpoint.url, self._endpoint.url_variable), name) is None

    def _at(self, url: str | None, variable: str = "") -> ModelConfig:
        """Return the settings for the run's model at this URL, with no key and no other endpoint in the environment."""
        config = self._settings.model_config()._replace(name=self._model, base_url=None, api_key=None)
        config = config.with_variables({OPENAI_URL: ""})
        if url and variable:  # it stays a variable, since a model's name can mean something else with a `base_url`
            config = config.with_variables({variable: url})
        elif url:
            config = config._replace(base_url=url)
        others = [other for other in url_variables(provider_of(config)) if other != variable]
        return config.with_variables(dict.fromkeys(others, ""))

    def _full_url(self) -> str:
        """Return the run's URL, with its password or other secret if the settings or the environment have one."""
        url = self._endpoint.url
        if not url:
            return ""
        in_environment = [os.environ.get(variable) for variable in url_variables(self._provider)]
        for candidate in (self._settings.base_url, *in_environment):
            if candidate and public_url(candidate) == url:
                return candidate
        if self._endpoint.url_has_secret:
            raise UsageError(
                f"This run used {url}, with a password or another secret in the URL, which is not stored. "
                "Give the whole URL with --base-url."
            )
        return url

    def _with_key(self, config: ModelConfig) -> ModelConfig:
        """Return the settings with each key that is meant for their endpoint, and with the others hidden."""
        api_key = self._settings.api_key
        if api_key and (self._settings_lead_here() or self._is_runs_key(api_key)):
            config = config._replace(api_key=api_key)
        variables = [*key_variables(provider_of(config)), OPENAI_KEY]
        return config.with_variables({variable: "" for variable in variables if not self._may_send(variable)})

    def _may_send(self, variable: str) -> bool:
        """Return whether the key in this variable may go to the endpoint."""
        endpoint = self._endpoint
        is_runs_key = self._is_runs_key(os.environ.get(variable, ""))
        if self._is_moved:  # the key of the user's own server moves with it, and a hosted provider's does not
            return is_runs_key and bool(endpoint.url) and not endpoint.url_variable
        if is_runs_key:
            return True
        if variable not in key_variables(self._provider):
            return False
        _, url_in_environment = first_set(url_variables(self._provider), ModelConfig())
        if public_url(url_in_environment) == endpoint.url:  # the environment's key is for the environment's endpoint
            return True
        return variable == endpoint.key_source and self._settings_lead_here()  # the key has been renewed

    def _is_runs_key(self, key: str) -> bool:
        return bool(key) and fingerprint(key) == self._endpoint.key_fingerprint

    def _settings_lead_here(self) -> bool:
        """Return whether a new run would go to the endpoint that this one goes to."""
        if self._given_url:
            return True
        configured = self._settings.model_config()
        try:
            url = describe(configured).url
        except UsageError:
            return False
        if url:
            return url == self._endpoint.url
        return not self._endpoint.url and provider_of(configured) == self._provider

    def _require_key(self, config: ModelConfig) -> None:
        """Raise `UsageError` if the run had a key and has none now. A server named by option may need none."""
        source, url = self._endpoint.key_source, self._endpoint.url
        had_key = source == API_KEY_SETTING or source in key_variables(self._provider)
        if not had_key or self._given_url or _has_own_key(config):
            return
        variable = "PRAISONAI_API_KEY" if source == API_KEY_SETTING else source
        place = f"{self._model} at {url}" if url else self._model
        way_out = "name the server with --base-url" if url else "name a model with -m"
        raise UsageError(f"This run used {place}, and its key is missing. Set {variable} to that key, or {way_out}.")

    def _context_window(self) -> int | None:
        settings = self._settings
        if settings.is_option("context_window"):
            return settings.context_window
        if self._endpoint.context_window:
            return self._endpoint.context_window
        is_for_any_model = not settings.model and not settings.base_url
        return settings.context_window if is_for_any_model or self._settings_lead_here() else None


def _unrecorded_endpoint(model: str | None, settings: Settings, name: str | None) -> ModelConfig | None:
    """Return the settings for a run of format 1, which has only its model's name, or None if `name` replaces it."""
    configured, given_url = settings.model_config(), _option(settings, "base_url")
    if name and (given_url or names_provider(name)):
        return None
    if given_url and model and model.startswith(f"{EMBEDDED}/"):  # no server has a model of that name
        return None
    if model and _tells_endpoint(model) and not given_url:
        config = configured if model == configured.name else with_model(configured, model)
    elif configured.base_url:
        config = configured._replace(name=model or configured.name)
    else:
        raise UsageError(
            f"This run does not record which server had {model or 'its model'}. "
            "Name the server with --base-url, or a provider's model with -m PROVIDER/NAME."
        )
    if on_same_endpoint(config, name) is None:
        return None
    provider = provider_of(config)
    _, url_in_environment = first_set(url_variables(provider), config)
    if is_hosted(provider) and not (config.base_url or url_in_environment or _has_own_key(config)):
        variable = f"{provider.upper()}_API_KEY"
        raise UsageError(f"This run used {model}, and its key is missing. Set {variable}, or name a model with -m.")
    return config


def _tells_endpoint(model: str) -> bool:
    """Return whether the name alone says where the model is. Users also put `openai/` before a server's own names."""
    if model.startswith("openai/"):
        return _is_openais_model(model) or bool(os.environ.get(OPENAI_URL))
    return names_provider(model)


def _is_openais_model(name: str) -> bool:
    return name.startswith("openai/") and catalog.entry(name).get("litellm_provider") == "openai"


def _has_own_key(config: ModelConfig) -> bool:
    source, _ = key_in_use(config)
    return source == API_KEY_SETTING or source in key_variables(provider_of(config))


def _option(settings: Settings, name: str) -> str | None:
    """Return the setting's value if it was given as an option."""
    return getattr(settings, name) if settings.is_option(name) else None
