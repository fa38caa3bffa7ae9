"""Showing a search's matches: by file, under the definitions that hold them, and those that define something first."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from praisonctx.artifacts.kinds import LISTING
from praisonctx.artifacts.outline import looks_like_a_definition
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.source.definitions import Definition, definitions_in, enclosing
from praisonctx.source.languages import LARGEST_PARSED, language_of
from praisonctx.text import byte_size, clip, decode, plural
from praisonctx.tools.tool import ToolContext, ToolResponse
from praisonctx.workspace.git import unquoted

_ROW = r"(?m)^(.+?):(\d+):(\d+):(.*)"  # the path, the line's number, the match's column and the line
_MOST_BYTES_RANKED = 2**20  # of git's output
_MOST_MATCHES_RANKED = 300  # of one file
_MOST_BYTES_PARSED = 300_000  # of all files, though the first is parsed at any size
_MOST_FILES_SHOWN = 60
_ROOM = 2200  # bytes
_ROOM_FOR_EACH_CONTEXT_LINE = 400
_ROOM_FOR_THE_REST = 300  # in which the files with more matches are named
_OVERRUN = 800  # bytes that are allowed beyond the room, since the shares are only estimates
_AROUND_A_ROW = 8  # bytes, for its number
_AROUND_A_GROUP = 30  # bytes, for its heading
_WIDEST_LINE = 200
_BEFORE_A_MATCH = 60  # characters of a wider line
_MOST_CONTEXT_LINES = 200
_OF_LESS_INTEREST = r"(?i)(?:^|[/_.-])(?:tests?|spec|docs?|examples?|vendor|dist|min|changelog)(?:[/_.-]|$)"
_CONSTANT = r"(?:export |const |let |var |pub |static )*\w+(?:: [^=]+)? = (?!require\()"
_COMMENT = r"\s*(?:#|//|/?\*|:\w)"


class _Match(NamedTuple):
    line: int
    column: int  # from 0
    text: str

    @property
    def may_define(self) -> bool:
        """Whether the match seems to be in the name that its line defines."""
        line = self.text[:_WIDEST_LINE]
        before = re.sub(r"^func \(.*?\)", "", line[: self.column])  # a method of Go has its receiver first
        return not re.search(r"[(=]", before) and (looks_like_a_definition(line) or bool(re.match(_CONSTANT, line)))


class _Group(NamedTuple):
    """Neighbouring matches in one definition, or outside any. `lines` are the file's, if context is wanted."""

    file: str
    definition: Definition | None
    matches: list[_Match]
    lines: list[str]


def grouped(listing: str | ArtifactRef, title: str, folder: Path, around: int, context: ToolContext) -> ToolResponse:
    """Return the matches in git's redacted `listing`, with `around` lines on each side. If some are cut, store it."""
    around = min(around, _MOST_CONTEXT_LINES)
    room = min(_ROOM + around * _ROOM_FOR_EACH_CONTEXT_LINE, context.allowance.sure_bytes)
    files = _matches_by_file(listing)
    reader = _Reader(folder, context, needs_lines=around > 0)
    page = _Page(around, room)
    ranks = {name: _rank(name, matches) for name, matches in files.items()}
    best = sorted(files, key=ranks.__getitem__)[:_MOST_FILES_SHOWN]
    for _, names in groupby(best, key=lambda name: all(ranks[name])):  # tests and documents get what room is left
        if page.room > 0:
            groups = (group for name in names for group in reader.groups(name, files[name][:_MOST_MATCHES_RANKED]))
            most_that_fit = (page.room + _OVERRUN) // _AROUND_A_GROUP  # no further file need be read
            page.add(_thinned(list(islice(groups, most_that_fit)), page))

    left_out = Counter({name: len(matches) for name, matches in files.items()}) - page.counts
    ref = listing if isinstance(listing, ArtifactRef) else None
    if left_out or (ref and ref.size_bytes > _MOST_BYTES_RANKED):
        ref = ref or context.store.store(listing, ArtifactMetadata(tool_name=context.tool_name, mime_type=LISTING))
        title += f", all in artifact {ref.id}"
        page.rows.append(_rest(left_out))
    response = context.paged(lambda size: clip("\n".join(page.rows), size - byte_size(title) - 1))
    response.header, response.artifact = title, ref
    return response


def _rank(name: str, matches: list[_Match]) -> tuple[bool, bool]:
    """Return a key that sorts the files with a definition first, then other source, then tests and documents."""
    language = language_of(name)
    is_source = language is not None and language.name != "markdown"
    defines = is_source and any(match.may_define for match in matches[:_MOST_MATCHES_RANKED])
    return not defines, not is_source or bool(re.search(_OF_LESS_INTEREST, name))


def _matches_by_file(listing: str | ArtifactRef) -> dict[str, list[_Match]]:
    if isinstance(listing, ArtifactRef):
        with open(listing.path, "rb") as file:
            listing = decode(file.read(_MOST_BYTES_RANKED))
    files: dict[str, list[_Match]] = defaultdict(list)
    for name, line, column, text in re.findall(_ROW, listing):
        files[name].append(_Match(int(line), int(column) - 1, text.removesuffix("\r")))
    return files


class _Reader:
    """Reads the files that are shown, for as long as that stays quick."""

    def __init__(self, folder: Path, context: ToolContext, needs_lines: bool) -> None:
        self._folder = folder
        self._context = context
        self._needs_lines = needs_lines
        self._bytes_parsed = 0

    def groups(self, name: str, matches: list[_Match]) -> list[_Group]:
        lines, definitions = self._read(name)
        by_definition = groupby(matches, key=lambda match: enclosing(definitions, match.line))
        groups = [_Group(name, definition, list(inside), lines) for definition, inside in by_definition]
        if not self._needs_lines:  # with context, the order of the file reads better
            groups.sort(key=lambda group: not group.matches[0].may_define)
        return groups

    def _read(self, name: str) -> tuple[list[str], Sequence[Definition]]:
        """Return a file's redacted lines and its definitions. Either may be empty."""
        may_parse = self._bytes_parsed < _MOST_BYTES_PARSED and language_of(name) is not None
        data = b""
        if self._needs_lines or may_parse:
            with suppress(OSError), open(self._folder / unquoted(name), "rb") as file:
                data = file.read(LARGEST_PARSED + 1)
        if not data or len(data) > LARGEST_PARSED:
            return [], ()
        text = decode(self._context.store.redactor.data(data))
        self._bytes_parsed += len(data) if may_parse else 0
        return text.removesuffix("\n").split("\n"), definitions_in(name, text) if may_parse else ()


def _thinned(groups: list[_Group], page: _Page) -> list[_Group]:
    """Return the groups with an equal share of the page's room each, so that every place gets its turn."""
    widths = [min(len(match.text.strip()), _WIDEST_LINE) for group in groups for match in group.matches]
    match_size = (sum(widths) // len(widths) + _AROUND_A_ROW) * (1 + page.around)
    spare = (page.room - len(groups) * _AROUND_A_GROUP) // match_size
    share = _fair_share([len(group.matches) for group in groups], spare)
    thinned = []
    for group in groups:
        best = sorted(group.matches, key=lambda match: (not match.may_define, bool(re.match(_COMMENT, match.text))))
        thinned.append(group._replace(matches=sorted(best[:share])))
    return thinned


def _fair_share(wants: list[int], total: int) -> int:
    """Return the most that each may take of a total, at least 1, when those who want less leave the rest to others."""
    for served, want in enumerate(sorted(wants)):
        share = total // (len(wants) - served)
        if want > share:
            return max(share, 1)
        total -= want
    return max(wants)


class _Page:
    """The rows that the model gets."""

    def __init__(self, around: int, room: int) -> None:
        self.around = around
        self.room = room
        self.rows: list[str] = []
        self._file = ""
        self._shown_to = 0
        self._to_show: set[tuple[str, int]] = set()
        self.counts: Counter[str] = Counter()  # of each file's matches that it shows

    def add(self, groups: list[_Group]) -> None:
        """Add the groups for which there is room."""
        self._to_show = {(group.file, match.line) for group in groups for match in group.matches}
        for group in groups:
            if self.room > -_OVERRUN:
                self._add_group(group)
                self.counts[group.file] += len(group.matches)

    def _add_group(self, group: _Group) -> None:
        if group.file != self._file:
            self._file, self._shown_to = group.file, 0
            self._add_row(f"{group.file} (too large for context)" if self.around and not group.lines else group.file)
        if (definition := group.definition) and (definition.owners or definition.last > definition.first):
            self._add_row(f"[{definition.short_name} {definition.first}-{definition.last}]")
        for match in group.matches:
            if self.around and self.room > 0:  # without its context, a place is at least known
                self._add_with_context(match, group)
            else:
                self._add_row(f"{match.line}:{_narrowed(match).strip()}")

    def _add_with_context(self, match: _Match, group: _Group) -> None:
        """No line is shown twice, so the context ends before the file's next match."""
        first = max(match.line - self.around, self._shown_to + 1)
        for number in range(first, match.line + self.around + 1):
            if number == match.line:
                self._add_row(f"{number}:{_narrowed(match)}")
            elif number > match.line and (group.file, number) in self._to_show:
                break
            elif number <= len(group.lines):
                line = group.lines[number - 1].removesuffix("\r")
                self._add_row(f"{number}-{_narrowed(_Match(number, 0, line))}")
            self._shown_to = number

    def _add_row(self, row: str) -> None:
        self.rows.append(row)
        self.room -= byte_size(row) + 1


def _rest(left_out: Counter[str]) -> str:
    counts = [f"{name} ({count})" for name, count in islice(left_out.items(), _MOST_FILES_SHOWN)]
    while len(counts) > 1 and sum(map(len, counts)) > _ROOM_FOR_THE_REST:
        counts.pop()
    if others := len(left_out) - len(counts):
        counts.append(plural(others, "other file"))
    return f"[More in {', '.join(counts) or 'the artifact'}]"


def _narrowed(match: _Match) -> str:
    """Return the line, or the part of a wide one that is around the match."""
    if len(match.text) <= _WIDEST_LINE:
        return match.text
    column = len(clip(match.text, match.column))
    start = max(min(column - _BEFORE_A_MATCH, len(match.text) - _WIDEST_LINE), 0)
    size = plural(len(match.text), "character")
    return f"{'...' if start else ''}{match.text[start : start + _WIDEST_LINE]}... [{size}]"
