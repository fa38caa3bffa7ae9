"""Parts of the agent that programs use by themselves. They are built on the inside of `Agent`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from praisonctx.agent.agent import Agent
from praisonctx.agent.bridges import as_awaitable
from praisonctx.agent.definition import DefinitionFor, SubagentTool
from praisonctx.agent.delegation import DEFAULT_PROFILE, DelegationResult, Scheduler, Task
from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.config.options import DelegationConfig, QueueConfig, as_config
from praisonctx.config.settings import load_settings
from praisonctx.errors import UsageError
from praisonctx.messages import Json, ToolCall
from praisonctx.tools.builtin import code, coding_tools
from praisonctx.tools.builtin.artifacts import ARTIFACT_TOOLS
from praisonctx.tools.tool import Tool
from praisonctx.tools.toolbox import Toolbox

AgentFactory = Callable[..., Agent]  # it may take the name of a profile


class _CallableTool(Tool):
    """A built-in tool that a program can also call itself. It then runs in the conversation of `host()`."""

    def __init__(self, tool: Tool, host: Callable[[], Agent], store: FileSystemArtifactStore | None = None) -> None:
        super().__init__(tool.function, name=tool.name, effect=tool.effect, idempotent=tool.idempotent)
        self.__doc__ = tool.function.__doc__
        self._host = host
        self._store = store

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        names = self.schema["parameters"]["properties"]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        conversation = self._host()._conversation
        context = conversation.tool_context("", self.name, CancelToken())
        if self._store:
            context = replace(context, store=self._store)
        toolbox = Toolbox([self], conversation.services.event_loop)
        return str(toolbox.run_one(ToolCall("", self.name, arguments), context).result)


@cache
def _host_in(folder: Path) -> Agent:
    return Agent(workspace=folder)


execute_code = _CallableTool(code.execute_code, lambda: _host_in(Path.cwd()))


class DynamicContextSetup:
    """A store, the tools that explore it, and the middleware that fills it.

    In `store`, `history` and `terminal` are those of the latest agent that has the middleware.
    """

    def __init__(self, store: FileSystemArtifactStore, history_enabled: bool = True, terminal_logging: bool = False):
        self.store = store
        self.config = store.config
        self._middleware = QueueMiddleware(store, history_enabled, terminal_logging)

    def get_tools(self) -> list[Tool]:
        return [_CallableTool(tool, lambda: self._host, self.store) for tool in ARTIFACT_TOOLS]

    def get_middleware(self) -> QueueMiddleware:
        return self._middleware

    @cached_property
    def _host(self) -> Agent:
        # It gets a store of its own, or it would become the latest agent of ours.
        store = FileSystemArtifactStore(self.store.base_dir, self.config)
        return Agent(hooks=[QueueMiddleware(store, history=False, terminal=False)])


def setup_dynamic_context(
    base_dir: str | os.PathLike[str] | None = None,
    inline_max_kb: int | None = None,
    redact_secrets: bool | None = None,
    history_enabled: bool = True,
    terminal_logging: bool = False,
    config: QueueConfig | Json | None = None,
) -> DynamicContextSetup:
    """Return a store with its tools and middleware. What is not given comes from the settings."""
    options = {"artifact_dir": base_dir, "artifact_inline_max_kb": inline_max_kb, "artifact_redact": redact_secrets}
    settings = load_settings(Path.cwd(), options)
    store = FileSystemArtifactStore(settings.store, settings.queue_config(config))
    return DynamicContextSetup(store, history_enabled, terminal_logging)


class SubagentDelegator:
    """Runs subagents of `parent`, by default an agent with the coding tools in the current folder.

    The limit on their total holds for the life of this object.
    """

    def __init__(
        self,
        config: DelegationConfig | Json | None = None,
        agent_factory: AgentFactory | None = None,
        parent: Agent | None = None,
    ) -> None:
        self.config = as_config(DelegationConfig, config)
        self._scheduler = Scheduler(self.config)
        self._factory = agent_factory
        self._parent = parent

    async def delegate(self, agent_name: str, objective: str, context: Any = None) -> DelegationResult:
        """Run one task. `agent_name` is a profile: general, explorer, analyzer, coder or reviewer."""
        [result] = await self.delegate_parallel([(agent_name, objective, context)])
        return result

    async def delegate_parallel(self, tasks: Iterable[Any]) -> list[DelegationResult]:
        """Return the results in order. A task is `(agent_name, objective[, context])`, or a dict with those keys."""
        wanted = [Task.of(task) for task in tasks]
        if self._parent is None:
            self._parent = _make(self._factory, DEFAULT_PROFILE) if self._factory else Agent(tools=coding_tools())
        parent, definition_for = self._parent, _definitions_from(self._factory)
        return await as_awaitable(lambda cancel: parent._delegate(wanted, self._scheduler, cancel, definition_for))


def create_subagent_tool(agent_factory: AgentFactory | None = None) -> Tool:
    """Return the `delegate` tool, for an agent without autonomy or with subagents of your own making.

    The factory may take the profile's name. Its agent lends its instructions, tools, hooks and model; the
    workspace, the permissions, the MCP servers and the budget are the calling agent's.
    """
    return SubagentTool(_definitions_from(agent_factory))


def _definitions_from(factory: AgentFactory | None) -> DefinitionFor | None:
    if factory is None:
        return None
    return lambda profile: _make(factory, profile)._definition


def _make(factory: AgentFactory, profile: str) -> Agent:
    parameters = inspect.signature(factory).parameters.values()
    takes_name = any(parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) for parameter in parameters)
    agent = factory(profile) if takes_name else factory()
    if not isinstance(agent, Agent):
        raise UsageError(f"An agent factory must return an Agent, not {agent!r}.")
    return agent
