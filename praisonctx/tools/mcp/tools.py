"""MCP servers behind a fixed pair of tools, so that any number of them costs a request the same."""

import json
import re
import threading
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json
from praisonctx.redaction.restoring import restore_in_json
from praisonctx.text import one_line
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, with_changes
from praisonctx.workspace.permissions import Action
lazy from praisonctx.tools.mcp.client import Connections

_MOST_WITH_SCHEMA = 5
_MOST_NAMED = 60
_LONGEST_DESCRIPTION = 1000
_LONGEST_SERVER_LIST = 300
_WORD = r"[^\W_]+"
_NAME_MATCH = 2  # what a word of the query is worth in a tool's name, where in its description it is worth 1
_NAME_LENGTH_PENALTY = 0.01  # for each word, so that the shorter of two equal names wins


class McpServers:
    """An agent's servers, which its subagents share. They start when one of `tools` is first called."""

    def __init__(self, configs: dict[str, Json], folder: Path) -> None:
        self._configs = configs
        self._folder = folder
        self._connections: Connections | None = None
        self._lock = threading.Lock()
        find = Tool(self.mcp_find, idempotent=True)
        names = one_line(", ".join(configs), _LONGEST_SERVER_LIST)
        find.schema["description"] = f"Find tools, with their schemas, on the MCP servers: {names}."
        self.tools = [find, Tool(self.mcp_call)]

    def mcp_find(self, context: ToolContext, query: str = "") -> str:
        connections = self._connected(context)
        tools = connections.tools
        scores = {name: _relevance(query, name, found.description or "") for name, found in tools.items()}
        ranked = sorted(scores, key=lambda name: -scores[name])
        best = ranked
        if len(ranked) > _MOST_WITH_SCHEMA:
            best = [name for name in ranked[:_MOST_WITH_SCHEMA] if scores[name] > 0]
        rows = []
        for name in best:
            rows.append(f"{name}: {one_line(tools[name].description or '', _LONGEST_DESCRIPTION)}")
            rows.append(f"  arguments: {json.dumps(tools[name].input_schema)}")
        if others := ranked[len(best) :]:
            rows.append(f"{len(others)} more, among them: {', '.join(others[:_MOST_NAMED])}")
        rows += [f"{name} is unavailable: {why}" for name, why in connections.failed.items()]
        return "\n".join(rows) or "No tools."

    def mcp_call(self, context: ToolContext, tool: str, arguments: dict[str, Any] | None = None) -> ToolResponse:
        """Call a tool that mcp_find gave."""
        connections = self._connected(context)
        tools = connections.tools
        names = [name for name in tools if tool in (name, name.partition("/")[2])]
        if len(names) != 1:
            raise ToolError(f"{tool!r} names {len(names)} tools. mcp_find gives their full names.")
        [name] = names
        context.workspace.permissions.refuse_if_denied(Action("tool", name))
        hints = tools[name].annotations
        only_reads = hints is not None and hints.read_only_hint
        arguments = restore_in_json(context.store.redactor, arguments, bool(only_reads))
        if not only_reads or context.workspace.mode == "ask":
            detail = json.dumps(arguments or {}, ensure_ascii=False, indent=2)
            context.workspace.approve(Action("tool", name, "MCP tools run outside the sandbox", detail))
            context.cancel.check()  # a yes may come too late
        is_local = "command" in self._configs.get(name.partition("/")[0], {})
        if only_reads or not is_local:
            return connections.call(name, arguments or {}, context)
        with closing(context.workspace.compare(Action("tool", name))) as watch:
            response = connections.call(name, arguments or {}, context)
        return with_changes(response, watch)

    def close(self) -> None:
        if connections := self._connections:
            self._connections = None
            connections.close()

    def _connected(self, context: ToolContext) -> Connections:
        if not find_spec("mcp"):
            problem = 'MCP servers need the extra "mcp". In your clone, run: pip install ".[mcp]"'
            context.emit(Notice("warning", problem))
            raise ToolError(problem)
        with self._lock:
            if self._connections is None:
                self._connections = Connections()
            connections = self._connections
        for name, problem in connections.connect(self._configs, self._folder, context.cancel).items():
            reason = context.store.redactor.text(problem)
            context.emit(Notice("warning", f"The MCP server {name} is unavailable: {reason}"))
        return connections


def _relevance(query: str, name: str, description: str) -> float:
    wanted = set(re.findall(_WORD, query.lower()))
    name_words = set(re.findall(_WORD, name.lower()))
    description = description.lower()
    in_description = [word for word in wanted if len(word) > 2 and word in description]
    return _NAME_MATCH * len(wanted & name_words) + len(in_description) - _NAME_LENGTH_PENALTY * len(name_words)
