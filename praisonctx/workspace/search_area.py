"""Which files a search covers, as runs of `git grep`.

One run covers nearly all. It misses the tracked files that an ignore rule also matches, and what lies behind a link,
so those get runs of their own.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path, PurePath
from typing import NamedTuple

from praisonctx.errors import ToolError
from praisonctx.workspace.git import ask_git, in_repository, start_git
from praisonctx.workspace.undo.names import GIT, REBUILDABLE
from praisonctx.workspace.workspace import Workspace

GREP = ["grep", "--no-index", "--no-color", "--no-column", "--no-full-name", "--no-textconv"]
# No file holds a random string, so this lists them all. Unlike ls-files, it enters nested repositories and also works
# outside any repository.
LIST_FILES = [*GREP, "--files-without-match", "--fixed-strings", "-e", os.urandom(16).hex()]

_MOST_GLOB_CHOICES = 20  # in one pair of braces
_PATHS_IN_ONE_RUN = 500
_MOST_LINKS = 50
_MOST_ENTRIES_WALKED = 20_000  # outside any repository, in search of links
_LINK_OR_SUBMODULE = rb"\x001[26]0000 [0-9a-f]+ \d\t([^\0]+)"  # as `ls-files --stage` lists one
_WILDCARD = r"[*?\[{]"


class Scope(NamedTuple):
    """One run of git, in `folder`. If a `link` leads there, it goes before each path in the results."""

    folder: Path
    pathspecs: list[str]
    obeys_ignore_rules: bool = True
    link: str = ""


class Area:
    """The files under `path` that match a glob at any depth. The results' paths are relative to `folder`."""

    def __init__(self, workspace: Workspace, path: str, glob: str) -> None:
        self._workspace = workspace
        globs = [each for word in _words_of(glob) for each in _expanded(word)]
        self._excluded = [each[1:].removeprefix(f"{workspace.root}/") for each in globs if each.startswith("!")]
        self._included = [each for each in globs if not each.startswith("!")]
        self._depth = "**/"
        if start := self._start_outside(path):
            self._included = [each.removeprefix(start) for each in self._included]
            path, self._depth = os.path.join(path, os.path.expanduser(start)), ""
        self._place = workspace.readable(path)
        if not self._place.exists():
            raise ToolError(f"There is no file or folder {path}.")
        if self._place.is_relative_to(workspace.root):
            self.folder = workspace.root
        else:
            self.folder = self._place if self._place.is_dir() else self._place.parent
        self._name = os.path.relpath(self._place, self.folder)
        self._included += [each.removeprefix(f"{self._name}/") for each in self._included]  # it may repeat the path

    @property
    def main_scope(self) -> Scope:
        return Scope(self.folder, [*self._pathspecs(), *self._hidden_below(self._place, self.folder)])

    def other_scopes(self) -> list[Scope]:
        """Return the runs for what the main one misses."""
        if not self._place.is_dir():
            return []
        tracked: list[Path] = []
        links: list[Path] = []
        self._gather(self._place, links, tracked)
        names = [os.path.relpath(path, self.folder) for path in tracked]
        wanted = [f":(literal){name}" for name in names if self.glob_matches(name)]
        hidden = self._hidden_below(self._place, self.folder)
        scopes = [
            Scope(self.folder, [*batch, *hidden], obeys_ignore_rules=False)
            for batch in batched(wanted, _PATHS_IN_ONE_RUN, strict=False)
        ]
        return scopes + list(self._linked_scopes(links))[:_MOST_LINKS]

    def is_ignored(self) -> bool:
        """Return whether git's ignore rules leave no file at the place that was named."""
        if self._place == self.folder:
            return False
        with start_git(self.folder, *LIST_FILES, "--exclude-standard", "--", f":(literal){self._name}") as git:
            assert git.stdout
            is_empty = not git.stdout.read(1)
            git.kill()
        return is_empty

    def glob_matches(self, name: str) -> bool:
        def matches(globs: list[str]) -> bool:
            return any(map(PurePath(name).full_match, globs))

        is_included = not self._included or matches(self._spelled_out(self._included, self._depth))
        return is_included and not matches(self._exclusions())

    def _start_outside(self, path: str) -> str:
        """Return the folder that the globs start with, if it is absolute, above `path` or behind a link."""
        folders = {re.split(_WILDCARD, each)[0].rpartition("/")[0] + "/" for each in self._included}
        start = min(folders, key=len, default="")
        if not start or not all(each.startswith(start) for each in self._included):
            return ""
        if start.startswith(("/", "~/")):  # or else the model means the top of the workspace
            return start if start != "/" and self._workspace.locate(start).is_dir() else ""
        plain = self._workspace.locate(path) / start
        return start if self._workspace.locate(str(plain)) != plain else ""

    def _pathspecs(self) -> list[str]:
        whole = [f":(literal){self._name}"]
        if not self._place.is_dir():
            return whole
        included = [f":(glob){each}" for each in self._spelled_out(self._included, self._depth)]
        return [*(included or whole), *(f":(exclude,glob){each}" for each in self._exclusions())]

    def _exclusions(self) -> list[str]:
        globs = self._spelled_out([each.rstrip("/") for each in self._excluded], "**/")
        return [*globs, *(f"{each}/**" for each in globs)]

    def _spelled_out(self, globs: list[str], depth: str) -> list[str]:
        """Return the globs from `folder` on. Brackets may be a set of characters, or a part of a name."""
        if any(".." in each.split("/") for each in globs):
            raise ToolError("A glob can hold `..` only at its start; give the folder as path.")
        prefix = "" if self._name == "." else re.sub(r"[\[*?]", r"[\g<0>]", self._name) + "/"
        spellings = [spelling for each in globs for spelling in dict.fromkeys([each, each.replace("[", "[[]")])]
        relative = [spelling.removeprefix("./").lstrip("/") for spelling in spellings]
        return [f"{prefix}{depth}{each}{'**' if each.endswith('/') else ''}" for each in relative]

    def _hidden_below(self, place: Path, folder: Path) -> list[str]:
        if self._workspace.mode == "full":
            return []
        below = (hidden for hidden in self._workspace.bounds.hidden if place in hidden.parents)
        return [f":(exclude,literal){hidden.relative_to(folder)}" for hidden in below]

    def _gather(self, folder: Path, links: list[Path], tracked: list[Path]) -> None:
        """Add to `links` those that are not ignored, and to `tracked` the files that are ignored though tracked."""
        if in_repository(folder):
            ignored = ask_git(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard") or b""
            tracked += [folder / os.fsdecode(name) for name in ignored.split(b"\0") if name]
            candidates = _possible_links_in_repository(folder)
        else:
            candidates = _links_and_repositories_in(folder)
        for path in candidates:
            if os.path.islink(path):
                links.append(Path(path))
            elif os.path.lexists(f"{path}/{GIT}") and Path(path) != folder:
                self._gather(Path(path), links, tracked)

    def _linked_scopes(self, links: list[Path]) -> Iterator[Scope]:
        """Yield a run for each linked folder that is not hidden, and that no other run covers."""
        workspace = self._workspace
        names_folders = any("/" in each for each in self._included)  # then it may match a file only by its link
        covered = [] if names_folders else [self._place]
        for link in links:
            target = Path(os.path.realpath(link))
            is_covered = any(map(target.is_relative_to, covered)) or self._place.is_relative_to(target)
            is_hidden = workspace.mode != "full" and workspace.bounds.is_hidden(target)
            if target.is_dir() and not is_covered and not is_hidden:
                covered.append(target)
                pathspecs = [".", *self._hidden_below(target, target)]
                yield Scope(target, pathspecs, link=f"{os.path.relpath(link, self.folder)}/")


def _possible_links_in_repository(folder: Path) -> list[str]:
    """Return the tracked links and submodules, and all that is untracked, since git does not say of what kind it is."""
    listing = b"\0" + (ask_git(folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard") or b"")
    untracked = re.split(rb"\0\d{6} [0-9a-f]{40,} \d\t", listing, maxsplit=1)[0].split(b"\0")
    names = [*filter(None, untracked), *re.findall(_LINK_OR_SUBMODULE, listing)]
    return [os.path.join(folder, os.fsdecode(name.removesuffix(b"/"))) for name in names]


def _links_and_repositories_in(top: Path) -> list[str]:
    found = []
    folders, entries_left = deque([str(top)]), _MOST_ENTRIES_WALKED
    while folders and entries_left > 0:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                entries_left -= 1
                if entry.name in REBUILDABLE or not entry.is_dir():
                    continue
                if entry.is_symlink() or os.path.lexists(f"{entry.path}/{GIT}"):
                    found.append(entry.path)
                else:
                    folders.append(entry.path)
    return sorted(found)


def _words_of(glob: str) -> list[str]:
    """Return the globs in a list such as `*.js, *.ts` or `*.py !test_*`."""
    words = [word for word in re.split(r",\s*(?![^{]*\})|\s+", glob.strip()) if word]
    is_list = all(re.search(r"[*!.]", word) for word in words)
    return words if is_list else [glob.strip()]


def _expanded(glob: str) -> list[str]:
    """Return a glob for each choice in braces, as in *.{js,ts}, which git does not know."""
    braces = re.search(r"(?<!\{)\{([^{}]*)\}", glob)
    if not braces:
        return [glob]
    choices = braces[1].split(",")[:_MOST_GLOB_CHOICES]
    return [each for choice in choices for each in _expanded(glob[: braces.start()] + choice + glob[braces.end() :])]
