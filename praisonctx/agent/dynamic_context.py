"""`setup_dynamic_context`: a store that a program sets up itself, and shares with its agents."""

import os
from functools import cached_property
from pathlib import Path

from praisonctx.agent.agent import Agent
from praisonctx.agent.callable_tools import CallableTool
from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.options import QueueConfig
from praisonctx.config.settings import load_settings
from praisonctx.messages import Json
from praisonctx.tools.builtin.artifacts import ARTIFACT_TOOLS
from praisonctx.tools.tool import Tool


class DynamicContextSetup:
    """A store, the tools that explore it, and the middleware that fills it.

    In `store`, `history` and `terminal` are those of the latest agent that has the middleware.
    """

    def __init__(self, store: FileSystemArtifactStore, history_enabled: bool = True, terminal_logging: bool = False):
        self.store = store
        self.config = store.config
        self._middleware = QueueMiddleware(store, history_enabled, terminal_logging)

    def get_tools(self) -> list[Tool]:
        return [CallableTool(tool, lambda: self._host, self.store) for tool in ARTIFACT_TOOLS]

    def get_middleware(self) -> QueueMiddleware:
        return self._middleware

    @cached_property
    def _host(self) -> Agent:
        # It gets a store of its own, or its `history` would replace that of the program's own agent.
        store = FileSystemArtifactStore(self.store.base_dir, self.config)
        return Agent(hooks=[QueueMiddleware(store, history=False, terminal=False)])


def setup_dynamic_context(
    base_dir: str | os.PathLike[str] | None = None,
    inline_max_kb: int | None = None,
    redact_secrets: bool | None = None,
    history_enabled: bool = True,
    terminal_logging: bool = False,
    config: QueueConfig | Json | None = None,
) -> DynamicContextSetup:
    """Return a store with its tools and middleware. What is not given comes from the settings."""
    options = {"artifact_dir": base_dir, "artifact_inline_max_kb": inline_max_kb, "artifact_redact": redact_secrets}
    settings = load_settings(Path.cwd(), options)
    store = FileSystemArtifactStore(settings.store, settings.queue_config(config))
    return DynamicContextSetup(store, history_enabled, terminal_logging)
