"""Replies in other providers' wire formats, built from the same steps as the scripted model's."""

import json

from tests.scripted import Raw, sse


def _split(step):
    items = step if isinstance(step, list) else [step]
    return "".join(item for item in items if isinstance(item, str)), [item for item in items if isinstance(item, dict)]


def _event(kind, **fields):
    return f"event: {kind}\n".encode() + sse({"type": kind, **fields})


def anthropic(step, thinking=None, whole=True):
    text, calls = _split(step)
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 50, "output_tokens": 1}
    blocks = []
    if thinking:
        deltas = [{"type": "thinking_delta", "thinking": part} for part in thinking[0]]
        blocks.append(
            ({"type": "thinking", "thinking": ""}, [*deltas, {"type": "signature_delta", "signature": thinking[1]}])
        )
    if text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]))
    for call in calls:
        halves = [
            {"type": "input_json_delta", "partial_json": part}
            for part in (call["arguments"][:5], call["arguments"][5:])
        ]
        blocks.append(({"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}, halves))
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": "claude", "usage": usage}
    parts = [_event("message_start", message=message)]
    for index, (block, deltas) in enumerate(blocks):
        parts.append(_event("content_block_start", index=index, content_block=block))
        parts += [_event("content_block_delta", index=index, delta=delta) for delta in deltas]
        parts += [_event("content_block_stop", index=index)] * whole
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    return Raw(
        parts + [_event("message_delta", delta=ending, usage={"output_tokens": 20}), _event("message_stop")] * whole
    )


def gemini(step, signature="c2lnbmF0dXJl", whole=True):
    text, calls = _split(step)
    parts = [{"text": text}] * bool(text)
    for at, call in enumerate(calls):
        part = {"functionCall": {"name": call["name"], "args": json.loads(call["arguments"])}}
        parts.append(part | ({"thoughtSignature": signature} if at == 0 else {}))
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | ({"finishReason": "STOP"} if whole else {})
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return Raw([sse({"candidates": [candidate], "usageMetadata": usage})])


def ollama(step, whole=True):
    text, calls = _split(step)
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"function": {"name": call["name"], "arguments": json.loads(call["arguments"])}} for call in calls
        ]
    common = {"model": "small", "created_at": "2026-01-01T00:00:00Z"}
    last = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop"}
    lines = [{"message": message, "done": False}] + [last | {"prompt_eval_count": 100, "eval_count": 20}] * whole
    return Raw(
        [json.dumps(common | line).encode() + b"\n" for line in lines], headers={"Content-Type": "application/x-ndjson"}
    )


def responses(step, encrypted=None, whole=True):
    text, calls = _split(step)
    response = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "in_progress",
        "output": [],
    }
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted}] * bool(encrypted)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    items += [
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    ] * bool(text)
    for call in calls:
        fields = {"id": f"fc_{call['id']}", "call_id": call["id"], "name": call["name"], "arguments": call["arguments"]}
        items.append({"type": "function_call", "status": "completed", **fields})
    parts = [_event("response.created", response=response)]
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {"function_call": {"arguments": ""}, "message": {"content": []}}.get(item["type"], {})
        parts.append(_event("response.output_item.added", output_index=index, item=item | empty))
        if item["type"] == "message":
            parts.append(_event("response.output_text.delta", content_index=0, delta=text, **place))
        elif item["type"] == "function_call":
            parts.append(_event("response.function_call_arguments.delta", delta=item["arguments"], **place))
        parts += [_event("response.output_item.done", output_index=index, item=item)] * whole
    usage = {
        "input_tokens": 100,
        "output_tokens": 20,
        "total_tokens": 120,
        "input_tokens_details": {"cached_tokens": 64},
    }
    done = response | {"status": "completed", "output": items, "usage": usage}
    return Raw(parts + [_event("response.completed", response=done)] * whole)
