"""Files and piped input that come with a prompt. They take the same path as a tool's result."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from io import BufferedIOBase, BytesIO
from itertools import chain
from typing import NamedTuple

from praisonctx.agent.conversation import Conversation
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.progress import with_progress
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.cancel import CancelToken
from praisonctx.errors import ToolError, UsageError
from praisonctx.events import Notice
from praisonctx.messages import Image
from praisonctx.text import encode, human_size
from praisonctx.tools.documents import as_plain_text, is_document
from praisonctx.tools.results import IMAGE_TYPES, as_image, presented
from praisonctx.tools.tool import ToolContext, ToolResponse

Attachment = str | os.PathLike[str] | BufferedIOBase  # a path, which counts from the workspace, or a binary stream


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
    is_stream = isinstance(source, BufferedIOBase)
    name = str(getattr(source, "name", "input")).strip("<>") if is_stream else str(source)

    def report(size: str) -> None:
        context.emit(Notice("info", f"Reading {name}: {size} so far."))

    try:
        with closing(_pieces(source, context)) as pieces:
            start = next(pieces, b"")
            whole: Iterable[bytes] = with_progress(chain([start], pieces), report)
            if is_document(name, start):
                whole = as_plain_text(name, whole, context)
            content = context.capture(name).copy(whole, context.cancel)
        if isinstance(content, ArtifactRef) and content.mime_type in IMAGE_TYPES:
            return Attached(f'<attachment name="{name}">(the image)</attachment>', (as_image(content, name, context),))
    except OSError as error:
        raise UsageError(f"Cannot attach {name}: {error.strerror}.") from error
    except ToolError as error:
        raise UsageError(str(error)) from error
    if is_stream and content == "":
        return Attached("")
    response = presented(ToolResponse(content or "(empty)", name=name), context)
    if ref := response.artifact:
        context.emit(Notice("info", f"Stored {name} ({human_size(ref.size_bytes)}) as artifact {ref.id}."))
    text = response.result.removeprefix("\ufeff").removesuffix("\n")
    return Attached(f'<attachment name="{name}">\n{text}\n</attachment>')


def _pieces(source: Attachment, context: ToolContext) -> Generator[bytes]:
    if isinstance(source, BufferedIOBase):
        while piece := source.read1(BLOCK):
            yield piece
        return
    path = context.workspace.root / os.path.expanduser(source)
    if path.is_dir():
        yield b"\n".join(sorted(os.listdir(os.fsencode(path))))
        return
    with path.open("rb") as file:
        yield from context.workspace.reading(path.resolve(), file)
