"""Turning whatever a tool returned into text that is safe to show and small enough."""

from dataclasses import replace
from typing import Any

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.context.tokens import DENSE_BYTES_PER_TOKEN, Allowance
from praisonctx.errors import StorageError, ToolError
from praisonctx.messages import Image
from praisonctx.text import byte_size, clip, decode, human_size
from praisonctx.tools.tool import CallNext, ToolContext, ToolRequest, ToolResponse
lazy from praisonctx.artifacts.previews.preview import MAX_BYTES, preview

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_IMAGE_BYTES = 3_750_000  # Anthropic takes 5 MB of base64
_SMALLEST_PREVIEW = 300  # bytes
_LONGEST_HEADER = 1500  # bytes, above a preview
# When an output cannot be stored, we redact more of it than we show, so that a secret across the cut is still found.
_UNSTORED_REDACTED = 20_000  # characters
_UNSTORED_SHOWN = 4000  # bytes


def present(request: ToolRequest, call_next: CallNext) -> ToolResponse:
    """Run the call as middleware, and return its response as the model will read it."""
    redactor = request.context.store.redactor
    # A command can print a secret without its name, so we first look at the files that it names.
    redactor.learn_from_files(str(request.arguments.get("command") or request.arguments.get("code") or ""))
    response = call_next(request)
    if response.changed:
        redactor.learn_from_files(changed=response.changed)
    try:
        return presented(response, request.context)
    except StorageError as error:
        return _unstored(response, error, request.context)


def presented(response: ToolResponse, context: ToolContext) -> ToolResponse:
    """Return the response with all that the model reads in `result`: the header, then the content or its preview.

    A large content is stored, which may raise `StorageError`.
    """
    header = _header_line(response, context)
    content = _as_text(response.result, context.allowance)

    if isinstance(content, str) and len(content) <= context.allowance.max_bytes:
        # A page is redacted and cut to fit already, unless a hook has replaced it.
        if content is response.page:
            return _inline(response, header, content)
        redacted = context.store.redactor.text(content)
        if context.allowance.fits(redacted):
            return _inline(response, header, redacted)

    if isinstance(content, ArtifactRef):
        ref = content
    else:
        ref = context.store.store(response.result, ArtifactMetadata(response.name, context.tool_name))
    return replace(response, result=_preview(ref, header, response.failed, context), header="", artifact=ref)


def as_image(ref: ArtifactRef, name: str, context: ToolContext) -> Image:
    """Return the artifact as an image for the model, or raise ToolError if the model cannot take it."""
    if not context.sees_images():
        raise ToolError(f"{name} is an image, and this model cannot see images.")
    if ref.size_bytes > MAX_IMAGE_BYTES:
        raise ToolError(
            f"{name} has {human_size(ref.size_bytes)}; an image may have {human_size(MAX_IMAGE_BYTES)}. Scale it down."
        )
    return Image(ref.path, ref.mime_type)


def _header_line(response: ToolResponse, context: ToolContext) -> str:
    if not response.header:
        return ""
    return context.store.redactor.text(response.header) + "\n"


def _as_text(value: Any, allowance: Allowance) -> Any:
    """Return a small value as text, with any JSON on one line, and a large or binary value as it is."""
    if value is None:
        return ""
    if isinstance(value, str | ArtifactRef):
        return value
    if isinstance(value, bytes | bytearray):
        if len(value) > allowance.max_bytes or b"\0" in value:
            return value
        return decode(bytes(value))
    text = ""
    for piece in json_pieces(value):
        text += piece
        if len(text) > allowance.max_bytes:
            return value
    return text.replace(",\n", ", ").replace("\n", "")


def _inline(response: ToolResponse, header: str, content: str) -> ToolResponse:
    """Return the response with its whole content under the header."""
    text = header + content if content else header.removesuffix("\n")
    return replace(response, result=text or "(no output)", header="")


def _unstored(response: ToolResponse, error: StorageError, context: ToolContext) -> ToolResponse:
    """Return a failure that shows the start of an output that could not be stored."""
    content = _as_text(response.result, context.allowance)
    start = context.store.redactor.text(str(content)[:_UNSTORED_REDACTED])
    text = f"{_header_line(response, context)}{error} Only the start of this output is left:\n{start}"
    room = min(context.allowance.sure_bytes, _UNSTORED_SHOWN)
    return ToolResponse(clip(text, max(room, _SMALLEST_PREVIEW)), failed=True)


def _preview(ref: ArtifactRef, header: str, failed: bool, context: ToolContext) -> str:
    """Return the header and a preview of the artifact. However small the allowance, both get some room."""
    header = clip(header, _LONGEST_HEADER)
    least_bytes = byte_size(header) + _SMALLEST_PREVIEW
    most_bytes = min(context.allowance.max_bytes, MAX_BYTES)
    allowance = Allowance(
        max_bytes=max(most_bytes, least_bytes),
        max_tokens=max(context.allowance.max_tokens, least_bytes // DENSE_BYTES_PER_TOKEN),
    )
    with context.store.open(ref) as file:

        def render(room: int) -> str:
            preview_room = max(room - byte_size(header), _SMALLEST_PREVIEW)
            return header + preview(ref, file, preview_room, failed)

        return allowance.fill(render)
