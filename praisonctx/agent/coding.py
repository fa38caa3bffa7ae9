"""The agent that the command runs."""

import os
from typing import Any

from praisonctx import prompts
from praisonctx.agent.agent import Agent
from praisonctx.config.options import ExecutionConfig
from praisonctx.project.project import Project
from praisonctx.tools.builtin import coding_tools


def coding_agent(workspace: str | os.PathLike[str] | None = None, **arguments: Any) -> Agent:
    """Return an agent with the coding tools and `execute_code`, and the autonomy, search and MCP servers that are set.

    It takes the arguments of `Agent`. One that is None counts as not given.
    """
    settings = Project(workspace).settings
    defaults: dict[str, Any] = {
        "instructions": prompts.CODER,
        "tools": coding_tools(),
        "execution": ExecutionConfig(code_execution=True),
        "autonomy": settings.autonomy,
        "search_provider": settings.search_provider,
        "mcp_servers": True,
    }
    given = {name: value for name, value in arguments.items() if value is not None}
    return Agent(workspace=workspace, **(defaults | given))
