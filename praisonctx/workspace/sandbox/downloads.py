"""Letting commands use what the user's tools have downloaded already, so that it takes no network."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from praisonctx.paths import write_private
from praisonctx.workspace.sandbox.tool_home import ToolHome, UserFolders, names_in, read_text

_GO_TOOLCHAINS = "cache/download/golang.org/toolchain/@v"
# Commands can write lock files, so no name that these patterns accept may lead out of the user's cache.
_CRATE = r'(?m)^name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource = "(?:registry|sparse)\+'
_GIT_CRATE = r'(?m)^source = "git\+[^?#"]*/([\w.-]+?)(?:\.git)?/?[?#]'
_GO_MODULE = r"(?m)^(\w[\w.~-]*(?:/\w[\w.~-]*)*) (v[\w.+-]+)(/go\.mod)? h1:"


def share_installed(user: UserFolders, ours: ToolHome) -> None:
    """Link to the user's browsers, models, environments and programs, in the folders that we redirect."""
    hugging_face = user.named("HF_HOME", user.cache / "huggingface")
    poetry = user.named("POETRY_CACHE_DIR", user.native_cache / "pypoetry")
    uv_tools = user.named("XDG_DATA_HOME", user.home / ".local/share") / "uv/tools"
    folders = {
        "cache/ms-playwright": user.cache / "ms-playwright",
        "cache/Cypress": user.cache / "Cypress",
        "cache/whisper": user.cache / "whisper",
        "cache/torch/hub/checkpoints": user.cache / "torch/hub/checkpoints",
        "cache/huggingface/hub": user.named("HF_HUB_CACHE", hugging_face / "hub"),
        "cache/pypoetry/virtualenvs": poetry / "virtualenvs",
        "uv-tools": user.named("UV_TOOL_DIR", uv_tools),
        "cargo/bin": user.cargo / "bin",
        "go/bin": _go_path(user) / "bin",
        "gradle/jdks": user.gradle / "jdks",
    }
    corepack = user.named("COREPACK_HOME", user.cache / "node/corepack")
    for manager in names_in(corepack / "v1"):
        folders[f"corepack/v1/{manager}"] = corepack / "v1" / manager
    for release in names_in(user.gradle / "wrapper/dists"):
        for digest in names_in(user.gradle / "wrapper/dists" / release):  # the wrapper makes a lock file in each
            folders[f"gradle/wrapper/dists/{release}/{digest}"] = user.gradle / "wrapper/dists" / release / digest
    for name, source in folders.items():
        ours.link_entries(source, name)
    _copy(user, corepack, ["lastKnownGood.json"], ours, "corepack")
    # The database holds the full path of each hook's environment, so the user's run from where they are.
    _copy(user, user.named("PRE_COMMIT_HOME", user.cache / "pre-commit"), ["db.db"], ours, "pre-commit")


def share_locked(user: UserFolders, ours: ToolHome, lock_files: Iterable[Path], record: Path) -> None:
    """Give cargo and go those of the user's packages that the lock files name.

    That takes a while, so `record` notes the state of whatever could change the result.
    """
    locks = sorted(lock_files)
    if not locks:
        return
    modules = Path(_go_setting(user, "GOMODCACHE") or _go_path(user) / "pkg/mod")
    registries = [user.cargo / "registry/cache" / name for name in names_in(user.cargo / "registry/cache")]
    theirs = [*registries, user.cargo / "git/db", modules / _GO_TOOLCHAINS]
    watched = [*locks, *theirs, ours.path / "cargo/registry", ours.path / "go/pkg/mod"]
    state, *awaited = read_text(record).split("\n")
    if state == _state(watched) and not any(os.path.exists(path) for path in awaited):
        return

    awaited = []
    if any(lock.name.startswith("go.") for lock in locks):
        _share_toolchains(user, modules, ours)
    for lock in locks:
        if lock.name == "Cargo.lock":
            _copy(user, user.cargo, _cargo_files(user.cargo, read_text(lock)), ours, "cargo")
        elif modules.is_dir():
            awaited += _share_modules(user, modules, read_text(lock), ours)
        else:
            awaited.append(str(modules))
    write_private(record, os.fsencode("\n".join([_state(watched), *awaited])))


def _state(paths: list[Path]) -> str:
    return repr([(str(path), path.stat().st_ctime_ns) for path in paths if os.path.exists(path)])


def _cargo_files(cargo: Path, lock: str) -> Iterator[str]:
    """Yield the paths in cargo's folder that a lock file may need. Cargo unpacks the crates by itself."""
    crates = re.findall(_CRATE, lock)
    for registry in names_in(cargo / "registry/cache"):
        yield f"registry/index/{registry}/config.json"
        for name, version in crates:
            yield f"registry/index/{registry}/.cache/{_index_path(name.lower())}"
            yield f"registry/cache/{registry}/{name}-{version}.crate"
    repositories = {name.lower() for name in re.findall(_GIT_CRATE, lock)}
    for clone in names_in(cargo / "git/db"):
        if clone.rpartition("-")[0].lower() in repositories:
            yield from _files_in(cargo, f"git/db/{clone}")


def _index_path(crate: str) -> str:
    if len(crate) < 3:
        return f"{len(crate)}/{crate}"
    if len(crate) == 3:
        return f"3/{crate[0]}/{crate}"
    return f"{crate[:2]}/{crate[2:4]}/{crate}"


def _share_modules(user: UserFolders, modules: Path, lock: str, ours: ToolHome) -> list[str]:
    """Share the modules of a go.sum, and return the files that the user has yet to download.

    The lists of versions are left out, so that `@latest` is still asked of the index.
    """
    small, missing = [], []
    for module, version, only_manifest in re.findall(_GO_MODULE, lock):
        stem = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", f"cache/download/{module}/@v/{version}")
        needed = f"{stem}.mod" if only_manifest else f"{stem}.zip"
        if not os.path.exists(modules / needed):
            missing.append(str(modules / needed))
        elif only_manifest:
            small += [needed, f"{stem}.info"]
        else:
            small.append(f"{stem}.ziphash")
            ours.link(modules / needed, f"go/pkg/mod/{needed}")
    _copy(user, modules, small, ours, "go/pkg/mod")
    return missing


def _share_toolchains(user: UserFolders, modules: Path, ours: ToolHome) -> None:
    """Share the releases of Go that go has downloaded, with the proofs that it checks before it runs one."""
    toolchains = list(modules.glob("golang.org/toolchain@*"))
    for toolchain in toolchains:
        ours.link(toolchain, f"go/pkg/mod/golang.org/{toolchain.name}")
    if toolchains:
        hashes = [name for name in _files_in(modules, _GO_TOOLCHAINS) if name.endswith(".ziphash")]
        proofs = [name for name in _files_in(modules, "cache/download/sumdb") if re.search("/tile/|/toolchain@", name)]
        _copy(user, modules, hashes + proofs, ours, "go/pkg/mod")
        _copy(user, _go_path(user), _files_in(_go_path(user), "pkg/sumdb"), ours, "go")


def _go_path(user: UserFolders) -> Path:
    return Path(_go_setting(user, "GOPATH").split(os.pathsep)[0] or user.home / "go")


def _go_setting(user: UserFolders, name: str) -> str:
    saved = dict(line.partition("=")[::2] for line in read_text(user.go_settings).splitlines())
    return user.environment.get(name) or saved.get(name, "")


def _files_in(top: Path, folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(top / folder):
        yield from (os.path.relpath(f"{parent}/{name}", top) for name in names)


def _copy(user: UserFolders, source: Path, names: Iterable[str], ours: ToolHome, folder: str) -> None:
    """Copy those of the files in `source` that exist, unless a command could have made them links to hidden ones."""
    if not os.path.isdir(source) or user.may_be_planted(source):
        return
    is_in_workspace = source.resolve().is_relative_to(user.root)
    for name in names:
        if os.path.isfile(source / name) and not (is_in_workspace and user.may_be_planted(source / name)):
            ours.copy(source / name, f"{folder}/{name}")
