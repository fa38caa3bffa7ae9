"""Which secrets can be hidden wherever they appear, and the other ways in which they may be written there."""

import json
import re
from base64 import b64encode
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
    """Return whether the value counts only where it is not part of a longer word or number."""
    return value.isdigit() or (value.isalpha() and is_wordy(value))


def other_spellings(value: bytes) -> set[bytes]:
    """Return the value as it is in a JSON string, a URL and a shell's trace, and with any of their escapes undone."""
    if value.isalnum():
        return set()
    in_json = json.dumps(value.decode(errors="replace"))[1:-1].encode()
    spellings = {
        in_json,
        in_json.replace(b"/", b"\\/"),
        quote_from_bytes(value, safe="").encode(),
        unquote_to_bytes(value),
        value.replace(b"'", b"'\\''"),
        value.replace(b"'", b"\\'"),
        value.replace(b"\\", b"\\\\"),
        re.sub(rb"\\(\W)", rb"\1", value),
    }
    return {spelling for spelling in spellings - {value} if is_distinctive(spelling)}


def in_base64(value: bytes) -> set[bytes]:
    """Return the characters that the value alone decides in Base64, at each of the three places where it can start."""
    if not _SHORTEST_WORD <= len(value) <= _LONGEST_ENCODED:
        return set()
    spellings = set()
    for offset in range(3):
        whole_groups = (len(value) - offset) // 3
        spellings.add(b64encode(value[offset : offset + 3 * whole_groups]))
    return spellings
