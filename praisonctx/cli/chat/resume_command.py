"""The command that chat prints on leaving."""

import shlex
from pathlib import Path

from praisonctx import Agent

_STORE_VARIABLE = "PRAISONAI_ARTIFACT_DIR"


def resume_command(agent: Agent) -> str:
    """Return a command line that goes on with the agent's run from the current folder."""
    settings = agent.settings
    words = ["praisonai", "--resume", agent.run_id]
    if agent.workspace != Path.cwd():
        words += ["-C", str(agent.workspace)]
    # The run may lack these two: it stores no secret of a URL, and takes in options only with its next prompt.
    if settings.is_option("base_url") and agent.base_url == settings.base_url:
        words += ["--base-url", str(settings.base_url)]
    if settings.is_option("model") and agent.model == settings.model:
        words += ["-m", agent.model]
    command = shlex.join(words)
    if settings.sources.get("artifact_dir") == _STORE_VARIABLE:  # it may have been set for this one command
        return f"{_STORE_VARIABLE}={shlex.quote(str(settings.store))} {command}"
    return command
