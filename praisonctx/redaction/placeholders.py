"""The marks that stand in for text which the model was not shown."""

import re

from praisonctx.redaction.disguises import is_wide

TAG_BYTES = 4  # of a secret's keyed hash, which tell it from other secrets

SECRET = re.compile(rf"\[REDACTED:[a-z-]+-(?P<tag>[0-9a-f]{{{2 * TAG_BYTES}}})\]")
LOOK_ALIKE = re.compile(r"\[REDACTED(?::[\w:-]+)?\]")  # any of ours, and what a person would write
MOVED = re.compile(r"\[moved to artifact [0-9a-f]+\]")


def redacted(kind: str, tag: str) -> str:
    """Return the mark that replaces a secret of this kind."""
    return f"[REDACTED:{kind}-{tag}]"


def untagged(kind: str) -> str:
    """Return the mark for a secret that is hidden in bulk, and is not told from the others."""
    return f"[REDACTED:{kind}]"


def of_length(mark: bytes, secret: bytes) -> bytes:
    """Return as much of a mark as fits exactly in place of a secret, for content whose offsets must not move."""
    if is_wide(secret):
        wide = bytearray(len(secret))
        wide[::2] = _padded(mark, len(wide[::2]))
        return bytes(wide)
    return _padded(mark, len(secret))


def _padded(mark: bytes, length: int) -> bytes:
    for choice in (mark, b"[REDACTED]"):
        if len(choice) <= length:
            return choice.ljust(length, b"*")
    return b"*" * length


def moved(artifact_id: str) -> str:
    """Return the mark that replaces text which is now in an artifact."""
    return f"[moved to artifact {artifact_id}]"
