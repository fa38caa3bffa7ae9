"""Finding values that only their name marks as secret, such as a password in a settings file."""

import re
import string

from praisonctx.redaction.names import KEY_NAME, PASSWORD_NAME, VAGUE_NAME, Label, label_of
from praisonctx.redaction.spans import AHEAD, Rule, Span
from praisonctx.redaction.verdicts import Setting, is_secret

_CLOSING = r"""(?:\\*["'`]\]?|\[\d*\]|\])?"""  # of a name in quotes or brackets, or of an array in C
_TYPE = r"(?::? ?&?[A-Za-z][\w.\[\]?]*(?: \| \w+)?)"
_SETS = r"[ \t]*(?:=>|<-|\|\|=|:-|[:?]?=|:)[ \t]*"
# A name is also followed by its value in a call, a comparison, a fallback, a command, a sentence and XML.
_CALLS = r"(?:\(|\.equals\(|, ?|\)? ?(?:[=!]==?|\|\||\?\?|\?:|or) ?)"
_PRECEDES = r"(?:[ \t]+(?:is:? |to )?|>)"
_NEXT_LINE = r"(?:[|>]-?)?\r?\n[ \t]+"
_QUOTE = r"""(?:[a-zA-Z@]?\\*["'`])"""

_ASSIGNMENT = re.compile(
    rf"""(?P<name>[\w.-]++)(?P<closing>{_CLOSING})"""
    rf"""(?:(?P<calls>{_CALLS})(?={_QUOTE})"""
    rf"""|(?P<sets>(?:{_TYPE}(?= ?= ?{_QUOTE}))?{_SETS})(?:(?P<block>[|>]-?\r?\n[ \t]+)|\r?\n[ \t]+(?=["']))?"""
    rf"""|(?P<precedes>{_PRECEDES}))"""
    # The value is the last group to match. Each group is named for the quotes around it.
    r"""(?:[bruLNf@]?(?:\\+"(?P<escaped>[^"\\\n]++)\\+["]"""
    r"""|"{3}(?P<triple>[^"\n]++)"{3}"""
    r"""|"(?P<double>(?:[^"\\\n]|\\.)++)["]"""
    r"""|'(?P<single>(?:[^'\\\n]|\\[^\n]|''|\\)++)'"""
    r"""|`(?P<backtick>[^`\n]++)`)"""
    r"""|(?:<!\[CDATA\[)?(?P<bare>[^\s"'`\\=\0-\x1f][^\s"'`\\\0-\x1f]*+))""".encode()
)
_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_NAME_CONTEXT = 120
_MOST_NAMES_TRIED = 3
_LINE_START = re.compile(
    rb"(?:^|[\n\0\d:+>#-]|\xef\xbb\xbf)"  # the true start, or the end of what grep, cat -n or a diff put there
    rb"[ \t]*(?:(?:export|ENV|ARG|set|SET|local|readonly|declare -\w+)[ \t]+|\$env:)?\Z"
)
_LONGEST_LINE_START = 16
_SETS_WITH_A_SPACE = re.compile(
    rb"(?:\b(?:ENV|setenv|setx|set(?: -\w+)?|configure set|config set|login \S+) +|\n[ \t]*)\Z"
)
_REST_OF_LINE = re.compile(rb"[^\r\n\0]*?(?=[ \t]*(?:[\r\n\0]|\Z)|[ \t]+[#;])")
_PHRASE = re.compile(rb"[A-Za-z]+(?: [A-Za-z\d!?]+){1,7}")
_END_OF_PARAMETER = re.compile(rb"[&;,<]|[)\]}]+(?![\w!@#$%^*])|\.\Z")


def _rule(words: tuple[bytes, ...], trigger: str) -> Rule:
    """Return a rule whose trigger ends within the value, and whose name has one of these `words`."""

    def find(data: bytes, _: int, end: int) -> list[Span]:
        # Hyperscan cannot track the start of so large a pattern, so we look back for the name.
        start = end - _NAME_CONTEXT if end > _NAME_CONTEXT else 0
        text = data[start:end].lower()
        for _ in range(_MOST_NAMES_TRIED):
            at = max(map(text.rfind, words))
            if at < 0:
                break
            match = _ASSIGNMENT.match(data, start + at, end + AHEAD)
            if match and match.start(match.lastgroup or 0) < end:
                return _secret_of(match, data)
            text = text[:at]
        return []

    return Rule("secret", trigger, find)


def _secret_of(match: re.Match[bytes], data: bytes) -> list[Span]:
    """Return the span of an assignment's value, if that is a secret. The match may start in the middle of the name."""
    assert match.lastgroup
    start = match.start()
    context = data[start - _NAME_CONTEXT : start] if start > _NAME_CONTEXT else b"\n" + data[:start]
    before = context.rstrip(_NAME_CHARACTERS)
    name = context[len(before) :] + match["name"]
    label = label_of(name)
    if label is Label.VAGUE and before.lower().endswith((b"api ", b"secret ", b"access ", b"license ")):
        label = Label.KEY
    if label is None or (match["calls"] == b"(" and not _takes_a_secret(name)):
        return []
    value_at = match.start(match.lastgroup)
    value = match[match.lastgroup]
    if match.lastgroup != "bare":
        setting = _setting_of_quoted(name, match)
    elif match["closing"].endswith((b'"', b"]")) and not match["precedes"]:  # a number in JSON, or code
        return []
    else:
        value, setting = _read_bare(data, match, name, before)
    return [(value_at, value_at + len(value))] if is_secret(label, value, setting) else []


def _takes_a_secret(function: bytes) -> bool:
    """Return whether a function of this name is given a secret, rather than the name of one to look up."""
    return not re.search(rb"(?i)(?:^|[._])(?:get|read|load|fetch|find|has|is|ask|prompt|delete|parse)", function)


def _setting_of_quoted(name: bytes, match: re.Match[bytes]) -> Setting:
    if match["sets"] == b"=" and name.isupper():
        return Setting.ENVIRONMENT
    if match["sets"] or name.startswith(b"--"):
        return Setting.QUOTED
    return Setting.ARGUMENT


def _read_bare(data: bytes, match: re.Match[bytes], name: bytes, before: bytes) -> tuple[bytes, Setting]:
    """Return a value that has no quotes, as far as it goes, and the setting in which it stands."""
    word, sign = match["bare"], match["sets"] or match["precedes"]
    if sign == b">":
        element = re.compile(rb"[^<\n]*?(?=(?:\]\]>)?</)").match(data, match.start("bare"), match.end() + _NAME_CONTEXT)
        return (element[0] if element and before.endswith((b"<", b":")) else b""), Setting.QUOTED
    if match["precedes"]:
        is_set = name.startswith(b"-") or _SETS_WITH_A_SPACE.search(before[-2 * _LONGEST_LINE_START :])
        return (word, Setting.OPTION) if is_set else (word.rstrip(b".,;:)"), Setting.PROSE)
    if sign == b":-":  # the fallback of a shell's variable
        return word.partition(b"}")[0], Setting.OPTION

    is_variable = sign == b"=" and name.isupper()
    if _LINE_START.search(before[-_LONGEST_LINE_START:]) and not re.search(rb"[&;]\w+=", word):
        rest = _REST_OF_LINE.match(data, match.start("bare"), match.end() + _NAME_CONTEXT)
        line = rest[0] if rest else b""
        is_whole = len(line.split()) == 1 and not line.endswith((b",", b";", b'"', b"'", b"`")) and b"\\n" not in line
        if is_whole or _PHRASE.fullmatch(line):
            if is_variable:
                return line, Setting.ENVIRONMENT
            return line, Setting.CODE_OR_LINE if b" =" in sign or b":=" in sign else Setting.LINE
    value = _END_OF_PARAMETER.split(word, maxsplit=1)[0]
    if sign == b"=" and (name.startswith(b"-") or before.endswith((b";", b"?", b"&"))):
        return value, Setting.OPTION
    if is_variable and not word.endswith(b","):
        return value, Setting.OPTION
    return value, Setting.CODE


def _with_a_digit(character: str, length: int) -> str:
    """Return a pattern for `length` or more characters that hold a digit, which matches at only one end."""
    either = rf"(?:{character}|\d)"
    choices = [rf"\d{either}{{{length - 1}}}", rf"{character}{{{length - 1},}}\d"]
    for before in range(1, length - 1):
        choices.append(rf"{character}{{{before}}}\d{either}{{{length - before - 1}}}")
    return f"(?:{'|'.join(choices)})"


_IN_QUOTES = r"""[^\s"'`\d]"""
_IN_A_TOKEN = r"[A-Za-z_.+/~!@#$%^*-]"
_ANY_SIGN = rf"(?:{_TYPE}?{_SETS}(?:{_NEXT_LINE})?|{_CALLS}|{_PRECEDES})"
_LONG_WORD = r"[A-Za-z+/_-]{20}"
_PASSWORD_VALUE = (
    rf"""(?:{_TYPE}?{_SETS}(?:{_NEXT_LINE})?|{_CALLS}|{_PRECEDES})(?:""|{_QUOTE})?{_QUOTE}[^"'`\n]{{4}}"""
    # Without quotes, it has a character that a name in code has not, or fills its line.
    rf"""|(?:{_SETS}(?:{_NEXT_LINE})?|{_PRECEDES})[^\s\d!@#%^&*,;"'`\x80-\xff]*[\d!@#%^&*\x80-\xff]"""
    rf"""|(?:{_SETS}(?:{_NEXT_LINE})?|>)[A-Za-z$+/=-][A-Za-z $+/=_-]{{5,}}[\r\n\0;&<#]"""
)
_KEY_VALUE = (
    rf"""{_ANY_SIGN}(?:(?:""|{_QUOTE})?{_QUOTE}{_with_a_digit(_IN_QUOTES, 8)}"""
    rf"""|{_with_a_digit(_IN_A_TOKEN, 10)}|{_QUOTE}?{_LONG_WORD})"""
    rf"""|{_SETS}{_QUOTE}[A-Za-z !_-]{{8,}}["']"""
)

_PASSWORD_WORDS = (b"pass", b"pw", b"psw")
_KEY_WORDS = (b"secret", b"token", b"key", b"cred", b"auth")
_RARE_WORDS = (b"psk", b"pepper", b"pat", b"bearer", b"jwt", b"salt")

ASSIGNMENT_RULES = [
    _rule(_PASSWORD_WORDS, f"{PASSWORD_NAME}{_CLOSING}(?:{_PASSWORD_VALUE})"),
    _rule(_KEY_WORDS + _RARE_WORDS, f"{KEY_NAME}{_CLOSING}(?:{_KEY_VALUE})"),
    _rule(
        (b"key", b"session", b"cookie", b"salt", b"hmac"),
        rf"{VAGUE_NAME}{_CLOSING}{_SETS}{_QUOTE}?[\w+/-]{{16}}",
    ),
    _rule(_PASSWORD_WORDS + _KEY_WORDS, rf"(?:PASS|PW|SECRET|TOKEN|KEY|CRED)[A-Z\d_]*={_QUOTE}?[^\s$]\S{{3}}"),
]
