"""Judging by a name whether the value that it labels is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache

# The words that make a scan look at a name, and the patterns in which each ends a word of that name.
PASSWORD_WORDS = (b"pass", b"pw", b"psw", b"psk", b"senha")
KEY_WORDS = (b"key", b"token", b"secret", b"cred", b"auth", b"pat", b"salt", b"pepper", b"bearer", b"jwt", b"session")
_REST_OF_NAME = r"[\w.-]{0,30}"
PASSWORD_NAME = (  # the log of a test suite, with PASS or PASSED on each line, must not set this off
    r"(?:(?i:password|passwd|passphrase|passcode|passwort|senha|pswd?|pwd?|psk)|[Pp]ass|[A-Z_.-]PASS)"
    rf"(?:[A-Z\d_.-]{_REST_OF_NAME})?"
)
KEY_NAME = (
    r'(?:(?i:token|secrets?|cred(?:ential)?s?|auth|[_."-]pat|salt|pepper|bearer|jwt'
    r"|(?:api ?|[_.-]|secret |access )keys?)"
    rf"|[a-z]Keys?|[A-Z]KEYS?|[a-z]key)(?:[A-Z\d_.-]{_REST_OF_NAME})?"
)
VAGUE_NAME = r"(?i:key\d?|session(?:[_-]?id)?)"

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_PASSWORD = r"[a-z]*(?:pass(?:word|wd|phrase|code)?|pswd?|pwd|psk)|(?:db|root|admin|user|bind|new|old)?pw"
_PASSWORD_ABROAD = ("passwort", "senha")  # mostly in translations
# People often choose these themselves.
_CHOSEN_KEY = r"(?:jwt|session|cookie|app|client|api|signing|webhook|shared|auth|token) ?secret|secret ?key"
_OTHER_PASS = (
    r"(?:by|com|encom|sur|tres|over|under|low|high|band|all|sub|multi|ask|get|use|one|two|first|second|last|next|current"
    r"|render|compute|single|per|will|should|must|proxy|fastcgi|uwsgi|grpc|to|not|no|did|can) ?pass|oldpwd|getpwd"
    r"|(?:no|update|generate|change|reset|has|is|show|require|allow|ask|check|verify|validate|forgot|usable)"
    r" ?password"
)
_KEY = r"[a-z]*(?:secrets?|token|cred(?:ential)?s?)|pepper|pat|bearer|jwt|(?:api|basic|proxy|http|master)?auth"
_KINDS_OF_KEY = (
    r"api|access|secret|private|priv|account|app|application|client|consumer|auth|encryption|encrypt|decryption"
    r"|signing|sign|master|license|licence|service|subscription|shared|session|admin|webhook|hmac|aes|jwt|deploy"
    r"|server|write|integration|developer|instrumentation|validation|preshared|crypto|cipher|ingest|sdk"
)
_VAGUE = r"[a-z]*keys?|session|sessionid|salt"

# The tokens of paging, of requests, of parsers and of language models, and keys that are public or only index.
_HARMLESS = (
    r"\b(?:page|next|prev|previous|continuation|pagination|paging|sync|idempotency|request|change|cancel[a-z]*"
    r"|[bes]os|eot|pad|unk|sep|cls|mask|start|end|stop|per|public key|resume|forward|backward|task|lock|special"
    r"|skip|progress|image|audio|video|lex|lexer|expected|unexpected|first|last) ?token"
    r"|\b(?:pub|public|publishable|site|cache|gpg|pgp|partition|sort|primary|foreign|idempotency|object|row|hash"
    r"|range|routing|shard|lookup|index|map|group|project|issue|message|translation|host|verify|verifying|meta"
    r"|web ?socket|ws|md|sha|dedup|event|tag|node|s3|file|query|state|item|unique|resource|storage path) ?key"
)
# A name that ends in one of these, or has one after the secret's word, labels a fact about a secret.
_FACTS = frozenset(
    """id ids url uri urls endpoint host hash hashed hasher hashers validators sha md digest checksum fingerprint
    thumbprint arn file files filename filepath path dir directory location name names type types kind class length
    len size bits min max count limit field fields column attribute attr label title text hint help placeholder
    header headers param parameter prefix suffix regex regexp re pattern format template ttl expiry expires
    expiration lifetime age timeout time date at error errors err message msg policy rule rules strength version ref
    reference env var variable envvar option options opt flag mode method algorithm alg scheme strategy provider
    backend manager store source status state enabled required prompt input reset changed invalid mismatch failed
    incorrect expired missing chars characters alphabet charset description command cmd helper callback handler
    selector index offset usage oid guid iv nonce address public pub user username login email account issuer
    audience scope scopes region domain client change uuid yml yaml json toml txt py js ts tsx go rb rs java html md
    sh""".split()
)
_PLAIN_SUFFIXES = frozenset("equals value val str string data base b hex plain confirmation".split())
_LONGEST_NAME = 100


class Label(Enum):
    """What a name says of its value. The less it says, the more random the value must be."""

    PASSWORD = auto()  # which a person may have chosen
    KEY = auto()
    QUALIFIED_PASSWORD = auto()  # other words follow, as in DB_PASSWORD_READ_ONLY
    QUALIFIED_KEY = auto()  # as in API_TOKEN_FOR_CI or STRIPE_KEY
    VAGUE = auto()  # such as `key` alone


@lru_cache(maxsize=4096)
def label_of(name: bytes) -> Label | None:
    """Return what the name says of its value, or None if that is no secret."""
    if name in (b"ClientToken", b"clientToken") or len(name) > _LONGEST_NAME:  # these two mark a request to AWS
        return None
    words = [word.lower() for word in re.findall(_WORD, name.decode("latin-1"))]
    for at in reversed(range(len(words))):
        suffix = set(words[at + 1 :]) - _PLAIN_SUFFIXES
        if suffix & _FACTS:
            break
        phrase = " ".join(words[: at + 1])
        if re.search(f"(?:{_HARMLESS})s?$", phrase):
            break
        if label := _label_of_ending(phrase, is_qualified=bool(suffix)):
            return label
    return None


def is_secret_name(name: str) -> bool:
    """Return whether an environment variable of this name may hold a secret."""
    if name == "PWD":
        return False
    return label_of(name.encode(errors="replace")) not in (None, Label.VAGUE) or name.endswith("_DSN")


def _label_of_ending(phrase: str, is_qualified: bool) -> Label | None:
    before, _, word = phrase.rpartition(" ")
    if re.fullmatch(_PASSWORD, word) and not re.search(rf"\b(?:{_OTHER_PASS})$", phrase):
        if not is_qualified:  # alone, the short forms have other meanings
            return Label.QUALIFIED_PASSWORD if phrase in ("pass", "pw") else Label.PASSWORD
        return Label.QUALIFIED_PASSWORD if word != "pass" or before else Label.VAGUE
    if word in _PASSWORD_ABROAD:
        return Label.QUALIFIED_PASSWORD
    if not is_qualified and re.search(f"(?:{_CHOSEN_KEY})$", phrase):
        return Label.PASSWORD
    if re.fullmatch(_KEY, word) or re.search(rf"(?:{_KINDS_OF_KEY}) ?keys?$", phrase):
        return Label.QUALIFIED_KEY if is_qualified else Label.KEY
    if re.fullmatch(_VAGUE, word):
        names_a_vendor = before and word in ("key", "salt") and not is_qualified
        return Label.QUALIFIED_KEY if names_a_vendor else Label.VAGUE
    return None
