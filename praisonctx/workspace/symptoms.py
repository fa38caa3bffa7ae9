"""Finding the refusals that we do not hear of as they happen, from a command's text and its errors."""

import os
import re
import sys

from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.confinement import Sandbox
from praisonctx.workspace.refusals import Refusals

_PATH_IN_TEXT = re.compile(r"(?<![\w./-])(~|\$HOME|\$\{HOME\}|)(/[\w.@+/-]+)")
_MOST_PATHS_LOOKED_UP = 50
_LACKED_CREDENTIALS = r"could not read (?:Username|Password)|Permission denied \(publickey|failed to sign the data"
_READ_ONLY = r"Operation not permitted" if sys.platform == "darwin" else r"(?i)read-only file system|EROFS"


def find_refusals(sandbox: Sandbox, command: str, errors: str, was_watched: bool, refusals: Refusals) -> None:
    """Add them to `refusals`. `errors` is the output of a command that has failed, and else is empty."""
    named = _PATH_IN_TEXT.findall(f"{command}\n{errors}")
    for home, rest in list(dict.fromkeys(named))[:_MOST_PATHS_LOOKED_UP]:
        path = os.path.realpath(os.path.expanduser("~") + rest if home else rest)
        if not rest.startswith("/proc/") and sandbox.hides(path):
            refusals.add(f"to show {path}", only_if_failed=path.startswith(f"{TMP}/") and not home)
    if re.search(_LACKED_CREDENTIALS, errors):
        refusals.add("the use of the user's credentials")
    if not was_watched and re.search(_READ_ONLY, errors):
        refusals.add("a write to a read-only place, which .git is unless the command line names git")
