"""Finding private keys, whole or in part. Each line of a key is hidden by itself, so that line numbers stay."""

import re
from base64 import b64decode
from collections.abc import Iterator

from praisonctx.redaction.spans import AHEAD, Rule, Span, start_of_run
from praisonctx.redaction.values import BASE64

_BASE64 = "[A-Za-z0-9+/]"
_KEY_LINE = re.compile(
    rb"(?:\\[nr]|\n\+|(?<![A-Za-z0-9+/\\]))"  # after an escaped newline or the + of a diff, or at a word's start,
    rb"((?:[A-Za-z0-9+/]|\\/){40,}+=*+)"  # a long run of Base64, whose slashes JSON may have escaped,
    rb"(?![:\w-]|\.\w)"  # that is not part of a path or a name
)
_SHORT_LINE = re.compile(
    rb"(?:\n[+-]?|[\s\"':]|\\[nr])"  # after a diff's sign, a space, an escaped newline, a quote or grep's colon,
    rb"(?!\d+[\s:])([A-Za-z0-9+/]++=*+)"  # Base64 that is not a line number,
    rb"(?=[\"', +]*(?:\s|\\[nr]))"  # up to a space or the end of the line
)
_LAST_LINE = re.compile(rb"(?:\A|\n[+-]?|\\n)[ \t]*(?:\d+[:\t-])?([A-Za-z0-9+/]{2,}+=*+)(?:\s|\\[nr])+[+-]?\Z")
_GAP = 240  # room between two lines of a key for PEM headers, quotes, or a path that grep put there
_DASHES = b"-----"
_FOOTER = b"-----END"

# How the encodings begin: RSA, PKCS 8, three of elliptic curves, and OpenSSH.
_ENCODED_START = (
    rf"MII{_BASE64}{{3}}IBAA[KJ]|MII{_BASE64}{{3}}IBADAN|MHcCAQEE|MIGHAgEAMB|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
)
_ENCODED_HEADER = "LS0tLS1CRUdJTi"  # of a whole PEM file in Base64, as in a Kubernetes secret
_DECODED_FOR_HEADER = 64
_KEY_FILE = r"(?:\.(?:pem|key|p8|ppk)|id_(?:rsa|dsa|ecdsa|ed25519))"
_NOT_DASHES = r"(?:-{0,2}[^-])"


def _lines(data: bytes, start: int, end: int) -> Iterator[Span]:
    for line in _KEY_LINE.finditer(data, start, end):
        yield line.span(1)


def _lines_from(data: bytes, start: int) -> list[Span]:
    """Return the lines of the key whose body begins at or soon after `start`."""
    dashes = data.find(_DASHES, start, start + AHEAD)
    end = dashes if dashes >= 0 else start + AHEAD
    spans: list[Span] = []
    at = start
    # The search reaches only as far as the next line may begin, so that a header with no key costs little.
    while line := _KEY_LINE.search(data, at, min(at + 2 * _GAP, end)):
        whole = _KEY_LINE.match(data, line.start(), end)
        if not whole or line.start() - at >= _GAP:
            break
        spans.append(whole.span(1))
        at = whole.end()
    if spans and data.startswith((_FOOTER, b"-" + _FOOTER), end):
        spans += _short_lines(data, at, end)
    return spans


def _short_lines(data: bytes, start: int, footer: int) -> list[Span]:
    """Return the last line. It can be of any length, so only a footer close behind shows that it is the key's."""
    if footer - start > 2 * _GAP:
        return []
    return [line.span(1) for line in _SHORT_LINE.finditer(data, start, footer)]


def _find_after_header(data: bytes, _: int, end: int) -> list[Span]:
    return _lines_from(data, data.rindex(_DASHES, 0, end) + len(_DASHES))


def _find_before_footer(data: bytes, _: int, end: int) -> list[Span]:
    footer = data.rfind(_FOOTER, 0, end)
    start = max(data.rfind(_DASHES, max(footer - AHEAD, 0), footer - 1), footer - AHEAD, 0)
    if re.search(rb"BEGIN [A-Z0-9 ]*PRIVATE KEY\Z", data[max(start - _GAP, 0) : start]):  # the header's rule has it
        return []
    spans: list[Span] = []
    at = footer
    for span in reversed(list(_lines(data, start, footer))):
        if at - span[1] >= (_GAP if spans else 2 * _GAP):
            break
        spans.append(span)
        at = span[0]
    if spans:
        return spans + _short_lines(data, spans[0][1], footer)
    last = _LAST_LINE.search(data, max(footer - _GAP, 0), footer)
    return [last.span(1)] if last and not last[1].isalpha() else []


def _find_encoded_file(data: bytes, previous_end: int, end: int) -> list[Span]:
    header = b64decode(data[end - _DECODED_FOR_HEADER : end])
    return _find_without_header(data, previous_end, end) if b"PRIVATE" in header else []


def _find_without_header(data: bytes, previous_end: int, end: int) -> list[Span]:
    if (
        previous_end and end - previous_end < _GAP and _DASHES not in data[previous_end:end]
    ):  # that match has covered it
        return []
    spans = _lines_from(data, max(start_of_run(data, end, BASE64) - len(rb"\n"), 0))
    # With no footer, a last line counts only if it stands alone right below.
    if spans and (last := re.compile(rb"\r?\n[ \t]*([A-Za-z0-9+/]++=*+)\r?\n").match(data, spans[-1][1])):
        spans.append(last.span(1))
    return spans


def _find_in_putty_file(data: bytes, _: int, end: int) -> Iterator[Span]:
    lines = re.compile(rb"(?:[A-Za-z0-9+/=]++\r?\n)*").match(data, end, end + AHEAD)
    for line in re.compile(rb"\S+").finditer(data, end, lines.end() if lines else end):
        yield line.span()


def _find_in_diff(data: bytes, _: int, end: int) -> list[Span]:
    """Return the long lines in the diff of a key's file, unless it shows them to be a certificate or a public key."""
    next_file = re.compile(rb"\n(?:diff|---|\+\+\+) ").search(data, end, end + AHEAD)
    stop = next_file.start() if next_file else end + AHEAD
    if re.compile(rb"CERTIFICATE|PUBLIC").search(data, end, stop):
        return []
    return [span for span in _lines(data, end, stop) if not data[span[0] : span[1]].islower()]


KEY_RULES = [
    Rule("private-key", rf"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----{_NOT_DASHES}{{40}}", _find_after_header),
    Rule(
        "private-key",
        r"[^-][^-][^-]-?-----END [A-Z0-9 ]*PRIVATE KEY",
        _find_before_footer,
    ),
    Rule("private-key", rf"(?:{_ENCODED_START}){_BASE64}{{24}}", _find_without_header),
    Rule(
        "private-key",
        rf"{_ENCODED_HEADER}{_BASE64}{{{_DECODED_FOR_HEADER - len(_ENCODED_HEADER)}}}",
        _find_encoded_file,
    ),
    Rule("private-key", r"Private-Lines: \d+\r?\n", _find_in_putty_file),
    Rule("private-key", rf"\+\+\+ \S*{_KEY_FILE}(?:\t[^\n]*)?\n@@", _find_in_diff),
]
