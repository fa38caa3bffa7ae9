"""Events as terminal text: lines that stay, and a few at the bottom that show what is going on now."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TextIO

lazy from rich.cells import cell_len, set_cell_size

from praisonctx import Stage, events, human_size, one_line, plural, strip_escapes
from praisonctx.cli.render.blocks import plan_block, short_diff_block
from praisonctx.cli.render.markdown import MarkdownStream
from praisonctx.cli.render.output import can_redraw, has_colour, paint, printable, width_of

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SPINNER_FRAMES_A_SECOND = 10
_MOST_LIVE_LINES = 8
_LIVE_OUTPUT_LINES = 3
_LIVE_PROSE_LINES = 4
_WIDEST_LINE = 400  # no terminal shows more
_TITLE_WIDTH = 200
_NOTICE_STYLES = {"warning": "yellow", "retry": "yellow", "loop_warning": "yellow", "loop": "red"}
_LONG_ARGUMENTS = ("content", "old", "new", "edits", "steps")  # these are left out of a call's title

Write = Callable[[str], None]


class _RunningCall(NamedTuple):
    title: str
    began: float
    latest_output: str


class View:
    """`write` takes progress, and `write_prose` the model's words as they come.

    With no `write_prose`, the answer is left to the caller and what the model says on its way is progress.
    """

    def __init__(self, stream: TextIO, write: Write, write_prose: Write | None = None) -> None:
        self.colour = has_colour(stream)
        self._stream = stream
        self._write = write
        self._write_prose = write_prose
        self._markdown = MarkdownStream(self.colour)
        self._lock = threading.RLock()
        self._calls: dict[str, _RunningCall] = {}  # by the call's id
        self._subagents: dict[str, str] = {}  # what each is doing, by its name
        self._waiting_since: float | None = None
        self._activity = "Thinking"
        self._in_prose = False
        self._has_shown_a_call = False  # in this prompt; the model's words are then set apart by an empty line

    @property
    def width(self) -> int:
        return width_of(self._stream)

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            if event.agent:
                self._subagent_event(event)
            else:
                self._own_event(event)

    def live(self) -> list[str]:
        """Return the lines that show what is going on now."""
        with self._lock:
            now = time.monotonic()
            spinner = _SPINNER[int(now * _SPINNER_FRAMES_A_SECOND) % len(_SPINNER)]
            rows = [(text, "") for text in self._pending_prose()]
            for call in self._calls.values():
                rows.append((f"{spinner} {call.title}{_elapsed(now - call.began)}", "cyan"))
                for line in call.latest_output.splitlines()[-_LIVE_OUTPUT_LINES:]:
                    rows.append((f"    {one_line(line, _WIDEST_LINE)}", "dim"))
            for name, doing in self._subagents.items():
                rows.append((f"  {spinner} {name}: {doing}", "dim"))
            if not rows and self._waiting_since is not None:
                rows.append((f"{spinner} {self._activity}{_elapsed(now - self._waiting_since)}", "dim"))
        return [self._fitted(text, style) for text, style in rows[-_MOST_LIVE_LINES:]]

    def line(self, text: str, style: str = "") -> None:
        """Show outside text of any length."""
        self.raw("".join(paint(row, style, self.colour) + "\n" for row in printable(text).split("\n")))

    def raw(self, text: str) -> None:
        """Show text that is fit for a terminal already."""
        with self._lock:
            self._end_prose()
            self._write(text)

    def settle(self) -> None:
        """End all that is live. A call that has not finished is shown as failed."""
        with self._lock:
            self._end_prose()
            for call in self._calls.values():
                self._short_line(f"✗ {call.title}", "dim")
            self._calls.clear()
            self._subagents.clear()
            self._waiting_since = None

    def _own_event(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self._has_shown_a_call = False
                self._start_waiting()
            case events.StageChanged(previous=None):
                if event.stage != Stage.DIRECT:
                    self.line(f"· {event.stage} ({event.reason})", "dim")
            case events.StageChanged():
                self.line(f"↑ {event.previous} → {event.stage}: {event.reason}", "magenta")
            case events.ReasoningDelta():
                self._activity = "Reasoning"
            case events.TextDelta():
                self._prose(printable(event.text))
            case events.StepFinished():
                self._end_prose()
                if not self._write_prose and event.calls and event.text:
                    self.line(event.text)
            case events.ToolStarted():
                self._has_shown_a_call = True
                self._calls[event.call_id] = _RunningCall(_title(event), time.monotonic(), "")
            case events.ToolProgress() if call := self._calls.get(event.call_id):
                self._calls[event.call_id] = _RunningCall(call.title, call.began, strip_escapes(event.tail))
            case events.ToolFinished():
                self._call_finished(event)
                self._start_waiting()
            case events.PlanUpdated():
                self._write(paint("Plan", "bold", self.colour) + "\n" + plan_block(event.steps, self.colour))
            case events.Notice() if event.kind in _NOTICE_STYLES:
                self.line(f"! {event.message}", _NOTICE_STYLES[event.kind])
            case events.Notice():
                self.line(f"· {event.message}", "dim")
            case events.RunFinished():
                self.settle()

    def _subagent_event(self, event: events.Event) -> None:
        name = event.agent
        match event:
            case events.Subagent(status="running"):
                self._subagents[name] = one_line(event.objective)
                if not can_redraw(self._stream):
                    self._short_line(f"  ▸ {name}: {one_line(event.objective)}", "dim")
            case events.Subagent(status="done"):
                self._subagents.pop(name, None)
                self._short_line(f"  ✓ {name}: {one_line(event.objective)}", "dim")
            case events.Subagent():
                self._subagents.pop(name, None)
                self._short_line(f"  ✗ ({event.status}) {name}: {one_line(event.objective)}", "red")
            case events.ToolStarted() if name in self._subagents:
                self._subagents[name] = _title(event)
            case events.ToolFinished() if event.diff:
                self._write(short_diff_block(event.diff, self.colour))
            case events.Notice(kind="warning"):
                self.line(f"! {name}: {event.message}", _NOTICE_STYLES["warning"])

    def _call_finished(self, event: events.ToolFinished) -> None:
        call = self._calls.pop(event.call_id, None)
        if event.tool_name == "update_plan" and not event.failed:  # the plan itself has been shown
            return
        mark = paint("✗", "red", self.colour) if event.failed else paint("✓", "green", self.colour)
        took = _elapsed(event.seconds)
        title = self._fitted(call.title if call else event.tool_name, "", beside=len(f"✓ {took}"))
        self._write(f"{mark} {title}{paint(took, 'dim', self.colour)}\n")
        for note in _notes(event):
            self._short_line(f"    {note}", "dim")
        if event.diff and self._stream.isatty():
            without_file_names = event.diff.split("\n", 2)[-1]
            self._write(short_diff_block(without_file_names, self.colour))

    def _prose(self, text: str) -> None:
        self._activity = "Writing"
        if not self._write_prose:
            return
        if not self._in_prose and self._has_shown_a_call:
            self._write("\n")
        self._write_prose(self._markdown.feed(text, self.width) if can_redraw(self._stream) else text)
        self._in_prose = True

    def _end_prose(self) -> None:
        if self._write_prose and self._in_prose:
            self._write_prose(self._markdown.finish(self.width) if can_redraw(self._stream) else "\n")
            self._in_prose = False

    def _pending_prose(self) -> list[str]:
        """Return the end of the block that the model is still writing, wrapped to the terminal."""
        room = self.width - 1
        rows = []
        for line in self._markdown.pending():
            text = line.expandtabs(4)
            rows += [text[start : start + room] for start in range(0, len(text), room)]
        return rows[-_LIVE_PROSE_LINES:]

    def _start_waiting(self) -> None:
        self._waiting_since = time.monotonic()
        self._activity = "Thinking"

    def _short_line(self, text: str, style: str) -> None:
        self._write(self._fitted(text, style) + "\n")

    def _fitted(self, text: str, style: str, beside: int = 0) -> str:
        """Return outside text cut to one row of the terminal, of which `beside` cells are taken."""
        text = printable(text).expandtabs(4)
        room = self.width - 1 - beside
        if text.isascii() or not self._stream.isatty():
            if len(text) > room:
                text = text[: room - 1] + "…"
        else:
            if cell_len(text) > room:
                text = set_cell_size(text, room - 1) + "…"
        return paint(text, style, self.colour)


def _title(call: events.ToolStarted) -> str:
    tasks = call.arguments.get("tasks")
    if isinstance(tasks, list):
        return f"{call.tool_name} {plural(len(tasks), 'task')}"
    words = []
    for name, value in call.arguments.items():
        if name not in _LONG_ARGUMENTS:
            word = value if isinstance(value, str) else f"{name}={value}"
            words.append(word[:_WIDEST_LINE])
    return f"{call.tool_name} {one_line(' '.join(words), _TITLE_WIDTH)}".rstrip()


def _notes(event: events.ToolFinished) -> list[str]:
    """Return what to show below a call: if it failed, its first line and its last two; and where its output went."""
    rows = []
    is_folded = bool(event.artifact) and event.text.endswith(f"artifact {event.artifact}]")
    if event.failed and (is_folded or not event.artifact):
        rows = [row for row in strip_escapes(event.text).splitlines() if row.strip()]
        if is_folded:
            rows.pop()
        del rows[1:-2]
    if event.artifact:
        seen = human_size(len(event.text.encode(errors="replace")))
        rows.append(f"{human_size(event.size_bytes)} stored as {event.artifact}; the model saw {seen}")
    return rows


def _elapsed(seconds: float) -> str:
    return f"  {seconds:.0f} s" if seconds >= 1 else ""
