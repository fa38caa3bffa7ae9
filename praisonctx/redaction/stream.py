"""Hiding secrets in input that arrives in pieces."""

from copy import copy

from praisonctx.redaction.bulk import Bulk, Hidden
from praisonctx.redaction.finder import SQLITE, Finder, Secret
from praisonctx.redaction.holding import safe_limit
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.placeholders import of_length, untagged
from praisonctx.redaction.spans import BEHIND, Span
lazy from praisonctx.redaction.unfinished import start_of_cut_secret

_PDF = b"%PDF-"  # binary, though it may start with no NUL
_UNFINISHED = untagged("unfinished").encode()


class RedactingStream:
    """Gives the same result wherever its input is cut, and holds back only what a rule may yet need.

    The exceptions are a secret that appears without its name some way before it appears with it, and `Bulk`.
    """

    def __init__(self, known: KnownSecrets | None, found: set[bytes] | None = None) -> None:
        """Without `known`, nothing is hidden. `found` collects the values of all that is."""
        self._known = known
        self._finder = Finder(known) if known else None
        self._found = found
        self._bulk = Bulk()
        self._held = b""
        self._written = 0  # bytes before this place in `_held` have been returned or hidden
        self._cut_secrets: list[Span] = []  # places in `_held` that are to be hidden whatever follows
        self._signature = b""
        self._is_binary = False

    def feed(self, data: bytes, final: bool = False) -> bytes:
        """Take the next piece of input, and return as much redacted output as is certain. `final` returns it all."""
        if self._finder is None:
            return data
        self._signature += data[: len(SQLITE) - len(self._signature)]
        data = self._held + self._bulk.hide(data)
        limit = len(data) if final else safe_limit(data, self._written, len(self._held))
        if limit <= self._written:
            self._held = data
            return b""
        output = self._hide(data + b"\n" if final else data, limit, self._finder)
        dropped = max(limit - BEHIND, 0)
        self._held = data[dropped:]
        self._written -= dropped
        self._cut_secrets = [(start - dropped, end - dropped) for start, end in self._cut_secrets if end > limit]
        return output

    def peek(self) -> bytes:
        """Return what is held back as if the input ended here, but without the start of a secret that may go on.

        It stays held, so `feed` returns it again once it is certain.
        """
        if self._known is None or len(self._held) <= self._written:
            return b""
        return copy(self)._cut_off(self._known)

    def hide_cut_secret(self) -> None:
        """Hide for good what `peek` would hide now, since what follows may not be its true continuation."""
        if self._known and len(self._held) > self._written:
            self._note_cut_secret(self._known)
            Finder(self._known).secrets(self._held + b"\n")  # no more of it will come, so it is learnt as it stands

    def _cut_off(self, known: KnownSecrets) -> bytes:
        """End a copy of a stream. What may be only a part of a secret is not learnt as if it were the whole."""
        cut_secret = self._note_cut_secret(known)
        self._finder = Finder(known, may_learn=lambda value: value not in cut_secret)
        self._bulk = Bulk()
        return self.feed(b"", final=True)

    def _note_cut_secret(self, known: KnownSecrets) -> bytes:
        """Have the start of any secret at the end of the input hidden, and return it."""
        start, end = start_of_cut_secret(self._held, known), len(self._held)
        if start < end:
            self._cut_secrets = [*self._cut_secrets, (start, end)]  # a new list, since a copy shares the old one
        return self._held[start:]

    def _hide(self, data: bytes, limit: int, finder: Finder) -> bytes:
        """Return the output up to `limit`, or up to the end of a secret that starts before it."""
        binary_from = 0 if self._is_binary or self._signature.startswith(_PDF) else data.find(b"\0")
        self._is_binary = 0 <= binary_from < limit
        parts: list[bytes] = []
        hidden: list[Hidden] = []
        written = self._written
        secrets = finder.secrets(data, is_database=self._signature == SQLITE)
        if self._cut_secrets:
            cut_secrets = [(start, end, "", b"") for start, end in self._cut_secrets]
            secrets = sorted(cut_secrets + secrets, key=_earliest_and_longest)
        for start, end, kind, value in secrets:
            if end <= written or start >= limit:
                continue
            start = max(start, written)
            mark = finder.mark(value, kind) if kind else _UNFINISHED
            if 0 <= binary_from < end:  # offsets must not move
                mark = of_length(mark, data[start:end])
            parts += (data[written:start], mark)
            hidden.append(Hidden(start, end, kind, mark))
            written = end
            if self._found is not None:
                self._found.add(value)
        parts.append(data[written:limit])
        self._written = max(written, limit)
        if hidden and binary_from < 0 and self._found is None:
            self._bulk.learn(data, hidden)
        return b"".join(parts)


def _earliest_and_longest(secret: Secret) -> tuple[int, int]:
    start, end, _, _ = secret
    return start, -end
