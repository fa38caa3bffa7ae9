"""A model on the loopback interface that speaks OpenAI's chat completions and follows a script."""

import itertools
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar

_ids = itertools.count(1)


def call(tool, /, **arguments):
    return {"id": f"call_{next(_ids)}", "name": tool, "arguments": json.dumps(arguments)}


@dataclass
class Raw:
    """A reply given byte for byte. `parts` may be a generator that stalls, or raises to drop the connection."""

    parts: object = ()
    status: int = 200
    headers: dict = field(default_factory=dict)


def sse(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def chunk(finish=None, **delta):
    return sse(
        {
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }
    )


def error(status, message, **headers):
    return Raw([json.dumps({"error": {"message": message}}).encode()], status, headers)


def stream(reply, request_bytes):
    """The chunks for a reply, which is text, a `call`, or a list of both."""
    items = reply if isinstance(reply, list) else [reply]
    calls = [item for item in items if isinstance(item, dict)]
    text = "".join(item for item in items if isinstance(item, str))
    parts = [chunk(content=text[at : at + 40]) for at in range(0, len(text), 40)]
    for index, item in enumerate(calls):
        function = {"name": item["name"], "arguments": item["arguments"]}
        parts.append(chunk(tool_calls=[{"index": index, "id": item["id"], "type": "function", "function": function}]))
    usage = {"prompt_tokens": request_bytes // 4, "completion_tokens": len(text) // 4 + 10 * len(calls)}
    parts += [
        chunk("tool_calls" if calls else "stop"),
        sse({"choices": [], "usage": usage}),
        b"data: [DONE]\n\n",
    ]
    return Raw([b"".join(parts)])


class ScriptedModel:
    """`script(a, b)` answers with a, then b; `always(f)` with f(body) from then on. A step may be a function too."""

    by_url: ClassVar = {}

    def __init__(self):
        self.requests = []  # the JSON bodies, in order
        self.sizes = []
        self.headers = []
        self.paths = []
        self.times = []  # when each request had arrived, and when its answer was ready
        self.pages = {}  # path -> JSON, for GET
        self._steps = []
        self._fallback = error(400, "the script has ended")
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        self.by_url[self.url] = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *steps):
        self._steps += steps
        return self

    def forget_script(self):
        with self._lock:
            self._steps.clear()

    def always(self, step):
        self._fallback = step
        return self

    def results(self, request=-1):
        """The tool results in one request."""
        return [message["content"] for message in self.requests[request]["messages"] if message["role"] == "tool"]

    def tools(self, request=-1):
        return [tool["function"]["name"] for tool in self.requests[request].get("tools", [])]

    def close(self):
        self.by_url.pop(self.url, None)
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, headers, data):
        arrived, body = time.monotonic(), json.loads(data)
        with self._lock:
            self.requests.append(body)
            self.sizes.append(len(data))
            self.headers.append(headers)
            self.paths.append(path)
            step = self._steps.pop(0) if self._steps else self._fallback
        reply = step(body) if callable(step) else step
        reply = reply if isinstance(reply, Raw) else stream(reply, len(data))
        self.times.append((arrived, time.monotonic()))
        return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        page = self.server.model.pages.get(self.path)
        self._send(Raw([json.dumps(page).encode()], 404 if page is None else 200), "application/json")

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path in self.server.model.pages:
            return self.do_GET()
        reply = self.server.model.answer(self.path, self.headers, data)
        return self._send(reply, "text/event-stream" if reply.status == 200 else "application/json")

    def _send(self, reply, content_type):
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": content_type,
            "Transfer-Encoding": "chunked",
            **reply.headers,
        }.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        for part in reply.parts:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *args):
        pass


def fix_the_bug():
    """The steps of a model that repairs `helpers.BUGGY`."""
    return [
        call("file_search", pattern="def add"),
        [call("file_read", path="calc.py"), call("file_read", path="test_calc.py")],
        ["It subtracts.", call("file_edit", path="calc.py", old="a - b", new="a + b")],
        call("shell", command="python -m pytest -q"),
        "Fixed `add`; the tests pass.",
    ]
