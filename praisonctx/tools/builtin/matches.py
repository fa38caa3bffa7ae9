"""Showing a search's matches: by file, under the definitions that hold them, and those that define something first."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from praisonctx.artifacts.kinds import LISTING
from praisonctx.artifacts.outline import looks_like_a_definition
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.source.definitions import Definition, definitions_in, enclosing
from praisonctx.source.languages import LARGEST_PARSED, language_of
from praisonctx.text import byte_size, clip, decode, plural
from praisonctx.tools.tool import ToolContext, ToolResponse

_ROW = r"(?m)^(.+?):(\d+):(\d+):(.*)"  # the path, the line's number, the match's column and the line
_MOST_BYTES_RANKED = 2**20  # of git's output
_MOST_BYTES_PARSED = 500_000  # of all files, though the first is parsed at any size
_ROOM = 5000  # bytes
_ROOM_WITH_CONTEXT = 12_000
_ROOM_FOR_THE_REST = 600
_AROUND_A_ROW = 10  # bytes, for its number and its share of the headings
_FEWEST_ROWS_OF_A_FILE = 3
_WIDEST_LINE = 240
_BEFORE_A_MATCH = 60  # characters of a wider line
_MOST_CONTEXT_LINES = 200
_OF_LESS_INTEREST = r"(?i)(?:^|[/_.-])(?:tests?|spec|docs?|examples?|vendor|dist|min|changelog)(?:[/_.-]|$)"
_CONSTANT = r"(?:export |const |let |var |pub |static )*\w+(?:: [^=]+)? = (?!require\()"


class _Match(NamedTuple):
    line: int
    column: int  # from 0
    text: str

    @property
    def may_define(self) -> bool:
        """Whether the match seems to be in the name that its line defines."""
        before = re.sub(r"^func \(.*?\)", "", self.text[: self.column])  # a method of Go has its receiver first
        if re.search(r"[(=]", before):
            return False
        return looks_like_a_definition(self.text[:_WIDEST_LINE]) or bool(re.match(_CONSTANT, self.text[:_WIDEST_LINE]))


def grouped(listing: str | ArtifactRef, title: str, folder: Path, around: int, context: ToolContext) -> ToolResponse:
    """Return the matches in git's redacted `listing`, with `around` lines on each side. If some are cut, store it."""
    files = _matches_by_file(listing)
    room = min(_ROOM_WITH_CONTEXT if around else _ROOM, context.allowance.sure_bytes * 2, context.allowance.max_bytes)
    room = max(room - _ROOM_FOR_THE_REST, room // 2)
    around = min(around, _MOST_CONTEXT_LINES)
    widths = [min(len(match.text), _WIDEST_LINE) for matches in files.values() for match in matches]
    usual_row = sum(widths) // max(len(widths), 1) + _AROUND_A_ROW
    most_of_a_file = _share_of_a_file(files, room // (usual_row * (1 + around)))
    reader = _Reader(folder, context)
    parts: list[str] = []
    left_out = {}
    for name, matches in files.items():
        chosen = sorted(matches, key=lambda match: not match.may_define)[:most_of_a_file] if room > 0 else []
        shown = 0
        for part, count in _parts_of(name, sorted(chosen), around, reader) if chosen else ():
            room -= byte_size(part) + 1
            if room > 0 or not parts:
                parts.append(part)
                shown += count
        if shown < len(matches):
            left_out[name] = len(matches) - shown
    ref = listing if isinstance(listing, ArtifactRef) else None
    if left_out or (ref and ref.size_bytes > _MOST_BYTES_RANKED):
        ref = ref or context.store.store(listing, ArtifactMetadata(tool_name=context.tool_name, mime_type=LISTING))
        counts = clip(", ".join(f"{name} ({count})" for name, count in left_out.items()), _ROOM_FOR_THE_REST - 100)
        title += f", all in artifact {ref.id}"
        parts.append(f"[More in {counts}]" if counts else "")
    response = context.paged(lambda size: clip("\n".join(parts), size - byte_size(title) - 1))
    response.header, response.artifact = title, ref
    return response


def _matches_by_file(listing: str | ArtifactRef) -> dict[str, list[_Match]]:
    """Return the files with a definition first, then other source, then tests and documents."""
    if isinstance(listing, ArtifactRef):
        with open(listing.path, "rb") as file:
            listing = decode(file.read(_MOST_BYTES_RANKED))
    files: dict[str, list[_Match]] = defaultdict(list)
    for name, line, column, text in re.findall(_ROW, listing):
        files[name].append(_Match(int(line), int(column) - 1, text.removesuffix("\r")))

    def rank(name: str) -> tuple[bool, bool]:
        language = language_of(name)
        is_source = language is not None and language.name != "markdown"
        defines = is_source and any(match.may_define for match in files[name])
        return not defines, not is_source or bool(re.search(_OF_LESS_INTEREST, name))

    return {name: files[name] for name in sorted(files, key=rank)}


def _share_of_a_file(files: dict[str, list[_Match]], rows: int) -> int:
    """Return how many matches one file may show, so that the others get their turn within this many rows."""
    counts = sorted(map(len, files.values()))
    for done, count in enumerate(counts):
        share = rows // (len(counts) - done)
        if count > share:
            return max(share, _FEWEST_ROWS_OF_A_FILE)
        rows -= count
    return max(counts, default=0)


class _Reader:
    """Reads the files that are shown, for as long as that stays quick."""

    def __init__(self, folder: Path, context: ToolContext) -> None:
        self._folder = folder
        self._context = context
        self._bytes_parsed = 0

    def read(self, name: str, needs_lines: bool) -> tuple[list[str], Sequence[Definition]]:
        """Return a file's redacted lines and its definitions. Either may be empty."""
        may_parse = self._bytes_parsed < _MOST_BYTES_PARSED and language_of(name) is not None
        data = b""
        if needs_lines or may_parse:
            with suppress(OSError), open(self._folder / name, "rb") as file:
                data = file.read(LARGEST_PARSED + 1)
        if not data or len(data) > LARGEST_PARSED:
            return [], ()
        text = decode(self._context.store.redactor.data(data))
        self._bytes_parsed += len(data) if may_parse else 0
        return text.removesuffix("\n").split("\n"), definitions_in(name, text) if may_parse else ()


def _parts_of(name: str, matches: list[_Match], around: int, reader: _Reader) -> list[tuple[str, int]]:
    """Return the text for each definition's matches, and their number. The first starts with the file's name."""
    lines, definitions = reader.read(name, needs_lines=around > 0)
    by_definition = groupby(matches, key=lambda match: enclosing(definitions, match.line))
    groups = [(definition, list(group)) for definition, group in by_definition]
    if not around:  # with context, the order of the file reads better
        groups.sort(key=lambda group: not group[1][0].may_define)
    matching = {match.line for match in matches}
    parts: list[tuple[str, int]] = []
    shown_to = 0
    for definition, group in groups:
        rows = [] if parts else [name if lines or not around else f"{name} (too large to give context)"]
        if definition and (definition.owners or definition.last > definition.first):
            rows.append(f"[{definition.full_name} {definition.first}-{definition.last}]")
        for match in group:
            if not around:
                rows.append(f"{match.line}:{_narrowed(match).strip()}")
                continue
            for number in range(max(match.line - around, shown_to + 1), match.line + around + 1):
                if number == match.line:
                    rows.append(f"{number}:{_narrowed(match)}")
                elif number in matching and number > match.line:
                    break
                elif number <= len(lines):
                    rows.append(f"{number}-{lines[number - 1][:_WIDEST_LINE].removesuffix('\r')}")
                shown_to = number
        parts.append(("\n".join(rows), len(group)))
    return parts


def _narrowed(match: _Match) -> str:
    """Return the line, or the part of a wide one that is around the match."""
    if len(match.text) <= _WIDEST_LINE:
        return match.text
    column = len(clip(match.text, match.column))
    start = max(min(column - _BEFORE_A_MATCH, len(match.text) - _WIDEST_LINE), 0)
    size = plural(len(match.text), "character")
    return f"{'...' if start else ''}{match.text[start : start + _WIDEST_LINE]}... [{size}]"
