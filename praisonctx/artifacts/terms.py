"""Turning a query in plain words into search terms, and terms into patterns."""

import re
from itertools import permutations

from praisonctx.errors import ArtifactError
from praisonctx.text import encode

_MOST_TERMS = 12
_STOP_WORDS = frozenset(
    "a an and are as at be by did do does for from has have how i in is it its me of on or that the this to was "
    "were what when where which who why with".split()
)
_WORD = r"[^\W_]+"  # letters and digits
_SUFFIX = r"(?<=[a-z]{4})(?:ations?|ions?|ures?|ing|ies|ied|ed|es|e|ly|y|s)$"  # an ending after four letters or more


def terms_of(query: str) -> list[str]:
    """Return the distinct stems of a query's words. Stop words are left out unless there is nothing else."""
    words = re.findall(_WORD, query[:2000].lower())
    if not words:
        raise ArtifactError("The query holds no words. To look for symbols, use grep.")
    keywords = [word for word in words if word not in _STOP_WORDS]
    if not keywords:
        keywords = words
    stems = [re.sub(_SUFFIX, "", word[:60]) for word in keywords]
    return list(dict.fromkeys(stems))[:_MOST_TERMS]


def exact_pattern(term: str) -> bytes:
    """Return a pattern for a term as it is spelled. A number or a very short word must not be part of a longer one."""
    if not term.isascii():  # the scanner ignores case only in ASCII
        spellings = {term, term.title(), term.upper()}
        return encode(f"(?:{'|'.join(spellings)})")
    if term.isdigit():
        edge = r"(?:\b|[a-z_])"
        return encode(f"{edge}0*{term}{edge}")
    if len(term) < 3:
        return encode(rf"\b{term}\b")
    return encode(term)


def allows_typo(term: str) -> bool:
    """Return whether a term suits `typo_pattern`. With one letter changed, a short word would match too much."""
    return term.isascii() and 4 < len(term) < 30


def typo_pattern(term: str) -> bytes:
    """Return a pattern for a term with one letter wrong, missing, extra or swapped."""
    edits = {term[:-1], term[1:]}
    for at in range(1, len(term) - 1):
        edits.add(term[:at] + "[a-z]{0,2}" + term[at + 1 :])
    for at in range(len(term) - 1):
        edits.add(term[:at] + term[at + 1] + term[at] + term[at + 2 :])
    return encode(f"(?:{'|'.join(sorted(edits))})")


def same_line_pattern(patterns: list[bytes]) -> bytes:
    """Return a pattern for a line that matches all of the patterns, in any order."""
    return b"|".join(rb"[^\n]*".join(order) for order in permutations(patterns))
