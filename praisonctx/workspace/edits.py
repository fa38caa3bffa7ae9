"""Editing a file's text while keeping its encoding, its line endings and every byte outside the edit."""

import re
from collections import Counter

from praisonctx.artifacts.kinds import PACKED, SNIFFED_BYTES, mime_type
from praisonctx.config.encodings import UTF_16_MARKS
from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import MOVED
from praisonctx.text import REPLACEMENT, encode, shared_length
from praisonctx.workspace.loose_edits import BOM, MOST_LINES_LISTED, replace_loosely

# Decoding with "surrogateescape" keeps such a byte as the character at this offset from its value.
_RAW_BYTE_OFFSET = 0xDC00
_RAW_BYTE = "[\udc80-\udcff]"
_VALID_NON_ASCII = "[\x80-\udc7f\udd00-\U0010ffff]"


def replace(data: bytes, old: str, new: str, every: bool = False) -> tuple[bytes, int]:
    """Return the file's content with `old` replaced by `new`, and the number of places changed."""
    if not old:
        raise ToolError("old is empty. To make a whole file, use file_write.")
    if old == new:
        raise ToolError("old and new are the same.")
    _refuse_utf_16(data)
    if _has_only_cr_endings(data) and "\r" not in old + new:  # the model was shown LF for each
        edited_data, places = replace(data.replace(b"\r", b"\n"), old, new, every)
        return edited_data.replace(b"\n", b"\r"), places
    text = data.decode(errors="surrogateescape")
    if _with_unix_endings(old) != _with_unix_endings(new):  # otherwise the endings are the change
        old = _with_unix_endings(old)
        new = _with_unix_endings(new)

    # Only the middle is replaced, so what both sides share stays as the file has it.
    prefix, suffix = _shared_ends(old, new)
    removed = old.removeprefix(prefix).removesuffix(suffix)
    added = new.removeprefix(prefix).removesuffix(suffix)
    pattern = f"{_pattern_for(prefix)}(?P<removed>{_pattern_for(removed)}){_pattern_for(suffix)}"
    matches = list(re.finditer(pattern, text))
    if not matches:
        return _encode_like(replace_loosely(text, old, new), data), 1
    if len(matches) > 1 and not every:
        lines = ", ".join(str(_line_number(text, match.start())) for match in matches[:MOST_LINES_LISTED])
        raise ToolError(f"old occurs {len(matches)} times (lines {lines}). Add nearby text to it, or set all to true.")
    edited = _substitute(text, matches, added, adapt_endings="\n" in added and "\r" not in old)
    return _encode_like(edited, data), len(matches)


def rewrite(data: bytes | None, content: str) -> bytes:
    """Return `content` as bytes, with the BOM and the Windows line endings that the file's old `data` had."""
    if not data:
        return _encode_like(content, b"")
    _refuse_utf_16(data)
    _refuse_packed(data)
    endings_are_the_change = data.replace(b"\r\n", b"\n") == encode(content)
    if _has_only_windows_endings(data) and not endings_are_the_change:
        content = re.sub(r"\r?\n", "\r\n", content)
    if data.startswith(BOM.encode()):
        content = BOM + content.removeprefix(BOM)
    return _encode_like(content, data)


def _shared_ends(old: str, new: str) -> tuple[str, str]:
    """Return the prefix and the suffix that both texts have. The two do not overlap."""
    start = shared_length(old, new)
    suffix_length = shared_length(reversed(old[start:]), reversed(new[start:]))
    return old[:start], old[len(old) - suffix_length :]


def _pattern_for(text: str) -> str:
    """Return a regex that finds `text` in a file, whose bytes may differ from what the model was shown."""
    escaped_newline = re.escape("\n")
    any_newline = r"\n" if "\r" in text else r"(?:\r\n|(?<!\r)\n)"

    def widen(match: re.Match[str]) -> str:
        found = match[0]
        if found == escaped_newline:
            return any_newline
        if found == REPLACEMENT:  # the model sees up to three invalid bytes in a row as one such character
            return f"(?:{REPLACEMENT}|{_RAW_BYTE}{{1,3}}?)"
        as_latin_1_byte = chr(_RAW_BYTE_OFFSET + ord(found))
        return f"[{found}{as_latin_1_byte}]"

    latin_1_letters = "\xa0-\xff"
    return re.sub(f"{re.escape(escaped_newline)}|[{REPLACEMENT}{latin_1_letters}]", widen, re.escape(text))


def _substitute(text: str, matches: list[re.Match[str]], added: str, adapt_endings: bool) -> str:
    """Return `text` with `added` in place of each match's group "removed"."""
    parts = []
    copied_to = 0
    for match in matches:
        start, end = match.span("removed")
        parts.append(text[copied_to:start])
        if adapt_endings:
            parts.append(added.replace("\n", _line_ending_at(text, start)))
        else:
            parts.append(added)
        copied_to = end
    parts.append(text[copied_to:])
    return "".join(parts)


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _line_ending_at(text: str, offset: int) -> str:
    """Return the ending of the line at `offset` or, if it has none, of the line before it."""
    newline = text.find("\n", offset)
    if newline < 0:
        newline = text.rfind("\n", 0, offset)
    if newline > 0 and text[newline - 1] == "\r":
        return "\r\n"
    return "\n"


def _with_unix_endings(text: str) -> str:
    return text.replace("\r\n", "\n")


def _has_only_windows_endings(data: bytes) -> bool:
    newlines = data.count(b"\n")
    return newlines > 0 and newlines == data.count(b"\r\n")


def _encode_like(text: str, original: bytes) -> bytes:
    """Return `text` in the encoding of `original`. Raise ToolError if writing it would damage the file."""
    original_text = original.decode(errors="surrogateescape")
    _refuse_new_placeholders(text, original_text)
    is_utf_8 = not re.search(_RAW_BYTE, original_text)
    if is_utf_8:
        return encode(text)
    if text.count(REPLACEMENT) > original_text.count(REPLACEMENT):
        raise ToolError(
            f"Not written: the file is not UTF-8, and {REPLACEMENT} would replace its bytes. Edit around them."
        )
    new_characters = set(text) - set(original_text)
    if _looks_like_latin_1(original_text):
        _refuse_characters_above(0xFF, new_characters)
        return text.encode("latin-1", "surrogateescape")
    # The encoding is unknown, so only ASCII is safe to add.
    _refuse_characters_above(0x7F, new_characters)
    return text.encode("utf-8", "surrogateescape")


def _looks_like_latin_1(text: str) -> bool:
    """Return whether all that is not ASCII in `text` is raw bytes, at most two in a row, as accented letters are."""
    return not re.search(f"{_VALID_NON_ASCII}|{_RAW_BYTE}{{3}}", text)


def _has_only_cr_endings(data: bytes) -> bool:
    return b"\r" in data and b"\n" not in data


def _refuse_utf_16(data: bytes) -> None:
    if data.startswith(UTF_16_MARKS):
        raise ToolError("Not written: the file is UTF-16. Convert it with iconv, change it, and convert it back.")


def _refuse_packed(data: bytes) -> None:
    """Raise ToolError if the model was shown the file unpacked, since plain text must not take its place."""
    kind = mime_type(data[:SNIFFED_BYTES])
    if kind in PACKED:
        raise ToolError(f"Not written: the file is {kind}. Unpack it, change it, and pack it again.")


def _refuse_new_placeholders(text: str, original_text: str) -> None:
    """Raise ToolError if `text` would put a placeholder where the file has the real thing."""
    added = list(Counter(MOVED.findall(text)) - Counter(MOVED.findall(original_text)))
    if added:
        raise ToolError(
            f"Not written: {added[0]} only stands for text that you were not shown. "
            "Use file_edit on the parts around it."
        )


def _refuse_characters_above(highest_code: int, characters: set[str]) -> None:
    for character in characters:
        if ord(character) > highest_code:
            raise ToolError(f"Not written: the file is not UTF-8, and may not be able to hold {character!r}.")
