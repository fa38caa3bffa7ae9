"""Judging by its shape whether a value is a secret, or only a placeholder, a path, an id or ordinary words."""

import re
import string

BASE64 = (string.ascii_letters + string.digits + "+/").encode()
CHANGE_OF_CASE = r"(?:[a-z][A-Z][a-z]?[A-Z\d]|[a-z]\d+[A-Z])"  # such as random text has, and names do not

_PLACEHOLDER = (
    # Anywhere in the value: what documentation writes in place of a secret,
    rb"(?i)(?<![a-z])your(?:[^a-z\d]|api|key|pass|token|secret|(?-i:[A-Z]))|(?:example|dummy)(?!\d)"
    rb"|placeholder|redacted|(?-i:x{4}|X{4})|\*{3}|\.{3}|\xe2\x80[\xa2\xa6]"
    rb"|change[-_]?(?:me|this)|replace[-_]?(?:me|this|with)|[-_]here\b"
    rb"|\$\{[\w.]+[:}\[]|\{\{ ?[\w.$(-]|#\{[@a-z]|<%="  # a template's field: ${A}, {{ a }}, #{a} or <%= a %>,
    rb"|\{[\w.]*\}$|^\{[\w.]*\}\W|\{[a-z_][\w.]*[}(\[!]|\{\d[.}]|/\{\}"  # one in braces,
    rb"|%\(\w+\)s|/%[sd]|<[a-z][\w -]+>"  # %(a)s, /%s or <a>,
    rb"|\]\{\d|\\[dswb][+*{]|\[\^|[a-z0]-[z9]\]|\.[*+]\??[)$]"  # part of a regular expression,
    rb"|\$\([a-z]+(?:$| )"  # or the start of a shell substitution.
    # At the start of the value:
    rb"|^(?:\$[{(]|%\w+%$|@\w+@$"  # a variable of a shell or a build,
    rb"|(?-i:\$(?:[a-z][a-zA-Z_]*\d?|[A-Z_]{2,}\d*)(?:$|[ /.:,;)\[$-]))"
    rb"|%[sdv](?:$|\W)|[{<]\W|<[\w /-]+>|\(\?"  # a format, markup or a regular expression,
    rb"|[)}]+[\[,;.)}]|[,;] ?\w+[.(:=]| ?\+ ?[\w.]+[ (+,]|\[\w*[(\]]|\[[\"']"  # the code between two strings,
    rb"|(?-i:[A-Z][a-z]+\[[\w, |]+\]$)"  # a generic type,
    rb"|0x(?:[\da-f]{1,8}|[\da-f]{40})$|\d{4}-\d\d-\d\d(?:$|[t ])"  # a flag, a wallet or a date,
    rb"|(?-i:[a-z_/]*(?:s|word|token)#[a-z_]+$)"  # a route of Rails,
    rb"|(?-i:![a-z]+(?:$| )|[&*][a-z_-]+$)"  # a YAML tag or anchor,
    rb"|[\^~>=<]* ?v?\d+\.\d+(?:\.[\dx*]|$)"  # a version,
    rb"|[\w+]+://|(?:urn|arn|env|file|vault|workspace|npm):|\w+:[\w-]+=\w)"  # or an address.
)
_GENERIC_WORD = (
    # A name for a secret, such as db_password or apikey2.
    rb"(?i)(?:my|the|db|user|new|old|current)?[-_ ]?"
    rb"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api|access|secret)?[-_]?key|auth|port)s?\d?"
    # A constant, a type or an option.
    rb"|none|null|true|false|undefined|required|optional|string|bytes|boolean|callable|default|unknown|test|empty|value"
    rb"|hidden|include|omit|write|read|(?:dis|en)abled?|(?:latin|utf-?|float|u?int)\d+|passed|specify|always|username|sample|filtered|number|object|text|nullptr|integer|function|prompt"
    # Anything too short to be a secret.
    rb"|.{0,3}"
)
_DIGITS_IN_A_WORD = (
    rb"(?<=[a-zA-Z])\d{1,5}(?=[A-Z][a-z]{2})"  # base64Encode
    rb"|\d{1,2}$|(?:128|192|256|384|509|512|25519)$"  # utf8, sha256
    rb"|^\d{3,4}$"  # 2024
    rb"|(?<=^[a-z])\d\d?(?=[a-z]$)"  # k8s
)
_CAMEL_CASE_PART = rb"[A-Z]?[a-z]{1,19}(?![a-z])|[A-Z]{1,19}(?![a-z])"  # HTTPServer has the parts HTTP and Server
_SHORTEST_AVERAGE_PART = 3  # random letters change case more often than this
_UNPRONOUNCEABLE = rb"(?i)[b-df-hj-np-tv-xz]{8}"
_PRONOUNCEABLE = (
    rb"(?=.{3})(?i:[^aeiouy]{0,3}+[aeiouy]{1,3}+(?:[^aeiouy]{1,5}+[aeiouy]{1,3}+)*[^aeiouy]{0,4})(?<![jqv])"
    rb"|Id|To|Is|Of|By|On|In|Or|At"
)
_RARE_LETTERS = b"bfghjkqvwxyz"  # about a sixth of the letters in names, and nearly half of random ones
_WORDS_BEYOND_RARE_LETTERS = 0.1
_LONG = 16
_SAMPLE = 100  # characters of a value that are enough to judge it
_PATH = (
    rb"[.~]{0,2}/(?:[a-z_.][a-z\d_.-]+|Users|Library)/"  # /etc/, ~/.ssh/ or ../keys/
    rb"|[A-Z]:[\\/]|\.\.?/|[a-z\d_.-]+(?:/[a-z\d_.-]+){2,}$"
    rb"|[\w./-]+\.(?:pem|key|crt|json|ya?ml|txt|p12|pfx|jks|pub|png|html?|[jt]sx?|py|rb|go|rs|md|gpg|enc)$"
)
_OBJECT_ID = (
    rb"[0-9a-fA-FxX-]+$|.*[_-][0-9a-f]{12,}$"  # a hash or a UUID, perhaps after a name
    rb"|[0-7][0-9A-HJKMNP-TV-Z]{25}$"  # a ULID
    rb"|(?:sha\d+|md5|h1)[-:=]"  # a checksum
    rb"|AAAA[BCE]"  # a public key of SSH
)

# Each capital becomes A, each small letter a, and each digit 0.
_CLASSES = bytes.maketrans(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits).encode(), b"A" * 26 + b"a" * 26 + b"0" * 10
)
_CHANGES_OF_CLASS = (b"aA", b"AAa", b"a0", b"0a", b"A0", b"0A")
_CAPITALISED_WORDS = (b"Aaa", b"Aaaa")  # each explains a change, so a longer word explains one at both of its ends
_CHARACTERS_PER_CHANGE = 5  # random text has a change in every two or three


def is_placeholder(value: bytes) -> bool:
    """Return whether the value only shows where a secret would go, such as `${API_KEY}` or `your-key-here`."""
    return bool(re.search(_PLACEHOLDER, value))


def is_generic_word(value: bytes) -> bool:
    """Return whether the value is a word that names a secret or its absence, such as `password` or `none`."""
    return bool(re.fullmatch(_GENERIC_WORD, value.strip(b"[]():")))


def is_path(value: bytes) -> bool:
    return bool(re.match(_PATH, value))


def could_be_secret(value: bytes) -> bool:
    return not (is_placeholder(value) or is_generic_word(value) or is_path(value))


def is_object_id(value: bytes) -> bool:
    return bool(re.match(_OBJECT_ID, value))


def is_random(value: bytes) -> bool:
    """Return whether capitals, small letters and digits alternate as often as in a generated key."""
    classes = value.translate(_CLASSES)
    changes = sum(map(classes.count, _CHANGES_OF_CLASS)) - sum(map(classes.count, _CAPITALISED_WORDS))
    if changes * _CHARACTERS_PER_CHANGE > len(value):
        return True
    # Letters alone change class less often, so a long run of them is random unless it can be read.
    has_both_cases = b"aA" in classes and b"Aa" in classes
    return len(value) >= _LONG and has_both_cases and not is_mostly_words(value)


def is_mostly_words(value: bytes) -> bool:
    """Return whether the letters are in parts that could be pronounced. Each rare letter counts twice against that."""
    parts = re.findall(_CAMEL_CASE_PART, value[:_SAMPLE])
    letters = b"".join(parts).lower()
    readable = sum(len(part) for part in parts if re.fullmatch(_PRONOUNCEABLE, part))
    rare = sum(map(letters.count, _RARE_LETTERS))
    return readable - 2 * rare >= _WORDS_BEYOND_RARE_LETTERS * len(letters)


def is_generated(value: bytes) -> bool:
    """Return whether the value is one run of characters that is neither words nor a number."""
    return b" " not in value and not value.isdigit() and (is_random(value) or not is_wordy(value.rstrip(b"=")))


def is_wordy(value: bytes) -> bool:
    """Return whether the value is made of words, joined as in a name, a path or a dotted reference."""
    return all(map(_is_word, re.split(rb"[-_./: ]+", value))) and not (len(value) >= _LONG and is_random(value))


def _is_word(text: bytes) -> bool:
    """Return whether the text is one word, or several in camel case."""
    letters = re.sub(_DIGITS_IN_A_WORD, b"", text)
    parts = re.findall(_CAMEL_CASE_PART, letters)
    if b"".join(parts) != letters or any(re.search(_UNPRONOUNCEABLE, part) for part in parts):
        return False
    return len(parts) <= 2 or len(letters) / len(parts) >= _SHORTEST_AVERAGE_PART
