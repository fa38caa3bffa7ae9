"""Telling a general question from one about the user's project.

A question is general only if something shows it: its form, or a subject that everyone knows. In any doubt it is about
the project, since tools that go unused cost little.
"""

import re

# Subjects that mean the same in every project.
_SUBJECTS = frozenset(
    "python javascript typescript java kotlin swift swiftui rust golang ruby php perl haskell scala elixir erlang lua "
    "c c++ c# bash zsh powershell sql html css json yaml toml xml markdown regex graphql wasm webassembly flexbox dom "
    "linux unix windows macos ubuntu debian android ios posix jvm gil "
    "git github gitlab vim emacs tmux ssh grep sed awk tar curl chmod cron npm pip cargo docker kubernetes terraform "
    "nginx aws node nodejs react vue angular svelte django flask rails pandas numpy pytorch tensorflow "
    "useeffect usestate settimeout postgres postgresql mysql sqlite mongodb redis kafka "
    "http https tcp udp ip dns tls ssl rest grpc websocket websockets oauth jwt cors csrf xss rsa aes sha utf unicode "
    "ascii uuid semver base64 recursion closure closures monad monads polymorphism inheritance mutex semaphore "
    "deadlock pointer pointers segfault promise promises async generics decorator decorators quicksort mergesort "
    "dijkstra hashmap compiler compilers transformers backpropagation gradient overfitting entropy "
    "physics math mathematics chemistry biology earth moon sun sky world planet war".split()
)
_LONGER_SUBJECTS = r"\b(?:event loop|garbage collect|borrow checker|big o|binary search|linked list|hash table|in go\b)"

# Forms that ask about an idea, whatever it is.
_GENERAL_FORM = (
    r"^define\b|^what(?:s| is| are) an? |^(?:explain|describe) (?:what |how )?an? |^what causes an? |^tell me a\b"
    r"|\bdifferences? between\b|\bvs\b|\bversus\b|\bpros and cons\b|\bstands? for$|^what does .* mean\b"
    r"|^how (?:do you|does one|to) (?!know|think|want)\w+ an? |^how (?:do i|to) .* (?:from|to|in|of) an? "
    r"|^(?:how|why) (?:does|do|is|are) an? |^how many \w+ (?:are )?in an? |^how (?:tall|far away|deep|hot)\b"
    r"|^when (?:should (?:i|you)|would you|to) use\b|^who (?:invented|discovered|painted|composed|won|was)\b"
    r"|^what(?:s| is) [\d(][\d\s.+*/x^%()-]+$|\b(?:in general|generally|people|best practices?)\b"
)
# "What is X" and "explain X" ask about an idea too, unless X is a state or a usual part of a project.
_ASKS_FOR_A_DEFINITION = (
    r"(?:what(?:s| is| are)|explain|describe|tell me about|who (?:wrote|is))"
    r" (?:the \w+(?: \w+)? of )?(\S+(?: \S+){0,2})$"
)
_STATES = frozenset(
    "wrong left next new up going happening missing using taking causing blocking eating slow done pending open "
    "stale staged unstaged uncommitted untracked inside listening in on at under for not".split()
)
_USUAL_PARTS = frozenset(
    "auth authentication login signup checkout billing payments onboarding ci deploy deployment prod production "
    "staging main master head routing permissions setup architecture structure layout status coverage parser utils "
    "helpers config settings core lib src app backend frontend server client worker scheduler schema tests "
    "dependencies migrations handlers models line".split()
)
_STATES_AND_PARTS = _STATES | _USUAL_PARTS

_POINTS_HERE = (
    r"\b(?:our|ours|my|mine|we|us|here|above|attached|codebase|repo|repository|workspace|today|yesterday|currently|now"
    r"|still|yet|anywhere|already|locally|am i|did (?:i|you)|you (?:just|wrote|made|changed|added)|your"
    r"|defined|declared|implemented|configured|installed|running|enabled|called from"
    r"|failing|failed|broke|broken|changed)\b|^where|\bused$|https?://"
)
_POINTS_BACK = r"\b(?:it|its|this|these|that|those|they|them)\b"
_IDENTIFIER = r"`|\b[A-Za-z]+_\w+|\w\(\)|\b[A-Z]{3,}-\d{3,}|#\d"
_CAMEL_CASE = r"\b[A-Za-z][a-z]+[A-Z][a-z]\w*"
# After "the", these words do not point at a thing of the user's.
_ABSTRACT = (
    r"differences?|best|latest|newest|fastest|easiest|right way|usual|point|same|pros|meaning|idea|syntax"
    r"|earth|moon|sun|sky|world|\w+(?: \w+)? (?:of|between)"
)
_ASKS_FOR_A_STATE = r"(?:why )?(?:is|are|isnt|did|has|any|which)\b|what \w+ version"
_SETTING = r"\b(?:in|with|on) (\S+)$"  # "how do i undo the last commit in git"


def is_general(question: str, as_typed: str, follows_general_talk: bool = False) -> bool:
    """Return whether a question can be answered with no look at the project.

    `question` is in lower case, and `as_typed` is the whole prompt with its capitals.
    """
    if points_here(question, as_typed):
        return False
    words = re.findall(r"[\w+#]+", question)
    has_subject = not _SUBJECTS.isdisjoint(words) or re.search(_LONGER_SUBJECTS, question) is not None
    if _names_a_particular_thing(question, has_subject):
        return False
    names_a_part = not has_subject and not _USUAL_PARTS.isdisjoint(words)
    if re.search(_POINTS_BACK, question):  # "this" and "these" more often point at the project
        return follows_general_talk and not names_a_part and {"this", "these"}.isdisjoint(words)
    if re.search(_GENERAL_FORM, question):
        return not names_a_part or not {"a", "an"}.isdisjoint(words)
    if defined := re.match(_ASKS_FOR_A_DEFINITION, question):
        return _STATES_AND_PARTS.isdisjoint(defined[1].split())
    return has_subject and not _asks_for_a_state(question, words)


def points_here(text: str, as_typed: str) -> bool:
    """Return whether the words refer to the user's own project, or the prompt names something in its code."""
    if re.search(_POINTS_HERE, text) or re.search(_IDENTIFIER, as_typed):
        return True
    return any(name.lower() not in _SUBJECTS for name in re.findall(_CAMEL_CASE, as_typed))


def _names_a_particular_thing(question: str, has_subject: bool) -> bool:
    """Return whether "the" points at something, as in "the login page", which only the project could have."""
    setting = re.search(_SETTING, question)
    if question.startswith("how") and setting and setting[1] in _SUBJECTS and not question.startswith("how is"):
        return False
    things = re.findall(rf"\bthe (?!(?:{_ABSTRACT})\b|{_LONGER_SUBJECTS})", question)
    is_latest_of_ours = not has_subject and re.search(r"\bthe (?:latest|newest)\b", question)
    return bool(things or is_latest_of_ours)


def _asks_for_a_state(question: str, words: list[str]) -> bool:
    """Return whether it asks how things stand, as "is redis up" and "why is docker slow" do."""
    return re.match(_ASKS_FOR_A_STATE, question) is not None or words[-1] in _STATES_AND_PARTS
