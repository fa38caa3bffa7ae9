"""Reaching the helper process that holds litellm or the embedded model, and starting it if need be."""

import fcntl
import os
import socket
import stat
import subprocess
import sys
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path

from blake3 import blake3

from praisonctx.errors import UsageError
from praisonctx.events import Emit
from praisonctx.messages import Json
from praisonctx.models.routing import Route
from praisonctx.paths import litellm_file, private_opener, socket_dir
lazy from praisonctx.models.weights import announce_loading, fetch_weights

_LITELLM = litellm_file("__init__.py")
# Libraries read these variables only once, so commands that differ in any but PATH get different helpers.
_FIXED_AT_START = (
    "PATH PYTHONPATH LANG TMPDIR SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE SSL_VERIFY "
    "http_proxy HTTP_PROXY https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY"
).split()


def code_version() -> list[int]:
    """Return a value that changes when this package or litellm is upgraded or removed."""
    try:
        our_files = sorted(Path(__file__).parent.glob("*.*"))
        return [path.stat().st_mtime_ns for path in [*our_files, _LITELLM]]
    except FileNotFoundError:
        return []


class HelperLink:
    """Connects to a helper that commands share. With `keep_warm` at 0 it is this object's own, and ends with it."""

    def __init__(self, route: Route, keep_warm: float) -> None:
        self._route = route
        self._keep_warm = keep_warm
        self._environment = {name: os.environ[name] for name in _FIXED_AT_START if name in os.environ}
        self._weights = ""
        self._lifeline: int | None = None  # a pipe to the helper; closing it ends a helper of our own

    def prepare(self, emit: Emit) -> None:
        """Fetch the embedded model's weights if need be, and warn if they are about to be loaded."""
        if self._route.way == "embedded" and not self._weights:
            self._weights = str(fetch_weights(self._route.wire_name, emit))
            if not self._address.exists():
                announce_loading(Path(self._weights), emit)

    def wrap(self, body: Json, timeout: float, environment: dict[str, str]) -> Json:
        """Return a request for the helper. Credentials travel with each one, so that the helper need keep none."""
        arguments = {**body, "api_key": self._route.api_key, "api_base": self._route.base_url, "timeout": timeout}
        return {"arguments": arguments, "environment": environment}

    def connect(self) -> HTTPConnection:
        """Return a connection to the helper, starting one if none is listening."""
        connection = HTTPConnection("helper")
        connection.sock = socket.socket(socket.AF_UNIX)
        with open(self._address.parent / "lock", "w", opener=private_opener) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # so that two commands do not both start one
            if connection.sock.connect_ex(str(self._address)) != 0:
                self._start()
                connection.sock.connect(str(self._address))
        return connection

    def close(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None

    @property
    def log(self) -> Path:
        """Return the path of the file that takes the helper's output."""
        return self._address.with_suffix(".log")

    @cached_property
    def _address(self) -> Path:
        """Return the path of the helper's socket."""
        folder = _private_socket_dir()
        name = self._shared_name() if self._keep_warm else os.urandom(8).hex()
        return folder / f"{name}.sock"

    def _shared_name(self) -> str:
        """Return a name that is the same for all commands that can share a helper."""
        settings = {name: value for name, value in self._environment.items() if name != "PATH"}
        network = os.path.realpath("/proc/self/ns/net").rpartition("/")[2]  # a container's loopback is its own
        identity = (sys.executable, code_version(), network, self._weights, settings)
        return blake3(os.fsencode(repr(identity))).hexdigest(8)

    def _start(self) -> None:
        """Start the helper. We listen on its behalf, so a request can be sent while it loads."""
        self.close()
        self._address.unlink(missing_ok=True)
        helper_end, our_end = os.pipe()
        with socket.socket(socket.AF_UNIX) as listener, open(self.log, "w", opener=private_opener) as log:
            listener.bind(str(self._address))
            listener.listen(64)
            arguments = [str(listener.fileno()), str(self._keep_warm), self._weights]
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "praisonctx.models.helper", *arguments],
                stdin=helper_end,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                cwd="/",
                env=self._environment,
                start_new_session=True,
            )
        process.returncode = 0  # the helper is meant to outlive us, so Popen must not warn that it is still running
        os.close(helper_end)
        self._lifeline = our_end


def _private_socket_dir() -> Path:
    """Return the folder for sockets, making it if need be, or raise `UsageError` if others could use it."""
    folder = socket_dir()
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    is_our_folder = status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode)
    open_to_others = status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    if not is_our_folder or open_to_others:
        raise UsageError(f"{folder} is not a private folder of yours, so no key can pass through it. Remove it.")
    return folder
