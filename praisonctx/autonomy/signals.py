"""What a prompt asks for, judged from its words alone. When unsure, these rules lean towards having tools."""

import re

from praisonctx.autonomy.intents import is_question, requested_actions
from praisonctx.config.options import Stage

_HERE_AND_NOW = (
    r"\b(?:this|these|our|my|we|here|above|attached|codebase|repo|repository|workspace|today|currently|now)\b"
)
# Each may be followed by an "s", hence "classe" and "directorie".
_SOFTWARE_NOUNS = (
    "project|code|file|folder|director(?:y|ie)|module|package|function|method|class|classe|test|build|log|error|bug|failure"
    "|flow|api|app|application|server|service|config|configuration|setting|script|branch|commit|diff|change|readme|doc|data"
    "|dataset|database|schema|endpoint|handler|parser|output|version|dependenc(?:y|ie)|ticket|artifact|pipeline|logic"
    "|architecture|implementation|entry|issue|job|query|table|cache|client|request|response|result|line|variable|problem"
)
# Signs that a question is about this project rather than about programming in general.
_PROJECT_QUESTION = (
    rf"\bthe (?:(?!of |between )[\w-]+ ){{0,2}}(?:{_SOFTWARE_NOUNS})s?\b"  # the login handler
    r"|\b(?:explain|describe|does|do|did) the (?!(?:\w+ ){1,3}(?:of|between) )"  # but not "explain the idea of"
    rf"|\b(?:how many|which|what|any) (?:\w+ )?(?:{_SOFTWARE_NOUNS})s\b"  # which unit tests
    r"|\b(?:defined|declared|implemented|called from|failing|failed|broke|broken|changed)\b"
    r"|\b(?:is|does|did|was) (?:it|that)\b"
    r"|`|\b[a-z]+_\w+|\w\(\)"  # `code`, snake_case or call()
    r"|https?://"
)

_SUFFIXES = (
    "py|pyi|js|jsx|ts|tsx|mjs|go|rs|java|kt|c|h|cc|cpp|hpp|cs|rb|php|swift|sh|sql|html|css|vue|md|rst|txt|log|csv|tsv"
    "|json|jsonl|ya?ml|toml|ini|cfg|conf|xml|lock|env|ipynb|png|jpe?g|pdf"
)
_LIBRARY_NAME = r"(?:Node|Next|Vue|React|Three|D3|Express)\.js\b"
_PATH = (
    rf"(?<![\w.-])(?!{_LIBRARY_NAME})[\w.-]{{0,100}}\.(?:{_SUFFIXES})\b"  # main.py
    r"|(?<![\w:/])(?:\.{0,2}|~)/[\w.-]+"  # /etc, ./run or ~/notes
    r"|\b(?:src|lib|tests?|docs|app|bin)/"
    r"|(?<![\w/:])[\w.-]{1,60}/[\w.-]{1,60}/"  # two slashes, since one may be "and/or"
    r"|(?<!\w)@[\w./]"  # an attachment
    r"|\b(?:README|Makefile|Dockerfile)\b"
)
_HINT_OF_PATH = r"[./@]\w|\w/|README|file\b"  # much quicker to compile and to search for than _PATH

_FENCED_BLOCK = r"(?s)```.*?(?:```|\Z)"
_CODE_INDENT = r"(?:\t| {4})(?! *(?:[-*]|\d+[.)]) )"  # but not that of a nested list item
_START_OF_CODE_OR_OUTPUT = (
    r"\[|\$ |>>> "  # a log's [tag], or a prompt
    r"|at |E  |#\d|@@"  # a stack frame, pytest's error or a diff's hunk
    r"|\d{4}-\d\d|\d\d:\d\d"  # a date or a time
    r"|Traceback"
    r"|(?:def|class|import|from|return|const|let|fn|func) .{0,200}[(=:{]"
    r"|[A-Z]{4,}\b[: ](?![A-Z ]*$)"  # a log level, but not a line that is all in capitals
    r"|\w*(?:[Ee]rror|Exception|[Ww]arning|fatal)\S*:"
    r"|npm (?:ERR|WARN)"
    r"|\S{1,200}:\d+[:\s]"  # file:line
    r"|.{0,300}[;{}]$"  # a line that ends as code does
)
_PASTED_LINE = rf"(?m)^(?:{_CODE_INDENT}|\s{{0,3}}(?:{_START_OF_CODE_OR_OUTPUT})).*$"
_QUOTED = r"`[^`\n]*`|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'(?!\w)"  # in backticks, double quotes or single quotes

_SENTENCE_BREAK = r"[.!?;:](?:\s|$)|\n"
_NUMBERED_ITEM = r"(?m)^ *\d+[.)] "
_SEQUENCE_WORD = r"\b(?:then|after that|afterwards|finally)\b"
_FOLLOW_UP = (
    r"(?:y|yes|yeah|yep|sure|ok|okay|go|continue|proceed|do (?:it|that|so)|carry on|keep going|try again|retry"
    r"|please do|sounds good|lgtm|next|no)\b"
)
_LONGEST_FOLLOW_UP = 8  # words
_ANALYSED_CHARS = 6000  # at each end; a request stands before or after what was pasted


def analyze_prompt(prompt: str) -> set[str]:
    """Return the names of the signals in the prompt, such as "edit_intent" and "file_references"."""
    signals = set()
    text = _shorten(prompt)
    prose = _without_pasted_lines(text)
    if "```" in prose or prose != text:
        signals.add("code_blocks")
    if re.search(_HINT_OF_PATH, text) and re.search(_PATH, text):
        signals.add("file_references")
        prose = re.sub(_PATH, " it ", prose)  # so that "build.py" is not read as a verb

    own_words = _own_words(prose)
    sentences = _sentences(own_words)
    actions = requested_actions(sentences)
    intents: set[str] = set().union(*actions)
    if _is_multi_step(len(actions), prose, own_words):
        intents.add("multi_step")

    is_only_a_question = not intents and any(is_question(sentence) for sentence in sentences)
    if re.search(_HERE_AND_NOW, own_words) or (is_only_a_question and re.search(_PROJECT_QUESTION, prose.lower())):
        signals.add("repo_context")
    if is_only_a_question and not signals and not actions:
        signals.add("simple_question")
    return signals | intents


def stage_for(signals: set[str]) -> Stage:
    """Return the stage that a prompt with these signals needs."""
    if signals & {"refactor_intent", "multi_step", "complex_keywords"}:
        return Stage.AUTONOMOUS
    if signals & {"edit_intent", "test_intent", "build_intent"}:
        return Stage.PLANNED
    if signals == {"simple_question"}:
        return Stage.DIRECT
    return Stage.HEURISTIC


def is_follow_up(prompt: str) -> bool:
    """Return whether the prompt only continues the one before it, as "yes, go on" does."""
    words = prompt[:200].split()
    if len(words) > _LONGEST_FOLLOW_UP:
        return False
    if re.match(_FOLLOW_UP, " ".join(words).lower()):
        return True
    return not analyze_prompt(prompt)


def _shorten(prompt: str) -> str:
    """Return the prompt with its fenced blocks emptied and, if it is still long, without its middle."""
    text = prompt
    if "```" in text:
        text = re.sub(_FENCED_BLOCK, "\n```\n", text)
    if len(text) <= 2 * _ANALYSED_CHARS:
        return text
    _, _, last_whole_lines = text[-_ANALYSED_CHARS:].partition("\n")
    return f"{text[:_ANALYSED_CHARS]}\n{last_whole_lines}"


def _without_pasted_lines(text: str) -> str:
    """Return the text without the lines that look like code or a program's output. A lone line always stays."""
    if "\n" not in text.strip():
        return text
    return re.sub(_PASTED_LINE, "", text)


def _own_words(prose: str) -> str:
    """Return the prose in lower case, with plain apostrophes, and with "it" in place of whatever it quotes."""
    return re.sub(_QUOTED, " it ", prose).lower().replace("\u2019", "'")


def _sentences(text: str) -> list[str]:
    parts = [part.strip(" \t\r-*`") for part in re.split(_SENTENCE_BREAK, text)]
    return [part for part in parts if part]


def _is_multi_step(action_count: int, prose: str, own_words: str) -> bool:
    """Return whether there are three actions or more, or two that are put in order."""
    if action_count < 2:
        return False
    if action_count > 2:
        return True
    has_numbered_list = len(re.findall(_NUMBERED_ITEM, prose)) >= 2
    return has_numbered_list or bool(re.search(_SEQUENCE_WORD, own_words))
