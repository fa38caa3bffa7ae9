"""Finding values that only their name marks as secret, such as a password in a settings file."""

from praisonctx.redaction.names import KEY_NAME, KEY_WORDS, PASSWORD_NAME, PASSWORD_WORDS, VAGUE_NAME, Label, label_of
from praisonctx.redaction.spans import AHEAD, Rule, Span
from praisonctx.redaction.syntax import ASSIGNMENT, CONTEXT, Assignment
from praisonctx.redaction.values import CHANGE_OF_CASE
from praisonctx.redaction.verdicts import is_secret

_LONGEST_SIGN = 12  # a trigger can take a type or a run of spaces for the start of the value
_MOST_NAMES_TRIED = 3
_SAME_VALUE = 12  # two matches of a trigger that end this close together are in one value
_KEYS_IN_PROSE = (b"api ", b"secret ", b"access ", b"license ")

# The triggers are looser than the rules, since a large pattern slows the scan wherever a name occurs.
_SIGN = r"""(?:[\\"'`\] \t*?]*(?:[:=]|<-)[ \t=>|*-]*(?:\r?\n[ \t]+)?|>(?:<!\[CDATA\[)?)"""
_BEFORE_A_WORD = rf"(?:{_SIGN}|[ \t]+(?:is:? |to )?)"
_BEFORE_A_STRING = r"""(?:\\*["']\]?[ ,:=>)|?or(]+|[\w :=&>(\[\]|?.<@*{;}-]{1,24})(?:\r?\n[ \t]+)?\\*["'`]+"""
_PASSWORD = (
    rf"{_BEFORE_A_WORD}[A-Za-z_.$+/=?~-]*[\d!@#%^&*\x80-\xff]"  # something that a name in code does not have,
    rf"""|(?:{_SIGN}| +[a-z-])[A-Za-z_ $+/=.?~-]{{6,}}["'\r\n\0;&<#}}]"""  # words up to the end of the line,
    rf"|{_SIGN}[\w.-]*[(\[{{<][\w.-]*[)\]}}>][\w!@#$%^&*]"  # brackets that are not a call's,
    rf"""|{_BEFORE_A_STRING}[^"'\[\n][^\n]{{3}}"""  # or any string
)
_KEY = r"[\w+/-]{12}|[A-Za-z_.+/-]*\d[\w.+/-]{7}|[\w.-]*[!@#$%^*][\w!@#$%^&*]{7}"


def _rule(words: tuple[bytes, ...], trigger: str) -> Rule:
    """Return a rule whose trigger ends within the value, and whose name has one of these `words`."""

    def find(data: bytes, previous_end: int, end: int) -> list[Span]:
        if previous_end and end - previous_end < _SAME_VALUE and data[previous_end:end].isalnum():
            return []
        start = max(end - CONTEXT, 0)
        text = data[start:end].lower()
        for _ in range(_MOST_NAMES_TRIED):
            at = max(map(text.rfind, words))
            if at < 0:
                break
            match = ASSIGNMENT.match(data, start + at, end + AHEAD)
            if match and match.start(match.lastgroup or 0) < end + _LONGEST_SIGN:
                return _secret_of(Assignment(match))
            text = text[:at]
        return []

    return Rule("secret", trigger, find, is_local=True)


def _secret_of(assignment: Assignment) -> list[Span]:
    """Return the span of the value, if it is a secret."""
    name, label = assignment.name, label_of(assignment.name)
    if label is Label.VAGUE and assignment.before.lower().endswith(_KEYS_IN_PROSE):
        label = Label.KEY
    is_the_verb = name.rpartition(b".")[2].lower() == b"pass" and not assignment.sets and not name.isupper()
    if label is None or is_the_verb or name[:1].isdigit():
        return []
    value, setting = assignment.value()
    is_the_folder = name == b"PWD" and value.startswith(b"/")
    if not value or is_the_folder or not is_secret(label, value, setting):
        return []
    return [(assignment.value_start, assignment.value_start + len(value))]


ASSIGNMENT_RULES = [
    _rule(PASSWORD_WORDS, f"{PASSWORD_NAME}(?:{_PASSWORD})"),
    _rule((b"key", b"session"), rf"""{VAGUE_NAME}[\\"' ]*[:=][\\"'`> ]*[\w+/-]*{CHANGE_OF_CASE}[\w+/=-]{{4}}"""),
    _rule(KEY_WORDS, rf"""{KEY_NAME}(?:{_BEFORE_A_WORD}(?:{_KEY})|{_BEFORE_A_STRING}[^\s"'\[][^\s"']{{7}})"""),
    _rule(PASSWORD_WORDS + KEY_WORDS, r"""(?:PASSW|_PASS|PW|SECRET|TOKEN|KEY|CRED)[A-Z\d_]*=["']?[^\s$"'\[]\S{3}"""),
    _rule(PASSWORD_WORDS, r"""PASS(?:=["']?|["'][,:] ?["']| = ["'])[^\s$"'\[]\S{3}"""),
]
