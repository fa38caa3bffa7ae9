"""The marks that stand in for text which the model was not shown. They must never reach a user's file."""

import re

PLACEHOLDER = re.compile(r"\[REDACTED(?::[\w-]+)?\]|\[moved to artifact [0-9a-f]+\]")


def redacted(kind: str) -> str:
    """Return the mark that replaces a secret of this kind."""
    return f"[REDACTED:{kind}]"


def moved(artifact_id: str) -> str:
    """Return the mark that replaces text which is now in an artifact."""
    return f"[moved to artifact {artifact_id}]"
