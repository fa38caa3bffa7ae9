"""What a secret looks like.

A rule has a short trigger, which a fast scan finds, and a function that looks closely at that place and
gives the spans to hide. It may look `BEHIND` bytes back and `AHEAD` bytes on, and only a private key's rule
may look past the end of its line. That bound lets a stream be redacted the same wherever it is cut.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from praisonctx.redaction.values import (
    SECRET_NAME,
    Assignment,
    is_generated,
    is_mixed,
    is_stand_in,
    is_term,
    is_wordy,
)

BEHIND = 256
AHEAD = 16 * 1024

Spans = list[tuple[int, int]]


class Rule(NamedTuple):
    kind: str
    trigger: str
    find: Callable[[bytes, int], Spans]
    from_end: bool = False  # `find` gets the trigger's last byte; tracking the first can make a scan ten times slower


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start, start + AHEAD)
    return min(start + AHEAD, len(data)) if end < 0 else end


_MASK = re.compile(rb"xxxxxxxx|000000000000|your[-_]|[-_]here\b")


# Tokens that announce themselves: kind, prefix, and the rest.
_TOKENS = [
    ("api-key", r"sk-", r"[\w-]{20,}"),
    ("api-key", r"(?:gsk_|xai-|pplx-|nvapi-|tvly-|csk-|pcsk_|lsv2_|r8_|fw_|hf_)", r"[\w-]{24,}"),
    ("aws-key", r"(?:AKIA|ASIA|ABIA|ACCA)", r"[A-Z0-9]{16}\b"),
    ("aws-key", r"ABSK", r"[A-Za-z0-9+/]{100,}=*"),
    ("google-key", r"AIza", r"[\w-]{30,}"),
    ("google-key", r"(?:ya29\.|GOCSPX-)", r"[\w.-]{24,}"),
    ("cloud-token", r"(?:do[opr]_v1_|hv[sb]\.|dp\.(?:pt|st|ct)\.|glsa_|glc_|sbp_|sb_secret_|nfp_)", r"[\w.-]{24,}"),
    ("cloud-token", r"dapi", r"[0-9a-f]{32}"),
    ("github-token", r"(?:gh[pousr]_|github_pat_)", r"\w{20,}"),
    ("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt|oas)-", r"[\w-]{20,}(?:\.[\w-]{2,})*"),
    ("atlassian-token", r"(?:ATATT|ATCTT|ATBB)", r"[\w=-]{24,}"),
    ("registry-token", r"npm_", r"[A-Za-z0-9]{30,}"),
    ("registry-token", r"(?:pypi-Ag|dckr_pat_|rubygems_)", r"[\w-]{24,}"),
    ("payment-key", r"(?:[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_)", r"[A-Za-z0-9+/]{16,}"),
    ("payment-key", r"sq0(?:atp|csp)-", r"[\w-]{22,}"),
    ("slack-token", r"(?:xox[abeprs]|xapp)-", r"\d[\w-]{16,}"),
    ("mail-key", r"SG\.", r"[\w-]{16,32}\.[\w-]{32,}"),
    ("api-key", r"(?:lin_api_|ntn_|sntry[su]_|PMAK-|figd_)", r"[\w-]{30,}"),
    ("private-key", r"AGE-SECRET-KEY-", r"1[0-9A-Z]{50,}"),
    ("jwt", r"eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
]
# A word starts after punctuation, an escaped newline, a percent escape or a colour code.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[]m))"


def _token(kind: str, prefix: str, rest: str) -> Rule:
    pattern = f"{_WORD_START}{prefix}({rest})".encode()

    def find(data: bytes, start: int) -> Spans:
        match = re.compile(pattern).match(data, start, start + AHEAD)
        return [match.span()] if match and not _MASK.search(match[1].lower()) and not _is_a_name(match[1]) else []

    return Rule(kind, rf"{prefix}[\w.+/-]{{10}}", find)


def _is_a_name(rest: bytes) -> bool:
    """Such as that of a package or a style which starts like a token."""
    parts = rest.replace(b"_", b"-").replace(b".", b"-").split(b"-")
    return len(parts) > 1 and max(map(len, parts)) < 32 and is_wordy(rest)


def _pattern(kind: str, trigger: str, pattern: str, secret: Callable[[bytes], bool] = is_mixed) -> Rule:
    """A rule that hides the first group of `pattern`."""
    source = pattern.encode()

    def find(data: bytes, start: int) -> Spans:
        match = re.compile(source).match(data, start, _line_end(data, start))
        return [match.span(1)] if match and secret(match[1]) and not is_stand_in(match[1]) else []

    return Rule(kind, trigger, find)


def _not_a_term(value: bytes) -> bool:
    return not is_term(value)


_KEY_LINE = re.compile(rb"(?<!\\)(?>(?:[A-Za-z0-9+/]|\\/){40,})=*(?![.:\w-])")
_LAST_KEY_LINE = re.compile(rb"(?:\s|\\[nr]|[\"':])([A-Za-z0-9+/]++=*)(?=[\"', ]*(?:\s|\\[nr]))")
_KEY_GAP = 240  # room between two lines of a key for PEM headers, quotes, or a path that grep put there
KEY_START = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY"


def _private_key(data: bytes, start: int) -> Spans:
    """Each line of the body is hidden by itself, so that line numbers stay."""
    footer = data.find(b"-----END", start, start + AHEAD)
    end = start + AHEAD if footer < 0 else footer
    spans: Spans = []
    at = start
    while (line := _KEY_LINE.search(data, at, end)) and line.start() - at < _KEY_GAP:
        spans.append(line.span())
        at = line.end()
    if spans and 0 <= footer - at < _KEY_GAP * 2:
        spans += [line.span(1) for line in _LAST_KEY_LINE.finditer(data, at, end) if not line[1].isdigit()]
    return spans


_NAME = rf"(?:(?i:{SECRET_NAME})(?:[_-][A-Za-z0-9]+|[sS])?|[A-Z]_KEY)"
_ASSIGNMENT = (
    rb"""(?P<name>[\w.-]+)(?P<closed>\\?["']\]?)?(?::\ ?[\w&|\[\]\ ]{1,24}(?==\ ?["']))?"""
    rb"""(?P<sign>[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40})(?:\\"(?P<escaped>[^"\\]{4,2000})\\"|"""
    rb"""["](?P<double>(?:[^"\\]|\\.){4,2000})"|'(?P<single>[^']{4,2000})'|(?P<bare>[^\s"'`\\=][^\s"'`\\]{3,2000}))"""
)
_A_CALL = re.compile(rb"[:=] *[a-z_][a-z_.]{2,}[(\[]")
_NAME_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
_LINE_START = rb"(?:^|[\d:+>-])[ \t]*(?:(?:export|ENV|ARG)[ \t]+)?$"  # after what grep, cat -n or a diff put there


def _assignment(data: bytes, sign: int) -> Spans:
    if _A_CALL.match(data, sign, sign + BEHIND):  # by far the most common case in code, and never a secret
        return []
    line = data[max(sign - BEHIND, 0) : sign].rpartition(b"\n")[2]
    before = line.rstrip(b" \t").rstrip(b"\\\"']").rstrip(_NAME_CHARACTERS)
    match = re.compile(_ASSIGNMENT).match(data, sign - len(line) + len(before), end := _line_end(data, sign))
    if not match or not match.lastgroup or (match.lastgroup == "bare" and match["closed"]):
        return []
    value, quoted = match[match.lastgroup], match.lastgroup != "bare"
    alone = bool(re.search(_LINE_START, before[-12:])) and data[match.end() : end].lstrip()[:1] in (b"", b"#")
    in_a_list = not (quoted or alone) and (value[-1:] not in b",;" or b"=" in value or before.endswith(b";"))
    if in_a_list:  # as in a URL or a connection string
        value = re.split(rb"[&;,<]", value)[0]
    at = match.start(match.lastgroup)
    found = Assignment(match["name"], match["sign"], value, quoted, alone)
    return [(at, at + len(value))] if found.is_secret() else []


def _listed_variable(data: bytes, start: int) -> Spans:
    """Kubernetes and others give a variable's name on the line above its value."""
    above = data[max(start - BEHIND // 2, 0) : start]
    named = b"name: " in above and re.search(rb"""name: ["']?(\w+)["']?\r?\n[ \t]*\Z""", above)
    if not named or not is_secret_name(named[1].decode()):
        return []
    match = re.compile(rb"""value: ["']?([^\s"'\\]{4,2000})""").match(data, start, _line_end(data, start))
    return [match.span(1)] if match and Assignment(named[1], b"=", match[1], True, True).is_secret() else []


RULES = [
    *(_token(*token) for token in _TOKENS),
    Rule("private-key", KEY_START, _private_key),
    Rule("secret", rf"""{_NAME}(?:\\?["']\]?)?[ \t]*[:=]""", _assignment, from_end=True),
    Rule("secret", r"value: ", _listed_variable),
    _pattern(
        "secret",
        r"define\( ?['\"]",
        rf"""define\( ?['"]\w*(?i:{SECRET_NAME})['"], ?['"]([^'"]{{6,200}})""",
        _not_a_term,
    ),
    _pattern("secret", r"ENV [A-Z]", rf"ENV \w*(?i:{SECRET_NAME}) ([^\s\"'\\]{{8,2000}})", is_generated),
    _pattern("password", r" (?:-u|--user) \S", r""" --?\w+ ["']?[\w.@-]+:([^\s"'\\]{6,200})""", is_generated),
    _pattern("password", r"https://\w+@", r"https://(\w{20,200})@", is_generated),
    _pattern(
        "password",
        r"://[^\s/:@]*:[^\s/@]*[^\s\d/]",
        r"""://[^\s/:@"']{0,200}:([^\s/"'`\\]{1,200})@[\w\[$]""",
        _not_a_term,
    ),
    _pattern("password", r"://[^\s/:@]*:\d+@", r"://[^\s/:@]{0,200}:(\d{4,200})@", bool),
    _pattern("password", r"(?i:<password>)", r"(?i)<password>([^<\s]{4,200})</", _not_a_term),
    _pattern("password", r"--password ", r"--password ([^\s\"'`\\-][^\s\"'`\\]{5,200})", is_generated),
    _pattern("password", r"password \S", r"(?<![^\s])password ([^\s\"'\\]{8,200})[ \t\r]*$", is_generated),
    _pattern(
        "auth",
        r"(?i:authorization)\W",
        r"""(?i)authorization(?:\\?["']?\]?[ \t]*[:=][ \t]*\\?["']?(?:[a-z]{3,10} )?|["'], ?["'](?:bearer|basic) )"""
        r"([\w.~+/-]{10,}+=*+)(?![(\[{\w])",
        is_generated,
    ),
    _pattern("auth", r"Bearer [\w.~+/-]{10}", r"Bearer ([\w.~+/-]{16,}=*)", is_generated),
    _pattern("auth", r'"auth": ?"', r'"auth": ?"([A-Za-z0-9+/]{12,}=*)"', is_generated),
    _pattern(
        "cookie",
        r"[Cc]ookie: \w",
        r"[Cc]ookie: (?:[\w.-]+=[^;\s]{0,15}; )*[\w.-]+=([\w%.+/=-]{16,}(?:; [\w.-]+=[\w%.+/=-]+)*)",
        lambda value: is_generated(value.partition(b";")[0]),
    ),
    _pattern("signature", r"[?&](?:sig|X-Amz-Signature|key)=", r"[?&][\w-]+=([\w%+/=-]{30,})", is_generated),
    _pattern("webhook", r"hooks\.slack\.com/services/", r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    _pattern("webhook", r"\.com/api/webhooks/\d", r"\.com/api/webhooks/\d+/([\w-]{40,})"),
    _pattern("telegram-token", r"\d:AA[\w-]{10}", r"(?<=\d{7})\d:(AA[\w-]{32,34})(?![\w-])"),
]


def is_secret_name(name: str) -> bool:
    if name in ("PWD", "OLDPWD"):
        return False
    return bool(re.search(rf"(?i)(?:{SECRET_NAME}|_keys?|_dsn)(?:_(?:\d+|prod\w*|dev|staging|live))?$", name))


def environment_secrets(environment: Mapping[str, str]) -> list[str]:
    """A short plain word, such as a test database's password, would be hidden in all prose, so it is left out."""
    return [
        value
        for name, value in environment.items()
        if is_secret_name(name) and not re.fullmatch(r"[a-z]{0,15}|\d{0,15}|(?:/[\w.-]+){2,}\.\w+", value)
    ]
