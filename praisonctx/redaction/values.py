"""Telling a secret from code, a placeholder or a word, where only its name marks it."""

import re
from typing import NamedTuple

PASSWORD_NAME = r"pass(?:word|wd|phrase)|\bpass|_pass|_pwd?|\bpwd"
SECRET_NAME = (
    rf"{PASSWORD_NAME}|secret|token|credentials?|_auth|(?:hub|lab|ops|gh)_pat|key_base|key-data"
    r"|(?:api|access|secret|private|account|auth|app|client|encryption|signing|master|license|service)[-_.]?key"
)
_NOT_A_CREDENTIAL = (
    rb"(?i)(?:page|next|prev|continuation|pagination|sync|idempotency|client|request|change|cancel\w*|[bes]os|pad|unk"
    rb"|sep|cls|mask|start|end|stop|per|public_?key)[-_]?token$|(?:first|second|last|render|single)_pass$"
    rb"|tokens$|(?:public|publishable|cache|gpg|partition|test)_key$|[-_](?:id|ids|url|uri|hash|sha\d*|digest|arn|file|name|type)$"
)
_STAND_IN = (
    rb"(?i)your|example|placeholder|redacted|dummy|x{4}|\*{3}|\.{3}|change[-_]?(?:me|this)|replace[-_]?(?:me|this|with)"
    rb"|[-_]here\b|\$\{\w+[:}]|\{\{|%\(\w+\)s|\{[\w.]*\}|<[\w -]+>|\]\{\d|\$\([a-z]+$"
    rb"|^(?:\$[{(]|\$[a-z_]+$|(?-i:\$[A-Z_]{2,}\b)|%\w+%|%s|[{<]|\(\?|![a-z]+$|[\^~>=<]*v?\d+\.\d+\.\w|\w+://)"
)
_CODE = (
    rb"[\w.]*[(\[{]|[\w.]+[,;:)\]}]+(?:$|\.\w)|[*&!|~/-]\w*[-_/.]|[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+[,;)(\[]*$"
)
_PLAIN_CODE = rb"[A-Za-z_][A-Za-z_.]{2,}[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+$"
_TERMS = (
    rb"(?i)(?:my|the|db|user|new|old)?[-_]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api)?[-_]?key|auth|port)\d?"
    rb"|none|null|true|false|undefined|required|optional|string|bytes|boolean|callable|default|unknown|test|empty|value"
    rb"|hidden|include|omit|write|read|(?:dis|en)abled|.{0,3}"
)


class Assignment(NamedTuple):
    name: bytes
    sign: bytes
    value: bytes
    quoted: bool
    alone: bool  # nothing else is on its line, as in a settings file

    def is_secret(self) -> bool:
        """The less the form says that this is a setting, the more the value must look like a secret."""
        name, value = self.name, self.value
        if re.search(_NOT_A_CREDENTIAL, name) or is_stand_in(value) or is_term(value) or _is_path(value):
            return False
        is_variable = name.isupper() and self.sign == b"=" and (self.quoted or not value.endswith(b","))
        if not self.quoted and re.match(_PLAIN_CODE if is_variable and self.alone else _CODE, value):
            return False
        if not _named(SECRET_NAME, name):  # such as STRIPE_KEY or TOKEN_PROD, which could be anything
            return is_generated(value) and len(value) >= (8 if re.search(rb"(?i)password", name) else 20)
        is_password = _named(PASSWORD_NAME, name)
        if is_variable:
            return is_password or not is_wordy(value) or (len(value) >= 8 and self.alone)
        if is_wordy(value):
            return is_password and self._is_chosen_password()
        return b" " not in value and len(value) >= (6 if is_password else 12) and (is_password or is_mixed(value))

    def _is_chosen_password(self) -> bool:
        """A word could also be a variable, a type or a label."""
        value = self.value
        if len(value) < 7 or re.search(rb"[_. /]", value) or not (self.alone or self.quoted):
            return False
        if re.search(rb"\d$", value):
            return True
        is_variable = not self.quoted and b"=" in self.sign and re.search(rb"(?i)pass|secret|token|key|cred", value)
        return value.islower() and not is_variable


def is_stand_in(value: bytes) -> bool:
    return bool(re.search(_STAND_IN, value))


def is_term(value: bytes) -> bool:
    """A word that names a secret, or its absence."""
    return bool(re.fullmatch(_TERMS, value.strip(b"[]")))


def is_mixed(value: bytes) -> bool:
    """Drawn from at least two of digits, capitals and small letters, as generated keys are."""
    return sum(bool(re.search(group, value)) for group in (rb"\d", rb"[A-Z]", rb"[a-z]")) >= 2


def is_generated(value: bytes) -> bool:
    return b" " not in value and is_mixed(value) and not is_wordy(value.rstrip(b"="))


def is_wordy(value: bytes) -> bool:
    """Words joined as in a name, a path or a dotted reference."""
    return all(map(_is_word, re.split(rb"[-_./: ]+", value)))


def _is_word(part: bytes) -> bool:
    letters = re.sub(rb"(?<=[a-z])\d{1,5}(?=[A-Z][a-z]{2})|\d{1,2}$|^\d{3,4}$|(?<=^[a-z])\d(?=[a-z]$)", b"", part)
    humps = re.findall(rb"[A-Z]?[a-z]{1,20}|[A-Z]{1,20}(?![a-z])", letters)
    return b"".join(humps) == letters and (len(humps) <= 1 or len(letters) / len(humps) >= 3)


def _is_path(value: bytes) -> bool:
    return bool(re.match(rb"[.~]{0,2}/(?:[a-z_.][a-z\d_.-]+|Users|Library)/", value))


def _named(pattern: str, name: bytes) -> bool:
    return bool(re.search(rb"(?i)(?:%s)$" % pattern.encode(), name))
