"""An excerpt of a log: the lines that say what went wrong."""

import re
from collections import Counter

from praisonctx.artifacts.folding.recognition import Recogniser, sample_of
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.candidates import LINE_WIDTH, READ_WHOLE_UP_TO, Candidates, read_candidates
from praisonctx.artifacts.previews.failures import MENTIONS_FAILURE, failure_score, template_of
from praisonctx.artifacts.previews.relevance import relevance_of_lines
from praisonctx.text import byte_size, decode, strip_escapes

_ROOM_WITHOUT_FAILURE = 1600
_LEAST_USEFUL_ROOM = 40
_LEAST_RELEVANCE = 0.02
_TRIVIAL_LENGTH = 8  # text as short as this, such as a brace or a colour code, says nothing by itself

_ROUTINE_REPEATS = 30  # a template that occurs more often than this is routine, and is shown only a few times
_MOST_ROUTINE_LINES = 6
_MOST_ROUTINE_FAILURES = 24


def excerpt(file: Lines, room: int, failed: bool = False) -> str:
    """Return the most relevant lines of a log, numbered and in order, in at most `room` bytes."""
    numbers, lines = _without_routine(read_candidates(file), file)
    templates = [template_of(line) for line in lines]
    repeats = Counter(templates)
    last_line_of = dict(zip(templates, lines, strict=True))
    failure_scores = {template: failure_score(line) for template, line in last_line_of.items()}
    relevance = relevance_of_lines(templates, repeats, failure_scores)
    if not failed and max(failure_scores.values(), default=0) < MENTIONS_FAILURE:
        room = min(room, _ROOM_WITHOUT_FAILURE)

    rows: dict[int, str] = {}
    texts_shown: set[str] = set()
    times_shown: Counter[bytes] = Counter()
    most_relevant_first = sorted(range(len(lines)), key=relevance.__getitem__, reverse=True)
    for at in most_relevant_first:
        if room < _LEAST_USEFUL_ROOM or relevance[at] < _LEAST_RELEVANCE:
            break
        template = templates[at]
        is_routine = repeats[template] > _ROUTINE_REPEATS
        if is_routine:
            most = _MOST_ROUTINE_FAILURES if failure_scores[template] else _MOST_ROUTINE_LINES
            if times_shown[template] >= most:
                continue
        text = _readable(lines[at])
        if not text or text.strip() in texts_shown:
            continue
        row = f"{numbers[at]}: {text}"
        if is_routine and not times_shown[template] and len(text) > _TRIVIAL_LENGTH:
            row += _repeat_note(file, repeats[template])
        cost = byte_size(row) + 1
        if cost <= room:
            rows[at] = row
            room -= cost
            texts_shown.add(text.strip())
            times_shown[template] += 1
    return "\n".join(rows[at] for at in sorted(rows))


def _without_routine(candidates: Candidates, file: Lines) -> Candidates:
    """Return the candidates without passing tests and the like. The last stays, as it says how far a run came."""
    recogniser = Recogniser(sample_of(file))
    if not recogniser.programs:
        return candidates
    kept = Candidates([], [])
    for number, line in zip(*candidates, strict=True):
        if number == candidates.numbers[-1] or not recogniser.is_routine(strip_escapes(decode(line))):
            kept.numbers.append(number)
            kept.lines.append(line)
    return kept


def _repeat_note(file: Lines, repeats: int) -> str:
    """Return a note of how often a line occurs. In a large log, only a sample was counted."""
    if file.size > READ_WHOLE_UP_TO:
        return f"  [{repeats:,}+ like this]"
    return f"  [{repeats:,} like this]"


def _readable(line: bytes) -> str:
    """Return a line without terminal codes or wide gaps, cut to width. Of a progress bar, the last state is kept."""
    last_state = line.rstrip().rpartition(b"\r")[2]
    if len(last_state) > _TRIVIAL_LENGTH:
        line = last_state
    text = strip_escapes(decode(line[: LINE_WIDTH * 8]))  # codes and gaps may be most of the bytes
    text = text.rstrip().rpartition("\r")[2]  # again, as the last state may have been only codes
    text = re.sub(r"[ \t]{3,}", "  ", text)
    if len(text) > LINE_WIDTH:
        return text[:LINE_WIDTH] + "…"
    return text
