"""Changing a file's text, and no byte beside it."""

from __future__ import annotations

import re
from collections import Counter

from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import PLACEHOLDER
from praisonctx.text import decode, encode, shared_length

_BOM = "\ufeff"
_UNREADABLE = "\ufffd"  # how the model sees a byte that is not UTF-8
_LONGEST_DIFFED = 4000  # lines; comparing more can take quadratic time


class NotFound(ToolError):
    """`old` is nowhere in the file."""


def replace(data: bytes, old: str, new: str, every: bool = False) -> tuple[bytes, int]:
    """The new content, and the number of places changed."""
    if not old or old == new:
        raise ToolError("old and new are the same." if old else "old is empty. To make a whole file, use file_write.")
    _refuse_utf_16(data)
    text = data.decode(errors="surrogateescape")
    if old.replace("\r\n", "\n") != new.replace("\r\n", "\n"):
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    # What both sides share stays as the file has it.
    start = shared_length(old, new)
    end = shared_length(old[start:][::-1], new[start:][::-1])
    before, middle, after = old[:start], old[start : len(old) - end], old[len(old) - end :]
    matches = list(re.finditer(f"{_pattern(before)}({_pattern(middle)}){_pattern(after)}", text))
    if not matches:
        return _encoded(_replace_loosely(text, old, new), data), 1
    if len(matches) > 1 and not every:
        lines = ", ".join(str(text.count("\n", 0, match.start()) + 1) for match in matches[:8])
        raise ToolError(f"old occurs {len(matches)} times (lines {lines}). Add nearby text to it, or set all to true.")
    added, parts, at = new[start : len(new) - end], [], 0
    for match in matches:
        parts += [
            text[at : match.start(1)],
            added if "\r" in old or "\n" not in added else added.replace("\n", _ending(text, match.start(1))),
        ]
        at = match.end(1)
    return _encoded("".join([*parts, text[at:]]), data), len(matches)


def rewrite(data: bytes | None, content: str) -> bytes:
    """`content` as the file's new whole, with the BOM and the Windows line endings that it had."""
    _refuse_utf_16(data or b"")
    converts = data is not None and data.replace(b"\r\n", b"\n") == encode(content)  # the endings are the change
    if data and not converts and 0 < data.count(b"\n") == data.count(b"\r\n"):
        content = re.sub(r"\r?\n", "\r\n", content)
    if data and data.startswith(_BOM.encode()):
        content = _BOM + content.removeprefix(_BOM)
    return _encoded(content, data or b"")


def nearest(text: str, old: str) -> str:
    """The lines of `text` that are most like `old`."""
    from difflib import get_close_matches

    lines = text.split("\n")
    wanted = [line.strip()[:200] for line in old.split("\n")]
    stripped = [line.strip()[:200] for line in lines[:50_000]]
    offsets = {line: at for at, line in enumerate(wanted) if len(line) > 3}
    votes = Counter(at - offsets[line] for at, line in enumerate(stripped) if line in offsets)
    if not votes:
        longest = max(wanted, key=len)
        words = set(re.findall(r"\w+", longest))
        likely = sorted(set(stripped), key=lambda line: -len(words.intersection(re.findall(r"\w+", line))))[:200]
        votes.update(
            stripped.index(line) - wanted.index(longest) for line in get_close_matches(longest, likely, 1, 0.4)
        )
    if not votes:
        return f"The file holds:\n{text}" if len(text) < 1500 else "Nothing like it is there. Read the file again."
    first = max(votes.most_common(1)[0][0], 0)
    shown = "\n".join(line[:300].rstrip("\r") for line in lines[first : first + min(len(wanted), 30)])
    return f"The nearest text is at line {first + 1}; copy it exactly:\n{shown}"


def unified_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    from difflib import unified_diff as diff

    if old == new:
        return ""
    if b"\0" in (old or b"") or b"\0" in (new or b""):
        return f"Binary file {path} changed\n"
    before, after = (decode(data or b"").splitlines(keepends=True) for data in (old, new))
    skip = max(shared_length(before, after) - 3, 0)
    tail = max(shared_length(before[skip + 3 :][::-1], after[skip + 3 :][::-1]) - 3, 0)
    before, after = before[skip : len(before) - tail], after[skip : len(after) - tail]
    title = f"--- {'/dev/null' if old is None else f'a/{path}'}\n+++ {'/dev/null' if new is None else f'b/{path}'}\n"
    if min(len(before), len(after)) > _LONGEST_DIFFED:
        rows = [
            f"@@ -1,{len(before)} +1,{len(after)} @@",
            *(f"-{line}" for line in before),
            *(f"+{line}" for line in after),
        ]
    else:
        rows = list(diff(before, after))[2:]
    moved = (
        re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skip), row) if row[0] == "@" else row
        for row in rows
    )
    return title + "".join(row if row.endswith("\n") else row + "\n" for row in moved)


def _refuse_utf_16(data: bytes) -> None:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ToolError("Not written: the file is UTF-16. Convert it with iconv, change it, and convert it back.")


def _pattern(text: str) -> str:
    def widened(match: re.Match[str]) -> str:
        if match[0] == "\\\n":
            return r"(?:\r\n|(?<!\r)\n)" if "\r" not in text else r"\n"
        if match[0] == _UNREADABLE:
            return f"(?:{_UNREADABLE}|[\udc80-\udcff]{{1,3}}?)"
        return f"[{match[0]}{chr(0xDC00 + ord(match[0]))}]"  # the same letter in Latin-1

    return re.sub(f"\\\\\n|[{_UNREADABLE}\xa0-\xff]", widened, re.escape(text))


def _ending(text: str, at: int) -> str:
    newline = text.find("\n", at)
    newline = text.rfind("\n", 0, at) if newline < 0 else newline
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _replace_loosely(text: str, old: str, new: str) -> str:
    """Match whole lines whatever their white space, and indent the new ones as the file does."""
    bom = _BOM * text.startswith(_BOM)
    lines = text.removeprefix(_BOM).split("\n")
    while old.startswith("\n") and new.startswith("\n"):
        old, new = old[1:], new[1:]
    while old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    wanted = old.strip("\n").split("\n")
    keys, sought = [line.split() for line in lines], [line.split() for line in wanted]
    places = [at for at, key in enumerate(keys) if key == sought[0] and keys[at : at + len(sought)] == sought]
    if len(places) > 1 and any(sought):
        numbers = ", ".join(str(at + 1) for at in places[:8])
        raise ToolError(f"old matches only if white space is ignored, and then at lines {numbers}. Copy it exactly.")
    if len(places) != 1 or not any(sought):
        raise NotFound("old was not found.")
    found = lines[places[0] : places[0] + len(wanted)]
    pairs = {(_indent(ours), _indent(theirs)) for ours, theirs in zip(wanted, found, strict=True) if ours.strip()}
    indents = dict(pairs)
    if len(indents) < len(pairs):
        raise NotFound("old is indented differently from the file.")
    unchanged = {ours: theirs.rstrip("\r") for ours, theirs in zip(wanted, found, strict=True)}
    carriage = "\r" * (_ending("\n".join([*lines[: places[0] + 1], ""][-3:]), 0) == "\r\n")
    added = [unchanged.get(line) or _reindented(line, indents) for line in new.split("\n")] if new else []
    added = [line + carriage for line in added[:-1]] + [line + "\r" * found[-1].endswith("\r") for line in added[-1:]]
    return bom + "\n".join([*lines[: places[0]], *added, *lines[places[0] + len(wanted) :]])


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(line: str, indents: dict[str, str]) -> str:
    if not line.strip():
        return ""
    own = _indent(line)
    if own in indents:
        return indents[own] + line[len(own) :]
    # A level that `old` does not show lies on the line through the levels that it does.
    (low, low_file), (high, high_file) = min(indents.items()), max(indents.items())
    unit = (high_file or own)[0:1] or " "
    if len(high) > len(low):
        scale = (len(high_file) - len(low_file)) / (len(high) - len(low))
    elif high and high_file and high[0] != unit:
        scale = len(high_file) / len(high)
    else:
        scale = 1 if own[:1] in ("", unit) else 0.25 if unit == "\t" else 4
    return unit * max(round(len(low_file) + (len(own) - len(low)) * scale), 0) + line[len(own) :]


def _encoded(text: str, original: bytes) -> bytes:
    """Refuses text that would put a stand-in where the file has the real thing."""
    had = original.decode(errors="surrogateescape")
    if new_marks := Counter(PLACEHOLDER.findall(text)) - Counter(PLACEHOLDER.findall(had)):
        raise ToolError(
            f"Not written: {next(iter(new_marks))} only stands for text that you were not shown. "
            "Use file_edit on the parts around it."
        )
    if not re.search("[\udc80-\udcff]", had):
        return encode(text)
    if text.count(_UNREADABLE) > had.count(_UNREADABLE):
        raise ToolError(
            f"Not written: the file is not UTF-8, and {_UNREADABLE} would replace its bytes. Edit around them."
        )
    # Stray bytes that stand alone mean a one-byte encoding, which new letters follow. Of any other we cannot be sure.
    is_latin = not re.search("[\x80-\udc7f\udd00-\U0010ffff]|[\udc80-\udcff]{3}", had)
    added = set(text) - set(had)
    if unfit := [letter for letter in added if ord(letter) > (0xFF if is_latin else 0x7F)]:
        raise ToolError(f"Not written: the file is not UTF-8, and may not be able to hold {unfit[0]!r}.")
    return text.encode("latin-1" if is_latin else "utf-8", "surrogateescape")
