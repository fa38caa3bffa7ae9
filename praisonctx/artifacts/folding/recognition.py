"""Finding out which programs wrote an output, and what each of its lines is."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from praisonctx.artifacts.folding.builders import BUILDERS
from praisonctx.artifacts.folding.rules import Program, Section
from praisonctx.artifacts.folding.runners import RUNNERS
from praisonctx.artifacts.lines import Lines
from praisonctx.text import decode, strip_escapes

LONGEST_MATCHED = 1000  # characters; no pattern is tried on a longer line, which keeps the time linear
_SAMPLED_BYTES = 16 * 1024  # of a large output's start, middle and end


class Kind(Enum):
    """What a line is. The fields of `Program` say what becomes of each kind."""

    SECTION = auto()
    COUNTED = auto()
    PASS = auto()
    NOISE = auto()
    TITLE = auto()


class Rule(NamedTuple):
    kind: Kind
    pattern: str
    program: Program
    section: Section | None = None
    name: str = ""  # of what is counted


def sample_of(output: str | Lines) -> str:
    """Return the text in which to look for signs. It has each line once, after a newline and without colours."""
    if isinstance(output, str):
        text = output
    elif output.size <= 3 * _SAMPLED_BYTES:
        text = decode(output.read(0, output.size))
    else:
        starts = (0, output.size // 2, output.size - _SAMPLED_BYTES)
        text = "\n".join(decode(output.read(start, start + _SAMPLED_BYTES)) for start in starts)
    lines = strip_escapes(text).replace("\r\n", "\n").split("\n")
    return "".join(f"\n{line[:LONGEST_MATCHED]}" for line in dict.fromkeys(lines))


def has_sign(sign: str, sample: str) -> bool:
    """Return whether a line of the sample starts with the pattern."""
    return re.search(rf"(?m)\n(?:{sign})", sample) is not None  # a newline is found much faster than `^`


class Recogniser:
    """Holds the rules of the programs whose signs are in a sample."""

    def __init__(self, sample: str) -> None:
        self.programs = [program for program in RUNNERS + BUILDERS if has_sign(program.sign, sample)]
        rules = [rule for program in self.programs for rule in _rules_of(program)]
        rules.sort(key=lambda rule: rule.kind is not Kind.SECTION)  # where two programs disagree, the line is kept
        self._rules = {f"rule{number}": rule for number, rule in enumerate(rules)}
        self._any_rule = re.compile("|".join(f"(?P<{name}>{rule.pattern})" for name, rule in self._rules.items()))
        self._any_summary = "|".join(program.summary for program in self.programs if program.summary)

    def rule_for(self, line: str) -> Rule | None:
        """Return the first rule that matches the line, if any does."""
        if len(line) > LONGEST_MATCHED:
            return None
        found = self._any_rule.fullmatch(line)
        return self._rules[found.lastgroup] if found and found.lastgroup else None

    def is_routine(self, line: str) -> bool:
        """Return whether the line would be left out, were it outside any section."""
        rule = self.rule_for(line)
        return rule is not None and rule.kind in (Kind.PASS, Kind.NOISE, Kind.TITLE)

    def is_summary(self, line: str) -> bool:
        """Return whether the line sums up a test run."""
        return match(self._any_summary, line) is not None

    def shortened(self, line: str) -> str:
        """Return a program's own line without its rules and padding, and any other line as it is."""
        for program in self.programs:
            for pattern, replacement in program.shortened.items():
                if found := match(pattern, line):
                    return found.expand(replacement)
            if any(match(pattern, line) for pattern in program.padded):
                return " ".join(line.split())
        return line


def match(pattern: str, line: str) -> re.Match[str] | None:
    """Match a whole line. An empty pattern stands for a rule that the program does not have."""
    if not pattern or len(line) > LONGEST_MATCHED:
        return None
    return re.fullmatch(pattern, line)


def _rules_of(program: Program) -> Iterator[Rule]:
    for section in program.sections:
        yield Rule(Kind.SECTION, section.start, program, section)
    for pattern in program.passes:
        yield Rule(Kind.PASS, pattern, program)
    for pattern in program.noise:
        yield Rule(Kind.NOISE, pattern, program)
    for name, pattern in program.counted.items():
        yield Rule(Kind.COUNTED, pattern, program, name=name)
    if program.title:
        yield Rule(Kind.TITLE, program.title, program)
