"""Finding values that only their name marks as secret, such as a password in a settings file."""

import re
from typing import NamedTuple

from praisonctx.redaction.spans import BEHIND, Spans, line_end
from praisonctx.redaction.values import is_generated, is_generic_word, is_mixed, is_path, is_placeholder, is_wordy

_PASSWORD_NAME = r"pass(?:word|wd|phrase)|\bpass|_pass|_pwd?|\bpwd"
SECRET_NAME = (
    rf"{_PASSWORD_NAME}|secret|token|credentials?|_auth|(?:hub|lab|ops|gh)_pat|key_base|key-data"
    r"|(?:api|access|secret|private|account|auth|app|client|encryption|signing|master|license|service)[-_.]?key"
)
_ENDS_IN_PASSWORD_NAME = rf"(?i)(?:{_PASSWORD_NAME})$".encode()
_ENDS_IN_SECRET_NAME = rf"(?i)(?:{SECRET_NAME})$".encode()
_HARMLESS_NAME = (
    # The tokens of paging, of requests and of language models.
    rb"(?i)(?:page|next|prev|continuation|pagination|sync|idempotency|client|request|change|cancel\w*|[bes]os|pad|unk"
    rb"|sep|cls|mask|start|end|stop|per|public_?key)[-_]?token$"
    rb"|(?:first|second|last|render|single)_pass$"
    rb"|tokens$"
    rb"|(?:public|publishable|cache|gpg|partition|test)_key$"
    # A fact about a secret, rather than the secret itself.
    rb"|[-_](?:id|ids|url|uri|hash|sha\d*|digest|arn|file|name|type)$"
)

ASSIGNMENT_TRIGGER = (
    rf"(?:(?i:{SECRET_NAME})(?:[_-][A-Za-z0-9]+|[sS])?"  # a secret's name, perhaps with a suffix,
    r"|[A-Z]_KEY)"  # or any key in capitals,
    r"""(?:\\?["']\]?)?"""  # then perhaps a closing quote and bracket,
    r"[ \t]*[:=]"  # and the sign
)
_ASSIGNMENT = (
    rb"(?P<name>[\w.-]+)"
    rb"""(?P<closing_quote>\\?["']\]?)?"""
    rb"""(?::\ ?[\w&|\[\]\ ]{1,24}(?==\ ?["']))?"""  # a type annotation
    rb"(?P<sign>[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40})"
    # The value is the last group to match. Each group is named for the quotes around it.
    rb"""(?:\\"(?P<escaped>[^"\\]{4,2000})\\"|"""
    rb"""["](?P<double>(?:[^"\\]|\\.){4,2000})"|"""
    rb"""'(?P<single>[^']{4,2000})'|"""
    rb"""(?P<bare>[^\s"'`\\=][^\s"'`\\]{3,2000}))"""
)
_NAME_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
_LINE_START = (
    rb"(?:^|[\d:+>-])"  # the true start, or the end of what grep, cat -n or a diff put there
    rb"[ \t]*(?:(?:export|ENV|ARG)[ \t]+)?$"
)
_LONGEST_LINE_START = 12

_ASSIGNED_CALL = re.compile(rb"[:=] *[a-z_][a-z_.]{2,}[(\[]")
_POSSIBLY_CODE = (
    rb"[\w.]*[(\[{]"  # a call, an index or a literal
    rb"|[\w.]+[,;:)\]}]+(?:$|\.\w)"  # a name that ends an argument or a statement
    rb"|[*&!|~/-]\w*[-_/.]"  # a name after an operator
    rb"|[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+[,;)(\[]*$"  # a.b, a::b or a->b
)
_CLEARLY_CODE = (
    rb"[A-Za-z_][A-Za-z_.]{2,}[(\[]"  # a call or an index
    rb"|[a-z_]+(?:\.[A-Za-z_]+)+$"  # a.b
)


def find_assigned_secret(data: bytes, sign_at: int) -> Spans:
    """Return the span of the value after the `=` or `:` at `sign_at`, if that value is a secret."""
    if _ASSIGNED_CALL.match(data, sign_at, sign_at + BEHIND):  # by far the most common case in code
        return []
    before_sign = data[max(sign_at - BEHIND, 0) : sign_at].rpartition(b"\n")[2]
    before_name = before_sign.rstrip(b" \t").rstrip(b"\\\"']").rstrip(_NAME_CHARACTERS)
    name_at = sign_at - len(before_sign) + len(before_name)
    end = line_end(data, sign_at)
    match = re.compile(_ASSIGNMENT).match(data, name_at, end)
    if not match or not match.lastgroup:
        return []
    quoted = match.lastgroup != "bare"
    if match["closing_quote"] and not quoted:  # a number in JSON, or an expression in code
        return []

    value = match[match.lastgroup]
    alone = _is_line_start(before_name) and _is_blank_or_comment(data[match.end() : end])
    if not quoted and not alone and _is_in_parameter_list(value, before_name):
        value = re.split(rb"[&;,<]", value)[0]
    if not Assignment(match["name"], match["sign"], value, quoted, alone).is_secret():
        return []
    value_at = match.start(match.lastgroup)
    return [(value_at, value_at + len(value))]


def _is_line_start(before_name: bytes) -> bool:
    return bool(re.search(_LINE_START, before_name[-_LONGEST_LINE_START:]))


def _is_blank_or_comment(text: bytes) -> bool:
    return text.lstrip()[:1] in (b"", b"#")


def _is_in_parameter_list(value: bytes, before_name: bytes) -> bool:
    """Return whether an unquoted value may run on into other parameters, as in a URL or a connection string."""
    if b"=" in value or before_name.endswith(b";"):
        return True
    return not value.endswith((b",", b";"))  # that ending is kept, since it shows that the value is code


class Assignment(NamedTuple):
    name: bytes
    sign: bytes  # with the spaces around it
    value: bytes
    quoted: bool
    alone: bool  # nothing else is on its line, as in a settings file

    def is_secret(self) -> bool:
        """Return whether to hide the value. The less this looks like a setting, the more random the value must be."""
        value = self.value
        if re.search(_HARMLESS_NAME, self.name):
            return False
        if is_placeholder(value) or is_generic_word(value) or is_path(value) or self._is_code():
            return False
        if not re.search(_ENDS_IN_SECRET_NAME, self.name):  # such as STRIPE_KEY or TOKEN_PROD, which could be anything
            shortest = 8 if b"password" in self.name.lower() else 20
            return len(value) >= shortest and is_generated(value)
        if re.search(_ENDS_IN_PASSWORD_NAME, self.name):
            return self._is_password()
        return self._is_key()

    def _sets_environment_variable(self) -> bool:
        """Return whether this has the form `NAME=value`, and is not an argument in a call."""
        is_argument = not self.quoted and self.value.endswith(b",")
        return self.name.isupper() and self.sign == b"=" and not is_argument

    def _is_code(self) -> bool:
        """Return whether the value is an expression in a program."""
        if self.quoted:
            return False
        if self.alone and self._sets_environment_variable():
            return bool(re.match(_CLEARLY_CODE, self.value))
        return bool(re.match(_POSSIBLY_CODE, self.value))

    def _is_key(self) -> bool:
        """Return whether the value could be a key or a token, which a machine usually generates."""
        value = self.value
        if self._sets_environment_variable():
            if is_wordy(value):
                return self.alone and len(value) >= 8
            return True
        return len(value) >= 12 and b" " not in value and is_mixed(value) and not is_wordy(value)

    def _is_password(self) -> bool:
        """Return whether the value could be a password, which a person may have chosen."""
        if self._sets_environment_variable():
            return True
        if is_wordy(self.value):
            return self._is_word_used_as_password()
        return len(self.value) >= 6 and b" " not in self.value

    def _is_word_used_as_password(self) -> bool:
        """Return whether a value made of words is a password, rather than a variable, a type or a label."""
        value = self.value
        if not self.alone and not self.quoted:
            return False
        if len(value) < 7 or re.search(rb"[_. /]", value):
            return False
        if re.search(rb"\d$", value):
            return True
        could_be_variable = not self.quoted and b"=" in self.sign
        if could_be_variable and re.search(rb"(?i)pass|secret|token|key|cred", value):
            return False
        return value.islower()
