"""What an agent is made of, and how that is read from the arguments of `Agent`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.agent.subagent_tasks import DelegationResult, Task, delegate_tool
from praisonctx.config.options import AutonomyConfig, ExecutionConfig, ModelConfig, as_config
from praisonctx.config.settings import Settings
from praisonctx.errors import UsageError
from praisonctx.events import Emit
from praisonctx.messages import Json
from praisonctx.tools.tool import Middleware, Tool, ToolContext
lazy from praisonctx.models.search import search_web
lazy from praisonctx.tools.builtin.web import search_tool


@dataclass(eq=False, repr=False)
class Definition:
    """What an agent is, apart from any conversation. A subagent's is derived from its parent's or a factory's."""

    instructions: str
    tools: list[Tool]
    hooks: list[Middleware]
    has_autonomy: bool  # without it there are no stages, plan or subagents
    limits: AutonomyConfig
    execution: ExecutionConfig
    model: ModelConfig | None  # None leaves the choice to the parent, or to the settings


DefinitionFor = Callable[[str], Definition]  # given the name of a subagent's profile


class SubagentTool(Tool):
    """What `create_subagent_tool` returns. For each prompt, the agent puts a working `delegate` tool in its place."""

    def __init__(self, definition_for: DefinitionFor | None) -> None:
        def refuse(tasks: list[Task], context: ToolContext) -> list[DelegationResult]:
            raise UsageError("Put this tool among an Agent's tools as it is, or call Agent.delegate.")

        super().__init__(delegate_tool(refuse).function)
        self.definition_for = definition_for


class Hooks:
    """The `hooks` argument, sorted by what each hook is for."""

    def __init__(self, given: Iterable[Any]) -> None:
        self.middleware: list[Middleware] = []
        self.listeners: list[Emit] = []
        self.queue: QueueMiddleware | None = None
        for hook in given:
            self._add(hook)

    def _add(self, hook: Any) -> None:
        listener = getattr(hook, "on_event", None)
        if listener:
            self.listeners.append(listener)
        if isinstance(hook, QueueMiddleware):
            if self.queue not in (None, hook):
                raise UsageError("An agent has one store, so it takes the middleware of one setup_dynamic_context.")
            self.queue = hook
        elif callable(hook):
            self.middleware.append(hook)
        elif not listener:
            raise UsageError(f"A hook must be a function or have an on_event method, and {hook!r} is neither.")


def read_tools(given: Iterable[Callable[..., Any]], settings: Settings) -> list[Tool]:
    """Return the given functions as tools, with `web_search` if the `search_provider` argument asks for it."""
    tools: dict[str, Tool] = {}
    for item in [*given, *_search_tools(settings)]:
        if not callable(item):
            raise UsageError(f"A tool must be a function, not {item!r}.")
        tool = item if isinstance(item, Tool) else Tool(item)
        if tool.name in tools and tools[tool.name].function is not tool.function:
            raise UsageError(f"Two tools are named {tool.name}.")
        tools.setdefault(tool.name, tool)
    return list(tools.values())


def read_autonomy(given: bool | AutonomyConfig | Json | None, settings: Settings) -> tuple[bool, AutonomyConfig]:
    """Return whether the `autonomy` argument turns autonomy on, and the limits, which hold either way."""
    if not isinstance(given, bool | None):
        return True, settings.autonomy_config(given)
    if not given:
        for name in ("stage", "auto_escalate"):
            if settings.is_option(name) and getattr(settings, name):
                raise UsageError(f"{name} needs autonomy, which is off.")
    return bool(given), settings.autonomy_config()


def read_execution(given: ExecutionConfig | Json | None, settings: Settings) -> ExecutionConfig:
    """Return what the `execution` argument stands for. Its limits alone are refused, since they turn nothing on."""
    config = as_config(ExecutionConfig, given or None)
    limits = config.changed_fields()
    if settings.is_option("sub_model"):
        limits.add("sub_model")
    if limits and "code_execution" not in config.given_fields():
        raise UsageError(f"{min(limits)} is for execute_code, which needs code_execution=True in execution.")
    return replace(config, sub_model=config.sub_model or settings.sub_model)


def read_model(settings: Settings) -> ModelConfig | None:
    """Return the model that the arguments name, if they name one."""
    if settings.is_option("model") or settings.is_option("base_url"):
        return settings.model_config()
    return None


def _search_tools(settings: Settings) -> list[Tool]:
    provider = settings.search_provider
    if provider is None:
        if settings.is_option("search_url"):
            raise UsageError("search_url needs a search_provider.")
        return []
    if not (settings.is_option("search_provider") or settings.is_option("search_url")):
        return []  # a program's agent has only the tools that the program gives it
    return [search_tool(partial(search_web, provider, settings.search_url, settings.keep_warm))]
