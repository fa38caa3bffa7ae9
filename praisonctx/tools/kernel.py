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

_channel = socket.socket(fileno=os.dup(0)).makefile("rwb")  # our standard input is a socket to the agent
_one_at_a_time = threading.Lock()


def _exchange(**message: Any) -> Any:
    """Send a message to the agent, and return its answer."""
    with _one_at_a_time:
        _channel.write(json.dumps(message).encode() + b"\n")
        _channel.flush()
        line = _channel.readline()
        if not line:  # the agent has gone
            os._exit(0)
    answer = json.loads(line)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["value"]


class Artifact:
    """A stored output, which the model's code opens with `artifact(name)`."""

    def __init__(self, name: str) -> None:
        self.path: str = _exchange(artifact=str(name))

    def text(self) -> str:
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()

    def lines(self) -> list[str]:
        return list(self)

    def json(self) -> Any:
        """Return the JSON value or, for JSON Lines, the list of records."""
        try:
            return json.loads(self.text())
        except json.JSONDecodeError:
            return [json.loads(line) for line in self if line.strip()]

    def __iter__(self) -> Iterator[str]:
        with open(self.path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
            for line in file:
                yield line.rstrip("\r\n")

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
    """Run the code, and return whether it succeeded. As in a notebook, the value of a last expression is printed."""
    try:
        try:
            # An interrupt may stop the model's code, but never this process between two runs.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            module = ast.parse(code, "<code>")
            last_expression = _pop_last_expression(module)
            exec(compile(module, "<code>", "exec"), variables)
            if last_expression:
                value = eval(compile(last_expression, "<code>", "eval"), variables)
                sys.displayhook(value)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException as error:
        _print_traceback(error)
        return False
    return True


def _pop_last_expression(module: ast.Module) -> ast.Expression | None:
    """If the module's last statement is an expression, remove it and return it."""
    if not module.body:
        return None
    last = module.body[-1]
    if not isinstance(last, ast.Expr):
        return None
    module.body.pop()
    return ast.Expression(last.value)


def _print_traceback(error: BaseException) -> None:
    """Print the error without the frames of this file and of the parser, which would only distract the model."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in (__file__, ast.__file__)]
    print("".join(report.format()), end="", file=sys.stderr)


def main() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that input() cannot read from the channel
    sys.path.insert(0, os.getcwd())
    # The code runs in a real module, so that what it defines can be pickled.
    module = ModuleType("__main__")
    sys.modules["__main__"] = module
    variables = vars(module)
    variables.update(artifact=Artifact, llm_query=llm_query, llm_query_batched=llm_query_batched)
    code = json.loads(_channel.readline())["value"]
    while True:
        succeeded = run(code, variables)
        code = _exchange(done=succeeded)


if __name__ == "__main__":
    main()
