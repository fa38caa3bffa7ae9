"""Finding what could yet turn out to be a secret, at the end of an input that may go on."""

import re
from collections.abc import Iterator

from praisonctx.redaction import disguises
from praisonctx.redaction.finder import Finder
from praisonctx.redaction.forms import FORMS
from praisonctx.redaction.holding import VALUE_LINE, is_key_line
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.names import Label, label_of
from praisonctx.redaction.spans import AHEAD, BEHIND, Span, start_of_run
from praisonctx.redaction.values import BASE64, is_mostly_words, is_random, is_wordy
from praisonctx.redaction.verdicts import Setting, is_secret

# The rules are shown the line with a secret's kind of characters added, and then each way in which one can end.
_FILLER = b"q7Zk2Xw9Lm4R"
_ENDINGS = (b"", b'"', b'")', b"')", b'\\"', b"`", b"</x>", b"@host", b" | sudo -S")
_MORE_WORDS = b"abc " * 12 + b"abc"  # for a wallet's phrase
# The ends of a line that those additions would make into a secret, but which hardly ever become one.
_ORDINARY_END = (
    rb"(?:(?:http|ws|tcp)s?://[\w.-]+|localhost|\.\w+):(?=\d{1,5}\Z)"  # a port, and not a user's password
    rb"|(?<!\S)(?<!: )(?:[Aa]uth|[Tt]oken|[Kk]ey|[Ss]ecret|[Cc]redential)s? (?=[a-z]{2,12}\.*\Z)"  # a sentence
)
_CUT_COLOUR = rb"\x1b(?:\[[\d;]*)?\Z"

_IN_A_TOKEN = BASE64 + b"_-=.%~:|!$@#^&*"
_MARKER = rb"(?<![A-Za-z0-9])(?:%s)" % "|".join(form.marker for form in FORMS).encode()
_SHORTEST_TELLING = 8  # characters; fewer of a random token are of no use
_LONGEST_UNKNOWN_START = 200  # with more of a token than this, its own rule finds it
_SHORTEST_TAIL = 3  # characters after a vendor's prefix
_PLAIN_TAIL = rb"[a-z_.-]*|[A-Z]?[a-z]+"
_NUMBER = rb"\d{1,16}|([A-Za-z]{4,})\d{1,16}"  # perhaps after a word
_DATE_BEFORE_TIME = rb"(?<=\d)T(?=\d\d)"
_LOGIN = (  # USER:PASSWORD, before its @
    rb"""(?:(?<![^\s=])[\w.-]+:(?=\S*[A-Za-z])(?=\S*\d)(?=\S{6})|(?<!\w)["'][\w.-]+:)([^\s:/"']{3,})\Z"""
)
_OPEN_VALUE = rb"""([\w.-]++)[\\"'\]]*+[ \t]*+(?:=>|[:=]++|>)[ \t]*+\\?(?=("[^"]*+|'[^']*+|[^\s"'][^\t,;"']*+)\Z)"""
_NAMES_OF_SECRETS = (Label.PASSWORD, Label.KEY, Label.QUALIFIED_PASSWORD)
_PART_OF_KEY = rb"[A-Za-z0-9+/=]{40,}"
_LAST_OF_KEY = rb"[ \t+-]*(?![a-z]+\Z|[A-Z][a-z]+\Z)[A-Za-z0-9+/=]+"  # which may be short, but is no plain word
_KEY_BODY = rb"PRIVATE KEY[ A-Z]*-----(?:(?!-----).)*?(?:\s|\\n)([A-Za-z0-9+/=]++)\Z"


def doubtful_spans(data: bytes, start: int, known: KnownSecrets) -> list[Span]:
    """Return the parts of `data` from `start` on that more input could show to be a secret, or the start of one."""
    if disguises.has_utf_16(data):
        return [(start, len(data))]
    if b"\x1b" not in data:
        spans = list(_doubts(data, start, known))
    else:
        whole = re.sub(_CUT_COLOUR, b"", data)
        plain = disguises.Uncoloured(whole, [(0, len(whole))])
        plain_start = len(disguises.Uncoloured(whole, [(0, start)]).data)
        spans = [plain.original_span(*span) for span in _doubts(plain.data, plain_start, known)]
    return [(max(first, start), last) for first, last in spans if last > max(first, start)]


def _doubts(data: bytes, start: int, known: KnownSecrets) -> Iterator[Span]:
    yield from _in_held_lines(data, start)
    starts = [known.start_of_unfinished(data)]
    if not data.endswith(b"\n"):
        starts += [*_by_rules(data, known), *_by_name(data), *_by_shape(data)]
    yield min(starts), len(data)


def _in_held_lines(data: bytes, start: int) -> Iterator[Span]:
    """Yield what a later line could show to be a part of a private key, or the value of a secret's name."""
    follows_key_line = False
    for line in re.compile(rb"[^\r\n]+").finditer(data, data.rfind(b"\n", 0, start) + 1):
        if is_key_line(line[0]):
            yield from (run.span() for run in re.compile(_PART_OF_KEY).finditer(data, *line.span()))
        elif follows_key_line and re.fullmatch(_LAST_OF_KEY, line[0]):
            yield line.span()
        elif field := re.match(VALUE_LINE, line[0]):
            value = line[0][field.end() :].strip(b" \t\"',;")
            may_grow = line.end() == len(data) and not value.isdigit()
            if value and (may_grow or is_secret(Label.PASSWORD, value, Setting.QUOTED)):
                at = line.start() + line[0].index(value, field.end())
                yield at, at + len(value)
        follows_key_line = is_key_line(line[0])


def _by_rules(data: bytes, known: KnownSecrets) -> Iterator[int]:
    """Yield the start of each secret that the rules would find, if the line went on in some way."""
    finder = Finder(known, may_learn=lambda value: False)
    ordinary = re.compile(_ORDINARY_END).search(data, max(len(data) - BEHIND, 0))
    for continuation in (b"", _MORE_WORDS, *(_FILLER + ending for ending in _ENDINGS)):
        for start, end, _, _ in finder.secrets(data + continuation + b"\n"):
            is_ordinary = continuation and ordinary and start == ordinary.end()
            if start < len(data) <= end and not is_ordinary:
                yield start


def _by_name(data: bytes) -> Iterator[int]:
    """Yield the start of a value that has a secret's name and has not ended, whatever it looks like so far."""
    line_start = max(data.rfind(b"\n") + 1, data.rfind(b"\r") + 1, len(data) - BEHIND)
    for match in re.compile(_OPEN_VALUE).finditer(data, line_start):
        if label_of(match[1]) in _NAMES_OF_SECRETS:
            yield match.start(2)
    if body := re.compile(_KEY_BODY, re.DOTALL).search(data, max(len(data) - AHEAD, 0)):
        yield body.start(1)
    if login := re.compile(_LOGIN).search(data, line_start):
        yield login.start(1)


def _by_shape(data: bytes) -> Iterator[int]:
    """Yield the start of the last word, if it begins as a vendor's token does or looks generated."""
    start = start_of_run(data, len(data), _IN_A_TOKEN)
    word = data[start:]
    if _looks_generated(word):
        yield start
        return
    for marker in re.compile(_MARKER).finditer(word, max(len(word) - _LONGEST_UNKNOWN_START, 0)):
        if _could_be_tail(word[marker.end() :], marker[0]):
            yield start + marker.start()


def _could_be_tail(text: bytes, marker: bytes) -> bool:
    """Return whether this could be the random part of a token. Some markers also begin ordinary words and numbers."""
    if len(text) >= _SHORTEST_TELLING:
        return not (is_wordy(text) and is_mostly_words(text))
    is_distinctive = re.search(rb"[A-Za-z].*[\W_]|[A-Z]{4}", marker)
    return bool(is_distinctive) and len(text) >= _SHORTEST_TAIL and not re.fullmatch(_PLAIN_TAIL, text)


def _looks_generated(word: bytes) -> bool:
    word = re.sub(_DATE_BEFORE_TIME, b" ", word)
    for part in re.findall(rb"[A-Za-z0-9]{%d,}" % _SHORTEST_TELLING, word):
        number = re.fullmatch(_NUMBER, part)
        is_readable = is_mostly_words(number[1] or b"") if number else is_wordy(part)
        is_one_repeated = len(set(part)) == 1  # as in a progress bar
        if not (is_readable or is_one_repeated):
            return True
    return any(map(is_random, re.findall(rb"[\w+/-]{%d,}" % (2 * _SHORTEST_TELLING), word)))
