"""Which secrets can be hidden wherever they appear, and the other ways in which they may be written there."""

import html
import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from urllib.parse import quote_from_bytes, unquote_to_bytes

from praisonctx.redaction.values import is_generic_word, is_path, is_wordy

_SHORTEST = 6
_SHORTEST_WORD = 8
_LONGEST = 16 * 1024
_LONGEST_ENCODED = 200
# The passwords of test set-ups, which are also in much other text.
_COMMON = re.compile(
    rb"(?i)(?:postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|rabbitmq|redis|elastic(?:search)?|keycloak|grafana|airflow"
    rb"|wordpress|database|localhost|develop(?:ment|er)|production|staging|testing|admin(?:istrator)?|security"
    rb"|insecure|anonymous|something|whatever|(?:secret|api|access|private|auth|test)[-_]?(?:key|token|secret)"
    rb"|0?12345678?9?0?|abcdef(?:gh?)?|(.)\1+)"
)


def is_distinctive(value: bytes) -> bool:
    """Return whether the value is unlikely to be in any text by chance, or as an ordinary word."""
    if not _SHORTEST <= len(value) <= _LONGEST or _COMMON.fullmatch(value) or is_generic_word(value) or is_path(value):
        return False
    return len(value) >= _SHORTEST_WORD or not (value.isalpha() or value.isdigit())


def is_whole_word_only(value: bytes) -> bool:
    """Return whether the value counts only where it is not part of a longer word, name or number."""
    return value.isdigit() or (not re.search(rb"[^A-Za-z_-]", value) and is_wordy(value))


def is_in_a_name(data: bytes, start: int, end: int) -> bool:
    """Return whether these bytes are a part of a longer word, a path or a dotted name."""
    return bool(
        re.search(rb"[\w/-]\Z", data[max(start - 1, 0) : start]) or re.match(rb"[\w/-]|\.\w", data[end : end + 2])
    )


def other_spellings(value: bytes) -> set[bytes]:
    """Return the value as it is in a JSON string, a URL, a shell's trace and HTML, and with their escapes undone."""
    decoded = _from_base64(value)
    if value.isalnum():
        return decoded
    in_json = json.dumps(value.decode(errors="replace"))[1:-1].encode()
    spellings = {
        in_json,
        in_json.replace(b"/", b"\\/"),
        quote_from_bytes(value, safe="").encode(),
        unquote_to_bytes(value),
        value.replace(b"'", b"'\\''"),
        value.replace(b"'", b"\\'"),
        value.replace(b"\\", b"\\\\"),
        re.sub(rb"[^\w./:=@%+-]", rb"\\\g<0>", value),
        re.sub(rb"\\(\W)", rb"\1", value),
        html.escape(value.decode(errors="replace")).encode(),
    }
    return decoded | {spelling for spelling in spellings - {value} if is_distinctive(spelling)}


def _from_base64(value: bytes) -> set[bytes]:
    """Return the text that the value encodes, as the values in a Kubernetes secret do."""
    with suppress(ValueError):
        text = b64decode(value, validate=True).strip()
        if re.fullmatch(rb"[ -~]+", text) and is_distinctive(text):
            return {text}
    return set()


def in_base64(value: bytes) -> set[bytes]:
    """Return the characters that the value alone decides in Base64, at each of the three places where it can start."""
    if not _SHORTEST_WORD <= len(value) <= _LONGEST_ENCODED:
        return set()
    spellings = set()
    for offset in range(3):
        whole_groups = (len(value) - offset) // 3
        spellings.add(b64encode(value[offset : offset + 3 * whole_groups]))
    return spellings
