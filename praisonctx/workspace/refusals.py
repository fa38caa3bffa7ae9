"""What the sandbox has really refused to one command."""

from typing import NamedTuple

from praisonctx.text import one_line
lazy from praisonctx.workspace.permissions import Action

_MOST_KEPT = 100
_MOST_SHOWN = 4
_LONGEST_LINE = 400


class _Refusal(NamedTuple):
    text: str
    only_if_failed: bool
    is_lifted_outside: bool


class Refusals:
    """Any thread may add to it. Each subject is told once."""

    def __init__(self) -> None:
        self.unanswered: list[Action] = []  # what was refused because nobody could be asked
        self._refusals: dict[str, _Refusal] = {}

    def add(self, what: str, only_if_failed: bool = False) -> None:
        """Note something, such as "a write to /etc/hosts", that the command could do outside the sandbox."""
        self._keep(what, _Refusal(f"The sandbox refused {what}.", only_if_failed, is_lifted_outside=True))

    def explain(self, text: str, about: str, only_if_failed: bool = False) -> None:
        """Note, in whole sentences, something to which leaving the sandbox is not the answer."""
        self._keep(about, _Refusal(text, only_if_failed, is_lifted_outside=False))

    def has_explained(self, about: str) -> bool:
        return about in self._refusals

    def lines(self, has_failed: bool, way_out: str) -> list[str]:
        """Return what the model must hear. `way_out` says whether a command can leave the sandbox."""
        due = [refusal for refusal in list(self._refusals.values()) if has_failed or not refusal.only_if_failed]
        due.sort(key=lambda refusal: refusal.is_lifted_outside)
        lines = [one_line(refusal.text, _LONGEST_LINE) for refusal in due[:_MOST_SHOWN]]
        if due[_MOST_SHOWN:]:
            lines.append("It refused more besides.")
        if has_failed and any(refusal.is_lifted_outside for refusal in due):
            lines.append(way_out)
        return lines

    def clear(self) -> None:
        self.unanswered = []
        self._refusals = {}

    def _keep(self, about: str, refusal: _Refusal) -> None:
        if len(self._refusals) < _MOST_KEPT or not refusal.is_lifted_outside:
            self._refusals.setdefault(about, refusal)
