"""Scoring how much each line of a log helps to explain a failure.

A line that sounds like a failure has a score of its own: more if its template is rare, and more if it comes late.
That score spreads to its neighbours, mostly forwards, where the explanation follows.
"""

import math
from collections import Counter

from praisonctx.artifacts.previews.failures import family_of

# A line passes this share of its score on to the next line, and to the previous one.
_FORWARD_DECAY = 0.92
_BACKWARD_DECAY = 0.8
_CLUSTER_BONUS = 0.3  # failures that lie close together strengthen each other by this share

# A score is divided by a count raised to one of these powers.
_REPEAT_PENALTY = 0.6  # the lines with the same template
_FAMILY_PENALTY = 0.35  # the failing templates in the same family
_LATER_REPEAT_PENALTY = 0.2  # the lines with the same template from here on, so that the last one wins

# The first lines say what ran and the last say how it ended, so they are always relevant.
_FIRST_LINES = 2
_LAST_LINES = 3
_EDGE_BONUS = 2


def relevance_of_lines(
    templates: list[bytes], repeats: Counter[bytes], failure_scores: dict[bytes, float]
) -> list[float]:
    """Return a score for each line, given each line's template and each template's count and failure score."""
    own = _own_scores(templates, repeats, failure_scores)
    from_above = _spread_forwards(own)
    from_below = _spread_backwards(own)
    repeats_left = dict(repeats)
    last = len(templates) - 1
    relevance = []
    for at, template in enumerate(templates):
        score = from_above[at] + from_below[at] + own[at] / 2 + _tail_bonus(last - at)
        score /= repeats_left[template] ** _LATER_REPEAT_PENALTY
        score /= _length_penalty(template)
        if at < _FIRST_LINES or last - at < _LAST_LINES:
            score += _EDGE_BONUS
        relevance.append(score)
        repeats_left[template] -= 1
    return relevance


def _own_scores(templates: list[bytes], repeats: Counter[bytes], failure_scores: dict[bytes, float]) -> list[float]:
    """Return each line's failure score, weighted by how rare the line is and how late it comes."""
    failing = [template for template, score in failure_scores.items() if score]
    family_sizes = Counter(map(family_of, failing))
    weighted = {}
    for template in failing:
        score = failure_scores[template] / repeats[template] ** _REPEAT_PENALTY
        weighted[template] = score / family_sizes[family_of(template)] ** _FAMILY_PENALTY

    last = len(templates) - 1
    own = [0.0] * len(templates)
    for at, template in enumerate(templates):
        if template in weighted:
            own[at] = weighted[template] * _nearness_to_end(last - at)
    return own


def _spread_forwards(own_scores: list[float]) -> list[float]:
    """Return each line's own score or what it inherits from the lines above it, whichever is more."""
    spread = []
    carried = 0.0
    for own in own_scores:
        if own:
            carried = max(carried * _FORWARD_DECAY, own) + _CLUSTER_BONUS * min(carried, own)
        else:
            carried *= _FORWARD_DECAY
        spread.append(carried)
    return spread


def _spread_backwards(own_scores: list[float]) -> list[float]:
    """Return each line's own score or what it inherits from the lines below it, whichever is more."""
    spread = []
    carried = 0.0
    for own in reversed(own_scores):
        carried = max(carried * _BACKWARD_DECAY, own)
        spread.append(carried)
    spread.reverse()
    return spread


def _nearness_to_end(lines_below: int) -> float:
    """Return a weight that falls from 1.3 on the last line towards 0.3, and is halfway there 500 lines up."""
    return 0.3 + 1 / (1 + lines_below / 500)


def _tail_bonus(lines_below: int) -> float:
    """Return what any line gains from being near the end: 0.4 on the last line, and half of that 20 lines up."""
    return 0.4 / (1 + lines_below / 20)


def _length_penalty(template: bytes) -> float:
    """Return a divisor that grows with a line's length, as a long line takes the room of several short ones."""
    return math.pow(1 + len(template) / 40, 0.5)
