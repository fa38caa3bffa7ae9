"""Applying an edit whose `old` text matches the file's lines only if white space is ignored."""

import re
lazy from difflib import SequenceMatcher, get_close_matches

from praisonctx.errors import ToolError

BOM = "\ufeff"
MOST_LINES_LISTED = 8  # in the error for an `old` that matches in several places
_TAB_WIDTH = 4
_ODD_SPACE = r"[^\S \t\r]"
_SIMILAR = 0.4  # a new line that is this much like an old one is taken for its next version


class NotFound(ToolError):
    """`old` is nowhere in the file."""


def replace_loosely(text: str, old: str, new: str) -> str:
    """Return `text` with the whole lines that match `old` replaced by `new`, indented as the file is."""
    bom = BOM if text.startswith(BOM) else ""
    lines = text.removeprefix(BOM).split("\n")
    old, new = _without_shared_newlines(old, new)
    old_lines = old.strip("\n").split("\n")
    start = _find_once(old_lines, lines)
    end = start + len(old_lines)

    new_lines = _in_style_of_file(new, old_lines, lines[start:end])
    # Splitting at "\n" left the "\r" of each Windows ending on its line, so the new lines need theirs.
    line_above = lines[max(start - 1, 0)]
    if line_above.endswith("\r"):
        new_lines[:-1] = [line + "\r" for line in new_lines[:-1]]
    if new_lines and lines[end - 1].endswith("\r"):
        new_lines[-1] += "\r"

    lines[start:end] = new_lines
    return bom + "\n".join(lines)


def _without_shared_newlines(old: str, new: str) -> tuple[str, str]:
    """Return both texts without the newlines that both start with or both end with."""
    while old.startswith("\n") and new.startswith("\n"):
        old, new = old[1:], new[1:]
    while old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    return old, new


def _find_once(old_lines: list[str], lines: list[str]) -> int:
    """Return the index of the one place where `lines` has the same words as `old_lines`, line for line."""
    old_words = [line.split() for line in old_lines]
    file_words = [line.split() for line in lines]
    starts = []
    for at, words in enumerate(file_words):
        # Comparing the first line alone saves a slice for nearly every line.
        if words == old_words[0] and file_words[at : at + len(old_words)] == old_words:
            starts.append(at)
    if not starts or not any(old_words):
        raise NotFound("old was not found.")
    if len(starts) > 1:
        numbers = ", ".join(str(at + 1) for at in starts[:MOST_LINES_LISTED])
        raise ToolError(f"old matches only if white space is ignored, and then at lines {numbers}. Copy it exactly.")
    return starts[0]


def _in_style_of_file(new: str, old_lines: list[str], file_lines: list[str]) -> list[str]:
    """Return the lines of `new`. Those also in `old` are taken from the file, and the others are reindented."""
    file_indents = _match_indents(old_lines, file_lines)
    if not new:
        return []
    file_versions = dict(zip(old_lines, file_lines, strict=True))
    styled = []
    for line in new.split("\n"):
        file_version = file_versions.get(line, "").rstrip("\r")
        if file_version:
            styled.append(file_version)
        else:
            styled.append(_reindent(_with_odd_spaces(line, old_lines, file_lines), file_indents))
    return styled


def _with_odd_spaces(line: str, old_lines: list[str], file_lines: list[str]) -> str:
    """Return a changed line with the no-break spaces and their kin that the file has where the line is the same."""
    for old_line, file_line in zip(old_lines, file_lines, strict=True):
        if re.search(_ODD_SPACE, file_line) and get_close_matches(line.strip(), [old_line.strip()], cutoff=_SIMILAR):
            line = _with_spaces_of(file_line.rstrip("\r"), line)
    return line


def _with_spaces_of(file_line: str, line: str) -> str:
    """Return `line` with each odd space of `file_line` that stands beside a word which both have."""
    ours, theirs = re.split(r"(\s+)", line), re.split(r"(\s+)", file_line)  # words, and at odd indexes the spaces
    for kind, start, end, file_start, file_end in SequenceMatcher(None, ours[::2], theirs[::2], False).get_opcodes():
        if kind != "equal" and end - start != file_end - file_start:
            continue
        for word in range(end - start):
            for side in (-1, 1):
                at, file_at = 2 * (start + word) + side, 2 * (file_start + word) + side
                is_plain = 0 < at < len(ours) and not ours[at].strip(" ")
                if is_plain and 0 < file_at < len(theirs) and re.search(_ODD_SPACE, theirs[file_at]):
                    ours[at] = theirs[file_at]
    return "".join(ours)


def _match_indents(old_lines: list[str], file_lines: list[str]) -> dict[str, str]:
    """Return the file's indent for each indent in `old`. Raise NotFound if the file has two different ones for it."""
    file_indents: dict[str, str] = {}
    for old_line, file_line in zip(old_lines, file_lines, strict=True):
        if not old_line.strip():
            continue
        file_indent = _indent_of(file_line)
        first_seen = file_indents.setdefault(_indent_of(old_line), file_indent)
        if file_indent != first_seen:
            raise NotFound("old is indented differently from the file.")
    return file_indents


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindent(line: str, file_indents: dict[str, str]) -> str:
    if not line.strip():
        return ""
    indent = _indent_of(line)
    content = line.removeprefix(indent)
    if indent in file_indents:
        return file_indents[indent] + content
    return _extrapolate_indent(indent, file_indents) + content


def _extrapolate_indent(indent: str, file_indents: dict[str, str]) -> str:
    """Return the file's indent for a level that `old` lacks, in proportion to the levels that it has."""
    shallow, shallow_in_file = min(file_indents.items())
    deep, deep_in_file = max(file_indents.items())
    character = _first_character(deep_in_file, indent)

    # The scale is how many characters the file indents by for each one that the model does.
    if len(deep) > len(shallow):
        scale = (len(deep_in_file) - len(shallow_in_file)) / (len(deep) - len(shallow))
    elif deep and deep_in_file and deep[0] != character:  # one uses tabs and the other spaces
        scale = len(deep_in_file) / len(deep)
    elif not indent or indent[0] == character:
        scale = 1
    elif character == "\t":
        scale = 1 / _TAB_WIDTH
    else:
        scale = _TAB_WIDTH

    width = round(len(shallow_in_file) + (len(indent) - len(shallow)) * scale)
    return character * max(width, 0)


def _first_character(*indents: str) -> str:
    """Return the tab or space that starts the first indent that is not empty, or else a space."""
    for indent in indents:
        if indent:
            return indent[0]
    return " "
