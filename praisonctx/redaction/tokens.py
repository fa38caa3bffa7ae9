"""Finding tokens by their form, whatever they are called."""

import re
import string
from collections.abc import Iterator
from functools import cache

from praisonctx.redaction.forms import FORMS, Form
from praisonctx.redaction.spans import AHEAD, Rule, Span, start_of_run
from praisonctx.redaction.values import BASE64, CHANGE_OF_CASE, is_random, is_wordy

_PUNCTUATION = "!#$%&()*+./:=?@^_|~-"  # what a token, or the URL around it, can hold
_IN_A_WORD = (string.ascii_letters + string.digits + _PUNCTUATION).encode()
# A trigger runs to the end of its word, so that it matches once however long the word is.
_REST_OF_WORD = r"[\w-]*[^\w-]"

_WORD_START = re.compile(
    rb"(?<![A-Za-z0-9])"  # after punctuation,
    rb"|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u00[0-9a-f]{2})"  # an escape,
    rb"|(?<=\[[\dm])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[K)"  # or a colour code
)
_REST_OF_TOKEN = re.compile(rb"[A-Za-z0-9]*(?:\.(?=[\w-]*[\dA-Z])[\w-]{2,})*")  # in case its vendor has lengthened it
_EXAMPLE = re.compile(rb"(?i:x{8}|your[-_]|[-_]here\b)|0{12}|A{16}")
_BLOB = 16  # this much Base64 right before a token shows that it is only a chance part of something longer
_BINARY_CONTEXT = 200

_URL_SAFE = (string.ascii_letters + string.digits + "_-").encode()
_LONGEST_UNKNOWN = 400
_SHORTEST_TAIL = 30  # longer than most ids of objects
_UNKNOWN_FORM = re.compile(
    rb"(?:(?<![\w+/.\\-])|(?<=\n[+-])|(?<=\\[nrt])|(?<=[\d\[][mK]))"  # a word's start, after any escape
    rb"(?P<prefix>(?:[a-z][a-z\d]{1,11}|[A-Z]{2,10}(?=.[A-Za-z\d]{24}))[_-](?:[a-z][a-z\d]{0,9}[_-]){0,2})"
    rb"(?P<tail>[\w-]{%d,}+)(?![/+]|\.[a-z]{2,5}\b)" % _SHORTEST_TAIL
)
_PREFIX_OF_AN_ID = (
    rb"(?i)(?:sha\d*|md5|blake\w*|nonce|id|cs|pk|pub|price|req|msg|resp|call|toolu|chatcmpl|cmpl|file|run|rs|fc"
    rb"|user|org|acct|trace|span|tx|txn|evt|ssh|ecdsa|etag|hash|cache|tmp|batch)[_-]"
    rb"|.*[_-](?:pk|pub|public|id|publishable)_"
    rb"|useandom-"  # the alphabet of nanoid, which most bundled scripts hold
)
_PREFIX_OF_A_KEY = rb"(?i)(?:.*[_-])?(?:[a-z]{0,3}(?:sk|ak|pat|tok|tk|key)|api|apikey|token|secret|live)[_-]"


def _form_rule(form: Form) -> Rule:
    literal = re.sub(r"\[.*?\]", "x", form.marker)
    is_distinctive = len(literal) > 3 and bool(re.search(r"[_-]", literal))
    hidden_part = "tail" if form.kind == "webhook" else 0

    @cache
    def pattern() -> re.Pattern[bytes]:
        return re.compile(f"{form.head}(?:{form.marker})(?P<tail>{form.tail})".encode())

    def find(data: bytes, previous_end: int, end: int) -> Iterator[Span]:
        for found in pattern().finditer(data, start_of_run(data, end - 1, _IN_A_WORD, previous_end), end):
            match = pattern().match(data, found.start(), end + AHEAD) or found  # it may go on past a dot or a slash
            start, stop = match.span(hidden_part)
            random_part = match[0] if form.head else match["tail"]
            looks_random = is_random(random_part)
            if not looks_random and (_EXAMPLE.search(random_part) or _is_a_name(random_part)):
                continue
            if hidden_part or (is_distinctive and looks_random) or _stands_apart(data, start, stop):
                yield start, _end_of_token(data, stop)

    return Rule(form.kind, f"(?:{form.marker}){form.tail}{_REST_OF_WORD}", find)


def _is_a_name(tail: bytes) -> bool:
    """Return whether a vendor's prefix is followed by several words, as in the name of a package or a function."""
    is_one_word = tail.isalnum() and (tail.isupper() or tail.islower())
    return not is_one_word and is_wordy(tail)


def _stands_apart(data: bytes, start: int, end: int) -> bool:
    """Return whether these bytes start a word, outside any blob of Base64. In binary data, fields just adjoin."""
    if not _WORD_START.match(data, start):
        return bool(re.search(rb"[\0-\x06]", data[max(start - _BINARY_CONTEXT, 0) : end + _BINARY_CONTEXT]))
    if data[start - 1 : start] not in (b"+", b"/", b"-", b"_"):
        return True
    before = data[max(start - 1 - _BLOB, 0) : start - 1]
    return bool(before.translate(None, BASE64 + b"-_")) or not (is_random(before) or b"AA" in before)


def _end_of_token(data: bytes, end: int) -> int:
    rest = _REST_OF_TOKEN.match(data, end)
    return rest.end() if rest else end


def _find_unknown_form(data: bytes, previous_end: int, end: int) -> Iterator[Span]:
    """Yield the word that ends here, if it is a short prefix with a long random tail."""
    start = start_of_run(data, end - 1, _URL_SAFE, previous_end)
    if not _SHORTEST_TAIL < end - 1 - start <= _LONGEST_UNKNOWN:
        return
    match = _UNKNOWN_FORM.search(data, start, end + len(".html "))
    if not match or match.start() >= end or re.match(_PREFIX_OF_AN_ID, match["prefix"]):
        return
    prefix, tail = match.groups()
    # A tail in one case is more often a hash, unless the prefix speaks of a key.
    is_in_one_case = tail.islower() or tail.isupper()
    if is_in_one_case and not (tail.isalnum() and re.match(_PREFIX_OF_A_KEY, prefix)):
        return
    if is_random(tail) and max(map(len, re.split(rb"[_-]", tail))) >= _SHORTEST_TAIL // 2:
        yield match.start(), _end_of_token(data, match.end())


FORM_RULES = [_form_rule(form) for form in FORMS]
UNKNOWN_FORM_RULE = Rule(
    "token",
    # Either the tail changes case as no name does, or the prefix speaks of a key.
    rf"(?:[A-Za-z\d][_-][\w-]*{CHANGE_OF_CASE}[\w-]{{10}}"
    rf"|(?i:sk|ak|pat|tok|tk|key|api|token|secret|live)[_-](?:[a-z\d]+[_-])?[A-Za-z\d]{{{_SHORTEST_TAIL}}})"
    + _REST_OF_WORD,
    _find_unknown_form,
)
