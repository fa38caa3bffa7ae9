"""How much a line of a log sounds like a failure, and where such lines lie in a log too large to read."""

import re
from collections import Counter
from functools import cache, partial

import hyperscan

from praisonctx.artifacts.lines import BLOCK, Lines
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.scanner import Scanner
from praisonctx.text import decode, encode, strip_escapes

_STRONG = frozenset(
    b"error errors err failed failure failures fail fails fatal panic panicked exception traceback critical "
    b"assertion aborted abort segmentation segfault killed crashed expected".split()
)
_WEAK = frozenset(
    b"cannot could unable undefined unexpected invalid missing denied refused timeout timed actual got received "
    b"unknown unresolved not no assert mismatch wrong caused exited found violation problem problems failing".split()
)
_SHOUTED = re.compile(
    r"(?:Exception|[Ee]rror(?:\[\w+\]| \w+\d)?):|ERROR|FAIL|FATAL|CRITICAL|^\s*(?:E |e: |not ok|\d+\) )|[✗✘✖❌●]"
    r'|"(?:level|severity)": ?"(?:error|fatal)"'
)
_LOCATION = re.compile(r"\.[A-Za-z]{1,6}(?::\d|\(\d+,|\", line \d)|^\s*\d+:\d+\s")
_HARMLESS = re.compile(
    r"\b(?:0|no) (?:error|fail)|(?:errors?|failures?|failed)[:=] ?0\b|warning|\.\.\. ?ok|\bpass(?:ed)?\b(?!.*fail)|[✓✔]"
)
_RED = re.compile(r"\x1b\[(?:\d+;)*[39]1(?:;\d+)*m")
_TO_WORDS = bytes(byte | 32 if bytes([byte]).isalpha() else byte if byte in b"_-/" else 32 for byte in range(256))

_PATTERNS = [
    *(rb"error[:\[ \]\"]", rb"Error\b", rb"ERROR|ERR!", rb"FAIL", rb"[Ff]ail(?:ed|ure)", rb"FATAL|[Ff]atal"),
    *(rb"CRITICAL|PANIC|panic", rb"Exception", rb"Traceback", rb"Segmentation fault|Killed|[Oo]ut of memory"),
    rb"not ok |undefined reference",
]
_MOST_HITS = 50_000


def shape(line: bytes) -> bytes:
    """What lines that differ only in their numbers share."""
    return line[:240].translate(None, b"0123456789")[:160]


def signal(line: bytes) -> float:
    """0 for an ordinary line, 1 for one that names a failure, and more with each further sign."""
    text = decode(line[:400])
    red = False
    if "\x1b" in text:
        red, text = bool(_RED.search(text)), strip_escapes(text)
    words = encode(text).translate(_TO_WORDS).split()
    signs = (
        (not _STRONG.isdisjoint(words))
        + bool(_SHOUTED.search(text))
        + 0.8 * red
        + 0.7 * bool(_LOCATION.search(text))
        + 0.3 * (not _WEAK.isdisjoint(words))
    )
    return signs * 0.15 if signs and _HARMLESS.search(text.lower()) else signs


@cache
def _scanner(flags: int) -> Scanner:
    return Scanner(_PATTERNS, flags, cached=True)


def has_failure(file: Lines) -> bool:
    """Whether a line does more than mention one."""
    around = (file.read(max(at - 60, 0), at + 60) for at in rare_alarms(file, 5))
    return any(signal(line) >= 2 for text in around for line in text.split(b"\n"))


def rare_alarms(file: Lines, most: int) -> list[int]:
    """The offsets of the most telling alarms, one for each shape of line."""
    share = max(_MOST_HITS * BLOCK // file.size, 8)
    middle = file.offset_of(file.count // 2 + 1)
    halves = [partial(_alarms, file, start, end, share) for start, end in ((0, middle), (middle, file.size))]
    found = [alarm for half in in_parallel(halves, CancelToken()) for alarm in half]
    counts, places = Counter(key for key, _ in found), dict(reversed(found))
    families = Counter(key[:16] for key in counts)
    rarest = sorted(counts, key=lambda key: (counts[key] * families[key[:16]], -places[key]))[: most * 20]
    rarest.sort(key=lambda key: -signal(key) / (counts[key] * families[key[:16]]) ** 0.5)
    return [places[key] for key in rarest[:most]]


def _alarms(file: Lines, start: int, end: int, most_a_block: int) -> list[tuple[bytes, int]]:
    """The shape and the offset of each."""
    found = []
    for offset, data, _ in file.blocks(start, end):
        hits = _scanner(0).scan(data, limit=most_a_block)
        if len(hits) == most_a_block:  # a flood of one kind must not hide the other kinds
            hits += _scanner(hyperscan.HS_FLAG_SINGLEMATCH).scan(data)
        for _, _, at in hits:
            near = max(at - 200, 0)
            found.append(
                (shape(data[data.rfind(b"\n", near, at) + 1 or near : at + 100].partition(b"\n")[0]), offset + at)
            )
    return found
