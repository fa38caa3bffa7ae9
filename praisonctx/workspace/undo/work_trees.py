"""Finding the work tree that each of a prompt's files belongs to."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from praisonctx.workspace.undo.names import GIT
from praisonctx.workspace.undo.steps import Step
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree

_POINTER = b"gitdir: "


def is_git_file(step: Step) -> bool:
    """Return whether this is the `.git` file by which a linked worktree or a submodule points to its git folder."""
    return os.path.basename(step.path) == GIT and not (step.expected.is_folder or step.wanted.is_folder)


def group_by_work_tree(files: list[Step], store: Store, tree: Tree) -> dict[str, list[Step]]:
    """Return the steps of each work tree, under the name of the folder that holds its HEAD and index."""
    git_files = {step.path: step for step in files if is_git_file(step)}

    @cache
    def git_dir_at(folder: str) -> str | None:
        path = os.path.join(tree.path(folder), GIT)
        step = git_files.get(tree.name(path))
        if step and not step.now.exists:  # the work tree has been removed
            return _follow(store.contents.find(step.wanted, tree, step.path) or b"", tree, folder)
        return _git_dir_at(tree, folder)

    groups: dict[str, list[Step]] = {}
    for step in files:
        itself = [step.path] if step.expected.is_folder or step.wanted.is_folder else []
        git_dirs = map(git_dir_at, (*itself, *tree.folders_around(step.path)))
        if nearest := next(filter(None, git_dirs), None):
            groups.setdefault(nearest, []).append(step)
    return groups


def git_dir_of_workspace(tree: Tree) -> str:
    """Return the folder that holds the HEAD of the workspace's work tree, or nothing if it is in none."""
    git_dirs = (_git_dir_at(tree, folder) for folder in (".", *tree.folders_around(".")))
    return next(filter(None, git_dirs), "")


def _git_dir_at(tree: Tree, folder: str) -> str | None:
    path = os.path.join(tree.path(folder), GIT)
    if os.path.isdir(path):
        return tree.name(os.path.realpath(path))
    with suppress(OSError):
        if os.path.isfile(path):
            return _follow(Path(path).read_bytes(), tree, folder)
    return None


def _follow(git_file: bytes, tree: Tree, folder: str) -> str | None:
    if not git_file.startswith(_POINTER) or b"\0" in git_file:
        return None
    target = os.fsdecode(git_file.removeprefix(_POINTER).rstrip(b"\r\n"))
    return tree.name(os.path.realpath(os.path.join(tree.path(folder), target)))
