"""A Jupyter notebook as cells of text, and changing a cell's source without touching another byte of the file."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from praisonctx.errors import ToolError
from praisonctx.messages import Json
from praisonctx.text import decode, encode, strip_escapes

CELL_MARK = "# %% cell"
_LONGEST_OUTPUT = 2000  # characters of each
_MARK_LINE = rf"\n({CELL_MARK} \d+ \(\w+\))\n"
_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*')


def cells_of(data: bytes) -> list[Json] | None:
    """Return the cells of a notebook, or None if this is not one."""
    try:
        cells = json.loads(decode(data).removeprefix("\ufeff"))["cells"]
    except ValueError, LookupError, TypeError, RecursionError:
        return None
    are_cells = isinstance(cells, list) and all(isinstance(cell, dict) and "source" in cell for cell in cells)
    return cells if are_cells else None


def as_text(cells: list[Json], redact: Callable[[str], str]) -> str:
    """Return each cell's source and outputs. An output is redacted before it is cut."""
    parts = []
    for number, cell in enumerate(cells, 1):
        parts += [_mark(number, cell), _joined(cell["source"])]
        for output in cell.get("outputs") or ():
            parts += ["# output:", _shortened(redact(strip_escapes(_text_of(output))).rstrip())]
    return "\n".join(parts) + "\n"


def is_only_in_the_json(text: str, data: bytes, cells: list[Json]) -> bool:
    """Return whether a text with quotes in it is a part of the file, such as its metadata, and not of a cell."""
    return '"' in text and encode(text) in data and not any(text in _joined(cell["source"]) for cell in cells)


def edit_sources(data: bytes, cells: list[Json], change: Callable[[bytes], bytes]) -> bytes:
    """Return the notebook after a `change` to the sources of all its cells, which it gets as one text."""
    old_sources = [_joined(cell["source"]) for cell in cells]
    marks = [_mark(number, cell) for number, cell in enumerate(cells, 1)]
    whole = "".join(f"\n{mark}\n{source}" for mark, source in zip(marks, old_sources, strict=True))
    above, *parts = re.split(_MARK_LINE, decode(change(encode(whole))))
    new_sources = parts[1::2]
    if above or parts[::2] != marks:
        raise ToolError(
            "file_edit cannot add, remove or renumber cells. Do that to the notebook's JSON, with a script."
        )
    text = data.decode(errors="surrogateescape")
    places = zip(_source_spans(text, cells), old_sources, new_sources, strict=True)
    for (start, end), old, new in reversed(list(places)):
        if new != old:
            text = text[:start] + _written_like(text[start:end], new) + text[end:]
    return text.encode(errors="surrogateescape")


def _mark(number: int, cell: Json) -> str:
    return f"{CELL_MARK} {number} ({cell.get('cell_type')})"


def _source_spans(text: str, cells: list[Json]) -> Iterator[tuple[int, int]]:
    """Yield where each cell's source is written. An output or metadata may have a key of that name too."""
    keys = _SOURCE_KEY.finditer(text)
    for cell in cells:
        for key in keys:
            value, end = json.JSONDecoder().raw_decode(text, key.end())
            if value == cell["source"]:
                yield key.end(), end
                break


def _written_like(old_json: str, source: str) -> str:
    """Return the source as JSON, laid out as the old one is."""
    if not old_json.startswith("["):
        return json.dumps(source, ensure_ascii=False)
    inside = old_json[1:-1]
    before, after = inside.removesuffix(inside.lstrip()), inside.removeprefix(inside.rstrip())
    lines = [json.dumps(line, ensure_ascii=False) for line in re.findall(r".*\n|.+", source)]
    return f"[{before}{f',{before}'.join(lines)}{after}]" if lines else "[]"


def _text_of(output: Any) -> str:
    if not isinstance(output, dict):
        return str(output)
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    forms = output.get("data")
    if not isinstance(forms, dict):
        return _joined(output.get("text", ""))
    pictures = [f"[{kind}]" for kind in forms if kind.startswith("image/")]
    if pictures or "text/plain" not in forms:
        return " ".join(pictures or [f"[{kind}]" for kind in forms])
    return _joined(forms["text/plain"])


def _shortened(output: str) -> str:
    if len(output) <= _LONGEST_OUTPUT:
        return output
    half = _LONGEST_OUTPUT // 2
    return f"{output[:half]}\n[{len(output) - 2 * half:,} characters are left out]\n{output[-half:]}"


def _joined(text: Any) -> str:
    """Return a text that a notebook may store as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text)
