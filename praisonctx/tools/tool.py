"""A tool, a call to one, and its response."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from praisonctx.context.artifacts import ArtifactMetadata, ArtifactRef
from praisonctx.context.capture import Capture
from praisonctx.messages import Image, Json
from praisonctx.tools.signature import Signature

if TYPE_CHECKING:
    from praisonctx.cancel import CancelToken
    from praisonctx.context.redaction import Redactor
    from praisonctx.context.store import FileSystemArtifactStore
    from praisonctx.context.tokens import Allowance
    from praisonctx.events import Emit
    from praisonctx.workspace.workspace import Workspace

Effect = Literal["read", "run", "edit"]


@dataclass
class ToolContext:
    """What a call may use. A tool receives it by having a parameter of this type, which the model never sees."""

    call_id: str
    tool_name: str
    workspace: Workspace
    store: FileSystemArtifactStore
    redactor: Redactor
    allowance: Allowance
    cancel: CancelToken
    emit: Emit

    def capture(self, name: str = "") -> Capture:
        """A sink for output of any size: it redacts, and moves to disk what outgrows the allowance."""
        metadata = ArtifactMetadata(tool_name=self.tool_name, name=name)
        return Capture(self.store, metadata, self.allowance.max_bytes)


@dataclass
class ToolRequest:
    tool_name: str
    arguments: Json
    context: ToolContext


@dataclass
class ToolResponse:
    """`result` is text, bytes, a JSON value or an `ArtifactRef`. The model sees `header` first, however large that is."""

    result: Any = ""
    header: str = ""
    failed: bool = False
    images: tuple[Image, ...] = ()
    changed: tuple[str, ...] = ()  # files that the call wrote
    diff: str = ""  # for the user's eyes only
    artifact: ArtifactRef | None = None  # where the whole result is, once a preview has replaced it
    redacted: bool = False  # `result` has been through the redactor already


CallNext = Callable[[ToolRequest], ToolResponse]
Middleware = Callable[[ToolRequest, CallNext], ToolResponse]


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
        self.function = function
        self.name = self.__name__ = name or getattr(function, "func", function).__name__
        self.effect = effect
        self.idempotent = effect == "read" if idempotent is None else idempotent

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.function, injected=ToolContext)

    @cached_property
    def schema(self) -> Json:
        return {"name": self.name, "description": self.signature.summary, "parameters": self.signature.schema}


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, effect: Effect = "run", idempotent: bool | None = None
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Declare what a function does. A plain function works as a tool without this."""
    return Tool(function, **options) if function else lambda function: Tool(function, **options)
