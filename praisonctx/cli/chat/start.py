"""Chat, in a terminal or a line at a time."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from praisonctx.agent.attachments import Attachment
from praisonctx.cancel import CancelToken
from praisonctx.cli.chat.slash import Leave, SlashCommands
from praisonctx.cli.oneshot import answer
from praisonctx.cli.render.output import complain, is_rich
from praisonctx.cli.render.view import View
from praisonctx.cli.setup import Options, make_agent
from praisonctx.errors import PraisonError


def start_chat(options: Options) -> int:
    with make_agent(options) as agent:
        if sys.stdin.isatty() and is_rich(sys.stdout) and options.output == "text":
            from praisonctx.cli.chat.repl import Repl

            return Repl(agent, options).run()
        worst = 0
        reports = sys.stdout if options.output == "text" else sys.stderr

        def send(text: str, files: Sequence[Attachment]) -> None:
            nonlocal worst
            code = answer(agent, options, text, files, in_chat=True).exit_code
            if code == 130 and not sys.stdin.isatty():
                raise KeyboardInterrupt
            worst = worst or code

        def ask(question: str) -> str:
            print(question, end="", file=reports, flush=True)
            return sys.stdin.readline()

        view = View(reports, lambda text: print(text, end="", file=reports, flush=True))
        commands = SlashCommands(agent, view, send, ask, options.attachments())
        line = options.prompt or _read_line()
        while line:
            try:
                commands.handle(line.removeprefix("\ufeff").strip(), CancelToken())
            except Leave:
                break
            except PraisonError as error:
                complain(str(error))
                worst = worst or error.exit_code
            line = _read_line()
        return 0 if sys.stdin.isatty() else worst


def _read_line() -> str:
    if sys.stdin.isatty():
        print("> ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
