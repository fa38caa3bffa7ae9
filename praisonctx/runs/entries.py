"""Messages as log entries and back, and entries as a transcript."""

from collections.abc import Iterable, Iterator

from praisonctx.messages import AssistantMessage, Image, Json, Message, Reply, ToolCall, ToolMessage, UserMessage


def reply_entry(reply: Reply) -> Json:
    message = reply.message
    calls = [
        _filled(id=call.id, name=call.name, arguments=call.arguments, opaque=call.opaque) for call in message.calls
    ]
    return _filled(type="reply", text=message.text, calls=calls, model=message.model, opaque=message.opaque) | {
        "usage": vars(reply.usage)
    }


def result_entry(message: ToolMessage, failed: bool = False, changed: Iterable[str] = ()) -> Json:
    return _filled(
        type="result",
        call_id=message.call_id,
        tool=message.tool_name,
        text=message.text,
        images=list(message.images),
        failed=failed,
        changed=list(changed),
    )


def message_of(entry: Json) -> Message | None:
    kind, text = entry["type"], entry.get("text", "")
    images = tuple(Image(*image) for image in entry["images"]) if "images" in entry else ()
    if kind == "result":
        return ToolMessage(entry["call_id"], entry["tool"], text, images)
    if kind == "reply":
        calls = tuple(
            ToolCall(call["id"], call["name"], call.get("arguments", {}), opaque=call.get("opaque", {}))
            for call in entry.get("calls", ())
        )
        return AssistantMessage(text, calls, entry.get("model", ""), entry.get("opaque", {}))
    if kind in ("prompt", "note"):
        return UserMessage("\n\n".join(filter(None, (text, entry.get("attached"), entry.get("guidance")))), images)
    return None


def transcript(messages: Iterable[Message | None], fenced: bool = False) -> Iterator[str]:
    """Markdown that holds every text word for word. `fenced` is for readers; without it, it greps better."""

    def block(text: str) -> str:
        if not fenced:
            return text
        fence = "```"
        while fence in text:
            fence += "`"
        return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"

    for message in messages:
        if isinstance(message, UserMessage):
            yield f"## User\n\n{message.text}\n\n"
        elif isinstance(message, ToolMessage):
            yield f"### Result of {message.tool_name}\n\n{block(message.text)}\n\n"
        elif message:
            yield f"## Assistant\n\n{message.text}\n\n" if message.text else ""
            for call in message.calls:
                arguments = "\n".join(f"{name}: {value}" for name, value in call.arguments.items())
                yield f"### Call to {call.name}\n\n{block(arguments)}\n\n"
        if isinstance(message, UserMessage | ToolMessage):
            yield from (f"Image: {image.path}\n\n" for image in message.images)


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
