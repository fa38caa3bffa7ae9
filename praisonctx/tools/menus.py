"""Offering a family of tools as one, since each schema is paid for at every step.

A call to a menu is a call to the member that its arguments pick, so hooks, rules and budgets see the member's name.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from praisonctx.messages import Json, ToolCall
from praisonctx.tools.habits import renamed
from praisonctx.tools.tool import Tool

_TEXT = {"type": "string"}
_NUMBER = {"type": "integer"}


class Menu(NamedTuple):
    """`pick` gives a member's name for the model's arguments, and changes them into that member's."""

    name: str
    description: str
    properties: Json
    members: str
    pick: Callable[[Json], str]

    @property
    def schema(self) -> Json:
        parameters = {"type": "object", "properties": self.properties}
        return {"name": self.name, "description": self.description, "parameters": parameters}

    def stands_for(self, tools: Mapping[str, Tool]) -> bool:
        """Return whether all of its members are there, and no tool of the user's has one of their names or its own."""
        return self.name not in tools and all(name in tools and tools[name].is_ours for name in self.members.split())


def _pick_for_artifact(arguments: Json) -> str:
    if "pattern" in arguments:
        _drop(arguments, "query", "end_line", "column")
        return "artifact_grep"
    if "query" in arguments:
        _drop(arguments, "start_line", "end_line", "column")
        return "artifact_search"
    first = str(arguments.get("start_line", ""))
    if first.startswith("-"):
        _drop(arguments, "start_line", "end_line", "column")
        arguments["lines"] = first.removeprefix("-")
        return "artifact_tail"
    if arguments.keys() & {"start_line", "end_line", "column", "limit"}:
        start, limit = arguments.setdefault("start_line", 1), arguments.pop("limit", None)
        if isinstance(start, int) and isinstance(limit, int):
            arguments["end_line"] = start + limit - 1
        return "artifact_chunk"
    return "artifact_toc" if arguments else "artifact_list"


def _pick_for_job(arguments: Json) -> str:
    if str(arguments.pop("stop", "")).lower() != "true":
        return "job_wait"
    _drop(arguments, "timeout")
    return "job_stop"


def _drop(arguments: Json, *names: str) -> None:
    for name in names:
        arguments.pop(name, None)


_MENUS = (
    Menu(
        "artifact",
        "Search or read a stored output, or `history`. start_line=-9 is its tail.",
        {"id": _TEXT, "pattern": _TEXT, "query": _TEXT, "start_line": _NUMBER, "end_line": _NUMBER, "column": _NUMBER},
        "artifact_search artifact_grep artifact_chunk artifact_head artifact_tail artifact_toc artifact_list",
        _pick_for_artifact,
    ),
    Menu(
        "job",
        "Wait for a background job, or stop it.",
        {"id": _TEXT, "timeout": _NUMBER, "stop": {"type": "boolean"}},
        "job_wait job_stop",
        _pick_for_job,
    ),
)


def offered(tools: Mapping[str, Tool]) -> list[Json]:
    """Return the schemas that the model gets. Without a coding agent's many tools, there is room for each member."""
    menus = [menu for menu in _MENUS if "file_edit" in tools and menu.stands_for(tools)]
    covered = {name for menu in menus for name in menu.members.split()}
    return [tool.schema for name, tool in tools.items() if name not in covered] + [menu.schema for menu in menus]


def picked(call: ToolCall, tools: Mapping[str, Tool]) -> ToolCall:
    """Return the call to a member that a call to a menu means, and any other call as it is."""
    for menu in _MENUS:
        if call.name == menu.name and menu.stands_for(tools):
            given = renamed(call.arguments, menu.properties)
            # Some models fill in every parameter, with an empty value for those that they do not need.
            arguments = {name: value for name, value in given.items() if value or name == "timeout"}
            return replace(call, name=menu.pick(arguments), arguments=arguments)
    return call
