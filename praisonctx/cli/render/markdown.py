"""Streamed Markdown. Each block is rendered once, when it is finished, so time is linear and nothing is redrawn."""

import re
from functools import cache
from io import StringIO
from typing import Any

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token
lazy from rich.console import Console
lazy from rich.markdown import Markdown
lazy from rich.syntax import Syntax
lazy from rich.theme import Theme

from praisonctx import strip_escapes

# A line with more backticks after the first ones is inline code, not a fence.
_FENCE = re.compile(r" *(?P<marker>`{3,}(?=[^`]*$)|~{3,})\s*(?P<language>[\w+#-]*)")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")
_HEADING = re.compile(r"#{1,6} ")
_LONGEST_BLOCK = 60  # lines; a longer one is shown in parts
_LONGEST_LINE = 4000  # characters; the same for one line
_LONGEST_WORD = 200  # characters; a line is cut at a space only if one is this near its end
_PENDING_LINES = 3
_PENDING_CHARACTERS = 600
_RESET_STYLE = "\x1b[0m"


class MarkdownStream:
    """Turns Markdown that arrives in pieces into terminal text. The caller has made control characters harmless."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour
        self._partial_line = ""
        self._block: list[str] = []
        self._open_fence: re.Match[str] | None = None
        self._blank_line_due = False

    def pending(self) -> list[str]:
        """Return the last few lines that have arrived but are not yet rendered."""
        lines = self._block[-_PENDING_LINES:]
        if self._partial_line:
            lines.append(self._partial_line[-_PENDING_CHARACTERS:])
        return lines

    def feed(self, text: str, width: int) -> str:
        """Take more Markdown, and return the terminal text of any blocks that it finishes."""
        lines = (self._partial_line + text).split("\n")
        self._partial_line = lines.pop()
        shown = "".join(self._add_line(line, width) for line in lines)
        if len(self._partial_line) > _LONGEST_LINE:
            start, self._partial_line = _split_off_last_word(self._partial_line)
            shown += self._add_line(start, width)
            shown += self._flush(width)
        return shown

    def finish(self, width: int) -> str:
        """Return the terminal text of all that is left, and get ready for a new document."""
        shown = ""
        if self._partial_line:
            shown += self._add_line(self._partial_line, width)
        shown += self._flush(width)
        self._partial_line = ""
        self._open_fence = None
        self._blank_line_due = False
        return shown

    def _add_line(self, line: str, width: int) -> str:
        """Take a whole line, and return the terminal text of the block that it ends, if any."""
        if self._open_fence:
            return self._add_code_line(line, self._open_fence, width)
        if not line.strip():
            shown = self._flush(width)
            self._blank_line_due = True
            return shown
        if fence := _FENCE.match(line):
            shown = self._flush(width)
            self._open_fence = fence
            return shown
        shown = self._flush(width) if self._starts_block(line) else ""
        self._block.append(line)
        return shown

    def _add_code_line(self, line: str, open_fence: re.Match[str], width: int) -> str:
        if _closes_fence(line, open_fence):
            shown = self._flush(width)
            self._open_fence = None
            return shown
        self._block.append(line)
        if len(self._block) >= _LONGEST_BLOCK:
            return self._flush(width)
        return ""

    def _starts_block(self, line: str) -> bool:
        if _LIST_ITEM.match(line) or _HEADING.match(line):
            return True
        is_table_row = line.startswith("|")  # a table cannot be rendered in parts
        return len(self._block) >= _LONGEST_BLOCK and not is_table_row

    def _flush(self, width: int) -> str:
        """Return the terminal text of the block so far, and start a new one."""
        if not self._block:
            return ""
        text = "\n".join(self._block)
        gap = "\n" if self._blank_line_due else ""
        self._block = []
        self._blank_line_due = False
        if self._open_fence:
            return gap + render_code(text, self._open_fence["language"], self._colour)
        return gap + render_markdown(text, width, self._colour)


def render_markdown(text: str, width: int, colour: bool) -> str:
    """Return one block of Markdown as terminal text, with no padding around it."""
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _parser().parse(text)
    for token in markdown.parsed:
        _adjust_for_terminal(token)
    lines = [_strip_padding(line) for line in _render(markdown, width, colour).split("\n")]
    visible = [at for at, line in enumerate(lines) if strip_escapes(line).strip()]
    if not visible:
        return text + "\n"
    return "\n".join(lines[visible[0] : visible[-1] + 1]) + "\n"


def render_code(code: str, language: str, colour: bool) -> str:
    """Return highlighted code. It is neither wrapped nor padded, so that it can be copied."""
    if not colour or not language:
        return code + "\n"
    highlighted = Syntax("", language, theme="ansi_dark").highlight(code)
    rendered = _render(highlighted, width=80, colour=colour, soft_wrap=True, end="")
    return rendered.removesuffix("\n") + "\n"


def _split_off_last_word(line: str) -> tuple[str, str]:
    """Return the line up to its last word, and that word, which may be unfinished. A huge word stays in the line."""
    if " " not in line[-_LONGEST_WORD:]:
        return line, ""
    start, _, last_word = line.rpartition(" ")
    return start, last_word


def _closes_fence(line: str, open_fence: re.Match[str]) -> bool:
    fence = _FENCE.match(line)
    if not fence or fence["language"]:
        return False
    return fence["marker"].startswith(open_fence["marker"])


def _adjust_for_terminal(token: Token) -> None:
    """Change the token in place where rich's rendering would not suit a model's answer."""
    if token.tag == "h1":  # rich centres a first-level heading
        token.tag = "h2"
    for child in token.children or ():
        if child.type == "softbreak":  # keep the model's line breaks
            child.type = "hardbreak"
        elif child.markup in ("_", "__"):  # __init__ is far more often a name than emphasis
            child.type = "text"
            child.tag = ""
            child.nesting = 0
            child.content = child.markup


def _strip_padding(line: str) -> str:
    """Return the line without the spaces that rich adds at its end, before or after a closing style code."""
    if "\x1b" not in line:
        return line.rstrip()
    line = line.rstrip(" ")
    if line.endswith(_RESET_STYLE):
        return line.removesuffix(_RESET_STYLE).rstrip(" ") + _RESET_STYLE
    return line


def _render(renderable: Any, width: int, colour: bool, **options: Any) -> str:
    file = StringIO()
    theme = Theme({"markdown.code": "cyan", "markdown.h2": "bold magenta", "markdown.h3": "bold"})
    console = Console(file=file, width=width, height=25, color_system="standard" if colour else None, theme=theme)
    console.print(renderable, **options)
    return file.getvalue()


@cache
def _parser() -> MarkdownIt:
    """Return a parser without HTML and link references, so that `List<T>` and `[name]: value` stay text."""
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable(["reference", "code"])
