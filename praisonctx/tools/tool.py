"""A tool, a call to one, and its response."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, overload

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.messages import Image, Json
from praisonctx.tools.signature import Signature

if TYPE_CHECKING:
    from praisonctx.artifacts.store import FileSystemArtifactStore
    from praisonctx.cancel import CancelToken
    from praisonctx.context.tokens import Allowance
    from praisonctx.events import Emit
    from praisonctx.workspace.workspace import Workspace

Effect = Literal["read", "run", "edit"]


Resource = TypeVar("Resource")


class Resources:
    """What tools keep between calls, one of each type, such as jobs. What has a `close` is closed with the run."""

    def __init__(self) -> None:
        self._by_type: dict[type, Any] = {}

    def get(self, kind: type[Resource]) -> Resource:
        if kind not in self._by_type:
            self._by_type.setdefault(kind, kind())
        return cast(Resource, self._by_type[kind])

    def find(self, kind: type[Resource]) -> Resource:
        """One that was `put` here."""
        return cast(Resource, self._by_type[kind])

    def put(self, resource: object) -> None:
        self._by_type[type(resource)] = resource

    def close(self) -> None:
        while self._by_type:
            if close := getattr(self._by_type.popitem()[1], "close", None):
                close()


@dataclass
class ToolContext:
    """What a call may use. A tool receives it by having a parameter of this type, which the model never sees."""

    call_id: str
    tool_name: str
    workspace: Workspace
    store: FileSystemArtifactStore
    allowance: Allowance
    cancel: CancelToken
    emit: Emit
    resources: Resources
    sees_images: Callable[[], bool]
    request: Callable[[], str]  # what the user asked for

    def capture(self, name: str = "", mime_type: str = "") -> Capture:
        """A sink for output of any size: it redacts, and moves to disk what outgrows the allowance."""
        metadata = ArtifactMetadata(tool_name=self.tool_name, name=name, mime_type=mime_type)
        return Capture(self.store, metadata, self.allowance.max_bytes)

    def paged(self, render: Callable[[int], str]) -> ToolResponse:
        """A view of stored text, cut to fit, so that it never becomes an artifact itself."""
        return ToolResponse(text := self.allowance.fill(render), page=text)


@dataclass
class ToolRequest:
    tool_name: str
    arguments: Json
    context: ToolContext
    tool: Tool | None = None  # None if the model made the name up
    problem: str = ""  # why the arguments were unusable


@dataclass
class ToolResponse:
    """`result` is text, bytes, a JSON value or an `ArtifactRef`. The model sees `header` before it."""

    result: Any = ""
    header: str = ""
    failed: bool = False
    images: tuple[Image, ...] = ()
    changed: tuple[str, ...] = ()  # files that the call wrote
    diff: str = ""  # for the user's eyes only
    artifact: ArtifactRef | None = None  # where the whole result is, once a preview has replaced it
    name: str = ""  # for the artifact, should the result become one
    page: str | None = None  # `result`, if that was cut to the allowance already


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
        own_name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        self.name = self.__name__ = re.sub(r"[^A-Za-z0-9_-]", "_", name or own_name)[:64]  # as providers demand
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
