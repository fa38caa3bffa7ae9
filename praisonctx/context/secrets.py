"""What a secret looks like.

A rule has a short trigger, which a fast scan finds, and a function that looks closely at that place and
gives the spans to hide. It may look `BEHIND` bytes back and `AHEAD` bytes on, and only a private key's rule
may look past the end of its line. That bound lets a stream be redacted the same wherever it is cut.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

BEHIND = 256
AHEAD = 16 * 1024

Spans = list[tuple[int, int]]


class Rule(NamedTuple):
    kind: str
    trigger: str
    find: Callable[[bytes, int], Spans]


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start, start + AHEAD)
    return min(start + AHEAD, len(data)) if end < 0 else end


_STAND_IN = re.compile(
    rb"(?i)your|example|placeholder|redacted|dummy|x{4}|\*{3}|\.{3}|change[-_]?(?:me|this)"
    rb"|replace[-_]?(?:me|this|with)"
    rb"|[-_]here\b"
    rb"|\$[{(]|\{\{|%\(|\{\w*\}|<[\w -]+>|^(?:\$[A-Za-z_]+$|\$[A-Z_]+\b|%\w+%|%s|[{<]|os\.environ|\(\?)|\]\{\d"
)
_MASK = re.compile(rb"(?i)x{8}|0{12}|your[-_]|[-_]here\b")


def _mixed(value: bytes) -> bool:
    """Drawn from at least two of digits, capitals and small letters, as generated keys are."""
    return sum(bool(re.search(group, value)) for group in (rb"\d", rb"[A-Z]", rb"[a-z]")) >= 2


def _wordy(value: bytes) -> bool:
    """Words joined as in a name, a path or a dotted reference."""
    return all(_word(part) for part in re.split(rb"[-_./: ]+", value))


def _word(part: bytes) -> bool:
    letters = re.sub(rb"(?<=[a-z])\d{1,5}(?=[A-Z][a-z]{2})|\d{1,2}$|(?<=^[a-z])\d(?=[a-z]$)", b"", part)
    humps = re.findall(rb"[A-Z]?[a-z]{1,20}|[A-Z]{1,20}(?![a-z])", letters)
    return b"".join(humps) == letters and (len(humps) <= 1 or len(letters) / len(humps) >= 3)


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
        if not match or _MASK.search(match[1]) or (re.search(rb"[-_.]", match[1]) and _wordy(match[1])):
            return []
        return [match.span()]

    return Rule(kind, rf"{prefix}[\w.+/-]{{10}}", find)


def _pattern(kind: str, trigger: str, pattern: str, secret: Callable[[bytes], bool] = _mixed) -> Rule:
    """A rule that hides the first group of `pattern`."""
    source = pattern.encode()

    def find(data: bytes, start: int) -> Spans:
        match = re.compile(source).match(data, start, _line_end(data, start))
        return [match.span(1)] if match and secret(match[1]) and not _STAND_IN.search(match[1]) else []

    return Rule(kind, trigger, find)


def _generated(value: bytes) -> bool:
    return not _wordy(value.rstrip(b"="))


def _real_password(value: bytes) -> bool:
    return not re.fullmatch(rb"(?i)\[?(?:my|db)?[-_]?(?:pass(?:word|wd)?|pwd?|secret|token|key|port)\]?|.{1,3}", value)


_KEY_LINE = re.compile(rb"(?<!\\)(?:[A-Za-z0-9+/]|\\/){40,}+=*(?![.:\w-])")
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


_PASSWORD = r"pass(?:word|wd|phrase)|[_.]pass|_pwd?"
_NAME = (
    rf"{_PASSWORD}|secret|token|credentials?|_auth|(?:hub|lab|ops|gh)_pat|key_base|key-data"
    r"|(?:api|access|secret|private|account|auth|app|client|encryption|signing|master|license|service)[-_.]?key"
)
_ASSIGNMENT = re.compile(
    rb"(?P<name>[\w.-]+)(?P<closed>\\?[\"']\]?)?(?P<sign>[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40})"
    rb"""(?:\\"(?P<escaped>[^"\\]{4,2000})\\"|"(?P<double>(?:[^"\\]|\\.){4,2000})"|'(?P<single>[^']{4,2000})'"""
    rb"""|(?P<bare>[^\s"'`\\]{4,2000}))"""
)
_NOT_A_CREDENTIAL = re.compile(
    rb"(?i)(?:page|next|prev|continuation|pagination|sync|idempotency|client|request|change|cancel\w*|[bes]os|pad|unk"
    rb"|sep|cls|mask|start|end|stop|per|public_?key)[-_]?token$|(?:first|second|last|render|single)_pass$"
)
_ALONE = re.compile(rb"(?:^|[\d:+>-])[ \t]*(?:export[ \t]+)?$")
_CODE = re.compile(
    rb"[\w.]*[(\[{]|[\w.]+[,;:)\]}]+$|[*&!|~/-]\w*[-_/.]|[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+[,;)(\[]*$"
)
_TERMS = re.compile(
    rb"(?i)pass|pwd|secret|token|key|cred|auth|^(?:none|null|nil|true|false|undefined|required|optional|string"
    rb"|bytes|boolean|callable|default|unknown|test|empty|value|hidden|include|omit|same-origin|write|read)$"
)


def _assignment(data: bytes, start: int) -> Spans:
    """`name = value`. The form tells settings from code, and the less it tells, the more the value must."""
    match = _ASSIGNMENT.match(data, start, end := _line_end(data, start))
    if not match or not match.lastgroup:
        return []
    line = data[max(start - BEHIND, 0) : start].rpartition(b"\n")[2]
    before = line.rstrip(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-")
    name, value, bare = line[len(before) :] + match["name"], match[match.lastgroup], match.lastgroup == "bare"
    at = match.start(match.lastgroup)
    alone = bool(_ALONE.search(before[-12:])) and data[match.end() : end].lstrip()[:1] in (b"", b"#")
    if bare and not alone:  # within a URL or a connection string, the value ends at the next field
        value = re.split(rb"[&;,<]", value)[0] if value[-1:] not in b",;" or b"=" in value else value
    variable = name.isupper() and match["sign"] == b"=" and not (bare and value.endswith(b","))
    if _NOT_A_CREDENTIAL.search(name) or _STAND_IN.search(value) or re.match(rb"\w+://|[.~]{0,2}/\w+/", value):
        return []
    if bare and (match["closed"] or value.startswith(b"=") or (_CODE.match(value) and not (variable and alone))):
        return []
    password = bool(re.search(rb"(?i)(?:%s)$" % _PASSWORD.encode(), name))
    if variable and (alone or not bare or before[-1:] not in b"(,"):
        secret = not _wordy(value) or password or (len(value) >= 8 and (alone or not _TERMS.search(value)))
        secret = secret and _real_password(value) and not _TERMS.fullmatch(value)
    elif _wordy(value):
        plain = password and len(value) >= 7 and not re.search(rb"[_. /]", value) and (alone or not bare)
        plain = plain and not (bare and re.fullmatch(rb"(?:[A-Z][a-z]+){2,}", value))  # a type
        secret = plain and (bool(re.search(rb"\d\d", value)) or not _TERMS.search(value))
    else:
        secret = b" " not in value and len(value) >= (6 if password else 12) and (password or _mixed(value))
    return [(at, at + len(value))] if secret else []


RULES = [
    *(_token(*token) for token in _TOKENS),
    Rule("private-key", KEY_START, _private_key),
    Rule("secret", rf"""(?i:{_NAME})(?:\\?["']\]?)?[ \t]*[:=]""", _assignment),
    _pattern(
        "password",
        r"://[^\s/:@]*:[^\s/@]*[^\s\d/]",
        r"""://[^\s/:@"']{0,200}:([^\s/"'`\\]{1,200})@[\w\[$]""",
        _real_password,
    ),
    _pattern("password", r"://[^\s/:@]*:\d+@", r"://[^\s/:@]{0,200}:(\d{4,200})@", bool),
    _pattern("password", r"(?i:<password>)", r"(?i)<password>([^<\s]{4,200})</", _real_password),
    _pattern("password", r"--password ", r"--password ([^\s\"'`\\-][^\s\"'`\\]{5,200})", _generated),
    _pattern("password", r" login \S+ password ", r" login \S+ password ([^\s\"\\]{6,200})", _generated),
    _pattern(
        "auth",
        r"(?i:authorization)\W",
        r"""(?i)authorization(?:\\?["']?\]?[ \t]*[:=][ \t]*\\?["']?(?:[a-z]{3,10} )?|["'], ?["'](?:bearer|basic) )"""
        r"([\w.~+/-]{10,}+=*+)(?![(\[{\w])",
        _generated,
    ),
    _pattern("auth", r"Bearer [\w.~+/-]{10}", r"Bearer ([\w.~+/-]{16,}=*)", _generated),
    _pattern("auth", r'"auth": ?"', r'"auth": ?"([A-Za-z0-9+/]{12,}=*)"', _generated),
    _pattern("cookie", r"[Cc]ookie: \w", r"[Cc]ookie: [\w.-]+=([\w%.+/=-]{16,}(?:; [\w.-]+=[\w%.+/=-]+)*)", _generated),
    _pattern("signature", r"[?&](?:sig|X-Amz-Signature|key)=", r"[?&][\w-]+=([\w%+/=-]{30,})", _generated),
    _pattern("webhook", r"hooks\.slack\.com/services/", r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    _pattern("webhook", r"\.com/api/webhooks/\d", r"\.com/api/webhooks/\d+/([\w-]{40,})"),
    _pattern("telegram-token", r"\d:AA[\w-]{10}", r"(?<=\d{7})\d:(AA[\w-]{32,34})(?![\w-])"),
]


def is_secret_name(name: str) -> bool:
    return bool(re.search(rf"(?i)(?:{_NAME}|_key|_keys|_dsn)(?:_\d+)?$", name))


def environment_secrets(environment: Mapping[str, str]) -> list[str]:
    """A short plain word, such as a test database's password, would be hidden in all prose, so it is left out."""
    return [
        value
        for name, value in environment.items()
        if is_secret_name(name) and not re.fullmatch(r"[a-z]{0,15}|\d{0,15}|(?:/[\w.-]+){2,}\.\w+", value)
    ]
