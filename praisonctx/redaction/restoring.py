"""Turning placeholders back into the secrets that they stand for.

A secret that the user or the model wrote may go anywhere. One that came from a file or a command may go back only
into a file that had it, or else a model that quotes a placeholder in its notes would publish the secret.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import LOOK_ALIKE, SECRET
from praisonctx.redaction.redactor import Redactor

_START = b"[REDACTED"
_NOT_OURS = "{mark} stands for no secret that I know. Copy a placeholder exactly, or write [REDACTED] to mention one."
_FORGOTTEN = (
    "{mark} stands for a secret that was typed before this run was resumed, and secrets are never stored. "
    "Read a file that has it, or ask the user to give it again."
)
_NOT_HERE = (
    "{mark} stands for a secret that you were not shown, and only file_edit or file_write on its own file restores "
    "it. To use it elsewhere, have a command read it from there, as in `. ./.env`. To mention it, write [REDACTED]."
)
REPLACED = (
    "a placeholder would take the place of a secret. Copy the secret's own placeholder exactly to keep it, or use "
    "other words to remove it."
)


class FileSecrets:
    """The secrets that belong to one file: those in its `content`, and those that it was seen to have before."""

    def __init__(self, redactor: Redactor, path: Path, content: bytes) -> None:
        self._redactor = redactor
        self._path = path
        self._content = content
        self._present: dict[str, bytes] | None = None  # found on first need, since few edits need them

    def restore(self, text: str) -> str:
        """Return the text with its placeholders restored, or raise `ToolError` for one that may not go here."""
        return SECRET.sub(lambda mark: self.value_of(mark) or usable_value(self._redactor, mark), text)

    def restore_own(self, data: bytes) -> bytes:
        """Return the data with the placeholders of this file's own secrets restored, and any others as they are."""
        text = SECRET.sub(lambda mark: self.value_of(mark) or mark[0], data.decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")

    def value_of(self, mark: re.Match[str]) -> str | None:
        """Return what a placeholder means in this file, if it belongs here. It may be the file's very text."""
        if mark[0].encode() in self._content:
            return mark[0]
        value = self._secrets().get(mark["tag"])
        if value is None and (known := self._redactor.known.value_of(mark["tag"])):
            is_own = known in self._content or mark["tag"] in self._redactor.tags_by_file.get(self._path, ())
            value = known if is_own else None
        return None if value is None else value.decode(errors="surrogateescape")

    def is_replaced_in(self, new: bytes) -> bool:
        """Return whether the new content has lost a secret and gained something that looks like a placeholder."""
        if _START not in new or _count_look_alikes(new) <= _count_look_alikes(self._content):
            return False
        return any(new.count(value) < self._content.count(value) for value in self._secrets().values())

    def _secrets(self) -> dict[str, bytes]:
        if self._present is None:
            self._present = self._redactor.secrets_by_tag(self._content)
            self._redactor.tags_by_file[self._path].update(self._present)
        return self._present


def usable_value(redactor: Redactor, mark: re.Match[str]) -> str:
    """Return the secret behind a placeholder if it may go anywhere, and else raise `ToolError` with the reason."""
    if not redactor.enabled:
        raise ToolError(_NOT_OURS.format(mark=mark[0]))
    known, tag = redactor.known, mark["tag"]
    if not known.is_usable(tag):
        raise ToolError((_NOT_HERE if known.has_hidden(tag) else _NOT_OURS).format(mark=mark[0]))
    value = known.value_of(tag)
    if value is None:
        raise ToolError(_FORGOTTEN.format(mark=mark[0]))
    return value.decode(errors="surrogateescape")


def restore_in_json(redactor: Redactor, value: Any, only_reads: bool = False) -> Any:
    """Return a tool's arguments with their placeholders restored.

    A tool that `only_reads` gets any that cannot be restored as they are. For others, those raise `ToolError`.
    """

    def restored(mark: re.Match[str]) -> str:
        if only_reads and not redactor.known.is_usable(mark["tag"]):
            return mark[0]
        return usable_value(redactor, mark)

    return _with_strings(value, lambda text: SECRET.sub(restored, text))


def restore_in_python(redactor: Redactor, code: str) -> str:
    """Return code with its placeholders restored. They stand in strings, so odd characters become escapes."""

    def escaped(mark: re.Match[str]) -> str:
        return re.sub(r"""["'\\{}]""", lambda odd: f"\\x{ord(odd[0]):02x}", usable_value(redactor, mark))

    return SECRET.sub(escaped, code)


def _with_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_strings(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _count_look_alikes(data: bytes) -> int:
    return len(LOOK_ALIKE.findall(data.decode("latin-1")))
