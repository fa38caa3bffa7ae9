"""Ranking the passages of a file for a query in plain words. There is no index to build or keep.

A passage is a fixed number of bytes, and is known by its index. One scan finds the passages that hold each term;
the most promising of them are then read and ranked more carefully.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

import hyperscan

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.failures import template_of
from praisonctx.artifacts.refs import Passage
from praisonctx.artifacts.retrieval import merge_adjacent_chunks, reciprocal_rank_fusion
from praisonctx.artifacts.terms import allows_typo, exact_pattern, same_line_pattern, terms_of, typo_pattern
from praisonctx.cancel import CancelToken
from praisonctx.scanner import Scanner
from praisonctx.text import decode

_PASSAGE_BYTES = 400
_COMMON_FROM = 3000  # a term in this many passages is common: its scan stops, and its count is estimated
_MOST_HITS_A_BLOCK = 30_000
_MOST_COMBINED_TERMS = 4  # their pattern lists every order of them
_MOST_RERANKED = 300
_REPEAT_PENALTY = 0.05  # a line's score is divided by the number of lines like it, raised to this power


class _Occurrences:
    """The passages of a file in which one pattern has been found."""

    def __init__(self, pattern: bytes) -> None:
        self.pattern = pattern
        self.passages: set[int] = set()
        self._scanner = Scanner([pattern], hyperscan.HS_FLAG_CASELESS)
        self._bytes_scanned = 0

    @property
    def is_common(self) -> bool:
        return len(self.passages) >= _COMMON_FROM

    def scan(self, offset: int, data: bytes) -> None:
        """Add the passages that match in the next block of the file."""
        for _, _, end in self._scanner.scan(data, limit=_MOST_HITS_A_BLOCK):
            inside_match = max(offset + end - 2, 0)  # a match's last byte may be the one after the term
            self.passages.add(inside_match // _PASSAGE_BYTES)
        self._bytes_scanned = offset + len(data)

    def weight(self, file: Lines) -> float:
        """Return the pattern's inverse document frequency: the fewer passages hold it, the more it weighs."""
        matching: float = len(self.passages)
        if self.is_common:
            matching = matching * file.size / self._bytes_scanned
        total = file.size / _PASSAGE_BYTES + 1
        return math.log(1 + total / (matching + 0.5))


class _Text(NamedTuple):
    """Holds a passage's bytes, and the offsets in the file at which they start and end."""

    start: int
    end: int
    data: bytes


def search(file: Lines, query: str, most: int = 5, cancel: CancelToken | None = None) -> list[Passage]:
    """Return the `most` passages that best match a query, best first. Neighbouring passages are joined."""
    cancel = cancel or CancelToken()
    terms = _find_terms(file, terms_of(query), cancel)
    combined = _find_common_terms_together(file, terms, cancel)
    texts = {index: _read_passage(file, index) for index in _shortlist(file, terms + combined)}
    best = _rerank(file, texts, terms)[:most]

    passages = []
    for chunk in merge_adjacent_chunks({"chunk_index": index} for index in best):
        indexes = chunk["chunk_indexes"]
        start = texts[indexes[0]].start
        end = texts[indexes[-1]].end
        passages.append(Passage(file.number_at(start), decode(file.read(start, end))))
    return passages


def _find_terms(file: Lines, terms: list[str], cancel: CancelToken) -> list[_Occurrences]:
    """Return where each term occurs. One that occurs nowhere is looked for again, allowing for a typo."""
    found = {term: _Occurrences(exact_pattern(term)) for term in terms}
    _scan(file, list(found.values()), cancel)

    missing = [term for term in terms if not found[term].passages and allows_typo(term)]
    if missing:
        retried = {term: _Occurrences(typo_pattern(term)) for term in missing}
        _scan(file, list(retried.values()), cancel)
        found.update(retried)
    return list(found.values())


def _find_common_terms_together(file: Lines, terms: list[_Occurrences], cancel: CancelToken) -> list[_Occurrences]:
    """Return where the common terms share a line, if there are several. That may be rare though each one is not."""
    common = [term.pattern for term in terms if term.is_common]
    if len(common) < 2:
        return []
    together = _Occurrences(same_line_pattern(common[:_MOST_COMBINED_TERMS]))
    _scan(file, [together], cancel)
    return [together]


def _scan(file: Lines, terms: list[_Occurrences], cancel: CancelToken) -> None:
    """Look for all the terms in one pass over the file, giving up on each when it proves common."""
    for offset, data, _ in file.blocks():
        cancel.check()
        for term in terms:
            term.scan(offset, data)
        terms = [term for term in terms if not term.is_common]
        if not terms:
            break


def _shortlist(file: Lines, terms: list[_Occurrences]) -> list[int]:
    """Return the passages whose terms weigh the most. Of equal passages, the earlier comes first."""
    scores: dict[int, float] = {}
    for term in terms:
        weight = term.weight(file)
        for index in term.passages:
            scores[index] = scores.get(index, 0) + weight
    in_file_order = sorted(scores)
    return sorted(in_file_order, key=lambda index: -scores[index])[:_MOST_RERANKED]


def _rerank(file: Lines, texts: dict[int, _Text], terms: list[_Occurrences]) -> list[int]:
    """Return the passages, best first, by how much of the query each holds in all and in its best line."""
    weighted_patterns = [(re.compile(term.pattern, re.IGNORECASE), term.weight(file)) for term in terms]

    def coverage(data: bytes) -> float:
        return sum(weight for pattern, weight in weighted_patterns if pattern.search(data))

    best_lines = {index: max(text.data.split(b"\n"), key=coverage) for index, text in texts.items()}
    template_counts = Counter(map(template_of, best_lines.values()))
    repeats = {index: template_counts[template_of(line)] for index, line in best_lines.items()}

    def fullest_then_rarest(index: int) -> tuple[float, int]:
        return -coverage(texts[index].data), repeats[index]

    def line_score(index: int) -> float:
        return coverage(best_lines[index]) / math.pow(repeats[index], _REPEAT_PENALTY)

    by_passage = sorted(texts, key=fullest_then_rarest)
    by_line = sorted(by_passage, key=line_score, reverse=True)
    return reciprocal_rank_fusion([by_line, by_passage])


def _read_passage(file: Lines, index: int) -> _Text:
    """Return a passage, widened to whole lines where they are short."""
    start = index * _PASSAGE_BYTES
    end = min(start + _PASSAGE_BYTES, file.size)
    before = file.read(max(start - _PASSAGE_BYTES, 0), start)
    after = file.read(end, end + _PASSAGE_BYTES)
    start -= len(before.rpartition(b"\n")[2])
    end += len(after.partition(b"\n")[0])
    return _Text(start, end, file.read(start, end))
