"""Where we keep things outside a project."""

import os
from importlib.util import find_spec
from pathlib import Path

import platformdirs

DEFAULT_STORE = "~/.praisonai/runs"
PROJECT_DIR = ".praisonai"


def config_dir() -> Path:
    return platformdirs.user_config_path("praisonai")


def cache_dir() -> Path:
    """Return the folder for what can be made again, such as compiled patterns."""
    return platformdirs.user_cache_path("praisonai")


def make_private_dir(path: Path) -> Path:
    """Create `path` and any missing parents so that only the user can enter them."""
    if not path.is_dir():
        make_private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_opener(path: str, flags: int) -> int:
    """Open a file as `open` would, but create it so that only the user can read it."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a reader sees the old content or the new."""
    draft = make_private_dir(path.parent) / f".{path.name}.{os.urandom(4).hex()}"
    try:
        with open(draft, "wb", opener=private_opener) as file:
            file.write(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def socket_dir() -> Path:
    """Return the folder for our sockets. It is short, since a socket's path may not pass about 100 bytes."""
    return Path(f"/tmp/praisonai-{os.getuid()}")


def litellm_file(name: str) -> Path:
    """Return the path of one of litellm's files, without importing litellm."""
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / name
