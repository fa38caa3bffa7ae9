"""Completion scripts, made from the command's own definition. They start no program, so they answer at once."""

from collections.abc import Iterator
from shlex import quote
from typing import Any, NamedTuple

from praisonctx.cli.app import build
from praisonctx.errors import UsageError


class _Option(NamedTuple):
    names: list[str]
    value: str  # its metavar: nothing for a switch, `a|b` for choices
    about: str


class _Command(NamedTuple):
    path: str
    words: dict[str, str]
    options: list[_Option]


def script(shell: str) -> str:
    writers = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    if shell not in writers:
        raise UsageError(f"Choose one of {', '.join(writers)}, not {shell!r}.")
    root = build()
    commands = list(_commands(root, ""))
    commands[0].options.extend([*_options(root.commands["run"])[:-1], _Option(["--version"], "", "Print the version.")])
    return "\n".join(writers[shell](commands, f"# Made by `praisonai completions {shell}`.")) + "\n"


def _commands(command: Any, path: str) -> Iterator[_Command]:
    inner = getattr(command, "commands", {})
    words = {name: (child.help or "").partition("\n")[0] for name, child in inner.items()}
    for parameter in command.params:
        if not parameter.opts[0].startswith("-") and "|" in (parameter.metavar or ""):
            words |= dict.fromkeys(parameter.metavar.split("|"), "")
    yield _Command(path, words, _options(command))
    for name, child in inner.items():
        yield from _commands(child, f"{path} {name}".strip())


def _options(command: Any) -> list[_Option]:
    given = (parameter for parameter in command.params if parameter.opts[0].startswith("-"))
    options = [
        _Option([*item.opts, *item.secondary_opts], "" if item.is_flag else item.metavar, item.help or "")
        for item in given
    ]
    return [*options, _Option(["--help"], "", "Show help.")]


def _shell_function(commands: list[_Command], previous: str, offer: str, files: str, folders: str) -> Iterator[str]:
    """The part that bash and zsh share. `$at` is the subcommand typed so far."""
    paths = "|".join(quote(command.path) for command in commands[1:])
    yield f'        case "${{at:+$at }}$word" in {paths}) at="${{at:+$at }}$word" ;; esac'
    yield "    done"
    yield f'    case "$at:{previous}" in'
    for command in commands:
        for option in (option for option in command.options if option.value):
            action = (
                offer.format(option.value.replace("|", " "))
                if "|" in option.value
                else {"FILE": files, "DIR": folders}.get(option.value, ":")
            )
            yield f"        {'|'.join(quote(f'{command.path}:{name}') for name in option.names)}) {action}; return ;;"
    yield "    esac"
    yield '    case "$at:$current" in'
    for command in commands:
        names = " ".join(name for option in command.options for name in option.names)
        yield f"        {quote(f'{command.path}:-')}*) {offer.format(names)} ;;"
        if command.words:
            yield f"        {quote(f'{command.path}:')}*) {offer.format(' '.join(command.words))} ;;"
    yield f"        *) {files} ;;"
    yield "    esac"
    yield "}"


def _bash(commands: list[_Command], title: str) -> Iterator[str]:
    yield from (title, "_praisonai() {", '    local at="" word current="${COMP_WORDS[COMP_CWORD]}"')
    yield '    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do'
    offer = 'COMPREPLY=($(compgen -W "{}" -- "$current"))'
    yield from _shell_function(
        commands, "${COMP_WORDS[COMP_CWORD-1]}", offer, "compopt -o default", "compopt -o dirnames"
    )
    yield "complete -F _praisonai praisonai"


def _zsh(commands: list[_Command], title: str) -> Iterator[str]:
    yield from ("#compdef praisonai", title, "_praisonai() {", '    local at="" word current="${words[CURRENT]}"')
    yield '    for word in "${(@)words[2,CURRENT-1]}"; do'
    yield from _shell_function(commands, "${words[CURRENT-1]}", "compadd -- {}", "_files", "_files -/")
    yield 'if [[ "${funcstack[1]}" == _praisonai ]]; then _praisonai "$@"; else compdef _praisonai praisonai; fi'


def _fish(commands: list[_Command], title: str) -> Iterator[str]:
    paths = " ".join(quote(command.path) for command in commands[1:])
    yield from (title, "function __praisonai_at", "    set -l at ''", "    for word in (commandline -opc)[2..]")
    yield f'        set -l next (string trim -- "$at $word"); contains -- "$next" {paths}; and set at $next'
    yield from ("    end", '    test "$at" = "$argv"', "end")
    for command in commands:
        start = f"complete -c praisonai -n {quote(f'__praisonai_at {command.path}'.strip())}"
        yield from (f"{start} -f -a {word} -d {quote(about)}" for word, about in command.words.items())
        for option in command.options:
            names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names)
            choices = f" -x -a {quote(option.value.replace('|', ' '))}" if "|" in option.value else ""
            value = choices or (" -r -F" if option.value in ("FILE", "DIR") else " -x" * bool(option.value))
            yield f"{start} {names}{value} -d {quote(option.about)}"
