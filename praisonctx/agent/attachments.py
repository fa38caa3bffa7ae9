"""Files and piped input that come with a prompt. They take the same path as a tool's result."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from io import BufferedIOBase, BytesIO, RawIOBase
from typing import NamedTuple

from praisonctx.agent.conversation import Conversation
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.cancel import CancelToken
from praisonctx.errors import ToolError, UsageError
from praisonctx.events import Notice
from praisonctx.messages import Image
from praisonctx.text import encode, human_size
from praisonctx.tools.documents import open_file, read_whole
from praisonctx.tools.results import IMAGE_TYPES, as_image, presented
from praisonctx.tools.tool import ToolContext

# A path, which counts from the workspace, or a binary stream.
Attachment = str | os.PathLike[str] | BufferedIOBase | RawIOBase


class Attached(NamedTuple):
    """What the model gets for some attachments."""

    text: str
    images: tuple[Image, ...] = ()


def text_attachment(name: str, text: str) -> Attachment:
    """Return some text as an attachment that the model knows by this name."""
    stream = BytesIO(encode(text))
    stream.name = name
    return stream


def attach_all(sources: Sequence[Attachment], conversation: Conversation, cancel: CancelToken) -> Attached:
    texts: list[str] = []
    images: list[Image] = []
    for source in sources:
        attached = _attach(source, conversation.tool_context("attachment", cancel, calls=len(sources)))
        if attached.text:
            texts.append(attached.text)
            images.extend(attached.images)
    return Attached("\n".join(texts), tuple(images))


def _attach(source: Attachment, context: ToolContext) -> Attached:
    name = _name_of(source)

    def report(size: str) -> None:
        context.emit(Notice("info", f"Reading {name}: {size} so far."))

    try:
        with closing(_pieces(source, context)) as pieces, open_file(name, pieces, context) as incoming:
            response = read_whole(name, incoming, context, report)
        if incoming.warning:
            context.emit(Notice("warning", incoming.warning))
        content = response.result
        if isinstance(content, ArtifactRef) and content.mime_type in IMAGE_TYPES:
            return Attached(f'<attachment name="{name}">(the image)</attachment>', (as_image(content, name, context),))
    except OSError as error:
        raise UsageError(f"Cannot attach {name}: {error.strerror or error}.") from error
    except ToolError as error:
        raise UsageError(str(error)) from error
    if content == "" and not isinstance(source, str | os.PathLike):
        return Attached("")
    response.result = content or "(empty)"
    response = presented(response, context)
    if ref := response.artifact:
        context.emit(Notice("info", f"Stored {name} ({human_size(ref.size_bytes)}) as artifact {ref.id}."))
    text = response.result.removeprefix("\ufeff").removesuffix("\n")
    return Attached(f'<attachment name="{name}">\n{text}\n</attachment>')


def _name_of(source: Attachment) -> str:
    if isinstance(source, str | os.PathLike):
        return str(source)
    name = getattr(source, "name", None)  # a pipe has a number here
    return str(name).strip("<>") if isinstance(name, str | os.PathLike) else "input"


def _pieces(source: Attachment, context: ToolContext) -> Generator[bytes]:
    if not isinstance(source, str | os.PathLike):
        yield from _stream_pieces(source)
        return
    path = context.workspace.root / os.path.expanduser(source)
    if path.is_dir():
        yield b"\n".join(sorted(os.listdir(os.fsencode(path))))
        return
    with path.open("rb") as file:
        yield from context.workspace.reading(path.resolve(), file)


def _stream_pieces(stream: object) -> Iterator[bytes]:
    read = getattr(stream, "read1", None) or getattr(stream, "read", None)  # `read1` does not wait for a whole block
    if read is None:
        raise UsageError(f"An attachment must be a path or a binary stream, not {type(stream).__name__}.")
    while (piece := read(BLOCK)) != b"":
        if not isinstance(piece, bytes):
            raise UsageError("An attached stream must give bytes, and wait for them. Open it with the mode 'rb'.")
        yield piece
