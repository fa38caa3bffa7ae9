"""Finding secrets by the place that a protocol, a command or a file format gives them."""

import re
from collections.abc import Callable, Iterator

from praisonctx.redaction.spans import AHEAD, BEHIND, Rule, Span
from praisonctx.redaction.values import could_be_secret, is_generated, is_placeholder, is_random

# A command's argument, with or without quotes.
_ARGUMENT = r"""(?:'([^'\n]+)'|\\?"([^"\\\n]+)\\?"|([^\s"'`\\;|&<>-][^\s"'`\\;|]*))"""
_STRING = r"""(?:'([^'\n]+)'|\\?"([^"\\\n]+)\\?")"""
_OPTIONS = r"[^\n|;]{0,200}?"

_AWS_ID = "AKIA[A-Z0-9]{16}"
_SHORTEST_TOKEN = 16  # of those that do not look random
# Functions that take a password or a key, by the number of arguments before it.
_CALLS_WITH_A_SECRET = {
    0: r"""Fernet|SecretKeySpec|bcrypt\.hash(?:pw|Sync)?|[Pp]assword["']\)\.(?:send_?[Kk]eys|fill|type)""",
    1: r"WiFi\.begin|(?:[Aa]uth|[Ll]ogin|Credentials?|[Aa]uthenticat[eion]+) ?=? ?",
    2: "getConnection|mysqli?_connect|new (?:PDO|mysqli|Sequelize)|create_(?:super)?user",
}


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


def _is_hard_to_guess(value: bytes) -> bool:
    return could_be_secret(value) and (is_random(value) or bool(re.search(rb"[\d!@#$%^&*]", value)))


def _first_cookie_is_token(cookies: bytes) -> bool:
    return _is_token(cookies.partition(b";")[0])


def _call(before: int, functions: str) -> Rule:
    """Return a rule for the string that these functions take after some other arguments."""
    start = rf"""(?:{functions})\((?:[^\n(),]+, ?){{{before}}}b?""" if before else rf"(?:{functions})\(b?"
    return _place("password", rf"""{start}\\?["']""", start + _STRING, _is_hard_to_guess)


PLACE_RULES = [
    *(_call(before, functions) for before, functions in _CALLS_WITH_A_SECRET.items()),
    # SCHEME://USER:PASSWORD@HOST, but not HOST:PORT/PATH@VERSION
    _place(
        "password",
        trigger=r"""://[^\s/:"'\[]*:@?[^\s@"]+@""",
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
        _is_hard_to_guess,
    ),
    # Commands.
    _place(
        "password",
        trigger=r""" (?:-u ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[\w.@-]+:[^\s/]""",
        pattern=r""" --?[\w-]+?[ =]?(?:'[\w.@-]+:([^'\n]+)'|"[\w.@-]+:([^"\n]+)"|[\w.@-]+:([^\s"'`\\]{6,}))""",
        accepts=lambda value: _is_hard_to_guess(value) and not value.isdigit(),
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
    _place(
        "password",
        trigger=r"echo [^|\n]+\| ?(?:sudo -S|[^|\n]+ --password-stdin)",
        pattern=rf"echo (?:-n )?{_ARGUMENT}",
    ),
    _place(
        "password", r"(?:net user|rabbitmqctl (?:add_user|change_password)) \S+ [^\s/]", rf"\S+ \S+ \S+ {_ARGUMENT}"
    ),
    _place("password", r" -U ?[\w.\\]+%\S", r" -U ?[\w.\\]+%([^\s'\"]+)"),  # Samba
    _place("secret", r"gh secret set \w+ (?:--body|-b)[ =]\S", rf"gh secret set \w+ -[\w-]+[ =]{_ARGUMENT}"),
    _place("secret", r":_authToken [\w-]{16}", rf"\S+ {_ARGUMENT}", _is_token),  # npm config set
    # The settings of Redis, HAProxy and Cisco's devices.
    _place(
        "password",
        trigger=r"(?:masterauth |stats auth \w+:|(?:enable secret| password) [057] |snmp-server community )\S{6}",
        pattern=rf"(?:masterauth |stats auth \w+:|[a-z ]+ [057] |snmp-server community ){_ARGUMENT}",
    ),
    # What MySQL and Vault print when they are set up.
    _place("password", r"password is generated for \S+: \S", r"password is generated for \S+: (\S+)"),
    _place("secret", r"(?:Unseal|Recovery) Key \d+: [\w+/]{40}", r"\w+ Key \d+: ([\w+/=]+)"),
    # The words from which a wallet's keys are made.
    _place("secret", r"""(?:MNEMONIC|mnemonic)["' :=]+(?:[a-z]{3,8} ){11}""", r"\w+\W+((?:[a-z]{3,8} ){11,23}[a-z]+)"),
    # The secret that goes with an AWS key's id, as in the table that its console saves.
    _place(
        "aws-key", rf"""{_AWS_ID}[,:\s"']+[\w+/]{{40}}""", rf"""{_AWS_ID}[,:\s"']+([\w+/]{{40}})(?![\w+/])""", is_random
    ),
    # SQL.
    _place(
        "password",
        r"(?i:identified (?:with \w+ )?by )\S",
        rf"(?i)\S+ (?:with \w+ )?by {_STRING}(?! (?:and|or|alone)\b)(?![.,])",
    ),
    _place("password", r"IDENTIFIED BY \w", r"IDENTIFIED BY ([\w#$]+)", _is_hard_to_guess),
    _place("password", r" PASSWORD '", r" PASSWORD '([^'\n]+)'"),
    _place(
        "secret",
        r"""jwt\.(?:sign|verify|encode|decode)\([^\n]*, ?["']""",
        rf"[^\n]{{1,200}}?[}}\w], ?(?![\"'][A-Z]{{2}}\d){_STRING}",
        _is_hard_to_guess,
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
        trigger=r"""[Cc]ookie["']?: ["']?[\w.-]+=[^\[]""",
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
