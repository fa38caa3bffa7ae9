"""Putting a value into a line of shell so that it stays text, whatever quotes are around its place."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from praisonctx.errors import ToolError

_TOKEN = re.compile(
    r"""(?s)\\.|\$'|\$\(|["'()\n]|(?<!\S)#[^\n]*|<<<"""
    r"""|<<-?[ \t]*(?P<quote>["'\\]?)(?P<delimiter>[\w.-]+)["']?"""
)
_WRITES_TO = re.compile(r"""(?:(?<![\d&>])>>?|\btee(?: -a)?)[ \t]*["']?([^\s"'<>;&|]+)""")
_CLOSING = {"'": "'", '"': '"', "$'": "'", "$(": ")", "(": ")"}
_LITERAL_DOCUMENT = "<<'"
_DOCUMENT = "<<"

# What reads its arguments once more, or what we do not follow. No quoting of ours keeps odd characters safe there.
_REREADS = (
    r"`|\$\(\(|\b(?:sed|awk|perl|eval|ssh|xargs)\b|\b(?:\w*sh|python[\d.]*|node|ruby|su|psql|mysql) [^\n|;]*-[ce]\b"
)
_PLAIN = r"[\w.+/=:@%,-]*"

# This gets a place, and the file that its here-document is written to. It gives a value, and whether to quote that.
ValueFor = Callable[[re.Match[str], str], tuple[str, bool]]


class _Stretch(NamedTuple):
    """A part of the line up to `end`, with what opened its quoting."""

    end: int
    quoting: str
    file: str = ""


def substitute(line: str, places: re.Pattern[str], value_for: ValueFor) -> str:
    """Return the line with a value at each of the places, quoted as that place needs."""
    if not places.search(line):
        return line
    stretches = _stretches(line)

    def quoted(place: re.Match[str]) -> str:
        stretch = next(stretch for stretch in stretches if stretch.end > place.start())
        value, needs_quoting = value_for(place, stretch.file)
        if not needs_quoting or re.fullmatch(_PLAIN, value):
            return value
        if not stretch.file and re.search(_REREADS, line):
            raise ToolError(
                f"{place[0]} has characters that this command would misread. Put it in a file with file_edit or "
                "file_write, and use it from there."
            )
        return _quote(value, stretch.quoting)

    return places.sub(quoted, line)


def _quote(value: str, quoting: str) -> str:
    if quoting == _LITERAL_DOCUMENT:
        return value
    if quoting == "'":
        return value.replace("'", "'\\''")
    if special := {'"': r'["$`\\]', _DOCUMENT: r"[$`\\]", "$'": r"['\\]"}.get(quoting):
        return re.sub(special, r"\\\g<0>", value)
    return shlex.quote(value)


def _stretches(line: str) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    opened = [""]
    awaited: list[re.Match[str]] = []  # the here-documents whose text starts on the next line
    at = 0
    while token := _TOKEN.search(line, at):
        text, quoting, at = token[0], opened[-1], token.end()
        stretches.append(_Stretch(token.start(), quoting))
        if text == _CLOSING.get(quoting):
            opened.pop()
        elif quoting in ("'", "$'") or (quoting == '"' and text != "$("):
            is_escape = text.startswith("\\") and quoting != "'"
            at = at if is_escape else token.start() + 1  # it means nothing here, but may hold the closing quote
        elif text in _CLOSING:
            opened.append(text)
        elif token["delimiter"]:
            awaited.append(token)
        elif text == "\n":
            for opener in awaited:
                stretches.append(_document(line, opener, at))
                at = stretches[-1].end
            awaited.clear()
    return [*stretches, _Stretch(len(line), opened[-1])]


def _document(line: str, opener: re.Match[str], start: int) -> _Stretch:
    closing = re.compile(rf"(?m)^\t*{re.escape(opener['delimiter'])}$").search(line, start)
    files = _WRITES_TO.findall(line, line.rfind("\n", 0, opener.start()) + 1, line.index("\n", opener.start()))
    files = [file for file in files if file != "/dev/null"]
    quoting = _LITERAL_DOCUMENT if opener["quote"] else _DOCUMENT
    end = closing.end() if closing else len(line)
    only_file = files[0] if len(files) == 1 else ""
    return _Stretch(end, quoting, only_file)
