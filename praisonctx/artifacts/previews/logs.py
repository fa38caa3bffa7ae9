"""An excerpt of a log: the lines that say what went wrong."""

import re

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.candidates import Candidates, read_candidates
from praisonctx.artifacts.previews.relevance import Entry, relevance_of
from praisonctx.artifacts.previews.routine import Routine
from praisonctx.artifacts.previews.signs import PLACE, count_failure_signs
from praisonctx.text import byte_size

_ROOM_WITHOUT_FAILURE = 1600
_LEAST_USEFUL_ROOM = 40
# Padding within a line. Indentation stays, after a margin's bar too, as a caret may point at the line above.
_WIDE_GAP = r"(?<=[^\s|])[ \t]{8,}"

# The first lines say what ran and the last say how it ended, so they are always shown.
_FIRST_LINES = 2
_LAST_LINES = 3

# Lines keep their prefixes, such as a time or a job's name, if all fit and they add no more than this share.
_MOST_ADDED_BY_PREFIXES = 0.5
# Otherwise only the best failures keep theirs, in this share of the room.
_ROOM_FOR_PREFIXES = 0.04


def excerpt(file: Lines, room: int, failed: bool = False) -> str:
    """Return the most relevant lines of a log, numbered and in order, in at most `room` bytes."""
    return excerpt_of(read_candidates(file), room, failed)


def excerpt_of(log: Candidates, room: int, failed: bool) -> str:
    if not log.entries:
        return ""
    if not failed and not any(count_failure_signs(entry.signs & ~PLACE) for entry in log.entries):
        room = min(room, _ROOM_WITHOUT_FAILURE)
    prefix_room = int(room * _ROOM_FOR_PREFIXES) if any(entry.prefix for entry in log.entries) else 0
    rows = _choose_rows(log, room - prefix_room)

    text_size = sum(map(_cost, rows))
    prefixes_size = sum(byte_size(row.prefix) for row in rows)
    if prefixes_size <= min(room - text_size, text_size * _MOST_ADDED_BY_PREFIXES):
        prefix_room = prefixes_size
    shown = []
    for row in sorted(rows, key=lambda row: not count_failure_signs(row.signs)):
        prefix_room -= byte_size(row.prefix)
        shown.append(row if prefix_room >= 0 else row._replace(prefix=""))
    return "\n".join(f"{row.number}: {row.prefix}{row.text}" for row in sorted(shown))


def _choose_rows(log: Candidates, room: int) -> list[Entry]:
    """Return the lines to show, the best first, each with the text that is shown for it."""
    routine = Routine(log)
    rows = []
    for entry in _best_first(log.entries):
        if room < _LEAST_USEFUL_ROOM:
            break
        if not routine.allows(entry):
            continue
        row = entry._replace(text=re.sub(_WIDE_GAP, "  ", entry.text) + routine.note_for(entry))
        if _cost(row) <= room:
            rows.append(row)
            room -= _cost(row)
            routine.count_as_shown(entry)
    return rows


def _best_first(entries: list[Entry]) -> list[Entry]:
    """Return the lines worth showing. The very best comes before the log's edges, in case there is little room."""
    relevance = relevance_of(entries)
    worth_showing = [at for at, score in enumerate(relevance) if score]
    ranked = [entries[at] for at in sorted(worth_showing, key=relevance.__getitem__, reverse=True)]
    return [*ranked[:1], *reversed(entries[-_LAST_LINES:]), *entries[:_FIRST_LINES], *ranked[1:]]


def _cost(row: Entry) -> int:
    return byte_size(f"{row.number}: {row.text}\n")
