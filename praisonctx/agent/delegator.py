"""Subagents for programs: `SubagentDelegator` and `create_subagent_tool`. Both work on the inside of `Agent`."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from praisonctx.agent.agent import Agent
from praisonctx.agent.bridges import as_awaitable, running_event_loop
from praisonctx.agent.definition import DefinitionFor, SubagentTool
from praisonctx.agent.subagent_tasks import DEFAULT_PROFILE, DelegationResult, Scheduler, Task
from praisonctx.config.options import DelegationConfig, as_config
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.tools.builtin import coding_tools
from praisonctx.tools.tool import Tool

AgentFactory = Callable[..., Agent]  # it may take the name of a profile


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
        event_loop = running_event_loop()
        return await as_awaitable(partial(parent._delegate, wanted, self._scheduler, definition_for, event_loop))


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
