"""Ranking the passages of a file for a query in plain words. There is no index to build or keep."""

from __future__ import annotations

import math
import re
from collections import Counter
from itertools import permutations
from typing import NamedTuple

import hyperscan

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.failures import shape
from praisonctx.artifacts.refs import Passage
from praisonctx.artifacts.retrieval import merge_adjacent_chunks, reciprocal_rank_fusion
from praisonctx.cancel import CancelToken
from praisonctx.errors import ArtifactError
from praisonctx.scanner import Scanner
from praisonctx.text import decode, encode

_PASSAGE = 400  # bytes
_MOST_TERMS = 12
_MOST_HITS = 3000  # for one term; past this it is common, and its count is estimated
_RERANKED = 300
_FILLER = frozenset(
    "a an and are as at be by did do does for from has have how i in is it its me of on or that the this to was "
    "were what when where which who why with".split()
)


def search(file: Lines, query: str, most: int = 5, cancel: CancelToken | None = None) -> list[Passage]:
    terms = _terms(query)
    cancel = cancel or CancelToken()
    found = _find(file, [_exactly(term) for term in terms], cancel)
    if missed := [
        at for at, term in enumerate(terms) if not found[at].places and 4 < len(term) < 30 and term.isascii()
    ]:
        for at, near in zip(missed, _find(file, [_nearly(terms[at]) for at in missed], cancel), strict=True):
            found[at] = near
    common = [term for term in found if term.common][:4]
    if len(common) > 1:  # each alone is everywhere, but together they may be rare
        found += _find(file, [_together([term.pattern for term in common])], cancel)
    weights = [math.log(1 + (file.size / _PASSAGE + 1) / (term.frequency + 0.5)) for term in found]
    scores: dict[int, float] = {}
    for term, weight in zip(found, weights, strict=True):
        for index in term.places:
            scores[index] = scores.get(index, 0) + weight
    texts = {
        index: _read(file, index) for index in sorted(sorted(scores), key=lambda index: -scores[index])[:_RERANKED]
    }
    matchers = [
        (re.compile(term.pattern, re.IGNORECASE), weight)
        for term, weight in zip(found[: len(terms)], weights, strict=False)
    ]
    chunks = [{"chunk_index": index} for index in _rank(texts, matchers)[:most]]
    spans = [
        (texts[chunk["chunk_indexes"][0]], texts[chunk["chunk_indexes"][-1]]) for chunk in merge_adjacent_chunks(chunks)
    ]
    return [Passage(file.number_at(first.start), decode(file.read(first.start, last.end))) for first, last in spans]


class _Term(NamedTuple):
    pattern: bytes
    places: set[int]  # the passages that hold it
    frequency: float
    common: bool


class _Text(NamedTuple):
    start: int
    end: int
    data: bytes


def _rank(texts: dict[int, _Text], matchers: list[tuple[re.Pattern[bytes], float]]) -> list[int]:
    """Fuse two views: how much of the query a passage holds, and how much its best line holds, if that line is rare."""

    def coverage(data: bytes) -> float:
        return sum(weight for matcher, weight in matchers if matcher.search(data))

    best = {index: max(text.data.split(b"\n"), key=coverage) for index, text in texts.items()}
    repeats = Counter(map(shape, best.values()))
    by_passage = sorted(texts, key=lambda index: (-coverage(texts[index].data), repeats[shape(best[index])]))
    by_line = sorted(by_passage, key=lambda index: -coverage(best[index]) / repeats[shape(best[index])] ** 0.05)
    return reciprocal_rank_fusion([by_line, by_passage])


def _terms(query: str) -> list[str]:
    words = re.findall(r"[^\W_]+", query[:2000].lower())
    if not words:
        raise ArtifactError("The query holds no words. To look for symbols, use grep.")
    telling = [word for word in words if word not in _FILLER] or words
    stems = (
        re.sub(r"(?<=[a-z]{4})(?:ations?|ions?|ures?|ing|ies|ied|ed|es|e|ly|y|s)$", "", word[:60]) for word in telling
    )
    return list(dict.fromkeys(stems))[:_MOST_TERMS]


def _exactly(term: str) -> bytes:
    if not term.isascii():  # the scanner ignores case only in ASCII
        return b"(?:%s)" % b"|".join(encode(spelling) for spelling in {term, term.title(), term.upper()})
    if term.isdigit():
        return rb"(?:\b|[a-z_])0*%s(?:\b|[a-z_])" % encode(term)
    return rb"\b%s\b" % encode(term) if len(term) < 3 else encode(term)


def _nearly(term: str) -> bytes:
    """One letter wrong, missing, extra or swapped."""
    edits = {f"{term[:at]}[a-z]{{0,2}}{term[at + 1 :]}" for at in range(1, len(term) - 1)}
    edits |= {term[:at] + term[at + 1] + term[at] + term[at + 2 :] for at in range(len(term) - 1)}
    return encode(f"(?:{'|'.join(sorted({*edits, term[:-1], term[1:]}))})")


def _together(patterns: list[bytes]) -> bytes:
    return b"|".join(rb"[^\n]*".join(order) for order in permutations(patterns))


def _find(file: Lines, patterns: list[bytes], cancel: CancelToken) -> list[_Term]:
    places: list[set[int]] = [set() for _ in patterns]
    reached: dict[int, int] = {}  # for a common term, how far into the file its hits were taken
    scanners = {at: Scanner([pattern], hyperscan.HS_FLAG_CASELESS) for at, pattern in enumerate(patterns)}
    for offset, data, _ in file.blocks():
        cancel.check()
        for at, scanner in list(scanners.items()):
            hits = scanner.scan(data, limit=_MOST_HITS * 10)
            places[at].update(max(offset + end - 2, 0) // _PASSAGE for _, _, end in hits)
            if len(places[at]) >= _MOST_HITS:
                reached[at] = offset + len(data)
                del scanners[at]
        if not scanners:
            break
    return [
        _Term(pattern, places[at], len(places[at]) * file.size / reached.get(at, file.size or 1), at in reached)
        for at, pattern in enumerate(patterns)
    ]


def _read(file: Lines, index: int) -> _Text:
    """A passage, widened to whole lines where they are short."""
    start, end = index * _PASSAGE, min((index + 1) * _PASSAGE, file.size)
    before, after = file.read(max(start - _PASSAGE, 0), start), file.read(end, end + _PASSAGE)
    start, end = start - len(before.rpartition(b"\n")[2]), end + len(after.partition(b"\n")[0])
    return _Text(start, end, file.read(start, end))
