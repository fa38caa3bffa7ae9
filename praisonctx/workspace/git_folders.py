"""Finding a repository's git folder as git does, without running git."""

import os
import stat
from contextlib import suppress
from pathlib import Path

GIT = ".git"
PARTS_OF_A_GIT_FOLDER = ("HEAD", "objects", "refs", "commondir")
_LARGEST_FILE = 32 * 2**20


def is_git_folder(path: str) -> bool:
    """Return whether git could take a folder for the one that holds a repository's history."""
    if path.endswith(f"/{GIT}"):
        return os.path.isdir(path)
    return os.path.lexists(f"{path}/HEAD") and _are_enough(_parts_in(path))


def completes_a_git_folder(path: str) -> bool:
    """Return whether making this path would turn one of the folders above it into a git folder."""
    while "/" in path:
        path, _, name = path.rpartition("/")
        if name in PARTS_OF_A_GIT_FOLDER and not is_git_folder(path) and _are_enough({name, *_parts_in(path)}):
            return True
    return False


def _parts_in(folder: str) -> set[str]:
    return {name for name in PARTS_OF_A_GIT_FOLDER if os.path.lexists(f"{folder}/{name}")}


def _are_enough(parts: set[str]) -> bool:
    return parts >= {"HEAD", "commondir"} or parts >= {"HEAD", "objects", "refs"}


def is_repository(folder: str) -> bool:
    return not folder.endswith(f"/{GIT}") and (os.path.lexists(f"{folder}/{GIT}") or is_git_folder(folder))


def git_folder_of(work_tree: str) -> str:
    """Return where a work tree's `.git` leads."""
    dot_git = f"{work_tree}/{GIT}"
    if os.path.isdir(dot_git):
        return os.path.realpath(dot_git)
    return os.path.realpath(os.path.join(work_tree, pointed_to(content_of(dot_git))))


def pointed_to(content: bytes) -> str:
    return os.fsdecode(content.removeprefix(b"gitdir: ").rstrip(b"\r\n").partition(b"\0")[0]) or GIT


def common_folder_of(git_folder: str) -> str:
    """Return the folder that a linked work tree shares with the others, or else the git folder itself."""
    commondir = content_of(f"{git_folder}/commondir")
    return os.path.realpath(os.path.join(git_folder, pointed_to(commondir))) if commondir else git_folder


def is_dangling_pointer(path: str) -> bool:
    """Return whether this is a `.git` file that does not lead to a whole repository, or not yet."""
    if not os.path.isfile(path):
        return False
    git_folder = git_folder_of(os.path.dirname(path))
    return not (is_git_folder(git_folder) and os.path.isdir(f"{common_folder_of(git_folder)}/objects"))


def repository_around(folder: Path) -> Path | None:
    """Return the top of the work tree that is or holds a folder."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / GIT)), None)


def history_of(work_tree: Path) -> Path | None:
    """Return the git folder that git writes for a work tree, unless its `.git` leads to one that is not its own."""
    git_folder = git_folder_of(str(work_tree))
    common = common_folder_of(git_folder)
    if common != git_folder:
        named_there = os.path.join(git_folder, pointed_to(content_of(f"{git_folder}/gitdir")))
        is_its_own = os.path.realpath(named_there) == str(work_tree / GIT)
    else:
        is_its_own = os.path.basename(git_folder) != GIT or git_folder == str(work_tree / GIT)
    return Path(common) if is_its_own and is_git_folder(common) else None


def content_of(path: str) -> bytes:
    """Return a regular file's content, or nothing for anything else, such as a pipe that would make us wait."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file.read(_LARGEST_FILE)
    return b""
