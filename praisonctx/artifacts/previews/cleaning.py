"""Taking off a log's lines what was put around them: a CI service's prefix, colour codes and progress bars."""

import re
from typing import NamedTuple

from praisonctx.artifacts.lines import Lines
from praisonctx.text import ESCAPE_AS_TEXT, decode, strip_escapes, without_digits

LINE_WIDTH = 1000  # this many characters are kept of a longer line
_LONGEST_READ = 8 * LINE_WIDTH  # colour codes may be most of a line

_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d[T _]|\d\d[-/]\w{2,3}[-/]\d{4} |(?:[A-Z][a-z]{2},? +){1,2}\d\d? (?:\d{4} )?)"
_TIME = rf"{_DATE}?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?"
_LEVEL = (
    r"(?i:ok|pass(?:ed)?|success|fail(?:ed|ure)?|trace|debug|dbg|info(?:rmation)?|inf|notice|warn(?:ing)?|wrn"
    r"|err(?:or)?|crit(?:ical)?|severe|alert|emerg|fatal|ftl)\b"
)
# A prefix is a row of these fields. One that holds a level is the program's own, and says something about its line.
_FIELDS = (
    rf"\ufeff?(?:\[{_TIME}\]|{_TIME})(?:[ \t]|$|(?<=\]))",
    rf"(?!{_LEVEL})(?:\S[^\t]{{0,150}}\t){{1,2}}(?=\ufeff?{_TIME})",  # the names of a job and a step, before a time
    rf"(?![^\t]*\b{_LEVEL})\S[^\t]{{0,150}}\t",
    rf"(?![^\]]*\b{_LEVEL})\[\w[^\]]{{0,60}}\](?: |$)",  # [build]
    rf"(?!{_LEVEL})\w[\w.@/-]{{0,60}} *\|(?: |$)",  # web-1  |
    rf"(?!\S*\b{_LEVEL})[\w.@/-]{{1,60}}:[a-z][\w:-]{{0,30}}:(?: |$)",  # web:test:
    rf"(?!\S*\b{_LEVEL})[\w.@/()-]{{1,60}}:? (?={_TIME})",  # a name before a time
    r"#\d+ \d+\.\d+(?: |$)",  # a stage of a container's build, and its seconds
    r"\d\d[OE](?:[ +]|$)",  # the number and kind of a stream
)
_MOST_FIELDS = 5
_SAMPLED_PLACES = 8
_SAMPLED_BYTES = 3072  # at each place
_FEWEST_LINES = 8  # fewer than this show no habit
_USUAL_SHARE = 0.7  # a field belongs to the prefix if this share of the lines have it
_MOST_VARIETY = 0.25  # and if it has few spellings, as a share of the lines. A field with more is data.

_ESCAPE_AS_TEXT = re.compile(rf"{ESCAPE_AS_TEXT}(?=\[[\d;]*[mK]|\(B)")
# Copying from a web page drops the escape character. What is left passes for a code only in a line that also has a
# reset, and only beside a space, so that taking it out cannot join the parts of a secret.
_BARE_RESET = re.compile(r"(?<!\x1b)\[(?:0|39)m")
_BARE_CODES = re.compile(r"(?<!\S)(?:\[[\d;]{1,12}m)+|(?<!\x1b)(?:\[[\d;]{1,12}m)++(?!\S)")
_COLOUR_CODE_END = re.compile(r"\[(?<!\x1b\[)(?:[\d;]*[mK]|\(B)")  # much quicker to look for than those above
_RED = re.compile(r"\x1b\[(?:\d+;)*[39]1(?:;\d+)*m")  # the terminal's code for red (31) or bright red (91)


class Line(NamedTuple):
    """A line as its program wrote it and a terminal would leave it, and the prefix that stood before it."""

    text: str
    prefix: str = ""
    is_red: bool = False


class Cleaner:
    """Cleans the lines of one log, whose prefix it learns from a sample."""

    def __init__(self, file: Lines) -> None:
        self._prefix = re.compile(_usual_prefix(_sample(file)))

    def clean(self, data: bytes) -> Line:
        if len(data) > _LONGEST_READ:
            data = _visible_part(data)
        text = decode(data).rstrip()
        if "[" in text and _COLOUR_CODE_END.search(text):
            text = _with_real_escapes(text)
        is_red = False
        if "\x1b" in text:
            is_red = _RED.search(text) is not None
            text = strip_escapes(text).rstrip()
        found = self._prefix.match(text)
        prefix = found[0] if found else ""
        text = text[len(prefix) :].rpartition("\r")[2]  # of a progress bar, the last state
        if len(text) > LINE_WIDTH:
            text = text[:LINE_WIDTH] + "…"
        return Line(text, prefix, is_red)


def _sample(file: Lines) -> list[str]:
    """Return whole lines from several places in the file, without colours."""
    lines = []
    for start in range(0, file.size, max(file.size // _SAMPLED_PLACES, _SAMPLED_BYTES)):
        text = decode(file.read(start, start + _SAMPLED_BYTES))
        lines += strip_escapes(_with_real_escapes(text)).split("\n")[1:-1]
    return [line.rstrip() for line in lines if line.strip()]


def _usual_prefix(lines: list[str]) -> str:
    """Return a pattern for what stands before most of the lines. It is empty if nothing does."""
    if len(lines) < _FEWEST_LINES:
        return ""
    prefix = ""
    for _ in range(_MOST_FIELDS):
        field = next((field for field in _FIELDS if _is_usual(rf"{prefix}({field})(?=.*\S)", lines)), None)
        if field is None:
            break
        prefix += f"(?:{field})?+"
    return prefix


def _is_usual(pattern: str, lines: list[str]) -> bool:
    values = [found[1] for found in map(re.compile(pattern).match, lines) if found]
    spellings = set(map(without_digits, values))
    return len(values) >= _USUAL_SHARE * len(lines) and len(spellings) <= _MOST_VARIETY * len(lines)


def _with_real_escapes(text: str) -> str:
    text = _ESCAPE_AS_TEXT.sub("\x1b", text)
    if _BARE_RESET.search(text):
        return _BARE_CODES.sub(lambda codes: codes[0].replace("[", "\x1b["), text)
    return text


def _visible_part(data: bytes) -> bytes:
    """Return enough of a huge line to clean: its end if it is a progress bar, or else its start."""
    if b"\r" in data[-_LONGEST_READ:].rstrip():
        return data[-_LONGEST_READ:]
    return data[:_LONGEST_READ]
