"""Writing to stdout and stderr. Outside text reaches a terminal only as text."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from praisonctx.text import decode, printable

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


def is_rich(stream: TextIO) -> bool:
    """Whether the cursor can be moved there."""
    return stream.isatty() and os.environ.get("TERM", "") not in ("dumb", "unknown")


def has_colour(stream: TextIO) -> bool:
    return is_rich(stream) and not os.environ.get("NO_COLOR")


def paint(text: str, style: str, colour: bool = True) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if colour and style and text else text


def width_of(stream: TextIO) -> int:
    try:
        return max(os.get_terminal_size(stream.fileno()).columns, 20) if stream.isatty() else 100
    except (OSError, ValueError):
        return 100


def say(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text)


def say_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, default=str)
    print(text if text.isprintable() else json.dumps(value, default=str), flush=True)


def say_bytes(pieces: Iterable[bytes]) -> None:
    """Exact bytes for a pipe or a file."""
    sys.stdout.flush()
    for piece in pieces:
        sys.stdout.buffer.write(printable(decode(piece)).encode() if sys.stdout.isatty() else piece)
    sys.stdout.buffer.flush()


def complain(text: str, label: str = "praisonai") -> None:
    print(
        f"{paint(f'{label}:', 'red' if label == 'praisonai' else 'yellow', has_colour(sys.stderr))} {printable(text)}",
        file=sys.stderr,
    )


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns. The last is not padded, and is cut to the terminal."""
    widths = [max(len(row[at]) for row in rows) for at in range(len(rows[0]) - 1)] if rows else []
    lines = (
        "  ".join([*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[-1]]).rstrip()
        for row in rows
    )
    room = width_of(sys.stdout) if sys.stdout.isatty() else None
    return "\n".join(line if room is None or len(line) <= room else line[: room - 1] + "…" for line in lines)
