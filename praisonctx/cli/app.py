"""Choosing the command, and turning errors into exit codes."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from itertools import pairwise
from typing import Any

import typer

from praisonctx.cli.render.output import complain, say_json
from praisonctx.errors import Interrupted, PraisonError, UsageError

# Each command's module. Only the one that is asked for is loaded.
COMMANDS = {
    **dict.fromkeys(("run", "chat"), "prompting"),
    "artifacts": "commands.artifacts",
    "runs": "commands.runs",
    **dict.fromkeys(("stage", "context", "undo", "trust", "doctor", "completions"), "commands.inspection"),
}
_HELP = """A coding agent that keeps every byte of tool output and shows the model what matters.

\b
  praisonai "Fix the failing test"            one task, then exit
  praisonai                                   chat
  make 2>&1 | praisonai "Why did it fail?"    input of any size
  praisonai -c "Now add a test"               go on with the latest run

`praisonai run --help` lists the options, which work without `run` too. `--version` prints the version.
"""
_TAKE_A_VALUE = frozenset(
    "-m --model --base-url --context-window --reasoning-effort --stage --max-iterations --doom-loop-threshold "
    "--max-cost --permissions --allow -f --file --resume -C --directory --output --schema".split()
)


def new_group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def build(*names: str) -> Any:
    """The command, with the given subcommands or with all."""
    app = new_group(_HELP)
    app.callback()(lambda: None)
    for name in names or COMMANDS:
        found = getattr(import_module(f"praisonctx.cli.{COMMANDS[name]}"), name)
        if isinstance(found, typer.Typer):
            app.add_typer(found, name=name)
        else:
            app.command(name)(found)
    return typer.main.get_command(app)


def invoke(arguments: list[str], place: object = None) -> int:
    """`place` is where the REPL's session keeps its artifacts."""
    try:
        command = build(arguments[0]) if arguments[0] in COMMANDS else build()
        return command.main(arguments, "praisonai", standalone_mode=False, obj=place) or 0
    except typer.TyperException as error:
        if type(error).__name__ == "NoArgsIsHelpError":
            print(error.format_message())
            return 0
        raise UsageError(f"{error.format_message()} See `praisonai {arguments[0]} --help`.") from None


def run_command_line(arguments: list[str]) -> int:
    ended_by = _prepare_process()
    try:
        try:
            _require_current_folder()
            code = invoke(_with_command(arguments))
        except (KeyboardInterrupt, typer.Abort):
            code = Interrupted.exit_code
        except BrokenPipeError:
            raise
        except Exception as error:
            code = _report(error, arguments)
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit):  # typer exits when it meets a closed pipe
        code = 128 + signal.SIGPIPE
    except OSError as error:
        code = _report(error, [])
    with suppress(OSError):
        sys.stderr.flush()
    return 128 + ended_by[0] if ended_by else code


def _require_current_folder() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted.") from None


def _with_command(arguments: list[str]) -> list[str]:
    """A prompt alone means `run`, and nothing means `chat`. Options may stand before the command."""
    if arguments[:1] in (["-h"], ["--help"], ["help"]) and len(arguments) <= 2:
        if arguments[1:] and arguments[1] in COMMANDS:
            return [arguments[1], "--help"]
        if len(arguments) == 1:
            return ["--help"]
    at = 0
    while (
        at < len(arguments)
        and arguments[at].startswith("-")
        and arguments[at] != "--"
        and " " not in arguments[at].partition("=")[0]
    ):
        at += 2 if arguments[at] in _TAKE_A_VALUE else 1
    if at >= len(arguments):
        return ["run" if any(word.startswith(("--output", "--schema")) for word in arguments) else "chat", *arguments]
    word, options, rest = arguments[at], arguments[:at], arguments[at + 1 :]
    if word in COMMANDS and COMMANDS[word] != "prompting" and options[:1] in (["-C"], ["--directory"]):
        try:
            os.chdir(options[1])
        except OSError as error:
            raise UsageError(f"Cannot enter {options[1]}: {error.strerror}.") from error
        options = options[2:]
    if word in COMMANDS:
        return [word, *options, *rest] if COMMANDS[word] == "prompting" else [word, *rest, *options]
    if word.isalpha() and (not rest or rest[0] in ("list", "show", "add", "prune") or rest[0].startswith("-")):
        from difflib import get_close_matches

        if similar := get_close_matches(word.lower(), [*COMMANDS, "help", "version"], 1, cutoff=0.72):
            meant = f"--{similar[0]}" if similar[0] in ("help", "version") else similar[0]
            raise UsageError(
                f"There is no command {word!r}. Did you mean `praisonai {meant}`? As a prompt: `praisonai run {word}`."
            )
    if word.startswith("-") and word != "--":  # a prompt such as "- one\n- two"
        return ["run", *options, *rest, "--", word]
    return ["run", *arguments]


def _report(error: Exception, arguments: list[str]) -> int:
    if os.environ.get("PRAISONAI_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, OSError):
        error = PraisonError(f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
    elif not isinstance(error, PraisonError):
        error = PraisonError(f"This is a fault of ours: {error!r}. PRAISONAI_DEBUG=1 shows where.")
    assert isinstance(error, PraisonError)
    complain(str(error))
    joined = {*arguments, *map("=".join, pairwise(arguments))}
    if joined & {"--output=json", "--output=jsonl"}:
        from praisonctx.events import RunFinished, RunResult

        result = RunResult(status=error.status, error=str(error), exit_code=error.exit_code)
        say_json(RunFinished(result).to_json() if "--output=jsonl" in joined else result.to_json())
    return error.exit_code


def _prepare_process() -> list[int]:
    """SIGTERM and SIGHUP act as Ctrl-C does. The list receives the one that came."""
    ended_by: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not ended_by:
            ended_by.append(number)
            raise KeyboardInterrupt

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # it was closed
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        elif isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
    return ended_by
