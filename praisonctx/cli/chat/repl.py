"""The REPL. Prompts run on a worker thread, so the input stays open and typing can steer them."""

import queue
import sys
import threading
import time
from collections import deque
from contextlib import suppress

from praisonctx import (
    Agent,
    CancelToken,
    Interrupted,
    PraisonError,
    __version__,
    one_line,
    text_attachment,
)
from praisonctx.cli.chat.completer import PromptCompleter
from praisonctx.cli.chat.editor import Callbacks, Editor, Typed
from praisonctx.cli.chat.history import PrivateHistory
from praisonctx.cli.chat.lines import handle_line, is_prompt
from praisonctx.cli.chat.resume_command import resume_command
from praisonctx.cli.chat.slash import Chat, Leave
from praisonctx.cli.mentions import mentioned_files
from praisonctx.cli.options import Options
from praisonctx.cli.render import reports
from praisonctx.cli.render.blocks import Questions
from praisonctx.cli.render.output import paint, printable
from praisonctx.cli.render.view import View
from praisonctx.events import Event, StageChanged, StepFinished

_TIME_FOR_FIRST_KEYS = 0.05  # seconds before the model starts to load, which would delay their echo
_TIME_TO_STOP = 3  # seconds for the worker, on leaving
_MOST_QUEUED_SHOWN = 3
_QUEUED_WIDTH = 40


class Repl:
    """Joins the editor, on the main thread, to the agent, on the worker."""

    def __init__(self, agent: Agent, options: Options) -> None:
        self._agent = agent
        self._options = options
        callbacks = Callbacks(
            self._is_busy, self._is_asking, self._live_lines, self._status_line, self._submit, self._interrupt
        )
        self._editor = Editor(callbacks, PromptCompleter(agent), PrivateHistory(agent))
        self._view = View(sys.stdout, self._editor.print, self._editor.print)
        self._chat = Chat(agent, self._view, self._send, self._ask)
        self._queued: deque[Typed] = deque()  # sent and not yet begun
        self._work_to_do = threading.Semaphore(0)  # released for each queued line, and once on leaving
        self._is_over = False
        self._cancel: CancelToken | None = None  # of the line that the worker has
        self._pastes: list[str] = []  # of that line
        self._answers: queue.SimpleQueue[str | None] | None = None  # while a question is open
        # The status line is drawn ten times a second, so what it shows is worked out when it changes.
        self._model_name = agent.model
        self._stage: str | None = None
        self._window_share = 0.0
        questions = Questions(self._ask, self._view.colour)
        agent.set_callbacks(questions.approve, questions.may_go_on)

    def run(self) -> int:
        agent = self._agent
        self._view.line(f"praisonai {__version__} in {agent.workspace}. /help lists the commands.", "dim")
        for event in agent.take_events():
            self._view(event)
        if agent.status().prompt_count:
            self._view.line(reports.recap(agent), "dim")
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        if prompt := self._options.prompt:
            self._submit(Typed(prompt, prompt, []))
        try:
            self._editor.run()
        finally:
            self._is_over = True  # what is still queued must not start
            self._work_to_do.release()
            self._interrupt()
            worker.join(_TIME_TO_STOP)
            self._editor.flush()
        if agent.status().prompt_count:
            print(paint(f"To go on: {resume_command(agent)}", "dim", self._view.colour))
        return 0

    # What the editor calls

    def _is_busy(self) -> bool:
        return self._cancel is not None

    def _is_asking(self) -> bool:
        return self._answers is not None

    def _live_lines(self) -> list[str]:
        if self._is_asking():
            return []
        lines = self._view.live()
        if self._is_busy():
            for typed in list(self._queued)[:_MOST_QUEUED_SHOWN]:
                text = one_line(printable(typed.shown), _QUEUED_WIDTH)
                lines.append(paint(f"  queued: {text}", "dim", self._view.colour))
        return lines

    def _status_line(self) -> str:
        agent = self._agent
        parts = [self._model_name]
        if not agent.autonomy_enabled:
            parts.append("no autonomy")
        elif stage := agent.limits.stage or self._stage:
            parts.append(stage)
        parts += [agent.permissions, f"{self._window_share:.0%} of window"]
        if cost := agent.status().usage.cost:
            parts.append(f"${cost:.2f}")
        return printable(" · ".join(parts))

    def _submit(self, typed: Typed) -> None:
        if answers := self._answers:
            self._view.line(f"  {typed.shown}", "dim")
            self._answers = None
            answers.put(typed.text)
        elif self._is_only_words(typed) and self._agent.steer(typed.text):
            self._view.line(f"› {typed.shown}  (steers the next step)", "cyan")
        else:
            self._queued.append(typed)
            self._work_to_do.release()

    def _is_only_words(self, typed: Typed) -> bool:
        return is_prompt(typed.text) and not typed.pastes and not mentioned_files(typed.text, self._agent.workspace)

    def _interrupt(self) -> None:
        if cancel := self._cancel:
            cancel.cancel()

    # What runs on the worker

    def _work(self) -> None:
        self._editor.shown.wait()
        time.sleep(_TIME_FOR_FIRST_KEYS)
        with suppress(PraisonError):  # the first prompt will meet the same error, and show it
            self._agent.warm_up()
        while True:
            self._work_to_do.acquire()
            if self._is_over:
                return
            try:
                self._handle_next_line()
            except Leave:
                self._editor.leave()
                return

    def _handle_next_line(self) -> None:
        self._cancel = cancel = CancelToken()
        typed = self._queued.popleft()
        self._pastes = typed.pastes
        self._editor.print("\n")
        self._view.line(f"› {typed.shown}", "bold")
        try:
            handle_line(self._chat, typed.text, cancel)
            self._model_name = self._agent.model
        except Leave:
            raise
        except PraisonError as error:
            self._view.line(str(error), "red")
        except Exception as error:
            self._view.line(f"This is a fault of ours: {error!r}", "red")
        self._window_share = self._agent.context_manager.rough_share()
        self._cancel = None
        self._editor.print("")  # so that the status line is redrawn

    def _send(self, text: str) -> None:
        pastes = [text_attachment(f"paste-{number}", paste) for number, paste in enumerate(self._pastes, 1)]
        files = [*pastes, *mentioned_files(text, self._agent.workspace)]
        result = self._agent.run(text, files, self._options.schema, self._listen, self._cancel)
        if result.error:
            self._view.line(result.error, "yellow" if result.status == Interrupted.status else "red")
        if result.metrics["tool_calls"]:
            self._view.line(reports.result_summary(result), "dim")

    def _listen(self, event: Event) -> None:
        self._view(event)
        if isinstance(event, StageChanged):
            self._stage = event.stage
        elif isinstance(event, StepFinished) and not event.agent:
            self._window_share = self._agent.context_manager.rough_share()

    def _ask(self, question: str) -> str:
        answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        cancel = self._cancel or CancelToken()
        try:
            with cancel.on_cancel(lambda: answers.put(None)):
                self._answers = answers
                self._view.raw(question)
                answer = answers.get()
        finally:
            self._answers = None
        if answer is None:
            raise Interrupted("Interrupted.")
        return answer
