"""Reading a file: whole, as a range, as one definition, or as its outline and its first part."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated
lazy from difflib import get_close_matches
lazy from tempfile import NamedTemporaryFile

from praisonctx.artifacts.kinds import LISTING, is_text, mime_type
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.pages import page
from praisonctx.artifacts.reader import require_count
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.replacements import is_utf_8
from praisonctx.artifacts.writer import check_room
from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import SECRET
from praisonctx.redaction.sources import is_named_as_secret
from praisonctx.text import REPLACEMENT, REPLACEMENT_NOTE, byte_size, clip, decode, encode
from praisonctx.tools.builtin.file_errors import explaining_errors
from praisonctx.tools.documents import open_file, read_whole, warning_line
from praisonctx.tools.results import IMAGE_TYPES, as_image, file_page
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
lazy from praisonctx.source.definitions import Definition, definitions_in, named, outline, start_with_comments
lazy from praisonctx.source.languages import LARGEST_PARSED

LONG_FILE = 8000  # bytes
FIRST_PART = 1200  # bytes, of a long file
LONGEST_OUTLINE = 4000  # bytes
_DEFAULT_LIMIT = 2000  # lines
_RESUME = "file_read offset={line}"


@tool(effect="read")
def file_read(
    context: ToolContext,
    path: str,
    symbol: Annotated[str, "As in f,C.g"] = "",
    offset: int | None = None,
    limit: int | None = None,
) -> ToolResponse:
    """Read a file, or lines from offset. A long one gives its outline."""
    with explaining_errors(path, context):
        found = context.workspace.readable(path)
        if found.is_dir():
            return _listing(found, context)
        if found.exists() and not found.is_file():
            raise ToolError(f"{path} is not a regular file.")
        name = context.workspace.name(found)
        if is_named_as_secret(str(found)):
            context.store.redactor.learn_from_files(others=[str(found)])
        with found.open("rb") as file, open_file(name, context.workspace.reading(found, file), context) as incoming:
            wants_range = (offset is not None or limit is not None) and is_text(mime_type(incoming.start))
            if (wants_range or incoming.is_document) and not symbol:
                first = max(offset or 1, 1)
                part = _read_range(incoming.pieces(), first, _DEFAULT_LIMIT if limit is None else limit, context)
                return _with_header(part, warning_line(incoming))
            whole = read_whole(name, incoming, context)
    inner_name = incoming.content.name
    if symbol:
        response = _with_header(_read_symbols(inner_name, whole, symbol), warning_line(incoming))
    else:
        response = _whole_or_outline(inner_name, whole, warning_line(incoming), context)
    if isinstance(response.result, str):
        context.store.redactor.tags_by_file[found].update(SECRET.findall(response.result))
    return response


def _with_header(response: ToolResponse, line: str) -> ToolResponse:
    """Return the response with one more line in its header, unless that line is empty."""
    return replace(response, header=f"{line}\n{response.header}".strip())


def _whole_or_outline(name: str, whole: ToolResponse, warning: str, context: ToolContext) -> ToolResponse:
    content: str | ArtifactRef = whole.result
    if isinstance(content, str) and byte_size(content) <= LONG_FILE:
        return replace(whole, result=content or "(empty file)")
    data = _bytes_to_parse(whole)
    text = decode(data)
    lines = text.removesuffix("\n").split("\n")
    definitions = definitions_in(name, text)
    if len(definitions) > 1:
        response = context.paged(lambda room: _opening(lines, 1, len(lines), definitions, room))
        response.artifact = content if isinstance(content, ArtifactRef) else None
        if REPLACEMENT in response.result and not is_utf_8(data):
            response.header = REPLACEMENT_NOTE
        return _with_header(response, warning)
    if isinstance(content, str):
        return whole
    if content.mime_type in IMAGE_TYPES:
        return ToolResponse(f"The image {name} follows.", images=(as_image(content, name, context),))
    if is_text(content.mime_type):
        return ToolResponse(content, "Too large to show whole; offset and limit read a part.")
    return ToolResponse(content)


def _read_symbols(name: str, whole: ToolResponse, symbols: str) -> ToolResponse:
    data = _bytes_to_parse(whole)
    text = decode(data)
    lines = text.split("\n")
    definitions = definitions_in(name, text)
    if not definitions:
        raise ToolError(f"No definitions were found in {name}. Use file_search, or offset and limit.")
    wanted = [symbols] if named(definitions, symbols) else symbols.split(",")  # a heading may hold a comma
    parts = []
    has_found_any = False
    for symbol in filter(str.strip, wanted):
        found = named(definitions, symbol)
        has_found_any |= bool(found)
        parts += [_definition(each, definitions, lines) for each in found] or [_not_found(symbol, definitions)]
    if not has_found_any:
        raise ToolError(f"{' '.join(parts)} {name} has:\n{outline(definitions, LONGEST_OUTLINE)}")
    return ToolResponse("\n".join(parts), undecoded=data)


def _definition(definition: Definition, definitions: Sequence[Definition], lines: list[str]) -> str:
    """Return its text. A long one with members, such as a class, opens as a long file does."""
    first, last = start_with_comments(definition, lines), definition.last
    text = "\n".join(lines[first - 1 : last])
    members = [each for each in definitions if definition.first < each.first <= last]
    is_mostly_members = 2 * sum(each.last - each.first + 1 for each in members) > last - first
    if byte_size(text) > LONG_FILE and is_mostly_members:
        return _opening(lines, first, last, members, LONG_FILE)
    return f"[Lines {first}-{last}]\n{text}"


def _not_found(symbol: str, definitions: Sequence[Definition]) -> str:
    similar = get_close_matches(symbol.strip().rpartition(".")[2], {each.name for each in definitions}, n=3)
    return f"[No definition of {symbol.strip()}.{f' Similar: {", ".join(similar)}.' if similar else ''}]"


def _opening(lines: list[str], first: int, last: int, definitions: Sequence[Definition], room: int) -> str:
    """Return the first of these lines, then an outline of them all."""
    start = clip("\n".join(lines[first - 1 : last]), min(FIRST_PART, room // 4))
    start = start[: start.rfind("\n") + 1]
    shown_to = first + start.count("\n") - 1
    title = f"[Lines {shown_to + 1}-{last} are not shown; use symbol, or offset and limit. Outline:]"
    return f"{start}{title}\n{outline(definitions, min(LONGEST_OUTLINE, room // 2))}"


def _bytes_to_parse(whole: ToolResponse) -> bytes:
    content: str | ArtifactRef = whole.result
    if isinstance(content, str):
        return whole.undecoded
    can_parse = is_text(content.mime_type) and content.size_bytes <= LARGEST_PARSED
    return Path(content.path).read_bytes() if can_parse else b""


def _read_range(pieces: Iterable[bytes], first: int, limit: int, context: ToolContext) -> ToolResponse:
    """Return up to `limit` lines of a file, from line `first` on."""
    require_count("limit", limit)
    with _redacted_copy(pieces, context) as file:
        start, end = file.span(first, first)
        resume = _RESUME
        first_line_is_huge = end - start > context.allowance.sure_bytes // 2
        if first_line_is_huge:  # only an artifact can be paged within a line
            ref = context.store.store_stream(data[:length] for _, data, length in file.blocks())
            resume = f"artifact id={ref.id} start_line={{line}}"
        last = first + max(limit, 1) - 1
        return file_page(file, lambda room: page(file, first, last, room, resume), context)


@contextmanager
def _redacted_copy(pieces: Iterable[bytes], context: ToolContext) -> Iterator[Lines]:
    """The whole file is redacted before lines are cut out, since part of a private key does not look like a secret."""
    stream = context.store.redactor.stream()
    with NamedTemporaryFile() as copy:
        for piece in pieces:
            context.cancel.check()
            check_room(Path(copy.name).parent, copy.tell(), len(piece))
            copy.write(stream.feed(piece))
        copy.write(stream.feed(b"", final=True))
        copy.flush()
        with Lines(copy.name) as file:
            yield file


def _listing(folder: Path, context: ToolContext) -> ToolResponse:
    names = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in os.scandir(folder))
    listing = context.capture(mime_type=LISTING).copy([encode("\n".join(names))], context.cancel)
    return ToolResponse(listing or "(empty folder)")
