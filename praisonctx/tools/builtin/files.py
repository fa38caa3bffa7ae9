"""Reading and changing files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated
lazy from difflib import get_close_matches
lazy from tempfile import NamedTemporaryFile

from praisonctx import prompts
from praisonctx.artifacts.kinds import LISTING, SNIFFED_BYTES, is_text, mime_type
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.pages import page
from praisonctx.artifacts.reader import require_count
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import LOOK_ALIKE, MOVED, SECRET
from praisonctx.redaction.restoring import FileSecrets, as_text
from praisonctx.redaction.sources import is_named_as_secret
from praisonctx.text import decode, encode, plural
from praisonctx.tools.results import IMAGE_TYPES, as_image
from praisonctx.tools.tool import SelfApprovingTool, ToolContext, ToolResponse, tool
from praisonctx.workspace.permissions import Action
lazy from praisonctx.workspace.edits import replace, rewrite
lazy from praisonctx.workspace.loose_edits import NotFound
lazy from praisonctx.workspace.nearest import nearest

_DEFAULT_LIMIT = 2000  # lines
_MOST_NAMES_COMPARED = 5000


@tool(effect="read")
def file_read(
    context: ToolContext, path: str, offset: Annotated[int | None, "First line"] = None, limit: int | None = None
) -> ToolResponse:
    """Read a file or an image, or list a folder. To look something up in a large file, use file_search."""
    with _explaining_errors(path, context):
        found = context.workspace.readable(path)
        if found.is_dir():
            return _listing(found, context)
        if found.exists() and not found.is_file():
            raise ToolError(f"{path} is not a regular file.")
        name = context.workspace.name(found)
        if is_named_as_secret(str(found)):
            context.store.redactor.learn_from_files(others=[str(found)])
        with found.open("rb") as file:
            pieces = context.workspace.reading(found, file)
            wants_range = offset is not None or limit is not None
            if wants_range and is_text(mime_type(file.peek(SNIFFED_BYTES)[:SNIFFED_BYTES])):
                first = max(offset or 1, 1)
                return _read_range(pieces, first, _DEFAULT_LIMIT if limit is None else limit, context)
            content = context.capture(name).copy(pieces, context.cancel)
    if not isinstance(content, ArtifactRef):
        context.store.redactor.tags_by_file[found].update(SECRET.findall(content))
        return ToolResponse(content or "(empty file)", name=name)
    if content.mime_type in IMAGE_TYPES:
        return ToolResponse(f"The image {path} follows.", images=(as_image(content, path, context),))
    if is_text(content.mime_type):
        return ToolResponse(content, "Too large to show whole; offset and limit read a part.")
    return ToolResponse(content)


@partial(SelfApprovingTool, effect="edit", idempotent=True)
def file_write(context: ToolContext, path: str, content: str) -> ToolResponse:
    """Create a file, or replace all of it."""

    def change(data: bytes | None) -> bytes:
        secrets = FileSecrets(context.store.redactor, found, data or b"")
        return _checked(rewrite(data, secrets.restore(content)), secrets)

    with _explaining_errors(path, context):
        found = _to_write(path, context)
        diff, notes = context.workspace.write(found, change, context.cancel, whole=True)
    name = context.workspace.name(found)
    lines = plural(len(content.splitlines()), "line")
    return ToolResponse(f"Wrote {name} ({lines}).{notes}", changed=(name,) if diff else (), diff=diff)


@partial(SelfApprovingTool, effect="edit")
def file_edit(context: ToolContext, path: str, old: str, new: str, all: bool = False) -> ToolResponse:
    """Replace the exact text old with new. old must occur once, unless all is true."""
    places = 0

    def change(data: bytes | None) -> bytes:
        nonlocal places
        if data is None:
            raise FileNotFoundError
        secrets = FileSecrets(context.store.redactor, found, data)
        own_old = secrets.restore_own(old)
        try:
            changed, places = replace(data, own_old, secrets.restore(new), all)
        except NotFound as error:
            mark = MOVED.search(old) or LOOK_ALIKE.search(own_old)
            if mark and encode(mark[0]) not in data:
                raise ToolError(f"{mark[0]} is not in the file, nor is what it stands for. Read it again.") from None
            as_shown = decode(context.store.redactor.data(data))
            raise ToolError(f"{error} {nearest(as_shown, old)}") from None
        return _checked(changed, secrets)

    with _explaining_errors(path, context):
        found = _to_write(path, context)
        diff, notes = context.workspace.write(found, change, context.cancel)
    if not diff:
        raise ToolError("Nothing changed: old and new differ only in white space that the file does not have.")
    name = context.workspace.name(found)
    return ToolResponse(f"Edited {name} ({plural(places, 'place')}).{notes}", changed=(name,), diff=diff)


def _checked(content: bytes, secrets: FileSecrets) -> bytes:
    text = as_text(content)
    if secrets.with_displaced_secrets(text) != text:
        raise ToolError(f"Not written: a placeholder would take the place of a secret. {prompts.KEEP_OR_REMOVE_SECRET}")
    return content


def _to_write(path: str, context: ToolContext) -> Path:
    """Return where the path leads. `write` checks that place, but a deny rule may name a link on the way to it."""
    context.workspace.permissions.refuse_if_denied(Action("edit", os.path.expanduser(path)))
    return context.workspace.locate(path)


def _read_range(pieces: Iterator[bytes], first: int, limit: int, context: ToolContext) -> ToolResponse:
    """Return up to `limit` lines of a file, from line `first` on.

    The whole file is redacted before the lines are cut out, since part of a private key does not look like a secret.
    """
    require_count("limit", limit)
    stream = context.store.redactor.stream()
    with NamedTemporaryFile() as copy:
        for piece in pieces:
            context.cancel.check()
            copy.write(stream.feed(piece))
        copy.write(stream.feed(b"", final=True))
        copy.flush()
        with Lines(copy.name) as file:
            start, end = file.span(first, first)
            resume = "file_read offset={line}"
            first_line_is_huge = end - start > context.allowance.sure_bytes // 2
            if first_line_is_huge:  # only an artifact can be paged within a line
                ref = context.store.store_stream(data[:length] for _, data, length in file.blocks())
                resume = f"artifact_chunk artifact={ref.id} start_line={{line}}"
            last = first + max(limit, 1) - 1
            return context.paged(lambda room: page(file, first, last, room, resume))


def _listing(folder: Path, context: ToolContext) -> ToolResponse:
    names = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in os.scandir(folder))
    listing = context.capture(mime_type=LISTING).copy([encode("\n".join(names))], context.cancel)
    return ToolResponse(listing or "(empty folder)")


@contextmanager
def _explaining_errors(path: str, context: ToolContext) -> Iterator[None]:
    """Turn an `OSError` into a `ToolError`. For a missing file, suggest similar names from its folder."""
    try:
        yield
    except FileNotFoundError:
        folder = context.workspace.locate(path).parent
        can_list = folder.is_dir() and not context.workspace.bounds.is_hidden(folder)
        names = os.listdir(folder) if can_list else []
        similar = get_close_matches(os.path.basename(path), names[:_MOST_NAMES_COMPARED], n=3)
        hint = f"Beside it: {', '.join(similar)}." if similar else "file_search with a glob finds files."
        raise ToolError(f"There is no file {path}. {hint}") from None
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}.") from error
