"""Finding or downloading the embedded model's files."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from praisonctx.errors import ProviderError, UsageError
from praisonctx.events import Emit, Notice
from praisonctx.text import human_size, one_line

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
_DEFAULT_SIZE = 6.2e9
_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
_PEAK_MEMORY_PER_BYTE = 1.7  # quantising on load holds the weights in both forms


def fetch_weights(name: str, emit: Emit) -> Path:
    """`name` is a folder or a GGUF file here, a repository on the hub, or `OWNER/REPO/FILE.gguf`."""
    if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
        raise UsageError('The embedded model needs the extra "local". In your clone, run: pip install ".[local]"')
    if name and (path := Path(name).expanduser()).exists():
        return path.resolve()
    parts = (name or DEFAULT_REPO).split("/")
    repo, file = "/".join(parts[:2]), "/".join(parts[2:])
    if len(parts) < 2 or not parts[0] or name.endswith(".gguf") != bool(file):
        raise UsageError(f"There is no file {name}. Use local/OWNER/REPO, local/OWNER/REPO/FILE.gguf or local/PATH.")
    return _download(repo, file, emit) / file


def announce_loading(weights: Path, emit: Emit) -> None:
    size = (
        weights.stat().st_size
        if weights.is_file()
        else sum(file.stat().st_size for file in weights.glob("*.safetensors"))
    )
    emit(Notice("info", f"Loading the embedded model, which takes about a minute and {_memory(size)}."))


def _memory(size: float) -> str:
    needed = size * _PEAK_MEMORY_PER_BYTE
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"up to {human_size(needed)} of memory (this machine has {human_size(present)})"


def _download(repo: str, file: str, emit: Emit) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    patterns = [file] if file else _FILES
    try:
        folder = Path(snapshot_download(repo, allow_patterns=patterns, local_files_only=True))
        if _is_complete(folder, file):
            return folder
    except LocalEntryNotFoundError:
        pass
    except ValueError as error:
        raise UsageError(f"{repo!r} is not the name of a repository: {error}") from error
    try:
        size = _DEFAULT_SIZE
        if repo != DEFAULT_REPO:
            size = sum(item.file_size or 0 for item in snapshot_download(repo, allow_patterns=patterns, dry_run=True))
        cache = Path(constants.HF_HUB_CACHE)
        cache.mkdir(parents=True, exist_ok=True)
        needs = f"{human_size(size)} of disk in {cache}"
        if (free := shutil.disk_usage(cache).free) < size:
            raise UsageError(f"{repo} needs {needs}, which has {human_size(free)} free. HF_HOME names another place.")
        emit(Notice("info", f"Downloading {repo} once. It needs {needs}, and {_memory(size)}."))
        return Path(snapshot_download(repo, allow_patterns=patterns))
    except UsageError:
        raise
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise ProviderError(f"Could not download {repo}: {one_line(str(error), 400)}") from error


def _is_complete(folder: Path, file: str) -> bool:
    """A download that was interrupted leaves a folder with some files."""
    if file:
        return (folder / file).exists()
    shards = [path.stem for path in folder.glob("*.safetensors")]
    expected = max((int(shard.rpartition("-of-")[2]) if "-of-" in shard else 1 for shard in shards), default=1)
    return len(shards) >= expected and (folder / "config.json").exists() and (folder / "tokenizer.json").exists()
