"""Deciding whether a named value is a secret, from its name, its shape and the setting in which it stands."""

import re
from enum import Enum, auto
from functools import lru_cache

from praisonctx.redaction.names import Label
from praisonctx.redaction.values import (
    could_be_secret,
    is_generated,
    is_mostly_words,
    is_object_id,
    is_path,
    is_random,
    is_wordy,
)

_SHORTEST = {
    Label.PASSWORD: 4,
    Label.QUALIFIED_PASSWORD: 6,
    Label.KEY: 8,
    Label.QUALIFIED_KEY: 16,
    Label.VAGUE: 20,
}
_SURELY_RANDOM = 16  # a shorter name can change class as often as a key does
_SHORTEST_WORD = 6
_SHORTEST_IN_CODE = 12
_LONGEST_MADE_UP = 300
_SHORTEST_SALT = 16
_LONGEST_SALT = 128
_FEWEST_SYMBOLS = 4  # different ones, in such a value
_MOST_WORDS = 8
_FEWEST_PLAIN_WORDS = 3  # in a passphrase

_VERSION_OR_ALPHABET = rb"v\d+\.\d|ABCDEFGHIJKLMNOPQRSTUVWXYZabc"
_TOKEN = re.compile(rb"(?!%s)(?:base64:|oauth:)?[\w+/~-][\w+/=.~%%-]*" % _VERSION_OR_ALPHABET)
_EXPRESSION = (
    rb"[$@:&*!]*[A-Za-z_][\w.$?!:>-]*[(\[{<]"  # a call, an index or a generic type,
    rb"(?!.*[)\]}>][A-Za-z\d])"  # with no letter straight after a bracket, which no language allows
    rb"|[$@&*!]*[A-Za-z_]\w*(?:(?:[?!]?\.|::|->)[A-Za-z_$]\w*)+[?!]?$"  # a.b, a?.b, a::b or a->b
    rb"|[$@:&*!]+[A-Za-z_]+(?:\d|32|64)?\)?$"  # a name after a sigil or an operator
    rb"|[(\[{|][\w$\"' \[.:]*[)|]?$"  # the start of something in brackets
    rb"|/.*/[a-z]*$"  # a regular expression
)
_PLAINLY_CODE = rb"\w*\($|[a-z_][a-z_.]{2,}[(\[](?!.*[)\]][A-Za-z\d])|[a-z_]+(?:\.[A-Za-z_]+)+$"  # call(, a[b] or a.b
_CONSTANT = rb"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+"
_NOT_A_KEY = rb"\d+|[A-Z]+(?:_[A-Z]+)+|\.[a-z-]+|\S+(?: \S+){4,}"  # a number, a name, a selector or a sentence
_NOT_A_JUMBLE = rb"%s|[a-z]{3,}\.|.*\\" % _VERSION_OR_ALPHABET  # those, a dotted name, or escapes
_DIGITS_THEN_SYMBOL = rb"\d\d[!@#*]"  # as people end what must have both

_APP_PASSWORD = rb"(?:[a-z]{4} ){3}[a-z]{4}"  # as Google gives them
_FIELD_NAME = rb"[a-z_-]+[_-]password"
_PASSWORD_IN_CODE = rb"(?!\d+$)(?=.*\d)[\w!@#$%^*+./~-]+"  # with a digit, and with no operator or bracket
_PASSWORD_NOT_A_VARIABLE = rb"[A-Za-z-]+-?\d\d+|[a-z]+(?:-[a-z]+){2,}"
_CAPITALISED_WORDS = rb"(?:[A-Z][a-z]{2,}){3,}"
_LABEL_OR_SELECTOR = rb"[A-Za-z_.-]+[:?*]|[#.][a-z_-]+|\W+"
_PUNCTUATED = rb"[.:,;=?](?: |$)|^ | $|%|\\"
_WORDS_OF_A_LABEL = (
    rb"(?i)pass|pwd|psw|psk|auth|user|name|field|invalid|secret|token|(?<![a-z])key|cred"
    rb"|contrase|senha|wachtwoord|kennwort|senord|adgangskode|salasana|heslo|parol"  # "password" in other languages
    rb"|\b(?:is|not|must|the|an?|to|be|of|for|enter|please|required|and|or|if|in|with|de|la)\b"
)


class Setting(Enum):
    """Where a value stands. The further down, the likelier it is to be something other than a secret."""

    ENVIRONMENT = auto()  # NAME=value, in capitals and alone on its line or in quotes
    OPTION = auto()  # of a command, a URL or a connection string
    LINE = auto()  # with no quotes, alone on its line in a settings file
    QUOTED = auto()
    CODE_OR_LINE = auto()  # `name = value`, which may be either
    ARGUMENT = auto()  # in quotes, in a call or a comparison
    CODE = auto()  # with no quotes, in the middle of a line
    PROSE = auto()


_MAY_BE_CODE = (Setting.LINE, Setting.CODE_OR_LINE, Setting.CODE, Setting.PROSE)


def is_secret(label: Label, value: bytes, setting: Setting) -> bool:
    is_plainly_generated = len(value) >= _SURELY_RANDOM and is_random(value) and _TOKEN.fullmatch(value)
    if label is Label.VAGUE:
        is_long_enough = len(value) >= _SHORTEST[label]
        return bool(is_plainly_generated) and is_long_enough and not is_object_id(value) and not is_path(value)
    if is_plainly_generated:
        return not is_path(value)
    return _is_doubtful_value_secret(label, value, setting)


@lru_cache(maxsize=4096)
def _is_doubtful_value_secret(label: Label, value: bytes, setting: Setting) -> bool:
    if len(value) >= _SHORTEST_SALT and setting not in _MAY_BE_CODE and _is_full_of_symbols(value):
        return True
    if len(value) < _SHORTEST[label] or not could_be_secret(value) or _is_code(value, setting):
        return False
    if label is Label.PASSWORD:
        return _is_password(value, setting)
    if label is Label.QUALIFIED_PASSWORD:
        return _is_password(value, setting) and (
            setting is Setting.ENVIRONMENT or _is_made_up(value) or bool(re.fullmatch(_APP_PASSWORD, value))
        )
    return _is_key(value, setting, is_surely_named=label is Label.KEY)


def _is_full_of_symbols(value: bytes) -> bool:
    """Return whether the value was generated from every printable character, so that it may resemble anything."""
    symbols = set(re.sub(rb"\w", b"", value))
    letters_and_digits = re.sub(rb"[\W_]", b"", value)
    is_varied = len(symbols) >= _FEWEST_SYMBOLS and value.isascii() and b"\\" not in value
    return is_varied and len(value) <= _LONGEST_SALT and is_random(letters_and_digits) and not is_mostly_words(value)


def _is_code(value: bytes, setting: Setting) -> bool:
    if setting is Setting.CODE and re.fullmatch(_CONSTANT, value):
        return True
    if setting in _MAY_BE_CODE:
        return bool(re.match(_EXPRESSION, value))
    return setting in (Setting.ENVIRONMENT, Setting.OPTION) and bool(re.match(_PLAINLY_CODE, value))


def _is_key(value: bytes, setting: Setting, is_surely_named: bool) -> bool:
    """Return whether the value could be a key or a token, which a machine usually generates."""
    if is_surely_named and setting is Setting.ENVIRONMENT:
        return not re.fullmatch(_NOT_A_KEY, value)
    if setting in _MAY_BE_CODE and (len(value) < _SHORTEST_IN_CODE or (is_mostly_words(value) and not value.islower())):
        return False
    if not _is_made_up(value):
        return False
    if not _TOKEN.fullmatch(value):
        return setting is not Setting.CODE and _is_jumble(value)
    return is_random(value) or (is_surely_named and setting in (Setting.OPTION, Setting.LINE, Setting.QUOTED))


def _is_made_up(value: bytes) -> bool:
    """Return whether the value is one word that no dictionary and no program would have."""
    if len(value) > _LONGEST_MADE_UP or not value.isascii() or not is_generated(value):
        return False
    return _has_digit(value) or is_random(value)


def _is_jumble(value: bytes) -> bool:
    """Return whether a value with symbols in it was generated, or at least thought up to be hard to guess."""
    if re.match(_NOT_A_JUMBLE, value):
        return False
    if len(value) >= _SURELY_RANDOM and is_random(re.sub(rb"[\W_]", b"", value)):
        return True
    return bool(re.search(_DIGITS_THEN_SYMBOL, value))


def _is_password(value: bytes, setting: Setting) -> bool:
    """Return whether the value could be a password, which a person may have chosen."""
    if setting is Setting.ENVIRONMENT:
        return not re.fullmatch(_FIELD_NAME, value)
    if len(value) < _SHORTEST_WORD:
        return False
    if setting is Setting.CODE:
        return bool(re.fullmatch(_PASSWORD_IN_CODE, value)) and not is_wordy(value)
    if setting is Setting.PROSE:
        return _is_made_up(value) and not re.search(rb"[(\[=/#]", value)
    if b" " in value:
        return setting in (Setting.LINE, Setting.QUOTED, Setting.ARGUMENT) and _is_passphrase(value)
    if not value.isascii():  # without a digit it is more likely a translation
        return _has_digit(value)
    if is_wordy(value):
        return _is_word_used_as_password(value, setting)
    return not re.fullmatch(_LABEL_OR_SELECTOR, value)


def _is_passphrase(value: bytes) -> bool:
    """Return whether words with spaces between them are a password, rather than a label or a message."""
    words = len(value.split())
    if not value.isascii() or re.search(_PUNCTUATED, value) or words > _MOST_WORDS:
        return False
    if re.search(_WORDS_OF_A_LABEL, value):
        return bool(re.search(rb"\d!|\d\d$", value))
    return bool(re.search(rb"[\d!@#$&]", value)) or (value.islower() and words >= _FEWEST_PLAIN_WORDS)


def _is_word_used_as_password(value: bytes, setting: Setting) -> bool:
    """Return whether a value made of words is a password, rather than a variable, a type or a label."""
    is_like_a_label = re.search(_WORDS_OF_A_LABEL, value)
    if setting is Setting.CODE_OR_LINE:
        return not is_like_a_label and bool(re.fullmatch(_PASSWORD_NOT_A_VARIABLE, value))
    if value[-1:].isdigit():
        return value[:1].isupper() or not re.search(rb"[./]", value)
    if re.fullmatch(_CAPITALISED_WORDS, value):
        return setting is Setting.QUOTED and not is_like_a_label
    if not value.islower() or re.search(rb"[./:]", value):
        return False
    if value.isalpha():
        return setting is not Setting.ARGUMENT or not is_like_a_label
    could_be_variable = b"_" in value and setting not in (Setting.OPTION, Setting.QUOTED)
    return not is_like_a_label and not could_be_variable


def _has_digit(value: bytes) -> bool:
    return bool(re.search(rb"\d", value))
