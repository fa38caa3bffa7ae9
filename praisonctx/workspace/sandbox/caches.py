"""A project's own caches for the tools that write under the home folder, which is read-only in the sandbox."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from praisonctx.paths import cache_dir, make_private_dir
from praisonctx.runs import layout
from praisonctx.workspace.bounds import remove_tree
from praisonctx.workspace.sandbox.downloads import share_installed, share_locked
from praisonctx.workspace.sandbox.index_settings import IndexSettings
from praisonctx.workspace.sandbox.tool_home import ToolHome, UserFolders

LOCK_FILES = frozenset({"Cargo.lock", "go.mod", "go.sum", "go.work.sum"})
# A tool's own variable wins over XDG_CACHE_HOME and over its settings, and on macOS is the only one that counts.
_FOLDERS = {
    "XDG_CACHE_HOME": "cache",
    "PIP_CACHE_DIR": "cache/pip",
    "UV_CACHE_DIR": "cache/uv",
    "UV_TOOL_DIR": "uv-tools",
    "POETRY_CACHE_DIR": "cache/pypoetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
    "MPLCONFIGDIR": "matplotlib",
    "HF_HOME": "cache/huggingface",
    "HF_HUB_CACHE": "cache/huggingface/hub",
    "npm_config_cache": "npm",
    "npm_package_config_node_gyp_devdir": "cache/node-gyp",
    "SPAWN_WRAP_SHIM_ROOT": "spawn-wrap",  # for nyc; its oldest releases insist on the home folder
    "PNPM_HOME": "pnpm",  # for the store before pnpm 11
    "pnpm_config_store_dir": "pnpm/store",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "COREPACK_HOME": "corepack",
    "CARGO_HOME": "cargo",
    "GOCACHE": "cache/go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": "gradle",
    "CCACHE_DIR": "cache/ccache",
}


class ToolSetup(NamedTuple):
    """What a sandbox must do for the tools to work."""

    variables: dict[str, str]  # to set over the command's environment
    writable: list[Path]  # existing folders that commands must be able to write
    readable: list[Path]  # folders that they must be able to read, and not write
    replaced: list[tuple[Path, Path]]  # a file of the user's to hide, and our copy without its tokens
    proxy: str | None  # the proxy that a tool's own settings name
    # As `replaced`, but the tool insists on reading the file: hide it only where the copy can take its place.
    replaced_if_mounted: list[tuple[Path, Path]]
    no_proxy: str  # the hosts that those settings keep from the proxy


def set_up_tools(
    root: Path, environment: Mapping[str, str], lock_files: Iterable[Path], folder: Path | None = None
) -> ToolSetup:
    """Prepare the caches and settings for the project at `root`. Raise OSError if their `folder` cannot be written."""
    project = make_private_dir(folder or layout.project_dir(_projects(), root)).resolve()
    os.utime(project)  # tells pruning that it is in use
    user, ours = UserFolders(root, environment), ToolHome(make_private_dir(project / "home"))
    copies = make_private_dir(project / "settings")
    settings = IndexSettings(user, ours, copies)
    share_installed(user, ours)
    share_locked(user, ours, lock_files, project / "shared")

    variables = {name: f"{ours.path}/{folder}" for name, folder in _FOLDERS.items()}
    variables["UV_LINK_MODE"] = "copy"  # a hard link to the cache cannot cross mounts, and uv would warn each time
    if environment.get("YARN_CACHE_FOLDER"):  # otherwise it would win over a cache that the project keeps in git
        variables["YARN_CACHE_FOLDER"] = f"{ours.path}/cache/yarn"
    if (user.gradle / "caches/modules-2").is_dir() and not environment.get("GRADLE_RO_DEP_CACHE"):
        variables["GRADLE_RO_DEP_CACHE"] = str(user.gradle / "caches")
    variables = settings.variables | variables
    for name in environment:  # npm reads its variables in any case, so the user's spelling must not win
        if name.lower() in variables:
            variables[name] = variables[name.lower()]
    return ToolSetup(
        variables,
        [ours.path],
        [copies],
        settings.replaced,
        settings.proxy,
        settings.replaced_if_mounted,
        settings.no_proxy,
    )


def prune_caches(before: float) -> int:
    """Delete the caches of the projects that were last used before a time, and return the bytes freed."""
    freed = 0
    for project in layout.projects(_projects()):
        if project.lstat().st_mtime < before:
            freed += layout.disk_usage(project)
            remove_tree(project)
    return freed


def _projects() -> Path:
    return cache_dir() / "sandbox"
