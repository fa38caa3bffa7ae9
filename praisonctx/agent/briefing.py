"""What the model is told about its work, once it has tools."""

import sys
import time
from collections.abc import Collection

from praisonctx import prompts
from praisonctx.agent.conversation import Conversation
from praisonctx.redaction.redactor import Redactor
from praisonctx.text import one_line
from praisonctx.workspace.workspace import Workspace
lazy from praisonctx.config.instructions import project_instructions
lazy from praisonctx.workspace.facts import facts_about

_LONGEST_RULE_LIST = 400
_WORK = "work"  # the name of the instructions that come with tools
_PLACE = "place"


def has_had_tools(conversation: Conversation) -> bool:
    return _WORK in conversation.context.window.instructions


def brief(conversation: Conversation, tool_names: Collection[str]) -> None:
    """Bring the instructions up to date for a model that has these tools."""
    context, root = conversation.context, conversation.workspace.root
    can_code = "file_edit" in tool_names or "shell" in tool_names
    if can_code and not conversation.has_embedded_model:
        advice = [prompts.CODING]
    else:
        advice = [prompts.ARTIFACTS]
        if can_code:
            advice.append(prompts.CODING_FOR_A_SMALL_MODEL)
        if "execute_code" in tool_names:
            advice.append(prompts.RECURSION)
    context.instruct(_WORK, "\n".join(advice))

    if "file_read" in tool_names or "shell" in tool_names:
        instructions = project_instructions(root, conversation.services.events.warn)
        context.instruct("project", conversation.services.redactor.text(instructions))
        today = time.strftime("%Y-%m-%d")
        if _PLACE not in context.window.instructions:  # only once, since the model sees what changes from then on
            context.instruct("facts", facts_about(conversation.workspace, conversation.services.redactor.text))
        context.instruct(_PLACE, prompts.PLACE.format(root=root, platform=sys.platform, date=today))
    if "shell" in tool_names:
        context.instruct("rules", _rules(conversation.workspace, conversation.services.redactor))


def _rules(workspace: Workspace, redactor: Redactor) -> str:
    """Return what commands may do. It must not change with each answer of the user's, or the cache would be lost."""
    sentences = []
    if workspace.mode == "read-only":
        sentences.append(prompts.READ_ONLY_SANDBOX)
    elif workspace.mode != "full":
        bounds = workspace.bounds
        folders = [] if bounds.too_wide else ["the workspace", *map(str, bounds.added)]
        sentences.append(prompts.SANDBOX.format(writable=", ".join([*folders, "$TMPDIR"])))
        has_user = workspace.permissions.approver is not None
        sentences.append(prompts.USER_IS_ASKED if has_user else _without_a_user(workspace, redactor))
    if denying := [rule.text for rule in workspace.permissions.listed() if rule.effect == "deny"]:
        sentences.append(prompts.RULES_THAT_DENY.format(rules=_listed(denying, redactor)))
    return " ".join(sentences)


def _without_a_user(workspace: Workspace, redactor: Redactor) -> str:
    sentences = [prompts.NOBODY_IS_ASKED]
    if hosts := workspace.permissions.allowed("net"):
        sentences.append(prompts.ALLOWED_HOSTS.format(rules=_listed(hosts, redactor)))
    if commands := workspace.permissions.allowed("command"):
        sentences.append(prompts.ALLOWED_UNSANDBOXED.format(rules=_listed(commands, redactor)))
    return " ".join(sentences)


def _listed(rules: list[str], redactor: Redactor) -> str:
    return one_line(redactor.text(", ".join(rules)), _LONGEST_RULE_LIST)
