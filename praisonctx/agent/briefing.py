"""What the model is told about its work, once it has tools."""

import sys
import time
from collections.abc import Collection

from praisonctx import prompts
from praisonctx.agent.conversation import Conversation

_WORK = "work"  # the name of the instructions that come with tools


def has_had_tools(conversation: Conversation) -> bool:
    return _WORK in conversation.context.window.instructions


def brief(conversation: Conversation, tool_names: Collection[str]) -> None:
    """Bring the instructions up to date for a model that has these tools."""
    context, root = conversation.context, conversation.workspace.root
    advice = [prompts.ARTIFACTS]
    if "file_edit" in tool_names or "shell" in tool_names:
        advice.append(prompts.CODING)
    if "execute_code" in tool_names:
        advice.append(prompts.RECURSION)
    context.instruct(_WORK, "\n".join(advice))

    if "file_read" in tool_names or "shell" in tool_names:
        from praisonctx.config.instructions import project_instructions

        context.instruct("project", conversation.services.redactor.text(project_instructions(root)))
        today = time.strftime("%Y-%m-%d")
        context.instruct("place", prompts.PLACE.format(root=root, platform=sys.platform, date=today))
