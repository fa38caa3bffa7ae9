"""Finding every command in a line of shell, for deny rules.

`commands.simple_commands` gives up on what it does not understand, which is right for allowing. To refuse, we must
read on and find what we can.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_IGNORED = re.compile(r"[ \t]+|\\\n|#.*")  # gaps, joined lines and comments
_HERE_STRING = re.compile(r"\d*<<<[ \t]*")
_HERE_DOCUMENT = re.compile(r"\d*<<-?[ \t]*")
_PROCESS_SUBSTITUTION = re.compile(r"[<>]\(")
_REDIRECT = re.compile(r"(?:\d*|&)(?:>>|>\||<>|[<>]&?)[ \t]*")
_OPERATOR = re.compile(r"[;&|\n()]")

_PLAIN = re.compile(r"""[^ \t\n;&|<>()'"`$\\]+|\$""")
_PLAIN_IN_QUOTES = re.compile(r'[^"`$\\]+|(?s:.)')
_ESCAPED = re.compile(r"\\(?:\n|(.)|\Z)")
_ESCAPED_IN_QUOTES = re.compile(r'\\(?:\n|(["`$\\]))')
_SINGLE_QUOTED = re.compile(r"'([^']*)'?")
_C_QUOTED = re.compile(r"(?s)\$'((?:[^'\\]|\\.)*)'?")
_DOUBLE_QUOTE = re.compile(r'\$?"')
_SUBSTITUTION = re.compile(r"\$\(")
_BACKTICKS = re.compile(r"(?s)`((?:[^`\\]|\\.)*)`?")

_UNKNOWN = "$(…)"  # stands for a substitution's output


@dataclass
class Command:
    """A command's words without their quotes, and the text that the line gives it as input."""

    words: list[str] = field(default_factory=list)
    input: str = ""


class _HereDocument(NamedTuple):
    command: Command
    delimiter: str
    is_literal: bool


def read_commands(line: str) -> list[Command]:
    """Return the commands of the line, with those in its substitutions and subshells."""
    reader = _Reader(line)
    reader.read_list()
    return [command for command in reader.commands if command.words]


class _Reader:
    """Moves through a text once, and gathers its commands."""

    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self._text = text
        self._at = 0
        self._awaited: list[_HereDocument] = []  # whose text starts on the next line

    def read_list(self, is_nested: bool = False) -> None:
        """Read commands up to the end or, if nested, up to the closing parenthesis."""
        command = self._new_command()
        while self._at < len(self._text):
            operator = self._read_into(command)
            if operator == "(":
                self.read_list(is_nested=True)
            elif operator == ")" and is_nested:
                return
            elif operator == ")":  # those words were a pattern of `case`
                command.words.clear()
            elif operator == "\n":
                self._read_here_documents()
            if operator:
                command = self._new_command()

    def read_quoted(self, closing: str | None) -> str:
        """Read text in which only substitutions count, as between double quotes."""
        parts = []
        while self._at < len(self._text):
            if escaped := self._take(_ESCAPED_IN_QUOTES):
                parts.append(escaped[1] or "")
            elif self._read_substitution():
                parts.append(_UNKNOWN)
            elif plain := self._take(_PLAIN_IN_QUOTES):
                if plain[0] == closing:
                    break
                parts.append(plain[0])
        return "".join(parts)

    def _read_into(self, command: Command) -> str:
        """Read the next piece of a command. If it is an operator, which ends the command, return it."""
        if self._take(_IGNORED):
            pass
        elif self._take(_HERE_STRING):
            command.input = self._read_word()
        elif self._take(_HERE_DOCUMENT):
            start = self._at
            delimiter = self._read_word()
            is_quoted = delimiter != self._text[start : self._at]
            self._awaited.append(_HereDocument(command, delimiter, is_quoted))
        elif self._take(_PROCESS_SUBSTITUTION):
            self.read_list(is_nested=True)
            command.words.append(_UNKNOWN)
        elif self._take(_REDIRECT):
            self._read_word()
        elif operator := self._take(_OPERATOR):
            return operator[0]
        else:
            command.words.append(self._read_word())
        return ""

    def _read_word(self) -> str:
        parts = []
        while True:
            if quoted := self._take(_ESCAPED) or self._take(_SINGLE_QUOTED):
                parts.append(quoted[1] or "")
            elif quoted := self._take(_C_QUOTED):
                parts.append(quoted[1].replace("\\n", "\n").replace("\\'", "'"))
            elif self._take(_DOUBLE_QUOTE):
                parts.append(self.read_quoted(closing='"'))
            elif self._read_substitution():
                parts.append(_UNKNOWN)
            elif plain := self._take(_PLAIN):
                parts.append(plain[0])
            else:
                return "".join(parts)

    def _read_substitution(self) -> bool:
        """Gather the commands of a substitution, and return whether one starts here."""
        if self._take(_SUBSTITUTION):
            self.read_list(is_nested=True)
            return True
        if quoted := self._take(_BACKTICKS):
            self.commands += read_commands(quoted[1].replace("\\`", "`"))
            return True
        return False

    def _read_here_documents(self) -> None:
        awaited, self._awaited = self._awaited, []
        for command, delimiter, is_literal in awaited:
            end = re.compile(rf"(?m)^\t*{re.escape(delimiter)}$").search(self._text, self._at)
            if not end:  # it may have been a shift, as in $((1 << 2)), so what follows is read as commands
                continue
            command.input = self._text[self._at : end.start()]
            self._at = end.end()
            if not is_literal:
                body = _Reader(command.input)
                body.read_quoted(closing=None)
                self.commands += body.commands

    def _new_command(self) -> Command:
        self.commands.append(Command())
        return self.commands[-1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern, if it comes next."""
        found = pattern.match(self._text, self._at)
        if found:
            self._at = found.end()
        return found
