"""Bounded views of an artifact. Each takes at most `room` bytes and says what remains."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.refs import GrepMatch, Passage
from praisonctx.errors import ArtifactError
from praisonctx.text import byte_size, clip, decode, plural

_FOOTER_ROOM = 160


def page(file: Lines, first: int, last: int, room: int, resume: str, column: int = 0) -> str:
    """Lines `first` to `last`, word for word. `resume` is how to ask for more, with `{line}` in it."""
    if first > max(file.count, 1):
        raise ArtifactError(f"There is no line {first:,}: it has {plural(file.count, 'line')}.")
    last = min(last, file.count)
    line_start, end = file.span(first, last)
    if column and line_start + column >= file.offset_of(first + 1):
        raise ArtifactError(f"Line {first:,} has no byte {column:,}.")
    start = line_start + column
    data = _fitting(file.read(start, min(end, start + room)), max(room - _FOOTER_ROOM, 8))
    if start + len(data) < end and b"\n" not in data:
        length = file.offset_of(first + 1) - line_start
        more = f"{resume.format(line=first)}, column={column + len(data)}"
        return f"{decode(data)}\n[Line {first} has {length:,} bytes and goes on: {more}]"
    if start + len(data) < end:
        data = data[: data.rfind(b"\n") + 1]
        last = first + data.count(b"\n") - 1
    if (start, len(data)) == (0, file.size):
        return decode(data) or "[Empty.]"
    more = f" More: {resume.format(line=last + 1)}" if last < file.count else ""
    return _ended(decode(data)) + f"[Lines {first}-{last} of {file.count}.{more}]"


def last_page(file: Lines, count: int, room: int) -> str:
    start = file.offset_of(file.count - count + 1)
    data = file.read(max(start, file.size - max(room - _FOOTER_ROOM, 8)), file.size)
    if byte_size(decode(data)) > len(data) + 8:  # each bad byte shows as three
        data = data[-(len(data) // 3) :] if len(data) * 3 > room - _FOOTER_ROOM else data
    if file.size - len(data) > start and b"\n" not in data[:-1]:
        column = file.size - len(data) - file.offset_of(file.count)
        return _ended(decode(data)) + f"[The end of line {file.count}, the last, from column={column}.]"
    if file.size - len(data) > start:
        data = data.partition(b"\n")[2]
    if len(data) == file.size:
        return decode(data) or "[Empty.]"
    return _ended(decode(data)) + f"[Lines {file.number_at(file.size - len(data))}-{file.count} of {file.count}.]"


def match_rows(match: GrepMatch) -> dict[int, str]:
    """As grep prints them: `12:` before a match and `11-` before a neighbour."""
    first = match.line_number - len(match.context_before)
    lines = [*match.context_before, match.line_content, *match.context_after]
    rows = {number: f"{number}-{line}" for number, line in enumerate(lines, first)}
    place = f"[column={match.column}] " if match.line_content.startswith("…") and match.column else ""
    return rows | {match.line_number: f"{match.line_number}:{place}{match.line_content}"}


def match_lines(matches: Iterable[GrepMatch]) -> Iterator[str]:
    """Each line once, with `--` where neighbourhoods part."""
    held: dict[int, str] = {}  # the lines after a match, any of which may be the next match
    last = 0
    for match in matches:
        for number, row in sorted((held | match_rows(match)).items()):
            if last < number <= match.line_number:
                if last and number > last + 1 and match.context_before:
                    yield "--"
                yield row
                last = number
        held = match_rows(match) if match.context_after else {}
    yield from (row for number, row in held.items() if number > last)


def matches_page(matches: list[GrepMatch], total: str, more: bool, room: int) -> str:
    used, shown = 0, list[GrepMatch]()
    for match in matches:
        used += sum(byte_size(row) + 1 for row in match_rows(match).values()) + 3
        if shown and used > room - _FOOTER_ROOM:
            break
        shown.append(match)
    rest = ""
    if more or len(shown) < len(matches):
        rest = f"; showing {len(shown)}. More: start_line={shown[-1].line_number + 1}" if shown else ""
    return clip("\n".join([f"[{total}{rest}]", *match_lines(shown)]), room)


def passages_page(passages: list[Passage], room: int) -> str:
    blocks = (
        "\n".join(
            f"{number}:{line}" for number, line in islice(enumerate(text.split("\n"), first), 200) if line.strip()
        )
        for first, text in passages
    )
    return clip("\n--\n".join(blocks), room)


def _fitting(data: bytes, room: int) -> bytes:
    """The longest start of `data` that shows in `room` bytes and splits no character."""
    size = min(len(data), room)
    while (shown := byte_size(decode(data[:size]))) > room + 2:
        size = size * room // shown
    backed = (size - back for back in range(4) if size - back >= len(data) or data[size - back] & 0xC0 != 0x80)
    return data[: next(backed, size) or size]


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else text + "\n"
