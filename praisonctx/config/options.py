"""The option objects of the Python API."""

import inspect
import os
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from types import UnionType
from typing import Any, Literal, NamedTuple, Self, get_args

from praisonctx.config import checks
from praisonctx.config.defaults import Defaults
from praisonctx.errors import UsageError

KB = 1024

PermissionMode = Literal["read-only", "ask", "auto", "full"]
PERMISSION_MODES: tuple[PermissionMode, ...] = get_args(PermissionMode)  # from the fewest rights to the most


class Stage(StrEnum):
    """How much effort a prompt gets, from the least to the most."""

    DIRECT = "direct"
    HEURISTIC = "heuristic"
    PLANNED = "planned"
    AUTONOMOUS = "autonomous"

    @property
    def level(self) -> int:
        return list(Stage).index(self)


class ModelConfig(NamedTuple):
    """Which model to use, and how to reach it."""

    name: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    context_window: int | None = None
    reasoning_effort: str | None = None
    keep_warm: float = Defaults.keep_warm  # how long litellm or the embedded model stays loaded after its last use
    stall_timeout: float = Defaults.stall_timeout  # the silence after which a reply that has begun counts as lost
    variables: tuple[tuple[str, str], ...] = ()  # these take the place of the environment's; an empty one is unset

    def environment(self) -> dict[str, str]:
        """Return the variables in which to look for this model's endpoint and key."""
        return {name: value for name, value in (os.environ | dict(self.variables)).items() if value}

    def with_variables(self, variables: dict[str, str]) -> ModelConfig:
        return self._replace(variables=tuple((dict(self.variables) | variables).items()))

    def __repr__(self) -> str:
        return f"ModelConfig({self.name!r})"  # the key must stay out of tracebacks


class Config:
    """An option object that remembers which fields it was given, since only those outrank the settings.

    A field at its default may or may not have been given, so `__new__` notes the constructor's arguments.
    """

    __slots__ = ("_given",)
    _given: frozenset[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        config = super().__new__(cls)
        config._given = frozenset(_field_names(cls)[: len(args)]) | frozenset(kwargs)
        return config

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):  # the constructor has set it already, so this is the user's assignment
            self._given |= {name}
        super().__setattr__(name, value)

    def changed_fields(self) -> set[str]:
        """Return the fields that differ from our defaults, whatever defaults a program's subclass has."""
        our_class = next(kind for kind in type(self).__mro__ if kind.__base__ is Config)
        return {name for name, default in vars(our_class()).items() if getattr(self, name) != default}

    def given_fields(self) -> set[str]:
        """Return the fields that were named or assigned, or were changed in another way such as by `append`."""
        return self.changed_fields() | self._given

    def with_settings(self, **settings: Any) -> Self:
        """Return a copy in which each field that was not given has its value from `settings`."""
        given = self.given_fields()
        not_given = {name: value for name, value in settings.items() if name not in given}
        return replace(self, **not_given)  # type: ignore[type-var]  # every subclass is a dataclass


@dataclass
class QueueConfig(Config):
    """When a tool's output becomes an artifact. With `enabled` off, only token budgets move output to disk."""

    enabled: bool = True
    inline_max_bytes: int = Defaults.inline_max_kb * KB
    redact_secrets: bool = Defaults.redact_secrets
    summary_max_chars: int = 200

    def __post_init__(self) -> None:
        _require_at_least(1, self, "inline_max_bytes", "summary_max_chars")


@dataclass
class ManagerConfig(Config):
    """Token budgets for the results of tools. A `default_tool_output_max` of None takes the settings' value."""

    default_tool_output_max: int | None = None
    tool_budgets: dict[str, int] = field(default_factory=dict)
    protected_tools: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.default_tool_output_max is not None:
            _require_at_least(1, self, "default_tool_output_max")
        for name, check in (("tool_budgets", checks.token_counts), ("protected_tools", checks.texts)):
            try:
                vars(self)[name] = check(getattr(self, name))  # an assignment would count as giving the field
            except ValueError as wanted:
                raise UsageError(f"{name} must be {wanted}, not {getattr(self, name)!r}.") from None


@dataclass
class DelegationConfig(Config):
    """The limits on subagents."""

    max_concurrent_subagents: int = 3
    max_total_subagents: int = 10
    max_steps_per_subagent: int = 50
    max_tokens_per_subagent: int | None = 50_000
    allow_nested_delegation: bool = False

    def __post_init__(self) -> None:
        _require_at_least(1, self, "max_concurrent_subagents", "max_total_subagents", "max_steps_per_subagent")
        if self.max_tokens_per_subagent is not None:
            _require_at_least(1, self, "max_tokens_per_subagent")


@dataclass
class AutonomyConfig(Config):
    """The limits of one prompt, and how its stage is chosen. A `stage` holds every prompt at that stage."""

    max_iterations: int = Defaults.max_iterations
    doom_loop_threshold: int = Defaults.doom_loop_threshold
    auto_escalate: bool = Defaults.auto_escalate
    stage: str | None = None
    delegation: DelegationConfig = field(default_factory=DelegationConfig)

    def __post_init__(self) -> None:
        _require_at_least(1, self, "max_iterations")
        _require_at_least(2, self, "doom_loop_threshold")
        if self.stage is not None:
            require_one_of("stage", self.stage, *Stage)
        self.delegation = as_config(DelegationConfig, self.delegation)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass
class ExecutionConfig(Config):
    """`execute_code`, and the model calls that its code may make in one prompt."""

    code_execution: bool = False
    timeout: float = 120
    max_sub_calls: int = 200
    max_concurrent_sub_calls: int = 8
    sub_model: str | None = None

    def __post_init__(self) -> None:
        _require_at_least(0, self, "timeout", "max_sub_calls")
        _require_at_least(1, self, "max_concurrent_sub_calls")


def as_config[Kind](kind: type[Kind], value: Kind | dict[str, Any] | None) -> Kind:
    """Return `value` as an option object. A dict gives its fields, and None gives none."""
    if value is None:
        return kind()
    if isinstance(value, kind):
        return value
    if not isinstance(value, dict):
        raise UsageError(f"Expected a {kind.__name__} or a dict, not {value!r}.")
    names = _field_names(kind)
    for key in value:
        if key not in names:
            raise UsageError(f"{kind.__name__} has no option {key!r}; it has {', '.join(names)}.")
    return kind(**value)


def require_one_of(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        raise UsageError(f"{name} must be {wanted}, not {value!r}.")


def require_plain_function(name: str, value: object) -> None:
    """Refuse a callback, unless it is None, that we cannot call or that would have to be awaited."""
    if value is None:
        return
    if not callable(value) or inspect.iscoroutinefunction(value) or inspect.iscoroutinefunction(type(value).__call__):
        raise UsageError(f"{name} must be a function that is not async, not {value!r}.")


def _require_at_least(minimum: int, config: Config, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if not isinstance(value, int | float) or value < minimum:
            raise UsageError(f"{name} must be a number of at least {minimum}, not {value!r}.")


def _field_names(kind: type) -> list[str]:
    return [item.name for item in fields(kind)]
