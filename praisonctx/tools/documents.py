"""Files that the model reads as the text in them, rather than as their bytes: notebooks and PDFs."""

from collections.abc import Iterable

from praisonctx.artifacts.kinds import mime_type
from praisonctx.errors import ToolError
from praisonctx.text import encode, human_size
from praisonctx.tools.tool import ToolContext
lazy from praisonctx.source import notebooks
lazy from praisonctx.source.pdf import text_of

_LARGEST = 200 * 10**6  # bytes


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def is_document(name: str, start: bytes) -> bool:
    return is_notebook(name) or mime_type(start) == "application/pdf"


def as_plain_text(name: str, pieces: Iterable[bytes], context: ToolContext) -> list[bytes]:
    """Return a document's text. A damaged notebook stays as it is, so that it can be mended."""
    data = bytearray()
    for piece in pieces:
        data += piece
        if len(data) > _LARGEST:
            raise ToolError(f"{name} is over the {human_size(_LARGEST)} that a notebook or a PDF may have.")
    content = bytes(data)
    if not is_notebook(name):
        return [encode(text_of(name, content, context.cancel.check))]
    cells = notebooks.cells_of(content)
    return [encode(notebooks.as_text(cells, context.store.redactor.text)) if cells else content]
