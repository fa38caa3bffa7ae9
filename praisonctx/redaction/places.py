"""Finding secrets by the place that a protocol, a command or a file format gives them."""

import re
import string
from collections.abc import Callable, Iterator

from praisonctx.redaction.names import KEY_NAME, PASSWORD_NAME, label_of
from praisonctx.redaction.spans import AHEAD, BEHIND, Rule, Span, start_of_run
from praisonctx.redaction.values import could_be_secret, is_generated, is_placeholder, is_random
from praisonctx.redaction.verdicts import Setting, is_secret

# A command's argument, with or without quotes.
_ARGUMENT = r"""(?:'([^'\n]+)'|\\?"([^"\\\n]+)\\?"|([^\s"'`\\;|&<>-][^\s"'`\\;|]*))"""
_STRING = r"""(?:'([^'\n]+)'|\\?"([^"\\\n]+)\\?")"""
_OPTIONS = r"[^\n|;]{0,200}?"

# The two halves of a pair such as {"name": "DB_PASSWORD", "value": "..."}, in any syntax.
_NAME_FIELD = r"""(?i:name|key|variable|parameter|env)["']?[ \t]*(?:=>|[:=>]|[ \t])[ \t]*\\?["']?"""
_VALUE_FIELD = re.compile(
    rb"""(?i:value|default|<string|<val\b)(?:[ \t]+type="\w+")?\\?["']?[ \t]*(?:=>|[:=>]|[ \t](?=["'])|(?<=--value) )"""
    rb"""[ \t]*(?:\\?"((?:[^"\\\n]|\\[^"\n])+)\\?"|'([^'\n]+)'|(?<=>)([^<\n]+)<"""
    rb"""|(?P<bare>[^\s"'{<|>][^\s"]*?)(?=,?[\s}]))"""
)
_VALUE_NAME = re.compile(rb"(?i:value|default|<string|<val\b)")
_IN_A_NAME = (string.ascii_letters + string.digits + "_.:/-").encode()
_CONTENT = re.compile(rb"""["'][^<>\n]{0,80}(?<!/)>([^<\n]+)</""")
_END_OF_PAIR = re.compile(
    rb"""(?i)[{}]|/>|\n[ \t]*(?:- |\r?\n|\[\[)|</(?:property|entry|dict)|<(?:key|add|property|input)\b"""
    rb"""|(?:[\s,"'<]|parameter)(?:name|key)["']?[ \t]*[:=>]"""
)
_SHORTEST_TOKEN = 16  # of those that do not look random
_PAIR_REACH = BEHIND // 2


def _place(kind: str, trigger: str, pattern: str, accepts: Callable[[bytes], bool] = could_be_secret) -> Rule:
    """Return a rule that hides the last group of `pattern` to match, if it `accepts` that."""
    whole_trigger, source = rf"(?:{trigger})\Z".encode(), pattern.encode()

    def find(data: bytes, previous_end: int, end: int) -> Iterator[Span]:
        reach = max(previous_end, end - BEHIND, 0)
        line_start = max(data.rfind(b"\n", reach, end - 1), reach)
        if start := re.compile(whole_trigger).search(data, line_start, end):
            match = re.compile(source).match(data, start.start(), end + AHEAD)
            if match and match.lastindex and accepts(match[match.lastindex]):
                yield match.span(match.lastindex)

    return Rule(kind, trigger, find)


def _is_token(value: bytes) -> bool:
    return is_random(value) or (len(value) >= _SHORTEST_TOKEN and is_generated(value) and not is_placeholder(value))


def _is_made_up(value: bytes) -> bool:
    return could_be_secret(value) and (is_random(value) or bool(re.search(rb"[\d!@#$%^&*]", value)))


def _first_cookie_is_token(cookies: bytes) -> bool:
    return _is_token(cookies.partition(b";")[0])


def _find_in_pair(data: bytes, _: int, end: int) -> Iterator[Span]:
    """Yield the value that belongs to a field which holds a secret's name. The match ends one byte after that name."""
    start = start_of_run(data, end - 1, _IN_A_NAME)
    name = data[start : end - 1]
    label = label_of(name)
    value = label and (_CONTENT.match(data, end - 1) or _value_after(data, end - 1) or _value_before(data, start))
    if label and value and value.lastindex:
        if value.lastgroup == "bare":  # in YAML, or else it is code
            setting = Setting.LINE if re.match(rb"\w+(?::? )", value[0]) else Setting.CODE
        else:
            setting = Setting.ENVIRONMENT if name.isupper() else Setting.QUOTED
        if is_secret(label, value[value.lastindex], setting):
            yield value.span(value.lastindex)


def _value_after(data: bytes, start: int) -> re.Match[bytes] | None:
    if data.startswith(b'" {', start):  # the block of a Terraform variable
        start += len(b'" {')
    pair_end = _END_OF_PAIR.search(data, start, start + _PAIR_REACH)
    field = _VALUE_NAME.search(data, start, pair_end.end() if pair_end else start + _PAIR_REACH)
    while field and not (value := _VALUE_FIELD.match(data, field.start(), field.end() + AHEAD)):
        field = _VALUE_NAME.search(data, field.end(), field.endpos)
    return value if field else None


def _value_before(data: bytes, name_start: int) -> re.Match[bytes] | None:
    reach = max(name_start - _PAIR_REACH, 0)
    *earlier, own_field = [(reach, reach), *(end.span() for end in _END_OF_PAIR.finditer(data, reach, name_start))]
    return _VALUE_FIELD.search(data, earlier[-1][1], own_field[0] + 1) if earlier else None


PLACE_RULES = [
    Rule("secret", rf"""{_NAME_FIELD}[\w.:/-]*(?:{PASSWORD_NAME}|{KEY_NAME})[\s\\"'<,]""", _find_in_pair),
    # SCHEME://USER:PASSWORD@HOST, but not HOST:PORT/PATH@VERSION
    _place(
        "password",
        trigger=r"""://[^\s/:"'\[]*:[^\s@"]+@""",
        pattern=r"""://[^\s/:"']{0,200}:(?!\d*/|[$%{<][^/@]*/)((?:[^\s/"`\\]{1,200}|[^\s"`\\@]{1,200}))@[\w\[$]""",
    ),
    # https://TOKEN@HOST
    _place("password", r"https?://\w{20,}(?::x-oauth-basic|:)?@", r"https?://(\w{20,200})[:@]", _is_token),
    # The addresses of Go's MySQL driver, and of Oracle.
    _place("password", r":[^\s:]+@(?:tcp|unix)\(", r":([^\s:]{1,200})@(?:tcp|unix)\("),
    _place("password", r"(?:oracle:thin:|sqlplus )\w+/\S", r"(?:oracle:thin:|sqlplus )\w+/([^\s@]{1,200})@"),
    # A line of .pgpass.
    _place(
        "password",
        r":(?:543\d|6432|\*):[\w*-]+:[\w.*-]+:[^\s:]",
        r":[\d*]+:[\w*-]+:[\w.*-]+:([^\s:]*[^\s:,\"'*])\r?\n",
        _is_made_up,
    ),
    # Commands.
    _place(
        "password",
        trigger=r""" (?:-u ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[\w.@-]+:[^\s/]""",
        pattern=r""" --?[\w-]+?[ =]?(?:'[\w.@-]+:([^'\n]+)'|"[\w.@-]+:([^"\n]+)"|[\w.@-]+:([^\s"'`\\]{6,}))""",
        accepts=lambda value: _is_made_up(value) and not value.isdigit(),
    ),
    _place("password", r"(?:mysql|mariadb)[^\n|;]* -p[^\s$]", rf"{_OPTIONS} -p{_ARGUMENT}"),
    _place(
        "password",
        trigger=r"(?:sshpass|mongo[a-z]*|(?:docker|podman|az|cf|oc|helm registry) login)(?: [^\n|;]*)? -p ?[^\s$]",
        pattern=rf"{_OPTIONS} -p ?{_ARGUMENT}",
    ),
    _place("password", r"redis-cli(?: [^\n|;]*)? -a [^\s$]", rf"{_OPTIONS} -a {_ARGUMENT}"),
    _place("password", r"(?:sqlcmd|bcp|zip|isql)(?: [^\n|;]*)? -P ?[^\s$]", rf"{_OPTIONS} -P ?{_ARGUMENT}"),
    _place("password", r"ldap[a-z]+(?: [^\n|;]*)? -w [^\s$]", rf"{_OPTIONS} -w {_ARGUMENT}"),
    _place("password", r" -pass(?:in|out)? pass:\S", rf"\S* \S+ pass:{_ARGUMENT}"),
    _place("password", r"htpasswd -\w*b\w* \S+ \S+ \S", rf"htpasswd \S+ \S+ \S+ {_ARGUMENT}"),
    _place("password", r"""echo ["']?\w+:[^\s|]+ ?\| ?(?:sudo )?chpasswd""", r"""echo ["']?\w+:([^\s|"']+)"""),
    _place("password", r"""ConvertTo-SecureString (?:-String )?["']""", rf"\S+ (?:-String )?{_STRING}"),
    # SQL.
    _place(
        "password",
        r"(?i:identified (?:with \w+ )?by )\S",
        rf"(?i)\S+ (?:with \w+ )?by {_STRING}(?! (?:and|or|alone)\b)(?![.,])",
    ),
    _place("password", r"IDENTIFIED BY \w", r"IDENTIFIED BY ([\w#$]+)", _is_made_up),
    _place("password", r" PASSWORD '", r" PASSWORD '([^'\n]+)'"),
    # A call that takes a user and then a password.
    _place(
        "password",
        trigger=r"""(?:(?i:auth|login|credentials?|authenticat[eion]+) ?=? ?|getConnection)\([^\n()]*["'], ?["']""",
        pattern=rf"""[\w =]+\((?:[^\n(),]+, ?)?["'][^"'\n]+["'], ?{_STRING}(?:\.toCharArray\(\))?\)""",
        accepts=_is_made_up,
    ),
    _place(
        "secret",
        r"""jwt\.(?:sign|verify|encode|decode)\([^\n]*, ?["']""",
        rf"[^\n]{{1,200}}?[}}\w], ?(?![\"'][A-Z]{{2}}\d){_STRING}",
        _is_made_up,
    ),
    # HTTP.
    _place("auth", r'"auth": ?"[A-Za-z0-9+/]{12}', r'"auth": ?"([A-Za-z0-9+/]{12,}=*)"', is_generated),  # Docker
    _place(
        "auth",
        trigger=r"""(?i:authorization)\\?["']?\]?(?:[ \t]*[:=,]>?| )[ \t]*\\?["'`]?(?:[A-Za-z-]+ )?[\w.~+/=-]{10}""",
        pattern=(
            r"""(?i)authorization\\?["']?\]?(?:[ \t]*[:=]>?|,(?= ?["'])| )[ \t]*\\?["'`]?"""  # the name,
            r"(?:(?!aws4)[a-z-]{3,20} (?:token=)?)?([\w.~+/:-]{10,}+=*+)"  # any scheme, then the credentials,
            r"""(?![(\[{\w])(?<!=(?="))"""  # unless they are code or a parameter
        ),
        accepts=_is_token,
    ),
    _place("auth", r"Basic [A-Za-z0-9+/]{16}", r"Basic ([A-Za-z0-9+/]{16,}+=*+)(?![\w(])", is_random),
    _place(
        "cookie",
        trigger=r"""[Cc]ookie["']?: ["']?[\w.-]+=""",
        pattern=(
            r"""[Cc]ookie["']?: ["']?(?:[\w.-]++=[^;\s]{0,15}; )*+"""  # short cookies stay,
            r"[\w.-]++=([\w%.+/=:-]{16,}+"  # but the first long one is hidden,
            r"(?:; (?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]++=[\w%.+/=-]++)*+)"  # with all that follow it
        ),
        accepts=_first_cookie_is_token,
    ),
    # A signature or a key in a URL's query.
    _place(
        "signature",
        trigger=r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature|Signature|key|appid|code)=[\w%+/=-]{20}",
        pattern=r"[?&](?:sig=([\w%+/=-]{20,})|[\w-]+=([\w%+/=-]{30,}))",
        accepts=is_random,
    ),
]
