"""What a prompt asks for, judged from its words and from what came before it.

People seldom say "edit": they complain, wish, correct, or name what they want. So whatever is not a question, an errand
or a courtesy is taken for a request to change something.
"""

import re
from typing import NamedTuple

from praisonctx.autonomy.intents import count_edits, requested_actions
from praisonctx.autonomy.questions import is_general, points_here
from praisonctx.autonomy.sentences import Kind, Sentence, is_bare_approval, sentences_of
from praisonctx.config.options import Stage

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

_NUMBERED_ITEM = r"(?m)^ *\d+[.)] "
_LIST_ITEM = r"(?m)^ *(?:\d+[.)]|[-*]) "
_SEQUENCE_WORD = r"\b(?:then|after that|afterwards|finally)\b"
_TOPIC = r"(?i)\bvs\b|^(?:differences? between|pros and cons)"
_REPORTS_AN_ERROR = r"(?i)error|exception|fail|panic"
_OFFER = r"(?i)\?|\b(?:i can|i could|id suggest|i suggest|i recommend|let me know|if you (?:want|like)|option)"
_OFFER_REACH = 400  # characters from the end of an answer
_LONGEST_FOLLOW_UP = 8  # words
_LONGEST_REMARK = 3
_ANALYSED_CHARS = 6000  # at each end; a request stands before or after what was pasted


class Before(NamedTuple):
    """What the conversation has done so far: the stage that its last prompt reached, and the answer to that."""

    stage: Stage | None = None
    answer: str = ""

    @property
    def was_general_talk(self) -> bool:
        return self.stage is Stage.DIRECT

    @property
    def only_looked(self) -> bool:
        """Whether the last prompt changed nothing and its answer offered no change."""
        if self.stage not in (Stage.DIRECT, Stage.HEURISTIC):
            return False
        return self.was_general_talk or not re.search(_OFFER, self.answer[-_OFFER_REACH:].replace("'", ""))


class Reading(NamedTuple):
    """What was found in a prompt."""

    signals: set[str]
    has_several_parts: bool
    is_follow_up: bool  # it only continues the prompt before it, as "yes, go on" does


def analyze_prompt(prompt: str) -> set[str]:
    """Return the names of the signals in the prompt, such as "edit_intent" and "file_references"."""
    return read_prompt(prompt, Before()).signals


def read_prompt(prompt: str, before: Before) -> Reading:
    signals = set()
    text = _shorten(prompt)
    prose = _without_pasted_lines(text)
    if "```" in prose or prose != text:
        signals.add("code_blocks")
    if re.search(_HINT_OF_PATH, text) and re.search(_PATH, text):
        signals.add("file_references")
        prose = re.sub(_PATH, " it ", prose)  # so that "build.py" is not read as a verb

    own_words = _own_words(prose)
    sentences = sentences_of(own_words)
    actions = requested_actions(sentences)
    intents: set[str] = set().union(*actions)
    if _is_multi_step(len(actions), prose, own_words):
        intents.add("multi_step")
    is_follow_up = _is_follow_up(sentences)

    if not intents and not signals and _asks_in_general(sentences, prose, before):
        signals.add("simple_question")
    elif not intents and _implies_an_edit(sentences, text, before):
        intents.add("edit_intent")
    if "simple_question" not in signals and _is_about_the_project(sentences, own_words, prose):
        signals.add("repo_context")

    edits = count_edits(sentences)
    has_several_parts = "multi_step" in intents or max(edits, len(re.findall(_LIST_ITEM, prose))) >= 2
    return Reading(signals | intents, has_several_parts, is_follow_up)


def stage_for(signals: set[str]) -> Stage:
    """Return the stage that a prompt with these signals needs."""
    if signals & {"refactor_intent", "multi_step", "complex_keywords"}:
        return Stage.AUTONOMOUS
    if signals & {"edit_intent", "test_intent", "build_intent"}:
        return Stage.PLANNED
    if signals == {"simple_question"}:
        return Stage.DIRECT
    return Stage.HEURISTIC


def _asks_in_general(sentences: list[Sentence], prose: str, before: Before) -> bool:
    """Return whether the prompt holds a question, or a topic such as "tcp vs udp", and all of it is general."""
    asked = [sentence for sentence in sentences if sentence.kind is not Kind.COURTESY]
    kinds = {sentence.kind for sentence in asked}
    if before.was_general_talk and [sentence.text for sentence in asked] in (["go on"], ["continue"]):
        return True
    is_topic = kinds == {Kind.STATEMENT} and re.search(_TOPIC, prose)
    if kinds != {Kind.QUESTION} and not is_topic:
        return False
    return all(is_general(sentence.text, prose, before.was_general_talk) for sentence in asked)


def _implies_an_edit(sentences: list[Sentence], text: str, before: Before) -> bool:
    """Return whether a prompt with no verb for it still asks for a change."""
    kinds = {sentence.kind for sentence in sentences}
    if Kind.HOLD in kinds:
        return False
    if Kind.WISH in kinds:
        return True
    if Kind.QUESTION in kinds or Kind.ERRAND in kinds:  # any statement is their background
        return False
    if sentences and all(map(is_bare_approval, sentences)):
        return not before.only_looked
    if kinds & {Kind.STATEMENT, Kind.APPROVAL}:
        is_about_the_answer = before.was_general_talk and len(text.split()) <= _LONGEST_REMARK  # "shorter please"
        return not is_about_the_answer
    return not sentences and re.search(_REPORTS_AN_ERROR, text) is not None  # a pasted error, and nothing else


def _is_about_the_project(sentences: list[Sentence], own_words: str, prose: str) -> bool:
    questions = [sentence.text for sentence in sentences if sentence.kind is Kind.QUESTION]
    if questions:
        return not all(is_general(question, prose) for question in questions)
    return points_here(own_words, "")


def _is_follow_up(sentences: list[Sentence]) -> bool:
    if sum(len(sentence.text.split()) for sentence in sentences) > _LONGEST_FOLLOW_UP:
        return False
    return any(sentence.kind is Kind.APPROVAL for sentence in sentences)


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


def _is_multi_step(action_count: int, prose: str, own_words: str) -> bool:
    """Return whether there are three actions or more, or two that are put in order."""
    if action_count < 2:
        return False
    if action_count > 2:
        return True
    has_numbered_list = len(re.findall(_NUMBERED_ITEM, prose)) >= 2
    return has_numbered_list or bool(re.search(_SEQUENCE_WORD, own_words))
