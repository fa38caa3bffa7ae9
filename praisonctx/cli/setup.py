"""From the options of `run` and `chat` to an agent."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from praisonctx import prompts
from praisonctx.agent.agent import Agent
from praisonctx.agent.attachments import Attachment
from praisonctx.config import files as config_files
from praisonctx.config.options import ExecutionConfig
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.tools.builtin import coding_tools
from praisonctx.tools.tool import Tool

_MENTION = r"""(?<![\w@])@(?:"([^"\n]+)"|((?:\\ |[^\s"])+))"""


@dataclass
class Options:
    prompt: str
    files: list[str]
    schema_file: str | None
    directory: str
    latest: bool
    resume: str | None
    output: str
    quiet: bool
    no_stdin: bool
    settings: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.output not in ("text", "json", "jsonl"):
            raise UsageError(f"--output must be one of text, json, jsonl, not {self.output!r}.")
        if self.latest and self.resume:
            raise UsageError("Give --continue or --resume, not both.")

    def attachments(self) -> list[Attachment]:
        """A path counts from the current folder, or else from the workspace."""
        elsewhere = Path(self.directory).resolve() != Path.cwd()
        return [
            os.path.abspath(path) if elsewhere and os.path.exists(path) else path for path in self.files if path != "-"
        ]

    def schema(self) -> Json | None:
        if self.schema_file is None:
            return None
        if not os.path.isfile(self.schema_file):
            raise UsageError(f"There is no schema file {self.schema_file}.")
        schema: Json = config_files.read_json(Path(self.schema_file))
        return schema


def make_agent(options: Options) -> Agent:
    given = dict(options.settings)
    autonomy = given.pop("autonomy")
    agent = Agent(
        prompts.CODER,
        tools=coding_tools(),
        execution=ExecutionConfig(code_execution=True),
        workspace=options.directory,
        **given,
    )
    agent.role.staged = agent.settings.autonomy if autonomy is None else autonomy
    if not agent.role.staged and given["stage"]:
        raise UsageError("--stage needs autonomy, which is off.")
    agent.role.tools += _configured_tools(agent)
    if options.latest or options.resume:
        agent.resume(options.resume)
    agent.session.route()  # so that a missing model is explained before anything is read or typed
    return agent


def mentioned_files(text: str, workspace: Path) -> list[Attachment]:
    """The `@path`s that exist. Others, such as decorators, stay words."""
    found: dict[Attachment, None] = {}
    for quoted, bare in re.findall(_MENTION, text) if "@" in text else ():
        spellings = (quoted,) if quoted else (bare.replace("\\ ", " "), bare.rstrip(".,;:!?)'"))
        if path := next(
            (path for path in spellings if path and os.path.exists(workspace / os.path.expanduser(path))), None
        ):
            found[path] = None
    return list(found)


def _configured_tools(agent: Agent) -> list[Tool]:
    settings, tools, warnings = agent.settings, [], list[str]()
    if provider := settings.search_provider:
        from praisonctx.models.search import search_web
        from praisonctx.tools.builtin.web import search_tool

        tools.append(search_tool(partial(search_web, provider, settings.search_url, settings.keep_warm)))
    if servers := config_files.mcp_servers(agent.workspace, warnings):
        from praisonctx.tools.mcp.tools import mcp_tools

        tools += mcp_tools(servers)
    for warning in warnings:
        agent.session.warn(warning)
    return tools
