"""The middleware that `setup_dynamic_context` hands out."""

from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.settings import Settings
from praisonctx.errors import UsageError
from praisonctx.tools.results import present
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse


class QueueMiddleware:
    """Moves large results to the store. Every agent does that anyway, so among its hooks this says where and when."""

    def __init__(self, store: FileSystemArtifactStore, history: bool, terminal: bool) -> None:
        self.store = store
        self.history = history
        self.terminal = terminal

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        return present(request, call_next)

    def apply_to(self, settings: Settings) -> None:
        """Point the settings at our store. An argument of the agent's that says something else is refused."""
        ours, theirs = self.store.config, settings.queue_config()
        agrees = {
            "artifact_dir": settings.store.resolve() == self.store.base_dir.resolve(),
            "artifact_inline_max_kb": theirs.inline_max_bytes == ours.inline_max_bytes,
            "artifact_redact": theirs.redact_secrets == ours.redact_secrets,
        }
        for name, is_same in agrees.items():
            if settings.is_option(name) and not is_same:
                raise UsageError(f"{name} differs from what setup_dynamic_context was given. Set it there alone.")
        settings.artifact_dir = str(self.store.base_dir)
