"""Finding all the secrets in a piece of input: by the rules, by their known values, and through disguises."""

import re
from collections.abc import Callable

from praisonctx.redaction import disguises
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.names import KEY_WORDS, PASSWORD_WORDS
from praisonctx.redaction.spans import Finding
lazy from praisonctx.redaction.rules import find_by_rules

SQLITE = b"SQLite format 3\0"
MOST_LEARNT = 2000  # from one input, so that a dump of secrets leaves room for others
_NEXT_RECORD = 2  # in SQLite, this many bytes of the next record can look like the end of a secret
_PRINTABLE = rb"[ -~]*"
_LONGEST_PLACEHOLDER = 50
_LAST_RANK = 10**6

# Most prompts and short outputs have none of these, and then the rules need not even be loaded.
_SHORT = 2000
_WORDS_OF_ANY_RULE = (*PASSWORD_WORDS, *KEY_WORDS, b"cookie", b"identified", b"login", b"secure", b"snmp", b"mnemonic")
_SIGNS_OF_ANY_RULE = (
    rb"""@|:[\d*]+:| -[A-Za-z-]|-----|\w\([^)]*["']|net user|rabbitmq"""  # an address, an option, a key or a call,
    rb"|(?<!\S)(?=\S{12})\S*(?:\d|[A-Za-z][A-Z]|[a-z]{16})"  # or a long word that is not plain
)

Secret = tuple[int, int, str, bytes]  # its start, its end, its kind, and its value without any disguise


class Finder:
    """Serves one input. What the rules find in it becomes known, up to `MOST_LEARNT` values that it `may_learn`."""

    def __init__(self, known: KnownSecrets, may_learn: Callable[[bytes], bool] = lambda value: True) -> None:
        self._known = known
        self._may_learn = may_learn
        self._learnt: set[bytes] = set()

    def secrets(self, data: bytes, is_database: bool = False) -> list[Secret]:
        """Return the secrets in order. Those that overlap become one."""
        findings = self._find(data, is_database)
        if coloured := disguises.coloured_stretches(data):
            plain = disguises.Uncoloured(data, coloured)
            for start, end, rank, kind in self._find(plain.data):
                findings.append((*plain.original_span(start, end), rank, kind))
        if has_utf_16 := disguises.has_utf_16(data):
            for parity in (0, 1):  # the zeros are in every other byte, whichever comes first
                for start, end, rank, kind in self._find(data[parity::2] + b"\n"):
                    findings.append((parity + 2 * start, parity + 2 * end - 1, rank, kind))
        undisguised = disguises.undisguised if coloured or has_utf_16 else bytes
        return [(start, end, kind, undisguised(data[start:end])) for start, end, _, kind in _merged(findings)]

    def mark(self, value: bytes, kind: str) -> bytes:
        return self._known.mark(value, kind, remember=len(self._learnt) < MOST_LEARNT or value in self._learnt)

    def _find(self, data: bytes, is_database: bool = False) -> list[Finding]:
        findings = _by_rules(data)
        if findings and b"[REDACTED" in data:  # a result is often redacted twice
            findings = [finding for finding in findings if not _touches_placeholder(data, *finding[:2])]
        if is_database:
            findings = [(start, _end_in_database(data, start, end), rank, kind) for start, end, rank, kind in findings]
        if len(self._learnt) < MOST_LEARNT:
            self._learn(data, findings)
        return findings + [(start, end, _LAST_RANK, "secret") for start, end in self._known.find(data)]

    def _learn(self, data: bytes, findings: list[Finding]) -> None:
        places: dict[bytes, set[int]] = {}
        kinds: dict[bytes, str] = {}
        for start, end, _, kind in sorted(findings):
            places.setdefault(data[start:end], set()).add(start)
            kinds.setdefault(data[start:end], kind)
        for value in [value for value in places if value not in self._learnt][: MOST_LEARNT - len(self._learnt)]:
            self._learnt.add(value)
            # A password may be a word that the data also uses otherwise, as a project's own name often is.
            is_ordinary_word = not re.search(rb"\d", value) and data.count(value) > len(places[value])
            if not is_ordinary_word and self._may_learn(value):
                self._known.learn(disguises.undisguised(value), kinds[value])


def is_plain(data: bytes) -> bool:
    """Return whether the data is short, and has nothing that any rule looks for."""
    if len(data) > _SHORT:
        return False
    small = data.lower()
    return not any(word in small for word in _WORDS_OF_ANY_RULE) and not re.search(_SIGNS_OF_ANY_RULE, data)


def _by_rules(data: bytes) -> list[Finding]:
    if is_plain(data):
        return []
    return find_by_rules(data)


def _touches_placeholder(data: bytes, start: int, end: int) -> bool:
    opening = data.rfind(b"[REDACTED", max(start - _LONGEST_PLACEHOLDER, 0), end)
    return opening >= 0 and data.find(b"]", opening, opening + _LONGEST_PLACEHOLDER) >= start


def _merged(findings: list[Finding]) -> list[Finding]:
    merged: list[Finding] = []
    reached = 0
    for finding in sorted(findings):
        start, end = finding[:2]
        if reached <= start < end:
            merged.append(finding)
            reached = end
        elif start < reached < end:
            first_start, _, rank, kind = merged[-1]
            merged[-1] = (first_start, end, rank, kind)
            reached = end
    return merged


def _end_in_database(data: bytes, start: int, end: int) -> int:
    """Return where a secret surely ends. Records adjoin, and one changed byte of the next would spoil it."""
    printable = re.compile(_PRINTABLE).match(data, start)
    assert printable
    return min(end, printable.end() - _NEXT_RECORD)
