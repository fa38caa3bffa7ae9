"""A command that the user runs in the middle of a conversation."""

import math

from praisonctx.agent.conversation import Conversation
from praisonctx.cancel import CancelToken
from praisonctx.messages import ToolCall
from praisonctx.tools.builtin.shell import run_command
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse
from praisonctx.tools.toolbox import Toolbox


def run_users_command(conversation: Conversation, command: str, cancel: CancelToken) -> str:
    """Run a command with the user's own rights, and return its output as a model would see it."""

    def shell(context: ToolContext, command: str) -> ToolResponse:
        return run_command(context, command, confinement="none", timeout=math.inf, is_users=True)

    run = conversation.run
    toolbox = Toolbox([Tool(shell)], run.services.event_loop, recorder=run.terminal)
    context = conversation.tool_context("shell", cancel)
    has_finished = False
    try:
        with run.checkpoint(f"!{command}"):
            response = toolbox.run_one(ToolCall("", "shell", {"command": command}), context)
        has_finished = True
    finally:
        conversation.printouts.end_users_command(has_finished)
    return str(response.result)
