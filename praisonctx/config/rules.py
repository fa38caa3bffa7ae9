"""How an allow or deny rule is written: `KIND:PATTERN`, or a pattern alone for commands."""

import re
from typing import Literal, get_args

Kind = Literal["command", "sandboxed", "edit", "read", "fetch", "tool", "net"]
KINDS: tuple[Kind, ...] = get_args(Kind)
COMMAND_KINDS: tuple[Kind, ...] = ("command", "sandboxed")

_HOST_AND_PORT = (
    r"(?:\w+://)?"  # a pasted address is taken for its host
    r"(?:[^\s/:@,]+|\[\S+\])(?::(?P<port>[\d*]+))?"
    r"(?:/\*?)?"
)
_BARE_IPV6 = r"[\da-fA-F]*(?::[\da-fA-F.]*){2,}"
_HIGHEST_PORT = 65535


def with_kind(rule: str) -> str:
    """Return the rule with `command:` in front, unless it names a kind already."""
    prefix = rule.partition(":")[0]
    return rule if prefix in KINDS else f"command:{rule}"


def mistake_in(rule: str) -> str:
    """Return why the rule cannot be what its writer meant, or an empty string if it can."""
    kind, _, pattern = with_kind(rule.strip()).partition(":")
    pattern = pattern.strip()
    if not pattern:
        return "its pattern is empty"
    if "\0" in pattern:
        return "it holds a NUL character"
    looks_like_a_kind = re.match(r"\w+[:(]", rule.strip())  # `raed:x`, or another tool's `Read(x)`
    if looks_like_a_kind and not rule.strip().startswith(f"{kind}:"):
        return f"a rule is a command, or KIND:PATTERN with one of the kinds {', '.join(KINDS)}"
    if kind in ("net", "fetch") and not _names_a_host(pattern):
        return f"{kind}: takes HOST or HOST:PORT"
    return ""


def _names_a_host(pattern: str) -> bool:
    found = re.fullmatch(_HOST_AND_PORT, pattern)
    if not found:
        return bool(re.fullmatch(_BARE_IPV6, pattern))
    port = found["port"] or "*"
    return "*" in port or 0 < int(port) <= _HIGHEST_PORT
