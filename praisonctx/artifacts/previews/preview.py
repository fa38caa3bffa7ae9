"""What the model sees in place of a large output."""

import re
from itertools import islice

from praisonctx.artifacts import outline
from praisonctx.artifacts.kinds import ARCHIVE_TEXT, LISTING, MEMBER_TITLE, PACKED, SNIFFED_BYTES, UTF_16, is_text
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.pages import RESUME_WITH_CHUNK, page
from praisonctx.artifacts.previews import shapes
from praisonctx.artifacts.previews.failures import has_failure
from praisonctx.artifacts.previews.logs import excerpt
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.replacements import shows_replacements
from praisonctx.text import REPLACEMENT_NOTE, byte_size, clip, human_size, one_line, plural
lazy from praisonctx.artifacts.grep import Pattern

MAX_BYTES = 8000
_HINT = "This is a preview; search or read the artifact for the rest."
_OUTLINE_LABEL = "Outline:\n"
_FILES_LABEL = "Files:\n"
_MOST_FILES = 2000
_EXCERPT_LABEL = "Selected lines:\n"
_SEPARATOR_ROOM = 20  # for the label and the newline between a shape and an excerpt
_CUT_MARK = "\n…"
_COMMENT_OR_FENCE = (b"//", b"/*", b"```")
_ASCII_IN_UTF_16 = rb"(?:[ -~\s]\0){8}"
_BOM_AND_SPACE = b"\xef\xbb\xbf \t\r\n"


def preview(ref: ArtifactRef, file: Lines, room: int = MAX_BYTES, failed: bool = False) -> str:
    """Return a title with the artifact's size and id, then a summary of its content, in at most `room` bytes."""
    name = f" ({one_line(ref.names[0], 60)})" if ref.names else ""
    size = f"{human_size(file.size)}, {plural(file.count, 'line')}"
    title = f"[{size}, stored whole as artifact {ref.id}{name}. {_HINT}]\n"
    summary = summarise(ref, file, min(room, MAX_BYTES) - byte_size(title), failed)
    return clip(title + summary, room)


def summarise(ref: ArtifactRef, file: Lines, room: int, failed: bool = False) -> str:
    """Return what suits the content: a first page, an outline, the shape of its data or an excerpt of a log.

    `failed` says that the content is the output of something that failed.
    """
    notes = f"[{ref.warning}]\n" if ref.warning else ""
    summary = _summary(ref, file, room - byte_size(notes), failed)
    if shows_replacements(summary, file):
        notes += f"{REPLACEMENT_NOTE}\n"
        if byte_size(notes + summary) > room:
            summary = _summary(ref, file, room - byte_size(notes), failed)
    return notes + summary


def _summary(ref: ArtifactRef, file: Lines, room: int, failed: bool) -> str:
    if not file.size:
        return "Empty."
    if not is_text(ref.mime_type):
        return _describe_binary(ref.mime_type, file.read(0, SNIFFED_BYTES))
    if ref.mime_type == LISTING:
        return page(file, 1, file.count, min(room, MAX_BYTES // 2), RESUME_WITH_CHUNK)
    if ref.mime_type == ARCHIVE_TEXT:
        files = f"{_FILES_LABEL}{_list_members(file, room // 4)}\n{_EXCERPT_LABEL}"
        return files + excerpt(file, room - byte_size(files), failed)

    name = ref.inner_name or (ref.names[0] if ref.names else "")
    if not failed and ref.mime_type != "text/csv":
        entries = outline.entries(file, name)
        if entries:
            return _OUTLINE_LABEL + outline.render(entries, room - len(_OUTLINE_LABEL))

    is_log = failed or name.lower().endswith(".log")
    shape = _shape(ref, file, may_be_table=not is_log)
    if not shape:
        return _EXCERPT_LABEL + excerpt(file, room - len(_EXCERPT_LABEL), failed)

    # JSON Lines or a table may be a log too. If it reports a failure, two thirds of the room go to an excerpt.
    is_known_data = ref.mime_type in ("text/csv", "application/json")
    if failed or (not is_known_data and has_failure(file)):
        lines = excerpt(file, room * 2 // 3 - _SEPARATOR_ROOM, failed)
        return f"{_clip_to_lines(shape, room // 3)}\n{_EXCERPT_LABEL}{lines}"
    return _clip_to_lines(shape, room)


def _describe_binary(mime_type: str, start: bytes) -> str:
    description = f"Binary content of type {mime_type}."
    if mime_type == UTF_16:
        description += " Convert it to UTF-8 (iconv -f utf-16) to read it."
    elif mime_type in PACKED:
        description += " file_read gives the text of such a file."
    elif mime_type == "application/octet-stream" and re.search(_ASCII_IN_UTF_16, start):
        description += " It may be UTF-16 with no byte order mark (iconv -f utf-16le)."
    return description


def _list_members(file: Lines, room: int) -> str:
    """Return the titles of an archive's files, with their line numbers."""
    titles = Pattern(f"^{MEMBER_TITLE.format(name='.*').rstrip()}$").matches(file)
    entries = [outline.Entry(title.line_number, 0, title.line_content) for title in islice(titles, _MOST_FILES)]
    return outline.render(entries, room)


def _shape(ref: ArtifactRef, file: Lines, may_be_table: bool) -> str | None:
    """Return a description of the file as JSON Lines, JSON or a table, or None if it is none of these."""
    start = file.read(0, 200).lstrip(_BOM_AND_SPACE)
    if start.startswith((b"{", b"[")):
        return shapes.json_lines_shape(file) or shapes.json_shape(file)
    if start.startswith(_COMMENT_OR_FENCE) and (shape := shapes.json_lines_shape(file) or shapes.json_shape(file)):
        return shape
    if may_be_table:
        return shapes.csv_shape(file, named_csv=ref.mime_type == "text/csv")
    return None


def _clip_to_lines(text: str, room: int) -> str:
    """Return as many whole lines as fit in `room` bytes, with a mark if some were left out."""
    if byte_size(text) <= room:
        return text
    clipped = clip(text, room - byte_size(_CUT_MARK))
    return clipped.rpartition("\n")[0] + _CUT_MARK
