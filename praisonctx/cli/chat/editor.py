"""The REPL's input, with the live lines above it and the status line below."""

import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, ThreadedCompleter
from prompt_toolkit.data_structures import Size
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.history import History, ThreadedHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from praisonctx import plural
from praisonctx.cli.render.output import extra_rows

_PASTE_LINES_SHOWN = 12  # a paste with this many lines shows as a label
_PASTE_CHARACTERS_SHOWN = 2000  # and so does one with this many characters
_PASTE_CHARACTERS_INLINE = 8000  # a larger one is attached, so that it can become an artifact
_MOST_INPUT_ROWS = 12
_MOST_MENU_ROWS = 8
_USUAL_SIZE = Size(rows=24, columns=80)
# Terminals that know these show all that is written between them as one frame.
_BEGIN_FRAME = "\x1b[?2026h"
_END_FRAME = "\x1b[?2026l"
_STYLE = {
    "mark": "ansicyan bold",
    "status": "ansibrightblack",
    "completion-menu": "bg:default fg:default noreverse",
    "completion-menu.completion.current": "reverse",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
}


class Typed(NamedTuple):
    """What the user sent. `shown` has a label for each long paste, and `pastes` those too large to be in `text`."""

    shown: str
    text: str
    pastes: list[str]


class Callbacks(NamedTuple):
    """What the editor asks of whoever runs it, and what it tells them."""

    is_busy: Callable[[], bool]
    is_asking: Callable[[], bool]
    live_lines: Callable[[], list[str]]
    status_line: Callable[[], str]
    submit: Callable[[Typed], None]
    interrupt: Callable[[], None]


class _Application(Application[None]):
    live_lines: tuple[str, ...] = ()  # as last drawn

    def _on_resize(self) -> None:
        """Erase the live lines too. A terminal that has become narrower has wrapped them."""
        columns = self.output.get_size().columns
        self.output.cursor_up(sum(extra_rows(line, columns) for line in self.live_lines))
        super()._on_resize()


class Editor:
    """Runs on the main thread. `print` and `leave` may be called from any other."""

    def __init__(self, callbacks: Callbacks, completer: Completer, history: History) -> None:
        self.shown = threading.Event()
        self._callbacks = callbacks
        self._unprinted: deque[str] = deque()
        self._pastes: dict[str, str] = {}  # by label
        self._draft: str | None = None  # what was being typed when a question came
        self._hint = ""
        self._is_leaving = False
        self._buffer = Buffer(
            history=ThreadedHistory(history),
            completer=ThreadedCompleter(completer),
            complete_while_typing=~Condition(callbacks.is_asking),
            tempfile_suffix=".md",
        )
        self._app = _Application(
            self._layout(),
            Style.from_dict(_STYLE),
            key_bindings=self._bindings(),
            erase_when_done=True,
            color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else None,
            min_redraw_interval=0.02,
            refresh_interval=0.1,
            before_render=self._before_render,
            after_render=lambda app: self._write(_END_FRAME),
            output=Vt100_Output(sys.stdout, _terminal_size, os.environ.get("TERM"), enable_cpr=False),
        )

    def run(self) -> None:
        with suppress(EOFError):
            self._app.run(pre_run=self.shown.set)

    def print(self, text: str) -> None:
        """Show some text above the input, at the next redraw."""
        self._unprinted.append(text)
        self._app.invalidate()

    def leave(self) -> None:
        self._is_leaving = True
        self._app.invalidate()

    def flush(self) -> None:
        self._write(self._take_unprinted())

    def _take_unprinted(self) -> str:
        return "".join(self._unprinted.popleft() for _ in range(len(self._unprinted)))

    def _write(self, text: str) -> None:
        with suppress(OSError):
            self._app.output.write_raw(text)
            self._app.output.flush()

    def _before_render(self, app: Application[None]) -> None:
        if self._is_leaving and not app.is_done:
            app.exit()
        self._swap_draft()
        if text := self._take_unprinted():
            self._write(_BEGIN_FRAME)
            app.renderer.erase()
            self._write(text)
        self._app.live_lines = tuple(self._callbacks.live_lines())

    def _swap_draft(self) -> None:
        """Put what is being typed aside while a question is open, and bring it back afterwards."""
        is_asking = self._callbacks.is_asking()
        if is_asking and self._draft is None:
            self._draft = self._buffer.text
            self._buffer.text = ""
        elif not is_asking and self._draft is not None:
            self._buffer.insert_text(self._draft)
            self._draft = None

    def _layout(self) -> Layout:
        search = SearchToolbar(ignore_case=True, backward_search_prompt="history: ")
        typing = Window(
            BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True),
            height=Dimension(min=1, max=_MOST_INPUT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=self._line_prefix,
        )
        live = Window(FormattedTextControl(lambda: ANSI("\n".join(self._app.live_lines))), dont_extend_height=True)
        rows: list[AnyContainer] = [
            ConditionalContainer(live, Condition(lambda: bool(self._app.live_lines))),
            ConditionalContainer(Window(height=1), ~Condition(self._callbacks.is_asking)),
            typing,
            search,
            CompletionsMenu(max_height=_MOST_MENU_ROWS),
            Window(FormattedTextControl(self._status_line), height=1),
        ]
        return Layout(HSplit(rows), focused_element=typing)

    def _line_prefix(self, line_number: int, wrap_count: int) -> StyleAndTextTuples:
        if line_number or wrap_count:
            return [("class:mark", "  ")]
        return [("class:mark", "? " if self._callbacks.is_asking() else "› ")]

    def _status_line(self) -> StyleAndTextTuples:
        return [("class:status", f"  {self._hint or self._callbacks.status_line()}")]

    def _bindings(self) -> KeyBindings:
        keys = KeyBindings()
        typing = has_focus(self._buffer)
        keys.add("enter", filter=typing)(self._enter)
        keys.add("escape", "enter", filter=typing)(self._new_line)
        keys.add("c-j", filter=typing)(self._new_line)
        keys.add("c-c", filter=typing)(self._control_c)
        keys.add(Keys.SIGINT)(self._control_c)
        keys.add(Keys.BracketedPaste, filter=typing)(self._paste)
        keys.add("c-g", filter=typing)(self._open_editor)
        keys.add("c-x", "c-e", filter=typing)(self._open_editor)
        keys.add("c-d", filter=typing & Condition(lambda: not self._buffer.text))(lambda event: event.app.exit())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        buffer = self._buffer
        self._hint = ""
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif shown := buffer.text.strip():
            present = [text for label, text in self._pastes.items() if label in shown]
            too_large = [text for text in present if len(text) > _PASTE_CHARACTERS_INLINE]
            buffer.text = self._unfolded(shown)
            self._callbacks.submit(Typed(shown, buffer.text, too_large))
            is_answer = self._draft is not None
            buffer.reset(append_to_history=not is_answer)

    def _new_line(self, event: KeyPressEvent) -> None:
        self._buffer.insert_text("\n")

    def _control_c(self, event: KeyPressEvent) -> None:
        if self._callbacks.is_busy():
            self._callbacks.interrupt()
        elif self._buffer.text:
            self._buffer.reset()
        elif self._hint:
            event.app.exit()
        else:
            self._hint = "Ctrl-C again, or Ctrl-D, leaves."

    def _paste(self, event: KeyPressEvent) -> None:
        text = re.sub(r"\r\n?", "\n", event.data)
        if text.count("\n") < _PASTE_LINES_SHOWN and len(text) < _PASTE_CHARACTERS_SHOWN:
            self._buffer.insert_text(text)
            return
        label = f"[paste {len(self._pastes) + 1}: {plural(len(text.splitlines()), 'line')}]"
        self._pastes[label] = text
        self._buffer.insert_text(label)

    def _open_editor(self, event: KeyPressEvent) -> None:
        self._buffer.text = self._unfolded(self._buffer.text)
        self._buffer.open_in_editor()

    def _unfolded(self, text: str) -> str:
        """Return `text` with each paste in place of its label, apart from those that are to be attached."""
        for label, pasted in self._pastes.items():
            if len(pasted) <= _PASTE_CHARACTERS_INLINE:
                text = text.replace(label, pasted)
        return text


def _terminal_size() -> Size:
    try:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
    except OSError:
        return _USUAL_SIZE
    return Size(rows or _USUAL_SIZE.rows, columns or _USUAL_SIZE.columns)
