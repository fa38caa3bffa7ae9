"""The model's tools for exploring artifacts."""

from __future__ import annotations

import os
import re
from itertools import islice
from pathlib import Path

from praisonctx.artifacts import pages
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.store import require_count, require_range
from praisonctx.errors import ArtifactError, ToolError
from praisonctx.text import clip, human_size, one_line, plural
from praisonctx.tools.tool import ToolContext, ToolResponse, tool

_RESUME = "artifact_chunk start_line={line}"
_DEFAULT_CHUNK = 200
_MOST_SHOWN = 2000
_MOST_COUNTED = 100_000
_MOST_CONTEXT = 100
_NEAR_MISSES = 2
_NEAR_MISSES_UP_TO = 200 * 10**6


@tool(effect="read")
def artifact_head(context: ToolContext, artifact: str, lines: int = 50) -> ToolResponse:
    """First lines of an artifact (a stored output), given its id."""
    require_count("lines", lines)
    with _open(context, artifact) as file:
        return context.paged(lambda room: pages.page(file, 1, max(lines, 1), room, _RESUME))


@tool(effect="read")
def artifact_tail(context: ToolContext, artifact: str, lines: int = 50) -> ToolResponse:
    """Last lines of an artifact."""
    require_count("lines", lines)
    with _open(context, artifact) as file:
        return context.paged(lambda room: pages.last_page(file, max(lines, 1), room))


@tool(effect="read")
def artifact_chunk(
    context: ToolContext, artifact: str, start_line: int, end_line: int | None = None, column: int = 0
) -> ToolResponse:
    """A range of an artifact's lines. column pages within a huge line."""
    require_range(start_line, end_line)
    require_count("column", column)
    last = end_line or start_line + _DEFAULT_CHUNK - 1
    with _open(context, artifact) as file:
        return context.paged(lambda room: pages.page(file, start_line, last, room, _RESUME, column))


@tool(effect="read")
def artifact_grep(
    context: ToolContext,
    artifact: str,
    pattern: str,
    context_lines: int = 0,
    max_matches: int = 50,
    start_line: int = 1,
) -> ToolResponse:
    """Find and count an artifact's lines that match a regex. Prefer one rare word or number."""
    from praisonctx.artifacts.grep import Pattern, describe

    require_count("context_lines", context_lines)
    require_count("max_matches", max_matches)
    with _open(context, artifact) as file:
        for source in (pattern, f"(?i){pattern}"):
            hits = Pattern(source).hits(file, file.offset_of(start_line), context.cancel)
            if found := list(islice(hits, _MOST_COUNTED)):
                break
        else:
            return _near_misses(context, file, pattern, start_line)
        total = f"{'At least ' * (len(found) == _MOST_COUNTED)}{plural(len(found), 'matching line')}"
        total += "" if source == pattern else ", but only if case is ignored"
        width = min(max(min(context.allowance) // 3, 60), 600)
        wanted = found[: min(max_matches, _MOST_SHOWN // (1 + context_lines) + 1)]
        matches = list(describe(file, wanted, min(context_lines, _MOST_CONTEXT), width))
    return context.paged(lambda room: pages.matches_page(matches, total, len(found) > len(matches), room))


@tool(effect="read")
def artifact_search(context: ToolContext, artifact: str, query: str) -> ToolResponse:
    """Find the passages of an artifact that answer a question in plain words."""
    from praisonctx.artifacts.search import search

    with _open(context, artifact) as file:
        passages = search(file, query, cancel=context.cancel)
    if not passages:
        return ToolResponse("None of these words occur. Try others, or artifact_toc to see what is there.")
    return context.paged(lambda room: pages.passages_page(passages, room))


@tool(effect="read")
def artifact_toc(context: ToolContext, artifact: str) -> ToolResponse:
    """An artifact's outline, with line numbers."""
    from praisonctx.artifacts.previews.preview import summarise

    ref = context.store.resolve(artifact)
    with _open(context, artifact) as file:
        return context.paged(lambda room: summarise(ref, file, room))


@tool(effect="read")
def artifact_list(context: ToolContext) -> ToolResponse:
    """List the artifacts."""
    refs = context.store.list_artifacts()
    rows = [
        f"{ref.id}  {human_size(ref.size_bytes)}, {plural(ref.lines, 'line')}  {one_line(ref.summary)}"
        for ref in refs[:40]
    ]
    rows += [f"[{len(refs) - 40:,} older ones are not listed.]"] if len(refs) > 40 else []
    rows += [f"Also, by name: {', '.join(context.store.live)}"] if context.store.live else []
    return context.paged(lambda room: clip("\n".join(rows) or "There are no artifacts.", room))


def _open(context: ToolContext, artifact: str) -> Lines:
    try:
        return context.store.open(artifact)
    except ArtifactError:
        path = Path(os.path.normpath(context.workspace.root / artifact))
        if path.is_relative_to(context.workspace.root) and os.path.isfile(path):
            raise ToolError(
                f"{artifact} is a file, not an artifact. Call file_search with a pattern and this path."
            ) from None
        raise


def _near_misses(context: ToolContext, file: Lines, pattern: str, start_line: int) -> ToolResponse:
    """Small models grep for a phrase, miss, and give up. So a miss shows what is closest to it and to the request."""
    from praisonctx.artifacts.search import search

    title = f"No line matches{f' from line {start_line:,} on' if start_line > 1 else ''}."
    words = re.sub(r"\\\w|\(\?\w+\)", " ", pattern)
    query = f"{words} {context.request()[:300]}"
    passages = (
        search(file, query, _NEAR_MISSES, context.cancel)
        if file.size < _NEAR_MISSES_UP_TO and re.search(r"[^\W_]", query)
        else []
    )
    if not passages:
        return ToolResponse(f"{title} artifact_search takes plain words.")
    return context.paged(
        lambda room: (
            f"{title} These passages do not match, but come closest:\n"
            + pages.passages_page(passages, min(room, 2000) - 100)
        )
    )


ARTIFACT_TOOLS = [
    artifact_search,
    artifact_grep,
    artifact_chunk,
    artifact_head,
    artifact_tail,
    artifact_toc,
    artifact_list,
]
