"""What a secret looks like.

A rule has a short trigger, which a fast scan finds, and a function that looks closely at that place and returns the
spans to hide. `spans.py` says how far that function may look.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from praisonctx.redaction.assignments import ASSIGNMENT_TRIGGER, SECRET_NAME, Assignment, find_assigned_secret
from praisonctx.redaction.spans import AHEAD, BEHIND, Spans, line_end
from praisonctx.redaction.values import is_generated, is_generic_word, is_mixed, is_placeholder, is_wordy

# A word starts after punctuation, an escaped newline, a percent escape or a colour code.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[]m))"
_EXAMPLE_TOKEN = re.compile(rb"xxxxxxxx|000000000000|your[-_]|[-_]here\b")

KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY"
KEY_FOOTER = b"-----END"
_KEY_LINE = (
    rb"(?<!\\)"  # not the n of an escaped newline
    rb"(?>(?:[A-Za-z0-9+/]|\\/){40,})=*"  # a long run of base64, whose slashes JSON may have escaped
    rb"(?![.:\w-])"  # that is not part of a path or a name
)
_SHORT_KEY_LINE = (
    rb"(?:\s|\\[nr]|[\"':])"  # after a space, an escaped newline, a quote or grep's colon,
    rb"([A-Za-z0-9+/]++=*)"  # base64 of any length,
    rb"(?=[\"', ]*(?:\s|\\[nr]))"  # up to a space or the end of the line
)
_KEY_GAP = 240  # room between two lines of a key for PEM headers, quotes, or a path that grep put there

# A secret variable may hold one of these, as a test database's password often does. Hiding it would spoil other text.
_COMMON_VALUE = (
    r"[a-z]{0,15}"  # a short word
    r"|\d{0,15}"  # a number
    r"|(?:/[\w.-]+){2,}\.\w+"  # the path of a file
)


class Rule(NamedTuple):
    """Finds one kind of secret. Where `trigger` matches, `find` gets the data and the place, and says what to hide."""

    kind: str
    trigger: str
    find: Callable[[bytes, int], Spans]
    from_end: bool = False  # `find` gets the trigger's last byte; tracking the first can make a scan ten times slower


def is_secret_name(name: str) -> bool:
    """Return whether an environment variable of this name is likely to hold a secret."""
    if name in ("PWD", "OLDPWD"):
        return False
    suffix = r"_(?:\d+|prod\w*|dev|staging|live)"
    return bool(re.search(rf"(?:{SECRET_NAME}|_keys?|_dsn)(?:{suffix})?$", name.lower()))


def environment_secrets(environment: Mapping[str, str]) -> list[str]:
    """Return the values of the secret variables, except those that are common in ordinary text."""
    secrets = []
    for name, value in environment.items():
        if is_secret_name(name) and not re.fullmatch(_COMMON_VALUE, value):
            secrets.append(value)
    return secrets


def _token(kind: str, prefix: str, rest: str) -> Rule:
    """Return a rule that hides a token which starts with a well-known prefix."""
    pattern = f"{_WORD_START}{prefix}({rest})".encode()

    def find(data: bytes, start: int) -> Spans:
        match = re.compile(pattern).match(data, start, start + AHEAD)
        if not match or _EXAMPLE_TOKEN.search(match[1].lower()) or _is_ordinary_name(match[1]):
            return []
        return [match.span()]

    return Rule(kind, rf"{prefix}[\w.+/-]{{10}}", find)


def _is_ordinary_name(rest: bytes) -> bool:
    """Return whether a token's prefix is followed by several words, as in the name of a package or a CSS class."""
    parts = rest.replace(b"_", b"-").replace(b".", b"-").split(b"-")
    return len(parts) > 1 and max(map(len, parts)) < 32 and is_wordy(rest)


def _pattern(kind: str, trigger: str, pattern: str, is_secret: Callable[[bytes], bool] = is_mixed) -> Rule:
    """Return a rule that hides the first group of `pattern`, if `is_secret` accepts it."""
    source = pattern.encode()

    def find(data: bytes, start: int) -> Spans:
        match = re.compile(source).match(data, start, line_end(data, start))
        if match and is_secret(match[1]) and not is_placeholder(match[1]):
            return [match.span(1)]
        return []

    return Rule(kind, trigger, find)


def _is_not_generic(value: bytes) -> bool:
    return not is_generic_word(value)


def _first_cookie_is_generated(cookies: bytes) -> bool:
    return is_generated(cookies.partition(b";")[0])


def _find_private_key(data: bytes, start: int) -> Spans:
    """Return a span for each line of a private key's body, so that hiding them leaves line numbers as they are."""
    footer = data.find(KEY_FOOTER, start, start + AHEAD)
    has_footer = footer >= 0
    end = footer if has_footer else start + AHEAD
    spans: Spans = []
    at = start
    for line in re.compile(_KEY_LINE).finditer(data, start, end):
        if line.start() - at >= _KEY_GAP:
            break
        spans.append(line.span())
        at = line.end()
    # The last line can be of any length, so only a footer close behind it shows that it belongs to the key.
    if spans and has_footer and footer - at < _KEY_GAP * 2:
        for line in re.compile(_SHORT_KEY_LINE).finditer(data, at, end):
            if not line[1].isdigit():  # a line number
                spans.append(line.span(1))
    return spans


def _find_listed_secret(data: bytes, start: int) -> Spans:
    """Return the span of a secret `value:` whose `name:` is on the line above, as in Kubernetes manifests."""
    above = data[max(start - BEHIND // 2, 0) : start]
    if b"name: " not in above:  # much quicker than the search
        return []
    name = re.search(rb"""name: ["']?(\w+)["']?\r?\n[ \t]*\Z""", above)
    if not name or not is_secret_name(name[1].decode()):
        return []
    value = re.compile(rb"""value: ["']?([^\s"'\\]{4,2000})""").match(data, start, line_end(data, start))
    if value and Assignment(name[1], b"=", value[1], quoted=True, alone=True).is_secret():
        return [value.span(1)]
    return []


RULES = [
    _token("api-key", r"sk-", r"[\w-]{20,}"),  # OpenAI, Anthropic and others
    # Groq, xAI, Perplexity, NVIDIA, Tavily, Cerebras, Pinecone, LangSmith, Replicate, Fireworks and Hugging Face
    _token("api-key", r"(?:gsk_|xai-|pplx-|nvapi-|tvly-|csk-|pcsk_|lsv2_|r8_|fw_|hf_)", r"[\w-]{24,}"),
    _token("aws-key", r"(?:AKIA|ASIA|ABIA|ACCA)", r"[A-Z0-9]{16}\b"),
    _token("aws-key", r"ABSK", r"[A-Za-z0-9+/]{100,}=*"),  # Bedrock
    _token("google-key", r"AIza", r"[\w-]{30,}"),
    _token("google-key", r"(?:ya29\.|GOCSPX-)", r"[\w.-]{24,}"),  # OAuth
    # DigitalOcean, HashiCorp Vault, Doppler, Grafana, Supabase and Netlify
    _token(
        "cloud-token", r"(?:do[opr]_v1_|hv[sb]\.|dp\.(?:pt|st|ct)\.|glsa_|glc_|sbp_|sb_secret_|nfp_)", r"[\w.-]{24,}"
    ),
    _token("cloud-token", r"dapi", r"[0-9a-f]{32}"),  # Databricks
    _token("github-token", r"(?:gh[pousr]_|github_pat_)", r"\w{20,}"),
    _token("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt|oas)-", r"[\w-]{20,}(?:\.[\w-]{2,})*"),
    _token("atlassian-token", r"(?:ATATT|ATCTT|ATBB)", r"[\w=-]{24,}"),
    _token("registry-token", r"npm_", r"[A-Za-z0-9]{30,}"),
    _token("registry-token", r"(?:pypi-Ag|dckr_pat_|rubygems_)", r"[\w-]{24,}"),
    # Stripe and Shopify
    _token("payment-key", r"(?:[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_)", r"[A-Za-z0-9+/]{16,}"),
    _token("payment-key", r"sq0(?:atp|csp)-", r"[\w-]{22,}"),  # Square
    _token("slack-token", r"(?:xox[abeprs]|xapp)-", r"\d[\w-]{16,}"),
    _token("mail-key", r"SG\.", r"[\w-]{16,32}\.[\w-]{32,}"),  # SendGrid
    # Linear, Notion, Sentry, Postman and Figma
    _token("api-key", r"(?:lin_api_|ntn_|sntry[su]_|PMAK-|figd_)", r"[\w-]{30,}"),
    _token("private-key", r"AGE-SECRET-KEY-", r"1[0-9A-Z]{50,}"),
    _token("jwt", r"eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    Rule("private-key", KEY_HEADER, _find_private_key),
    Rule("secret", ASSIGNMENT_TRIGGER, find_assigned_secret, from_end=True),
    Rule("secret", r"value: ", _find_listed_secret),
    # PHP: define('NAME', 'VALUE')
    _pattern(
        "secret",
        trigger=r"define\( ?['\"]",
        pattern=rf"""define\( ?['"]\w*(?i:{SECRET_NAME})['"], ?['"]([^'"]{{6,200}})""",
        is_secret=_is_not_generic,
    ),
    # A Dockerfile: ENV NAME VALUE
    _pattern("secret", r"ENV [A-Z]", rf"ENV \w*(?i:{SECRET_NAME}) ([^\s\"'\\]{{8,2000}})", is_generated),
    # curl -u USER:PASSWORD
    _pattern("password", r" (?:-u|--user) \S", r""" --?\w+ ["']?[\w.@-]+:([^\s"'\\]{6,200})""", is_generated),
    # https://TOKEN@HOST
    _pattern("password", r"https://\w+@", r"https://(\w{20,200})@", is_generated),
    # SCHEME://USER:PASSWORD@HOST. The trigger is written so that HOST:PORT does not set it off.
    _pattern(
        "password",
        trigger=r"://[^\s/:@]*:[^\s/@]*[^\s\d/]",
        pattern=r"""://[^\s/:@"']{0,200}:([^\s/"'`\\]{1,200})@[\w\[$]""",
        is_secret=_is_not_generic,
    ),
    # The same, with a password of digits only.
    _pattern("password", r"://[^\s/:@]*:\d+@", r"://[^\s/:@]{0,200}:(\d{4,200})@", bytes.isdigit),
    # An XML element, as in Maven's settings.
    _pattern("password", r"(?i:<password>)", r"(?i)<password>([^<\s]{4,200})</", _is_not_generic),
    # An option on a command line.
    _pattern("password", r"--password ", r"--password ([^\s\"'`\\-][^\s\"'`\\]{5,200})", is_generated),
    # The end of a line in .netrc.
    _pattern("password", r"password \S", r"(?<![^\s])password ([^\s\"'\\]{8,200})[ \t\r]*$", is_generated),
    _pattern(
        "auth",
        trigger=r"(?i:authorization)\W",
        pattern=(
            r"(?i)authorization"
            r"""(?:\\?["']?\]?[ \t]*[:=][ \t]*\\?["']?(?:[a-z]{3,10} )?"""  # a header or a key, with any scheme,
            r"""|["'], ?["'](?:bearer|basic) )"""  # or the first of two arguments,
            r"([\w.~+/-]{10,}+=*+)"  # then the credentials,
            r"(?![(\[{\w])"  # unless they are code
        ),
        is_secret=is_generated,
    ),
    _pattern("auth", r"Bearer [\w.~+/-]{10}", r"Bearer ([\w.~+/-]{16,}=*)", is_generated),
    # Docker's config.json.
    _pattern("auth", r'"auth": ?"', r'"auth": ?"([A-Za-z0-9+/]{12,}=*)"', is_generated),
    _pattern(
        "cookie",
        trigger=r"[Cc]ookie: \w",
        pattern=(
            r"[Cc]ookie: (?:[\w.-]+=[^;\s]{0,15}; )*"  # short cookies stay,
            r"[\w.-]+=([\w%.+/=-]{16,}"  # but the first long one is hidden,
            r"(?:; [\w.-]+=[\w%.+/=-]+)*)"  # with all that follow it
        ),
        is_secret=_first_cookie_is_generated,
    ),
    # A signature or a key in a URL's query.
    _pattern("signature", r"[?&](?:sig|X-Amz-Signature|key)=", r"[?&][\w-]+=([\w%+/=-]{30,})", is_generated),
    _pattern("webhook", r"hooks\.slack\.com/services/", r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})"),
    _pattern("webhook", r"\.com/api/webhooks/\d", r"\.com/api/webhooks/\d+/([\w-]{40,})"),  # Discord
    _pattern("telegram-token", r"\d:AA[\w-]{10}", r"(?<=\d{7})\d:(AA[\w-]{32,34})(?![\w-])"),
]
