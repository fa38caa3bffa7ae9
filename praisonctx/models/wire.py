"""A request in the form of OpenAI's chat completions."""

from binascii import b2a_base64
from pathlib import Path

from blake3 import blake3

from praisonctx.messages import AssistantMessage, Image, Json, Request, ToolMessage, UserMessage
from praisonctx.text import encode


def encode_request(request: Request, model: str, sees_images: bool) -> Json:
    """`model` decides whose reasoning is sent back."""
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    pending: list[Image] = []  # a tool result cannot hold images, so they follow the step's last result
    own = True  # whether the latest reply is this model's
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            own = message.model == model
        if isinstance(message, ToolMessage):
            messages.append({"role": "tool", "tool_call_id": _call_id(message.call_id, own), "content": message.text})
            pending += message.images
            continue
        if pending:
            messages.append(_user(UserMessage("The images that you read:", tuple(pending)), sees_images))
            pending = []
        messages.append(_user(message, sees_images) if isinstance(message, UserMessage) else _assistant(message, own))
    if pending:
        messages.append(_user(UserMessage("The images that you read:", tuple(pending)), sees_images))
    tools = [{"type": "function", "function": tool} for tool in request.tools]
    return {"messages": messages, "tools": tools} if tools else {"messages": messages}


def _call_id(call_id: str, own: bool) -> str:
    """Another model's id may hold its signature, or break this one's rules. Nine letters and digits suit all."""
    return call_id if own else blake3(encode(call_id)).hexdigest(5)[:9]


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


def _assistant(message: AssistantMessage, own: bool) -> Json:
    encoded: Json = {"role": "assistant", "content": message.text or None, **(message.opaque if own else {})}
    if message.calls:
        encoded["tool_calls"] = [
            {
                "id": _call_id(call.id, own),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_json},
                **(call.opaque if own else {}),
            }
            for call in message.calls
        ]
    return encoded
