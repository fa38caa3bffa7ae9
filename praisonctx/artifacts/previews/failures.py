"""Scoring how much a line of a log sounds like a failure, and finding such lines in a log too large to read."""

import math
import re
from collections import Counter
from functools import cache, partial

import hyperscan

from praisonctx.artifacts.lines import BLOCK, Lines
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.scanner import Scanner
from praisonctx.text import decode, encode, strip_escapes

MENTIONS_FAILURE = 1  # the score of a line with one strong sign of failure
_REPORTS_FAILURE = 2  # the score of a line with two

_STRONG_WORDS = frozenset(
    b"error errors err failed failure failures fail fails fatal panic panicked exception traceback critical "
    b"assertion aborted abort segmentation segfault killed crashed expected".split()
)
_WEAK_WORDS = frozenset(
    b"cannot could unable undefined unexpected invalid missing denied refused timeout timed actual got received "
    b"unknown unresolved not no assert mismatch wrong caused exited found violation problem problems failing".split()
)
_ERROR_MARKER = re.compile(
    r"(?:Exception|[Ee]rror(?:\[\w+\]| \w+\d)?):"  # ValueError:, error[E0308]:, error TS2322:
    r"|ERROR|FAIL|FATAL|CRITICAL"
    r"|^\s*(?:E |e: |not ok|\d+\) )"  # how pytest, Kotlin, TAP and Mocha start the line of a failure
    r"|[✗✘✖❌●]"
    r'|"(?:level|severity)": ?"(?:error|fatal)"'  # a JSON log record
)
_SOURCE_LOCATION = re.compile(
    r"\.[A-Za-z]{1,6}(?::\d|\(\d+,|\", line \d)"  # main.rs:4, app.ts(12,5), "cart.py", line 9
    r"|^\s*\d+:\d+\s"  # a linter's line:column
)
_HARMLESS = re.compile(
    r"\b(?:0|no) (?:error|fail)"  # 0 errors, no failures
    r"|(?:errors?|failures?|failed)[:=] ?0\b"  # errors: 0, failed=0
    r"|warning"
    r"|\.\.\. ?ok|\bpass(?:ed)?\b(?!.*fail)|[✓✔]"  # a test that passed, whatever its name says
    r"|^\s*(?:ok \d* |# subtest: |=== (?:run|pause|cont) |--- pass: )"  # the same, in TAP and in Go
)
_RED = re.compile(r"\x1b\[(?:\d+;)*[39]1(?:;\d+)*m")  # the terminal's code for red (31) or bright red (91)

# Hyperscan finds these in a large log, so that only the lines around them need a score.
_KEYWORDS = [
    rb"error[:\[ \]\"]",
    rb"Error\b",
    rb"ERROR|ERR!",
    rb"FAIL",
    rb"[Ff]ail(?:ed|ure)",
    rb"FATAL|[Ff]atal",
    rb"CRITICAL|PANIC|panic",
    rb"Exception",
    rb"Traceback",
    rb"Segmentation fault|Killed|[Oo]ut of memory",
    rb"not ok |undefined reference",
]
_MOST_HITS = 50_000  # in a whole log, shared equally among its blocks
_FEWEST_HITS_A_BLOCK = 8
_SHORTLIST_FACTOR = 20  # this many rare lines are scored for each one that is wanted

# The template of a line that holds a keyword, and the keyword's offset. A NamedTuple would slow the scan.
_KeywordHit = tuple[bytes, int]


def template_of(line: bytes) -> bytes:
    """Return the start of a line without its digits, so that lines that differ only in numbers are equal."""
    return line[:240].translate(None, b"0123456789")[:160]


def family_of(template: bytes) -> bytes:
    """Return the first few bytes of a template, which messages from the same source tend to share."""
    return template[:16]


def _word_byte(byte: int) -> int:
    """Return a letter in lower case, and a space for a byte that separates words."""
    character = bytes([byte])
    if character.isalpha():
        return ord(character.lower())
    if character in b"_-/":  # names such as on_error and src/error are not the word "error"
        return byte
    return ord(" ")


_TO_WORDS = bytes(map(_word_byte, range(256)))


def failure_score(line: bytes) -> float:
    """Return 0 for an ordinary line, 1 for one that mentions a failure, and more with each further sign."""
    text = decode(line[:400])
    is_red = False
    if "\x1b" in text:
        is_red = _RED.search(text) is not None
        text = strip_escapes(text)
    words = encode(text).translate(_TO_WORDS).split()

    score = 0.0
    if not _STRONG_WORDS.isdisjoint(words):
        score += 1
    if _ERROR_MARKER.search(text):
        score += 1
    if is_red:
        score += 0.8
    if _SOURCE_LOCATION.search(text):
        score += 0.7
    if not _WEAK_WORDS.isdisjoint(words):
        score += 0.3
    if score and _HARMLESS.search(text.lower()):
        score *= 0.15
    return score


def has_failure(file: Lines) -> bool:
    """Return whether some line reports a failure, rather than only mentioning one."""
    for offset in find_failures(file, most=5):
        nearby = file.read(max(offset - 60, 0), offset + 60)
        if any(failure_score(line) >= _REPORTS_FAILURE for line in nearby.split(b"\n")):
            return True
    return False


def find_failures(file: Lines, most: int) -> list[int]:
    """Return the offsets of the rarest and clearest failures, best first and one for each template."""
    hits = _keyword_hits(file)
    repeats = Counter(template for template, _ in hits)
    first_offset = dict(reversed(hits))  # reversed, so that an earlier hit overwrites a later one
    family_sizes = Counter(map(family_of, repeats))

    def commonness(template: bytes) -> int:
        return repeats[template] * family_sizes[family_of(template)]

    def rarest_then_latest(template: bytes) -> tuple[int, int]:
        return commonness(template), -first_offset[template]

    def importance(template: bytes) -> float:
        return failure_score(template) / math.pow(commonness(template), 0.5)

    shortlist = sorted(repeats, key=rarest_then_latest)[: most * _SHORTLIST_FACTOR]
    shortlist.sort(key=importance, reverse=True)
    return [first_offset[template] for template in shortlist[:most]]


def _keyword_hits(file: Lines) -> list[_KeywordHit]:
    """Return the places that hold a keyword. The two halves of the file are scanned at the same time."""
    most_a_block = max(_MOST_HITS * BLOCK // file.size, _FEWEST_HITS_A_BLOCK)
    middle = file.offset_of(file.count // 2 + 1)
    scans = [
        partial(_scan_range, file, 0, middle, most_a_block),
        partial(_scan_range, file, middle, file.size, most_a_block),
    ]
    first_half, second_half = in_parallel(scans, CancelToken())
    return first_half + second_half


def _scan_range(file: Lines, start: int, end: int, most_a_block: int) -> list[_KeywordHit]:
    hits = []
    for offset, data, _ in file.blocks(start, end):
        matches = _scanner(0).scan(data, limit=most_a_block)
        if len(matches) == most_a_block:  # one keyword may have used up the limit, so add the first hit of each
            matches += _scanner(hyperscan.HS_FLAG_SINGLEMATCH).scan(data)
        for _, _, match_end in matches:
            template = template_of(_line_around(data, match_end))
            hits.append((template, offset + match_end))
    return hits


def _line_around(data: bytes, at: int) -> bytes:
    """Return the line that holds this position, from at most 200 bytes before it to 100 after."""
    earliest = at - 200 if at > 200 else 0
    newline = data.rfind(b"\n", earliest, at)
    start = earliest if newline < 0 else newline + 1
    return data[start : at + 100].partition(b"\n")[0]


@cache
def _scanner(flags: int) -> Scanner:
    return Scanner(_KEYWORDS, flags, cached=True)
