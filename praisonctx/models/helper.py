"""The helper process: it loads litellm or the embedded model once, and serves our chunks on a private socket."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Protocol

from praisonctx.messages import Json
from praisonctx.models.helper_link import code_version


class Backend(Protocol):
    def serve(self, path: str, request: Json) -> Generator[Json, None, None]: ...
    def describe(self, error: Exception) -> Json: ...
    def forget(self) -> None: ...


class _Server:
    def __init__(self, listener: socket.socket, keep_warm: float, weights: str) -> None:
        self._listener, self._keep_warm = listener, keep_warm
        self._address = Path(listener.getsockname())
        self._clients: set[socket.socket] = set()
        self.backend: Backend | None = None
        self.problem = ""
        self._version = code_version()
        if not keep_warm:
            threading.Thread(target=self._end_with_owner, daemon=True).start()
        try:
            self.backend = _load(weights)
        except Exception as error:
            self.problem = f"Could not load {weights or 'litellm'}: {error}"
            self._keep_warm = 1
        self._last_used = time.monotonic()

    def run(self) -> None:
        self._listener.settimeout(0.5)
        while True:
            try:
                client, _ = self._listener.accept()
            except TimeoutError:
                idle = self._keep_warm and time.monotonic() - self._last_used > self._keep_warm
                if not self._clients and (idle or code_version() != self._version):
                    self._exit()
            else:
                self._clients.add(client)
                threading.Thread(target=self._attend, args=(client,), daemon=True).start()

    def _attend(self, client: socket.socket) -> None:
        try:
            with client, suppress(ConnectionError):
                server: Any = self
                _Handler(client, ("", 0), server)
        finally:
            self._last_used = time.monotonic()
            self._clients.discard(client)
            if self.backend and not self._clients:
                self.backend.forget()

    def _end_with_owner(self) -> None:
        os.read(0, 1)
        self._exit()

    def _exit(self) -> None:
        self._address.unlink(missing_ok=True)
        self._address.with_suffix(".log").unlink(missing_ok=True)
        os._exit(0)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Any

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with closing(self._chunks(request)) as chunks:
            for chunk in chunks:
                self._send(b"data: %s\n\n" % json.dumps(chunk, default=str).encode())
        self._send(b"data: [DONE]\n\n", end=b"0\r\n\r\n")

    def _chunks(self, request: Json) -> Generator[Json, None, None]:
        backend: Backend | None = self.server.backend
        if backend is None:
            yield {"error": {"code": 400, "message": self.server.problem}}
            return
        try:
            yield from backend.serve(self.path, request)
        except Exception as error:
            yield {"error": backend.describe(error)}

    def _send(self, data: bytes, end: bytes = b"") -> None:
        self.wfile.write(b"%x\r\n%s\r\n%s" % (len(data), data, end))

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are nobody else's business."""


def _load(weights: str) -> Backend:
    if weights:
        from praisonctx.models.embedded import EmbeddedBackend

        return EmbeddedBackend(Path(weights))
    from praisonctx.models.litellm_backend import LitellmBackend

    return LitellmBackend()


if __name__ == "__main__":
    _Server(socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2]), sys.argv[3]).run()
