"""The model's tools for exploring artifacts."""

import os
import re
from itertools import islice
from pathlib import Path

from praisonctx.artifacts import pages
from praisonctx.artifacts.kinds import is_text
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.reader import OpenArtifact, require_count, require_range
from praisonctx.config.defaults import Defaults
from praisonctx.errors import ArtifactError, ToolError
from praisonctx.text import clip, human_size, one_line, plural
from praisonctx.tools.results import file_page
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
lazy from praisonctx.artifacts.grep import Hit, Pattern, describe
lazy from praisonctx.artifacts.previews.preview import summarise
lazy from praisonctx.artifacts.search import search

_DEFAULT_CHUNK = 200  # lines
_MOST_ARTIFACTS_LISTED = 40

_MOST_MATCHES_COUNTED = 100_000
_MOST_LINES_SHOWN = 2000
_MOST_CONTEXT_LINES = 100
_NARROWEST_LINE = 60  # bytes shown of a long matching line
_WIDEST_LINE = 600

_NEAR_MISSES = 2  # passages
_NEAR_MISSES_ROOM = 2000  # bytes, with the title
_NEAR_MISSES_TITLE_ROOM = 100
_LARGEST_SEARCHED_FOR_NEAR_MISSES = 200 * 10**6  # bytes
_REQUEST_IN_QUERY = 300  # characters of what the user asked
_REGEX_SYNTAX = r"\\\w|\(\?\w+\)"  # letters that are no part of a word, as in \d and (?i)
_LETTER_OR_DIGIT = r"[^\W_]"


@tool(effect="read")
def artifact_head(context: ToolContext, artifact: str, lines: int = Defaults.lines) -> ToolResponse:
    """First lines of an artifact (a stored output), given its id."""
    require_count("lines", lines)
    with _open(context, artifact) as file:
        return file_page(file, lambda room: pages.page(file, 1, max(lines, 1), room, pages.RESUME_WITH_CHUNK), context)


@tool(effect="read")
def artifact_tail(context: ToolContext, artifact: str, lines: int = Defaults.lines) -> ToolResponse:
    """Last lines of an artifact."""
    require_count("lines", lines)
    with _open(context, artifact) as file:
        return file_page(file, lambda room: pages.last_page(file, max(lines, 1), room), context)


@tool(effect="read")
def artifact_chunk(
    context: ToolContext, artifact: str, start_line: int, end_line: int | None = None, column: int = 0
) -> ToolResponse:
    """A range of an artifact's lines. column pages within a huge line."""
    require_range(start_line, end_line)
    require_count("column", column)
    last = end_line or start_line + _DEFAULT_CHUNK - 1
    with _open(context, artifact) as file:
        return file_page(
            file, lambda room: pages.page(file, start_line, last, room, pages.RESUME_WITH_CHUNK, column), context
        )


@tool(effect="read")
def artifact_grep(
    context: ToolContext,
    artifact: str,
    pattern: str,
    context_lines: int = 0,
    max_matches: int = Defaults.matches,
    start_line: int = 1,
) -> ToolResponse:
    """Find and count an artifact's lines that match a regex. Prefer one rare word or number."""
    require_count("context_lines", context_lines)
    require_count("max_matches", max_matches)
    with _open(context, artifact) as file:
        hits = _find_hits(context, file, pattern, start_line)
        ignoring_case = not hits
        if ignoring_case:
            hits = _find_hits(context, file, f"(?i){pattern}", start_line)
        if not hits:
            return _near_misses(context, file, pattern, start_line)
        enough_to_fill_page = _MOST_LINES_SHOWN // (1 + context_lines) + 1
        shown_hits = hits[: min(max_matches, enough_to_fill_page)]
        matches = list(describe(file, shown_hits, min(context_lines, _MOST_CONTEXT_LINES), _line_width(context)))
        total = _describe_total(len(hits), ignoring_case)
        has_more = len(hits) > len(matches)
        return file_page(file, lambda room: pages.matches_page(matches, total, has_more, room), context)


@tool(effect="read")
def artifact_search(context: ToolContext, artifact: str, query: str) -> ToolResponse:
    """Find the passages of an artifact that answer a question in plain words."""
    with _open(context, artifact) as file:
        passages = search(file, query, cancel=context.cancel)
        if not passages:
            return ToolResponse("None of these words occur. Try others, or give only the id for an outline.")
        return file_page(file, lambda room: pages.passages_page(passages, room), context)


@tool(effect="read")
def artifact_toc(context: ToolContext, artifact: str) -> ToolResponse:
    """An artifact's outline, with line numbers."""
    with _open(context, artifact) as file:
        return context.paged(lambda room: summarise(file.ref, file, room))


@tool(effect="read")
def artifact_list(context: ToolContext) -> ToolResponse:
    """List the artifacts."""
    refs = context.store.list_artifacts()
    rows = [
        f"{ref.id}  {human_size(ref.size_bytes)}, {plural(ref.lines, 'line')}  {one_line(ref.summary)}"
        for ref in refs[:_MOST_ARTIFACTS_LISTED]
    ]
    if unlisted := len(refs) - len(rows):
        rows.append(f"[{unlisted:,} older ones are not listed.]")
    if context.store.live:
        rows.append(f"Also, by name: {', '.join(context.store.live)}")
    listing = "\n".join(rows) or "There are no artifacts."
    return context.paged(lambda room: clip(listing, room))


def _open(context: ToolContext, artifact: str) -> OpenArtifact:
    """Open an artifact. If the model gave the path of a file instead, the error says which tool to use."""
    try:
        return context.store.open(artifact)
    except ArtifactError:
        path = Path(os.path.normpath(context.workspace.root / artifact))
        if path.is_relative_to(context.workspace.root) and os.path.isfile(path):
            raise ToolError(
                f"{artifact} is a file, not an artifact. Call file_search with a pattern and this path."
            ) from None
        raise


def _find_hits(context: ToolContext, file: Lines, pattern: str, start_line: int) -> list[Hit]:
    hits = Pattern(pattern).hits(file, file.offset_of(start_line), context.cancel)
    return list(islice(hits, _MOST_MATCHES_COUNTED))


def _line_width(context: ToolContext) -> int:
    """Return how much of a long matching line to show, so that about three fit on a page."""
    width = max(context.allowance.sure_bytes // 3, _NARROWEST_LINE)
    return min(width, _WIDEST_LINE)


def _describe_total(count: int, ignoring_case: bool) -> str:
    total = plural(count, "matching line")
    if count == _MOST_MATCHES_COUNTED:
        total = f"At least {total}"
    if ignoring_case:
        total += ", but only if case is ignored"
    return total


def _near_misses(context: ToolContext, file: OpenArtifact, pattern: str, start_line: int) -> ToolResponse:
    """Return the passages closest to a pattern that matched nothing, and to the user's request.

    Without these, small models grep for a phrase, miss, and give up.
    """
    title = f"No line matches from line {start_line:,} on." if start_line > 1 else "No line matches."
    if file.ref.warning:
        title += f" {file.ref.warning}"
    if not is_text(file.ref.mime_type):
        return ToolResponse(f"{title} This is not text, but binary content of type {file.ref.mime_type}.")
    words = re.sub(_REGEX_SYNTAX, " ", pattern)
    query = f"{words} {context.request()[:_REQUEST_IN_QUERY]}"
    passages = []
    if file.size < _LARGEST_SEARCHED_FOR_NEAR_MISSES and re.search(_LETTER_OR_DIGIT, query):
        passages = search(file, query, _NEAR_MISSES, context.cancel)
    if not passages:
        return ToolResponse(f"{title} A query takes plain words.")

    def render(room: int) -> str:
        page = pages.passages_page(
            passages, min(room, _NEAR_MISSES_ROOM) - _NEAR_MISSES_TITLE_ROOM - len(file.ref.warning)
        )
        return f"{title} These passages do not match, but come closest:\n{page}"

    return file_page(file, render, context)


ARTIFACT_TOOLS = [
    artifact_search,
    artifact_grep,
    artifact_chunk,
    artifact_head,
    artifact_tail,
    artifact_toc,
    artifact_list,
]
