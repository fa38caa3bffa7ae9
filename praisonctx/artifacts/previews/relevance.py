"""Judging how much each line of a log helps to explain a failure.

The constants stand for a few ideas. `tests/benchmarks/previews.py` leaves each out in turn, to show what it is worth.
"""

import math
from collections import Counter
from heapq import nlargest
from typing import NamedTuple

from praisonctx.artifacts.previews.signs import FRAME, HARMLESS, STEP_FAILED, count_failure_signs
from praisonctx.text import without_digits

# Agreement: signs of failure confirm each other, so a line weighs their count to this power.
AGREEMENT = 2
# Rarity: a failure among many that start alike says less. Its weight is divided by their number to this power.
RARITY = 0.4
# Context: a failure lends its weight to the lines around it. Over this many lines, that falls to about a third.
REACH_AFTER = 8
REACH_BEFORE = 5
# Traces: a stack frame counts as this many lines, so that a long trace is shown to its end.
FRAME_DISTANCE = 0
# Last words: what a step printed before it failed matters, even with no sign of failure. Where no line says that a
# step failed, the end of the log stands in for one.
STEP_END_WEIGHT = 1.5
LOG_END_WEIGHT = 0.5
REACH_BEFORE_END = 25
# Brevity: a long line takes the room of several short ones, so its score is divided by its length to this power.
BREVITY = 0.5
# Enough: a line with less than this share of the best score is left out, though there may be room for it.
LEAST_SHARE = 0.08

_FAILURES_FIRST = 5
_SHORT_LINE = 40  # characters
_SHAPE_WIDTH = 160
_FAMILY_WIDTH = 16
_WIDEST_GAP = 20  # lines; nothing is lent across more, as between two parts of a large log's sample


class Entry(NamedTuple):
    """A cleaned line of a log, with what is known of it. A huge line may give several entries."""

    position: int  # among the entries
    number: int
    text: str
    prefix: str
    shape: str
    signs: int


def shape_of(text: str) -> str:
    """Return the start of a line without its digits, so that lines that differ only in numbers are equal."""
    return without_digits(text[:_SHAPE_WIDTH])


def family_of(shape: str) -> str:
    """Return the first few characters of a shape, which messages from the same source tend to share."""
    return shape[:_FAMILY_WIDTH]


def failure_weight(signs: int, lines_alike: int) -> float:
    """Return how much a line with these signs says, when it is one of so many failures that start alike."""
    count = count_failure_signs(signs)
    if not count:
        return 0
    return math.pow(count, AGREEMENT) / math.pow(lines_alike, RARITY)


def step_end_weight(signs: int, lines_alike: int) -> float:
    """Return how much a line with these signs lends to those before it, if it says that a step has failed."""
    if not signs & STEP_FAILED or signs & HARMLESS:
        return 0
    return STEP_END_WEIGHT / math.pow(lines_alike, RARITY)


def relevance_of(entries: list[Entry]) -> list[float]:
    """Return a score for each line, which is 0 for one that is not worth showing."""
    failures = _failure_weights(entries)
    after_failure = _spread(entries, failures, REACH_AFTER, FRAME_DISTANCE)
    before_failure = _spread_backwards(entries, failures, REACH_BEFORE)
    before_end = _spread_backwards(entries, _step_end_weights(entries), REACH_BEFORE_END)
    scores = []
    for entry, after, before, end in zip(entries, after_failure, before_failure, before_end, strict=True):
        length = 1 + len(entry.text) / _SHORT_LINE
        scores.append((max(after, before) + end) / math.pow(length, BREVITY))
    best = max(scores)
    # However long they are, the heaviest failures come before the lines that only borrow from them.
    for at in nlargest(_FAILURES_FIRST, range(len(entries)), key=failures.__getitem__):
        if failures[at] and scores[at] >= LEAST_SHARE * best:
            scores[at] += best
    return [score if score >= LEAST_SHARE * best else 0 for score in scores]


def _failure_weights(entries: list[Entry]) -> list[float]:
    family_sizes = Counter(family_of(entry.shape) for entry in entries if count_failure_signs(entry.signs))
    return [failure_weight(entry.signs, family_sizes[family_of(entry.shape)]) for entry in entries]


def _step_end_weights(entries: list[Entry]) -> list[float]:
    repeats = Counter(entry.shape for entry in entries if entry.signs & STEP_FAILED)
    weights = [step_end_weight(entry.signs, repeats[entry.shape]) for entry in entries]
    if not any(weights):
        weights[-1] = LOG_END_WEIGHT
    return weights


def _spread(entries: list[Entry], weights: list[float], reach: float, frame_distance: float = 1) -> list[float]:
    """Return each line's own weight or what is left of an earlier line's, whichever is more."""
    kept_over_line = math.exp(-1 / reach)
    kept_over_frame = math.exp(-frame_distance / reach)
    spread = []
    carried = 0.0
    previous = entries[0].number
    for entry, weight in zip(entries, weights, strict=True):
        if abs(entry.number - previous) > _WIDEST_GAP:
            carried = 0
        carried = max(weight, carried * (kept_over_frame if entry.signs & FRAME else kept_over_line))
        spread.append(carried)
        previous = entry.number
    return spread


def _spread_backwards(entries: list[Entry], weights: list[float], reach: float) -> list[float]:
    return _spread(entries[::-1], weights[::-1], reach)[::-1]
