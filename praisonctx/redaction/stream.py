"""Hiding secrets in input that arrives in pieces."""

from __future__ import annotations

import re

from praisonctx.redaction.bulk import BULK_AFTER, Bulk, Hidden
from praisonctx.redaction.disguises import Uncoloured, has_disguising_colours, has_utf_16, without_colours
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.placeholders import of_length
from praisonctx.redaction.places import awaits_name
from praisonctx.redaction.private_keys import may_be_key_line
from praisonctx.redaction.rules import RULES, Finding, find_by_rules
from praisonctx.redaction.spans import AHEAD, BEHIND

MOST_LEARNT = 2000  # from one input, so that a dump of secrets leaves room for others
_SAMPLE = 300  # of a piece's secrets, from which to learn how to hide the next in bulk
_KINDS = [*(rule.kind for rule in RULES), "secret"]
_KNOWN = len(RULES)  # in place of a rule's number, for a secret whose value we know
_SQLITE = b"SQLite format 3\0"
_NEXT_RECORD = 2  # in SQLite, this many bytes of the next record can look like the end of a secret
_PRINTABLE = re.compile(rb"[ -~]*")


class RedactingStream:
    """Gives the same result wherever its input is cut, and holds back only what a rule may yet need.

    The one exception is a secret that appears without its name some way before it appears with it.
    """

    def __init__(self, known: KnownSecrets | None, found: set[bytes] | None = None) -> None:
        """Without `known`, nothing is hidden. `found` collects the values of all that is."""
        self._known = known
        self._found = found
        self._learnt: set[bytes] = set()
        self._bulk = Bulk()
        self._count = 0
        self._held = b""
        self._written = 0  # bytes before this place in `_held` have been returned or hidden
        self._signature = b""
        self._is_binary = False  # and so offsets must not move

    def feed(self, data: bytes, final: bool = False) -> bytes:
        """Take the next piece of input, and return as much redacted output as is certain. `final` returns it all."""
        if self._known is None:
            return data
        self._signature += data[: len(_SQLITE) - len(self._signature)]
        data = self._held + self._bulk.hide(data)
        limit = len(data) if final else _safe_limit(data, self._written)
        if limit <= self._written:
            self._held = data
            return b""
        output = self._hide(data + b"\n" if final else data, limit, self._known)
        dropped = max(limit - BEHIND, 0)
        self._held = data[dropped:]
        self._written -= dropped
        return output

    def learn_from(self, data: bytes) -> None:
        """Get to know the secrets in some content that nobody is shown."""
        if self._known:
            self._find(data + b"\n", self._known)

    def _hide(self, data: bytes, limit: int, known: KnownSecrets) -> bytes:
        """Return the output up to `limit`, or up to the end of a secret that starts before it."""
        text_ends = 0 if self._is_binary or self._signature.startswith(b"%PDF-") else data.find(b"\0")
        self._is_binary = 0 <= text_ends < limit
        parts, hidden = [], []
        written = self._written
        for start, end, value, kind in self._secrets(data, known):
            if end <= written or start >= limit:
                continue
            if self._found is not None:
                self._found.add(value)
            mark = known.mark(value, kind, remember=value in self._learnt or len(self._learnt) < MOST_LEARNT)
            start = max(start, written)
            if 0 <= text_ends < end:
                mark = _at_equal_length(mark, data[start:end])
            parts += (data[written:start], mark)
            hidden.append(Hidden(start, end, kind, mark))
            written = end
        parts.append(data[written:limit])
        self._written = max(written, limit)
        self._count += len(hidden)
        if self._count > BULK_AFTER and text_ends < 0 and self._found is None:
            self._bulk.learn(data, hidden[-_SAMPLE:])
        return b"".join(parts)

    def _secrets(self, data: bytes, known: KnownSecrets) -> list[tuple[int, int, bytes, str]]:
        """Return each secret's start, end, value and kind, in order. Secrets that overlap become one."""
        findings = self._find(data, known)
        if has_disguising_colours(data):
            plain = Uncoloured(data)
            findings += [(*plain.original_span(start, end), rule) for start, end, rule in self._find(plain.data, known)]
        if is_wide := has_utf_16(data):
            for parity in (0, 1):  # the zeros are in every other byte, whichever comes first
                narrow = self._find(data[parity::2] + b"\n", known)
                findings += [(parity + 2 * start, parity + 2 * end - 1, rule) for start, end, rule in narrow]
        secrets = []
        for start, end, rule in _merged(findings):
            value = without_colours(data[start:end])
            secrets.append((start, end, value[::2] if is_wide and _is_wide(value) else value, _KINDS[rule]))
        return secrets

    def _find(self, data: bytes, known: KnownSecrets) -> list[Finding]:
        findings = find_by_rules(data)
        if self._signature == _SQLITE:
            findings = [(start, _end_of_field(data, start, end), rule) for start, end, rule in findings]
        for start, end, rule in sorted(findings, key=lambda finding: finding[2]):
            if len(self._learnt) >= MOST_LEARNT:
                break
            if (value := data[start:end]) not in self._learnt:
                self._learnt.add(value)
                if not _is_ordinary_word(value, data, findings):
                    known.learn(without_colours(value), _KINDS[rule])
        return findings + [(start, end, _KNOWN) for start, end in known.find(data)]


def _is_ordinary_word(value: bytes, data: bytes, findings: list[Finding]) -> bool:
    """Return whether a password is a word that the data also uses otherwise, as a project's own name often is."""
    if not value.replace(b"_", b"").replace(b"-", b"").isalpha() or not value.islower():
        return False
    return data.count(value) > len({start for start, end, _ in findings if data[start:end] == value})


def _merged(findings: list[Finding]) -> list[Finding]:
    merged: list[Finding] = []
    reached = 0
    for finding in sorted(findings):
        start, end, rule = finding
        if start >= reached and start < end:
            merged.append(finding)
            reached = end
        elif end > reached and merged:
            merged[-1] = (merged[-1][0], end, min(merged[-1][2], rule))
            reached = end
    return merged


def _end_of_field(data: bytes, start: int, end: int) -> int:
    """Return where a secret in a database surely ends. Records adjoin, and one changed byte of the next spoils it."""
    printable = _PRINTABLE.match(data, start)
    assert printable
    return min(end, printable.end() - _NEXT_RECORD)


def _is_wide(secret: bytes) -> bool:
    return secret[1:2] == b"\0" or secret[-2:-1] == b"\0"


def _at_equal_length(mark: bytes, secret: bytes) -> bytes:
    if not _is_wide(secret):
        return of_length(mark, len(secret))
    wide = bytearray(len(secret))
    wide[::2] = of_length(mark, len(wide[::2]))
    return bytes(wide)


def _safe_limit(data: bytes, written: int) -> int:
    """Return the place before which every secret can be found without more input."""
    recent = max(len(data) - AHEAD, 0)
    limit = data.rfind(b"\n", recent) + 1
    if not limit:  # we go on in long steps, so that small pieces of a huge line are not scanned over and over
        return recent if recent - written >= AHEAD else written
    # The last line of a key is short, and a name may come two lines after its value, so one line may lie between.
    end, is_last = limit, True
    while end > max(recent, written):
        start = max(data.rfind(b"\n", recent, end - 1) + 1, recent)
        line = data[start:end]
        if may_be_key_line(line) or awaits_name(line):
            limit = start
        elif not is_last or b"-----END" in line:
            break
        end, is_last = start, False
    return limit
