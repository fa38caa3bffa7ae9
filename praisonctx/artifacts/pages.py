"""Bounded views of an artifact. Each takes at most `room` bytes and says what remains."""

from collections.abc import Iterable, Iterator

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.refs import GrepMatch, Passage
from praisonctx.errors import ArtifactError
from praisonctx.text import byte_size, clip, decode, plural

RESUME_WITH_CHUNK = "artifact start_line={line}"  # the usual `resume` of `page`

_FOOTER_ROOM = 160
_LEAST_TEXT_ROOM = 8
_MOST_PASSAGE_LINES = 200
_SEPARATOR = "--"
_REPLACEMENT_BYTES = 3  # a byte that is not valid UTF-8 is shown as U+FFFD, which takes three
_SPLIT_CHARACTER_GROWTH = 8  # valid text grows by no more than this when a cut splits a character


def page(file: Lines, first: int, last: int, room: int, resume: str, column: int = 0) -> str:
    """Return lines `first` to `last` word for word, from byte `column` of the first, as far as they fit.

    `resume` tells the reader how to ask for more, and has `{line}` in it.
    """
    if first > max(file.count, 1):
        raise ArtifactError(f"There is no line {first:,}: it has {plural(file.count, 'line')}.")
    last = min(last, file.count)
    line_start, end = file.span(first, last)
    start = line_start + column
    if column and start >= file.offset_of(first + 1):
        raise ArtifactError(f"Line {first:,} has no byte {column:,}.")

    data = _fitting_start(file.read(start, min(end, start + room)), _text_room(room))
    is_cut = start + len(data) < end
    if is_cut and b"\n" not in data:
        length = file.offset_of(first + 1) - line_start
        more = f"{resume.format(line=first)}, column={column + len(data)}"
        return f"{decode(data)}\n[Line {first} has {length:,} bytes and goes on: {more}]"
    if is_cut:
        data = data[: data.rfind(b"\n") + 1]
        last = first + data.count(b"\n") - 1
    if start == 0 and len(data) == file.size:
        return _whole_file(data)
    footer = f"Lines {first}-{last} of {file.count}."
    if last < file.count:
        footer += f" More: {resume.format(line=last + 1)}"
    return _with_footer(data, footer)


def last_page(file: Lines, count: int, room: int) -> str:
    """Return the last `count` lines word for word, or as many of them as fit."""
    start = file.offset_of(file.count - count + 1)
    data = file.read(max(start, file.size - _text_room(room)), file.size)
    has_invalid_bytes = byte_size(decode(data)) > len(data) + _SPLIT_CHARACTER_GROWTH
    if has_invalid_bytes and len(data) * _REPLACEMENT_BYTES > room - _FOOTER_ROOM:
        sure_to_fit = len(data) // _REPLACEMENT_BYTES
        data = data[-sure_to_fit:]

    is_cut = file.size - len(data) > start
    if is_cut and b"\n" not in data[:-1]:
        column = file.size - len(data) - file.offset_of(file.count)
        return _with_footer(data, f"The end of line {file.count}, the last, from column={column}.")
    if is_cut:
        data = data.partition(b"\n")[2]
    if len(data) == file.size:
        return _whole_file(data)
    first = file.number_at(file.size - len(data))
    return _with_footer(data, f"Lines {first}-{file.count} of {file.count}.")


def match_rows(match: GrepMatch) -> dict[int, str]:
    """Return a match and its context by line number, as grep prints them: `12:` for the match, `11-` for context."""
    first = match.line_number - len(match.context_before)
    lines = [*match.context_before, match.line_content, *match.context_after]
    rows = {number: f"{number}-{line}" for number, line in enumerate(lines, first)}
    prefix = f"{match.line_number}:"
    if match.line_content.startswith("…") and match.column:
        prefix += f"[column={match.column}] "
    rows[match.line_number] = prefix + match.line_content
    return rows


def match_lines(matches: Iterable[GrepMatch]) -> Iterator[str]:
    """Yield the rows of the matches, each line once, with `--` between contexts that do not touch."""
    pending: dict[int, str] = {}  # the context after a match waits, as any line of it may be the next match
    last_shown = 0
    for match in matches:
        rows = match_rows(match)
        for number, row in sorted((pending | rows).items()):
            if last_shown < number <= match.line_number:
                follows_gap = last_shown > 0 and number > last_shown + 1
                if follows_gap and match.context_before:
                    yield _SEPARATOR
                yield row
                last_shown = number
        pending = rows if match.context_after else {}
    for number, row in pending.items():
        if number > last_shown:
            yield row


def matches_page(matches: list[GrepMatch], total: str, more: bool, room: int) -> str:
    """Return the title `total` and the matches that fit. `more` says that there are others after these."""
    shown = _fitting_matches(matches, room - _FOOTER_ROOM)
    title = total
    if shown and (more or len(shown) < len(matches)):
        title += f"; showing {len(shown)}. More: start_line={shown[-1].line_number + 1}"
    return clip("\n".join([f"[{title}]", *match_lines(shown)]), room)


def passages_page(passages: list[Passage], room: int) -> str:
    """Return the passages as numbered lines, with `--` between them."""
    numbered = [_numbered(passage) for passage in passages]
    return clip(f"\n{_SEPARATOR}\n".join(numbered), room)


def _numbered(passage: Passage) -> str:
    """Return the lines of a passage that are not blank, each after its number."""
    lines = passage.text.split("\n")[:_MOST_PASSAGE_LINES]
    rows = []
    for number, line in enumerate(lines, passage.first_line):
        if line.strip():
            rows.append(f"{number}:{line}")
    return "\n".join(rows)


def _fitting_matches(matches: list[GrepMatch], room: int) -> list[GrepMatch]:
    """Return the first matches that fit in `room` bytes, and at least one if there are any."""
    fitting: list[GrepMatch] = []
    used = 0
    for match in matches:
        rows = [*match_rows(match).values(), _SEPARATOR]
        used += sum(byte_size(row) + 1 for row in rows)
        if fitting and used > room:
            break
        fitting.append(match)
    return fitting


def _text_room(room: int) -> int:
    return max(room - _FOOTER_ROOM, _LEAST_TEXT_ROOM)


def _fitting_start(data: bytes, room: int) -> bytes:
    """Return a start of `data` that takes about `room` bytes at most once decoded, and splits no character."""
    size = min(len(data), room)
    while True:
        decoded_size = byte_size(decode(data[:size]))
        if decoded_size < room + _REPLACEMENT_BYTES:  # a split character adds a replacement, but is dropped below
            return data[: _character_boundary(data, size)]
        size = size * room // decoded_size


def _character_boundary(data: bytes, size: int) -> int:
    """Return `size`, moved back to the start of the character that it would split, unless nothing would be left."""
    for at in range(size, size - 4, -1):  # a character takes at most four bytes
        if at >= len(data) or not _is_continuation(data[at]):
            return size if at == 0 else at
    return size


def _is_continuation(byte: int) -> bool:
    """Return whether a byte of UTF-8 is the second or a later one of its character."""
    return byte & 0xC0 == 0x80


def _whole_file(data: bytes) -> str:
    return decode(data) if data else "[Empty.]"


def _with_footer(data: bytes, footer: str) -> str:
    """Return the data as text, then the footer in brackets on a line of its own."""
    text = decode(data)
    if text and not text.endswith("\n"):
        text += "\n"
    return f"{text}[{footer}]"
