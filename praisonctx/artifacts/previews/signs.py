"""What a line of a log says when it is read by itself: that something failed, that a test passed, and so on."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import hyperscan

from praisonctx.artifacts.previews.cleaning import Line
from praisonctx.scanner import Scanner
from praisonctx.text import encode

# The signs are bits, so that one number holds all that a line has.
WORD = 1  # a word for failure
MARKER = 2  # the way in which a tool flags one
RED = 4
PLACE = 8  # a place in the source, as in a stack frame or a linter's report
FRAME = 16  # such a place that does not start its line, as a linter's does
STEP_FAILED = 32  # a command or a step of a build ended badly
HARMLESS = 64  # a warning, or a count of no errors
PASSED = 128  # a test passed, whatever its name says
ORDINARY = 256  # a log record of a low level, whose place in the source is only where it was written

READ_WIDTH = 400  # characters of each line
# In a large log, a flood of lines with one group's words does not hide another's.
_FAILURE_WORDS = (
    "errors?|err",
    "fail|fails|failed|failures?|not ok",
    "exception|traceback|assertion|expected",
    "fatal|ftl|panic|panicked|critical|crit|severe|emerg",
    "abort|aborted|segmentation|segfault|killed|crashed|core dumped|out of memory|no space left",
    "cannot|could not|unable to|not found|no such|not recognized|undefined reference",
    "denied|refused|timed out",
)
_PLACE = r"\.[A-Za-z]{1,6}(?::\d|\(\d+,|\", line \d)"  # main.rs:4, app.ts(12,5), "cart.py", line 9
_PATTERNS = [
    *((WORD, rf"(?i)(?:^|[^a-z_/-])(?:{words})(?:[^a-z_/-]|$)") for words in _FAILURE_WORDS),  # but not on_error
    (WORD, r"[a-z](?:Error|Exception)\b"),
    (MARKER, r"(?:Exception|[Ee]rror(?:\[\w+\]| \w+\d)?):"),  # ValueError:, error[E0308]:, error TS2322:
    (MARKER, r"\b(?:ERROR|FAIL|FATAL|CRITICAL)|ERR!|\[error\]"),
    (MARKER, r"^[ \t]*(?:E |e: |not ok|\d+\) |[EF]\d{4} )"),  # how pytest, Kotlin, TAP, Mocha and glog start a failure
    (MARKER, "✕|✗|✘|✖|❌|●|\N{MULTIPLICATION SIGN} "),
    (WORD | MARKER, r'"(?:level|severity)": ?(?:"(?:error|fatal)"|[56]0\b)'),  # a JSON log record
    (PLACE, _PLACE),
    (FRAME, rf"[ \t]\S*{_PLACE}"),
    (PLACE, r"^[ \t]*\d+:\d+[ \t]"),  # line:column
    (STEP_FAILED, r"(?i)\bexit(?:ed)?(?: with)?(?: (?:exit )?(?:code|status|value))?:? \(?[1-9]\d{0,2}\b"),
    (STEP_FAILED, r"(?i)non-?zero (?:exit|code|status)|\] Error [1-9]"),
    (HARMLESS, r"(?i)\b(?:0|without) (?:error|fail)|\bno (?:errors|failures)"),
    (HARMLESS, r"(?i)(?:errors?|failures?|failed)[:=] ?0\b|\bwarn(?:ing)?\b"),
    (ORDINARY, r"""\b(?:INFO|DEBUG|TRACE)\b|level"?[:=] ?"?(?:info|debug)|^I\d{4} """),
    (PASSED, r"^[^\w\n]*(?:(?:OK|PASS|PASSED)\b|✓|✔|√)|\.\.\. ?(?:ok|OK|[Pp]assed)\b"),
    (PASSED, r"(?:[\w)\]] +PASSED|(?:: |s) OK)[^a-z\n]*(?:m?s\))?$"),  # at the end, but for a time or a share
    (PASSED, r"^[ \t]*(?:ok[ \t]|# Subtest: |=== (?:RUN|PAUSE|CONT) )"),  # in TAP and in Go
]


def signs_of(lines: Sequence[Line]) -> list[int]:
    """Return the signs that each line has."""
    starts = [encode(line.text[:READ_WIDTH]) for line in lines]
    ends = list(accumulate(len(start) + 1 for start in starts))
    signs = [RED if line.is_red else 0 for line in lines]
    for _, pattern, end in _scanner().scan(b"\n".join(starts)):
        signs[bisect_left(ends, end)] |= _PATTERNS[pattern][0]
    return [found & ~(PLACE | FRAME) if found & ORDINARY else found for found in signs]


def failure_patterns() -> list[bytes]:
    """Return the patterns by which a failure, or the end of a failed step, is found in a large log."""
    return [encode(pattern) for sign, pattern in _PATTERNS if sign & (WORD | MARKER | STEP_FAILED)]


@cache
def count_failure_signs(signs: int) -> int:
    """Return how many different signs of failure a line has: one if it mentions a failure, more if it reports one."""
    if signs & PASSED:
        return 0
    if signs & HARMLESS:
        return 1 if signs & MARKER else 0
    if signs & STEP_FAILED:  # it says that something failed, but seldom why
        return 1
    return (signs & (WORD | MARKER | RED | PLACE)).bit_count()


@cache
def _scanner() -> Scanner:
    return Scanner([encode(pattern) for _, pattern in _PATTERNS], hyperscan.HS_FLAG_MULTILINE, cached=True)
