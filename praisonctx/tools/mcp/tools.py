"""MCP servers behind a fixed pair of tools, so that any number of them costs a request the same."""

from __future__ import annotations

import json
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json
from praisonctx.text import one_line
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, tool
from praisonctx.workspace.permissions import Action

if TYPE_CHECKING:
    from praisonctx.tools.mcp.client import Servers

_WITH_SCHEMA = 5
_NAMED = 60


def mcp_tools(configs: dict[str, Json]) -> list[Tool]:
    """Servers start when one of these is first called."""

    def connected(context: ToolContext) -> Servers:
        if not find_spec("mcp"):
            problem = 'MCP servers need the extra "mcp". In your clone, run: pip install ".[mcp]"'
            context.emit(Notice("warning", problem))
            raise ToolError(problem)
        from praisonctx.tools.mcp.client import Servers

        servers = context.resources.get(Servers)
        for name, problem in servers.connect(configs, context.workspace.root, context.cancel).items():
            context.emit(
                Notice("warning", f"The MCP server {name} is unavailable: {context.store.redactor.text(problem)}")
            )
        return servers

    @tool(idempotent=True)
    def mcp_find(context: ToolContext, query: str = "") -> str:
        servers = connected(context)
        words = set(re.findall(r"[^\W_]+", query.lower()))

        def relevance(name: str) -> float:
            own = set(re.findall(r"[^\W_]+", name.lower()))
            described = (servers.tools[name].description or "").lower()
            return 2 * len(words & own) + sum(word in described for word in words if len(word) > 2) - len(own) / 100

        ranked = sorted(servers.tools, key=relevance, reverse=True)
        best = [name for name in ranked[:_WITH_SCHEMA] if relevance(name) > 0 or len(ranked) <= _WITH_SCHEMA]
        rows = [_described(name, servers.tools[name]) for name in best]
        if others := [name for name in ranked if name not in best]:
            rows.append(f"{len(others)} more, among them: {', '.join(others[:_NAMED])}")
        return (
            "\n".join([*rows, *(f"{name} is unavailable: {why}" for name, why in servers.failed.items())])
            or "No tools."
        )

    @tool
    def mcp_call(context: ToolContext, tool: str, arguments: dict[str, Any] | None = None) -> ToolResponse:
        """Call a tool that mcp_find gave."""
        servers = connected(context)
        names = [name for name in servers.tools if tool in (name, name.partition("/")[2])]
        if len(names) != 1:
            raise ToolError(f"{tool!r} names {len(names)} tools. mcp_find gives their full names.")
        hints = servers.tools[names[0]].annotations
        if not (hints and hints.read_only_hint) or context.workspace.mode == "ask":
            detail = json.dumps(arguments or {}, ensure_ascii=False, indent=2)
            context.workspace.approve(Action("tool", names[0], "MCP tools run outside the sandbox", detail))
        return servers.call(names[0], arguments or {}, context)

    mcp_find.function.__doc__ = (
        f"Find tools, with their schemas, on the MCP servers: {one_line(', '.join(configs), 300)}."
    )
    return [mcp_find, mcp_call]


def _described(name: str, found: Any) -> str:
    return f"{name}: {one_line(found.description or '', 1000)}\n  arguments: {json.dumps(found.input_schema)}"
