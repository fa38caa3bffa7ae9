"""Describing the shape of JSON, JSON Lines and CSV, with a sample."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

lazy from pydantic_core import from_json

from praisonctx.artifacts.lines import Lines
from praisonctx.text import clip, decode, one_line, plural

_PARSED_WHOLE_UP_TO = 2 * 2**20
_JSON_SAMPLE_BYTES = 256 * 1024
_TABLE_SAMPLE_BYTES = 64 * 1024
_TABLE_SAMPLE_LINES = 300
_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 4
_MOST_BLANK_LINES = 50  # that are passed over to find a sample
# People leave these in JSON. A string is matched first, so that nothing within it counts.
_NOT_JSON = (
    r"""(?m)(?P<string>"(?:[^"\\\n]|\\.)*+"?)"""
    r"|//.*|(?s:/\*.*?(?:\*/|\Z))"  # a comment
    r"|^```.*"  # a code fence
    r"|,(?=\s*+(?://.*+\s*+)*+[}\]])"  # a trailing comma
)
_NOT_STRICT = "Strict parsers will refuse its comments, code fence or trailing commas."

# Types and examples come from this many records or items, and this many arrays, at each place in the data.
_MOST_ITEMS = 2000
_MOST_ARRAYS = 200

_MOST_KEYS = 40
_MOST_DEPTH = 5
_MOST_ENUM_VALUES = 6  # a field with no more distinct values than this has them all listed
_TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class _Table(NamedTuple):
    """The start of a file, as one delimiter splits it. `rows[i]` ends on line `line_numbers[i]`."""

    delimiter: str
    rows: list[list[str]]
    line_numbers: list[int]
    width: int  # the commonest number of cells in a row
    regular_rows: int  # how many rows have that many


def json_shape(file: Lines) -> str | None:
    """Return the keys and types of a JSON document, or None if the file is not one."""
    is_sampled = file.size > _PARSED_WHOLE_UP_TO
    text = _read_start(file, _JSON_SAMPLE_BYTES if is_sampled else file.size)
    title = "JSON (counts and types are from its start only):" if is_sampled else "JSON:"
    start = one_line(_read_start(file, 4000), 500)
    for reading, notes in _readings(text):
        with suppress(ValueError):
            value = from_json(reading, allow_partial=is_sampled)
            if isinstance(value, dict | list):
                return "\n".join([*notes, title, *_describe("$", [value], 0), f"Start: {start}"])
    return None


def json_lines_shape(file: Lines) -> str | None:
    """Return the keys and types of the records in a JSON Lines file, or None if the file is not one."""
    for reading, notes in _readings(_read_start(file, _JSON_SAMPLE_BYTES)):
        if records := _parse_records(reading):
            title = f"JSON Lines (types are from the first {plural(len(records), 'record')}):"
            return "\n".join([*notes, title, *_describe("record", records, 0), *_sample_lines(file, 1)])
    return None


def _readings(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the text as it is, and then without what people leave in JSON, each with any note about that."""
    yield text, []
    strict = re.sub(_NOT_JSON, lambda match: match["string"] or "", text)
    if strict != text:
        yield strict, [_NOT_STRICT]


def _parse_records(text: str) -> list[Any]:
    """Return the first records of JSON Lines, or none if the text is not that."""
    rows = [line for line in text.split("\n")[:_MOST_ITEMS] if line.strip()]
    try:
        records = [json.loads(row) for row in rows[:-1]]  # the sample may end within the last row
    except ValueError, RecursionError:
        return []
    return records if all(isinstance(record, dict | list) for record in records) else []


def csv_shape(file: Lines, named_csv: bool) -> str | None:
    """Return the columns of a table with examples of their values, or None if the file is not a table."""
    lines = _read_start(file, _TABLE_SAMPLE_BYTES).splitlines(keepends=True)[:_TABLE_SAMPLE_LINES]
    whole_lines = lines[:-1]  # the sample may end within the last line
    tables = [_parse_table(whole_lines, delimiter) for delimiter in _DELIMITERS]
    table = max(tables, key=lambda table: (table.regular_rows, table.width))
    if not _is_convincing(table, named_csv):
        return None
    header_at = _find_header(table)
    line = table.line_numbers[header_at]
    title = (
        f"Table with {plural(table.width, 'column')} separated by {table.delimiter!r}; its first row is line {line}:"
    )
    return "\n".join([title, *_describe_columns(table, header_at), *_sample_lines(file, line)])


def _parse_table(lines: list[str], delimiter: str) -> _Table:
    """Return the rows that this delimiter gives. There are none if the lines are not valid CSV."""
    rows = []
    line_numbers = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if row:
                rows.append(row)
                line_numbers.append(reader.line_num)
    except csv.Error:
        return _Table(delimiter, [], [], width=0, regular_rows=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _Table(delimiter, rows, line_numbers, width=0, regular_rows=0)
    width, regular_rows = widths.most_common(1)[0]
    return _Table(delimiter, rows, line_numbers, width, regular_rows)


def _is_convincing(table: _Table, named_csv: bool) -> bool:
    """Return whether enough rows have the same width. Unless the file's name says CSV, nearly all must."""
    if named_csv:
        return table.width >= 2 and table.regular_rows >= len(table.rows) * 0.5
    return table.width >= 3 and table.regular_rows >= len(table.rows) * 0.95


def _find_header(table: _Table) -> int:
    """Return the index of the header. Title rows above it are narrower than the table, or mostly empty."""
    for at, row in enumerate(table.rows):
        filled_cells = len(row) - row.count("")
        if len(row) == table.width and filled_cells > table.width / 2:
            return at
    return 0


def _describe_columns(table: _Table, header_at: int) -> list[str]:
    """Return a line for each column, with its name and examples of its values."""
    names = table.rows[header_at][:_MOST_KEYS]
    body = [row for row in table.rows[header_at + 1 :] if len(row) == table.width and any(row)]
    columns = zip(*body, strict=True)
    described = []
    for name, cells in zip(names, columns, strict=False):
        values = [cell for cell in cells if cell]
        described.append(f"  {one_line(name, 40)}: {_examples(values)}")
    return described


def _read_start(file: Lines, size: int) -> str:
    """Return the first `size` bytes as text, without a byte order mark."""
    return file.read(0, size).decode("utf-8-sig", errors="replace")


def _sample_lines(file: Lines, first: int) -> list[str]:
    """Return a few lines from `first` on and the file's last one, numbered and cut to width. None is blank."""
    from_start = _filled_lines(file, range(first, first + _MOST_BLANK_LINES))
    from_end = _filled_lines(file, range(file.count, max(file.count - _MOST_BLANK_LINES, 0), -1))
    return list(dict.fromkeys([*islice(from_start, _SAMPLE_LINES), *islice(from_end, 1)]))


def _filled_lines(file: Lines, numbers: range) -> Iterator[str]:
    """Yield each of these lines, after its number, if it has more than spaces and delimiters."""
    for number in numbers:
        start, end = file.span(number, number)
        line = decode(file.read(start, min(end, start + 400)))
        text = clip(line, 300).lstrip("\ufeff").rstrip()
        if text.strip(f"{_DELIMITERS} "):
            yield f"{number}: {text}"


def _describe(label: str, values: list[Any], depth: int) -> list[str]:
    """Return a line for the values found at one place in the data, then indented lines for what they contain."""
    objects = [value for value in values if isinstance(value, dict)]
    arrays = [value for value in values if isinstance(value, list)]
    scalars = [value for value in values if not isinstance(value, dict | list)]

    types = list(dict.fromkeys(_TYPE_NAMES[type(value)] for value in scalars))
    children = _values_by_key(objects)
    if objects:
        types.append(f"object with {plural(len(children), 'key')}")
    if len(children) > _MOST_KEYS:
        children = _merge_keys(children)
    if arrays:
        types.append(f"array of {len(arrays[0]):,}" if len(arrays) == 1 else "array")
        children["[]"] = _items_of(arrays)

    line = f"{'  ' * depth}{label}: {' | '.join(types)}"
    if scalars:
        line += f"  {_examples(scalars)}"
    lines = [line]
    if depth < _MOST_DEPTH:
        for key, child_values in children.items():
            if child_values:
                lines += _describe(key, child_values, depth + 1)
    return lines


def _values_by_key(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Return the values that each key has across the objects."""
    by_key: dict[str, list[Any]] = {}
    for record in objects[:_MOST_ITEMS]:
        for key, value in record.items():
            by_key.setdefault(one_line(key, 40), []).append(value)
    return by_key


def _merge_keys(by_key: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Return all the values under one label. An object with very many keys is a mapping whose values are alike."""
    first_key = next(iter(by_key))
    merged = []
    for values in by_key.values():
        merged += values
    return {f"<{first_key}, ...>": merged}


def _items_of(arrays: list[list[Any]]) -> list[Any]:
    """Return the first items of the first arrays, as one list."""
    items = []
    for array in arrays[:_MOST_ARRAYS]:
        items += array[:_MOST_ITEMS]
    return items


def _examples(values: list[Any]) -> str:
    """Return every distinct value if a few keep recurring, or else two examples."""
    if not values:
        return "empty"
    distinct = list(dict.fromkeys(values))
    if len(distinct) <= _MOST_ENUM_VALUES and len(values) > _MOST_ENUM_VALUES:
        return f"seen: {_as_json(distinct)}"
    return f"e.g. {_as_json(distinct[:2])}"


def _as_json(values: list[Any]) -> str:
    return ", ".join(one_line(json.dumps(value, ensure_ascii=False), 48) for value in values)
