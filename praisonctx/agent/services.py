"""What an agent keeps for as long as it lives, and shares with its subagents."""

import threading
from collections.abc import Callable

from praisonctx.agent.event_hub import EventHub
from praisonctx.agent.queueing import QueueMiddleware
from praisonctx.config.added_folders import added_folders
from praisonctx.config.mcp import configured_servers
from praisonctx.config.options import ManagerConfig, ModelConfig
from praisonctx.config.saved_rules import SavedRules
from praisonctx.messages import Json
from praisonctx.project.project import Project
from praisonctx.tools.event_loop import EventLoop
from praisonctx.workspace.permissions import Permissions, Rule
lazy from praisonctx.models.model import Model
lazy from praisonctx.tools.mcp.tools import McpServers


class Services:
    """The settings, permissions, model clients, event loop and MCP servers of an agent. Each starts on first use."""

    def __init__(
        self,
        project: Project,
        events: EventHub,
        context_config: ManagerConfig,
        queue: QueueMiddleware | None,
        mcp_servers: bool,
    ) -> None:
        self.root = project.root
        self.settings = settings = project.settings
        self.added_folders = added_folders(settings, self.root, events.warn)
        self.events = events
        self.context_config = context_config
        self.on_stuck: Callable[[str], bool] | None = None  # asked whether a model in a loop may go on
        self.event_loop = EventLoop()
        self.queue_config = queue.store.config if queue else settings.queue_config()
        self.keeps_history = queue.history if queue else True
        self.keeps_terminal_log = queue.terminal if queue else True
        self.redactor = project.new_redactor(self.queue_config.redact_secrets)
        self.permissions = self._new_permissions()
        for warning in settings.warnings:
            events.warn(warning)
        self.mcp = self._mcp_servers(configured_servers(self.root, events.warn)) if mcp_servers else None
        self._models: dict[ModelConfig, Model] = {}
        self._lock = threading.Lock()

    def model(self, config: ModelConfig) -> Model:
        """Return the one client for this model, which keeps its connections open."""
        with self._lock:
            if config not in self._models:
                self._models[config] = Model(config)
            return self._models[config]

    def close(self) -> None:
        if self.mcp:
            self.mcp.close()
        self.event_loop.close()
        for model in self._models.values():
            model.close()

    def _new_permissions(self) -> Permissions:
        settings = self.settings
        saved = SavedRules(self.root, self.events.warn, self.redactor.text)
        saved.read()  # so that a damaged file is reported at the start
        permissions = Permissions(settings.permissions, folders=[self.root, *self.added_folders], saved=saved)
        permissions.add(Rule("allow", text, source) for text, source in settings.items_with_sources["allow"])
        permissions.add(Rule("deny", text, source) for text, source in settings.items_with_sources["deny"])
        return permissions

    def _mcp_servers(self, configs: dict[str, Json]) -> McpServers | None:
        if not configs:
            return None
        for config in configs.values():  # a server may repeat the secrets that it is given
            self.redactor.json([config, " ".join(map(str, config.get("args") or ()))])
        return McpServers(configs, self.root)
