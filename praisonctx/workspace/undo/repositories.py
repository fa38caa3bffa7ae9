"""Telling whether a prompt has really changed a repository, and whether the user has built on that since."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from praisonctx.workspace.undo.names import git_object_name, is_git_index, parent_of, parents_of
from praisonctx.workspace.undo.staging import ask_repository, changes_staging, staged_in
from praisonctx.workspace.undo.steps import Step, Task
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.work_trees import git_dir_of_workspace

# These match names within a repository's folder. A linked worktree has its own HEAD, index and so on.
_WORK_TREE = r"(worktrees/[^/]+/)?"
_REF = re.compile(_WORK_TREE + r"(HEAD|refs/.+)")
_FETCHED = ("refs/remotes/", "refs/prefetch/")
_STATE_OF_WORK_TREE = re.compile(_WORK_TREE + r"(HEAD|logs/HEAD|(MERGE|CHERRY_PICK|REVERT)_HEAD|rebase-\w+|index)")
_WORK_BESIDES_REFS = re.compile(
    _WORK_TREE + r"(config(\.worktree)?|logs/refs/stash|(MERGE|CHERRY_PICK|REVERT)_HEAD|rebase-\w+/.+|reftable/.+)"
)
_HOUSEKEEPING = re.compile(
    _WORK_TREE + r"(FETCH_HEAD|COMMIT_EDITMSG|gc\.\w+|info/refs|objects/.+|(logs/)?refs/(remotes|prefetch)/.+)"
)
_OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_PACKED_REF = re.compile(r"(?m)^([0-9a-f]{40,64}) (.+)$")
_TIME_OF_ENTRY = re.compile(r"> (\d+) [-+]\d{4}")
_PACKED = "packed-refs"


def repositories_in(
    git_folder: str, steps: list[Step], store: Store, tree: Tree, task: Task, worked_in: Collection[str]
) -> list[Repository]:
    """Divide the steps of a git folder between its own repository and those of its submodules."""
    changed = {step.path for step in steps}

    @cache
    def is_submodule(folder: str) -> bool:
        if "/modules/" not in folder[len(git_folder) :]:
            return False
        parts = (f"{folder}/HEAD", f"{folder}/objects")
        return all(part in changed or os.path.lexists(tree.path(part)) for part in parts)

    groups: dict[str, list[Step]] = {}
    for step in steps:
        folder = next(filter(is_submodule, (step.path, *parents_of(step.path))), git_folder)
        groups.setdefault(folder, []).append(step)
    return [Repository(folder, group, store, tree, task, worked_in) for folder, group in groups.items()]


class Repository:
    """A prompt's steps in one repository. `worked_in` has the git folder of each work tree whose files it changed.

    Within this class, names are relative to the repository's `folder`, and a work tree is the prefix of its own files
    there: empty for the main one, or else `worktrees/NAME/`.
    """

    def __init__(
        self, folder: str, steps: list[Step], store: Store, tree: Tree, task: Task, worked_in: Collection[str]
    ) -> None:
        self._folder = folder
        self._path = tree.path(folder)
        self._steps = {step.path[len(folder) + 1 :]: step for step in steps if step.change.is_real}
        self._store = store
        self._tree = tree
        self._task = task
        self._worked_in = worked_in
        self._is_to_be_removed = "" in self._steps and not self._steps[""].wanted.exists
        self._restaged = {
            name
            for name, step in self._steps.items()
            if is_git_index(step.path) and changes_staging(store, tree, step.change)
        }

    def pass_over_housekeeping(self) -> None:
        """Settle the steps that say nothing of anybody's work, so that they do not hold up the others."""
        for name, step in list(self._steps.items()):
            if is_git_index(step.path) and step.has_changed_since and self._is_only_refreshed(step):
                step.is_due, step.left = True, ""
            elif not self._is_to_be_removed and self._may_stay(name, step):
                step.pass_over()
                if not git_object_name(step.path):  # it is someone else's by now
                    del self._steps[name]

    def is_changed(self) -> bool:
        """Return whether the prompt did work here: more than a refresh, a fetch, a `git gc` or an unused object."""
        has_moved_a_ref = any(not name.startswith(_FETCHED) for name in self._moved_refs)
        return has_moved_a_ref or bool(self._restaged) or any(map(_WORK_BESIDES_REFS.fullmatch, self._steps))

    def has_moved_on(self) -> bool:
        """Return whether the user has done something, to files other than the prompt's, that the steps would spoil."""
        if self._is_to_be_removed:
            return self._holds_anothers_ref()
        if not self._restaged and all(is_git_index(step.path) for step in self._steps.values()):
            return False
        is_in_use = any(map(self._is_in_use, self._work_trees))
        return is_in_use or self._has_packed_our_refs() or self._has_ref_on_our_work() or self._lacks_a_commit()

    # What the prompt did

    @cached_property
    def _moved_refs(self) -> dict[str, tuple[str, str]]:
        """Return the expected and the wanted value of each ref that has two, whether it is packed or loose."""
        expected, wanted = self._refs_of_steps(wanted=False), self._refs_of_steps(wanted=True)
        values = {name: (expected.get(name, ""), wanted.get(name, "")) for name in expected | wanted}
        return {name: pair for name, pair in values.items() if pair[0] != pair[1]}

    def _refs_of_steps(self, wanted: bool) -> dict[str, str]:
        def text_of(step: Step) -> str:
            version = step.wanted if wanted else step.expected
            content = self._store.contents.find(version, self._tree, step.path)
            return version.key if content is None else os.fsdecode(content).strip()

        refs = _packed_refs(text_of(self._steps[_PACKED]) if _PACKED in self._steps else self._read(_PACKED))
        for name, step in self._steps.items():
            if _REF.fullmatch(name) and (value := text_of(step)):
                refs[name] = value
        return refs

    @cached_property
    def _work_trees(self) -> set[str]:
        """Return those that the prompt worked in or, if it only changed what they all share, the workspace's."""
        states = (name for name, step in self._steps.items() if name in self._restaged or not is_git_index(step.path))
        work_trees = {match[1] or "" for match in map(_STATE_OF_WORK_TREE.fullmatch, states) if match}
        work_trees |= self._own_among(self._worked_in)
        if work_trees or not any(step.change.is_shown for step in self._steps.values()):
            return work_trees
        return self._own_among([git_dir_of_workspace(self._tree)]) or {""}

    def _own_among(self, git_dirs: Iterable[str]) -> set[str]:
        own = (name for name in git_dirs if name == self._folder or parent_of(name) == f"{self._folder}/worktrees")
        return {f"{name}/".removeprefix(f"{self._folder}/") for name in own}

    def _is_only_refreshed(self, index: Step) -> bool:
        then, now = (staged_in(self._store, self._tree, index.path, version) for version in (index.expected, index.now))
        return now is not None and now == then

    def _may_stay(self, name: str, step: Step) -> bool:
        if git_object_name(step.path) and not step.wanted.exists:
            return True  # later work may rely on it, and git clears away what is unused
        if name.startswith("objects/pack/pack-") and not step.wanted.exists:
            return True  # a mark, such as `.promisor`, on a pack that stays
        if not step.has_changed_since:
            return False
        if is_git_index(step.path):
            return name.removesuffix("index") not in self._work_trees
        return bool(_HOUSEKEEPING.fullmatch(name))

    # What has happened since

    def _holds_anothers_ref(self) -> bool:
        written = (name for name in self._files() if name not in self._steps and self._is_newer(name))
        return any(_REF.fullmatch(name) or name.startswith((_PACKED, "logs/", "reftable/")) for name in written)

    def _has_packed_our_refs(self) -> bool:
        """Return whether the user's `git gc` has moved one of the prompt's new refs to where no step removes it."""
        if _PACKED in self._steps or not self._is_newer(_PACKED):
            return False
        gone = {name for name, step in self._steps.items() if step.expected.exists and not step.now.exists}
        return not gone.isdisjoint(_packed_refs(self._read(_PACKED)))

    def _is_in_use(self, work_tree: str) -> bool:
        """Return whether the user has switched, committed, reset, stashed or staged in a work tree."""
        if any(self._is_theirs(work_tree + name) for name in ("HEAD", "MERGE_HEAD", "reftable/tables.list")):
            return True
        head = self._read(f"{work_tree}HEAD")
        branch = "(no branch)" if _OBJECT_ID.fullmatch(head) else head.removeprefix("ref: refs/heads/")
        # All work trees share one stash, whose entries start with "On main:" or "WIP on main:".
        has_stashed = any(f"n {branch}: " in entry for entry in self._their_entries("logs/refs/stash"))
        return has_stashed or bool(self._their_entries(f"{work_tree}logs/HEAD")) or self._has_staged(work_tree)

    def _their_entries(self, reflog: str) -> list[str]:
        """Return a reflog's new entries. Its time alone proves nothing, since `git gc` rewrites it."""
        entries = self._read(reflog).splitlines() if self._is_theirs(reflog) else []
        began = int(self._task.began)
        return [entry for entry in entries if (time := _TIME_OF_ENTRY.search(entry)) and int(time[1]) >= began]

    def _has_staged(self, work_tree: str) -> bool:
        """Return whether an index that the prompt left alone stages new content. We have no earlier one to compare."""
        if not self._is_theirs(f"{work_tree}index"):
            return False
        staged = ask_repository(f"{self._path}/{work_tree}", "diff-index", "--cached", "HEAD", "--") or b""
        blobs = (line.split()[3].decode() for line in staged.splitlines())
        return any(self._is_theirs(f"objects/{blob[:2]}/{blob[2:]}") for blob in blobs)

    def _has_ref_on_our_work(self) -> bool:
        """Return whether someone else's ref leads to one of the prompt's branches or commits. A push leaves one."""
        moved = {name: pair for name, pair in self._moved_refs.items() if not name.startswith(_FETCHED)}
        if not moved:
            return False
        theirs: set[str] = set()
        older = {wanted for _, wanted in moved.values()}
        for name, value, file in self._refs():
            if name not in self._moved_refs:
                is_new = file not in self._steps and self._is_newer(file)
                if name.endswith("HEAD") and value.removeprefix("ref: ") in moved and self._is_theirs(file):
                    return True
                (theirs if is_new else older).add(value)
        # A fetch brings tags too, and what they lead to is not the prompt's work.
        tips = [expected for name, (expected, _) in moved.items() if not name.startswith("refs/tags/")]
        if not (_object_ids(theirs) and _object_ids(tips)):
            return False
        ours = self._count_new_commits(tips, without=older)
        return ours is None or ours != self._count_new_commits(tips, without=older | theirs)

    def _count_new_commits(self, tips: Iterable[str], without: Iterable[str]) -> bytes | None:
        lines = [*_object_ids(tips), *(f"^{commit}" for commit in _object_ids(without))]
        options = ("--count", "--ignore-missing", f"--max-age={int(self._task.began)}", "--stdin")
        return ask_repository(self._path, "rev-list", *options, input=_as_input(lines))

    def _lacks_a_commit(self) -> bool:
        """Return whether the user has pruned a commit that a ref would get back."""
        if any(step.wanted.exists and git_object_name(step.path) and step.is_due for step in self._steps.values()):
            return False  # the prompt pruned, and we bring that back
        commits = _object_ids(wanted for _, wanted in self._moved_refs.values())
        found = ask_repository(self._path, "cat-file", "--batch-check", input=_as_input(commits)) if commits else None
        return b" missing" in (found or b"")

    # The repository's files as they are now

    def _refs(self) -> Iterator[tuple[str, str, str]]:
        """Yield the name and the value of each ref, with the file that holds it."""
        loose = set(filter(_REF.fullmatch, self._files()))
        for name in loose:
            yield name, self._read(name), name
        for name, value in _packed_refs(self._read(_PACKED)).items():
            if name not in loose:
                yield name, value, _PACKED

    def _files(self) -> Iterator[str]:
        start = len(self._folder) + 1
        tops = ("refs", "logs", "reftable", "worktrees")
        for name, entry in self._tree.walk([self._folder], lambda folder: folder[start:].partition("/")[0] in tops):
            if entry.is_file(follow_symlinks=False):
                yield name[start:]

    def _read(self, name: str) -> str:
        path = Path(self._path, name)
        with suppress(OSError):
            if path.is_file():  # and not a pipe, which would make us wait
                return os.fsdecode(path.read_bytes()).strip()
        return ""

    def _time_of(self, name: str) -> float:
        with suppress(OSError):
            return os.lstat(f"{self._path}/{name}").st_mtime
        return 0

    def _is_newer(self, name: str) -> bool:
        return self._time_of(name) > self._task.began

    def _is_theirs(self, name: str) -> bool:
        """Return whether someone else has written a file since. Our prompts may have, without changing it."""
        written = self._time_of(name)
        may_be_ours = name in self._steps or any(began <= written <= ended for began, ended in self._task.own_times)
        return written > self._task.began and not may_be_ours


def _packed_refs(text: str) -> dict[str, str]:
    return {name: value for value, name in _PACKED_REF.findall(text)}


def _object_ids(values: Iterable[str]) -> list[str]:
    """Return those values of refs that are neither symbolic nor missing."""
    return list(filter(_OBJECT_ID.fullmatch, values))


def _as_input(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
