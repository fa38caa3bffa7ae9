"""Files as the model reads them: unpacked, and notebooks and PDFs as the text in them."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager

from praisonctx.artifacts.intake.incoming import Incoming, open_incoming
from praisonctx.artifacts.kinds import is_text, mime_type
from praisonctx.artifacts.progress import Progress
from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.errors import ToolError
from praisonctx.text import decode, encode, human_size
from praisonctx.tools.tool import ToolContext, ToolResponse
lazy from praisonctx.source import notebooks
lazy from praisonctx.source.pdf import text_of

_LARGEST = 200 * 10**6  # bytes


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


@contextmanager
def open_file(name: str, pieces: Iterable[bytes], context: ToolContext) -> Generator[Incoming]:
    """Give what the model is to read of a file's bytes."""
    with open_incoming(name, pieces, context.store.redactor, context.cancel) as incoming:
        inner_name = incoming.content.name
        if is_notebook(inner_name) or mime_type(incoming.start) == "application/pdf":
            yield incoming.as_document(_as_plain_text(inner_name, incoming.pieces(), context))
        else:
            yield incoming


def read_whole(name: str, incoming: Incoming, context: ToolContext, report: Progress | None = None) -> ToolResponse:
    """Return a response whose result is the file's redacted text if that is short, or else its artifact."""
    most = context.allowance.max_bytes
    start = incoming.content.stream.peek(most + 1)
    if len(start) <= most and is_text(mime_type(incoming.start)):
        data = context.store.redactor.data(start)
        text = decode(data)
        # The original can be kept only now, so text that has to be stored later is stored at once.
        needs_original = incoming.is_unpacked and not context.allowance.fits(text)
        is_unreadable = incoming.warning and not text
        if not needs_original and not is_unreadable:
            return ToolResponse(text, warning_line(incoming), name=name, undecoded=data)
    metadata = ArtifactMetadata(name, context.tool_name)
    return ToolResponse(context.store.store_incoming(incoming, metadata, report), name=name)


def warning_line(incoming: Incoming) -> str:
    """Return a line that tells the model what could not be read, or an empty one."""
    return f"[{incoming.warning}]" if incoming.warning else ""


def _as_plain_text(name: str, pieces: Iterable[bytes], context: ToolContext) -> bytes:
    """Return a document's text. A damaged notebook stays as it is, so that it can be mended."""
    data = bytearray()
    for piece in pieces:
        data += piece
        if len(data) > _LARGEST:
            raise ToolError(f"{name} is over the {human_size(_LARGEST)} that a notebook or a PDF may have.")
    content = bytes(data)
    if not is_notebook(name):
        return encode(text_of(name, content, context.cancel.check))
    cells = notebooks.cells_of(content)
    return encode(notebooks.as_text(cells, context.store.redactor.text)) if cells else content
