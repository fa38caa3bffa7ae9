"""The Python process behind `execute_code`. It runs as a script, and talks JSON lines over its input."""

import ast
import json
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

_channel = socket.socket(fileno=os.dup(0)).makefile("rwb")
_one_at_a_time = threading.Lock()


def _exchange(**message: Any) -> Any:
    with _one_at_a_time:
        _channel.write(json.dumps(message).encode() + b"\n")
        _channel.flush()
        if not (line := _channel.readline()):
            os._exit(0)
    answer = json.loads(line)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["value"]


class Artifact:
    def __init__(self, name: str) -> None:
        self.path: str = _exchange(artifact=str(name))

    def text(self) -> str:
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()

    def lines(self) -> list[str]:
        return list(self)

    def json(self) -> Any:
        """A JSON value or, for JSON Lines, the list of records."""
        try:
            return json.loads(self.text())
        except json.JSONDecodeError:
            return [json.loads(line) for line in self if line.strip()]

    def __iter__(self) -> Iterator[str]:
        with open(self.path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
            yield from (line.rstrip("\r\n") for line in file)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<artifact at {self.path}: use .text(), .lines(), .json() or .path>"


def llm_query_batched(prompts: Iterable[str]) -> list[str]:
    if isinstance(prompts, str):
        raise TypeError("llm_query_batched takes a list of prompts")
    return list(_exchange(prompts=[str(prompt) for prompt in prompts]))


def llm_query(prompt: str) -> str:
    return llm_query_batched([prompt])[0]


def run(code: str, variables: dict[str, Any]) -> bool:
    """As in a notebook, the value of a closing expression is printed."""
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            module = ast.parse(code, "<code>")
            last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
            exec(compile(module, "<code>", "exec"), variables)
            if isinstance(last, ast.Expr):
                sys.displayhook(eval(compile(ast.Expression(last.value), "<code>", "eval"), variables))
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename not in (__file__, ast.__file__)]
        print("".join(report.format()), end="", file=sys.stderr)
        return False
    return True


def main() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path.insert(0, os.getcwd())
    module = sys.modules["__main__"] = ModuleType("__main__")  # a real one, so that what it defines can be pickled
    variables = vars(module)
    variables.update(artifact=Artifact, llm_query=llm_query, llm_query_batched=llm_query_batched)
    code = json.loads(_channel.readline())["value"]
    while True:
        succeeded = run(code, variables)
        code = _exchange(done=succeeded)


if __name__ == "__main__":
    main()
