"""The files that a prompt names as `@path`."""

import os
import re
from pathlib import Path

from praisonctx import Attachment

_MENTION = r"""(?<![\w@])@(?:"([^"\n]+)"|((?:\\ |[^\s"])+))"""  # @"quoted path", or @path with `\ ` for a space
_CLOSING_PUNCTUATION = ".,;:!?)'"


def mentioned_files(text: str, workspace: Path) -> list[Attachment]:
    """Return the `@path`s that exist, each once. Others, such as decorators, stay words."""
    if "@" not in text:
        return []
    found: list[Attachment] = []
    for quoted, bare in re.findall(_MENTION, text):
        spellings = [quoted] if quoted else [bare.replace("\\ ", " "), bare.rstrip(_CLOSING_PUNCTUATION)]
        for path in spellings:
            if path and os.path.exists(workspace / os.path.expanduser(path)):
                found.append(path)
                break
    return list(dict.fromkeys(found))
