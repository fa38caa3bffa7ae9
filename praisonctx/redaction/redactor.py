"""Hiding secrets in text and in streams."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cache, cached_property

import hyperscan

from praisonctx.redaction.placeholders import redacted
from praisonctx.redaction.rules import AHEAD, BEHIND, KEY_START, RULES, environment_secrets
from praisonctx.scanner import Scanner
from praisonctx.text import encode

_SHORTEST_LITERAL = 8
_LONGEST_LITERAL = 1024  # a longer value is matched piece by piece
_LITERAL = -1  # in place of a rule's number
_KEY_START = re.compile(KEY_START.encode())
_MARKS = {_LITERAL: redacted("secret").encode()} | {n: redacted(rule.kind).encode() for n, rule in enumerate(RULES)}

# Once glibc has freed one large block, it stops handing smaller ones back to the system. Else each piece of a
# stream is paged in afresh, which takes as long as scanning it.
bytes(8 * 2**20)


@cache
def _rule_scanner() -> Scanner:
    flags = [0 if rule.from_end else hyperscan.HS_FLAG_SOM_LEFTMOST for rule in RULES]
    return Scanner([rule.trigger.encode() for rule in RULES], flags, cached=True)


class Redactor:
    """Hides what the rules find, the given `secrets`, and the values of our own secret variables."""

    def __init__(self, secrets: Iterable[str] = (), enabled: bool = True) -> None:
        self.enabled = enabled
        self._secrets = [*secrets, *environment_secrets(os.environ)]

    def stream(self) -> RedactingStream:
        return RedactingStream(self)

    def data(self, data: bytes) -> bytes:
        return self.stream().feed(data, final=True)

    def text(self, text: str) -> str:
        return self.data(encode(text)).decode()

    def triggers(self, data: bytes) -> list[tuple[int, int, int]]:
        """`(start, rule, end)` in order, with one entry for each start and rule."""
        found = _rule_scanner().scan(data)
        hits = {(end - 1 if RULES[rule].from_end else start, rule): end for start, rule, end in found}
        if self._literal_scanner:
            hits |= {(start, _LITERAL): end for start, _, end in self._literal_scanner.scan(data)}
        return sorted((start, rule, end) for (start, rule), end in hits.items())

    @cached_property
    def _literal_scanner(self) -> Scanner | None:
        lines = {line.strip() for secret in self._secrets for line in secret.splitlines()}
        spellings = {os.fsencode(form) for line in lines for form in (line, json.dumps(line)[1:-1])}
        patterns = [
            b"".join(b"\\x%02x" % byte for byte in value[at : at + _LONGEST_LITERAL])
            for value in spellings
            for at in range(0, len(value) - _SHORTEST_LITERAL + 1, _LONGEST_LITERAL)
            if not value.startswith(b"-----")
        ]
        return Scanner(patterns, hyperscan.HS_FLAG_SOM_LEFTMOST) if patterns else None


class RedactingStream:
    """Gives the same bytes wherever its input is cut. It holds back only what a rule may yet need."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = b""
        self._judged = 0  # triggers that start before this place in `_held` have been dealt with
        self._given = 0  # bytes before this place have been given out or hidden

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if not self._redactor.enabled:
            return data
        data = self._held + data
        frontier = len(data) if final else max(_frontier(data), self._judged)
        parts = []
        for start, rule, end in self._redactor.triggers(data) if frontier > self._judged else ():
            if not self._judged <= start < frontier or (start < self._given and rule != _LITERAL):
                continue
            for first, last in [(start, end)] if rule == _LITERAL else RULES[rule].find(data, start):
                if first >= self._given:
                    parts += [data[self._given : first], _MARKS[rule]]
                self._given = max(self._given, last)
        parts.append(data[self._given : frontier])
        dropped = max(frontier - BEHIND, 0)
        self._held = data[dropped:]
        self._judged, self._given = frontier - dropped, max(self._given, frontier) - dropped
        return b"".join(parts)


def _frontier(data: bytes) -> int:
    """The place before which every trigger can be judged without more input."""
    recent = max(len(data) - AHEAD, 0)
    frontier = data.rfind(b"\n", recent) + 1 or recent
    for key in _KEY_START.finditer(data, recent):
        if data.find(b"-----END", key.end()) < 0:
            return min(frontier, key.start())
    return frontier
