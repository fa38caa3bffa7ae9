"""The options of `run` and `chat`, and the agent that they describe."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from praisonctx import Agent, UsageError, coding_agent

_OUTPUTS = ("text", "json", "jsonl")


class Options(NamedTuple):
    """What the command line says. `agent_arguments` go to the agent, and the rest is the command's own."""

    prompt: str
    files: list[str]
    schema: Path | None
    directory: str
    latest: bool
    resume: str | None
    output: str
    quiet: bool
    no_stdin: bool
    agent_arguments: dict[str, Any]


def make_agent(options: Options) -> Agent:
    """Return the agent, in the run that the options name and with their files attached."""
    if options.output not in _OUTPUTS:
        raise UsageError(f"--output must be one of {', '.join(_OUTPUTS)}, not {options.output!r}.")
    if options.latest and options.resume:
        raise UsageError("Give --continue or --resume, not both.")
    agent = coding_agent(options.directory, **options.agent_arguments)
    if options.latest or options.resume:
        agent.resume(options.resume)
    _ = agent.model  # so that a missing model is explained before anything is read or typed
    for path in options.files:
        if path != "-":  # piped input is attached anyway
            agent.attach(_from_here_or_workspace(path, agent.workspace))
    return agent


def _from_here_or_workspace(path: str, workspace: Path) -> str:
    """Return an absolute path if the file is in the current folder, since the agent would look in its workspace."""
    if workspace != Path.cwd() and os.path.exists(path):
        return os.path.abspath(path)
    return path
