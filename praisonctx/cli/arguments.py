"""Working out which command is meant. A prompt alone means `run`, and no prompt means `chat`."""

import os
lazy from difflib import get_close_matches

from praisonctx import UsageError
from praisonctx.cli.registry import COMMANDS

TAKE_A_VALUE = frozenset(
    "-m --model --base-url --context-window --reasoning-effort --stage --max-iterations --doom-loop-threshold "
    "--max-cost --permissions --allow --deny --add-dir "
    "-f --file --resume -C --directory --output --schema".split()
)
_TAKE_A_PROMPT = ("run", "chat")
_COMMON_SUBCOMMANDS = ("list", "show", "add", "prune")
_TYPO_SIMILARITY = 0.72


def with_command_first(arguments: list[str]) -> list[str]:
    """Return the arguments as the parser needs them. The user may put options before the command, or name none."""
    match arguments:
        case ["-h" | "--help" | "help"]:
            return ["--help"]
        case ["-h" | "--help" | "help", name] if name in COMMANDS:
            return [name, "--help"]
    start = _count_leading_options(arguments)
    if start >= len(arguments):
        is_script = any(word.startswith(("--output", "--schema")) for word in arguments)
        return ["run" if is_script else "chat", *arguments]

    options, word, rest = arguments[:start], arguments[start], arguments[start + 1 :]
    if word in _TAKE_A_PROMPT:
        return [word, *options, *rest]
    if word in COMMANDS:
        return [word, *rest, *_enter_directory(options)]
    _refuse_mistyped_command(word, rest)
    if word.startswith("-") and word != "--":  # a prompt such as "- one\n- two"
        return ["run", *options, *rest, "--", word]
    return ["run", *arguments]


def _count_leading_options(arguments: list[str]) -> int:
    """Return how many arguments at the start are options or their values."""
    count = 0
    while count < len(arguments) and _is_option(arguments[count]):
        count += 2 if arguments[count] in TAKE_A_VALUE else 1
    return count


def _is_option(word: str) -> bool:
    name = word.partition("=")[0]
    return word.startswith("-") and word != "--" and " " not in name


def _enter_directory(options: list[str]) -> list[str]:
    """Follow a leading `-C DIR`, for a command that has no such option, and return the other options."""
    if options[:1] not in (["-C"], ["--directory"]):
        return options
    try:
        os.chdir(options[1])
    except OSError as error:
        raise UsageError(f"Cannot enter {options[1]}: {error.strerror}.") from error
    return options[2:]


def _refuse_mistyped_command(word: str, rest: list[str]) -> None:
    reads_as_a_sentence = rest and rest[0] not in _COMMON_SUBCOMMANDS and not rest[0].startswith("-")
    if reads_as_a_sentence or not word.isalpha():
        return
    spellings = {name: name for name in COMMANDS} | {"help": "--help", "version": "--version"}
    if similar := get_close_matches(word.lower(), spellings, n=1, cutoff=_TYPO_SIMILARITY):
        meant = spellings[similar[0]]
        raise UsageError(
            f"There is no command {word!r}. Did you mean `praisonai {meant}`? As a prompt: `praisonai run {word}`."
        )
