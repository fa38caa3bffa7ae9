"""Noticing that a line of shell changes the state of its shell, which ends with the line."""

import re
from collections.abc import Callable

from praisonctx.workspace.shell_reader import read_commands

_BUILTINS = ("cd", "pushd", "export", "unset", "source", ".", "alias", "declare", "umask", "ulimit")
_ENVIRONMENT_MANAGERS = ("conda", "mamba", "micromamba", "pyenv", "nvm", "fnm")
_ASSIGNMENT = r"\w+\+?="


def change_of_state(line: str, is_workspace: Callable[[str], bool]) -> str:
    """Return the first thing in the line, such as `cd`, that the model may expect to hold for its next command."""
    try:
        commands = [command.words for command in read_commands(line)]
    except RecursionError:  # it is nested too deeply to read
        return ""
    for name, *arguments in commands:
        goes_nowhere = name == "cd" and bool(arguments) and is_workspace(arguments[0])
        if name in _BUILTINS and not goes_nowhere:
            return "source" if name == "." else name
        if name in _ENVIRONMENT_MANAGERS and arguments[:1] in (["activate"], ["use"]):
            return f"{name} {arguments[0]}"
    sets_a_variable = any(all(re.match(_ASSIGNMENT, word) for word in words) for words in commands)
    uses_one = re.search(r"\$\{?\w", line)
    return "a variable" if sets_a_variable and not uses_one else ""
