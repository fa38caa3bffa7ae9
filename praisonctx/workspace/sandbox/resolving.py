"""Finding the file that a path means to another process, which has its own folder, descriptors and mounts."""

import errno
import os

_MOST_SYMLINKS = 40  # as in the kernel
_OWN_FOLDERS = ("/proc/self", "/proc/thread-self")


def resolve(thread: int, descriptor: int | None, path: str, follows: bool) -> str:
    """Return the absolute path, free of symlinks, that a thread means. A relative one starts at `descriptor`.

    Unless it `follows` symlinks, the last name stays as it is. This raises `OSError` if the path leads nowhere.
    """
    process = f"/proc/{thread}"
    if not path.startswith("/"):
        is_from_current_folder = descriptor is None or descriptor < 0
        start = os.readlink(f"{process}/cwd" if is_from_current_folder else f"{process}/fd/{descriptor}")
        if not path:
            return start
        path = f"{start}/{path}"
    if _is_real_already(process, path, follows):
        return path
    return _walk(process, path, follows)


def _is_real_already(process: str, path: str, follows: bool) -> bool:
    """Ask the kernel, which is much quicker than a look at each name, whether the path passes no symlink."""
    folder, _, name = path.rpartition("/")
    if name in ("", ".", ".."):
        return False
    try:
        opened = os.open(f"{process}/root{folder}", os.O_PATH)
    except OSError:
        return False
    try:
        return os.readlink(f"/proc/self/fd/{opened}") == folder and not (follows and _target(name, opened))
    finally:
        os.close(opened)


def _walk(process: str, path: str, follows: bool) -> str:
    """Follow the path name by name. The kernel would take an absolute symlink, or /proc/self, as we see it."""
    names = _names_in_reverse(path)
    reached = ""
    symlinks = 0
    while names:
        name = names.pop()
        if name == "..":
            reached = reached.rpartition("/")[0]
            continue
        here = f"{reached}/{name}"
        is_last = not names
        may_be_followed = (follows or not is_last) and here not in _OWN_FOLDERS
        target = _target(_as_we_reach(process, here)) if may_be_followed else ""
        if not target:
            reached = here
            continue
        symlinks += 1
        if symlinks > _MOST_SYMLINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        if target.startswith("/"):
            reached = ""
        names += _names_in_reverse(target)
    return reached or "/"


def _as_we_reach(process: str, path: str) -> str:
    for own in _OWN_FOLDERS:
        if path.startswith(f"{own}/"):
            return process + path.removeprefix(own)
    return f"{process}/root{path}"


def _names_in_reverse(path: str) -> list[str]:
    return [name for name in reversed(path.split("/")) if name not in ("", ".")]


def _target(path: str, folder: int | None = None) -> str:
    """Return where a symlink leads, or an empty string for anything else."""
    try:
        return os.readlink(path, dir_fd=folder)
    except OSError:
        return ""
