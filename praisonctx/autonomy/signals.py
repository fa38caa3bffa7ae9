"""What a prompt asks for, judged from its words alone. When unsure, these rules lean towards having tools."""

import re

from praisonctx.config.options import Stage

_INTENTS = {
    "edit_intent": "edit modify fix change update add remove delete rename replace insert patch correct write rewrite "
    "create implement move convert revert bump upgrade tidy clean format make repair adjust tweak append drop debug "
    "resolve generate document extract",
    "test_intent": "test retest verify",
    "build_intent": "build rebuild compile install deploy package bundle scaffold",
    "refactor_intent": "refactor restructure reorganize rearchitect modularize decouple",
    "complex_keywords": "analyze optimize refactor migrate redesign overhaul audit categorize classify",
}
_IRREGULAR = {"built": "build", "rebuilt": "rebuild", "written": "write", "rewritten": "rewrite", "made": "make"}
# The same intents when they come as nouns: "run the tests", "do an analysis".
_TASK_NOUNS = {
    "test_intent": {"test", "tests", "pytest", "unittest", "testsuite"},
    "build_intent": {"build", "compilation"},
    "complex_keywords": {"analysis", "optimization", "migration", "audit", "refactoring"},
    "refactor_intent": {"refactor", "refactoring"},
}
_DOING = frozenset("run rerun do perform execute start add write fix need want get make".split())
_OTHER_VERBS = _DOING | frozenset(
    "read find list show count check summarize explain commit push search open tell report".split()
)
_DETERMINERS = frozenset(
    "a an the this that these those my our your its each every last latest recent failed failing of".split()
)
_NEGATIONS = frozenset(("not", "don't", "dont", "never", "without", "no"))
_POLITE = r"(?>(?:(?:please|hi|hey|hello|ok|okay|so|now|briefly|also|and|(?:can|could|would|will) you)\b[ ,]*)*)"
_QUESTION = (
    rf"{_POLITE}(?:what|who|whom|whose|when|where|why|which|how|is|are|does|did|do (?:you|i|we|they)|should|can|"
    r"define|explain|describe|tell me (?:about|a|what|how|why))\b"
)
_HERE = r"\b(?:this|these|our|my|we|here|above|attached|codebase|repo|repository|workspace|today|currently|now)\b"
_SOFTWARE = (
    "project|code|file|folder|director(?:y|ie)|module|package|function|method|class|classe|test|build|log|error|bug|failure"
    "|flow|api|app|application|server|service|config|configuration|setting|script|branch|commit|diff|change|readme|doc|data"
    "|dataset|database|schema|endpoint|handler|parser|output|version|dependenc(?:y|ie)|ticket|artifact|pipeline|logic"
    "|architecture|implementation|entry|issue|job|query|table|cache|client|request|response|result|line|variable|problem"
)
_THE_THING_HERE = (
    rf"\bthe (?:(?!of |between )[\w-]+ ){{0,2}}(?:{_SOFTWARE})s?\b"
    r"|\b(?:explain|describe|does|do|did) the (?!(?:\w+ ){1,3}(?:of|between) )"
    rf"|\b(?:how many|which|what|any) (?:\w+ )?(?:{_SOFTWARE})s\b"
    r"|\b(?:defined|declared|implemented|called from|failing|failed|broke|broken|changed)\b"
    r"|\b(?:is|does|did|was) (?:it|that)\b|`|\b[a-z]+_\w+|\w\(\)|https?://"
)
_SUFFIXES = (
    "py|pyi|js|jsx|ts|tsx|mjs|go|rs|java|kt|c|h|cc|cpp|hpp|cs|rb|php|swift|sh|sql|html|css|vue|md|rst|txt|log|csv|tsv"
    "|json|jsonl|ya?ml|toml|ini|cfg|conf|xml|lock|env|ipynb|png|jpe?g|pdf"
)
_PATH = (
    rf"(?<![\w.-])(?!(?:Node|Next|Vue|React|Three|D3|Express)\.js\b)[\w.-]{{0,100}}\.(?:{_SUFFIXES})\b"
    r"|(?<![\w:/])(?:\.{0,2}|~)/[\w.-]+|\b(?:src|lib|tests?|docs|app|bin)/|(?<![\w/:])[\w.-]{1,60}/[\w.-]{1,60}/"
    r"|(?<!\w)@[\w./]|\b(?:README|Makefile|Dockerfile)\b"
)
_FENCED = r"(?s)```.*?(?:```|\Z)"
_PASTED_LINE = (
    r"(?m)^(?:(?:\t| {4})(?! *(?:[-*]|\d+[.)]) )|\s{0,3}(?:\[|\$ |>>> |at |E  |#\d|@@|\d{4}-\d\d|\d\d:\d\d|Traceback"
    r"|(?:def|class|import|from|return|const|let|fn|func) .{0,200}[(=:{]|[A-Z]{4,}\b[: ](?![A-Z ]*$)"
    r"|\w*(?:[Ee]rror|Exception|[Ww]arning|fatal)\S*:"
    r"|npm (?:ERR|WARN)|\S{1,200}:\d+[:\s]|.{0,300}[;{}]$)).*$"
)
_FOLLOW_UP = (
    r"(?:y|yes|yeah|yep|sure|ok|okay|go|continue|proceed|do (?:it|that|so)|carry on|keep going|try again|retry"
    r"|please do|sounds good|lgtm|next|no)\b"
)
_ANALYSED_CHARS = 6000  # at each end; a request stands before or after what was pasted


def analyze_prompt(prompt: str) -> set[str]:
    text = re.sub(_FENCED, "\n```\n", prompt) if "```" in prompt else prompt
    if len(text) > 2 * _ANALYSED_CHARS:
        text = f"{text[:_ANALYSED_CHARS]}\n{text[-_ANALYSED_CHARS:].partition(chr(10))[2]}"
    prose = re.sub(_PASTED_LINE, "", text) if "\n" in text.strip() else text
    found = {"code_blocks"} if "```" in prose or prose != text else set()
    if re.search(r"[./@]\w|\w/|README|file\b", text) and re.search(_PATH, text):
        found.add("file_references")
        prose = re.sub(_PATH, " it ", prose)
    spoken = re.sub(r"`[^`\n]*`|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'(?!\w)", " it ", prose).lower().replace("\u2019", "'")
    sentences = [sentence for part in re.split(r"[.!?;:](?:\s|$)|\n", spoken) if (sentence := part.strip(" \t\r-*`"))]
    intents, actions = _intents(sentences)
    listed = len(re.findall(r"(?m)^ *\d+[.)] ", prose))
    if actions >= 3 or (
        actions >= 2 and (listed >= 2 or re.search(r"\b(?:then|after that|afterwards|finally)\b", spoken))
    ):
        intents.add("multi_step")
    asks = any(re.match(_QUESTION, sentence) for sentence in sentences)
    if re.search(_HERE, spoken) or (asks and not intents and re.search(_THE_THING_HERE, prose.lower())):
        found.add("repo_context")
    if asks and not found and not intents and not actions:
        found.add("simple_question")
    return found | intents


def stage_for(signals: set[str]) -> Stage:
    if signals & {"refactor_intent", "multi_step", "complex_keywords"}:
        return Stage.AUTONOMOUS
    if signals & {"edit_intent", "test_intent", "build_intent"}:
        return Stage.PLANNED
    return Stage.DIRECT if signals == {"simple_question"} else Stage.HEURISTIC


def is_follow_up(prompt: str) -> bool:
    words = prompt[:200].split()
    return len(words) <= 8 and (bool(re.match(_FOLLOW_UP, " ".join(words).lower())) or not analyze_prompt(prompt))


def _intents(sentences: list[str]) -> tuple[set[str], int]:
    """The intents, and the number of clauses that ask for something to be done."""
    intents: set[str] = set()
    actions = 0
    for sentence in sentences:
        is_question = bool(re.match(_QUESTION, sentence))
        how_to = is_question and bool(re.search(r"\b(?:to|i|you|between) \w", re.sub(f"^{_POLITE}", "", sentence)))
        for at, clause in enumerate(re.split(r",|\b(?:and|then|but)\b", sentence)):
            words = [_american(word) for word in re.findall(r"[\w']+", re.sub(f"^ *{_POLITE}", "", clause))]
            # A question has no intent, but may end with a request: "why does it fail, and fix it".
            if not words or (is_question and (at == 0 or how_to or len(words) < 2 or words[0] not in _ALL_VERBS)):
                continue
            own = _clause_intents(words)
            intents |= own
            actions += bool(own) or words[0] in _OTHER_VERBS
    return intents, actions


def _clause_intents(words: list[str]) -> set[str]:
    intents = set()
    only_looks = words[0] in _OTHER_VERBS - _DOING
    for at, word in enumerate(words):
        before = words[max(at - 3, 0) : at]
        if _NEGATIONS.intersection(before):
            continue
        if (
            not only_looks
            and not _DETERMINERS.intersection(before[-1:])
            and (at == 0 or word not in ("tests", "changes"))
        ):
            intents |= _BY_FORM.get(word, set())
        if _DOING.intersection(words[max(at - 5, 0) : at]):
            intents |= {intent for intent, nouns in _TASK_NOUNS.items() if word in nouns}
    return intents


def _american(word: str) -> str:
    return _IRREGULAR.get(word) or re.sub(r"(?<=\w{3}[iy])s(?=e[sd]?$|ing$|ation$)", "z", word)


def _forms(verb: str) -> set[str]:
    stems = {verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i"}
    return {verb, verb + "s", *(stem + ending for stem in stems for ending in ("es", "ed", "ing"))}


_BY_FORM: dict[str, set[str]] = {}
for _intent, _verbs in _INTENTS.items():
    for _form in (form for verb in _verbs.split() for form in _forms(verb)):
        _BY_FORM.setdefault(_form, set()).add(_intent)
_ALL_VERBS = _OTHER_VERBS | {verb for verbs in _INTENTS.values() for verb in verbs.split()}
