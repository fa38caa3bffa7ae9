"""Hiding secrets in bulk, once an input has shown itself to be full of them.

The rules take some microseconds for each secret. In a dump of a million, nearly all repeat one value, one form or
one field, and a plain substitution hides those many times faster. What it misses is still left to the rules.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from praisonctx.redaction.names import KEY_NAME, PASSWORD_NAME
from praisonctx.redaction.placeholders import untagged
from praisonctx.redaction.values import is_random

_BULK_AFTER = 2000  # secrets in one input
_SAMPLE = 300  # of a piece's secrets, from which we learn
_OFTEN = 20  # times in one piece of input
_MOST_SUBSTITUTIONS = 12
_FIELD = rf"""(?:{PASSWORD_NAME}|{KEY_NAME})[\\"']*[ :=>]+[\\"']*\Z""".encode()
_LONGEST_FIELD = 48
_PREFIX = rb"[A-Za-z]{2,12}[_-]|[A-Z]{4}|eyJ"
_FOUND_BY_CONTEXT = ("secret", "password", "auth", "cookie")  # a prefix that these share proves nothing


class Hidden(NamedTuple):
    """A secret that the rules have found."""

    start: int
    end: int
    kind: str
    mark: bytes


class Bulk:
    """Learns substitutions from what the rules find. Only a repeated value keeps the tag in its placeholder."""

    def __init__(self) -> None:
        self._count = 0
        self._values: dict[bytes, bytes] = {}
        self._patterns: dict[bytes, bytes] = {}

    def hide(self, data: bytes) -> bytes:
        for value, mark in self._values.items():
            data = data.replace(value, mark)
        for pattern, replacement in self._patterns.items():
            data = re.sub(pattern, replacement, data)
        return data

    def learn(self, data: bytes, secrets: list[Hidden]) -> None:
        """Take in the secrets of one piece."""
        self._count += len(secrets)
        if self._count < _BULK_AFTER or len(self._values) + len(self._patterns) >= _MOST_SUBSTITUTIONS:
            return
        groups: dict[tuple[bytes, bytes], list[Hidden]] = defaultdict(list)
        for secret in secrets[-_SAMPLE:]:
            field = re.compile(_FIELD).search(data, max(secret.start - _LONGEST_FIELD, 0), secret.start)
            if field:
                groups[field[0], b""].append(secret)
            elif secret.kind not in _FOUND_BY_CONTEXT and (
                prefix := re.match(_PREFIX, data[secret.start : secret.end])
            ):
                groups[b"", prefix[0]].append(secret)
            elif is_random(data[secret.start : secret.end]):
                groups[b"", data[secret.start : secret.end]].append(secret)
        for (field_text, prefix_text), group in groups.items():
            if len(group) >= _OFTEN:
                self._add(field_text, prefix_text, group, data)

    def _add(self, field: bytes, prefix: bytes, group: list[Hidden], data: bytes) -> None:
        values = {data[secret.start : secret.end] for secret in group}
        endings = {data[secret.end : secret.end + 1] for secret in group}
        if len(values) == 1 and not field:
            self._values[values.pop()] = group[0].mark
        elif len(endings) == 1:
            # It must end as these do, so that neither a longer secret nor one that the piece cuts is half hidden.
            ending = rb"(?=%s)" % re.escape(endings.pop())
            mark = group[0].mark if len(values) == 1 else untagged(group[0].kind).encode()
            self._patterns[_pattern_for(field, prefix, values) + ending] = _literal(field + mark)


def _pattern_for(field: bytes, prefix: bytes, values: set[bytes]) -> bytes:
    """Return a pattern for these values after their field, and for others with the same characters and length."""
    start = re.escape(field + prefix)
    if len(values) == 1:
        return re.escape(field + values.pop())
    if prefix:  # written after it, since a pattern that starts with plain text is searched far more quickly
        start += rb"(?<![\w-]%s)" % re.escape(prefix)
    punctuation = re.sub(rb"[A-Za-z0-9]", b"", bytes(sorted(set(b"".join(values)))))
    shortest = min(map(len, values)) - len(prefix)
    return rb"%s(?!\[REDACTED)[A-Za-z0-9%s]{%d,}+" % (start, re.escape(punctuation), shortest)


def _literal(replacement: bytes) -> bytes:
    return replacement.replace(b"\\", b"\\\\")
