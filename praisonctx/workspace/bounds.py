"""Which paths may be read and written. The sandbox and the file tools both go by this."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
lazy import tempfile

from praisonctx.paths import DEFAULT_STORE, PROJECT_DIR, cache_dir, config_dir, make_private_dir, socket_dir
from praisonctx.workspace.git_folders import history_of, repository_around

# The places in a home folder that may hold credentials.
_CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .password-store .netrc .git-credentials "
    ".npmrc .pypirc .pgpass .vault-token .cargo/credentials.toml .cargo/credentials "
    ".config/gcloud .config/gh .config/op .config/rclone .config/git/credentials .terraform.d "
    ".cache/huggingface/token .local/share/keyrings .mozilla .config/google-chrome .config/chromium "
    ".bash_history .zsh_history .codex .claude .claude.json Library/Keychains"
).split()
_NAMES_CERTIFICATES = r"CERT(?:_FILE|_DIR|S)?$|CA_BUNDLE$|CAINFO$|(?i:cafile)$"
TMP = Path("/tmp")
_LONGEST_TEMPORARY_PARENT = 24  # programs make sockets in it, whose paths may not pass about 100 bytes


class Bounds:
    """Says which paths one run may read and write, and owns that run's temporary folder."""

    def __init__(self, root: Path, store: Path, artifacts: Path, added: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        self.added = list(added)  # the other folders that may be written
        self.store = store.resolve()
        self.artifacts = artifacts.resolve()  # this run's, which stay readable inside the hidden store
        self.home = Path.home().resolve()

    @property
    def too_wide(self) -> bool:
        """Return whether the workspace holds far more than a project: it is /tmp, the home folder or one above it."""
        return self.home.is_relative_to(self.root) or self.root == TMP.resolve()

    @cached_property
    def elsewhere(self) -> list[Path]:
        """Return the places outside the workspace that commands may write, and that undo covers."""
        work_tree = repository_around(self.root)
        is_a_project = work_tree is not None and not self.home.is_relative_to(work_tree)
        history = history_of(work_tree) if work_tree and is_a_project else None
        if history is None or any(history.is_relative_to(top) for top in (self.root, *self.added)):
            return self.added
        return [*self.added, history]

    @cached_property
    def hidden(self) -> list[Path]:
        """Return the places that may not be read, leaving out any that holds the workspace."""
        credentials = [self.home / name for name in _CREDENTIALS]
        settings = [config_dir() / "config.toml", config_dir() / "mcp.json", config_dir() / "rules"]
        return self._not_above_workspace([*credentials, *settings, *self.ours])

    @cached_property
    def ours(self) -> list[Path]:
        """Return the folders in which we keep runs and caches."""
        default_store = Path(DEFAULT_STORE).expanduser().parent
        return self._not_above_workspace([self.store, default_store, cache_dir(), socket_dir()])

    @cached_property
    def own_temporary(self) -> Path:
        """Return the run's temporary folder, which is made on first use and removed by `close`."""
        parent = os.path.realpath(tempfile.gettempdir())
        if len(parent) > _LONGEST_TEMPORARY_PARENT:
            parent = str(TMP)
        return Path(tempfile.mkdtemp(prefix="praisonai-run-", dir=parent)).resolve()

    @cached_property
    def scratch(self) -> Path:
        """Return the commands' private temporary folder. Bubblewrap shows it as /tmp."""
        return make_private_dir(self.own_temporary / "tmp")

    @cached_property
    def kept_in_tmp(self) -> list[Path]:
        """Return the folders of the real /tmp that commands depend on, which a sandbox shows read-only."""
        certificates = [path for name, path in os.environ.items() if re.search(_NAMES_CERTIFICATES, name)]
        ours = (sys.prefix, sys.base_prefix, __file__)
        needed = (*map(str, (self.root, self.home, *self.elsewhere)), *ours, *certificates, *os.get_exec_path())
        places = (Path(os.path.realpath(path)) for path in needed)
        return sorted({_top_in_tmp(path) for path in places if TMP in path.parents and path.exists()})

    def as_sandbox_sees(self, path: Path) -> Path:
        """Return where a path under /tmp really lies for bubblewrap's commands, so that the file tools agree."""
        top = _top_in_tmp(path)
        if top in self.kept_in_tmp:
            return path
        is_only_in_real_tmp = top.exists() and not (self.scratch / top.name).exists()
        if is_only_in_real_tmp or self.is_hidden(path):
            return path
        return self.scratch / path.relative_to(TMP)

    def in_scratch(self, path: Path) -> bool:
        """Return whether the path is in the scratch folder, without making that folder."""
        has_scratch = "scratch" in vars(self)  # where `cached_property` keeps its value
        return has_scratch and path.is_relative_to(self.scratch)

    def is_hidden(self, path: Path) -> bool:
        """Return whether the path may not be read."""
        if path.is_relative_to(self.artifacts):
            return False
        return f"{path}/".startswith(("/proc/", *(f"{place}/" for place in self.hidden)))

    def why_not_writable(self, path: Path) -> str:
        """Return the reason why the path may not be written freely, or an empty string if it may."""
        top = next((top for top in (*self.added, self.root) if path.is_relative_to(top)), None)
        if top is None:
            return "it is outside the workspace"
        names = {name.lower() for name in path.relative_to(top).parts}
        is_ours = path.is_relative_to(self.store) or path.is_relative_to(config_dir().resolve())
        if is_ours or ".git" in names or PROJECT_DIR in names or self.is_hidden(path):
            return "it is protected"
        if self.too_wide and top == self.root:
            return "the workspace is a home or system folder"
        return ""

    def close(self) -> None:
        """Remove the temporary folder if one was made, and forget it, so that a later use makes another."""
        vars(self).pop("scratch", None)
        if temporary := vars(self).pop("own_temporary", None):
            remove_tree(temporary)

    def _not_above_workspace(self, paths: list[Path]) -> list[Path]:
        places = dict.fromkeys(map(os.path.realpath, paths))
        return [Path(place) for place in places if not f"{self.root}/".startswith(os.path.join(place, ""))]


def _top_in_tmp(path: Path) -> Path:
    """Return `/tmp/a` for a path such as `/tmp/a/b/c`."""
    return TMP / path.parts[2]


def remove_tree(root: Path) -> None:
    """Delete a folder and all that it holds, including the read-only folders that some build tools leave."""
    for parent, folders, _ in os.walk(root):
        for folder in folders:
            path = os.path.join(parent, folder)
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(root, ignore_errors=True)
