"""Streamed Markdown. Each block is rendered once, when it is finished, so time is linear and nothing is redrawn."""

from __future__ import annotations

import re
from functools import cache
from io import StringIO
from typing import TYPE_CHECKING, Any

from praisonctx.text import strip_escapes

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#-]*)")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")
_HEADING = re.compile(r"#{1,6} ")
_LONGEST_BLOCK = 60  # lines; a longer one is shown in parts
_LONGEST_LINE = 4000  # characters; the same for one line


class MarkdownStream:
    """`feed` and `finish` give terminal text. The caller has made control characters harmless."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour
        self._line = ""
        self._block: list[str] = []
        self._fence: re.Match[str] | None = None
        self._gap = False

    def pending(self) -> list[str]:
        """The end of what has come and is not yet rendered."""
        return [*self._block[-3:], self._line[-600:]] if self._line else self._block[-3:]

    def feed(self, text: str, width: int) -> str:
        *lines, self._line = (self._line + text).split("\n")
        shown = "".join(self._take(line, width) for line in lines)
        if len(self._line) > _LONGEST_LINE:
            start, _, self._line = self._line.rpartition(" ") if " " in self._line[-200:] else (self._line, "", "")
            shown += self._take(start, width) + self._flush(width)
        return shown

    def finish(self, width: int) -> str:
        shown = (self._take(self._line, width) if self._line else "") + self._flush(width)
        self._line, self._fence, self._gap = "", None, False
        return shown

    def _take(self, line: str, width: int) -> str:
        fence = _FENCE.match(line)
        if self._fence:
            if fence and not fence[3] and fence[2].startswith(self._fence[2]):
                shown, self._fence = self._flush(width), None
                return shown
            self._block.append(line)
            return self._flush(width) if len(self._block) >= _LONGEST_BLOCK else ""
        if not line.strip():
            shown = self._flush(width)
            self._gap = True
            return shown
        starts_block = fence or _ITEM.match(line) or _HEADING.match(line)
        too_long = len(self._block) >= _LONGEST_BLOCK and not line.startswith("|")
        shown = self._flush(width) if starts_block or too_long else ""
        if fence:
            self._fence = fence
        else:
            self._block.append(line)
        return shown

    def _flush(self, width: int) -> str:
        if not self._block:
            return ""
        text, gap = "\n".join(self._block), "\n" * self._gap
        self._block, self._gap = [], False
        if self._fence:
            return gap + render_code(text, self._fence[3], self._colour)
        return gap + render_markdown(text, width, self._colour)


def render_markdown(text: str, width: int, colour: bool) -> str:
    from rich.markdown import Markdown

    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _parser().parse(text)
    for token in markdown.parsed:
        token.tag = "h2" if token.tag == "h1" else token.tag  # rich centres a first-level heading
        for child in token.children or ():
            if child.type == "softbreak":
                child.type = "hardbreak"
            elif child.markup in ("_", "__"):  # __init__ is far more often a name than emphasis
                child.type, child.tag, child.nesting, child.content = "text", "", 0, child.markup
    rendered = _rendered(markdown, width, colour)
    lines = [
        re.sub(r" +((?:\x1b\[0m)?)$", r"\1", line.rstrip(" ")) if "\x1b" in line else line.rstrip()
        for line in rendered.split("\n")
    ]
    filled = [at for at, line in enumerate(lines) if strip_escapes(line).strip()]
    return ("\n".join(lines[filled[0] : filled[-1] + 1]) if filled else text) + "\n"


def render_code(code: str, language: str, colour: bool) -> str:
    """Not wrapped or padded, so that it can be copied."""
    if not (colour and language):
        return code + "\n"
    from rich.syntax import Syntax

    text = Syntax("", language, theme="ansi_dark").highlight(code)
    return _rendered(text, 80, colour, soft_wrap=True, end="").removesuffix("\n") + "\n"


def _rendered(renderable: Any, width: int, colour: bool, **options: Any) -> str:
    from rich.console import Console
    from rich.theme import Theme

    file = StringIO()
    theme = Theme({"markdown.code": "cyan", "markdown.h2": "bold magenta", "markdown.h3": "bold"})
    Console(file=file, width=width, height=25, color_system="standard" if colour else None, theme=theme).print(
        renderable, **options
    )
    return file.getvalue()


@cache
def _parser() -> MarkdownIt:
    """With HTML off, `List<T>` is text. Without references, so is `[name]: value`."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["reference", "code"])
