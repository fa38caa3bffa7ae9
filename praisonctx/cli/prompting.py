"""`run` and `chat`, which share their options."""

from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from praisonctx import Defaults
lazy from praisonctx.cli.chat.start import start_chat
lazy from praisonctx.cli.oneshot import run_once
lazy from praisonctx.cli.options import Options

# These go to the agent as they are. They are text here and are checked with the settings, so that a bad value gets
# the same message whatever its source.
_AGENT_ARGUMENTS = (
    "model",
    "base_url",
    "context_window",
    "reasoning_effort",
    "autonomy",
    "stage",
    "auto_escalate",
    "max_iterations",
    "doom_loop_threshold",
    "max_cost",
    "permissions",
)


def _prompt_command(
    context: typer.Context,
    prompt: Annotated[list[str] | None, typer.Argument(help="What to do.", show_default=False)] = None,
    model: Annotated[
        str | None, Option("-m", "--model", metavar="NAME", help="As litellm names it, or `local`.")
    ] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint.")] = None,
    context_window: Annotated[str | None, Option(metavar="TOKENS", help="The model's window.")] = None,
    reasoning_effort: Annotated[
        str | None, Option(metavar="low|medium|high", help="How hard the model thinks.")
    ] = None,
    autonomy: Annotated[bool | None, Option(help="Stages and subagents. On by default.")] = None,
    stage: Annotated[str | None, Option(metavar="direct|heuristic|planned|autonomous", help="Hold this stage.")] = None,
    auto_escalate: Annotated[bool | None, Option(help="Climb to a higher stage when needed. On by default.")] = None,
    max_iterations: Annotated[
        str | None, Option(metavar="N", help=f"Model requests a prompt; {Defaults.max_iterations} by default.")
    ] = None,
    doom_loop_threshold: Annotated[
        str | None, Option(metavar="N", help=f"Repeats that stop a run; {Defaults.doom_loop_threshold} by default.")
    ] = None,
    max_cost: Annotated[str | None, Option(metavar="USD", help="Stop a prompt at this cost.")] = None,
    permissions: Annotated[
        str | None, Option(metavar="read-only|ask|auto|full", help=f"`{Defaults.permissions}` by default.")
    ] = None,
    allow: Annotated[list[str] | None, Option(metavar="RULE", help="Needs no approval, such as 'pytest *'.")] = None,
    deny: Annotated[
        list[str] | None, Option(metavar="RULE", help="Refused in every mode, such as 'git push *' or read:.env.")
    ] = None,
    add_dir: Annotated[list[str] | None, Option(metavar="DIR", help="One more folder to work in.")] = None,
    file: Annotated[list[str] | None, Option("-f", "--file", metavar="FILE", help="Attach a file of any size.")] = None,
    latest: Annotated[bool, Option("-c", "--continue", help="Go on with the latest run in this folder.")] = False,
    resume: Annotated[str | None, Option(metavar="RUN", help="Go on with this run.")] = None,
    directory: Annotated[
        str, Option("-C", "--directory", metavar="DIR", help="The workspace.", show_default=False)
    ] = ".",
    no_stdin: Annotated[bool, Option("--no-stdin", help="Do not read piped input.")] = False,
    quiet: Annotated[bool, Option("-q", "--quiet", help="No progress on stderr.")] = False,
    output: Annotated[str, Option(metavar="text|json|jsonl", help="What goes to stdout.")] = "text",
    schema: Annotated[
        str | None, Option(metavar="FILE", help="Answer in JSON that is valid under this schema.")
    ] = None,
) -> int:
    repeated = {"allow": allow or None, "deny": deny or None, "add_dirs": add_dir or None}
    options = Options(
        prompt=" ".join(prompt or ()),
        files=file or [],
        schema=None if schema is None else Path(schema),
        directory=directory,
        latest=latest,
        resume=resume,
        output=output,
        quiet=quiet,
        no_stdin=no_stdin,
        agent_arguments={name: context.params[name] for name in _AGENT_ARGUMENTS} | repeated,
    )
    if context.info_name == "chat":
        return start_chat(options)
    return run_once(options)


def _described(help: str) -> Any:
    """Return the command with this help text."""

    @wraps(_prompt_command)
    def command(**options: Any) -> int:
        return _prompt_command(**options)

    command.__doc__ = help
    return command


run = _described(
    """Do one task, then exit.

    \b
      praisonai "Refactor the auth module and add tests"
      praisonai -f build.log --output json "Why did the build fail?"
    """
)
chat = _described(
    """Chat. With piped input, take one prompt or slash command a line.

    \b
      praisonai chat --permissions ask
      praisonai chat --continue
    """
)
