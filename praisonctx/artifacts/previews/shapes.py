"""The shape of JSON, JSON Lines and CSV, with a sample."""

import csv
import json
from collections import Counter
from typing import Any

from praisonctx.artifacts.lines import Lines
from praisonctx.text import clip, decode, one_line, plural

_PARSED_WHOLE_UP_TO = 2 * 2**20
_SAMPLE_BYTES = 256 * 1024
_MOST_KEYS = 40
_MOST_DEPTH = 5
_TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def json_shape(file: Lines) -> str | None:
    from pydantic_core import from_json

    whole = file.size <= _PARSED_WHOLE_UP_TO
    try:
        value = from_json(_start(file, file.size if whole else _SAMPLE_BYTES), allow_partial=not whole)
    except ValueError:
        return None
    scope = "" if whole else " (counts and types are from its start only)"
    return "\n".join([f"JSON{scope}:", *_describe("$", [value], 0), f"Start: {one_line(_start(file, 4000), 500)}"])


def json_lines_shape(file: Lines) -> str | None:
    rows = [row for row in _start(file, _SAMPLE_BYTES).split("\n")[:2000] if row.strip()]
    try:
        records = [json.loads(row) for row in rows[:-1]]
    except (ValueError, RecursionError):
        return None
    if not records or not all(isinstance(record, dict | list) for record in records):
        return None
    title = f"JSON Lines (types are from the first {plural(len(records), 'record')}):"
    return "\n".join([title, *_describe("record", records, 0), *_sample(file, 1)])


def csv_shape(file: Lines, named: bool) -> str | None:
    """Unless the name says CSV, nearly every line must have the same number of fields."""
    lines = _start(file, 64 * 1024).splitlines(keepends=True)[:300][:-1]
    tables = [(delimiter, _rows(lines, delimiter)) for delimiter in ",;\t|"]
    delimiter, rows = max(tables, key=lambda table: _usual_width(table[1])[::-1])
    width, count = _usual_width(rows)
    if width < (2 if named else 3) or count < max(len(rows) * (0.5 if named else 0.95), 1):
        return None
    # Title rows are narrower than the table, or mostly empty.
    full = (at for at, (_, row) in enumerate(rows) if len(row) == width and sum(map(bool, row)) > width / 2)
    (line, header), *body = rows[next(full, 0) :]
    columns = zip(*(row for _, row in body if len(row) == width and any(row)), strict=True)
    described = [
        f"  {one_line(name, 40)}: {_examples([cell for cell in cells if cell])}"
        for name, cells in zip(header[:_MOST_KEYS], columns, strict=False)
    ]
    title = f"Table with {plural(width, 'column')} separated by {delimiter!r}; its first row is line {line}:"
    return "\n".join([title, *described, *_sample(file, line)])


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        return [(reader.line_num, row) for row in reader if row]
    except csv.Error:
        return []


def _usual_width(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    return next(iter(Counter(len(row) for _, row in rows if len(row) > 1).most_common(1)), (0, 0))


def _start(file: Lines, size: int) -> str:
    return file.read(0, size).decode("utf-8-sig", errors="replace")


def _sample(file: Lines, first: int) -> list[str]:
    spans = {number: file.span(number, number) for number in (*range(first, first + 4), file.count)}
    return [
        f"{number}: {clip(decode(file.read(start, min(end, start + 400))), 300).lstrip(chr(0xFEFF)).rstrip()}"
        for number, (start, end) in spans.items()
        if start < end
    ]


def _describe(label: str, values: list[Any], depth: int) -> list[str]:
    """One line for the values found at one place, then the places within them."""
    objects = [value for value in values if isinstance(value, dict)]
    lists = [value for value in values if isinstance(value, list)]
    scalars = [value for value in values if not isinstance(value, dict | list)]
    kinds = list(dict.fromkeys(_TYPE_NAMES[type(value)] for value in scalars))
    places: dict[str, list[Any]] = {}
    for found in objects[:2000]:
        for key, value in found.items():
            places.setdefault(one_line(key, 40), []).append(value)
    if objects:
        kinds.append(f"object with {plural(len(places), 'key')}")
    if len(places) > _MOST_KEYS:
        places = {f"<{next(iter(places))}, ...>": [value for group in places.values() for value in group]}
    if lists:
        kinds.append(f"array of {len(lists[0]):,}" if len(lists) == 1 else "array")
        places["[]"] = [item for items in lists[:200] for item in items[:2000]]
    line = f"{'  ' * depth}{label}: {' | '.join(kinds)}{f'  {_examples(scalars)}' if scalars else ''}"
    inner = places.items() if depth < _MOST_DEPTH else ()
    return [line, *(row for key, group in inner if group for row in _describe(key, group, depth + 1))]


def _examples(values: list[Any]) -> str:
    distinct = list(dict.fromkeys(values))
    few = len(distinct) <= 6 < len(values)
    shown = ", ".join(one_line(json.dumps(value, ensure_ascii=False), 48) for value in distinct[: 6 if few else 2])
    return f"seen: {shown}" if few else f"e.g. {shown}" if distinct else "empty"
