"""Running git ourselves. That is outside the sandbox, so it must run nothing that a command could have written."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from praisonctx.errors import ToolError
from praisonctx.text import decode, encode

_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL")
# A repository's settings can name programs for git to run. Filters cannot be turned off as a whole, so we use no
# subcommand that applies them, such as `diff`. For `status`, each is turned off by its name.
_RUN_NOTHING = ("--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
# A partial clone fetches what it lacks, with a program that its settings name. Older gits know only the second.
_FETCH_NOTHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_PATIENCE = 30  # seconds
_PATIENCE_FOR_FACTS = 0.5  # seconds, for which the first request may wait

_writable: set[Path] = set()  # for the whole process, since one agent's commands could plant a program for another


class Status(NamedTuple):
    branch: str
    changed: list[str]  # relative to the folder that was asked about


def distrust(places: Iterable[Path]) -> None:
    """From now on, take neither git nor its children from these places, which commands may write."""
    _writable.update(places)


def start_git(
    folder: Path, *arguments: str, stdin: int = subprocess.DEVNULL, index: str | None = None
) -> subprocess.Popen[bytes]:
    """Start git in `folder` and return the process, with its output and errors piped."""
    search_path = [os.path.realpath(entry) for entry in os.get_exec_path() if _is_trusted(entry)]
    command = [_find_git(search_path), *_RUN_NOTHING, "-c", "core.quotePath=false", *arguments]
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    environment |= _FETCH_NOTHING | {"PATH": os.pathsep.join(search_path)}
    if index:
        environment["GIT_INDEX_FILE"] = index
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise ToolError(f"git could not be started in {folder}: {error.strerror}.") from error


def _find_git(search_path: list[str]) -> str:
    for folder in search_path:
        program = os.path.join(folder, "git")
        if os.path.isfile(program) and os.access(program, os.X_OK) and _is_trusted(program):
            return program
    raise ToolError("This needs git, which is not installed, or only in a folder that commands may write.")


def _is_trusted(path: str) -> bool:
    """Return whether a path is absolute, and lies in no writable place either as it is written or where it leads."""
    if not os.path.isabs(path):
        return False
    forms = (Path(os.path.normpath(path)), Path(os.path.realpath(path)))
    return all(_writable.isdisjoint((form, *form.parents)) for form in forms)


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def ask_git(
    folder: Path, *arguments: str, index: str | None = None, input: bytes = b"", patience: float = _PATIENCE
) -> bytes | None:
    """Return git's output, or None if it fails, hangs or is not installed."""
    try:
        git = start_git(folder, *arguments, stdin=subprocess.PIPE, index=index)
    except ToolError, OSError:
        return None
    try:
        output, _ = git.communicate(input, timeout=patience)
    except subprocess.TimeoutExpired:
        git.kill()
        git.communicate()
        return None
    return output if git.returncode == 0 else None


def status_of(folder: Path) -> Status | None:
    """Return the branch and what is uncommitted below a folder, or None if that cannot be had quickly and safely."""
    settings = ask_git(folder, "config", "--list", "--name-only", "-z", patience=_PATIENCE_FOR_FACTS)
    if settings is None:
        return None
    filters = {os.fsdecode(name).rpartition(".")[0] for name in settings.split(b"\0") if name.startswith(b"filter.")}
    if any("=" in name for name in filters):  # such a name cannot be given to -c
        return None
    options = ["--no-optional-locks", "-c", "color.status=false", "-c", "status.relativePaths=true"]
    for name in filters:
        options += ["-c", f"{name}.clean=", "-c", f"{name}.process=", "-c", f"{name}.required=false"]
    command = ["status", "--short", "--branch", "--no-renames", "--ignore-submodules=all", "--no-ahead-behind", "."]
    output = ask_git(folder, *options, *command, patience=_PATIENCE_FOR_FACTS)
    if not output:
        return None
    branch, *rows = output.decode(errors="replace").removesuffix("\n").split("\n")
    return Status(branch.removeprefix("## ").partition("...")[0], [unquoted(row[3:]) for row in rows])


def unquoted(path: str) -> str:
    """Return the path that git means, which puts one with odd characters in quotes."""
    if not path.startswith('"'):
        return path
    return decode(encode(path[1:-1]).decode("unicode_escape", "replace").encode("latin-1", "replace"))


def listing_of(folder: Path) -> list[str]:
    """Return the files below a folder that git tracks, or none if that takes long."""
    listing = ask_git(folder, "ls-files", "-z", patience=_PATIENCE_FOR_FACTS) if in_repository(folder) else None
    return (listing or b"").decode(errors="replace").split("\0")[:-1]


def ignores(folder: Path) -> bool:
    """Return whether git ignores a folder, which need not exist yet, and tracks nothing in it."""
    if not in_repository(folder.parent):
        return False
    # Only a closing slash tells git that a missing path is a folder, but with one, `name/*` would match it too.
    # With "./" in front, a name that starts with a colon is not taken for pathspec magic.
    name = f"./{folder.name}" if folder.exists() else f"./{folder.name}/"
    return ask_git(folder.parent, "check-ignore", "--quiet", name) is not None


def ignored_among(folder: Path, names: Iterable[str]) -> set[str]:
    """Return those of these relative paths that git ignores and does not track."""
    if not in_repository(folder):
        return set()
    # With "./" in front, a name that starts with a colon is not taken for pathspec magic.
    paths = b"".join(os.fsencode(f"./{name}\0") for name in names)
    ignored = ask_git(folder, "check-ignore", "-z", "--stdin", input=paths) or b""
    return {os.fsdecode(path).removeprefix("./") for path in ignored.split(b"\0") if path}


def files_within(folder: Path, names: Iterable[str], untracked: bool) -> list[str]:
    """Return the tracked files that lie in a folder with one of these names, or all there that are not ignored."""
    if not in_repository(folder):
        return []
    which = ["--cached", "--others", "--exclude-standard"] if untracked else ["--cached"]
    listing = ask_git(folder, "ls-files", "-z", *which, "--", *(f":(glob)**/{name}/**" for name in names))
    return [os.fsdecode(path) for path in (listing or b"").split(b"\0") if path]


def tracks_nothing_in(folder: Path) -> bool:
    return in_repository(folder) and ask_git(folder, "ls-files") == b""


def untracked_among(folder: Path, paths: list[Path]) -> list[Path]:
    if not paths:
        return []
    inside = [f":(literal){path}" for path in paths if path.is_relative_to(folder)]
    tracked = (ask_git(folder, "ls-files", "-z", "--", *inside) or b"").split(b"\0")
    return [path for path in paths if os.fsencode(os.path.relpath(path, folder)) not in tracked]


def is_as_staged(path: Path) -> bool:
    """Return whether git tracks a file, and has just this content of it already."""
    entry = ask_git(path.parent, "ls-files", "--stage", "--", f":(literal){path.name}")
    blob = entry and ask_git(path.parent, "hash-object", "--no-filters", "--", path.name)
    return bool(entry and blob and blob.strip() in entry)
