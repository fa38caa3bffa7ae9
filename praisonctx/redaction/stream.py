"""Hiding secrets in input that arrives in pieces."""

from praisonctx.redaction.bulk import Bulk, Hidden
from praisonctx.redaction.finder import SQLITE, Finder
from praisonctx.redaction.holding import safe_limit
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.placeholders import of_length
from praisonctx.redaction.spans import BEHIND

_PDF = b"%PDF-"  # binary, though it may start with no NUL


class RedactingStream:
    """Gives the same result wherever its input is cut, and holds back only what a rule may yet need.

    The exceptions are a secret that appears without its name some way before it appears with it, and `Bulk`.
    """

    def __init__(self, known: KnownSecrets | None, found: set[bytes] | None = None) -> None:
        """Without `known`, nothing is hidden. `found` collects the values of all that is."""
        self._finder = Finder(known) if known else None
        self._found = found
        self._bulk = Bulk()
        self._held = b""
        self._written = 0  # bytes before this place in `_held` have been returned or hidden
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
        return output

    def _hide(self, data: bytes, limit: int, finder: Finder) -> bytes:
        """Return the output up to `limit`, or up to the end of a secret that starts before it."""
        binary_from = 0 if self._is_binary or self._signature.startswith(_PDF) else data.find(b"\0")
        self._is_binary = 0 <= binary_from < limit
        parts: list[bytes] = []
        hidden: list[Hidden] = []
        written = self._written
        for start, end, kind, value in finder.secrets(data, is_database=self._signature == SQLITE):
            if end <= written or start >= limit:
                continue
            start = max(start, written)
            mark = finder.mark(value, kind)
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
