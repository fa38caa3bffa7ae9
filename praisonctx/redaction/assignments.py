"""Finding values that only their name marks as secret, such as a password in a settings file."""

import re
import string

from praisonctx.redaction.names import KEY_NAME, KEY_WORDS, PASSWORD_NAME, PASSWORD_WORDS, Label, label_of
from praisonctx.redaction.spans import AHEAD, Rule, Span
from praisonctx.redaction.verdicts import Setting, is_secret

_CLOSING = r"""(?:\\*["'`]\]?|\[\d*\]|\])?"""  # of a name in quotes or brackets, or of an array in C
_TYPE = r"(?:[: ] ?&?[A-Za-z][\w.\[\]?]*(?: \| \w+)?)"
_SETS = r"[ \t]*(?:=>|<-|\|\|=|:-|[:?]?=|:)[ \t]*"
# A name is also followed by its value in a call, a comparison, a fallback, a command, a sentence and XML.
_CALLS = r"(?:\(|\.equals\(|, ?|\)? ?(?:[=!]==?|\|\||\?\?|\?:|or) ?)"
_PRECEDES = r"(?:[ \t]+(?:is:? |to )?|>)"
_NEXT_LINE = r"""(?:[|>]-?\r?\n[ \t]+|\r?\n[ \t]+(?=["'][^\n]{1,2000}["'][,;]?\r?\n))"""  # in YAML, or wrapped code
_QUOTE = r"""(?:[bruLNf@]?\\*["'`])"""

_ASSIGNMENT = re.compile(
    rf"""(?P<name>[\w.-]++)(?P<closing>{_CLOSING})"""
    rf"""(?:(?P<calls>{_CALLS})(?={_QUOTE})"""
    rf"""|(?P<sets>(?:{_TYPE}(?= ?= ?{_QUOTE}))?{_SETS}){_NEXT_LINE}?"""
    rf"""|(?P<precedes>{_PRECEDES})(?![`-]))"""
    # The value is the last group to match. Each group is named for the quotes around it.
    r"""(?:[bruLNf@]?(?:\\+"(?P<escaped>[^"\\\n]++)\\+["]"""
    r"""|"{3}(?P<triple>[^"\n]++)"{3}"""
    r"""|"(?P<double>(?:[^"\\\n]|\\.)++)["]"""
    r"""|'(?P<single>(?:[^'\\\n]|\\'(?![\s,;)])|''|\\)++)'"""
    r"""|`(?P<backtick>[^`\n]++)`)"""
    r"""|(?:<!\[CDATA\[)?(?P<bare>[^\s"'`\\=\0-\x1f][^\s"'`\\\0-\x1f]*+))""".encode()
)
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_CONTEXT = 120  # bytes that are read before a name, and after a word for the rest of its line
_LONGEST_SIGN = 12  # a trigger can take a type or a run of spaces for the start of the value
_MOST_NAMES_TRIED = 3
_SAME_VALUE = 12  # two matches of a trigger that end this close together are in one value

_LINE_START = re.compile(
    rb"(?:[\n\0>#+-]|\d[:\t]|\xef\xbb\xbf)"  # the true start, or the end of what grep, cat -n or a diff put there
    rb"[ \t]*(?:(?:export|ENV|ARG|set|SET|local|readonly|declare -\w+)[ \t]+|\$env:)?\Z"
)
_SETS_WITH_A_SPACE = re.compile(rb"(?:\b(?:ENV|setenv|setx|set(?: -\w+)?|define|login \S+) +|\n[ \t]*)\Z")
_LONGEST_LINE_START = 32
_REST_OF_LINE = re.compile(rb"[^\r\n\0]*?(?=[ \t]*[\r\n\0]|[ \t]+[#;])")
_PHRASE = re.compile(rb"[A-Za-z]+(?: [A-Za-z\d!?]+){1,7}")
_END_OF_PARAMETER = re.compile(rb"[&;,<]|[)\]}]+(?![\w!@#$%^*])|\.\Z")
_ELEMENT = re.compile(rb"[^<\n]*?(?=(?:\]\]>)?</)")
_SETTER = re.compile(rb"(?i)(?:^|[._])(?:(?:set|with|use|send)\w*|password|secret|token|api_?key|bearer_?auth)$")


def _rule(words: tuple[bytes, ...], trigger: str) -> Rule:
    """Return a rule whose trigger ends within the value, and whose name has one of these `words`."""

    def find(data: bytes, previous_end: int, end: int) -> list[Span]:
        if previous_end and end - previous_end < _SAME_VALUE and data[previous_end:end].isalnum():
            return []
        start = max(end - _CONTEXT, 0)
        text = data[start:end].lower()
        for _ in range(_MOST_NAMES_TRIED):
            at = max(map(text.rfind, words))
            if at < 0:
                break
            match = _ASSIGNMENT.match(data, start + at, end + AHEAD)
            if match and match.start(match.lastgroup or 0) < end + _LONGEST_SIGN:
                return _secret_of(match, data)
            text = text[:at]
        return []

    return Rule("secret", trigger, find, is_local=True)


def _secret_of(match: re.Match[bytes], data: bytes) -> list[Span]:
    """Return the span of an assignment's value, if that is a secret. The match may start in the middle of the name."""
    assert match.lastgroup
    start = match.start()
    context = data[start - _CONTEXT : start] if start > _CONTEXT else b"\n" + data[:start]
    before = context.rstrip(_NAME_CHARACTERS)
    name = context[len(before) :] + match["name"]
    label = label_of(name)
    if label is Label.VAGUE and before.lower().endswith((b"api ", b"secret ", b"access ", b"license ")):
        label = Label.KEY
    if label is None or (name.rpartition(b".")[2] in (b"pass", b"Pass") and not match["sets"]):  # that is the verb
        return []
    read = _read_bare if match.lastgroup == "bare" else _read_quoted
    value, setting = read(match, name, before)
    if not value or (name == b"PWD" and value.startswith(b"/")) or not is_secret(label, value, setting):
        return []
    value_at = match.start(match.lastgroup)
    return [(value_at, value_at + len(value))]


def _read_quoted(match: re.Match[bytes], name: bytes, before: bytes) -> tuple[bytes, Setting]:
    """Return a value in quotes, or nothing if it does not belong to the name, and the setting in which it stands."""
    value, calls = match[match.lastgroup or 0], match["calls"] or b""
    if match["sets"] == b"=" and name.isupper():
        return value, Setting.ENVIRONMENT
    if match["sets"] or name.startswith(b"--"):
        return value, Setting.QUOTED
    if calls == b"(":
        belongs = bool(_SETTER.search(name)) and match.string.startswith(b")", match.end())
    elif calls.startswith(b","):  # the first two arguments of a call, and not any two items of a list
        belongs = before.endswith((b'("', b"('", b"( '", b'( "'))
    else:
        belongs = not match["closing"] or bool(calls)
    is_variable = calls.startswith(b",") and name.isupper()
    return (value if belongs else b""), Setting.ENVIRONMENT if is_variable else Setting.ARGUMENT


def _read_bare(match: re.Match[bytes], name: bytes, before: bytes) -> tuple[bytes, Setting]:
    """Return a value that has no quotes, as far as it goes, and the setting in which it stands."""
    word, sign, data = match["bare"], match["sets"] or match["precedes"], match.string
    if sign == b">":
        element = _ELEMENT.match(data, match.start("bare"), match.end() + _CONTEXT)
        return (element[0] if element and before.endswith((b"<", b":")) else b""), Setting.QUOTED
    if match["precedes"]:
        is_set = name.startswith(b"-") or _SETS_WITH_A_SPACE.search(before[-_LONGEST_LINE_START:])
        is_last = name.startswith(b"-") or data.startswith((b"\r", b"\n"), match.end())
        return (word, Setting.OPTION) if is_set and is_last else (word.rstrip(b".,;:)"), Setting.PROSE)
    if match["closing"].endswith((b'"', b"]")) or (before.endswith(b"/") and sign.startswith(b":")):
        return b"", Setting.CODE  # a number in JSON, an expression, or what follows a file's name
    if sign == b":-":  # the fallback of a shell's variable
        return word.partition(b"}")[0], Setting.OPTION

    is_variable = sign == b"=" and name.isupper()
    if line := _alone_on_its_line(match, before):
        if is_variable:
            return line, Setting.ENVIRONMENT
        return line, Setting.CODE_OR_LINE if b" =" in sign or b":=" in sign else Setting.LINE
    value = _END_OF_PARAMETER.split(word, maxsplit=1)[0]
    is_parameter = sign == b"=" and (name.startswith(b"-") or before.endswith((b";", b"?", b"&")))
    is_argument = word.endswith(b",")
    return value, Setting.OPTION if is_parameter or (is_variable and not is_argument) else Setting.CODE


def _alone_on_its_line(match: re.Match[bytes], before: bytes) -> bytes:
    """Return the whole value if its assignment fills a line, as in a settings file, and else nothing."""
    if not _LINE_START.search(before[-_LONGEST_LINE_START:]) or re.search(rb"[&;]\w+=", match["bare"]):
        return b""
    rest = _REST_OF_LINE.match(match.string, match.start("bare"), match.end() + _CONTEXT)
    line = rest[0] if rest else b""
    is_one_word = len(line.split()) == 1 and not line.endswith((b",", b";", b'"', b"'", b"`")) and b"\\n" not in line
    return line if is_one_word or _PHRASE.fullmatch(line) else b""


# The triggers are looser than the rules, since a large pattern slows the scan wherever a name occurs.
_BEFORE_A_WORD = r"""(?:[\\"'`\] \t]*(?:[:=]|<-)[ \t:=>|-]*(?:\r?\n[ \t]+)?|[ \t]+(?:is:? |to )?|>)"""
_BEFORE_A_STRING = r"""(?:\\*["']\]?[ ,:=>)|?or]+|[\w :=&>(\[\]|?.<@-]{1,24})(?:\r?\n[ \t]+)?\\*["'`]+"""
_PASSWORD = (
    r"[A-Za-z_.$+/=?~-]*[\d!@#%^&*\x80-\xff]"  # something that a name in code does not have,
    r"""|[A-Za-z_ $+/=.?~-]{6,}["'\r\n\0;&<#]"""  # words up to the end of the line,
    r"|[\w.-]*[(\[{<][\w.-]*[)\]}>][\w!@#$%^&*]"  # or brackets that are not a call's
)
_KEY = r"[\w+/-]{12}|[A-Za-z_.+/-]*\d[\w.+/-]{7}|[\w.-]*[!@#$%^*][\w!@#$%^&*]{7}"

ASSIGNMENT_RULES = [
    _rule(
        PASSWORD_WORDS, rf"""{PASSWORD_NAME}(?:{_BEFORE_A_WORD}(?:{_PASSWORD})|{_BEFORE_A_STRING}[^"'\[\n][^\n]{{3}})"""
    ),
    _rule(KEY_WORDS, rf"""{KEY_NAME}(?:{_BEFORE_A_WORD}(?:{_KEY})|{_BEFORE_A_STRING}[^\s"'\[][^\s"']{{7}})"""),
    _rule(PASSWORD_WORDS + KEY_WORDS, r"""(?:PASS|PW|SECRET|TOKEN|KEY|CRED)[A-Z\d_]*=["']?[^\s$"'\[]\S{3}"""),
]
