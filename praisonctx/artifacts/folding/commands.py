"""Telling from a line of shell whether it prints something that the model asked to see.

Each function takes the words of every command that the line runs.
"""

import re
from itertools import takewhile

# These print files or, in a pipe, the very lines that were asked for.
_VIEWERS = frozenset(
    "ack ag awk bat bzcat column comm cut diff egrep fgrep fold gawk grep hexdump jq journalctl less more nl od paste "
    "pr read rg sed sort strings tac tr uniq xxd xzcat yq zcat zgrep".split()
)
_PASS_ON = frozenset({"cat", "head", "tail"})  # given no file, these only pass on another command's output
_VIEWING_SUBCOMMANDS = {
    "docker": {"logs"},
    "gh": {"api", "issue", "pr", "run"},
    "git": {"blame", "cat-file", "diff", "diff-tree", "format-patch", "grep", "log", "range-diff", "show"},
    "kubectl": {"logs"},
}
# With one of these options, a viewer prints none of a file's lines.
_SILENCERS = {
    "git": r"--(?:stat|shortstat|numstat|name-only|name-status|oneline|quiet)",
    "grep": r"-[a-zA-Z]*q[a-zA-Z]*|--quiet",
    "sed": r"-[Ern]*i.*|--in-place.*",
}
_PATCH_OPTIONS = {"-p", "-u", "--patch"}
_OPTION_OR_COUNT = r"-.*|\+?\d+[kKM]?"
_PRINTS_CHANGES = r"git (?:diff|log|stash show|show(?! [^\s-]*:))(?: |$)"  # `git show REV:PATH` prints a file

# What the words do not show: a file given by a redirect, by xargs or by a script within the line.
_PRINTS_A_FILE = (
    r"\b(?:cat|head|tail|tee)\b[^|;&<\n]{0,200}<(?![<(])"
    r"|(?<!<)< ?[\w./-]+ +(?:cat|head|tail)\b"
    r"|\$\(<"
    r"|\bxargs\b[^|;&\n]{0,200}\b(?:cat|head|tail)\b"
    r"|\b(?:print|console\.log|stdout\.write)\(.{0,200}\b(?:read|read_text|readlines|readFileSync)\("
)

_TEST_RUN = (
    r"(?:pytest|unittest|jest|vitest|mocha|tape|node(?: -\S+)* --test|(?:npm|pnpm|yarn|go|cargo|make)(?: run)? test)\b"
)
_ARGUMENTS = r"(?:2>&1|[^;&|>\n])*+"
# A run whose output is not sent to a file, nor through a pipe to anything that picks lines.
_PRINTED_RUN = rf"{_TEST_RUN}{_ARGUMENTS}(?:\| *tail\b{_ARGUMENTS})?(?:[;\n]|&&|\|\|)"
_DIVERTED_GROUP = r"(?:[)}]|\bdone|\bfi) *(?:2>&1 *)?+(?:[&12]?>|\|(?!\|))"
_LOG_NAME = r"(?i)\.(?:txt|tap|snap|md)$|\b(?:logs?|out|output)\b"


def shows_files(line: str, commands: list[list[str]]) -> bool:
    """Return whether part of the line's output may be the content of a file."""
    return any(map(_is_viewer, commands)) or re.search(_PRINTS_A_FILE, line) is not None


def runs_tests(commands: list[list[str]]) -> bool:
    """Return whether one of the commands is known to run tests."""
    return any(re.match(_TEST_RUN, " ".join(words)) for words in commands)


def shows_files_after_tests(line: str, commands: list[list[str]]) -> bool:
    """Return whether the output starts with a test run, so that any file comes after the run's summary."""
    if re.search(_PRINTS_A_FILE, line) or re.search(_DIVERTED_GROUP, line) or not re.search(_PRINTED_RUN, line):
        return False
    # Should the run end without a summary, one in a log would be taken for it.
    names = [word for words in filter(_is_viewer, commands) for word in words[1:]]
    if any(re.search(_LOG_NAME, name) for name in names):
        return False
    return runs_tests(list(takewhile(lambda words: not _is_viewer(words), commands)))


def shows_changes(commands: list[list[str]]) -> bool:
    """Return whether one of the commands prints git's diffs or commits."""
    return any(re.match(_PRINTS_CHANGES, " ".join(words)) for words in commands)


def _is_viewer(words: list[str]) -> bool:
    program, *arguments = words
    if program == "git" and _PATCH_OPTIONS.intersection(arguments):
        return True
    if program in _SILENCERS and any(re.fullmatch(_SILENCERS[program], word) for word in arguments):
        return False
    if program in _PASS_ON:
        return not all(re.fullmatch(_OPTION_OR_COUNT, word) for word in arguments)
    if program in _VIEWING_SUBCOMMANDS:
        return not _VIEWING_SUBCOMMANDS[program].isdisjoint(arguments[:1])
    return program in _VIEWERS
