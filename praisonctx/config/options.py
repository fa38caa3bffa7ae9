"""The option objects of the Python API."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal, TypeVar

from praisonctx.errors import UsageError

PermissionMode = Literal["read-only", "ask", "auto", "full"]


class Stage(StrEnum):
    DIRECT = "direct"
    HEURISTIC = "heuristic"
    PLANNED = "planned"
    AUTONOMOUS = "autonomous"

    @property
    def level(self) -> int:
        return list(Stage).index(self)


@dataclass
class ModelConfig:
    name: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    context_window: int | None = None
    reasoning_effort: str | None = None
    keep_warm: float = 600  # seconds for which litellm or the embedded model stays loaded after its last use
    stall_timeout: float = 120  # seconds of silence after which a reply that has begun counts as lost


@dataclass
class QueueConfig:
    """When a tool's output becomes an artifact. With `enabled` off, only token budgets move output to disk."""

    enabled: bool = True
    inline_max_bytes: int = 32 * 1024
    redact_secrets: bool = True
    summary_max_chars: int = 200

    def __post_init__(self) -> None:
        require_at_least(1, self, "inline_max_bytes", "summary_max_chars")


@dataclass
class ManagerConfig:
    """Token budgets. None takes the value from the environment or the settings, else 10,000."""

    default_tool_output_max: int | None = None
    tool_budgets: dict[str, int] = field(default_factory=dict)
    protected_tools: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_at_least(1, self, "default_tool_output_max")


@dataclass
class DelegationConfig:
    max_concurrent_subagents: int = 3
    max_total_subagents: int = 10
    max_steps_per_subagent: int = 50
    max_tokens_per_subagent: int = 50_000
    allow_nested_delegation: bool = False

    def __post_init__(self) -> None:
        require_at_least(1, self, *(item.name for item in fields(self) if item.name.startswith("max_")))


@dataclass
class AutonomyConfig:
    """A `stage` pins every prompt to that stage."""

    max_iterations: int = 100
    doom_loop_threshold: int = 3
    auto_escalate: bool = True
    stage: str | None = None
    delegation: DelegationConfig = field(default_factory=DelegationConfig)

    def __post_init__(self) -> None:
        require_at_least(1, self, "max_iterations")
        require_at_least(2, self, "doom_loop_threshold")
        if self.stage is not None and self.stage not in list(Stage):
            raise UsageError(f"stage must be one of {', '.join(Stage)}, not {self.stage!r}.")
        self.delegation = as_config(DelegationConfig, self.delegation)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass
class ExecutionConfig:
    """`execute_code`, and the model calls that its code may make in one prompt."""

    code_execution: bool = False
    timeout: float = 120
    max_sub_calls: int = 200
    max_concurrent_sub_calls: int = 8
    sub_model: str | None = None

    def __post_init__(self) -> None:
        require_at_least(0, self, "timeout", "max_sub_calls")
        require_at_least(1, self, "max_concurrent_sub_calls")


Config = TypeVar("Config")


def as_config(kind: type[Config], value: Config | dict[str, Any]) -> Config:
    """Accept a dict wherever an option object is expected."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, dict):
        raise UsageError(f"Expected a {kind.__name__} or a dict, not {value!r}.")
    for key in value:
        if key not in kind.__annotations__:
            raise UsageError(f"{kind.__name__} has no option {key!r}; it has {', '.join(kind.__annotations__)}.")
    return kind(**value)


def require_at_least(minimum: int, config: object, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if value is not None and (not isinstance(value, int | float) or value < minimum):
            raise UsageError(f"{name} must be a number of at least {minimum}, not {value!r}.")
