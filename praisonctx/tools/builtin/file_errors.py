"""Telling the model why a file could not be opened."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
lazy from difflib import get_close_matches

from praisonctx.errors import ToolError
from praisonctx.tools.tool import ToolContext

_MOST_NAMES_COMPARED = 5000


@contextmanager
def explaining_errors(path: str, context: ToolContext) -> Iterator[None]:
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
