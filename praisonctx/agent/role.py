"""What an agent is made of, from the arguments and settings that describe it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from praisonctx.config.options import AutonomyConfig, ExecutionConfig, as_config
from praisonctx.config.settings import Settings
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.tools.tool import Middleware, Tool


@dataclass
class Role:
    """What an agent is, apart from any conversation. `staged` is off for a plain tool loop."""

    instructions: str
    tools: list[Tool]
    hooks: list[Middleware]
    limits: AutonomyConfig
    execution: ExecutionConfig
    staged: bool
    settings: Settings  # for its model
    on_stuck: Callable[[str], bool] = lambda reason: False


def tools_from(given: Iterable[Callable[..., Any]]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    for item in given:
        if not callable(item):
            raise UsageError(f"A tool must be a function, not {item!r}.")
        tool = item if isinstance(item, Tool) else Tool(item)
        if tools.setdefault(tool.name, tool).function is not tool.function:
            raise UsageError(f"Two tools are named {tool.name}.")
    return list(tools.values())


def limits_from(given: bool | AutonomyConfig | Json | None, settings: Settings) -> AutonomyConfig:
    """A config object has a value for everything, so only a setting given as an argument outranks it."""
    values = {
        name: getattr(settings, name) for name in ("max_iterations", "doom_loop_threshold", "auto_escalate", "stage")
    }
    if isinstance(given, bool | dict | None):
        return as_config(AutonomyConfig, values | (given if isinstance(given, dict) else {}))
    explicit = {name: value for name, value in values.items() if settings.sources.get(name) == "option"}
    return replace(as_config(AutonomyConfig, given), **explicit)


def execution_from(given: ExecutionConfig | Json | None, settings: Settings) -> ExecutionConfig:
    config = as_config(ExecutionConfig, given or {})
    return replace(config, sub_model=config.sub_model or settings.sub_model)
