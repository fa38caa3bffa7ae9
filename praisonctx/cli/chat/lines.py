"""What a line typed in chat is: a prompt, a slash command, a skill or a `!command`."""

import re
lazy from difflib import get_close_matches

from praisonctx import CancelToken, UsageError, strip_escapes
from praisonctx.cli.chat.slash import ALIASES, SLASH_COMMANDS, Chat

_SLASH_COMMAND = r"(?s)(/[\w.-]+)(?:\s+(.*))?"  # `/etc/hosts is wrong` does not match, and so is a prompt


def is_prompt(line: str) -> bool:
    return not _is_shell_command(line) and not re.fullmatch(_SLASH_COMMAND, line)


def handle_line(chat: Chat, line: str, cancel: CancelToken) -> None:
    if _is_shell_command(line):
        _run_shell_command(chat, line[1:].strip(), cancel)
    elif match := re.fullmatch(_SLASH_COMMAND, line):
        name, arguments = match.groups(default="")
        if command := SLASH_COMMANDS.get(ALIASES.get(name, name)):
            command.run(chat, arguments)
        else:
            _run_skill(chat, name, arguments)
    elif line:
        chat.send(line)


def _is_shell_command(line: str) -> bool:
    return bool(re.match(r"!.", line))


def _run_shell_command(chat: Chat, command: str, cancel: CancelToken) -> None:
    try:
        output = chat.agent.run_command(command, chat.view, cancel)
    finally:
        chat.view.settle()
    chat.view.line(strip_escapes(output).removeprefix("Exit code 0.").strip("\n"))


def _run_skill(chat: Chat, name: str, request: str) -> None:
    skills = {f"/{skill.name}": skill for skill in chat.agent.project.skills().values()}
    if name not in skills:
        similar = get_close_matches(name, [*SLASH_COMMANDS, *skills], n=1)
        hint = f"Did you mean {similar[0]}?" if similar else "/help lists them."
        raise UsageError(f"There is no command {name}. {hint}")
    chat.send(chat.agent.load_skill(skills[name], request))
