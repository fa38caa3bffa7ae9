"""The run's log of commands, which the artifact name `terminal` opens."""

from contextlib import suppress
from pathlib import Path

from praisonctx.paths import make_private_dir, private_opener
from praisonctx.text import encode
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse

_COPIED_UP_TO = 2 * 2**20  # a larger output is given by its handle and its preview


class TerminalLog:
    """Middleware that records each call with a `command` or `code` argument, and its output."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        command = request.arguments.get("command") or request.arguments.get("code")
        response = call_next(request)
        if command:
            with suppress(OSError), open(self.file(), "ab") as file:  # the output has its own copy already
                file.write(request.context.store.redactor.data(encode(f"$ {command}\n")))
                file.write(_output_of(response).removesuffix(b"\n") + b"\n\n")
        return response

    def file(self) -> Path:
        """Return the log's path, after creating the file if need be."""
        make_private_dir(self._path.parent)
        open(self._path, "ab", opener=private_opener).close()
        return self._path


def _output_of(response: ToolResponse) -> bytes:
    stored = response.artifact
    if stored and 0 < stored.size_bytes <= _COPIED_UP_TO:
        status_line = response.result.partition("\n")[0]
        return encode(f"{status_line}\n") + Path(stored.path).read_bytes()
    return encode(response.result)
