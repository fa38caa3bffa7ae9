"""Just enough of the shell's grammar to tell which programs a command line runs."""

import re
import shlex

_WORD_PART = "|".join(
    (
        r"""[^\s;&|<>()`$\\'"#{}]""",  # a character with no special meaning
        r"(?<=[^\s;&|])#",  # a hash inside a word, where it starts no comment
        r"\\[^\n]",  # an escaped character
        r"'[^']*'",  # single quotes
        r"\$\w+",  # a plain variable
        r"\{\}",  # the placeholder of find and xargs
        r'"(?:[^"`$\\]|\\[^\n]|\$\w+)*"',  # double quotes with no substitution in them
    )
)
_WORD = rf"(?>(?:{_WORD_PART})+)(?![<>])"  # not the 2 of `2>file`
_END_OF_WORD = r"(?![^\s;&|])"
_HARMLESS = "|".join(
    (
        rf"[12]?>&[12]{_END_OF_WORD}",  # as in 2>&1
        rf"[12&]?>[ \t]*/dev/null{_END_OF_WORD}",
        r"[ \t]+",
    )
)
_SEPARATOR = r"&&|\|\||[;|\n]|&(?!>)"
_TOKEN = f"(?P<word>{_WORD})|(?P<harmless>{_HARMLESS})|(?P<separator>{_SEPARATOR})"

_READ_ONLY_PROGRAMS = frozenset("cat cd cut echo grep head ls nl pwd seq sleep stat tail tr true wc which yes".split())
_READ_ONLY_GIT_COMMANDS = frozenset(("status", "diff", "log", "show", "blame", "ls-files"))
# The name of one of these programs says nothing of what it will do.
_OPEN_ENDED = (
    r"(?:ba|z|da|fi)?sh|python[\d.]*|node|perl|ruby|php|env|sudo|doas|xargs|find|eval|exec|nohup|time|timeout"
    r"|awk|sed|ssh|curl|wget|rm|mv|cp|dd|chmod|npx|uvx"
)
_GAINS_PRIVILEGES = r"(?<![\w.-])(?:sudo|doas|su|pkexec|podman|buildah|snap|crontab|fusermount3?)(?![\w./-])"
_NAMES_GIT, _NAMES_GIT_FOLDER = r"(?<![\w.-])git\s", r"(?<![\w-])\.git(?![\w-])|[\s/]\.g?i?[*?\[]|\bfind\s|dotglob"
_HAS_SUBCOMMANDS = frozenset("git npm pnpm yarn cargo go pip uv poetry docker kubectl gh apt apt-get brew".split())


def simple_commands(line: str) -> list[list[str]] | None:
    """Return the words of each command in the line, or None if it has a substitution, a redirect or the like."""
    commands: list[list[str]] = [[]]
    at = 0
    while at < len(line):
        token = re.compile(_TOKEN).match(line, at)
        if not token:
            return None
        if token.lastgroup == "word":
            commands[-1] += shlex.split(token[0])
        elif token.lastgroup == "separator":
            commands.append([])
        at = token.end()
    return [words for words in commands if words]


def only_looks(line: str) -> bool:
    """Return whether the line is known to change no file."""
    commands = simple_commands(line)
    if commands is None:
        return False
    return all(_is_read_only(words) for words in commands)


def runs_git(line: str) -> bool:
    """Return whether the line names git, and leaves the `.git` folder to it: no other word could reach that."""
    return bool(re.search(_NAMES_GIT, line)) and not re.search(_NAMES_GIT_FOLDER, line)


def needs_privileges(line: str) -> bool:
    """Return whether the line names a program that works only if it may gain privileges."""
    return bool(re.search(_GAINS_PRIVILEGES, line))


def kind_of(words: list[str]) -> str | None:
    """Return a pattern for commands like this one, such as `git commit *`, or None if it would allow too much."""
    length = _name_length(words)
    if length is None or len(words) < length:
        return None
    name = " ".join(words[:length])
    if not re.fullmatch(r"[\w ./:-]+", name):  # other characters could be wildcards in the pattern
        return None
    return f"{name} *"


def _is_read_only(words: list[str]) -> bool:
    if words[0] != "git":
        return words[0] in _READ_ONLY_PROGRAMS
    has_output_option = any("--out" in word for word in words)
    return _first_argument(words) in _READ_ONLY_GIT_COMMANDS and not has_output_option


def _name_length(words: list[str]) -> int | None:
    """Return how many of the first words say what the command does, or None if they do not say it."""
    if re.match(r"\w+=", words[0]):  # NAME=value command
        return None
    program = words[0].rpartition("/")[2]
    argument = _first_argument(words)
    if program in _HAS_SUBCOMMANDS and argument in ("run", "exec"):
        return None if _first_argument(words[1:]).startswith("-") else 3  # npm run build
    if program in _HAS_SUBCOMMANDS:  # after an option, as in `gh -R x pr`, any subcommand could follow
        return 2 if re.fullmatch(r"[a-z][a-z-]*", argument) else None  # git commit
    if program.startswith("python") and argument == "-m":
        return 3  # python -m pytest
    if re.fullmatch(_OPEN_ENDED, program):
        return None
    return 1


def _first_argument(words: list[str]) -> str:
    return words[1] if len(words) > 1 else ""
