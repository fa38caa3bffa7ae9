"""One task, for a person or a script."""

from __future__ import annotations

import os
import select
import sys
from collections.abc import Sequence
from contextlib import closing
from io import BufferedIOBase

from praisonctx.agent.agent import Agent
from praisonctx.agent.attachments import Attachment
from praisonctx.cancel import CancelToken
from praisonctx.cli.render.output import complain, has_colour, paint, say, say_json
from praisonctx.cli.render.screen import Screen
from praisonctx.cli.setup import Options, make_agent, mentioned_files
from praisonctx.errors import UsageError
from praisonctx.events import Event, Notice, RunFinished, RunResult
from praisonctx.text import decode, one_line, plural, printable

_PATIENCE = 2  # seconds
_LONGEST_PIPED_PROMPT = 4 * 2**20


class PipedInput(BufferedIOBase):
    """Our stdin. A script that left it open by mistake would seem to hang, so silence is pointed out."""

    name = "stdin"

    def __init__(self) -> None:
        self._warned = False

    def read1(self, size: int | None = -1, /) -> bytes:
        if not self._warned and not select.select([sys.stdin], [], [], _PATIENCE)[0]:
            self._warned = True
            complain("Waiting for stdin to end. If there is nothing to read, pass --no-stdin.", "note")
        return os.read(sys.stdin.fileno(), size if size and size > 0 else 65536)


def run_once(options: Options) -> int:
    piped = not options.no_stdin and not sys.stdin.isatty()
    with make_agent(options) as agent:
        agent.session.model().warm_up()
        text, files = options.prompt, options.attachments()
        if piped and not text:
            text, piped = _piped_prompt(), False
        if not text.strip():
            raise UsageError('Give a prompt, as in: praisonai "Fix the failing test"')
        return answer(agent, options, text, [*files, *([PipedInput()] if piped else [])]).exit_code


def answer(agent: Agent, options: Options, text: str, files: Sequence[Attachment], in_chat: bool = False) -> RunResult:
    """Run one prompt, with progress on stderr and the outcome on stdout."""
    streamed = options.output == "text" and not options.schema_file and not options.quiet
    streamed = streamed and sys.stdout.isatty() and sys.stderr.isatty()
    cancel, finished, broken = CancelToken(), list[RunResult](), list[OSError]()

    def listen(event: Event) -> None:
        if isinstance(event, RunFinished):
            finished.append(event.result)
        if not options.quiet or (isinstance(event, Notice) and event.kind == "warning"):
            screen.view(event)
        try:
            if options.output == "jsonl" and not broken:
                say_json(event.to_json())
        except OSError as error:  # nobody reads us any more
            broken.append(error)
            cancel.cancel()

    with closing(Screen(prose=streamed)) as screen:
        if _can_ask():
            agent.permissions.approver = screen.approve
            agent.role.on_stuck = screen.go_on if in_chat else agent.role.on_stuck
        try:
            agent.run(text, [*files, *mentioned_files(text, agent.workspace)], options.schema(), listen, cancel)
        except KeyboardInterrupt:
            if not finished:
                raise
    if broken:
        raise broken[0]
    _report(result := finished[0], options, streamed)
    return result


def summary(result: RunResult) -> str:
    parts = [plural(result.steps, "step"), f"{result.usage.input_tokens + result.usage.output_tokens:,} tokens"]
    parts += [f"${result.cost:.4f}"] if result.cost else []
    parts += [f"changed {one_line(', '.join(result.files_changed), 100)}"] if result.files_changed else []
    return " · ".join(parts)


def _report(result: RunResult, options: Options, streamed: bool) -> None:
    # What a run said before it failed is no answer. One that was stopped or refused reports how far it got.
    answered = result.status == "done" or (result.exit_code in (4, 5) and not options.schema_file)
    if options.output == "json":
        say_json(result.to_json())
    elif options.output == "text" and answered and result.result and not streamed:
        say(result.result)
        sys.stdout.flush()
    if result.error:
        complain(result.error)
    if result.metrics.get("tool_calls") and not options.quiet:
        print(paint(printable(f"· {summary(result)}"), "dim", has_colour(sys.stderr)), file=sys.stderr)


def _can_ask() -> bool:
    try:
        return sys.stdin.isatty() and sys.stderr.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is not our controlling terminal, so it cannot stop us for reading
        return True


def _piped_prompt() -> str:
    data, source = b"", PipedInput()
    while piece := source.read1():
        if len(data := data + piece) > _LONGEST_PIPED_PROMPT:
            raise UsageError("That is too long for a prompt. Give the prompt as an argument, and pipe in the material.")
    return decode(data).removeprefix("\ufeff").strip()
