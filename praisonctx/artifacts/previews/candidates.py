"""Choosing which lines of a log to score: all of a small log, and a sample of a large one."""

from typing import NamedTuple

from praisonctx.artifacts.folding.recognition import Recogniser, sample_of
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.cleaning import Cleaner
from praisonctx.artifacts.previews.failures import find_failures
from praisonctx.artifacts.previews.relevance import Entry, shape_of
from praisonctx.artifacts.previews.signs import READ_WIDTH, signs_of

_MOST_BYTES = 4 * 2**20
_MOST_LINES = 12_000
_LONGEST_AVERAGE_LINE = 2000

# The sample of a large log is its head, its tail and the bytes around each failure, with more around the best few.
_HEAD_BYTES = 1024
_TAIL_BYTES = 48 * 1024
_TAIL_LINES = 300
_MOST_FAILURES = 40
_BYTES_BEFORE_FAILURE = 1024
_BYTES_AFTER_FAILURE = 2048
_BEST_FAILURES = 8
_WIDER_BY = 6  # times

# A long line is cut this many bytes before the place that must be shown.
_LEAD_TO_FAILURE = 100
_LEAD_TO_END = READ_WIDTH - 10


class Candidates(NamedTuple):
    """All of a log's lines that are not blank or, unless `is_whole`, a sample of them."""

    entries: list[Entry]
    is_whole: bool
    recogniser: Recogniser  # of the test runners and builders that wrote them


def read_candidates(file: Lines) -> Candidates:
    cleaner = Cleaner(file)
    is_whole = _is_small(file)
    numbers = []
    lines = []
    for number, data in _every_line(file) if is_whole else _sample(file, cleaner):
        line = cleaner.clean(data)
        if line.text:
            numbers.append(number)
            lines.append(line)
    entries = [
        Entry(position, number, line.text, line.prefix, shape_of(line.text), signs)
        for position, (number, line, signs) in enumerate(zip(numbers, lines, signs_of(lines), strict=True))
    ]
    return Candidates(entries, is_whole, Recogniser(sample_of("\n".join(line.text for line in lines))))


def _is_small(file: Lines) -> bool:
    """Return whether every line is scored. Huge lines are not, as a score reads only the start of a line."""
    if file.size > _MOST_BYTES or file.count > _MOST_LINES:
        return False
    return file.size < file.count * _LONGEST_AVERAGE_LINE


def _every_line(file: Lines) -> list[tuple[int, bytes]]:
    lines = file.read(0, file.size).split(b"\n")
    return list(enumerate(lines, 1))


def _sample(file: Lines, cleaner: Cleaner) -> list[tuple[int, bytes]]:
    """Return the number and text of the lines at each end and near failures. A huge line may give several parts."""
    tail_bytes = min(_TAIL_BYTES, file.size - file.offset_of(file.count - _TAIL_LINES))
    by_offset = _lines_near(file, 0, before=0, after=_HEAD_BYTES)
    by_offset |= _lines_near(file, file.size - 1, before=tail_bytes, after=1)
    for rank, offset in enumerate(find_failures(file, cleaner, _MOST_FAILURES)):
        width = _WIDER_BY if rank < _BEST_FAILURES else 1
        by_offset |= _lines_near(file, offset, before=_BYTES_BEFORE_FAILURE * width, after=_BYTES_AFTER_FAILURE * width)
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
    is_shown_anyway = column <= READ_WIDTH - _LEAD_TO_FAILURE
    if is_shown_anyway:
        return 0
    return max(column - lead, 0)
