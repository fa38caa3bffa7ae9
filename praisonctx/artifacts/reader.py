"""An artifact that is open for reading."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.progress import Progress, with_progress
from praisonctx.artifacts.refs import ArtifactRef, GrepMatch, Passage
from praisonctx.artifacts.writer import ORIGINAL, read_index
from praisonctx.errors import ArtifactError
lazy from praisonctx.artifacts.grep import Pattern
lazy from praisonctx.artifacts.pages import match_lines, passages_page
lazy from praisonctx.artifacts.previews.preview import preview, summarise
lazy from praisonctx.artifacts.search import search

_PIECE_BYTES = 2**20
_LONGEST_REPORT = 32_000  # bytes

LineRange = tuple[int, int]  # the first line and the last, counted from 1


class OpenArtifact(Lines):
    """Reads and searches an artifact without holding it in memory. `count` is its number of lines.

    The code for each kind of search loads when it is first used, so that `head` and `tail` start quickly.
    """

    def __init__(self, ref: ArtifactRef) -> None:
        super().__init__(ref.path, read_index(Path(ref.path)))
        self.ref = ref

    def head_range(self, lines: int) -> LineRange:
        """Return the range of its first `lines` lines."""
        require_count("lines", lines)
        return 1, min(lines, self.count)

    def tail_range(self, lines: int) -> LineRange:
        """Return the range of its last `lines` lines."""
        require_count("lines", lines)
        return max(self.count - lines + 1, 1), self.count

    def chunk_range(self, start_line: int, end_line: int | None = None) -> LineRange:
        """Return the range from `start_line` to `end_line`, or to its last line if that comes first."""
        require_range(start_line, end_line)
        return start_line, min(end_line or self.count, self.count)

    def pieces(
        self, start_line: int = 1, end_line: int | None = None, on_progress: Progress | None = None
    ) -> Iterator[bytes]:
        """Yield the exact bytes of a range of lines, or of them all."""
        start, end = self.span(start_line, self.count if end_line is None else end_line)
        pieces = (self.read(offset, min(offset + _PIECE_BYTES, end)) for offset in range(start, end, _PIECE_BYTES))
        return with_progress(pieces, on_progress)

    @property
    def exported_path(self) -> Path:
        """The file that it was unpacked from, if that was kept, or else its own."""
        original = Path(f"{self.ref.path}{ORIGINAL}")
        return original if original.exists() else Path(self.ref.path)

    def export(self, on_progress: Progress | None = None) -> Iterator[bytes]:
        """Yield the bytes that came in or, if a secret had to be hidden, the redacted content."""
        with self.exported_path.open("rb") as file:
            yield from with_progress(iter(lambda: file.read(_PIECE_BYTES), b""), on_progress)

    def preview(self) -> str:
        """Return what a model would see in its place."""
        return preview(self.ref, self)

    def toc(self) -> str:
        """Return its outline, with line numbers."""
        return summarise(self.ref, self, _LONGEST_REPORT)

    def grep(self, pattern: str, context_lines: int = 0, max_matches: int | None = None) -> Iterator[GrepMatch]:
        """Yield the lines that match an RE2 pattern."""
        require_count("context_lines", context_lines)
        require_count("max_matches", max_matches or 0)
        return islice(Pattern(pattern).matches(self, context_lines), max_matches)

    def grep_text(self, pattern: str, context_lines: int = 0, max_matches: int | None = None) -> Iterator[str]:
        """Yield the lines that match an RE2 pattern, as grep prints them."""
        return match_lines(self.grep(pattern, context_lines, max_matches))

    def search(self, query: str) -> list[Passage]:
        """Return the best passages for a query in plain words."""
        return search(self, query)

    def search_text(self, query: str) -> str:
        """Return the best passages for a query as one text, with each line numbered."""
        return passages_page(self.search(query), _LONGEST_REPORT)


def require_count(name: str, value: int) -> None:
    """Raise `ArtifactError` if the argument called `name` is negative."""
    if value < 0:
        raise ArtifactError(f"{name} cannot be negative; got {value}.")


def require_range(start_line: int, end_line: int | None) -> None:
    """Raise `ArtifactError` if the range starts before line 1, or ends before it starts."""
    if start_line < 1:
        raise ArtifactError(f"Lines count from 1; got {start_line}.")
    if end_line is not None and end_line < start_line:
        raise ArtifactError(f"The range ends at line {end_line}, before its start at line {start_line}.")
