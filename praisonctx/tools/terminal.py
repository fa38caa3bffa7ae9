"""The run's log of commands, which the artifact name `terminal` opens."""

from contextlib import suppress
from pathlib import Path

from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.paths import make_private_dir, private_opener
from praisonctx.text import encode
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse, code_in

_COPIED_UP_TO = 2 * 2**20  # a larger output is given by its handle and its preview


class TerminalLog:
    """Middleware that records each call with a `command` or `code` argument, and its output."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        command = code_in(request.arguments)
        response = call_next(request)
        if command:
            redacted = request.context.store.redactor.text(command)
            self._add(redacted, response.result, response.artifact)
        return response

    def add_interrupted(self, command: str, output: str | ArtifactRef) -> None:
        """Record a command that gave no result. It and its output are redacted already."""
        if isinstance(output, str):
            self._add(command, f"Interrupted.\n{output}", None)
        else:
            self._add(command, f"Interrupted. Its output is the artifact {output.id}.", output)

    def file(self) -> Path:
        """Return the log's path, after creating the file if need be."""
        make_private_dir(self._path.parent)
        open(self._path, "ab", opener=private_opener).close()
        return self._path

    def _add(self, command: str, result: str, stored: ArtifactRef | None) -> None:
        with suppress(OSError), open(self.file(), "ab") as file:  # the output has its own copy already
            file.write(encode(f"$ {command}\n"))
            file.write(_output_of(result, stored).removesuffix(b"\n") + b"\n\n")


def _output_of(result: str, stored: ArtifactRef | None) -> bytes:
    if stored and 0 < stored.size_bytes <= _COPIED_UP_TO:
        status_line = result.partition("\n")[0]
        return encode(f"{status_line}\n") + Path(stored.path).read_bytes()
    return encode(result)
