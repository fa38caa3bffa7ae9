"""A request in the form of OpenAI's chat completions."""

from binascii import b2a_base64
from pathlib import Path

from blake3 import blake3

from praisonctx.messages import AssistantMessage, Image, Json, Request, ToolCall, ToolMessage, UserMessage
from praisonctx.models.streamed_calls import CALL_ID_LENGTH
from praisonctx.text import encode


def encode_request(request: Request, model: str, sees_images: bool) -> Json:
    """Return the `messages` and `tools` of a request's body. Only the reasoning of `model` itself is sent back."""
    body: Json = {"messages": _messages(request, model, sees_images)}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    return body


def _messages(request: Request, model: str, sees_images: bool) -> list[Json]:
    messages: list[Json] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    tool_images: list[Image] = []  # a tool result cannot hold images, so they follow the step's last result
    same_model = True  # whether the latest reply is this model's
    for message in request.messages:
        if isinstance(message, ToolMessage):
            call_id = _call_id(message.call_id, same_model)
            messages.append({"role": "tool", "tool_call_id": call_id, "content": message.text})
            tool_images += message.images
            continue
        if tool_images:
            messages.append(_images_from_tools(tool_images, sees_images))
            tool_images = []
        if isinstance(message, UserMessage):
            messages.append(_user(message, sees_images))
        else:
            same_model = message.model == model
            messages.append(_assistant(message, same_model))
    if tool_images:
        messages.append(_images_from_tools(tool_images, sees_images))
    return messages


def _call_id(call_id: str, same_model: bool) -> str:
    """Return the id to send. Another model's id is replaced, as it may hold a signature or break this one's rules."""
    if same_model:
        return call_id
    return blake3(encode(call_id)).hexdigest()[:CALL_ID_LENGTH]


def _user(message: UserMessage, sees_images: bool) -> Json:
    if not message.images or not sees_images:
        return {"role": "user", "content": message.text}
    images = [_image(image) for image in message.images]
    return {"role": "user", "content": [{"type": "text", "text": message.text}, *images]}


def _images_from_tools(images: list[Image], sees_images: bool) -> Json:
    return _user(UserMessage("The images that you read:", tuple(images)), sees_images)


def _image(image: Image) -> Json:
    try:
        data = b2a_base64(Path(image.path).read_bytes(), newline=False).decode()
    except FileNotFoundError:
        return {"type": "text", "text": "[An image that has since been deleted from the store.]"}
    return {"type": "image_url", "image_url": {"url": f"data:{image.mime_type};base64,{data}"}}


def _assistant(message: AssistantMessage, same_model: bool) -> Json:
    encoded: Json = {"role": "assistant", "content": message.text or None}
    if same_model:
        encoded |= message.opaque
    if message.calls:
        encoded["tool_calls"] = [_call(call, same_model) for call in message.calls]
    return encoded


def _call(call: ToolCall, same_model: bool) -> Json:
    encoded: Json = {
        "id": _call_id(call.id, same_model),
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments_json},
    }
    if same_model:
        encoded |= call.opaque
    return encoded
