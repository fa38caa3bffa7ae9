"""Events as terminal text: lines that stay, and a few at the bottom that show what is going on now."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TextIO

from praisonctx import events
from praisonctx.cli.render.markdown import MarkdownStream
from praisonctx.cli.render.output import has_colour, is_rich, paint, width_of
from praisonctx.messages import Json
from praisonctx.text import byte_size, human_size, one_line, plural, printable, strip_escapes
from praisonctx.workspace.permissions import Action

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_DIFF_LINES = 30
_TAIL_LINES = 3
_MOST_LIVE = 8
_PLAN_MARKS = {"done": ("✓", "green"), "in_progress": ("▸", "cyan"), "pending": ("○", "dim")}
_NOTICE_STYLES = {"warning": "yellow", "retry": "yellow", "loop_warning": "yellow", "loop": "red"}

Write = Callable[[str], None]


class View:
    """`write` takes progress, and `write_prose` the model's words as they come.

    With no `write_prose`, the answer is left to the caller and what the model says on its way is progress.
    """

    def __init__(self, stream: TextIO, write: Write, write_prose: Write | None = None) -> None:
        self._stream, self._write, self._write_prose = stream, write, write_prose
        self.colour = has_colour(stream)
        self._markdown = MarkdownStream(self.colour)
        self._lock = threading.RLock()
        self._calls: dict[str, tuple[str, float, str]] = {}  # title, start, latest output
        self._subagents: dict[str, str] = {}
        self._waiting_since: float | None = None
        self._activity = "Thinking"
        self._in_prose = False
        self._has_written = False  # since the prompt; the model's words are set apart from that

    @property
    def width(self) -> int:
        return width_of(self._stream)

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            self._subagent_event(event) if event.agent else self._own_event(event)

    def live(self) -> list[str]:
        with self._lock:
            now = time.monotonic()
            spinner = _SPINNER[int(now * 10) % len(_SPINNER)]
            rows = [("", text) for text in self._pending_prose()]
            for title, began, tail in self._calls.values():
                rows.append(("cyan", f"{spinner} {title}{_elapsed(now - began)}"))
                rows += [("dim", f"    {one_line(line, 400)}") for line in tail.splitlines()[-_TAIL_LINES:]]
            rows += [("dim", f"  {spinner} {name}: {doing}") for name, doing in self._subagents.items()]
            if not rows and self._waiting_since is not None:
                rows = [("dim", f"{spinner} {self._activity}{_elapsed(now - self._waiting_since)}")]
        return [self._fitted(text, style) for style, text in rows[-_MOST_LIVE:]]

    def line(self, text: str, style: str = "") -> None:
        """Progress of any length."""
        self.raw("".join(paint(row, style, self.colour) + "\n" for row in printable(text).split("\n")))

    def raw(self, text: str) -> None:
        """Text that is fit for a terminal already."""
        with self._lock:
            self._end_prose()
            self._write(text)

    def diff(self, diff: str, most: int | None = None) -> str:
        rows = printable(diff).removesuffix("\n").split("\n")
        styles = {"+": "green", "-": "red", "@": "cyan"}
        shown = [
            paint(row, "bold" if row[:4] in ("--- ", "+++ ") else styles.get(row[:1], ""), self.colour)
            for row in rows[:most]
        ]
        if most and len(rows) > most:
            shown.append(paint(f"… {plural(len(rows) - most, 'more line')}; /diff shows all", "dim", self.colour))
        return "".join(f"{'    ' if most else ''}{row}\n" for row in shown)

    def plan(self, steps: list[Json]) -> str:
        marks = ((*_PLAN_MARKS[step["status"]], printable(step["step"])) for step in steps)
        return "".join(f"  {paint(mark, style, self.colour)} {text}\n" for mark, style, text in marks)

    def question(self, action: Action) -> str:
        """All of what is to be approved, never cut."""
        verb = {"edit": "Change", "read": "Read", "fetch": "Contact", "tool": "Call"}.get(action.kind, "Run")
        reason = f" ({action.reason})" if action.reason else ""
        title = paint(printable(f"? {verb} this{reason}:"), "yellow", self.colour)
        subject = "".join(f"    {paint(row, 'bold', self.colour)}\n" for row in printable(action.subject).split("\n"))
        detail = self.diff(action.detail) if action.kind == "edit" else printable(action.detail) + "\n"
        always = one_line(printable(", ".join(rule.partition(":")[2] for rule in action.rules)), 40)
        choices = f"  y: yes   a: always ({always})   n: no, or type a reason"
        return f"{title}\n{subject}{detail if action.detail else ''}{paint(choices, 'yellow', self.colour)}\n"

    def _own_event(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self._has_written = False
                self._wait("Thinking")
            case events.StageChanged(previous=None):
                if event.stage != "direct":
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
                self._has_written = True
                self._calls[event.call_id] = (_title(event), time.monotonic(), "")
            case events.ToolProgress() if call := self._calls.get(event.call_id):
                self._calls[event.call_id] = (*call[:2], strip_escapes(event.tail))
            case events.ToolFinished():
                self._finished(event)
                self._wait("Thinking")
            case events.PlanUpdated():
                self._write(paint("Plan", "bold", self.colour) + "\n" + self.plan(event.steps))
            case events.Notice():
                self.line(
                    f"{'!' if event.kind in _NOTICE_STYLES else '·'} {event.message}",
                    _NOTICE_STYLES.get(event.kind, "dim"),
                )
            case events.RunFinished():
                self.settle()

    def settle(self) -> None:
        """Nothing is going on any more."""
        with self._lock:
            self._end_prose()
            for title, _, _ in self._calls.values():
                self._write(self._fitted(f"✗ {title}", "dim") + "\n")
            self._calls, self._subagents, self._waiting_since = {}, {}, None

    def _subagent_event(self, event: events.Event) -> None:
        match event:
            case events.Subagent(status="running"):
                self._subagents[event.agent] = one_line(event.objective)
                if not is_rich(self._stream):
                    self._write(self._fitted(f"  ▸ {event.agent}: {one_line(event.objective)}", "dim") + "\n")
            case events.Subagent():
                self._subagents.pop(event.agent, None)
                mark, style = ("✓", "dim") if event.status == "done" else (f"✗ ({event.status})", "red")
                self._write(self._fitted(f"  {mark} {event.agent}: {one_line(event.objective)}", style) + "\n")
            case events.ToolStarted() if event.agent in self._subagents:
                self._subagents[event.agent] = _title(event)
            case events.ToolFinished() if event.diff:
                self._write(self.diff(event.diff, _DIFF_LINES))

    def _finished(self, event: events.ToolFinished) -> None:
        title = self._calls.pop(event.call_id, (event.tool_name,))[0]
        if event.tool_name == "update_plan" and not event.failed:
            return
        mark = paint("✗", "red", self.colour) if event.failed else paint("✓", "green", self.colour)
        took = _elapsed(event.seconds)
        self._write(f"{mark} {self._fitted(title, '', self.width - 3 - len(took))}{paint(took, 'dim', self.colour)}\n")
        notes = []
        if event.artifact:
            seen = human_size(byte_size(event.text))
            notes.append(f"{human_size(event.size_bytes)} stored as {event.artifact}; the model saw {seen}")
        elif event.failed:
            rows = [row for row in strip_escapes(event.text).splitlines() if row.strip()]
            notes += rows[:1] + rows[1:][-2:]
        self._write("".join(self._fitted(f"    {note}", "dim") + "\n" for note in notes))
        if event.diff and self._stream.isatty():
            self._write(self.diff(event.diff.split("\n", 2)[-1], _DIFF_LINES))

    def _prose(self, text: str) -> None:
        self._activity = "Writing"
        if self._write_prose:
            if not self._in_prose and self._has_written:
                self._write("\n")
            self._write_prose(self._markdown.feed(text, self.width) if is_rich(self._stream) else text)
            self._in_prose = True

    def _end_prose(self) -> None:
        if self._write_prose and self._in_prose:
            self._write_prose(self._markdown.finish(self.width) if is_rich(self._stream) else "\n")
            self._in_prose = False

    def _pending_prose(self) -> list[str]:
        room = self.width - 1
        lines = (line.expandtabs(4) for line in self._markdown.pending())
        return [line[at : at + room] for line in lines for at in range(0, len(line), room)][-4:]

    def _wait(self, activity: str) -> None:
        self._waiting_since, self._activity = time.monotonic(), activity

    def _fitted(self, text: str, style: str, room: int | None = None) -> str:
        text, room = printable(text).expandtabs(4), room or self.width - 1
        if text.isascii() or not self._stream.isatty():
            return paint(text if len(text) <= room else text[: room - 1] + "…", style, self.colour)
        from rich.cells import cell_len, set_cell_size

        return paint(text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…", style, self.colour)


def _title(call: events.ToolStarted) -> str:
    if isinstance(tasks := call.arguments.get("tasks"), list):
        return f"{call.tool_name} {plural(len(tasks), 'task')}"
    bulky = ("content", "old", "new", "steps")
    words = (
        value if isinstance(value, str) else f"{name}={value}"
        for name, value in call.arguments.items()
        if name not in bulky
    )
    return f"{call.tool_name} {one_line(' '.join(word[:400] for word in words), 200)}".rstrip()


def _elapsed(seconds: float) -> str:
    return f"  {seconds:.0f} s" if seconds >= 1 else ""
