"""The REPL. Prompts run on a worker thread, so the input stays open and typing can steer them."""

from __future__ import annotations

import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from praisonctx import __version__
from praisonctx.agent.agent import Agent
from praisonctx.agent.attachments import Attachment, named_stream
from praisonctx.cancel import CancelToken
from praisonctx.cli.chat.completer import PromptCompleter
from praisonctx.cli.chat.editor import Editor
from praisonctx.cli.chat.slash import Leave, SlashCommands
from praisonctx.cli.oneshot import summary
from praisonctx.cli.render import reports
from praisonctx.cli.render.output import paint
from praisonctx.cli.render.screen import STUCK_QUESTION, decision_from
from praisonctx.cli.render.view import View
from praisonctx.cli.setup import Options, mentioned_files
from praisonctx.errors import Interrupted, PraisonError
from praisonctx.events import Event, StageChanged, StepFinished
from praisonctx.text import one_line, printable


class Repl:
    def __init__(self, agent: Agent, options: Options) -> None:
        self._agent, self._options = agent, options
        self._editor = Editor(
            self, PromptCompleter(agent), agent.settings.store / ".history", agent.session.store.redactor
        )
        self._view = View(sys.stdout, self._editor.print, self._editor.print)
        self._commands = SlashCommands(agent, self._view, self._send, self._ask, options.attachments())
        self._lines: queue.SimpleQueue[tuple[str, list[str]] | None] = queue.SimpleQueue()
        self._waiting: deque[str] = deque()  # sent and not yet begun
        self._answers: queue.SimpleQueue[str | None] | None = None
        self._cancel: CancelToken | None = None
        self._pasted: list[str] = []
        self._stage: str | None = None
        self._share = 0.0
        self._is_over = False
        self._model_name = agent.session.route().name
        agent.permissions.approver = lambda action: decision_from(self._ask(self._view.question(action)))
        agent.role.on_stuck = lambda reason: decision_from(self._ask(STUCK_QUESTION)).allow

    def run(self) -> int:
        agent = self._agent
        self._view.line(f"praisonai {__version__} in {agent.workspace}. /help lists the commands.", "dim")
        for event in agent.session.listen(None):
            self._view(event)
        if agent.context_manager.window.handover.prompts:
            self._view.line(reports.recap(agent), "dim")
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        if self._options.prompt:
            self.submit(self._options.prompt, self._options.prompt, [])
        try:
            self._editor.run()
        finally:
            self._is_over = True  # what is still queued must not start
            self._lines.put(None)
            self.interrupt()
            worker.join(3)
            self._editor.flush()
        if agent.context_manager.window.handover.prompts:
            print(paint(f"To go on: praisonai --resume {agent.run_id}", "dim", self._view.colour))
        return 0

    @property
    def is_busy(self) -> bool:
        return self._cancel is not None

    @property
    def is_asking(self) -> bool:
        return self._answers is not None

    def live(self) -> list[str]:
        queued = [
            paint(f"  queued: {one_line(printable(line), 40)}", "dim", self._view.colour)
            for line in list(self._waiting)[:3]
        ]
        return [] if self.is_asking else self._view.live() + queued * self.is_busy

    def status(self) -> str:
        agent = self._agent
        cost = agent.context_manager.window.usage.cost
        stage = (agent.role.limits.stage or self._stage) if agent.role.staged else "no autonomy"
        parts = (
            self._model_name,
            stage,
            agent.permissions.mode,
            f"{self._share:.0%} of window",
            f"${cost:.2f}" if cost else "",
        )
        return printable(" · ".join(filter(None, parts)))

    def submit(self, shown: str, text: str, pasted: list[str]) -> None:
        """`pasted` holds what was too large to be part of `text`."""
        if answers := self._answers:
            self._view.line(f"  {shown}", "dim")
            self._answers = None
            answers.put(text)
            return
        plain = not pasted and not self._commands.is_command(text) and not mentioned_files(text, self._agent.workspace)
        if plain and self._agent.steer(text):
            self._view.line(f"› {shown}  (steers the next step)", "cyan")
        else:
            self._waiting.append(shown)
            self._lines.put((text, pasted))

    def interrupt(self) -> None:
        if cancel := self._cancel:
            cancel.cancel()

    def _work(self) -> None:
        with suppress(PraisonError):
            self._editor.shown.wait()
            time.sleep(0.05)  # the first keys come first
            self._agent.session.model().warm_up()
        while (entry := self._lines.get()) and not self._is_over:
            text, self._pasted = entry
            self._cancel = cancel = CancelToken()
            self._editor.print("\n")
            self._view.line(f"› {self._waiting.popleft()}", "bold")
            try:
                self._commands.handle(text, cancel)
            except Leave:
                self._editor.leave()
                return
            except Exception as error:
                self._view.line(
                    str(error) if isinstance(error, PraisonError) else f"This is a fault of ours: {error!r}", "red"
                )
            self._share, self._cancel = self._agent.context_manager.rough_share(), None
            self._model_name = self._agent.session.route().name
            self._editor.print("")

    def _send(self, text: str, files: Sequence[Attachment]) -> None:
        pasted = [named_stream(f"paste-{number}", paste) for number, paste in enumerate(self._pasted, 1)]
        attached = [*files, *pasted, *mentioned_files(text, self._agent.workspace)]
        result = self._agent.run(text, attached, self._options.schema(), self._listen, self._cancel)
        if result.error:
            self._view.line(result.error, "yellow" if result.status == "interrupted" else "red")
        if result.metrics["tool_calls"]:
            self._view.line(f"· {summary(result)}", "dim")

    def _listen(self, event: Event) -> None:
        self._view(event)
        if isinstance(event, StageChanged):
            self._stage = event.stage
        elif isinstance(event, StepFinished) and not event.agent:
            self._share = self._agent.context_manager.rough_share()

    def _ask(self, question: str) -> str:
        answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        try:
            with (self._cancel or CancelToken()).on_cancel(lambda: answers.put(None)):
                self._answers = answers
                self._view.raw(question)
                answer = answers.get()
        finally:
            self._answers = None
        if answer is None:
            raise Interrupted("Interrupted.")
        return answer
