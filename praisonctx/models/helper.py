"""The helper process: it loads litellm or the embedded model once, and serves our chunks on a private socket."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Protocol

from praisonctx.messages import Json
from praisonctx.models.helper_link import code_version

_SECONDS_BETWEEN_CHECKS = 0.5
_LAST_HTTP_CHUNK = b"0\r\n\r\n"


class Backend(Protocol):
    """What the helper needs of litellm or the embedded model."""

    def serve(self, path: str, request: Json) -> Generator[Json]:
        """Yield the chunks that answer a request."""

    def describe(self, error: Exception) -> Json:
        """Return the `error` field of a chunk that reports this exception."""

    def forget(self) -> None:
        """Drop any credentials that requests have left behind."""


class _Server:
    """Serves each client on a thread. It exits after `keep_warm` idle seconds, or with its owner if that is 0."""

    def __init__(self, listener: socket.socket, keep_warm: float, weights: str) -> None:
        self._listener = listener
        self._keep_warm = keep_warm
        self._address = Path(listener.getsockname())
        self._clients: set[socket.socket] = set()
        self.backend: Backend | None = None
        self.problem = ""  # why there is no backend
        self._version = code_version()
        if not keep_warm:
            threading.Thread(target=self._exit_with_owner, daemon=True).start()
        try:
            self.backend = _load(weights)
        except Exception as error:
            self.problem = f"Could not load {weights or 'litellm'}: {error}"
            self._keep_warm = 1  # long enough to report the problem
        self._last_used = time.monotonic()

    def run(self) -> None:
        self._listener.settimeout(_SECONDS_BETWEEN_CHECKS)
        while True:
            try:
                client, _ = self._listener.accept()
            except TimeoutError:
                if self._should_exit():
                    self._exit()
            else:
                self._clients.add(client)
                threading.Thread(target=self._serve_client, args=(client,), daemon=True).start()

    def _should_exit(self) -> bool:
        if self._clients:
            return False
        idle_seconds = time.monotonic() - self._last_used
        if self._keep_warm and idle_seconds > self._keep_warm:
            return True
        return code_version() != self._version

    def _serve_client(self, client: socket.socket) -> None:
        try:
            with client, suppress(ConnectionError):
                server: Any = self  # the handler's type asks for a socketserver, but it never needs one
                _Handler(client, client_address=("", 0), server=server)
        finally:
            self._last_used = time.monotonic()
            self._clients.discard(client)
            if self.backend and not self._clients:
                self.backend.forget()

    def _exit_with_owner(self) -> None:
        """Exit when the process that started us closes the pipe that is our standard input."""
        os.read(sys.stdin.fileno(), 1)
        self._exit()

    def _exit(self) -> None:
        self._address.unlink(missing_ok=True)
        self._address.with_suffix(".log").unlink(missing_ok=True)
        os._exit(0)


class _Handler(BaseHTTPRequestHandler):
    """Answers each request with server-sent events."""

    protocol_version = "HTTP/1.1"
    server: Any

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(HTTPStatus.OK)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with closing(self._chunks(request)) as chunks:
            for chunk in chunks:
                self._send(b"data: %s\n\n" % json.dumps(chunk, default=str).encode())
        self._send(b"data: [DONE]\n\n", end=_LAST_HTTP_CHUNK)

    def _chunks(self, request: Json) -> Generator[Json]:
        backend: Backend | None = self.server.backend
        if backend is None:
            yield {"error": {"code": HTTPStatus.BAD_REQUEST, "message": self.server.problem}}
            return
        try:
            yield from backend.serve(self.path, request)
        except Exception as error:
            yield {"error": backend.describe(error)}

    def _send(self, data: bytes, end: bytes = b"") -> None:
        """Write `data` as one HTTP chunk, followed by `end`."""
        self.wfile.write(b"%x\r\n%s\r\n%s" % (len(data), data, end))

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since requests are private."""


def _load(weights: str) -> Backend:
    """Return the embedded model if there are weights to load, and litellm if not."""
    if weights:
        from praisonctx.models.embedded import EmbeddedBackend

        return EmbeddedBackend(Path(weights))
    from praisonctx.models.litellm_backend import LitellmBackend

    return LitellmBackend()


if __name__ == "__main__":
    descriptor, keep_warm, weights = sys.argv[1:]
    _Server(socket.socket(fileno=int(descriptor)), float(keep_warm), weights).run()
