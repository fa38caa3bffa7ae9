"""The folder in which commands' tools write in place of the home folder, and the user's own folders for them."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LOCKS = (".lock", ".lck")  # a tool must be able to write these


class UserFolders:
    """Says where the user's tools keep their files outside the sandbox."""

    def __init__(self, root: Path, environment: Mapping[str, str]) -> None:
        self.root = root.resolve()
        self.environment = environment
        self.home = Path(environment.get("HOME") or Path.home())
        self._is_read_only = self.home.resolve().is_relative_to(self.root)  # the workspace is too wide to write
        self.cache = self.named("XDG_CACHE_HOME", self.home / ".cache")
        self.config = self.named("XDG_CONFIG_HOME", self.home / ".config")
        self.cargo = self.named("CARGO_HOME", self.home / ".cargo")
        self.gradle = self.named("GRADLE_USER_HOME", self.home / ".gradle")
        # For the tools that follow Apple's convention on macOS, whatever the XDG variables say.
        is_mac = sys.platform == "darwin"
        self.native_cache = self.home / "Library/Caches" if is_mac else self.cache
        self.native_config = self.home / "Library/Application Support" if is_mac else self.config
        self.go_settings = self.named("GOENV", self.native_config / "go/env")

    def named(self, variable: str, default: Path) -> Path:
        """Return the path that a variable names, or `default` if it is not set."""
        return self.root / (self.environment.get(variable) or default)

    def may_be_planted(self, path: Path) -> bool:
        """Return whether an existing path leaves the workspace by a link, which a command could aim anywhere."""
        if self._is_read_only:
            return False
        for step in (path, *path.parents):
            if step.is_symlink():
                if step.parent.resolve().is_relative_to(self.root):
                    return not path.resolve().is_relative_to(self.root)
                return self.may_be_planted(step.parent / step.readlink() / path.relative_to(step))
        return False


class ToolHome:
    """Fills a folder that commands can write, from outside the sandbox.

    A command of this run or another may put a link anywhere below `path` at any moment. So each folder is opened
    from its parent without following links, and no file is ever read or opened again. Whatever fails is left out,
    since the tool can then fetch it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def link(self, source: Path, name: str) -> None:
        """Make `name` a link to `source`, unless something else is there."""
        with suppress(OSError), self._open(os.path.dirname(name)) as folder:
            os.symlink(source, os.path.basename(name), dir_fd=folder)

    def link_entries(self, source: Path, name: str) -> None:
        """Show what the folder `source` holds in the folder `name`, to which commands can add more."""
        wanted = {entry for entry in names_in(source) if not entry.startswith(".") and not entry.endswith(_LOCKS)}
        if not wanted and not os.path.lexists(self.path / name):
            return
        with suppress(OSError), self._open(name) as folder:
            present = set(os.listdir(folder))
            for entry in wanted - present:
                os.symlink(source / entry, entry, dir_fd=folder)
            for entry in present - wanted:
                with suppress(OSError):  # it is no link
                    if os.readlink(entry, dir_fd=folder) == str(source / entry):  # the user has deleted theirs
                        os.unlink(entry, dir_fd=folder)

    def copy(self, source: Path, name: str) -> None:
        """Copy a file that its tool may write to, unless ours is as new."""
        with suppress(OSError):
            modified = source.stat().st_mtime_ns
            with suppress(FileNotFoundError):
                if os.lstat(self.path / name).st_mtime_ns >= modified:
                    return
            with open(source, "rb") as original, self._open(os.path.dirname(name)) as folder:
                draft = f".{os.urandom(8).hex()}"
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as copy:
                    shutil.copyfileobj(original, copy)
                os.replace(draft, os.path.basename(name), src_dir_fd=folder, dst_dir_fd=folder)

    @contextmanager
    def _open(self, name: str) -> Iterator[int]:
        """Open a folder below ours, making it if need be."""
        folder = os.open(self.path, _FOLDER)
        try:
            for part in name.split("/"):
                with suppress(FileExistsError):
                    os.mkdir(part, 0o700, dir_fd=folder)
                parent, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)


def names_in(folder: Path) -> list[str]:
    """Return the names in a folder, or none if it cannot be listed."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def read_text(path: Path) -> str:
    """Return the text of a regular file, without a byte order mark, or an empty string if there is none to read."""
    try:
        return path.read_text("utf-8", "surrogateescape").removeprefix("\ufeff") if path.is_file() else ""
    except OSError:
        return ""
