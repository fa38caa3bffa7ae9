"""Where a conversation stands, for a front end to show."""

from typing import NamedTuple

from praisonctx.agent.conversation import Conversation
from praisonctx.context.window import Window
from praisonctx.messages import AssistantMessage, PlanStep, Usage


class Status(NamedTuple):
    """What `Agent.status` returns. It is quick to make, from any thread."""

    prompt_count: int
    last_prompt: str
    last_answer: str
    stage: str | None  # the highest that the latest prompt reached
    plan: list[PlanStep]
    usage: Usage  # the whole run's
    rules: list[str]  # the rules that allow actions without a question


def status_of(conversation: Conversation) -> Status:
    window = conversation.context.window
    prompts = window.handover.prompts
    return Status(
        prompt_count=len(prompts),
        last_prompt=prompts[-1].text if prompts else "",
        last_answer=_last_answer(window),
        stage=window.stage,
        plan=window.handover.plan,
        usage=window.usage,
        rules=conversation.services.permissions.rules,
    )


def _last_answer(window: Window) -> str:
    for item in reversed(window.items):
        if isinstance(item.message, AssistantMessage) and item.message.text:
            return item.message.text
    return ""
