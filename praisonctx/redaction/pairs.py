"""Finding a secret whose name is in a field beside it, as in {"name": "DB_PASSWORD", "value": "..."}."""

import re
import string
from collections.abc import Iterator

from praisonctx.redaction.names import label_of
from praisonctx.redaction.spans import AHEAD, BEHIND, Rule, Span, start_of_run
from praisonctx.redaction.verdicts import Setting, is_secret

_NAME_FIELD = r"""(?i:name|key|variable|parameter|env|argument)[\\"' \t:=>(]+"""
_SECRET_NAME = r"[\w.:/-]*(?:(?i:pass|pwd|secret|token|[_.i-]key|cred|auth)|[a-z]Key)[\w.-]*"
_IN_A_NAME = (string.ascii_letters + string.digits + "_.:/-").encode()
_VALUE_WORD = rb"(?i:value|default|<string|<val\b)"
_VALUE_FIELD = (
    rb"""%s(?:[ \t]+type="\w+")?\\?["']?[ \t]*(?:=>|[:=>]|[ \t](?=["'])|(?<=--value) )[ \t]*"""
    rb"""(?:\\?"((?:[^"\\\n]|\\[^"\n])+)\\?"|'([^'\n]+)'|(?<=>)([^<\n]+)<"""
    rb"""|(?P<bare>[^\s"'{<|>][^\s"]*?)(?=,?[\s}]))""" % _VALUE_WORD
)
_ELEMENT_CONTENT = rb"""["'][^<>\n]{0,80}(?<!/)>([^<\n]+)</"""
_END_OF_PAIR = (
    rb"""(?i)[{}]|/>|\n[ \t]*(?:- |\r?\n|\[\[)|</(?:property|entry|dict)|<(?:key|add|property|input)\b|\)\n"""
    rb"""|(?:[\s,"'<]|parameter)(?:name|key)\\?["']?[ \t]*[:=>]"""
)
_REFERENCE = rb"\s*valueFrom"
_TERRAFORM_BLOCK = b'" {'
_REACH = BEHIND // 2


def _find(data: bytes, previous_end: int, end: int) -> Iterator[Span]:
    """Yield the value that belongs to a secret's name. The match ends one byte after that name."""
    name_start, name_end = start_of_run(data, end - 1, _IN_A_NAME, previous_end), end - 1
    name = data[name_start:name_end]
    label = label_of(name)
    if label is None or re.compile(_REFERENCE).match(data, name_end):
        return
    value = _value_after(data, name_end) or _value_before(data, name_start, previous_end)
    if value and value.lastindex and is_secret(label, value[value.lastindex], _setting(name, value)):
        yield value.span(value.lastindex)


def _setting(name: bytes, value: re.Match[bytes]) -> Setting:
    if value.lastgroup != "bare":
        return Setting.ENVIRONMENT if name.isupper() else Setting.QUOTED
    is_yaml_or_option = re.match(rb"\w+:? ", value[0])
    return Setting.LINE if is_yaml_or_option else Setting.CODE


def _value_after(data: bytes, start: int) -> re.Match[bytes] | None:
    if content := re.compile(_ELEMENT_CONTENT).match(data, start):
        return content
    if data.startswith(_TERRAFORM_BLOCK, start):
        start += len(_TERRAFORM_BLOCK)
    pair_end = re.compile(_END_OF_PAIR).search(data, start, start + _REACH)
    for word in re.compile(_VALUE_WORD).finditer(data, start, pair_end.end() if pair_end else start + _REACH):
        if value := re.compile(_VALUE_FIELD).match(data, word.start(), word.end() + AHEAD):
            return value
    return None


def _value_before(data: bytes, name_start: int, previous_end: int) -> re.Match[bytes] | None:
    reach = max(name_start - _REACH, previous_end)
    if b"alue" not in data[reach:name_start]:  # much quicker than the search
        return None
    ends = [end.span() for end in re.compile(_END_OF_PAIR).finditer(data, reach, name_start)]
    if not ends:
        return None
    own_field, _ = ends.pop()
    return re.compile(_VALUE_FIELD).search(data, ends[-1][1] if ends else reach, own_field + 1)


PAIR_RULE = Rule("secret", rf"""{_NAME_FIELD}{_SECRET_NAME}[\s\\"'<,]""", _find)
