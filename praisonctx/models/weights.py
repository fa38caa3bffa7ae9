"""Finding or downloading the embedded model's files."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from praisonctx.errors import ProviderError, UsageError
from praisonctx.events import Emit, Notice
from praisonctx.text import human_size, one_line

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
_DEFAULT_REPO_BYTES = 6.2e9
_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
_PEAK_MEMORY_PER_BYTE = 1.7  # quantising on load holds the weights in both forms


def fetch_weights(name: str, emit: Emit) -> Path:
    """Return the path of the weights, downloading them if need be.

    `name` is a folder or a GGUF file on this machine, a repository on the hub, or `OWNER/REPO/FILE.gguf`.
    """
    if not find_spec("mistralrs") or not find_spec("huggingface_hub"):
        raise UsageError('The embedded model needs the extra "local". In your clone, run: pip install ".[local]"')
    path = Path(name).expanduser()
    if name and path.exists():
        return path.resolve()
    repo, file = _split_hub_name(name or DEFAULT_REPO)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    folder = _find_in_cache(repo, file)
    if folder is None:
        folder = _download(repo, file, emit)
    return folder / file


def announce_loading(weights: Path, emit: Emit) -> None:
    """Tell the user how much time and memory loading these weights will take."""
    files = [weights] if weights.is_file() else weights.glob("*.safetensors")
    size = sum(file.stat().st_size for file in files)
    emit(Notice("info", f"Loading the embedded model, which takes about a minute and {_describe_memory(size)}."))


def _split_hub_name(name: str) -> tuple[str, str]:
    """Return the repository and the GGUF file in it, which is empty if the name is that of a whole repository."""
    parts = name.split("/")
    repo = "/".join(parts[:2])
    file = "/".join(parts[2:])
    has_owner = len(parts) >= 2 and parts[0] != ""
    is_whole_repo = not file and not name.endswith(".gguf")
    if has_owner and (is_whole_repo or file.endswith(".gguf")):
        return repo, file
    raise UsageError(f"There is no file {name}. Use local/OWNER/REPO, local/OWNER/REPO/FILE.gguf or local/PATH.")


def _describe_memory(size: float) -> str:
    needed = size * _PEAK_MEMORY_PER_BYTE
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"up to {human_size(needed)} of memory (this machine has {human_size(present)})"


def _patterns(file: str) -> list[str]:
    """Return the patterns of the files that we need from a repository."""
    return [file] if file else _FILES


def _find_in_cache(repo: str, file: str) -> Path | None:
    """Return the repository's folder in the hub's cache, if all that we need is there."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        folder = Path(snapshot_download(repo, allow_patterns=_patterns(file), local_files_only=True))
        return folder if _is_complete(folder, file) else None
    except LocalEntryNotFoundError:
        return None
    except ValueError as error:
        raise UsageError(f"{repo!r} is not the name of a repository: {error}") from error


def _download(repo: str, file: str, emit: Emit) -> Path:
    """Download the weights if the disk has room for them, and return their folder."""
    from huggingface_hub import constants, snapshot_download

    try:
        size = _download_size(repo, file)
        cache = Path(constants.HF_HUB_CACHE)
        cache.mkdir(parents=True, exist_ok=True)
        needs = f"{human_size(size)} of disk in {cache}"
        free = shutil.disk_usage(cache).free
        if free < size:
            raise UsageError(f"{repo} needs {needs}, which has {human_size(free)} free. HF_HOME names another place.")
        emit(Notice("info", f"Downloading {repo} once. It needs {needs}, and {_describe_memory(size)}."))
        return Path(snapshot_download(repo, allow_patterns=_patterns(file)))
    except UsageError:
        raise
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise ProviderError(f"Could not download {repo}: {one_line(str(error), 400)}") from error


def _download_size(repo: str, file: str) -> float:
    from huggingface_hub import snapshot_download

    if repo == DEFAULT_REPO:
        return _DEFAULT_REPO_BYTES
    files = snapshot_download(repo, allow_patterns=_patterns(file), dry_run=True)
    return sum(item.file_size or 0 for item in files)


def _is_complete(folder: Path, file: str) -> bool:
    """Return whether the folder has all the files, which it may not after an interrupted download."""
    if file:
        return (folder / file).exists()
    shards = [path.stem for path in folder.glob("*.safetensors")]
    expected = max(map(_shard_count, shards), default=1)
    if len(shards) < expected:
        return False
    return (folder / "config.json").exists() and (folder / "tokenizer.json").exists()


def _shard_count(shard: str) -> int:
    """Return the number of shards that a name such as `model-00001-of-00002` says there are."""
    if "-of-" not in shard:
        return 1
    return int(shard.rpartition("-of-")[2])
