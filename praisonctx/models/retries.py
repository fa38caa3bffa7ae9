"""Trying a request again: how long to wait first, and how not to show the same text twice."""

import os

from praisonctx.errors import ProviderError
from praisonctx.events import Emit, TextDelta
from praisonctx.models.failures import Transient
from praisonctx.text import shared_length

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 90


def wait_before_retry(error: Transient, attempt: int) -> float:
    """Return the seconds to wait after `attempt` (counted from 0) failed, or raise `ProviderError` to give up."""
    wait = backoff(attempt) if error.wait is None else error.wait
    if wait > _LONGEST_WAIT:
        raise ProviderError(f"{error} It asks us to wait {wait:.0f} s.") from error
    if attempt >= error.retries:
        raise ProviderError(f"{error} Gave up after {attempt + 1} tries.") from error
    return wait


def backoff(attempt: int) -> float:
    """Return a wait that doubles with each attempt, give or take a quarter so that clients do not retry in step."""
    random_fraction = os.urandom(1)[0] / 256
    jitter = 0.75 + random_fraction / 2
    return _FIRST_WAIT * 2.0**attempt * jitter


class ShownText:
    """Emits a reply's text, leaving out what an earlier attempt has shown already."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._earlier = ""  # what earlier attempts showed
        self._repeated = 0  # how many characters of that this attempt has said again
        self._new_parts: list[str] = []

    def restart(self) -> None:
        """Get ready for the text of another attempt."""
        self._earlier += "".join(self._new_parts)
        self._repeated = 0
        self._new_parts = []

    def add(self, text: str) -> None:
        if self._repeated < len(self._earlier):
            text = self._skip_repeated(text)
        if text:
            self._new_parts.append(text)
            self._emit(TextDelta(text))

    def _skip_repeated(self, text: str) -> str:
        """Return the part of `text` that has not been shown. If it contradicts what has, start a new paragraph."""
        expected = self._earlier[self._repeated : self._repeated + len(text)]
        same = shared_length(text, expected)
        self._repeated += same
        if same < len(expected):
            self._earlier = self._earlier[: self._repeated]
            self._emit(TextDelta("\n\n"))
        return text[same:]
