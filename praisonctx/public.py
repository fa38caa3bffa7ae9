"""The names that `from praisonctx import ...` gives."""

from praisonctx.agent.agent import Agent
from praisonctx.agent.api import (
    DynamicContextSetup,
    SubagentDelegator,
    create_subagent_tool,
    execute_code,
    setup_dynamic_context,
)
from praisonctx.agent.delegator import DelegationResult
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, ArtifactStoreProtocol, GrepMatch
from praisonctx.artifacts.retrieval import merge_adjacent_chunks, reciprocal_rank_fusion
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.autonomy.loops import DoomLoopTracker
from praisonctx.autonomy.pipeline import EscalationPipeline
from praisonctx.cancel import CancelToken
from praisonctx.config.options import (
    AutonomyConfig,
    DelegationConfig,
    ExecutionConfig,
    ManagerConfig,
    QueueConfig,
    Stage,
)
from praisonctx.context.manager import ContextManager
from praisonctx.errors import (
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
from praisonctx.events import Event, RunResult
from praisonctx.messages import Usage
from praisonctx.tools.builtin import coding_tools
from praisonctx.tools.tool import Tool, ToolContext, ToolRequest, ToolResponse, tool
from praisonctx.workspace.permissions import Action, Decision

__all__ = [
    "Action",
    "Agent",
    "ApprovalError",
    "ArtifactError",
    "ArtifactMetadata",
    "ArtifactRef",
    "ArtifactStoreProtocol",
    "AutonomyConfig",
    "CancelToken",
    "ContextManager",
    "Decision",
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
    "PraisonError",
    "ProviderError",
    "QueueConfig",
    "RunResult",
    "Stage",
    "StorageError",
    "SubagentDelegator",
    "Tool",
    "ToolContext",
    "ToolError",
    "ToolRequest",
    "ToolResponse",
    "Usage",
    "UsageError",
    "coding_tools",
    "create_subagent_tool",
    "execute_code",
    "merge_adjacent_chunks",
    "reciprocal_rank_fusion",
    "setup_dynamic_context",
    "tool",
]
