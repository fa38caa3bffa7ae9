"""One task, for a person or a script."""

import os
import select
import sys
from collections.abc import Sequence
from contextlib import closing
from io import BufferedIOBase

from praisonctx import Agent, ApprovalError, Attachment, CancelToken, LimitError, UsageError
from praisonctx.cli.mentions import mentioned_files
from praisonctx.cli.options import Options, make_agent
from praisonctx.cli.render.blocks import Questions
from praisonctx.cli.render.output import can_ask, complain, has_colour, paint, printable, say, say_json
from praisonctx.cli.render.reports import result_summary
from praisonctx.cli.render.screen import Screen
from praisonctx.events import Event, Notice, RunFinished, RunResult

_SILENCE_BEFORE_NOTE = 2  # seconds
_READ_SIZE = 65536
_LONGEST_PIPED_PROMPT = 4 * 2**20


class _PipedInput(BufferedIOBase):
    """Our stdin. A script that left it open by mistake would seem to hang, so silence is pointed out."""

    name = "stdin"

    def __init__(self) -> None:
        self._has_warned = False

    def read1(self, size: int | None = -1, /) -> bytes:
        if not self._has_warned:
            readable, _, _ = select.select([sys.stdin], [], [], _SILENCE_BEFORE_NOTE)
            if not readable:
                self._has_warned = True
                complain("Waiting for stdin to end. If there is nothing to read, pass --no-stdin.", "note")
        return os.read(sys.stdin.fileno(), size if size and size > 0 else _READ_SIZE)


class _Listener:
    """Shows a prompt's events as the options ask, and keeps its result."""

    def __init__(self, screen: Screen, options: Options) -> None:
        self.cancel = CancelToken()
        self.result: RunResult | None = None
        self.stdout_error: OSError | None = None
        self._screen = screen
        self._options = options

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunFinished):
            self.result = event.result
        is_warning = isinstance(event, Notice) and event.kind == "warning"
        if is_warning or not self._options.quiet:
            self._screen.view(event)
        if self._options.output == "jsonl" and not self.stdout_error:
            try:
                say_json(event.to_json())
            except OSError as error:  # nobody reads us any more
                self.stdout_error = error
                self.cancel.cancel()


def run_once(options: Options) -> int:
    with make_agent(options) as agent:
        agent.warm_up()
        text = options.prompt
        piped: list[Attachment] = []
        if not options.no_stdin and not sys.stdin.isatty():
            if text:
                piped.append(_PipedInput())
            else:
                text = _read_piped_prompt()
        if not text.strip():
            raise UsageError('Give a prompt, as in: praisonai "Fix the failing test"')
        return answer(agent, options, text, piped).exit_code


def answer(
    agent: Agent, options: Options, text: str, files: Sequence[Attachment] = (), in_chat: bool = False
) -> RunResult:
    """Run one prompt, with progress on stderr and the outcome on stdout."""
    wants_prose = options.output == "text" and not options.schema and not options.quiet
    is_streamed = wants_prose and sys.stdout.isatty() and sys.stderr.isatty()
    with closing(Screen(prose=is_streamed)) as screen:
        if can_ask():
            questions = Questions(screen.ask, screen.view.colour)
            agent.set_callbacks(questions.approve, questions.may_go_on if in_chat else None)
        listener = _Listener(screen, options)
        attached = [*files, *mentioned_files(text, agent.workspace)]
        try:
            result = agent.run(text, attached, options.schema, listener, listener.cancel)
        except KeyboardInterrupt:
            if listener.result is None:
                raise
            result = listener.result
    if listener.stdout_error:
        raise listener.stdout_error
    _report(result, options, is_streamed)
    return result


def _report(result: RunResult, options: Options, was_streamed: bool) -> None:
    # What a run said before it failed is no answer. One that was stopped or refused reports how far it got.
    was_stopped = result.exit_code in (LimitError.exit_code, ApprovalError.exit_code)
    has_answer = result.status == "done" or (was_stopped and not options.schema)
    if options.output == "json":
        say_json(result.to_json())
    elif options.output == "text" and has_answer and result.result and not was_streamed:
        say(result.result)
        sys.stdout.flush()
    if result.error:
        complain(result.error)
    if result.metrics["tool_calls"] and not options.quiet:
        print(paint(printable(result_summary(result)), "dim", has_colour(sys.stderr)), file=sys.stderr)


def _read_piped_prompt() -> str:
    source = _PipedInput()
    data = bytearray()
    while piece := source.read1():
        data += piece
        if len(data) > _LONGEST_PIPED_PROMPT:
            raise UsageError("That is too long for a prompt. Give the prompt as an argument, and pipe in the material.")
    if b"\0" in data:
        raise UsageError("That is not UTF-8 text. Give the prompt as an argument, and pipe in the material.")
    text = data.decode("utf-8-sig", errors="replace").strip()
    if "\ufffd" in text:
        complain("The prompt is not all UTF-8, so the model sees \ufffd for some of its characters.", "warning")
    return text
