"""Seeded samples of secrets, to measure how many redaction finds.

The samples are model-written, without sight of the rules. Token types and syntaxes go alternately to a tuning half
and a held-out half, which share none; contexts, names and kinds of value are common to both. Every secret is made at
run time from random characters or words. A secret that survives in part has still leaked.
"""

import random
import re
from functools import partial
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from tests.benchmarks import secret_syntaxes
from tests.benchmarks.secret_forms import ALNUM, TOKENS, encode, fill, form_sample

HALVES = ("tuning", "held-out")
PER_TOKEN_TYPE = 6
PER_SYNTAX = 12


class Sample(NamedTuple):
    group: str  # "form" or "named"
    label: str  # the vendor and token type, or the syntax
    text: str  # one or a few lines as they would appear in a file or in output
    secret: str  # the part of `text` that must not survive


def samples(half: str, seed: int = 0) -> list[Sample]:
    """The samples of one half, "tuning" or "held-out"."""
    if half not in HALVES:
        raise ValueError(f"half must be one of {HALVES}, not {half!r}")
    share = slice(HALVES.index(half), None, 2)
    found = []
    for label, maker in list(TOKENS.items())[share]:
        rng = random.Random(f"{seed} {label}")
        found += [Sample("form", label, *form_sample(maker, rng)) for _ in range(PER_TOKEN_TYPE)]
    for syntaxes, place in PLACES:
        for label, template in list(syntaxes.items())[share]:
            rng = random.Random(f"{seed} {label}")
            found += [Sample("named", label, *named_sample(template, place, rng)) for _ in range(PER_SYNTAX)]
    return found


def weighted(weights, rng):
    return rng.choices(list(weights), list(weights.values()))[0]


# Names: what the secret is, with its weight, and whose it is.
NOUNS = {
    "password": {"password": 66, "pass": 12, "passwd": 7, "pwd": 7, "passphrase": 3, "pw": 3, "secret": 2},
    "key": {
        "api_key": 24,
        "token": 11,
        "secret": 10,
        "secret_key": 9,
        "client_secret": 8,
        "access_token": 6,
        "auth_token": 4,
        "api_token": 4,
        "apikey": 4,
        "api_secret": 3,
        "access_key": 2,
        "secret_access_key": 2,
        "private_key": 2,
        "refresh_token": 2,
        "encryption_key": 2,
        "signing_key": 1,
        "app_key": 1,
        "master_key": 1,
        "license_key": 1,
        "subscription_key": 1,
        "auth_key": 1,
        "secret_key_base": 1,
        "credential": 1,
        "pat": 1,
    },
}
OWNERS = {
    "password": "db database mysql_root postgres pg redis smtp mail admin root user ldap_bind keystore ftp proxy "
    "rabbitmq mongo wifi grafana_admin sa vpn".split(),
    "key": "aws azure_openai mistral cohere datadog algolia twilio cloudflare okta auth0 zendesk pagerduty jwt "
    "session webhook oauth app internal service bot s3 weather_service".split(),
}
VENDOR_KEYS = "mistral_key deepl_key algolia_admin_key azure_speech_key hmac_key aes_key jwt_key storage_key".split()
SUFFIXES = "prod dev staging 2 v2 old value".split()


def name_words(kind, rng):
    if kind == "key" and rng.random() < 0.05:
        return rng.choice(VENDOR_KEYS).split("_")
    parts = [weighted(NOUNS[kind], rng)]
    if rng.random() < 0.62:
        parts.insert(0, rng.choice(OWNERS[kind]))
    if rng.random() < 0.08:
        parts.append(rng.choice(SUFFIXES))
    return "_".join(parts).split("_")


def name_styles(words):
    capitalized = [word.capitalize() for word in words]
    return {
        "UPPER": "_".join(words).upper(),
        "snake": "_".join(words),
        "camel": "".join([words[0], *capitalized[1:]]),
        "Pascal": "".join(capitalized),
        "kebab": "-".join(words),
        "dotted": ".".join(words),
    }


# Values: how each is made, with its weight.
WORDS = (
    "amber autumn badger banana berlin biscuit castle cobalt coffee copper dragon falcon garden ginger guitar harbor "
    "jasper lantern lemon maple marble meadow monkey mountain ocean orange otter pepper phoenix pickle purple rabbit "
    "river rocket silver summer sunshine thunder tiger velvet walnut welcome winter yellow"
).split()
SYMBOLS = "!#$%&()*+,-./:;<=>?@[]^_{|}~"


def shaped(shape, sizes, rng):
    return fill(shape.format(rng.choice(sizes)), rng)


def generated(sizes, rng):
    return "".join(rng.choices(ALNUM + rng.choice([SYMBOLS, "!@#$%^&*", "!@*_-."]), k=rng.choice(sizes)))


def chosen(patterns, rng):
    """What a person might think up."""
    a, b, c, d = rng.sample(WORDS, 4)
    return rng.choice(patterns).format(
        a=a,
        b=b,
        c=c,
        d=d,
        A=a.capitalize(),
        B=b.capitalize(),
        leet=a.capitalize().translate(str.maketrans("aeios", "@310$")),
        number=rng.choice([123, rng.randrange(1, 100), rng.randrange(100, 10_000)]),
        year=rng.randrange(1975, 2027),
        mark=rng.choice("!!!@#$*?"),
    )


VALUES = {
    "password": {
        partial(chosen, ["{a}{number}", "{A}{year}", "{A}{B}{number}", "{a}_{b}{number}"]): 20,
        partial(chosen, ["{A}{year}{mark}", "{A}@{number}", "{A}{mark}{B}{number}", "{leet}{number}{mark}"]): 22,
        partial(chosen, ["{a}{b}", "{a}-{b}-{c}", "{a}_{b}", "{A}.{B}.{number}"]): 8,
        partial(chosen, ["{A}({year})", "{a}[{number}]{B}", "{{{A}}}{number}{mark}", "{A}<{number}>"]): 3,
        partial(chosen, ["{a} {b} {c} {d}", "{A} {b} {number}{mark}"]): 4,
        partial(shaped, "<digit:{}>", [6, 8, 10]): 2,
        partial(shaped, "<alnum:{}>", [6, 8, 10, 12, 16, 16, 20, 24, 32]): 18,
        partial(generated, [8, 12, 16, 16, 20, 24, 32, 64]): 16,
        partial(shaped, "<hex:{}>", [16, 32, 48]): 3,
        partial(shaped, "<bytes:{}>", [12, 18, 32]): 4,
    },
    "key": {
        partial(shaped, "<hex:{}>", [16, 20, 32, 32, 32, 40, 40, 64, 64, 128]): 29,
        partial(shaped, "<HEX:{}>", [32, 64]): 3,
        partial(shaped, "<alnum:{}>", [12, 16, 20, 24, 32, 32, 40, 48, 64]): 23,
        partial(shaped, "<lower:{}>", [20, 25, 32]): 4,
        partial(shaped, "<upper:{}>", [16, 20, 32]): 2,
        partial(shaped, "<url:{}>", [22, 40, 43, 64, 86]): 10,
        partial(shaped, "<bytes:{}>", [16, 24, 30, 32, 32, 64]): 12,
        partial(shaped, "<bytes:{}>", [256, 700, 1500]): 2,
        partial(fill, "<uuid>"): 9,
        partial(generated, [32, 40, 50]): 3,
        partial(chosen, ["{a}-{b}-{c}-{year}", "{A}{B}{number}{mark}"]): 3,
    },
}


class Place(NamedTuple):
    fits: str  # a pattern for the values that can stand there
    write: object = str  # how a value is written there


PLACES = [
    (secret_syntaxes.QUOTED, Place(".+")),
    (secret_syntaxes.LINE, Place(".+")),
    (secret_syntaxes.BARE, Place(r"\w[\w!#%*+,./:=?@^~-]*")),
    (secret_syntaxes.URL, Place(".+", partial(quote, safe="!*"))),
    (secret_syntaxes.XML, Place(".+", escape)),
    (secret_syntaxes.BASE64, Place(".+", lambda value: encode(value.encode()))),
    (secret_syntaxes.BASIC, Place(".+", lambda value: encode(f"deploy:{value}".encode()))),
]


def named_sample(template, place, rng):
    """A template filled in with a name and a value, and the value as it is written there."""
    slot = re.search("«(password|key|value)»", template)[1]
    kind = rng.choice(["password", "key"]) if slot == "value" else slot
    value = ""
    while not re.fullmatch(place.fits, value):
        value = weighted(VALUES[kind], rng)(rng)
    marks = {**name_styles(name_words(kind, rng)), slot: place.write(value)}
    return re.sub(r"«(\w+)»", lambda match: marks[match[1]], template), marks[slot]
