"""Changing files."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from praisonctx import prompts
from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import LOOK_ALIKE, MOVED
from praisonctx.redaction.restoring import FileSecrets, as_text
from praisonctx.text import decode, encode, plural
from praisonctx.tools.builtin.file_errors import explaining_errors
from praisonctx.tools.documents import is_notebook
from praisonctx.tools.tool import SelfApprovingTool, ToolContext, ToolResponse
from praisonctx.workspace.permissions import Action
lazy from praisonctx.source import notebooks
lazy from praisonctx.source.syntax import new_fault
lazy from praisonctx.workspace.edits import replace, rewrite
lazy from praisonctx.workspace.loose_edits import NotFound
lazy from praisonctx.workspace.nearest import nearest

_EDITS_SCHEMA = {
    "type": "array",
    "items": {"type": "object", "properties": {"old": {"type": "string"}, "new": {"type": "string"}}},
}

# This is given a file's content, if it exists, and its secrets. It gives the new content.
_Change = Callable[[bytes | None, FileSecrets], bytes]


class _Edit(NamedTuple):
    old: str
    new: str
    every: bool


@partial(SelfApprovingTool, effect="edit", idempotent=True)
def file_write(context: ToolContext, path: str, content: str) -> ToolResponse:
    """Create or replace a file."""
    if is_notebook(path) and content.startswith(notebooks.CELL_MARK):
        raise ToolError("Not written: a notebook is JSON, and is only shown as cells. Use file_edit on a cell's text.")
    response = _write(path, lambda data, secrets: rewrite(data, secrets.restore(content)), context, whole=True)
    response.result = f"Wrote {response.name} ({plural(len(content.splitlines()), 'line')}).{response.result}"
    return response


@partial(SelfApprovingTool, effect="edit")
def file_edit(
    context: ToolContext,
    path: str,
    old: str | None = None,
    new: str | None = None,
    all: bool = False,
    edits: Annotated[list[Any] | None, _EDITS_SCHEMA] = None,
) -> ToolResponse:
    """Replace old, a short unique text. edits makes several."""
    given = [{"old": old, "new": new}] if old or new or not edits else []
    wanted = [_edit_of(each, all) for each in given + (edits or [])]
    places = 0

    def edit_all(data: bytes, secrets: FileSecrets) -> bytes:
        nonlocal places
        for number, edit in enumerate(wanted, 1):
            try:
                data, count = _apply(edit, data, secrets, context)
            except ToolError as error:
                if len(wanted) == 1:
                    raise
                after = " on the text that those before it gave" if number > 1 else ""
                raise ToolError(
                    f"No edit was made, since edit {number} of {len(wanted)} failed{after}: {error}"
                ) from None
            places += count
        return data

    def change(data: bytes | None, secrets: FileSecrets) -> bytes:
        if data is None:
            raise FileNotFoundError
        cells = notebooks.cells_of(data) if is_notebook(path) else None
        if cells and not notebooks.is_only_in_the_json(wanted[0].old, data, cells):
            return notebooks.edit_sources(data, cells, lambda sources: edit_all(sources, secrets))
        return edit_all(data, secrets)

    response = _write(path, change, context)
    if not response.diff:
        raise ToolError("Nothing changed: the edits cancel out, or differ only in white space that the file lacks.")
    response.result = f"Edited {response.name} ({plural(places, 'place')}).{response.result}"
    return response


def _edit_of(given: Any, every: bool) -> _Edit:
    fields = given if isinstance(given, dict) else {}
    old, new = fields.get("old"), fields.get("new")
    if not (isinstance(old, str) and isinstance(new, str)):
        raise ToolError("Missing argument: each edit needs the texts old and new.")
    return _Edit(old, new, every or fields.get("all") is True)


def _apply(edit: _Edit, data: bytes, secrets: FileSecrets, context: ToolContext) -> tuple[bytes, int]:
    """Return the content after one edit, and the number of places changed."""
    own_old = secrets.restore_own(edit.old)
    try:
        return replace(data, own_old, secrets.restore(edit.new), edit.every)
    except NotFound as error:
        mark = MOVED.search(edit.old) or LOOK_ALIKE.search(own_old)
        if mark and encode(mark[0]) not in data:
            raise ToolError(f"{mark[0]} is not in the file, nor is what it stands for. Read it again.") from None
        as_shown = decode(context.store.redactor.data(data))
        raise ToolError(f"{error} {nearest(as_shown, edit.old)}") from None


def _write(path: str, change: _Change, context: ToolContext, whole: bool = False) -> ToolResponse:
    """Make a change. The response's `result` holds only the notes on it, each after a newline."""
    versions: list[tuple[bytes | None, bytes]] = []

    def checked_change(data: bytes | None) -> bytes:
        secrets = FileSecrets(context.store.redactor, found, data or b"")
        content = change(data, secrets)
        text = as_text(content)
        if secrets.with_displaced_secrets(text) != text:
            raise ToolError(
                f"Not written: a placeholder would take the place of a secret. {prompts.KEEP_OR_REMOVE_SECRET}"
            )
        versions.append((data, content))
        return content

    with explaining_errors(path, context):
        found = _to_write(path, context)
        diff, notes = context.workspace.write(found, checked_change, context.cancel, whole)
    name = context.workspace.name(found)
    if fault := new_fault(name, *versions[-1], context.store.redactor.data):
        notes += f"\n{fault}"
    return ToolResponse(notes, changed=(name,) if diff else (), diff=diff, name=name)


def _to_write(path: str, context: ToolContext) -> Path:
    """Return where the path leads. `write` checks that place, but a deny rule may name a link on the way to it."""
    context.workspace.permissions.refuse_if_denied(Action("edit", os.path.expanduser(path)))
    return context.workspace.locate(path)
