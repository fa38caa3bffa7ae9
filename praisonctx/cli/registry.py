"""The table of commands."""

from importlib import import_module
from typing import Annotated, Any

import typer

from praisonctx.cli.parser import assemble
lazy from praisonctx.cli.completions import script

# The module that has a function, or a group of them, with each command's name. Only the one in use is loaded.
COMMANDS = {
    "run": "praisonctx.cli.prompting",
    "chat": "praisonctx.cli.prompting",
    "artifacts": "praisonctx.cli.commands.artifacts",
    "runs": "praisonctx.cli.commands.runs",
    "stage": "praisonctx.cli.commands.inspection",
    "context": "praisonctx.cli.commands.inspection",
    "undo": "praisonctx.cli.commands.undo",
    "diff": "praisonctx.cli.commands.undo",
    "trust": "praisonctx.cli.commands.project",
    "doctor": "praisonctx.cli.commands.project",
    "completions": __name__,
}
_HELP = """A coding agent that keeps every byte of tool output and shows the model what matters.

\b
  praisonai "Fix the failing test"            one task, then exit
  praisonai                                   chat
  make 2>&1 | praisonai "Why did it fail?"    input of any size
  praisonai -c "Now add a test"               go on with the latest run

`praisonai run --help` lists the options, which work without `run` too. `--version` prints the version.
"""


def build(*names: str) -> Any:
    """Return the parser, with the given commands or with all."""
    return assemble(_HELP, {name: getattr(import_module(COMMANDS[name]), name) for name in names or COMMANDS})


def completions(shell: Annotated[str, typer.Argument(metavar="bash|zsh|fish")]) -> None:
    """Print a shell's completion script.

    \b
      source <(praisonai completions bash)
    """
    print(script(build(), shell), end="")
