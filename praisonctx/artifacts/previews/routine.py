"""Keeping a log's routine lines from filling its excerpt."""

from collections import Counter

from praisonctx.artifacts.previews.candidates import Candidates
from praisonctx.artifacts.previews.relevance import Entry, shape_of
from praisonctx.artifacts.previews.signs import ORDINARY, count_failure_signs

_ROUTINE_REPEATS = 30  # a shape that occurs more often than this is routine, and is shown only a few times
_MOST_ROUTINE_LINES = 6
_MOST_ROUTINE_FAILURES = 24
_TRIVIAL_LENGTH = 8  # text as short as this, such as a brace, is not worth a count

# A first word that this share of the lines have, such as "Compiling", marks the log's background.
_BACKGROUND_SHARE = 0.2
_MOST_BACKGROUND_LINES = 12


class Routine:
    """Knows what is routine in one log, and how much of that has been shown."""

    def __init__(self, log: Candidates) -> None:
        self._log = log
        self._repeats = Counter(entry.shape for entry in log.entries)
        least = max(len(log.entries) * _BACKGROUND_SHARE, _ROUTINE_REPEATS)
        first_words = Counter(map(_first_word, log.entries))
        self._background_words = {word for word, count in first_words.items() if count > least and word.isalpha()}
        self._texts_shown: set[str] = set()
        self._shapes_shown: Counter[str] = Counter()
        self._background_shown = 0

    def allows(self, entry: Entry) -> bool:
        """Return whether this line would add something to those shown."""
        if _wording(entry) in self._texts_shown:
            return False
        if entry is self._log.entries[-1]:  # even a passing test says how far a run came
            return True
        most = _MOST_ROUTINE_FAILURES if count_failure_signs(entry.signs) else _MOST_ROUTINE_LINES
        if self._repeats[entry.shape] > _ROUTINE_REPEATS and self._shapes_shown[entry.shape] >= most:
            return False
        if self._is_background(entry) and self._background_shown >= _MOST_BACKGROUND_LINES:
            return False
        return not self._log.recogniser.is_routine(entry.text)

    def note_for(self, entry: Entry) -> str:
        """Return how often a routine shape occurs, for its first line. In a large log, only a sample was counted."""
        repeats = self._repeats[entry.shape]
        if repeats <= _ROUTINE_REPEATS or self._shapes_shown[entry.shape] or len(entry.text) <= _TRIVIAL_LENGTH:
            return ""
        return f"  [{repeats:,} like this]" if self._log.is_whole else f"  [{repeats:,}+ like this]"

    def count_as_shown(self, entry: Entry) -> None:
        self._texts_shown.add(_wording(entry))
        self._shapes_shown[entry.shape] += 1
        if self._is_background(entry):
            self._background_shown += 1

    def _is_background(self, entry: Entry) -> bool:
        return not entry.signs & ~ORDINARY and _first_word(entry) in self._background_words


def _wording(entry: Entry) -> str:
    """Return what two lines must share for one to be left out. The same failure in another job is news."""
    job = shape_of(entry.prefix) if count_failure_signs(entry.signs) else ""
    return job + entry.text.strip()


def _first_word(entry: Entry) -> str:
    return entry.shape.lstrip(" \t-:.,/").partition(" ")[0].strip("[]")
