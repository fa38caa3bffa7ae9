"""Finding any of a growing set of byte strings."""

from praisonctx.scanner import Scanner

_SCANNED_START = 64  # bytes of a literal; the rest is compared afterwards
# Compiling takes about as long as searching this many bytes for one literal: once, and again for each literal.
_COST_TO_COMPILE = 4_000_000
_COST_PER_LITERAL = 100_000


class Literals:
    """Searches for new literals one by one, and compiles them all once that has cost as much as compiling would."""

    def __init__(self) -> None:
        self._all: list[bytes] = []
        self._compiled: tuple[Scanner | None, int] = (None, 0)  # and how many literals it has
        self._searched = 0

    def __len__(self) -> int:
        return len(self._all)

    def add(self, literal: bytes) -> None:
        self._all.append(literal)

    def find(self, data: bytes) -> list[tuple[int, bytes]]:
        """Return where each literal starts, in no order."""
        scanner, compiled = self._compiled
        self._searched += len(data) * (len(self._all) - compiled)
        if self._searched > _COST_TO_COMPILE + _COST_PER_LITERAL * len(self._all):
            scanner, compiled = self._compile()
        found = []
        for _, number, end in scanner.scan(data) if scanner else ():
            literal = self._all[number]
            start = end - min(len(literal), _SCANNED_START)
            if data.startswith(literal, start):
                found.append((start, literal))
        for literal in self._all[compiled:]:
            start = data.find(literal)
            while start >= 0:
                found.append((start, literal))
                start = data.find(literal, start + len(literal))
        return found

    def _compile(self) -> tuple[Scanner, int]:
        patterns = [b"\\x" + literal[:_SCANNED_START].hex(" ").replace(" ", "\\x").encode() for literal in self._all]
        self._compiled = compiled = (Scanner(patterns), len(patterns))
        self._searched = 0
        return compiled
