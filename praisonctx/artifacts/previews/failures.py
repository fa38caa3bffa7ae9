"""Finding the failures in a log that is too large to read."""

from collections import Counter
from functools import cache, partial

import hyperscan

from praisonctx.artifacts.lines import BLOCK, Lines
from praisonctx.artifacts.previews.cleaning import Cleaner
from praisonctx.artifacts.previews.relevance import failure_weight, family_of, shape_of, step_end_weight
from praisonctx.artifacts.previews.signs import count_failure_signs, failure_patterns, signs_of
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.scanner import Scanner

_MOST_HITS = 50_000  # in a whole log, shared equally among its blocks
_FEWEST_HITS_A_BLOCK = 8
_MOST_JUDGED = 800  # of the distinct lines that hold a keyword, the rarest
_SIGNS_OF_A_REPORT = 2  # a line with fewer only mentions a failure

# The bytes of a line up to a keyword's end, those after it, and the offset between. A NamedTuple would slow the scan.
_KeywordHit = tuple[bytes, bytes, int]
_BYTES_BEFORE_KEYWORD = 300
_BYTES_AFTER_KEYWORD = 100
_PHRASE_BYTES = 12  # on each side of a keyword's end


def template_of(line: bytes) -> bytes:
    """Return the start of a line without its digits. It is a quick stand-in for the shape of the cleaned line."""
    return line[: _BYTES_BEFORE_KEYWORD + _BYTES_AFTER_KEYWORD].translate(None, b"0123456789")


def has_failure(file: Lines) -> bool:
    """Return whether some line reports a failure, rather than only mentioning one."""
    return any(count_failure_signs(signs) >= _SIGNS_OF_A_REPORT for _, signs in _ranked(file, Cleaner(file)))


def find_failures(file: Lines, cleaner: Cleaner, most: int) -> list[int]:
    """Return the offsets of the rarest and clearest failures, best first and one for each template."""
    return [offset for offset, _ in _ranked(file, cleaner)[:most]]


def _ranked(file: Lines, cleaner: Cleaner) -> list[tuple[int, int]]:
    """Return the offset and the signs of the rarest lines that hold a keyword, best first."""
    rarest = _rarest(_keyword_hits(file))
    lines = [cleaner.clean(before + after) for (before, after, _), _ in rarest]
    family_sizes = Counter(family_of(shape_of(line.text)) for line in lines)
    weighed = []
    for ((_, _, offset), repeats), line, signs in zip(rarest, lines, signs_of(lines), strict=True):
        alike = repeats * family_sizes[family_of(shape_of(line.text))]
        weighed.append((failure_weight(signs, alike) + step_end_weight(signs, alike), offset, signs))
    return [(offset, signs) for _, offset, signs in sorted(weighed, reverse=True)]


def _rarest(hits: list[_KeywordHit]) -> list[tuple[_KeywordHit, int]]:
    """Return the first hit in each template, and how often the template occurs. Rare phrases come first."""
    repeats: Counter[bytes] = Counter()
    first_hits: dict[bytes, _KeywordHit] = {}
    for hit in hits:
        template = template_of(hit[0] + hit[1])
        repeats[template] += 1
        first_hits.setdefault(template, hit)
    phrases = {
        template: template_of(before[-_PHRASE_BYTES:] + after[:_PHRASE_BYTES])
        for template, (before, after, _) in first_hits.items()
    }
    phrase_counts = Counter(phrases.values())
    latest_first = reversed(first_hits)
    templates = sorted(latest_first, key=lambda template: repeats[template] * phrase_counts[phrases[template]])
    return [(first_hits[template], repeats[template]) for template in templates[:_MOST_JUDGED]]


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
    hits: list[_KeywordHit] = []
    for offset, data, _ in file.blocks(start, end):
        matches = _scanner(0).scan(data, limit=most_a_block)
        if len(matches) == most_a_block:  # one keyword may have used up the limit, so add the first hit of each
            matches += _scanner(hyperscan.HS_FLAG_SINGLEMATCH).scan(data)
        by_line: dict[int, _KeywordHit] = {}  # the last in each, since an earlier one may be in a job's name
        for end in sorted(end for _, _, end in matches):
            at = end - 1  # a match may end with its line's newline
            before = data[max(at - _BYTES_BEFORE_KEYWORD, 0) : at].rpartition(b"\n")[2]
            after = data[at : at + _BYTES_AFTER_KEYWORD].partition(b"\n")[0]
            by_line[at - len(before)] = (before, after, offset + at)
        hits += by_line.values()
    return hits


@cache
def _scanner(flags: int) -> Scanner:
    return Scanner(failure_patterns(), flags | hyperscan.HS_FLAG_MULTILINE, cached=True)
