"""Reading git's settings, and telling which of them can never make git run a program."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from praisonctx.workspace.git import ask_git

# git adds keys that name programs in most releases, so this lists the harmless ones. A star is any name.
_HARMLESS = {
    "core": (
        "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol "
        "safecrlf sparsecheckout sparsecheckoutcone quotepath sharedrepository untrackedcache whitespace abbrev "
        "longpaths compression commitgraph excludesfile commentchar"
    ),
    "extensions": "objectformat refstorage worktreeconfig relativeworktrees",
    "branch": "sort autosetupmerge autosetuprebase",
    "remote": "pushdefault",
    "remote.*": "fetch push tagopt prune mirror promisor partialclonefilter followremotehead gh-resolved",
    "submodule": "active recurse",
    "submodule.*": "active branch ignore shallow",
    "user": "name email useconfigonly",
    "author": "name email",
    "committer": "name email",
    "commit": "gpgsign verbose cleanup template",
    "tag": "gpgsign sort",
    "init": "defaultbranch",
    "pull": "rebase ff",
    "push": "default autosetupremote followtags",
    "fetch": "prune prunetags",
    "merge": "ff conflictstyle autostash",
    "rebase": "autostash autosquash updaterefs",
    "diff": "algorithm renames renamelimit noprefix mnemonicprefix context colormoved submodule",
    "gc": "auto autodetach",
    "maintenance": "auto",
    "index": "sparse version",
    "receive": "denynonfastforwards",
    "lfs": "repositoryformatversion",
    "lfs.*": "access locksverify",
}
# The programs that these name run as git merely looks at files or merges them.
RUN_UNASKED = (
    "core.fsmonitor filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command diff.*.textconv "
    "merge.*.driver"
).split()
_HARMLESS_SECTIONS = ("blame", "column", "grep", "log", "pack", "advice", "color", "rerere", "status")
_GO_WITH_THEIR_NAME = ("branch.", "remote.", "submodule.")  # when a branch, a remote or a submodule is removed
_NAME_A_REMOTE = (
    "remote.*.url remote.*.pushurl remote.pushdefault submodule.*.url branch.*.remote branch.*.pushremote"
).split()
_NAMES_A_HELPER = re.compile(r"-|[\w+.-]*::|(?!(?:https?|ssh|git|file)://)[\w+.-]+://")
_NAMES_A_PLACE = re.compile(rb"(?i)include|hookspath|worktree|templatedir|proxy|fsmonitor|\[(?:filter|diff|merge)\b")


class Setting(NamedTuple):
    key: str
    value: str

    @property
    def general_key(self) -> str:
        """Return the key with a star for its subsection, as in `remote.*.url`."""
        section, *middle, name = self.key.split(".")
        return f"{section}.*.{name}" if middle else self.key


IsSafePlace = Callable[[Setting], bool]  # for a setting that names a work tree or a remote


def parse(content: bytes) -> tuple[Setting, ...] | None:
    """Return a file's own settings as git reads them, or None if it cannot."""
    with suppress(ValueError):
        return _parse(content) if content else ()
    return None


@lru_cache(maxsize=256)
def _parse(content: bytes) -> tuple[Setting, ...]:
    listing = ask_git(Path("/"), "config", "--file", "-", "--no-includes", "--list", "-z", input=content)
    if listing is None:
        raise ValueError("git could not read it")  # which is not cached, since it may have been a passing failure
    entries = (entry.partition("\n") for entry in os.fsdecode(listing).split("\0")[:-1])
    return tuple(Setting(key, value) for key, _, value in entries if "." in key)


def places_named_in(content: bytes) -> tuple[Setting, ...]:
    """Return the settings of a file that may name other places. Most files name none, and need no call of git."""
    return (parse(content) or ()) if _NAMES_A_PLACE.search(content) else ()


def harmful_changes(old: bytes, new: bytes, is_safe_place: IsSafePlace) -> list[str]:
    """Return the keys that differ between two versions of a file, and that could make git run a program."""
    before, after = parse(old) or (), parse(new)
    if after is None:
        return ["a line that git cannot read"]
    staying = [setting for setting in before if setting in after or not setting.key.startswith(_GO_WITH_THEIR_NAME)]
    risky_before = [setting for setting in staying if not is_harmless(setting, is_safe_place)]
    risky_after = [setting for setting in after if not is_harmless(setting, is_safe_place)]
    if risky_before == risky_after:
        return []
    differing = set(risky_before) ^ set(risky_after) or set(risky_after)  # else their order has changed
    return sorted({setting.key for setting in differing})


def is_harmless(setting: Setting, is_safe_place: IsSafePlace) -> bool:
    key = setting.general_key
    if key in _NAME_A_REMOTE:
        return not _NAMES_A_HELPER.match(setting.value) and is_safe_place(setting)
    if key == "core.worktree":
        return is_safe_place(setting)
    if key == "submodule.*.update":
        return not setting.value.startswith("!")
    group, _, name = key.rpartition(".")
    if group == "branch.*":  # editors keep their own notes there
        return name != "mergeoptions"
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
