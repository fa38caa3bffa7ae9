"""The run's log of commands, which the name `terminal` opens."""

from contextlib import suppress
from pathlib import Path

from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.paths import make_private_dir, private_opener
from praisonctx.runs import layout
from praisonctx.text import encode
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse

_COPIED_UP_TO = 2 * 2**20  # a larger output is given by its handle and its preview


class TerminalLog:
    """Middleware that records each call with a `command` or `code` argument, and its output."""

    def __init__(self, store: FileSystemArtifactStore) -> None:
        self._store = store
        store.live["terminal"] = self._file

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        command = request.arguments.get("command") or request.arguments.get("code")
        response = call_next(request)
        if command:
            with suppress(OSError), open(self._file(), "ab") as file:  # the output has its own copy already
                file.write(self._store.redactor.data(encode(f"$ {command}\n")))
                file.write(_output(response.artifact, response.result).removesuffix(b"\n") + b"\n\n")
        return response

    def _file(self) -> Path:
        path = make_private_dir(self._store.folder) / layout.TERMINAL
        open(path, "ab", opener=private_opener).close()
        return path


def _output(ref: ArtifactRef | None, shown: str) -> bytes:
    if ref and 0 < ref.size_bytes <= _COPIED_UP_TO:
        return encode(shown.partition("\n")[0] + "\n") + Path(ref.path).read_bytes()
    return encode(shown)
