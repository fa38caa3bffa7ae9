"""Starting chat: the REPL in a terminal, and else plain lines."""

import sys

from praisonctx import Agent, CancelToken, Interrupted, PraisonError
from praisonctx.cli.chat.lines import handle_line
from praisonctx.cli.chat.slash import Chat, Leave
from praisonctx.cli.oneshot import answer
from praisonctx.cli.options import Options, make_agent
from praisonctx.cli.render.output import can_redraw, complain
from praisonctx.cli.render.view import View
lazy from praisonctx.cli.chat.repl import Repl


def start_chat(options: Options) -> int:
    with make_agent(options) as agent:
        if sys.stdin.isatty() and can_redraw(sys.stdout) and options.output == "text":
            return Repl(agent, options).run()
        return _PlainChat(agent, options).run()


class _PlainChat:
    """Chat for a pipe or a dumb terminal. It goes on after a line that fails."""

    def __init__(self, agent: Agent, options: Options) -> None:
        self._agent = agent
        self._options = options
        self._reports = sys.stdout if options.output == "text" else sys.stderr
        self._first_failure = 0  # its exit code

    def run(self) -> int:
        chat = Chat(self._agent, View(self._reports, self._write), self._send, self._ask, sys.stdin.isatty())
        line = self._options.prompt or _read_line()
        while line:
            try:
                handle_line(chat, line.removeprefix("\ufeff").strip(), CancelToken())
            except Leave:
                break
            except PraisonError as error:
                complain(str(error))
                self._first_failure = self._first_failure or error.exit_code
            line = _read_line()
        return 0 if sys.stdin.isatty() else self._first_failure

    def _send(self, text: str) -> None:
        code = answer(self._agent, self._options, text, in_chat=True).exit_code
        if code == Interrupted.exit_code and not sys.stdin.isatty():  # Ctrl-C ends a script, not just one line of it
            raise KeyboardInterrupt
        self._first_failure = self._first_failure or code

    def _ask(self, question: str) -> str:
        self._write(question)
        return sys.stdin.readline()

    def _write(self, text: str) -> None:
        print(text, end="", file=self._reports, flush=True)


def _read_line() -> str:
    if sys.stdin.isatty():
        print("> ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
