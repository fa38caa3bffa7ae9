"""Which paths may be read and written. The sandbox and the file tools both go by this."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from praisonctx.paths import DEFAULT_STORE, PROJECT_DIR, cache_dir, config_dir, make_private_dir, socket_dir

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".netrc", ".git-credentials"),
    *(".npmrc", ".pypirc", ".pgpass", ".vault-token", ".cargo/credentials.toml", ".cargo/credentials"),
    *(".config/gcloud", ".config/gh", ".config/op", ".config/rclone", ".config/git/credentials", ".terraform.d"),
    *(".cache/huggingface/token", ".local/share/keyrings", ".mozilla", ".config/google-chrome", ".config/chromium"),
    *(".bash_history", ".zsh_history", ".codex", ".claude", ".claude.json", "Library/Keychains"),
)
TMP = Path("/tmp")


class Bounds:
    def __init__(self, root: Path, store: Path, artifacts: Path) -> None:
        self.root = root.resolve()
        self.store = store.resolve()
        self.artifacts = artifacts.resolve()  # this run's, which stay readable inside the hidden store
        self.home = Path.home().resolve()

    @property
    def too_wide(self) -> bool:
        """A home folder, or one above it, holds far more than a project."""
        return self.home.is_relative_to(self.root) or self.root == TMP.resolve()

    @cached_property
    def hidden(self) -> list[Path]:
        settings = (config_dir() / name for name in ("config.toml", "mcp.json"))
        ours = (self.store, Path(DEFAULT_STORE).expanduser().parent, *settings, cache_dir(), socket_dir())
        places = (path.resolve() for path in (*(self.home / name for name in _CREDENTIALS), *ours))
        return [path for path in dict.fromkeys(places) if not self.root.is_relative_to(path)]

    @cached_property
    def own_temporary(self) -> Path:
        import tempfile

        return Path(tempfile.mkdtemp(prefix="praisonai-run-")).resolve()

    @cached_property
    def scratch(self) -> Path:
        """The commands' private temporary folder. A sandbox on Linux shows it as /tmp."""
        return make_private_dir(self.own_temporary / "tmp")

    @cached_property
    def kept_in_tmp(self) -> list[Path]:
        """The folders of the real /tmp that work depends on, and that a sandbox shows read-only."""
        needed = (str(self.root), str(self.home), sys.prefix, sys.base_prefix, __file__, *os.get_exec_path())
        places = (Path(os.path.realpath(path)) for path in needed)
        return sorted({TMP / path.parts[2] for path in places if TMP in path.parents and path.exists()})

    def as_sandbox_sees(self, path: Path) -> Path:
        """Where a path under /tmp really lies, so that file tools and sandboxed commands agree."""
        if sys.platform != "linux" or TMP not in path.parents or (top := TMP / path.parts[2]) in self.kept_in_tmp:
            return path
        private = not top.exists() or (self.scratch / top.name).exists()
        return self.scratch / path.relative_to(TMP) if private and not self.is_hidden(path) else path

    def in_scratch(self, path: Path) -> bool:
        return "scratch" in vars(self) and path.is_relative_to(self.scratch)

    def is_hidden(self, path: Path) -> bool:
        if path.is_relative_to(self.artifacts):
            return False
        return path.parts[1:2] == ("proc",) or any(path.is_relative_to(place) for place in self.hidden)

    def why_not_writable(self, path: Path) -> str:
        """Nothing, if it is."""
        if not path.is_relative_to(self.root):
            return "it is outside the workspace"
        names = {name.lower() for name in path.relative_to(self.root).parts}
        ours = path.is_relative_to(self.store) or path.is_relative_to(config_dir().resolve())
        if ours or names & {".git", PROJECT_DIR} or self.is_hidden(path):
            return "it is protected"
        return "the workspace is a home or system folder" if self.too_wide else ""

    def close(self) -> None:
        vars(self).pop("scratch", None)
        if temporary := vars(self).pop("own_temporary", None):
            remove_tree(temporary)


def remove_tree(root: Path) -> None:
    """Some build tools leave folders that their owner cannot write to."""
    for parent, folders, _ in os.walk(root):
        for path in (os.path.join(parent, folder) for folder in folders):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(root, ignore_errors=True)
