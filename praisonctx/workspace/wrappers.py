"""Seeing through the programs that run another, such as `sudo` and `sh -c`, for deny rules."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from praisonctx.workspace.shell_reader import read_commands

# Each table gives a program's options whose value is the next word.
_WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "caffeinate": "-t -w",
    "command": "",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "nohup": "",
    "npx": "-p --package",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "uvx": "-p --python --from --with",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
}
_GLOBAL_OPTIONS = {
    "cargo": "-C -Z --config --color",
    "docker": "-c -H -l --config --context --host --log-level",
    "gh": "-R --repo",
    "git": "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
    "go": "-C",
    "helm": "-n --namespace --kube-context --kubeconfig",
    "kubectl": "-n -s --namespace --context --cluster --kubeconfig --server --user",
    "npm": "-C -w --prefix --workspace --registry",
    "pip": "--python --proxy --cache-dir --log",
    "pnpm": "-C -F --dir --filter",
    "poetry": "-C -P --directory --project",
    "terraform": "",
    "uv": "-p --python --directory --project --with --extra --group --package",
    "yarn": "--cwd",
}
_SHELL_OPTIONS = "-o +o -O +O --rcfile --init-file"
_SHELLS = frozenset("sh bash zsh dash ksh fish su".split())
_TAKE_AN_OPERAND_FIRST = ("timeout", "flock")
_KEYWORDS = frozenset("! { if then elif else while until do coproc".split())
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


def commands_run_by(line: str) -> Iterator[list[str]]:
    """Yield the words of each command that the line can be seen to run, in each form that a rule may name."""
    for command in read_commands(line):
        yield from _forms(command.words, command.input)


def _forms(words: list[str], given_input: str = "") -> Iterator[list[str]]:
    if words[:1] == ["function"]:
        words = words[2:]
    words = list(dropwhile(_comes_before_program, words))
    if not words:
        return
    program, arguments = words[0].rpartition("/")[2], words[1:]
    yield words
    yield [program, *arguments]
    if program in _GLOBAL_OPTIONS:
        subcommand = _without_options(arguments, _GLOBAL_OPTIONS[program])
        yield [program, *subcommand]
        if program in ("uv", "poetry") and subcommand[:1] == ["run"]:
            yield from _forms(_without_options(subcommand[1:], _GLOBAL_OPTIONS[program]), given_input)
    elif program in _WRAPPERS:
        yield from _run_by_wrapper(program, arguments, given_input)
    elif program in _SHELLS:
        yield from _run_by_shell(arguments, given_input)
    elif program == "eval":
        yield from commands_run_by(" ".join(arguments))
    elif program == "find":
        yield from _run_by_find(arguments)
    elif program.startswith("python") and arguments[:1] == ["-m"]:
        yield from _forms(arguments[1:])


def _comes_before_program(word: str) -> bool:
    return word in _KEYWORDS or bool(re.match(r"\w+\+?=", word))


def _run_by_wrapper(program: str, arguments: list[str], given_input: str) -> Iterator[list[str]]:
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):  # it only looks the name up
        return
    inner = _without_options(arguments, _WRAPPERS[program])
    if program in _TAKE_AN_OPERAND_FIRST:
        inner = inner[1:]
    if program == "watch" or (program == "env" and "-S" in arguments[:1]):  # these take a line, not words
        yield from commands_run_by(" ".join(inner))
    else:
        yield from _forms(inner, given_input)


def _run_by_shell(arguments: list[str], given_input: str) -> Iterator[list[str]]:
    for at, word in enumerate(arguments):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word):
            for line in _without_options(arguments[at:], _SHELL_OPTIONS)[:1]:
                yield from commands_run_by(line)
    yield from _forms(_without_options(arguments, _SHELL_OPTIONS))  # a script
    yield from commands_run_by(given_input)


def _run_by_find(arguments: list[str]) -> Iterator[list[str]]:
    for at, word in enumerate(arguments):
        if word in _FIND_ACTIONS:
            yield from _forms(list(takewhile(lambda part: part not in (";", "+"), arguments[at + 1 :])))


def _without_options(arguments: list[str], taking_values: str) -> list[str]:
    """Return the arguments from the first that is neither an option nor an option's value."""
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        at += 2 if _takes_next_word(arguments[at], taking_values.split()) else 1
    return arguments[at:]


def _takes_next_word(option: str, taking_values: list[str]) -> bool:
    if option.startswith("--"):
        return option in taking_values
    # Short options can be joined, as in `-euo pipefail`. After one that takes a value, the rest is that value.
    with_values = [at for at, letter in enumerate(option) if at and option[0] + letter in taking_values]
    return with_values[:1] == [len(option) - 1]
