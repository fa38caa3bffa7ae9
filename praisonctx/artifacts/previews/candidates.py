"""Choosing which lines of a log to score: all of a small log, and a sample of a large one."""

from typing import NamedTuple

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.failures import find_failures

READ_WHOLE_UP_TO = 2**20
LINE_WIDTH = 400  # an excerpt shows this many characters of a longer line
_MOST_LINES = 40_000
_LONGEST_AVERAGE_LINE = 2000

# The sample of a large log is its head, its tail and the bytes around each failure.
_HEAD_BYTES = 1024
_TAIL_BYTES = 32 * 1024
_TAIL_LINES = 300
_MOST_FAILURES = 40
_BYTES_BEFORE_FAILURE = 768
_BYTES_AFTER_FAILURE = 2048

# A long line is cut this many bytes before the place that must be shown.
_LEAD_TO_FAILURE = 100
_LEAD_TO_END = LINE_WIDTH - 10


class Candidates(NamedTuple):
    """Some lines of a log, in order: `lines[i]` is line `numbers[i]`."""

    numbers: list[int]
    lines: list[bytes]


def read_candidates(file: Lines) -> Candidates:
    """Return the lines that are worth scoring. Blank ones are left out."""
    numbered = _every_line(file) if _is_small(file) else _sample(file)
    numbers = []
    lines = []
    for number, line in numbered:
        if line.strip():
            numbers.append(number)
            lines.append(line)
    return Candidates(numbers, lines)


def _is_small(file: Lines) -> bool:
    """Return whether every line can be scored. Huge lines cannot, as a score reads only the start of a line."""
    if file.size > READ_WHOLE_UP_TO or file.count > _MOST_LINES:
        return False
    return file.size < file.count * _LONGEST_AVERAGE_LINE


def _every_line(file: Lines) -> list[tuple[int, bytes]]:
    lines = file.read(0, file.size).split(b"\n")
    return list(enumerate(lines, 1))


def _sample(file: Lines) -> list[tuple[int, bytes]]:
    """Return the number and text of the lines at each end and near failures. A huge line may give several parts."""
    tail_bytes = min(_TAIL_BYTES, file.size - file.offset_of(file.count - _TAIL_LINES))
    by_offset = _lines_near(file, 0, before=0, after=_HEAD_BYTES)
    by_offset |= _lines_near(file, file.size - 1, before=tail_bytes, after=1)
    for offset in find_failures(file, _MOST_FAILURES):
        by_offset |= _lines_near(file, offset, before=_BYTES_BEFORE_FAILURE, after=_BYTES_AFTER_FAILURE)
    return [by_offset[offset] for offset in sorted(by_offset)]


def _lines_near(file: Lines, focus: int, before: int, after: int) -> dict[int, tuple[int, bytes]]:
    """Return the number and text of each line in a range around the byte `focus`, keyed by the line's offset.

    A line that the range cuts is left out, unless it holds `focus`.
    """
    start = max(focus - before, 0)
    end = min(focus + after, file.size)
    found = {}
    line_start = start
    for number, line in enumerate(file.read(start, end).split(b"\n"), file.number_at(start)):
        line_end = line_start + len(line)
        if line_start <= focus <= line_end:
            lead = _LEAD_TO_END if focus == file.size - 1 else _LEAD_TO_FAILURE
            if skipped := _bytes_to_skip(focus - line_start, lead):
                found[line_start + skipped] = (number, "…".encode() + line[skipped:])
            else:
                found[line_start] = (number, line)
        else:
            has_its_start = line_start > start or start == 0
            has_its_end = line_end < end or end == file.size
            if has_its_start and has_its_end:
                found[line_start] = (number, line)
        line_start = line_end + 1
    return found


def _bytes_to_skip(column: int, lead: int) -> int:
    """Return how much of a line's start to drop so that `column` is shown, with `lead` bytes before it."""
    is_shown_anyway = column <= LINE_WIDTH - _LEAD_TO_FAILURE
    if is_shown_anyway:
        return 0
    return max(column - lead, 0)
