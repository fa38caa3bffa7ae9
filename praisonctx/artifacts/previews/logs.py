"""The lines of a log that say what went wrong.

A line that sounds like a failure gives off heat: more if its shape is rare, and more if it comes late. Heat
spreads to its neighbours, mostly forwards, where the explanation follows. The hottest lines are shown.
"""

import re
from collections import Counter
from itertools import accumulate

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.failures import rare_alarms, shape, signal
from praisonctx.text import byte_size, decode, strip_escapes

_WHOLE_UP_TO = 2**20  # of a larger log, only the ends and the places near alarms are weighed
_HEAD, _TAIL = 1024, 32 * 1024
_BEFORE_ALARM, _AFTER_ALARM = 768, 2048
_MOST_ALARMS = 40
_MOST_LINES = 40_000
_WIDTH = 400
_CALM_ROOM = 1600
_FORWARDS, _BACKWARDS = 0.92, 0.8  # the share of its heat that a line passes on
_COLD = 0.02
_ROUTINE = 30  # a shape seen more often than this is routine, and is shown only a few times
_ROUTINE_SHOWN = 6


def digest(file: Lines, room: int, failed: bool = False) -> str:
    """At most `room` bytes of numbered lines. With no sign of failure, a little of each end is enough."""
    numbers, lines = _candidates(file)
    shapes = [shape(line) for line in lines]
    repeats = Counter(shapes)
    signals = {key: signal(line) for key, line in dict(zip(shapes, lines, strict=True)).items()}
    heat = _heat(shapes, repeats, signals)
    if not failed and max(signals.values(), default=0) < 1:
        room = min(room, _CALM_ROOM)
    rows: dict[int, str] = {}
    texts: set[str] = set()
    shown: Counter[bytes] = Counter()
    for at in sorted(range(len(lines)), key=heat.__getitem__, reverse=True):
        if room < 40 or heat[at] < _COLD:
            break
        key = shapes[at]
        if repeats[key] > _ROUTINE and shown[key] >= _ROUTINE_SHOWN * (4 if signals[key] else 1):
            continue
        text = _readable(lines[at])
        row = f"{numbers[at]}: {text}"
        if repeats[key] > _ROUTINE and not shown[key] and len(text) > 8:
            row += f"  [{repeats[key]:,}{'+' * (file.size > _WHOLE_UP_TO)} like this]"
        if text and text.strip() not in texts and (cost := byte_size(row) + 1) <= room:
            texts.add(text.strip())
            shown[key] += 1
            rows[at] = row
            room -= cost
    return "\n".join(rows[at] for at in sorted(rows))


def _heat(shapes: list[bytes], repeats: Counter[bytes], signals: dict[bytes, float]) -> list[float]:
    families = Counter(key[:16] for key, value in signals.items() if value)
    worth = {key: value and value / repeats[key] ** 0.6 / families[key[:16]] ** 0.35 for key, value in signals.items()}
    last = len(shapes) - 1
    sources = [worth[key] and worth[key] * (0.3 + 1 / (1 + (last - at) / 500)) for at, key in enumerate(shapes)]
    forwards = accumulate(sources, lambda carried, own: max(carried * _FORWARDS, own) + 0.3 * min(carried, own))
    backwards = reversed(list(accumulate(reversed(sources), lambda carried, own: max(carried * _BACKWARDS, own))))
    later = dict(repeats)
    heat = []
    for at, (key, own, ahead, behind) in enumerate(zip(shapes, sources, forwards, backwards, strict=True)):
        warmth = (ahead + behind + own / 2 + 0.4 / (1 + (last - at) / 20)) / later[key] ** 0.2
        heat.append(warmth / (1 + len(key) / 40) ** 0.5 + (at < 2 or at > last - 3) * 2)
        later[key] -= 1
    return heat


def _readable(line: bytes) -> str:
    """A progress bar redraws its line; only its last state is left."""
    last_state = line.rstrip().rpartition(b"\r")[2]
    text = strip_escapes(decode((last_state if len(last_state) > 8 else line)[: _WIDTH * 8]))
    text = next((part for part in reversed(text.split("\r")) if part.strip()), "")
    text = re.sub(r"[ \t]{3,}", "  ", text.rstrip())
    return text if len(text) <= _WIDTH else text[:_WIDTH] + "…"


def _candidates(file: Lines) -> tuple[list[int], list[bytes]]:
    """The lines worth weighing, with their numbers. A huge line gives its ends and the places near alarms."""
    if file.size <= _WHOLE_UP_TO and file.size / 2000 < file.count <= _MOST_LINES:
        pieces = list(enumerate(file.read(0, file.size).split(b"\n"), 1))
    else:
        by_offset = _lines_near(file, 0, 0, _HEAD) | _lines_near(file, file.size - 1, _tail_size(file), 1)
        for alarm in rare_alarms(file, _MOST_ALARMS):
            by_offset |= _lines_near(file, alarm, _BEFORE_ALARM, _AFTER_ALARM)
        pieces = [by_offset[offset] for offset in sorted(by_offset)]
    kept = [piece for piece in pieces if piece[1].strip()]
    return [number for number, _ in kept], [line for _, line in kept]


def _tail_size(file: Lines) -> int:
    return min(_TAIL, file.size - file.offset_of(file.count - 300))


def _lines_near(file: Lines, focus: int, before: int, after: int) -> dict[int, tuple[int, bytes]]:
    start = max(focus - before, 0)
    end = min(focus + after, file.size)
    lines = {}
    at = start
    for number, line in enumerate(file.read(start, end).split(b"\n"), file.number_at(start)):
        is_whole = (at > start or start == 0) and (at + len(line) < end or end == file.size)
        if at <= focus <= at + len(line) and focus - at > _WIDTH - 100:
            cut = focus - at - (_WIDTH - 10 if focus == file.size - 1 else 100)
            lines[at + cut] = (number, "…".encode() + line[max(cut, 0) :])
        elif is_whole or at <= focus <= at + len(line):
            lines[at] = (number, line)
        at += len(line) + 1
    return lines
