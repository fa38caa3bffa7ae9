"""Finding the start of a secret that has been cut off, in a last line that has not ended."""

import re
from collections.abc import Iterator

from praisonctx.redaction import disguises
from praisonctx.redaction.finder import Finder
from praisonctx.redaction.forms import FORMS
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.names import Label, label_of
from praisonctx.redaction.spans import BEHIND
from praisonctx.redaction.values import could_be_secret, is_generated

_CUT_COLOUR = rb"\x1b(?:\[[\d;]*)?\Z"
_NAMES_OF_SECRETS = (Label.PASSWORD, Label.KEY, Label.QUALIFIED_PASSWORD)
_NOT_A_PORT = rb"(?!\d{1,5}\b)"
_NAMED_VALUE = (
    rb"""(?P<name>[\w.-]++)(?:[\\"'\]]*+ *+(?:=>|=|:(?!:)|>)|(?<=Bearer) )[ \t]*+\\?["']?"""
    rb"""(?=(?P<value>(?<=")[^"]++|(?<=')[^']++|%s[^\s"']++)\Z)""" % _NOT_A_PORT  # in open quotes, or one word
)
_PASSWORD_IN_URL = rb"://[\w.%%-]*+:%s([^\s/@]++)@?\Z" % _NOT_A_PORT
_TOKEN = rb"(?<![A-Za-z0-9])(?=(?:%s)([\w+/=.~%%-]{4,}+)\Z)" % "|".join(form.marker for form in FORMS).encode()
_UNLIKE_AN_ID = rb"[A-Z]|[a-z\d]{16}"  # since a prefix such as api- also begins the names of pods and builds
_KEY_BODY = (
    rb"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:(?:\s|\\[nr])++(?:[A-Za-z0-9+/=]{40,}+|[\w-]++: .*+))*"  # its full lines and its fields,
    rb"(?:\s|\\[nr])++([A-Za-z0-9+/=]++)\Z"  # then the line that is cut
)


def start_of_cut_secret(data: bytes, known: KnownSecrets) -> int:
    """Return where the data's last line begins a secret that may go on, or else the data's length."""
    if disguises.has_utf_16(data):  # the zeros are in every other byte, whichever comes first
        starts = [parity + 2 * _start_in_text(data[parity::2], known) for parity in (0, 1)]
        return min(*starts, len(data))
    whole = re.sub(_CUT_COLOUR, b"", data)
    plain = disguises.Uncoloured(whole, [(0, len(whole))])
    start = _start_in_text(plain.data, known)
    if start == len(plain.data):
        return len(data)
    return plain.original_span(start, len(plain.data))[0]


def _start_in_text(text: bytes, known: KnownSecrets) -> int:
    line_start = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
    if line_start == len(text):
        return len(text)
    starts = [line_start + known.start_of_unfinished(text[line_start:])]
    starts += _starts_by_signs(text, max(line_start, len(text) - BEHIND))
    # What the rules find at the very end may be only a part of a secret.
    finder = Finder(known, may_learn=lambda value: False)
    starts += [start for start, end, _, _ in finder.secrets(text + b"\n") if end >= len(text)]
    return max(min(starts), line_start)


def _starts_by_signs(text: bytes, earliest: int) -> Iterator[int]:
    """Yield the start of an open value after a secret's name, of a vendor's token, and of a line of a private key."""
    for named in re.compile(_NAMED_VALUE).finditer(text, earliest):
        if label_of(named["name"]) in _NAMES_OF_SECRETS and could_be_secret(named["value"]):
            yield named.start("value")
    if (password := re.compile(_PASSWORD_IN_URL).search(text, earliest)) and could_be_secret(password[1]):
        yield password.start(1)
    for token in re.compile(_TOKEN).finditer(text, earliest):
        if is_generated(token[1]) and re.search(_UNLIKE_AN_ID, token[1]):
            yield token.start()
    if body := re.search(_KEY_BODY, text):
        yield body.start(1)
