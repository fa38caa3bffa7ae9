"""A request in the form of OpenAI's chat completions."""

from binascii import b2a_base64
from pathlib import Path

from praisonctx.messages import AssistantMessage, Image, Json, Request, ToolMessage, UserMessage

_CACHE = {"cache_control": {"type": "ephemeral"}}


def encode_request(request: Request, model: str, sees_images: bool) -> Json:
    """`model` decides whose reasoning is sent back."""
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    pending: list[Image] = []  # a tool result cannot hold images, so they follow the step's last result
    for message in request.messages:
        if isinstance(message, ToolMessage):
            messages.append({"role": "tool", "tool_call_id": message.call_id, "content": message.text})
            pending += message.images
            continue
        if pending:
            messages.append(_user(UserMessage("The images that you read:", tuple(pending)), sees_images))
            pending = []
        messages.append(_user(message, sees_images) if isinstance(message, UserMessage) else _assistant(message, model))
    if pending:
        messages.append(_user(UserMessage("The images that you read:", tuple(pending)), sees_images))
    tools = [{"type": "function", "function": tool} for tool in request.tools]
    return {"messages": messages, "tools": tools} if tools else {"messages": messages}


def mark_for_caching(messages: list[Json], within_content: bool) -> None:
    """Anthropic caches only up to a mark: we mark the instructions and the ends of this request and the last."""
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    for at in {0, len(messages) - 1, *(at - 1 for at in replies[-1:])}:
        message = messages[at]
        if isinstance(message["content"], list):
            message["content"][-1].update(_CACHE)
        elif within_content:
            message["content"] = [{"type": "text", "text": message["content"], **_CACHE}]
        else:
            message.update(_CACHE)


def _user(message: UserMessage, sees_images: bool) -> Json:
    if not (message.images and sees_images):
        return {"role": "user", "content": message.text}
    return {"role": "user", "content": [{"type": "text", "text": message.text}, *map(_image, message.images)]}


def _image(image: Image) -> Json:
    try:
        data = b2a_base64(Path(image.path).read_bytes(), newline=False).decode()
    except FileNotFoundError:
        return {"type": "text", "text": "[An image that has since been deleted from the store.]"}
    return {"type": "image_url", "image_url": {"url": f"data:{image.mime_type};base64,{data}"}}


def _assistant(message: AssistantMessage, model: str) -> Json:
    own = message.model == model
    encoded: Json = {"role": "assistant", "content": message.text or None, **(message.opaque if own else {})}
    if message.calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_json},
                **(call.opaque if own else {}),
            }
            for call in message.calls
        ]
    return encoded
