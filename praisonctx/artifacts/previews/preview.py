"""What the model sees in place of a large output."""

from praisonctx.artifacts import outline
from praisonctx.artifacts.kinds import LISTING, is_text
from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.pages import page
from praisonctx.artifacts.previews import shapes
from praisonctx.artifacts.previews.failures import has_failure
from praisonctx.artifacts.previews.logs import digest
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.text import byte_size, clip, human_size, one_line, plural

MAX_BYTES = 8000
_HINT = "This is a preview; artifact_search, artifact_grep and artifact_chunk reach the rest."


def preview(ref: ArtifactRef, file: Lines, room: int = MAX_BYTES, failed: bool = False) -> str:
    """The size and the handle, then what matters for this kind of content, in at most `room` bytes."""
    name = f" ({one_line(ref.names[0], 60)})" if ref.names else ""
    size = f"{human_size(file.size)}, {plural(file.count, 'line')}"
    title = f"[{size}, stored whole as artifact {ref.id}{name}. {_HINT}]\n"
    return clip(title + summarise(ref, file, min(room, MAX_BYTES) - byte_size(title), failed), room)


def summarise(ref: ArtifactRef, file: Lines, room: int, failed: bool = False) -> str:
    if not file.size:
        return "Empty."
    if not is_text(ref.mime_type):
        advice = " Convert it to UTF-8 (iconv -f utf-16) to read it." if "utf-16" in ref.mime_type else ""
        return f"Binary content of type {ref.mime_type}.{advice}"
    if ref.mime_type == LISTING:
        return page(file, 1, file.count, min(room, MAX_BYTES // 2), "artifact_chunk start_line={line}")
    name = ref.names[0] if ref.names else ""
    if not failed and ref.mime_type != "text/csv" and (found := outline.entries(file, name)):
        return "Outline:\n" + outline.render(found, room - 9)
    label = "Selected lines:\n"
    if not (shape := _shape(ref, file, may_be_table=not (failed or name.endswith(".log")))):
        return label + digest(file, room - len(label), failed)
    # Records can be a log as well.
    if failed or (ref.mime_type not in ("text/csv", "application/json") and has_failure(file)):
        return f"{_whole_lines(shape, room // 3)}\n{label}{digest(file, room * 2 // 3 - 20, failed)}"
    return _whole_lines(shape, room)


def _shape(ref: ArtifactRef, file: Lines, may_be_table: bool) -> str | None:
    if file.read(0, 200).lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        return shapes.json_lines_shape(file) or shapes.json_shape(file)
    return shapes.csv_shape(file, named=ref.mime_type == "text/csv") if may_be_table else None


def _whole_lines(text: str, room: int) -> str:
    return text if byte_size(text) <= room else clip(text, room - 4).rpartition("\n")[0] + "\n…"
