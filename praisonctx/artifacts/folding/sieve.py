"""Going through an output once, and keeping the lines that are not routine."""

import re
from collections import Counter
from dataclasses import dataclass, field

from praisonctx.artifacts.folding.recognition import LONGEST_MATCHED, Kind, Recogniser, Rule, match
from praisonctx.artifacts.folding.rules import Section

_SHOWN_BEFORE_COUNTING = 2
_SUITE_INDENT = 2
_PROGRESS = re.compile(r"\d ?%|\d/\d|\dit \[")
_COMPLAINT = re.compile(r"(?i)warn|deprecat|error:")


@dataclass
class Part:
    """Lines that are kept: one section, or those between two sections."""

    section: Section | None = None
    lines: list[str] = field(default_factory=list)
    may_be_repeat: bool = False


class Sieve:
    """Is fed an output line by line. `size` is the number of characters that it has kept so far."""

    def __init__(self, recogniser: Recogniser) -> None:
        self.size = 0
        self._recogniser = recogniser
        self._has_suite_names = any(program.has_suite_names for program in recogniser.programs)
        self._parts = [Part()]
        self._counts: Counter[str] = Counter()
        self._is_repeating = False
        self._follows_blank = False
        self._follows_kept = False

        # These lines wait, as what comes next decides whether they are shown.
        self._title = ""
        self._title_end = ""
        self._suites: list[str] = []
        self._suite_follows_blank = False
        self._suites_are_doubtful = False
        self._last_pass = ""

    def feed(self, line: str) -> None:
        """Take the next line, which has no newline."""
        part = self._parts[-1]
        if part.section:
            if not _ends_section(part.section, part.lines[0], line.removesuffix("\r")):
                self._append(line)
                return
            self._parts.append(Part())
        if "\r" in line:
            for state in _without_progress(line):
                self._sift(state)
        else:
            self._sift(line)

    def finish(self) -> list[Part]:
        """Return what was kept. If the output stops in the middle of a run, that includes how far it came."""
        self._show_suites()
        self._parts.append(Part())
        if self._last_pass:
            self._append(self._last_pass)
        self._show_title()
        for name, count in self._counts.items():
            if count > _SHOWN_BEFORE_COUNTING:
                self._append(f"[{count - _SHOWN_BEFORE_COUNTING} more {name}]")
        return self._parts

    def _sift(self, line: str) -> None:
        """Keep, hold back or leave out a line that is in no section."""
        if not line or line.isspace():
            self._show_suites()
            self._follows_blank = True
            return
        if self._title and match(self._title_end, line):
            self._title = ""
            self._follows_kept = False
        elif rule := self._recogniser.rule_for(line):
            self._apply(rule, line)
        elif self._has_suite_names and line.startswith(" " * _SUITE_INDENT):
            self._hold_suite(line)
        else:
            self._keep(line)
        self._follows_blank = False

    def _apply(self, rule: Rule, line: str) -> None:
        if rule.kind is Kind.SECTION:
            self._keep(line, rule.section)
            return
        if self._suites and self._is_under_suites(rule, line):
            self._suites.clear()
        self._show_suites()
        if rule.kind is Kind.COUNTED:
            self._counts[rule.name] += 1
            if self._counts[rule.name] <= _SHOWN_BEFORE_COUNTING:
                self._keep(line)
                return
            self._last_pass = ""
        elif rule.kind is Kind.TITLE:
            self._title = line
            self._title_end = rule.program.title_end
        elif rule.kind is Kind.PASS:
            self._last_pass = line
        self._follows_kept = False

    def _hold_suite(self, line: str) -> None:
        # A suite has something under it, so where this line breaks the stairs, it or the one above was printed.
        breaks_stairs = bool(self._suites) and not _is_one_level_under(self._suites[-1], line)
        if breaks_stairs:
            self._show_suites()
        if not self._suites:
            self._suite_follows_blank = self._follows_blank
            self._suites_are_doubtful = breaks_stairs and not self._follows_blank
        if _COMPLAINT.search(line):
            self._suites_are_doubtful = True
        self._suites.append(line)

    def _is_under_suites(self, rule: Rule, line: str) -> bool:
        """Return whether the line shows that those held back are the names of suites, and not a test's output."""
        if self._suites_are_doubtful:
            return False
        if not rule.program.has_suite_names or not _is_one_level_under(self._suites[-1], line):
            return False
        is_outermost = _indent(self._suites[0]) == _SUITE_INDENT
        if is_outermost and rule.program.has_gap_before_suites:
            return self._suite_follows_blank
        return True

    def _show_suites(self) -> None:
        for at, line in enumerate(self._suites):
            self._show(line, follows_blank=at == 0 and self._suite_follows_blank)
        self._suites.clear()

    def _show_title(self) -> None:
        if self._title:
            self._append(self._title)
            self._title = ""

    def _keep(self, line: str, section: Section | None = None) -> None:
        self._show_suites()
        self._show(line, self._follows_blank, section)
        if any(match(program.repeats_after, line) for program in self._recogniser.programs):
            self._is_repeating = True

    def _show(self, line: str, follows_blank: bool, section: Section | None = None) -> None:
        self._show_title()
        if follows_blank and self._follows_kept:
            self._append("")
        if section:
            self._parts.append(Part(section, may_be_repeat=self._is_repeating))
        self._append(self._recogniser.shortened(line))
        self._follows_kept = True
        self._last_pass = ""

    def _append(self, line: str) -> None:
        self._parts[-1].lines.append(line)
        self.size += len(line) + 1


def _ends_section(section: Section, start: str, line: str) -> bool:
    if section.end:
        return match(section.end, line) is not None
    return bool(line.strip()) and _indent(line) <= _indent(start)


def _without_progress(line: str) -> list[str]:
    """Return the parts of a line between its carriage returns, without progress and what the last part says again."""
    *overwritten, last = line.rstrip("\r").split("\r")
    start = last[:LONGEST_MATCHED]
    return [state for state in overwritten if not _PROGRESS.search(state) and state.strip() not in start] + [last]


def _is_one_level_under(outer: str, inner: str) -> bool:
    return _indent(inner) == _indent(outer) + _SUITE_INDENT


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
