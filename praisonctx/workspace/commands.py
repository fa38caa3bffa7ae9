"""Just enough of the shell's grammar to tell which programs a command line runs."""

import re
import shlex

_TOKEN = re.compile(
    r"""(?P<word>(?>(?:[^\s;&|<>()`$\\'"\#{}]|(?<=[^\s;&|])\#|\\[^\n]|'[^']*'|\$\w+|\{\}
                 |"(?:[^"`$\\]|\\[^\n]|\$\w+)*")+))(?![<>])
      | (?P<harmless>[12]?>&[12](?![^\s;&|])|[12&]?>[ \t]*/dev/null(?![^\s;&|])|[ \t]+)
      | (?P<joint>&&|\|\||[;|\n]|&(?!>))""",
    re.VERBOSE,
)
_ONLY_LOOK = frozenset("cat cd cut echo grep head ls nl pwd seq sleep stat tail tr true wc which yes".split())
_GIT_LOOKS = frozenset(("status", "diff", "log", "show", "blame", "ls-files"))
# For these, the first word says nothing of what will happen.
_OPEN_ENDED = re.compile(
    r"(?:ba|z|da|fi)?sh|python[\d.]*|node|perl|ruby|php|env|sudo|doas|xargs|find|eval|exec|nohup|time|timeout"
    r"|awk|sed|ssh|curl|wget|rm|mv|cp|dd|chmod|npx|uvx|git|docker|\w+=.*"
)
_HAS_SUBCOMMANDS = frozenset("git npm pnpm yarn cargo go pip uv poetry docker kubectl gh apt apt-get brew".split())


def simple_commands(line: str) -> list[list[str]] | None:
    """The words of each part. None if the line has a substitution, a redirect or other grammar that we skip."""
    parts: list[list[str]] = [[]]
    at = 0
    while at < len(line):
        if not (token := _TOKEN.match(line, at)):
            return None
        if token.lastgroup == "word":
            parts[-1] += shlex.split(token[0])
        elif token.lastgroup == "joint":
            parts.append([])
        at = token.end()
    return [part for part in parts if part]


def only_looks(line: str) -> bool:
    """Whether the line is known to change no file."""
    parts = simple_commands(line)
    return parts is not None and all(
        words[0] in _ONLY_LOOK
        or (words[0] == "git" and _GIT_LOOKS.intersection(words[1:2]) and not any("--out" in word for word in words))
        for words in parts
    )


def kind_of(words: list[str]) -> str | None:
    """A pattern for commands like this one, such as `git commit *`, unless that would allow nearly anything."""
    if words[0] in _HAS_SUBCOMMANDS and re.fullmatch(r"[a-z][a-z-]*", "".join(words[1:2])):
        length = 3 if words[1] in ("run", "exec") else 2
    elif words[0].startswith("python") and words[1:2] == ["-m"]:
        length = 3
    elif _OPEN_ENDED.fullmatch(words[0].rpartition("/")[2]):
        return None
    else:
        length = 1
    start = " ".join(words[:length])
    return f"{start} *" if len(words) >= length and re.fullmatch(r"[\w ./:-]+", start) else None
