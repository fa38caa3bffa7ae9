"""Judging by its shape whether a value is a secret, or only a placeholder, a path or ordinary words."""

import re

_PLACEHOLDER = (
    # Anywhere in the value: what documentation writes in place of a secret,
    rb"(?i)your|example|placeholder|redacted|dummy|x{4}|\*{3}|\.{3}"
    rb"|change[-_]?(?:me|this)|replace[-_]?(?:me|this|with)|[-_]here\b"
    rb"|\$\{\w+[:}]|\{\{|%\(\w+\)s|\{[\w.]*\}|<[\w -]+>"  # a template's field: ${A}, {{a}}, %(a)s, {a} or <a>,
    rb"|\]\{\d"  # part of a regular expression, as in [a-z]{8},
    rb"|\$\([a-z]+$"  # or the start of a shell substitution.
    # At the start of the value:
    rb"|^(?:\$[{(]|\$[a-z_]+$|(?-i:\$[A-Z_]{2,}\b)|%\w+%"  # a variable of a Unix or Windows shell,
    rb"|%s|[{<]|\(\?"  # a format, markup or a regular expression,
    rb"|![a-z]+$"  # a YAML tag,
    rb"|[\^~>=<]*v?\d+\.\d+\.\w"  # a version,
    rb"|\w+://)"  # or a URL.
)
_GENERIC_WORD = (
    # A name for a secret, such as db_password or apikey2.
    rb"(?i)(?:my|the|db|user|new|old)?[-_]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api)?[-_]?key|auth|port)\d?"
    # A constant, a type or an option.
    rb"|none|null|true|false|undefined|required|optional|string|bytes|boolean|callable|default|unknown|test|empty|value"
    rb"|hidden|include|omit|write|read|(?:dis|en)abled"
    # Anything too short to be a secret.
    rb"|.{0,3}"
)
_DIGITS_IN_A_WORD = (
    rb"(?<=[a-z])\d{1,5}(?=[A-Z][a-z]{2})"  # base64Encode
    rb"|\d{1,2}$"  # utf8
    rb"|^\d{3,4}$"  # 2024
    rb"|(?<=^[a-z])\d(?=[a-z]$)"  # k8s
)
_CAMEL_CASE_PART = rb"[A-Z]?[a-z]{1,20}|[A-Z]{1,20}(?![a-z])"  # HTTPServer has the parts HTTP and Server
_SHORTEST_AVERAGE_PART = 3  # random letters change case more often than this
_PATH_START = rb"[.~]{0,2}/(?:[a-z_.][a-z\d_.-]+|Users|Library)/"  # /etc/, ~/.ssh/ or ../keys/


def is_placeholder(value: bytes) -> bool:
    """Return whether the value only shows where a secret would go, such as `${API_KEY}` or `your-key-here`."""
    return bool(re.search(_PLACEHOLDER, value))


def is_generic_word(value: bytes) -> bool:
    """Return whether the value is a word that names a secret or its absence, such as `password` or `none`."""
    return bool(re.fullmatch(_GENERIC_WORD, value.strip(b"[]")))


def is_path(value: bytes) -> bool:
    return bool(re.match(_PATH_START, value))


def is_mixed(value: bytes) -> bool:
    """Return whether the value has at least two of digits, capitals and small letters, as generated keys do."""
    kinds_present = [kind for kind in (rb"\d", rb"[A-Z]", rb"[a-z]") if re.search(kind, value)]
    return len(kinds_present) >= 2


def is_generated(value: bytes) -> bool:
    """Return whether the value looks like random characters rather than something a person wrote."""
    return b" " not in value and is_mixed(value) and not is_wordy(value.rstrip(b"="))


def is_wordy(value: bytes) -> bool:
    """Return whether the value is made of words, joined as in a name, a path or a dotted reference."""
    return all(map(_is_word, re.split(rb"[-_./: ]+", value)))


def _is_word(text: bytes) -> bool:
    """Return whether the text is one word, or several in camel case."""
    letters = re.sub(_DIGITS_IN_A_WORD, b"", text)
    parts = re.findall(_CAMEL_CASE_PART, letters)
    if b"".join(parts) != letters:
        return False
    return len(parts) <= 1 or len(letters) / len(parts) >= _SHORTEST_AVERAGE_PART
