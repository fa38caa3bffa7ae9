"""What an artifact is, and what a store of them does."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from praisonctx.config.defaults import Defaults
from praisonctx.text import human_size

Form = Literal["text", "bytes", "json"]


@dataclass
class ArtifactMetadata:
    """Where content came from. A `hidden` artifact opens by its id but is left out of lists."""

    name: str = ""
    tool_name: str = ""
    agent_id: str = ""
    summary: str = ""
    mime_type: str = ""
    tags: list[str] = field(default_factory=list)
    hidden: bool = False


@dataclass
class ArtifactRef:
    """The handle that stands in for stored content. `form` says what `load` gives back.

    Of a file that was unpacked, `inner_name` is the name of what it held, and `warning` says what could not be read.
    """

    path: str
    summary: str = ""
    size_bytes: int = 0
    mime_type: str = "text/plain"
    id: str = ""
    lines: int = 0
    names: list[str] = field(default_factory=list)
    form: Form = "text"
    created: float = 0
    metadata: ArtifactMetadata = field(default_factory=ArtifactMetadata)
    inner_name: str = ""
    warning: str = ""

    def to_inline(self) -> str:
        return f"[Artifact: {self.path} ({human_size(self.size_bytes)}) - {self.summary}]"

    def __str__(self) -> str:
        return self.to_inline()


@dataclass
class GrepMatch:
    """Holds a matching line. If it is very long, `line_content` is the part around byte `column`, counted from 0."""

    line_number: int
    line_content: str
    context_before: list[str] = field(default_factory=list)
    context_after: list[str] = field(default_factory=list)
    column: int = 0


class Passage(NamedTuple):
    """Some lines that a search found."""

    first_line: int
    text: str


@runtime_checkable
class ArtifactStoreProtocol(Protocol):
    """What a store can do. Lines count from 1, and ranges include their end."""

    def store(self, content: Any, metadata: ArtifactMetadata | None = None) -> ArtifactRef: ...
    def load(self, ref: ArtifactRef | str) -> Any: ...
    def head(self, ref: ArtifactRef | str, lines: int = Defaults.lines) -> str: ...
    def tail(self, ref: ArtifactRef | str, lines: int = Defaults.lines) -> str: ...
    def grep(self, ref: ArtifactRef | str, pattern: str, max_matches: int = Defaults.matches) -> list[GrepMatch]: ...
    def chunk(self, ref: ArtifactRef | str, start_line: int, end_line: int | None = None) -> str: ...
