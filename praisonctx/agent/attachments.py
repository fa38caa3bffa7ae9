"""Files and piped input that come with a prompt. They take the same path as a tool's result."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import closing
from io import BufferedIOBase, BytesIO
from typing import NamedTuple

from praisonctx.artifacts.capture import with_progress
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.errors import StorageError, ToolError, UsageError
from praisonctx.events import Notice
from praisonctx.messages import Image
from praisonctx.text import encode, human_size
from praisonctx.tools.results import IMAGE_TYPES, as_image, presented
from praisonctx.tools.tool import ToolContext, ToolResponse

Attachment = str | os.PathLike[str] | BufferedIOBase


class Attached(NamedTuple):
    text: str
    images: tuple[Image, ...] = ()


def attach(source: Attachment, context: ToolContext) -> Attached:
    """A path, which counts from the workspace, or an open binary stream."""
    is_stream = isinstance(source, BufferedIOBase)
    name = str(getattr(source, "name", "input")).strip("<>") if is_stream else str(source)
    try:
        with closing(_pieces(source, context)) as pieces:
            reported = with_progress(
                pieces, lambda size: context.emit(Notice("info", f"Reading {name}: {size} so far."))
            )
            content = context.capture(name).copy(reported, context.cancel)
        if isinstance(content, ArtifactRef) and content.mime_type in IMAGE_TYPES:
            return Attached(f'<attachment name="{name}">(the image)</attachment>', (as_image(content, name, context),))
    except OSError as error:
        raise UsageError(f"Cannot attach {name}: {error.strerror}.") from error
    except ToolError as error:
        raise UsageError(str(error)) from error
    if is_stream and content == "":
        return Attached("")
    response = presented(ToolResponse(content or "(empty)", name=name), context)
    if response.failed:
        raise StorageError(response.result.partition(" Only the start")[0])
    if ref := response.artifact:
        context.emit(Notice("info", f"Stored {name} ({human_size(ref.size_bytes)}) as artifact {ref.id}."))
    text = response.result.removeprefix("\ufeff").removesuffix("\n")
    return Attached(f'<attachment name="{name}">\n{text}\n</attachment>')


def _pieces(source: Attachment, context: ToolContext) -> Generator[bytes, None, None]:
    if isinstance(source, BufferedIOBase):
        yield from iter(lambda: source.read1(BLOCK), b"")
    elif (path := context.workspace.root / os.path.expanduser(source)).is_dir():
        yield b"\n".join(sorted(os.listdir(os.fsencode(path))))
    else:
        with path.open("rb") as file:
            yield from context.workspace.reading(path.resolve(), file)


def named_stream(name: str, text: str) -> BytesIO:
    stream = BytesIO(encode(text))
    stream.name = name
    return stream
