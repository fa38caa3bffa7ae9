"""The REPL's input, with the live lines above it and the status line below."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, ThreadedCompleter
from prompt_toolkit.data_structures import Size
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.history import FileHistory, ThreadedHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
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

from praisonctx.paths import make_private_dir
from praisonctx.redaction.redactor import Redactor
from praisonctx.text import plural, strip_escapes

if TYPE_CHECKING:
    from praisonctx.cli.chat.repl import Repl

_FOLDED_FROM = (12, 2000)  # lines or characters; a larger paste shows as a label
_ATTACHED_FROM = 8000  # characters; a larger one is attached, so that it can become an artifact
_STYLE = {"mark": "ansicyan bold", "status": "ansibrightblack", "completion-menu": "bg:default fg:default noreverse"}
_STYLE |= {
    "completion-menu.completion.current": "reverse",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
}


class _PrivateHistory(FileHistory):
    def __init__(self, path: Path, redactor: Redactor) -> None:
        super().__init__(path)
        self._path, self._redactor = path, redactor

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            (make_private_dir(self._path.parent) / self._path.name).touch(0o600)
            super().store_string(self._redactor.text(string))


class _Application(Application[None]):
    above: list[str] = []  # noqa: RUF012 - the live lines as last drawn

    def _on_resize(self) -> None:
        """A terminal that has become narrower has wrapped the lines above the cursor, and all of them must go."""
        columns = self.output.get_size().columns
        self.output.cursor_up(sum(max(len(strip_escapes(line)) - 1, 0) // columns for line in self.above))
        super()._on_resize()


class Editor:
    def __init__(self, repl: Repl, completer: Completer, history: Path, redactor: Redactor) -> None:
        self._repl = repl
        self._unprinted: deque[str] = deque()
        self._pastes: dict[str, str] = {}
        self._draft: str | None = None  # what was being typed when a question came
        self._hint = ""
        self._leaving = False
        self.shown = threading.Event()
        self._buffer = Buffer(
            history=ThreadedHistory(_PrivateHistory(history, redactor)),
            completer=ThreadedCompleter(completer),
            complete_while_typing=Condition(lambda: not repl.is_asking),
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
            after_render=lambda app: self._write("\x1b[?2026l"),
            output=Vt100_Output(sys.stdout, _size, os.environ.get("TERM"), enable_cpr=False),
        )

    def run(self) -> None:
        with suppress(EOFError):
            self._app.run(pre_run=self.shown.set)

    def print(self, text: str) -> None:
        """From any thread."""
        self._unprinted.append(text)
        self._app.invalidate()

    def leave(self) -> None:
        self._leaving = True
        self._app.invalidate()

    def flush(self) -> None:
        self._write("".join(self._unprinted.popleft() for _ in range(len(self._unprinted))))

    def _write(self, text: str) -> None:
        with suppress(OSError):
            self._app.output.write_raw(text)
            self._app.output.flush()

    def _before_render(self, app: Application[None]) -> None:
        if self._leaving and not app.is_done:
            app.exit()
        if self._repl.is_asking and self._draft is None:
            self._draft, self._buffer.text = self._buffer.text, ""
        elif not self._repl.is_asking and self._draft is not None:
            self._buffer.insert_text(self._draft)
            self._draft = None
        if any(list(self._unprinted)):
            self._write("\x1b[?2026h")  # terminals that know this show the erasing and the redrawing as one frame
            app.renderer.erase()
            self.flush()
        self._app.above = self._repl.live()

    def _layout(self) -> Layout:
        def mark(line: int, wrapped: int) -> StyleAndTextTuples:
            return [("class:mark", "  " if line or wrapped else "? " if self._repl.is_asking else "› ")]

        search = SearchToolbar(ignore_case=True, backward_search_prompt="history: ")
        typing = BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True)
        live = Window(FormattedTextControl(lambda: ANSI("\n".join(self._app.above))), dont_extend_height=True)
        rows = [
            ConditionalContainer(live, Condition(lambda: bool(self._app.above))),
            ConditionalContainer(Window(height=1), Condition(lambda: not self._repl.is_asking)),
            Window(
                typing, height=Dimension(min=1, max=12), dont_extend_height=True, wrap_lines=True, get_line_prefix=mark
            ),
            search,
            CompletionsMenu(max_height=8),
            Window(
                FormattedTextControl(lambda: [("class:status", f"  {self._hint or self._repl.status()}")]), height=1
            ),
        ]
        return Layout(HSplit(rows), focused_element=typing)  # type: ignore[arg-type]

    def _bindings(self) -> KeyBindings:
        keys, typing = KeyBindings(), has_focus(self._buffer)
        keys.add("enter", filter=typing)(self._enter)
        keys.add("c-c", filter=typing)(self._control_c)
        keys.add(Keys.SIGINT)(self._control_c)
        keys.add(Keys.BracketedPaste, filter=typing)(self._paste)
        keys.add("c-d", filter=typing & Condition(lambda: not self._buffer.text))(lambda event: event.app.exit())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        for sequence in (("escape", "enter"), ("c-j",)):
            keys.add(*sequence, filter=typing)(lambda event: self._buffer.insert_text("\n"))
        for sequence in (("c-g",), ("c-x", "c-e")):
            keys.add(*sequence, filter=typing)(self._open_editor)
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        buffer, self._hint = self._buffer, ""
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif shown := buffer.text.strip():
            attached = [text for label, text in self._pastes.items() if label in shown and len(text) > _ATTACHED_FROM]
            buffer.text = self._unfolded(shown)
            self._repl.submit(shown, buffer.text, attached)
            buffer.reset(append_to_history=self._draft is None)

    def _control_c(self, event: KeyPressEvent) -> None:
        if self._repl.is_busy:
            self._repl.interrupt()
        elif self._buffer.text:
            self._buffer.reset()
        elif self._hint:
            event.app.exit()
        else:
            self._hint = "Ctrl-C again, or Ctrl-D, leaves."

    def _paste(self, event: KeyPressEvent) -> None:
        text = re.sub(r"\r\n?", "\n", event.data)
        if text.count("\n") >= _FOLDED_FROM[0] or len(text) >= _FOLDED_FROM[1]:
            label = f"[paste {len(self._pastes) + 1}: {plural(len(text.splitlines()), 'line')}]"
            self._pastes[label], text = text, label
        self._buffer.insert_text(text)

    def _open_editor(self, event: KeyPressEvent) -> None:
        self._buffer.text = self._unfolded(self._buffer.text)
        self._buffer.open_in_editor()

    def _unfolded(self, text: str) -> str:
        for label, pasted in self._pastes.items():
            text = text.replace(label, pasted if len(pasted) <= _ATTACHED_FROM else label)
        return text


def _size() -> Size:
    with suppress(OSError):
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
        return Size(rows or 24, columns or 80)
    return Size(24, 80)
