"""Settings, from options, the environment, the project's file, the user's file and defaults, in that order."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

from praisonctx.config import files as config_files
from praisonctx.config.options import ManagerConfig, ModelConfig, PermissionMode, QueueConfig, Stage
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.paths import DEFAULT_STORE, config_dir

Check = Callable[[Any], Any]


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise ValueError("text")
    return str(value).strip()


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise ValueError("true or false")
    return word in ("true", "1", "yes", "on")


def _number(kind: type, least: float) -> Check:
    def check(value: Any) -> Any:
        try:
            if (number := kind(str(value))) >= least and number < 1e15:
                return number
        except ValueError:
            pass
        raise ValueError(f"{'a whole number' if kind is int else 'a number'} of at least {least:g}")

    return check


def _one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value)

    return check


def _texts(value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of texts")
    return list(items)


def _budgets(value: Any) -> dict[str, int]:
    if not isinstance(value, dict) or not all(type(tokens) is int and tokens > 0 for tokens in value.values()):
        raise ValueError("a table of tool names and token counts")
    return dict(value)


def _setting(default: Any, check: Check, about: str, variable: str = "", needs_trust: bool = False) -> Any:
    metadata = {
        "check": check,
        "about": about,
        "variable": variable and f"PRAISONAI_{variable}",
        "needs_trust": needs_trust,
    }
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(repr=False, eq=False)
class Settings:
    model: str | None = _setting(None, _text, "The model, as litellm names it", "MODEL")
    base_url: str | None = _setting(None, _text, "The model's endpoint", "BASE_URL", needs_trust=True)
    api_key: str | None = _setting(
        None, _text, "A key in place of the provider's variable", "API_KEY", needs_trust=True
    )
    context_window: int | None = _setting(None, _number(int, 256), "The model's window in tokens", "CONTEXT_WINDOW")
    reasoning_effort: str | None = _setting(None, _text, "Passed to the model, such as low or high")
    sub_model: str | None = _setting(None, _text, "A cheaper model for `llm_query`", "SUB_MODEL", needs_trust=True)
    keep_warm: float = _setting(
        600, _number(float, 0), "Seconds that the helper stays loaded; 0 is off", "KEEP_WARM", True
    )
    stall_timeout: float = _setting(120, _number(float, 0.01), "Seconds of silence that end a reply", "STALL_TIMEOUT")
    autonomy: bool = _setting(True, _switch, "Stages and subagents, for the command")
    stage: str | None = _setting(None, _one_of(*Stage), "Hold every prompt at this stage")
    auto_escalate: bool = _setting(True, _switch, "Let a run climb to a higher stage")
    max_iterations: int = _setting(100, _number(int, 1), "Model requests for one prompt")
    doom_loop_threshold: int = _setting(3, _number(int, 2), "Repeats that count as a loop")
    max_cost: float | None = _setting(None, _number(float, 0), "US dollars for one prompt", needs_trust=True)
    permissions: PermissionMode = _setting(
        "auto", _one_of(*get_args(PermissionMode)), "What needs approval", "PERMISSIONS", True
    )
    allow: list[str] = _setting([], _texts, "Rules for what needs no approval; sources add up", needs_trust=True)
    pass_env: list[str] = _setting([], _texts, "Key variables that commands may inherit", needs_trust=True)
    artifact_dir: str = _setting(DEFAULT_STORE, _text, "The store", "ARTIFACT_DIR", needs_trust=True)
    artifact_inline_max_kb: int = _setting(
        32, _number(int, 1), "Larger output becomes an artifact", "ARTIFACT_INLINE_MAX_KB"
    )
    artifact_redact: bool = _setting(True, _switch, "Hide secrets", "ARTIFACT_REDACT", needs_trust=True)
    default_tool_output_max: int = _setting(10_000, _number(int, 1), "Tokens for one result", "CONTEXT_TOOL_OUTPUT_MAX")
    tool_budgets: dict[str, int] = _setting({}, _budgets, "Tokens for one result, by tool; sources add up")
    protected_tools: list[str] = _setting([], _texts, "Tools whose results are never masked")
    search_provider: str | None = _setting(None, _text, "litellm's name for a web search", "SEARCH_PROVIDER", True)
    search_url: str | None = _setting(None, _text, "That provider's endpoint", "SEARCH_URL", needs_trust=True)

    def __post_init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.warnings: list[str] = []

    @property
    def store(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self.artifact_dir)))

    def manager_config(self, given: ManagerConfig | None = None) -> ManagerConfig:
        """`given` outranks the settings."""
        given = given or ManagerConfig()
        return ManagerConfig(
            given.default_tool_output_max or self.default_tool_output_max,
            self.tool_budgets | given.tool_budgets,
            [*self.protected_tools, *given.protected_tools],
        )

    def queue_config(self) -> QueueConfig:
        return QueueConfig(inline_max_bytes=self.artifact_inline_max_kb * 1024, redact_secrets=self.artifact_redact)

    def model_config(self) -> ModelConfig:
        names = (item.name for item in fields(ModelConfig) if item.name != "name")
        return ModelConfig(self.model, **{name: getattr(self, name) for name in names})

    def update(self, values: Json, source: str, label: Callable[[str], str] = str) -> None:
        for name, given in values.items():
            value = _checked(name, given, f"{source}: {label(name)}")
            if name in ("allow", "tool_budgets"):
                value = self.allow + value if name == "allow" else self.tool_budgets | value
            setattr(self, name, value)
            self.sources[name] = label(name) if source == "environment" else source


FIELDS = {item.name: item.metadata for item in fields(Settings)}


def load_settings(workspace: Path, options: Json | None = None) -> Settings:
    """An option of None is one that was not given."""
    settings = Settings()
    user_file, project_file = config_dir() / "config.toml", config_files.project_settings(workspace)
    settings.update(config_files.read_toml(user_file), str(user_file))
    if project_file and (values := config_files.read_toml(project_file)):
        for name, value in values.items():
            _checked(name, value, f"{project_file}: {name}")
        held = [name for name, value in values.items() if _needs_trust(name, value, settings)]
        if held and not config_files.is_trusted(project_file):
            settings.warnings.append(
                f"Ignored {', '.join(held)} in {project_file}. Read it, then run `praisonai trust`."
            )
            values = {name: value for name, value in values.items() if name not in held}
        settings.update(values, str(project_file))
    variables = {
        name: about["variable"] for name, about in FIELDS.items() if os.environ.get(about["variable"], "").strip()
    }
    settings.update(
        {name: os.environ[variable] for name, variable in variables.items()}, "environment", variables.__getitem__
    )
    settings.update({name: value for name, value in (options or {}).items() if value is not None}, "option")
    return settings


def _checked(name: str, value: Any, place: str) -> Any:
    if name not in FIELDS:
        from difflib import get_close_matches

        similar = get_close_matches(name, FIELDS, 1)
        raise UsageError(f"{place} is not a setting.{f' Did you mean {similar[0]}?' if similar else ''}")
    try:
        return FIELDS[name]["check"](value)
    except ValueError as error:
        raise UsageError(f"{place} must be {error}, not {'that' if name == 'api_key' else repr(value)}.") from None


def _needs_trust(name: str, value: Any, so_far: Settings) -> bool:
    """A project may narrow what the user allows, but not widen it."""
    if name == "permissions":
        return get_args(PermissionMode).index(value) > get_args(PermissionMode).index(so_far.permissions)
    if name == "max_cost":
        return so_far.max_cost is not None and float(value) > so_far.max_cost
    if name == "model":
        return _redirects(str(value).strip(), so_far)
    return bool(FIELDS[name]["needs_trust"])


def _redirects(model: str, so_far: Settings) -> bool:
    """Whether a project's choice of model would take requests, or a key, anywhere that the user has not chosen."""
    variables = os.environ
    provider, own = (name.partition("/")[0] if "/" in name else "" for name in (model, so_far.model or ""))
    if "local" in (model, provider):
        return True
    if so_far.base_url or variables.get("PRAISONAI_BASE_URL"):
        return False
    if so_far.api_key or variables.get("PRAISONAI_API_KEY"):
        return not provider or provider != own
    has_chosen = so_far.model or variables.get("OPENAI_BASE_URL")
    return provider != own and bool(has_chosen or not variables.get(f"{provider.upper()}_API_KEY"))
