"""A coding agent that keeps every byte of tool output on disk and shows the model the part that matters.

Each public name is loaded on first use, so that a small command starts quickly. `__init__.pyi` repeats the names for
type checkers, and `python -m tests.reference` writes it from the table below.
"""

from importlib import import_module

__version__ = "0.1.0"

_PUBLIC_NAMES = {
    "agent.agent": "Agent",
    "agent.attachments": "Attachment text_attachment",
    "agent.coding": "coding_agent",
    "agent.subagent_tasks": "DelegationResult",
    "agent.callable_tools": "execute_code",
    "agent.delegator": "SubagentDelegator create_subagent_tool",
    "agent.dynamic_context": "DynamicContextSetup setup_dynamic_context",
    "agent.status": "Status",
    "artifacts.reader": "OpenArtifact",
    "artifacts.refs": "ArtifactMetadata ArtifactRef ArtifactStoreProtocol GrepMatch",
    "artifacts.retrieval": "merge_adjacent_chunks reciprocal_rank_fusion",
    "artifacts.store": "FileSystemArtifactStore",
    "autonomy.loops": "DoomLoopTracker",
    "autonomy.pipeline": "EscalationPipeline",
    "autonomy.signals": "analyze_prompt stage_for",
    "cancel": "CancelToken",
    "config.defaults": "Defaults",
    "config.options": "PERMISSION_MODES AutonomyConfig DelegationConfig ExecutionConfig ManagerConfig "
    "QueueConfig Stage",
    "config.skills": "Skill",
    "context.manager": "ContextManager",
    "errors": "ApprovalError ArtifactError Interrupted LimitError LoopError PraisonError ProviderError StorageError "
    "ToolError UsageError",
    "events": "Event RunResult",
    "messages": "PlanStep Usage",
    "models.catalog": "chat_models",
    "project.project": "Project trust_project",
    "runs.catalog": "StoredRun",
    "text": "human_size one_line plural strip_escapes",
    "tools.builtin": "coding_tools",
    "tools.tool": "Tool ToolContext ToolRequest ToolResponse tool",
    "workspace.permissions": "Action Decision Rule",
    "workspace.undo.report": "Checkpoint Undone",
}
_MODULE_OF = {name: module for module, names in _PUBLIC_NAMES.items() for name in names.split()}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'praisonctx' has no attribute {name!r}")
    return getattr(import_module(f"praisonctx.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
