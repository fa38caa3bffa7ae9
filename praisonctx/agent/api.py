"""Parts of the agent that programs use by themselves."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from praisonctx.agent.agent import Agent, off_the_event_loop
from praisonctx.agent.delegator import DelegationResult, Delegator, Task, delegate_tool
from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.agent.role import Role
from praisonctx.agent.subagents import Subagents
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.config.options import DelegationConfig, QueueConfig, as_config
from praisonctx.config.settings import load_settings
from praisonctx.errors import UsageError
from praisonctx.messages import Json, ToolCall
from praisonctx.tools.builtin import code, coding_tools
from praisonctx.tools.builtin.artifacts import ARTIFACT_TOOLS
from praisonctx.tools.tool import Tool, ToolContext
from praisonctx.tools.toolbox import Toolbox

AgentFactory = Callable[..., Agent]


class _Standalone(Tool):
    """A built-in tool that a program can also call itself. It then runs in the session of `host()`."""

    def __init__(self, tool: Tool, host: Callable[[], Agent]) -> None:
        super().__init__(tool.function, name=tool.name, effect=tool.effect, idempotent=tool.idempotent)
        self._host = host
        self.__doc__ = tool.function.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        arguments = dict(zip(self.schema["parameters"]["properties"], args, strict=False)) | kwargs
        context = self._host().session.tool_context("", self.name, CancelToken())
        return str(Toolbox([self]).run_one(ToolCall("", self.name, arguments), context).result)


@cache
def _host_in(folder: Path) -> Agent:
    return Agent(workspace=folder)


execute_code = _Standalone(code.execute_code, lambda: _host_in(Path.cwd()))


class DynamicContextSetup:
    """A store, the tools that explore it, and the middleware that fills it."""

    def __init__(self, store: FileSystemArtifactStore, history_enabled: bool = True, terminal_logging: bool = False):
        self.store, self.config = store, store.config
        self._middleware = QueueMiddleware(store, history_enabled, terminal_logging)
        self._host: Agent | None = None

    def get_tools(self) -> list[Tool]:
        return [_Standalone(tool, self._hosted) for tool in ARTIFACT_TOOLS]

    def get_middleware(self) -> QueueMiddleware:
        return self._middleware

    def _hosted(self) -> Agent:
        """Called by a program, `history` and `terminal` are those of the latest agent that has our middleware."""
        self._host = self._host or Agent(hooks=[QueueMiddleware(copy(self.store), history=False, terminal=False)])
        self._host.session.store = self.store
        return self._host


def setup_dynamic_context(
    base_dir: str | os.PathLike[str] | None = None,
    inline_max_kb: int | None = None,
    redact_secrets: bool | None = None,
    history_enabled: bool = True,
    terminal_logging: bool = False,
    config: QueueConfig | Json | None = None,
) -> DynamicContextSetup:
    """What is not given comes from the environment or the settings, else `~/.praisonai/runs`, 32 and True."""
    options = {"artifact_dir": base_dir, "artifact_inline_max_kb": inline_max_kb, "artifact_redact": redact_secrets}
    settings = load_settings(Path.cwd(), options)
    queue = as_config(QueueConfig, config) if config else settings.queue_config()
    return DynamicContextSetup(FileSystemArtifactStore(settings.store, queue), history_enabled, terminal_logging)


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
        self.config = as_config(DelegationConfig, config or {})
        self._delegator = Delegator(self.config)
        self._factory, self._parent = agent_factory, parent

    async def delegate(self, agent_name: str, objective: str, context: Any = None) -> DelegationResult:
        """`agent_name` is a profile: general, explorer, analyzer, coder or reviewer."""
        return (await self.delegate_parallel([(agent_name, objective, context)]))[0]

    async def delegate_parallel(self, tasks: Iterable[Any]) -> list[DelegationResult]:
        """A task is `(agent_name, objective[, context])`, or a dict with those keys. Results come in that order."""
        wanted = [Task.of(task) for task in tasks]
        factory = self._factory
        parent = self._parent = self._parent or (_made(factory, "general") if factory else Agent(tools=coding_tools()))
        return await off_the_event_loop(
            lambda cancel: parent.run_tasks(wanted, self._delegator, cancel, _roles(factory))
        )


def create_subagent_tool(agent_factory: AgentFactory | None = None) -> Tool:
    """The `delegate` tool, for an agent without autonomy or with subagents of your own making.

    The factory may take the profile's name. Its agent lends its instructions, tools, hooks and model; the
    workspace, the permissions and the budget are the calling agent's.
    """

    def run(tasks: list[Task], context: ToolContext) -> list[DelegationResult]:
        subagents = copy(context.resources.find(Subagents))
        subagents.role_for = _roles(agent_factory)
        return subagents.run(tasks, context.allowance)

    return delegate_tool(run)


def _roles(factory: AgentFactory | None) -> Callable[[str], Role] | None:
    return (lambda profile: _made(factory, profile).role) if factory else None


def _made(factory: AgentFactory, profile: str) -> Agent:
    parameters = inspect.signature(factory).parameters.values()
    takes_name = any(parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) for parameter in parameters)
    agent = factory(profile) if takes_name else factory()
    if not isinstance(agent, Agent):
        raise UsageError(f"An agent factory must return an Agent, not {agent!r}.")
    return agent
