"""Finding the actions that a prompt's sentences ask for, from their verbs. All text here is in lower case."""

import re

from praisonctx.autonomy.sentences import Kind, Sentence, without_opening

_VERBS_BY_INTENT = {
    "edit_intent": "edit modify fix change update add remove delete rename replace insert patch correct write rewrite "
    "create implement move convert revert bump upgrade tidy clean format make repair adjust tweak append drop debug "
    "resolve generate document extract put",
    "test_intent": "test retest verify",
    "build_intent": "build rebuild compile install deploy package bundle scaffold",
    "refactor_intent": "refactor restructure reorganize rearchitect modularize decouple",
    "complex_keywords": "analyze optimize refactor migrate redesign overhaul audit categorize classify",
}
_IRREGULAR = {"built": "build", "rebuilt": "rebuild", "written": "write", "rewritten": "rewrite", "made": "make"}
# The same intents when they come as nouns, after one of the doing verbs: "run the tests", "do an analysis".
_NOUNS_BY_INTENT = {
    "test_intent": {"test", "tests", "pytest", "unittest", "testsuite"},
    "build_intent": {"build", "compilation"},
    "complex_keywords": {"analysis", "optimization", "audit", "refactoring"},
    "refactor_intent": {"refactor", "refactoring"},
}
_DOING_VERBS = frozenset("run rerun do perform execute start add write fix need want get make".split())
# After these, a verb only describes what is wanted: "list what changed".
_NON_EDITING_VERBS = frozenset(
    "read find list show count check summarize explain commit push search open tell report".split()
)
_GENERAL_VERBS = _DOING_VERBS | _NON_EDITING_VERBS
_SPECIFIC_VERBS = frozenset(" ".join(_VERBS_BY_INTENT.values()).split())
_ALL_VERBS = _GENERAL_VERBS | _SPECIFIC_VERBS
_DETERMINERS = frozenset(
    "a an the this that these those my our your its each every last latest recent failed failing of".split()
)
_NEGATIONS = frozenset(("not", "dont", "never", "without", "no"))
_NEGATION_REACH = 3  # words
_DOING_VERB_REACH = 5  # words

_HOW_TO = r"\b(?:to|i|you|between) \w"  # "how to build and test it", "how do I", "the difference between"
_CLAUSE_BREAK = r",|\b(?:and|then|but)\b"
_BRITISH_S = r"(?<=\w{3}[iy])s(?=e[sd]?$|ing$|ation$)"  # in "analyse", "optimising" or "organisation"


def requested_actions(sentences: list[Sentence]) -> list[set[str]]:
    """Return a set of intents for each clause that asks for an action. It is empty for one such as "read it"."""
    actions = []
    for sentence in sentences:
        for words in _possible_requests(sentence):
            intents = _clause_intents(words)
            if intents or words[0] in _GENERAL_VERBS:
                actions.append(intents)
    return actions


def count_edits(sentences: list[Sentence]) -> int:
    """Return how many clauses start with a verb that asks for an edit."""
    first_words = [words[0] for sentence in sentences for words in _possible_requests(sentence)]
    return sum("edit_intent" in _INTENTS_BY_VERB_FORM[word] for word in first_words if word in _SPECIFIC_VERBS)


def _possible_requests(sentence: Sentence) -> list[list[str]]:
    """Return the words of each clause in the sentence that could be a request."""
    clauses = [_words_of(clause) for clause in re.split(_CLAUSE_BREAK, sentence.text)]
    if sentence.kind is Kind.QUESTION and re.search(_HOW_TO, sentence.text):
        return []
    if sentence.kind is Kind.QUESTION:
        # A question has no intent, but may end with a request: "why does it fail, and fix it".
        return [words for words in clauses[1:] if len(words) > 1 and words[0] in _ALL_VERBS]
    if sentence.kind is Kind.HOLD:
        return [words for words in clauses if words and words[0] in _ALL_VERBS]
    return [words for words in clauses if words]


def _words_of(clause: str) -> list[str]:
    return [_normalize(word) for word in re.findall(r"[\w-]+", without_opening(clause))]


def _normalize(word: str) -> str:
    """Return the word as the tables have it: in American spelling, and an irregular verb in its plain form."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    return re.sub(_BRITISH_S, "z", word)


def _clause_intents(words: list[str]) -> set[str]:
    intents = set()
    for at, word in enumerate(words):
        if _comes_after(_NEGATIONS, words, at, _NEGATION_REACH):
            continue
        if word in _INTENTS_BY_VERB_FORM and _is_used_as_request(words, at):
            intents |= _INTENTS_BY_VERB_FORM[word]
        if _comes_after(_DOING_VERBS, words, at, _DOING_VERB_REACH):
            intents |= {intent for intent, nouns in _NOUNS_BY_INTENT.items() if word in nouns}
    return intents


def _is_used_as_request(words: list[str], at: int) -> bool:
    """Return whether the verb form at this index asks for something, rather than naming or describing it."""
    if words[0] in _NON_EDITING_VERBS:
        return False
    if at == 0:
        return True
    is_noun = words[at - 1] in _DETERMINERS or words[at] in ("tests", "changes")
    return not is_noun


def _comes_after(markers: frozenset[str], words: list[str], at: int, reach: int) -> bool:
    """Return whether one of the `reach` words before this index is a marker."""
    return not markers.isdisjoint(words[max(at - reach, 0) : at])


def _forms(verb: str) -> set[str]:
    """Return the verb's regular forms, along with some misspelt ones that do no harm."""
    forms = {verb, verb + "s"}
    # As in "moving", "dropping" and "modified".
    for stem in (verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i"):
        forms.update((stem + "es", stem + "ed", stem + "ing"))
    return forms


def _index_verb_forms() -> dict[str, set[str]]:
    index: dict[str, set[str]] = {}
    for intent, verbs in _VERBS_BY_INTENT.items():
        for verb in verbs.split():
            for form in _forms(verb):
                index.setdefault(form, set()).add(intent)
    return index


_INTENTS_BY_VERB_FORM = _index_verb_forms()
