"""A coding agent that keeps every byte of tool output on disk and shows the model the part that matters.

Each public name is loaded on first use, so that a small command starts quickly.
"""

lazy from praisonctx.agent.agent import Agent
lazy from praisonctx.agent.attachments import Attachment, text_attachment
lazy from praisonctx.agent.callable_tools import execute_code
lazy from praisonctx.agent.coding import coding_agent
lazy from praisonctx.agent.delegator import SubagentDelegator, create_subagent_tool
lazy from praisonctx.agent.dynamic_context import DynamicContextSetup, setup_dynamic_context
lazy from praisonctx.agent.status import Status
lazy from praisonctx.agent.subagent_tasks import DelegationResult
lazy from praisonctx.artifacts.reader import OpenArtifact
lazy from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, ArtifactStoreProtocol, GrepMatch
lazy from praisonctx.artifacts.retrieval import merge_adjacent_chunks, reciprocal_rank_fusion
lazy from praisonctx.artifacts.store import FileSystemArtifactStore
lazy from praisonctx.autonomy.loops import DoomLoopTracker
lazy from praisonctx.autonomy.pipeline import EscalationPipeline
lazy from praisonctx.autonomy.signals import analyze_prompt, stage_for
lazy from praisonctx.cancel import CancelToken
lazy from praisonctx.config.defaults import Defaults
lazy from praisonctx.config.options import (
    PERMISSION_MODES,
    AutonomyConfig,
    DelegationConfig,
    ExecutionConfig,
    ManagerConfig,
    QueueConfig,
    Stage,
)
lazy from praisonctx.config.skills import Skill
lazy from praisonctx.context.manager import ContextManager
lazy from praisonctx.errors import (
    ApprovalError,
    ArtifactError,
    Interrupted,
    LimitError,
    LoopError,
    PraisonError,
    ProviderError,
    StorageError,
    ToolError,
    UsageError,
)
lazy from praisonctx.events import Event, RunResult
lazy from praisonctx.messages import PlanStep, Usage
lazy from praisonctx.models.catalog import chat_models
lazy from praisonctx.project.project import Project, trust_project
lazy from praisonctx.runs.catalog import StoredRun
lazy from praisonctx.text import human_size, one_line, plural, strip_escapes
lazy from praisonctx.tools.builtin import coding_tools
lazy from praisonctx.tools.tool import Tool, ToolContext, ToolRequest, ToolResponse, tool
lazy from praisonctx.workspace.permissions import Action, Decision, Rule
lazy from praisonctx.workspace.undo.report import Checkpoint, Undone

__version__ = "0.1.0"

__all__ = [
    "PERMISSION_MODES",
    "Action",
    "Agent",
    "ApprovalError",
    "ArtifactError",
    "ArtifactMetadata",
    "ArtifactRef",
    "ArtifactStoreProtocol",
    "Attachment",
    "AutonomyConfig",
    "CancelToken",
    "Checkpoint",
    "ContextManager",
    "Decision",
    "Defaults",
    "DelegationConfig",
    "DelegationResult",
    "DoomLoopTracker",
    "DynamicContextSetup",
    "EscalationPipeline",
    "Event",
    "ExecutionConfig",
    "FileSystemArtifactStore",
    "GrepMatch",
    "Interrupted",
    "LimitError",
    "LoopError",
    "ManagerConfig",
    "OpenArtifact",
    "PlanStep",
    "PraisonError",
    "Project",
    "ProviderError",
    "QueueConfig",
    "Rule",
    "RunResult",
    "Skill",
    "Stage",
    "Status",
    "StorageError",
    "StoredRun",
    "SubagentDelegator",
    "Tool",
    "ToolContext",
    "ToolError",
    "ToolRequest",
    "ToolResponse",
    "Undone",
    "Usage",
    "UsageError",
    "analyze_prompt",
    "chat_models",
    "coding_agent",
    "coding_tools",
    "create_subagent_tool",
    "execute_code",
    "human_size",
    "merge_adjacent_chunks",
    "one_line",
    "plural",
    "reciprocal_rank_fusion",
    "setup_dynamic_context",
    "stage_for",
    "strip_escapes",
    "text_attachment",
    "tool",
    "trust_project",
]
