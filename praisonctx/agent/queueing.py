"""The middleware that `setup_dynamic_context` hands out."""

from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.messages import Json
from praisonctx.tools.results import present
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse


class QueueMiddleware:
    """Moves large results to the store. Among an agent's hooks, it configures the step that does so."""

    def __init__(self, store: FileSystemArtifactStore, history: bool, terminal: bool) -> None:
        self.store, self.history, self.terminal = store, history, terminal

    @property
    def settings(self) -> Json:
        return {"artifact_dir": self.store.base_dir}

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        return present(request, call_next)
