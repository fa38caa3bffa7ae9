"""The process: its streams, its signals, and turning errors into exit codes."""

import os
import signal
import sys
from contextlib import suppress
from io import TextIOWrapper
from itertools import pairwise

import typer

from praisonctx import Interrupted, PraisonError, UsageError
from praisonctx.cli.arguments import with_command_first
from praisonctx.cli.parser import invoke
from praisonctx.cli.registry import COMMANDS, build
from praisonctx.cli.render.output import complain, say_json
lazy from praisonctx.events import RunFinished, RunResult

_KILLED_BY_SIGNAL = 128  # the exit code is this plus the signal's number


class _StopSignals:
    """Makes SIGTERM and SIGHUP act as Ctrl-C does. `received` is the one that came, if any."""

    def __init__(self) -> None:
        self.received: int | None = None
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._stop)

    def _stop(self, number: int, frame: object) -> None:
        if self.received is None:
            self.received = number
            raise KeyboardInterrupt


def run_command_line(arguments: list[str]) -> int:
    """Run the command, and return its exit code."""
    signals = _StopSignals()
    _prepare_streams()
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError, SystemExit:  # typer exits when it meets a closed pipe
        code = _KILLED_BY_SIGNAL + signal.SIGPIPE
    except OSError as error:  # stdout has failed, so no JSON can go there
        code = _report(error).exit_code
    with suppress(OSError):
        sys.stderr.flush()
    return _KILLED_BY_SIGNAL + signals.received if signals.received else code


def _run(arguments: list[str]) -> int:
    try:
        _require_current_folder()
        ordered = with_command_first(arguments)
        return invoke(build(ordered[0]) if ordered[0] in COMMANDS else build(), ordered)
    except KeyboardInterrupt, typer.Abort:
        return Interrupted.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        reported = _report(error)
        _print_as_result(reported, arguments)
        return reported.exit_code


def _require_current_folder() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted.") from None


def _report(error: Exception) -> PraisonError:
    """Tell the user of any error, and return it as one of ours."""
    if os.environ.get("PRAISONAI_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, PraisonError):
        ours = error
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        ours = PraisonError(f"{place}{error.strerror or error}.")
    else:
        ours = PraisonError(f"This is a fault of ours: {error!r}. PRAISONAI_DEBUG=1 shows where.")
    complain(str(ours))
    return ours


def _print_as_result(error: PraisonError, arguments: list[str]) -> None:
    """Give a script that asked for JSON its object, even if the arguments could not be parsed."""
    options = {*arguments, *(f"{name}={value}" for name, value in pairwise(arguments))}
    if not options & {"--output=json", "--output=jsonl"}:
        return
    result = RunResult(status=error.status, error=str(error), exit_code=error.exit_code)
    say_json(RunFinished(result).to_json() if "--output=jsonl" in options else result.to_json())


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # it was closed
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        elif isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
