"""Reading git's settings, and telling which of them can never make git run a program."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from praisonctx.workspace.git import ask_git

# git adds keys that name programs in most releases, so this lists the harmless ones. A star is any name.
_HARMLESS = {
    "core": (
        "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol "
        "safecrlf sparsecheckout sparsecheckoutcone quotepath sharedrepository untrackedcache whitespace abbrev "
        "longpaths compression commitgraph"
    ),
    "extensions": "objectformat refstorage worktreeconfig relativeworktrees",
    "branch": "sort autosetupmerge autosetuprebase",
    "branch.*": "remote merge rebase description pushremote",
    "remote": "pushdefault",
    "remote.*": "fetch push tagopt prune mirror promisor partialclonefilter followremotehead",
    "submodule": "active recurse",
    "submodule.*": "active branch ignore shallow",
    "user": "name email useconfigonly",
    "author": "name email",
    "committer": "name email",
    "commit": "gpgsign verbose cleanup",
    "tag": "gpgsign sort",
    "init": "defaultbranch",
    "pull": "rebase ff",
    "push": "default autosetupremote followtags",
    "fetch": "prune prunetags",
    "merge": "ff conflictstyle autostash",
    "rebase": "autostash autosquash updaterefs",
    "diff": "algorithm renames renamelimit",
    "gc": "auto autodetach",
    "maintenance": "auto",
    "index": "sparse version",
    "receive": "denynonfastforwards",
    "lfs": "repositoryformatversion",
    "lfs.*": "access locksverify",
}
_HARMLESS_SECTIONS = ("advice", "color", "rerere", "status")
_URL_KEYS = ("remote.*.url", "remote.*.pushurl", "submodule.*.url")
_NAMES_A_HELPER = re.compile(r"-|[\w+.-]*::|(?!(?:https?|ssh|git|file)://)[\w+.-]+://")
_NAMES_A_PLACE = re.compile(rb"(?i)include|hookspath|worktree|templatedir|proxy")


class Setting(NamedTuple):
    key: str
    value: str

    @property
    def general_key(self) -> str:
        """Return the key with a star for its subsection, as in `remote.*.url`."""
        section, *middle, name = self.key.split(".")
        return f"{section}.*.{name}" if middle else self.key


@lru_cache(maxsize=256)
def parse(content: bytes) -> tuple[Setting, ...] | None:
    """Return a file's own settings as git reads them, or None if it cannot."""
    if not content:
        return ()
    listing = ask_git(Path("/"), "config", "--file", "-", "--no-includes", "--list", "-z", input=content)
    if listing is None:
        return None
    entries = (entry.partition("\n") for entry in os.fsdecode(listing).split("\0")[:-1])
    return tuple(Setting(key, value) for key, _, value in entries if "." in key)


def places_named_in(content: bytes) -> tuple[Setting, ...]:
    """Return the settings of a file that may name other places. Most files name none, and need no call of git."""
    return (parse(content) or ()) if _NAMES_A_PLACE.search(content) else ()


def harmful_changes(old: bytes, new: bytes, is_safe_work_tree: Callable[[str], bool]) -> list[str]:
    """Return the keys that differ between two versions of a file, and that could make git run a program."""
    before, after = parse(old), parse(new)
    if after is None:
        return ["a line that git cannot read"]
    risky_before = [setting for setting in before or () if not is_harmless(setting, is_safe_work_tree)]
    risky_after = [setting for setting in after if not is_harmless(setting, is_safe_work_tree)]
    if risky_before == risky_after:
        return []
    differing = set(risky_before) ^ set(risky_after) or set(risky_after)  # else their order has changed
    return sorted({setting.key for setting in differing})


def is_harmless(setting: Setting, is_safe_work_tree: Callable[[str], bool]) -> bool:
    key = setting.general_key
    if key in _URL_KEYS or key in ("branch.*.remote", "branch.*.pushremote", "remote.pushdefault"):
        return not _NAMES_A_HELPER.match(setting.value)
    if key == "submodule.*.update":
        return not setting.value.startswith("!")
    if key == "core.worktree":
        return is_safe_work_tree(setting.value)
    group, _, name = key.rpartition(".")
    return group.partition(".")[0] in _HARMLESS_SECTIONS or name in _HARMLESS.get(group, "").split()


def as_text(settings: list[Setting]) -> bytes:
    """Return a file with just these settings."""
    lines = []
    for key, value in settings:
        group, _, name = key.rpartition(".")
        section, dot, subsection = group.partition(".")
        lines.append(f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]")
        lines.append(f"\t{name} = {_quoted(value)}" if value else f"\t{name}")
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
