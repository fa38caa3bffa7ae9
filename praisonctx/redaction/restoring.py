"""Turning placeholders back into the secrets that they stand for.

A secret that the user or the model wrote may go anywhere. One that came from a file or a command may go back only
into a file that had it, or else a model that quotes a placeholder in its notes would publish the secret.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import LOOK_ALIKE, SECRET
from praisonctx.redaction.redactor import Redactor

_NOT_OURS = "{mark} stands for no secret that I know. Copy a placeholder exactly, or write [REDACTED] to mention one."
_FORGOTTEN = (
    "{mark} stands for a secret that was typed before this run was resumed, and secrets are never stored. "
    "Read a file that has it, or ask the user to give it again."
)
_NOT_HERE = (
    "{mark} stands for a secret that you were not shown, and is restored only in its own file{where}. To use it "
    "elsewhere, or to move it, have a command read it from there first. To mention it, write [REDACTED]."
)
_LONGEST_LEAD = 200  # characters before a value in which its name is looked for


class Restored(NamedTuple):
    """A secret's value. The model wrote its own with whatever escapes their place needed, and they are kept so."""

    text: str
    needs_quoting: bool = True


class FileSecrets:
    """The secrets that belong to one file: those in its `content`, and those that it was seen to have before."""

    def __init__(self, redactor: Redactor, path: Path, content: bytes) -> None:
        self._redactor = redactor
        self._path = path
        self._content = content
        self._present: dict[str, bytes] | None = None  # found on first need, since few edits need them

    def restore(self, text: str) -> str:
        """Return the text with its placeholders restored, or raise `ToolError` for one that may not go here."""
        return SECRET.sub(lambda mark: self.value_of(mark) or _in_a_string(self._redactor, mark), text)

    def restore_own(self, text: str) -> str:
        """Return the text with the placeholders of this file's own secrets restored, and any others as they are."""
        return SECRET.sub(lambda mark: self.value_of(mark) or mark[0], text)

    def value_of(self, mark: re.Match[str]) -> str | None:
        """Return what a placeholder means in this file, if it belongs here. It may be the file's very text."""
        if mark[0].encode() in self._content:
            return mark[0]
        value = self._secrets().get(mark["tag"])
        if value is None and (known := self._redactor.known.value_of(mark["tag"])):
            is_own = known in self._content or mark["tag"] in self._redactor.tags_by_file.get(self._path, ())
            value = known if is_own else None
        return None if value is None else as_text(value)

    def with_displaced_secrets(self, text: str) -> str:
        """Return the file's new text with each secret put back whose place something like a placeholder has taken.

        A place is known by the word before it, which is usually the secret's name.
        """
        if not LOOK_ALIKE.search(text):
            return text
        old = as_text(self._content)
        lost = []
        for value in map(as_text, self._secrets().values()):
            if text.count(value) < old.count(value):
                lost += [(found.start(), value) for found in re.finditer(re.escape(value), old)]
        by_place: dict[str, list[str]] = defaultdict(list)
        for start, value in sorted(lost):
            by_place[_word_before(old, start)].append(value)
        for mark in LOOK_ALIKE.finditer(old):  # these were text before, and still are
            if by_place[place := _word_before(old, mark.start())]:
                del by_place[place]

        def original(mark: re.Match[str]) -> str:
            values = by_place[_word_before(text, mark.start())]
            return values.pop(0) if values else mark[0]

        return LOOK_ALIKE.sub(original, text)

    def _secrets(self) -> dict[str, bytes]:
        if self._present is None:
            self._present = self._redactor.secrets_by_tag(self._content)
            self._redactor.tags_by_file[self._path].update(self._present)
        return self._present


def as_text(data: bytes) -> str:
    """Return bytes as text that gives the same bytes back."""
    return data.decode(errors="surrogateescape")


def usable_value(redactor: Redactor, mark: re.Match[str]) -> Restored:
    """Return the secret behind a placeholder if it may go anywhere, and else raise `ToolError` with the reason."""
    if not redactor.enabled:  # so it is only text
        return Restored(mark[0], needs_quoting=False)
    known, tag = redactor.known, mark["tag"]
    if not known.has_hidden(tag):
        raise ToolError(_NOT_OURS.format(mark=mark[0]))
    if not known.author_of(tag):
        files = [path.name for path, tags in list(redactor.tags_by_file.items()) if tag in tags]
        raise ToolError(_NOT_HERE.format(mark=mark[0], where=f", {files[0]}" if files else ""))
    value = known.value_of(tag)
    if value is None:
        raise ToolError(_FORGOTTEN.format(mark=mark[0]))
    return Restored(as_text(value), needs_quoting=known.author_of(tag) == "user")


def restore_in_json(redactor: Redactor, value: Any, only_reads: bool = False) -> Any:
    """Return a tool's arguments with their placeholders restored.

    A tool that `only_reads` gets any that cannot be restored as they are. For others, those raise `ToolError`.
    """

    def restored(mark: re.Match[str]) -> str:
        if only_reads and not redactor.known.author_of(mark["tag"]):
            return mark[0]
        return usable_value(redactor, mark).text

    return _with_strings(value, lambda text: SECRET.sub(restored, text))


def restore_in_python(redactor: Redactor, code: str) -> str:
    """Return code with its placeholders restored. They stand in strings, so odd characters become escapes."""

    def escaped(mark: re.Match[str]) -> str:
        value, needs_quoting = usable_value(redactor, mark)
        return re.sub(r"""["'\\{}]""", lambda odd: f"\\x{ord(odd[0]):02x}", value) if needs_quoting else value

    return SECRET.sub(escaped, code)


def restore_in_pattern(redactor: Redactor, pattern: str) -> str:
    """Return a regular expression in which each placeholder, escaped or not, finds its secret."""

    def escaped(mark: re.Match[str]) -> str:
        value = redactor.known.value_of(mark["tag"])
        return re.escape(as_text(value) if value else mark[0])

    unescaped = re.sub(r"\\\[REDACTED:[\w\\-]+\]", lambda mark: mark[0].replace("\\", ""), pattern)
    return SECRET.sub(escaped, unescaped)


def _in_a_string(redactor: Redactor, mark: re.Match[str]) -> str:
    """Return a usable secret as a file needs it. Nearly every format escapes these two between double quotes."""
    value, needs_quoting = usable_value(redactor, mark)
    is_in_quotes = mark.string.count('"', mark.string.rfind("\n", 0, mark.start()) + 1, mark.start()) % 2
    return re.sub(r'["\\]', r"\\\g<0>", value) if needs_quoting and is_in_quotes else value


def _word_before(text: str, at: int) -> str:
    line = text[max(at - _LONGEST_LEAD, 0) : at].rpartition("\n")[2]
    words: list[str] = re.findall(r"\w\w+", line)
    return words[-1] if words else ""


def _with_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_strings(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
