"""Hiding secrets in text and in streams."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cache, cached_property

import hyperscan

from praisonctx.redaction.placeholders import redacted
from praisonctx.redaction.rules import KEY_FOOTER, KEY_HEADER, RULES, environment_secrets
from praisonctx.redaction.spans import AHEAD, BEHIND
from praisonctx.scanner import Scanner
from praisonctx.text import encode

_SHORTEST_LITERAL = 8
_LONGEST_LITERAL = 1024  # a longer value is matched piece by piece
_LITERAL = -1  # in place of a rule's number, for a secret whose value we know
_KEY_HEADER = re.compile(KEY_HEADER.encode())
_MARKS = {number: redacted(rule.kind).encode() for number, rule in enumerate(RULES)}
_MARKS[_LITERAL] = redacted("secret").encode()

# This allocates one large block and frees it at once, after which glibc stops handing smaller ones back to the system.
# Otherwise each piece of a stream is paged in afresh, which takes as long as scanning it.
bytes(8 * 2**20)


@cache
def _rule_scanner() -> Scanner:
    flags = [0 if rule.from_end else hyperscan.HS_FLAG_SOM_LEFTMOST for rule in RULES]
    return Scanner([rule.trigger.encode() for rule in RULES], flags, cached=True)


class Redactor:
    """Hides what the rules find, the given `secrets`, and the values of our own secret variables."""

    def __init__(self, secrets: Iterable[str] = (), enabled: bool = True) -> None:
        self.enabled = enabled
        self._secrets = list(secrets)
        self._environment = dict(os.environ)  # searched for secrets only when there is something to redact

    def stream(self) -> RedactingStream:
        """Return a redactor for input that arrives in pieces."""
        return RedactingStream(self)

    def data(self, data: bytes) -> bytes:
        """Return the bytes with their secrets hidden."""
        return self.stream().feed(data, final=True)

    def text(self, text: str) -> str:
        """Return the text with its secrets hidden."""
        return self.data(encode(text)).decode()

    def triggers(self, data: bytes) -> list[tuple[int, int, int]]:
        """Return the places to look at, as sorted `(start, rule number, end)`, with one for each start and rule."""
        ends = {}
        for start, rule, end in _rule_scanner().scan(data):
            if RULES[rule].from_end:
                start = end - 1
            ends[start, rule] = end
        if self._literal_scanner:
            for start, _, end in self._literal_scanner.scan(data):
                ends[start, _LITERAL] = end
        return sorted((start, rule, end) for (start, rule), end in ends.items())

    @cached_property
    def _literal_scanner(self) -> Scanner | None:
        """Return a scanner for the secrets whose values we know, or None if there are none."""
        patterns = []
        for spelling in _spellings([*self._secrets, *environment_secrets(self._environment)]):
            if not spelling.startswith(b"-----"):  # the header and footer of a private key are no secret
                patterns += _literal_patterns(spelling)
        if not patterns:
            return None
        return Scanner(patterns, hyperscan.HS_FLAG_SOM_LEFTMOST)


def _spellings(secrets: list[str]) -> set[bytes]:
    """Return each line of each secret, both as it is and as it would appear inside a JSON string."""
    spellings = set()
    for secret in secrets:
        for line in map(str.strip, secret.splitlines()):
            spellings.add(os.fsencode(line))
            spellings.add(os.fsencode(json.dumps(line)[1:-1]))
    return spellings


def _literal_patterns(value: bytes) -> list[bytes]:
    """Return patterns that match the value piece by piece, leaving out a piece that could match by chance."""
    patterns = []
    for at in range(0, len(value), _LONGEST_LITERAL):
        piece = value[at : at + _LONGEST_LITERAL]
        if len(piece) >= _SHORTEST_LITERAL:
            patterns.append(b"".join(b"\\x%02x" % byte for byte in piece))
    return patterns


class RedactingStream:
    """Redacts input that arrives in pieces, with the same result wherever it is cut.

    It holds back only what a rule may yet need.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = b""
        self._checked = 0  # triggers that start before this place in `_held` have been dealt with
        self._written = 0  # bytes before this place have been returned or hidden

    def feed(self, data: bytes, final: bool = False) -> bytes:
        """Take the next piece of input, and return as much redacted output as is certain. `final` returns it all."""
        if not self._redactor.enabled:
            return data
        data = self._held + data
        limit = len(data) if final else max(_safe_limit(data), self._checked)
        parts = self._hide_secrets(data, limit) if limit > self._checked else []
        parts.append(data[self._written : limit])

        # Keep what a rule may look back at, and move both places to match.
        dropped = max(limit - BEHIND, 0)
        self._held = data[dropped:]
        self._checked = limit - dropped
        self._written = max(self._written, limit) - dropped
        return b"".join(parts)

    def _hide_secrets(self, data: bytes, limit: int) -> list[bytes]:
        """Deal with the triggers before `limit`, and return the output up to the end of the last secret."""
        parts = []
        for start, rule, end in self._redactor.triggers(data):
            if not self._checked <= start < limit:
                continue
            if rule == _LITERAL:
                spans = [(start, end)]
            elif start < self._written:  # the trigger is inside a secret that is already hidden
                continue
            else:
                spans = RULES[rule].find(data, start)
            for secret_start, secret_end in spans:
                if secret_start >= self._written:  # secrets that overlap share one mark
                    parts += [data[self._written : secret_start], _MARKS[rule]]
                self._written = max(self._written, secret_end)
        return parts


def _safe_limit(data: bytes) -> int:
    """Return the place before which every trigger can be checked without more input."""
    recent = max(len(data) - AHEAD, 0)
    last_newline = data.rfind(b"\n", recent)
    limit = last_newline + 1 if last_newline >= 0 else recent
    for header in _KEY_HEADER.finditer(data, recent):
        if data.find(KEY_FOOTER, header.end()) < 0:  # the rest of this private key is yet to come
            return min(limit, header.start())
    return limit
