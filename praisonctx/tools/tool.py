"""A tool, a call to one, and its response."""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, overload

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.config.options import require_one_of
from praisonctx.context.printout import Kind
from praisonctx.context.printouts import Printouts
from praisonctx.context.tokens import Allowance
from praisonctx.events import Emit, ToolProgress
from praisonctx.messages import Image, Json
from praisonctx.tools.following import Follower
from praisonctx.tools.interpreter import AskModel, Interpreter
from praisonctx.tools.jobs import Jobs
from praisonctx.tools.signature import Signature
from praisonctx.workspace.watch import Watch
from praisonctx.workspace.workspace import Workspace

Effect = Literal["read", "run", "edit"]
_LONGEST_NAME = 64  # as providers demand


@dataclass(eq=False, repr=False)
class ToolContext:
    """What a call may use. A tool receives it by having a parameter of this type, which the model never sees."""

    call_id: str
    tool_name: str
    allowance: Allowance  # how much of the window the result may take
    cancel: CancelToken
    emit: Emit
    # The rest belongs to the conversation that made the call, so each subagent has its own.
    workspace: Workspace
    store: FileSystemArtifactStore
    printouts: Printouts
    jobs: Jobs
    interpreter: Interpreter
    ask_model: AskModel
    sees_images: Callable[[], bool]
    request: Callable[[], str]  # returns what the user asked for

    def capture(self, name: str = "", mime_type: str = "") -> Capture:
        """Return a sink for output of any size, which redacts it and moves to disk what outgrows the allowance."""
        metadata = ArtifactMetadata(tool_name=self.tool_name, name=name, mime_type=mime_type)
        return Capture(self.store, metadata, self.allowance.max_bytes)

    def follower(self, command: str, kind: Kind = "call", job: str = "") -> Follower:
        """Return a sink for a command's output, which reaches the model even if this call is interrupted."""
        output = self.capture(job)
        is_programs_own = kind == "call" and not self.call_id  # so no model waits for it
        printouts = Printouts(self.store) if is_programs_own else self.printouts
        printout = printouts.begin(kind, command, self.tool_name, output, job)
        if job:
            return Follower(output, printout)
        return Follower(output, printout, lambda tail: self.emit(ToolProgress(self.call_id, tail)))

    def paged(self, render: Callable[[int], str]) -> ToolResponse:
        """Return a view of stored text that is cut to fit, so that it never becomes an artifact itself."""
        text = self.allowance.fill(render)
        return ToolResponse(text, page=text)


@dataclass
class ToolRequest:
    """A call on its way to the tool. A hook may change its `arguments`."""

    tool_name: str
    arguments: Json
    context: ToolContext
    tool: Tool | None = None  # None if the model made the name up
    problem: str = ""  # why the arguments were unusable


@dataclass
class ToolResponse:
    """What a call gave. `result` is text, bytes, JSON or an `ArtifactRef`; the model sees `header` before it."""

    result: Any = ""
    header: str = ""
    failed: bool = False
    images: tuple[Image, ...] = ()
    changed: tuple[str, ...] = ()  # files that the call made, changed or removed
    diff: str = ""  # for the user's eyes only
    artifact: ArtifactRef | None = None  # where the whole result is, once a preview has replaced it
    name: str = ""  # for the artifact, should the result become one
    command: str = ""  # the shell command whose output this is, if what is routine in it may be folded
    undecoded: bytes = b""  # the bytes of a short `result`, which need not be UTF-8
    same_as: str = ""  # the id of an earlier call, whose result this one only points to
    page: str | None = None  # `result`, if that was cut to the allowance already

    def __await__(self) -> Generator[Any, None, ToolResponse]:
        """Give the response itself, so that an async hook can write `await call_next(request)`."""
        yield from ()
        return self


def with_changes(response: ToolResponse, watch: Watch) -> ToolResponse:
    """Return the response of a call that ran under `watch`, with the files that changed meanwhile."""
    header = f"{response.header}{watch.notes()}".lstrip()
    return replace(response, header=header, changed=response.changed or watch.changed)


CallNext = Callable[[ToolRequest], ToolResponse]
Middleware = Callable[[ToolRequest, CallNext], Any]  # what it returns is taken as a tool's return value is


class Tool:
    """A function that the model can call. Calls whose `effect` is "read" may run side by side."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        effect: Effect = "run",
        idempotent: bool | None = None,
    ) -> None:
        require_one_of("effect", effect, "read", "run", "edit")
        self.function = function
        self.name = re.sub(r"[^A-Za-z0-9_-]", "_", name or _name_of(function))[:_LONGEST_NAME]
        self.__name__ = self.name
        self.effect = effect
        if idempotent is None:
            idempotent = effect == "read"
        self.idempotent = idempotent

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def needs_approval(self) -> bool:
        """Whether `ask` must ask before the call, and `read-only` refuse it."""
        return self.effect == "edit"

    @property
    def is_ours(self) -> bool:
        """Whether it is built in, and so decides for itself what a secret's placeholder means in its arguments."""
        return str(getattr(self.function, "__module__", "")).startswith("praisonctx.")

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.function, injected=ToolContext)

    @cached_property
    def schema(self) -> Json:
        return {"name": self.name, "description": self.signature.summary, "parameters": self.signature.schema}


class SelfApprovingTool(Tool):
    """A tool that edits only through `Workspace.write`, which gets approval for each change, with its diff."""

    @property
    def needs_approval(self) -> bool:
        return False


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, effect: Effect = "run", idempotent: bool | None = None
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Declare what a function does. A plain function works as a tool without this."""
    if function is None:
        return partial(Tool, **options)
    return Tool(function, **options)


def _name_of(function: Callable[..., Any]) -> str:
    inner = getattr(function, "func", function)  # of a partial
    return getattr(inner, "__name__", type(function).__name__)


def code_in(arguments: Json) -> str:
    """Return the command or the code that a call runs, which is empty if it has neither."""
    return str(arguments.get("command") or arguments.get("code") or "")
