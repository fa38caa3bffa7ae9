"""Settings, from options, the environment, the project's file, the user's file and defaults, in that order."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple
lazy from difflib import get_close_matches

from praisonctx.config import checks, files
from praisonctx.config.defaults import Defaults
from praisonctx.config.options import (
    KB,
    PERMISSION_MODES,
    AutonomyConfig,
    ManagerConfig,
    ModelConfig,
    PermissionMode,
    QueueConfig,
    Stage,
    as_config,
)
from praisonctx.config.rules import mistake_in
from praisonctx.config.trust import is_trusted
from praisonctx.errors import UsageError
from praisonctx.paths import DEFAULT_STORE

OPTION = "option"  # the source of a value that was given on the command line or as an argument
_LISTS_THAT_ADD_UP = ("allow", "deny", "add_dirs")


class Setting(NamedTuple):
    """What we know of one setting. `variable` is the environment variable that sets it, if any."""

    check: checks.Check
    about: str
    variable: str
    needs_trust: bool


def _setting(default: Any, check: checks.Check, about: str, variable: str = "", needs_trust: bool = False) -> Any:
    metadata = {"setting": Setting(check, about, variable, needs_trust)}
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(repr=False, eq=False)
class Settings:
    """The settings in force. `sources` says where each one that is not a default came from."""

    model: str | None = _setting(None, checks.text, "The model, as litellm names it", "PRAISONAI_MODEL")
    base_url: str | None = _setting(None, checks.text, "The model's endpoint", "PRAISONAI_BASE_URL", needs_trust=True)
    api_key: str | None = _setting(
        None, checks.text, "A key in place of the provider's variable", "PRAISONAI_API_KEY", needs_trust=True
    )
    context_window: int | None = _setting(
        None, checks.whole_number(at_least=256), "The model's window in tokens", "PRAISONAI_CONTEXT_WINDOW"
    )
    reasoning_effort: str | None = _setting(None, checks.text, "Passed to the model, such as low or high")
    sub_model: str | None = _setting(
        None, checks.text, "A cheaper model for `llm_query`", "PRAISONAI_SUB_MODEL", needs_trust=True
    )
    keep_warm: float = _setting(
        Defaults.keep_warm,
        checks.number(at_least=0),
        "Seconds that the helper stays loaded; 0 is off",
        "PRAISONAI_KEEP_WARM",
        needs_trust=True,
    )
    stall_timeout: float = _setting(
        Defaults.stall_timeout,
        checks.number(at_least=0.01),
        "Seconds of silence that end a reply",
        "PRAISONAI_STALL_TIMEOUT",
    )
    autonomy: bool = _setting(True, checks.switch, "Stages and subagents, for the command")
    stage: str | None = _setting(None, checks.one_of(*Stage), "Hold every prompt at this stage")
    auto_escalate: bool = _setting(Defaults.auto_escalate, checks.switch, "Let a run climb to a higher stage")
    max_iterations: int = _setting(
        Defaults.max_iterations, checks.whole_number(at_least=1), "Model requests for one prompt"
    )
    doom_loop_threshold: int = _setting(
        Defaults.doom_loop_threshold, checks.whole_number(at_least=2), "Repeats that count as a loop"
    )
    max_cost: float | None = _setting(None, checks.number(at_least=0), "US dollars for one prompt", needs_trust=True)
    permissions: PermissionMode = _setting(
        Defaults.permissions,
        checks.one_of(*PERMISSION_MODES),
        "What needs approval",
        "PRAISONAI_PERMISSIONS",
        needs_trust=True,
    )
    allow: list[str] = _setting([], checks.texts, "Rules for what needs no approval; sources add up", needs_trust=True)
    deny: list[str] = _setting([], checks.texts, "Rules for what is refused in every mode; sources add up")
    add_dirs: list[str] = _setting([], checks.paths, "More folders to work in; sources add up", needs_trust=True)
    pass_env: list[str] = _setting([], checks.texts, "Key variables that commands may inherit", needs_trust=True)
    artifact_dir: str = _setting(DEFAULT_STORE, checks.text, "The store", "PRAISONAI_ARTIFACT_DIR", needs_trust=True)
    artifact_inline_max_kb: int = _setting(
        Defaults.inline_max_kb,
        checks.whole_number(at_least=1),
        "Larger output becomes an artifact",
        "PRAISONAI_ARTIFACT_INLINE_MAX_KB",
    )
    artifact_redact: bool = _setting(
        Defaults.redact_secrets, checks.switch, "Hide secrets", "PRAISONAI_ARTIFACT_REDACT", needs_trust=True
    )
    default_tool_output_max: int = _setting(
        Defaults.tool_output_tokens,
        checks.whole_number(at_least=1),
        "Tokens for one result",
        "PRAISONAI_CONTEXT_TOOL_OUTPUT_MAX",
    )
    tool_budgets: dict[str, int] = _setting({}, checks.token_counts, "Tokens for one result, by tool; sources add up")
    protected_tools: list[str] = _setting([], checks.texts, "Tools whose results are never masked")
    search_provider: str | None = _setting(
        None, checks.text, "litellm's name for a web search", "PRAISONAI_SEARCH_PROVIDER", needs_trust=True
    )
    search_url: str | None = _setting(
        None, checks.text, "That provider's endpoint", "PRAISONAI_SEARCH_URL", needs_trust=True
    )

    def __post_init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.items_with_sources: dict[str, list[tuple[str, str]]] = {name: [] for name in _LISTS_THAT_ADD_UP}
        self.warnings: list[str] = []

    @property
    def store(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self.artifact_dir)))

    def is_option(self, name: str) -> bool:
        """Return whether the setting was given on the command line or as an argument."""
        return self.sources.get(name) == OPTION

    def model_config(self) -> ModelConfig:
        return ModelConfig(
            name=self.model,
            base_url=self.base_url,
            api_key=self.api_key,
            context_window=self.context_window,
            reasoning_effort=self.reasoning_effort,
            keep_warm=self.keep_warm,
            stall_timeout=self.stall_timeout,
        )

    # Each of the next three returns an option object with the fields that were given, and the settings for the rest.
    # Two fields differ: `tool_budgets` add up, and None for a number of tokens means "as the settings say".

    def autonomy_config(self, given: AutonomyConfig | dict[str, Any] | None = None) -> AutonomyConfig:
        return as_config(AutonomyConfig, given).with_settings(
            max_iterations=self.max_iterations,
            doom_loop_threshold=self.doom_loop_threshold,
            auto_escalate=self.auto_escalate,
            stage=self.stage,
        )

    def manager_config(self, given: ManagerConfig | dict[str, Any] | None = None) -> ManagerConfig:
        config = as_config(ManagerConfig, given).with_settings(protected_tools=self.protected_tools)
        return ManagerConfig(
            default_tool_output_max=config.default_tool_output_max or self.default_tool_output_max,
            tool_budgets=self.tool_budgets | config.tool_budgets,
            protected_tools=config.protected_tools,
        )

    def queue_config(self, given: QueueConfig | dict[str, Any] | None = None) -> QueueConfig:
        return as_config(QueueConfig, given).with_settings(
            inline_max_bytes=self.artifact_inline_max_kb * KB, redact_secrets=self.artifact_redact
        )


SETTINGS: dict[str, Setting] = {item.name: item.metadata["setting"] for item in fields(Settings)}


def load_settings(workspace: Path, options: dict[str, Any] | None = None) -> Settings:
    """Read the settings that hold in `workspace`. An option of None counts as not given."""
    settings = Settings()
    user_file = files.user_settings()
    for name, value in _read_file(user_file).items():
        _assign(settings, name, value, str(user_file))
    if project_file := files.project_settings(workspace):
        _apply_project_file(settings, project_file)
    for name, setting in SETTINGS.items():
        if setting.variable and os.environ.get(setting.variable, "").strip():
            value = _checked(name, os.environ[setting.variable], f"environment: {setting.variable}")
            _assign(settings, name, value, setting.variable)
    for name, value in (options or {}).items():
        if value is not None:
            _assign(settings, name, _checked(name, value, f"{OPTION}: {name}"), OPTION)
    return settings


def _apply_project_file(settings: Settings, path: Path) -> None:
    values = _read_file(path)
    ignored = [name for name, value in values.items() if _needs_trust(name, value, settings)]
    if ignored and not is_trusted(path):
        settings.warnings.append(f"Ignored {', '.join(ignored)} in {path}. Read it, then run `praisonai trust`.")
        values = {name: value for name, value in values.items() if name not in ignored}
    for name, value in values.items():
        _assign(settings, name, value, str(path))


def _read_file(path: Path) -> dict[str, Any]:
    return {name: _checked(name, value, f"{path}: {name}") for name, value in files.read_toml(path).items()}


def _assign(settings: Settings, name: str, value: Any, source: str) -> None:
    if name in ("allow", "deny"):
        _check_rules(settings, name, value, source)
    if name in _LISTS_THAT_ADD_UP:
        settings.items_with_sources[name] += [(item, source) for item in value]
        value = getattr(settings, name) + value
    elif name == "tool_budgets":
        value = settings.tool_budgets | value
    setattr(settings, name, value)
    settings.sources[name] = source


def _check_rules(settings: Settings, name: str, rules: list[str], source: str) -> None:
    """Stop at a mistyped deny rule, which would guard nothing. A mistyped allow rule only costs a question."""
    for rule in rules:
        if mistake := mistake_in(rule):
            message = f"{source}: the {name} rule {rule!r} cannot work: {mistake}."
            if name == "deny":
                raise UsageError(message)
            settings.warnings.append(message)


def _checked(name: str, value: Any, place: str) -> Any:
    if name not in SETTINGS:
        similar = get_close_matches(name, SETTINGS, n=1)
        hint = f" Did you mean {similar[0]}?" if similar else ""
        raise UsageError(f"{place} is not a setting.{hint}")
    try:
        return SETTINGS[name].check(value)
    except ValueError as wanted:
        shown = "that" if name == "api_key" else repr(value)
        raise UsageError(f"{place} must be {wanted}, not {shown}.") from None


def _needs_trust(name: str, value: Any, user_settings: Settings) -> bool:
    """Return whether a project's value would widen what the user's own settings allow."""
    if name == "permissions":
        return PERMISSION_MODES.index(value) > PERMISSION_MODES.index(user_settings.permissions)
    if name == "max_cost":
        return user_settings.max_cost is not None and value > user_settings.max_cost
    if name == "model":
        return _redirects(value, user_settings)
    return SETTINGS[name].needs_trust


def _redirects(model: str, user_settings: Settings) -> bool:
    """Return whether a project's model would take requests, or a key, anywhere that the user has not chosen."""
    provider = _provider_of(model)
    keeps_provider = provider == _provider_of(user_settings.model or "")
    if "local" in (model, provider):  # it would download and load weights
        return True
    if _is_set("base_url", user_settings):  # requests go to the user's endpoint, whatever the model
        return False
    if _is_set("api_key", user_settings):  # the key goes with the model, so its provider must be known to be the same
        return not provider or not keeps_provider
    if keeps_provider:
        return False
    if user_settings.model or os.environ.get("OPENAI_BASE_URL"):  # the user has chosen another provider
        return True
    # The user has chosen none, so any provider whose key they have set will do.
    return not os.environ.get(f"{provider.upper()}_API_KEY")


def _is_set(name: str, user_settings: Settings) -> bool:
    """Return whether the user's file or the environment, which is read after the project's file, sets this."""
    return bool(getattr(user_settings, name) or os.environ.get(SETTINGS[name].variable))


def _provider_of(model: str) -> str:
    return model.partition("/")[0] if "/" in model else ""
