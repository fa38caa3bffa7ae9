"""Completion scripts, made from the command's own definition. They start no program, so they answer at once."""

from collections.abc import Iterator
from shlex import quote
from typing import Any, NamedTuple

from praisonctx import UsageError


class _Option(NamedTuple):
    names: list[str]
    value: str  # its metavar: nothing for a switch, `a|b` for choices
    about: str

    @property
    def choices(self) -> str:
        """The values that it takes, with spaces between, if it takes only certain ones."""
        return self.value.replace("|", " ") if "|" in self.value else ""


class _Command(NamedTuple):
    path: str  # such as "runs prune"; empty for the program itself
    words: dict[str, str]  # what may follow it, each with its description
    options: list[_Option]


class _Dialect(NamedTuple):
    """The shell code in which bash and zsh differ."""

    previous_word: str
    offer: str  # with `{}` for the words
    offer_files: str
    offer_folders: str


_HELP = _Option(["--help"], "", "Show help.")
_VERSION = _Option(["--version"], "", "Print the version.")
_BASH = _Dialect(
    "${COMP_WORDS[COMP_CWORD-1]}",
    'COMPREPLY=($(compgen -W "{}" -- "$current"))',
    "compopt -o default",
    "compopt -o dirnames",
)
_ZSH = _Dialect("${words[CURRENT-1]}", "compadd -- {}", "_files", "_files -/")


def script(root: Any, shell: str) -> str:
    """Return the script that completes `root`, a parser, in this shell."""
    writers = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    if shell not in writers:
        raise UsageError(f"Choose one of {', '.join(writers)}, not {shell!r}.")
    commands = list(_commands(root, ""))
    commands[0].options.extend([*_options(root.commands["run"]), _VERSION])  # they work without `run` too
    lines = writers[shell](commands, f"# Made by `praisonai completions {shell}`.")
    return "\n".join(lines) + "\n"


def _commands(command: Any, path: str) -> Iterator[_Command]:
    """Yield a command, then all that lie below it."""
    children = getattr(command, "commands", {})
    words = {name: (child.help or "").partition("\n")[0] for name, child in children.items()}
    for parameter in command.params:
        if not _is_option(parameter) and "|" in (parameter.metavar or ""):
            words |= dict.fromkeys(parameter.metavar.split("|"), "")
    yield _Command(path, words, [*_options(command), _HELP])
    for name, child in children.items():
        yield from _commands(child, f"{path} {name}".strip())


def _options(command: Any) -> list[_Option]:
    options = []
    for parameter in filter(_is_option, command.params):
        value = "" if parameter.is_flag else parameter.metavar
        options.append(_Option([*parameter.opts, *parameter.secondary_opts], value, parameter.help or ""))
    return options


def _is_option(parameter: Any) -> bool:
    return bool(parameter.opts[0].startswith("-"))


def _bash(commands: list[_Command], title: str) -> Iterator[str]:
    yield title
    yield "_praisonai() {"
    yield '    local at="" word current="${COMP_WORDS[COMP_CWORD]}"'
    yield '    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do'
    yield from _rest_of_function(commands, _BASH)
    yield "complete -F _praisonai praisonai"


def _zsh(commands: list[_Command], title: str) -> Iterator[str]:
    yield "#compdef praisonai"
    yield title
    yield "_praisonai() {"
    yield '    local at="" word current="${words[CURRENT]}"'
    yield '    for word in "${(@)words[2,CURRENT-1]}"; do'
    yield from _rest_of_function(commands, _ZSH)
    yield 'if [[ "${funcstack[1]}" == _praisonai ]]; then _praisonai "$@"; else compdef _praisonai praisonai; fi'


def _rest_of_function(commands: list[_Command], dialect: _Dialect) -> Iterator[str]:
    """Yield the part that bash and zsh share. In it, `$at` is the path of the command typed so far."""
    paths = "|".join(quote(command.path) for command in commands[1:])
    yield f'        case "${{at:+$at }}$word" in {paths}) at="${{at:+$at }}$word" ;; esac'
    yield "    done"

    yield f'    case "$at:{dialect.previous_word}" in'
    for command in commands:
        for option in command.options:
            if option.value:
                cases = "|".join(quote(f"{command.path}:{name}") for name in option.names)
                yield f"        {cases}) {_offer_value(option, dialect)}; return ;;"
    yield "    esac"

    yield '    case "$at:$current" in'
    for command in commands:
        names = " ".join(name for option in command.options for name in option.names)
        yield f"        {quote(f'{command.path}:-')}*) {dialect.offer.format(names)} ;;"
        if command.words:
            yield f"        {quote(f'{command.path}:')}*) {dialect.offer.format(' '.join(command.words))} ;;"
    yield f"        *) {dialect.offer_files} ;;"
    yield "    esac"
    yield "}"


def _offer_value(option: _Option, dialect: _Dialect) -> str:
    if option.choices:
        return dialect.offer.format(option.choices)
    if option.value == "FILE":
        return dialect.offer_files
    if option.value == "DIR":
        return dialect.offer_folders
    return ":"


def _fish(commands: list[_Command], title: str) -> Iterator[str]:
    paths = " ".join(quote(command.path) for command in commands[1:])
    yield title
    yield "function __praisonai_at"
    yield "    set -l at ''"
    yield "    for word in (commandline -opc)[2..]"
    yield f'        set -l next (string trim -- "$at $word"); contains -- "$next" {paths}; and set at $next'
    yield "    end"
    yield '    test "$at" = "$argv"'
    yield "end"
    for command in commands:
        condition = f"__praisonai_at {command.path}".strip()
        start = f"complete -c praisonai -n {quote(condition)}"
        for word, about in command.words.items():
            yield f"{start} -f -a {word} -d {quote(about)}"
        for option in command.options:
            names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names)
            yield f"{start} {names}{_fish_value(option)} -d {quote(option.about)}"


def _fish_value(option: _Option) -> str:
    if option.choices:
        return f" -x -a {quote(option.choices)}"
    if option.value in ("FILE", "DIR"):
        return " -r -F"
    return " -x" if option.value else ""
