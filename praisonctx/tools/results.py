"""Turning whatever a tool returned into text that is safe to show and small enough."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.context.tokens import Allowance
from praisonctx.errors import StorageError, ToolError
from praisonctx.messages import Image
from praisonctx.text import byte_size, clip, decode, human_size
from praisonctx.tools.tool import CallNext, ToolContext, ToolRequest, ToolResponse

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_IMAGE_BYTES = 3_750_000  # Anthropic takes 5 MB of base64
_SMALLEST_PREVIEW = 300


def present(request: ToolRequest, call_next: CallNext) -> ToolResponse:
    return presented(call_next(request), request.context)


def presented(response: ToolResponse, context: ToolContext) -> ToolResponse:
    """`result` becomes all that the model reads: the header, then the content or its preview."""
    redactor = context.store.redactor
    header = redactor.text(response.header) + "\n" if response.header else ""
    content = _as_text(response.result, context.allowance)
    if isinstance(content, str) and len(content) <= context.allowance.max_bytes:
        is_page = content is response.page  # and no hook has replaced it
        shown = content if is_page else redactor.text(content)
        if is_page or context.allowance.fits(shown):
            return replace(response, result=(header + shown if shown else header[:-1]) or "(no output)", header="")
    try:
        metadata = ArtifactMetadata(response.name, context.tool_name)
        ref = content if isinstance(content, ArtifactRef) else context.store.store(response.result, metadata)
    except StorageError as error:
        text = f"{header}{error} Only the start of this output is left:\n{redactor.text(str(content)[:20_000])}"
        return ToolResponse(clip(text, max(min(*context.allowance, 4000), _SMALLEST_PREVIEW)), failed=True)
    return replace(response, result=_previewed(ref, header, response.failed, context), header="", artifact=ref)


def as_image(ref: ArtifactRef, name: str, context: ToolContext) -> Image:
    if not context.sees_images():
        raise ToolError(f"{name} is an image, and this model cannot see images.")
    if ref.size_bytes > MAX_IMAGE_BYTES:
        raise ToolError(
            f"{name} has {human_size(ref.size_bytes)}; an image may have {human_size(MAX_IMAGE_BYTES)}. Scale it down."
        )
    return Image(ref.path, ref.mime_type)


def _as_text(value: Any, allowance: Allowance) -> Any:
    """Small values as text. Large or binary ones stay as they are."""
    if isinstance(value, str | ArtifactRef):
        return value
    if isinstance(value, bytes | bytearray):
        return decode(bytes(value)) if len(value) <= allowance.max_bytes and b"\0" not in value else value
    text = ""
    for piece in json_pieces(value) if value is not None else ():
        if len(text := text + piece) > allowance.max_bytes:
            return value
    return text.replace(",\n", ", ").replace("\n", "")


def _previewed(ref: ArtifactRef, header: str, failed: bool, context: ToolContext) -> str:
    from praisonctx.artifacts.previews.preview import MAX_BYTES, preview

    most_bytes, most_tokens = context.allowance
    header = clip(header, 1500)
    floor = _SMALLEST_PREVIEW + byte_size(header)
    allowance = Allowance(max(min(most_bytes, MAX_BYTES), floor), max(most_tokens, floor // 3))
    with context.store.open(ref) as file:
        return allowance.fill(lambda room: header + preview(ref, file, max(room, floor) - byte_size(header), failed))
