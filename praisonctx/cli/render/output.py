"""Writing to stdout and stderr. Outside text reaches a terminal only as text."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from praisonctx import plural, strip_escapes

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
# All control characters but tab and newline, and the marks that change the direction of text.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_NARROWEST = 20
_WIDTH_WITHOUT_TERMINAL = 100
_SECONDS_IN = {"day": 86400, "hour": 3600, "min": 60}


def printable(text: str) -> str:
    """Spell out control characters, so that outside text cannot drive a terminal."""
    if text.isprintable():
        return text
    return re.sub(_CONTROLS, lambda match: ascii(match[0]).strip("'"), text.replace("\r\n", "\n"))


def can_redraw(stream: TextIO) -> bool:
    """Return whether the stream is a terminal whose cursor can be moved."""
    return stream.isatty() and os.environ.get("TERM", "") not in ("dumb", "unknown")


def can_ask() -> bool:
    """Return whether a user at a terminal can answer a question."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()  # in the background, reading would stop us
    except OSError:  # it is not our controlling terminal, so it cannot stop us
        return True


def has_colour(stream: TextIO) -> bool:
    return can_redraw(stream) and not os.environ.get("NO_COLOR")


def paint(text: str, style: str, colour: bool) -> str:
    if not (colour and style and text):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def width_of(stream: TextIO) -> int:
    try:
        return max(os.get_terminal_size(stream.fileno()).columns, _NARROWEST)
    except OSError, ValueError:
        return _WIDTH_WITHOUT_TERMINAL


def extra_rows(line: str, width: int) -> int:
    """Return how many rows beyond its first a line takes, once a terminal of this width has wrapped it."""
    return max(len(strip_escapes(line)) - 1, 0) // width


def say(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text)


def say_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if not text.isprintable():
        text = json.dumps(value, default=str)
    print(text, flush=True)


def say_bytes(pieces: Iterable[bytes]) -> None:
    """Write exact bytes to a pipe or a file, and harmless text to a terminal."""
    sys.stdout.flush()
    is_terminal = sys.stdout.isatty()
    for piece in pieces:
        sys.stdout.buffer.write(printable(piece.decode(errors="replace")).encode() if is_terminal else piece)
    sys.stdout.buffer.flush()


def complain(text: str, label: str | None = None) -> None:
    """Write an error to stderr or, with a `label` such as "warning", something milder."""
    colour = has_colour(sys.stderr)
    lead_in = paint(f"{label}:", "yellow", colour) if label else paint("praisonai:", "red", colour)
    print(f"{lead_in} {printable(text)}", file=sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Return the rows in aligned columns, cut to the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = width_of(sys.stdout) if sys.stdout.isatty() else None
    lines = []
    for row in rows:
        line = "  ".join(map(str.ljust, row, widths, strict=False)).rstrip()
        if room and len(line) > room:
            line = line[: room - 1] + "…"
        lines.append(line)
    return "\n".join(lines)


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, size in _SECONDS_IN.items():
        if seconds >= size:
            return f"{plural(int(seconds / size), unit)} ago"
    return "just now"
