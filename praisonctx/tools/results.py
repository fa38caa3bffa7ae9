"""Turning whatever a tool returned into text that is safe to show and small enough."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.kinds import is_text
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.replacements import is_utf_8, shows_replacements, tail_shows_replacements
from praisonctx.context.tokens import DENSE_BYTES_PER_TOKEN, Allowance
from praisonctx.errors import StorageError, ToolError
from praisonctx.messages import Image
from praisonctx.text import REPLACEMENT, REPLACEMENT_NOTE, byte_size, clip, decode, human_size
from praisonctx.tools.tool import CallNext, ToolContext, ToolRequest, ToolResponse, code_in
lazy from praisonctx.artifacts.folding.commands import runs_tests, shows_changes, shows_files, shows_files_after_tests
lazy from praisonctx.artifacts.folding.fold import fold
lazy from praisonctx.artifacts.previews.changes import preview_changes
lazy from praisonctx.artifacts.previews.preview import MAX_BYTES, preview
lazy from praisonctx.workspace.wrappers import commands_run_by

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_IMAGE_BYTES = 3_750_000  # Anthropic takes 5 MB of base64
_SMALLEST_PREVIEW = 300  # bytes
_LONGEST_HEADER = 1500  # bytes, above a preview
# When an output cannot be stored, we redact more of it than we show, so that a secret across the cut is still found.
_UNSTORED_REDACTED = 20_000  # characters
_UNSTORED_SHOWN = 4000  # bytes
_FOLDED = "[routine lines folded; all in artifact {id}]"
_FOLDED_ROOM = 60  # bytes, for that line
_LEAST_SAVING = 3 * _FOLDED_ROOM


def present(request: ToolRequest, call_next: CallNext) -> ToolResponse:
    """Run the call as middleware, and return its response as the model will read it."""
    redactor = request.context.store.redactor
    # A command can print a secret without its name, so we first look at the files that it names.
    redactor.learn_from_files(code_in(request.arguments))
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
    if response.command and (folded := _folded(response, header, content, context)):
        return folded

    if isinstance(content, str) and len(content) <= context.allowance.max_bytes:
        # A page is redacted and cut to fit already, unless a hook has replaced it.
        if content is response.page:
            return _inline(response, header, content)
        redacted = context.store.redactor.text(content)
        if context.allowance.fits(redacted):
            return _inline(response, header + _replacement_line(redacted, response, context), redacted)

    ref = _stored(response, context)
    return replace(response, result=_preview(ref, header, response, context), header="", artifact=ref)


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


def _replacement_line(shown: str, response: ToolResponse, context: ToolContext) -> str:
    """Return a line for the model if the text that it is shown has U+FFFD in place of some of the result's bytes."""
    if REPLACEMENT not in shown:
        return ""
    if isinstance(response.result, ArtifactRef):
        with context.store.open(response.result) as file:
            is_replaced = shows_replacements(shown, file)
    elif isinstance(response.result, bytes | bytearray):
        is_replaced = not is_utf_8(bytes(response.result))
    elif response.undecoded:
        is_replaced = not is_utf_8(response.undecoded)
    elif response.failed and not response.header:  # an error's message, which must start the text
        is_replaced = False
    else:  # the bytes are gone, as with the end of a job's output
        is_replaced = tail_shows_replacements(shown)
    return f"{REPLACEMENT_NOTE}\n" if is_replaced else ""


def file_page(file: Lines, render: Callable[[int], str], context: ToolContext) -> ToolResponse:
    """Return a view of a file that is cut to fit, under a note if some of its bytes had to be replaced."""
    response = context.paged(render)
    if shows_replacements(response.result, file):
        response.header = REPLACEMENT_NOTE
    return response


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


def _stored(response: ToolResponse, context: ToolContext) -> ArtifactRef:
    if isinstance(response.result, ArtifactRef):
        return response.result
    metadata = ArtifactMetadata(response.name, context.tool_name)
    if response.undecoded and decode(response.undecoded) == response.result:  # unless a hook has changed it
        return context.store.store_stream([response.undecoded], metadata)
    return context.store.store(response.result, metadata)


def _folded(response: ToolResponse, header: str, content: Any, context: ToolContext) -> ToolResponse | None:
    """Return the response without what is routine in a command's output, or None if it is not to be folded."""
    if isinstance(content, str):
        text = _fold_text(content, response.command, context)
    elif isinstance(content, ArtifactRef) and is_text(content.mime_type):
        with context.store.open(content) as file:
            text = _fold_output(file, file.size, response.command, context)
    else:
        return None
    if text is None:
        return None

    text = context.store.redactor.text(text)  # a colour code may have hidden a secret
    if not context.allowance.fits(text + _FOLDED):
        return None
    try:
        ref = _stored(response, context)
    except StorageError:
        return None
    header += _replacement_line(text, response, context)
    lines = f"{text}\n" if text else ""
    return replace(response, result=header + lines + _FOLDED.format(id=ref.id), header="", artifact=ref)


def _fold_text(output: str, command: str, context: ToolContext) -> str | None:
    """Return the output folded, unless that saves little."""
    if len(output) <= _LEAST_SAVING:
        return None
    text = _fold_output(output, byte_size(output), command, context)
    # A request is JSON, in which a colour code or a tick takes several bytes.
    if text is None or len(json.dumps(output)) - len(json.dumps(text)) < _LEAST_SAVING:
        return None
    return text


def _fold_output(output: str | Lines, size: int, command: str, context: ToolContext) -> str | None:
    """Return the output folded, but not the files that the model asked to see, if they fit."""
    room = context.allowance.max_bytes - _FOLDED_ROOM
    commands = _commands(command)
    if not shows_files(command, commands):
        return fold(output, room, context.cancel)
    if shows_files_after_tests(command, commands) and (text := fold(output, room, context.cancel, only_first_run=True)):
        return text
    if isinstance(output, str) and context.allowance.fits(output):
        return None
    # A file that is not mostly routine is better served by a preview.
    return fold(output, min(room, size // 2), context.cancel)


def _commands(line: str) -> list[list[str]]:
    try:
        return list(commands_run_by(line))
    except RecursionError:  # the line is nested too deeply to read, so only its output can tell what it is
        return []


def _unstored(response: ToolResponse, error: StorageError, context: ToolContext) -> ToolResponse:
    """Return a failure that shows the start of an output that could not be stored."""
    content = _as_text(response.result, context.allowance)
    start = context.store.redactor.text(str(content)[:_UNSTORED_REDACTED])
    text = f"{_header_line(response, context)}{error} Only the start of this output is left:\n{start}"
    room = min(context.allowance.sure_bytes, _UNSTORED_SHOWN)
    return ToolResponse(clip(text, max(room, _SMALLEST_PREVIEW)), failed=True)


def _preview(ref: ArtifactRef, header: str, response: ToolResponse, context: ToolContext) -> str:
    """Return the header and a preview of the artifact. However small the allowance, both get some room."""
    header = clip(header, _LONGEST_HEADER)
    least_bytes = byte_size(header) + _SMALLEST_PREVIEW
    allowance = Allowance(
        max_bytes=max(context.allowance.max_bytes, least_bytes),
        max_tokens=max(context.allowance.max_tokens, least_bytes // DENSE_BYTES_PER_TOKEN),
    )
    commands = _commands(response.command) if response.command else []
    is_from_git = is_text(ref.mime_type) and shows_changes(commands)
    may_have_failed = response.failed or runs_tests(commands)  # `pytest; git diff` has the exit code of git
    with context.store.open(ref) as file:

        def render(room: int) -> str:
            preview_room = max(room - byte_size(header), _SMALLEST_PREVIEW)
            usual_room = min(preview_room, MAX_BYTES - byte_size(header))
            if is_from_git and (changes := preview_changes(ref, file, preview_room, usual_room, may_have_failed)):
                return header + _replacement_line(changes, replace(response, result=ref), context) + changes
            return header + preview(ref, file, usual_room, response.failed)

        return allowance.fill(render)
