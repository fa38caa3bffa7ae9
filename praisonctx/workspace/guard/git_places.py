"""The files from which git learns what programs to run."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from praisonctx.workspace.git_folders import GIT, common_folder_of, content_of, git_folder_of, is_git_folder
from praisonctx.workspace.guard.git_settings import RUN_UNASKED, Setting, places_named_in
from praisonctx.workspace.path_text import is_within

HOOKS = frozenset(
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update "
    "reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman "
    "post-index-change p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit".split()
)
SAMPLE = ".sample"
GENERATED_BY_HUSKY = "_"  # a folder of hooks, each of which runs the script of its name in the folder above
_MOST_IN_A_HOOKS_FOLDER = 1000

# A `pointer` is a .git that is a file or a symlink. A `fixed` file is a program, or holds included settings.
Role = Literal["pointer", "commondir", "settings", "fixed", "todo", "strategy", "hooks"]


class Place(NamedTuple):
    """A file, or a folder of hooks, which need not exist. `owner` is the git folder or the pointer that it is for."""

    path: str
    role: Role
    owner: str

    @property
    def is_in_work_tree(self) -> bool:
        return f"/{GIT}/" not in self.path and not (self.owner and is_within(self.path, self.owner))


def places_of(folder: str, users_settings: list[Setting]) -> Iterator[Place]:
    """Yield a repository's places. Each is read only after it has been yielded, so the caller can mend it first."""
    dot_git = f"{folder}/{GIT}"
    if os.path.lexists(dot_git):
        if os.path.islink(dot_git) or not os.path.isdir(dot_git):
            yield Place(dot_git, "pointer", dot_git)
        if is_git_folder(git_folder := git_folder_of(folder)):
            yield from _places_in(git_folder, folder, dot_git, users_settings)
    if is_git_folder(folder):
        yield from _places_in(folder, folder, folder, users_settings)


def _places_in(git_folder: str, work_tree: str, owner: str, users_settings: list[Setting]) -> Iterator[Place]:
    yield Place(f"{git_folder}/commondir", "commondir", git_folder)
    common = common_folder_of(git_folder)
    settings = list(users_settings)
    for holder, name in ((common, "config"), (git_folder, "config.worktree")):
        yield from _settings_files(Place(f"{holder}/{name}", "settings", holder), settings)
    yield Place(f"{git_folder}/rebase-merge/git-rebase-todo", "todo", git_folder)
    for name in ("rebase-merge/strategy", "sequencer/opts"):
        yield Place(f"{git_folder}/{name}", "strategy", git_folder)

    yield from _hooks(f"{common}/hooks", common, work_tree)
    work_trees = [work_tree, *(os.path.join(git_folder, value) for key, value in settings if key == "core.worktree")]
    for setting in settings:
        if setting.key == "core.hookspath" and setting.value:
            for top in work_trees:
                yield from _hooks(os.path.join(top, os.path.expanduser(setting.value)), owner, work_tree)
        elif setting.general_key in RUN_UNASKED:
            for word in setting.value.split():
                path = os.path.realpath(os.path.join(work_tree, word.strip("\"'")))
                if os.path.isfile(path) or ("/" in word and not os.path.exists(path)):
                    yield Place(path, "fixed", owner)


def _settings_files(place: Place, found: list[Setting], depth: int = 10) -> Iterator[Place]:
    """Yield a file of settings and those that it includes on any condition, and add what they say to `found`."""
    yield place
    if os.path.islink(place.path):
        yield place._replace(path=os.path.realpath(place.path))
    for setting in places_named_in(content_of(place.path)):
        found.append(setting)
        if setting.general_key in ("include.path", "includeif.*.path") and depth:
            path = os.path.join(os.path.dirname(place.path), os.path.expanduser(setting.value))
            yield from _settings_files(Place(_in_real_folder(path), "fixed", place.owner), found, depth - 1)


def users_places(found: list[Setting]) -> Iterator[Place]:
    """Yield the user's own files of settings and templates of hooks, and add what the settings say to `found`."""
    home = os.path.expanduser("~")
    config_home = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    named = [os.environ.get(name) for name in ("GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL")]
    for path in ("/etc/gitconfig", f"{config_home}/git/config", f"{home}/.gitconfig", *filter(None, named)):
        yield from _settings_files(Place(_in_real_folder(path), "fixed", ""), found)
    templates = [value for key, value in found if key == "init.templatedir"]
    for template in filter(None, [*templates, os.environ.get("GIT_TEMPLATE_DIR")]):
        yield Place(os.path.realpath(f"{os.path.expanduser(template)}/hooks"), "hooks", "")


def _hooks(folder: str, owner: str, work_tree: str) -> Iterator[Place]:
    if os.path.islink(folder):
        yield Place(_in_real_folder(folder), "fixed", owner)
    folder = os.path.realpath(folder)
    if os.path.basename(folder) == GENERATED_BY_HUSKY:
        folder = os.path.dirname(folder)
    if f"{work_tree}/".startswith(os.path.join(folder, "")):  # it holds far more than hooks
        places = [Place(f"{folder}/{name}", "fixed", owner) for name in HOOKS]
    else:
        places = [Place(folder, "hooks", owner)]
    for place in places:
        yield place
        for path, found in files_of(place).items():
            if stat.S_ISLNK(found.st_mode):
                yield Place(os.path.realpath(path), "fixed", owner)


def files_of(place: Place) -> dict[str, os.stat_result]:
    """Return the files and symlinks that are at a place now."""
    found = {}
    for path in islice(_paths_at(place), _MOST_IN_A_HOOKS_FOLDER):
        with suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                found[path] = status
    return found


def _paths_at(place: Place) -> Iterator[str]:
    yield place.path
    if place.role == "hooks" and not os.path.islink(place.path):
        for folder, folders, files in os.walk(place.path):
            names = sorted(folders + files, key=lambda name: name not in HOOKS)
            yield from (f"{folder}/{name}" for name in names if not name.endswith(SAMPLE))


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(folder), name)
