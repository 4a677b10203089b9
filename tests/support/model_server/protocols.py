"""A move as each provider's API sends it: as one body, and as a stream of events."""

import json
import uuid

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
"""What every request is said to have used."""


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def anthropic(move, request):
    if move.tool:
        block = {"type": "tool_use", "id": _id("toolu"), "name": move.tool, "input": move.arguments}
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block = {"type": "text", "text": move.text}
        empty, delta = {"text": ""}, {"type": "text_delta", "text": move.text}
    end = {"stop_reason": "tool_use" if move.tool else "end_turn", "stop_sequence": None}
    start = {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
    }
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    return start | end | {"content": [block], "usage": usage}, [
        {"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(move, request):
    if move.tool:
        item = {"type": "function_call", "call_id": _id("call"), "name": move.tool}
        item["arguments"] = json.dumps(move.arguments)
    else:
        text = {"type": "output_text", "text": move.text, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    item |= {"id": _id("item"), "status": "completed"}
    start = {
        "id": _id("resp"),
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "output": [],
    }
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    whole = start | {
        "status": "completed",
        "output": [item],
        "usage": usage | {"total_tokens": sum(usage.values())},
    }
    return whole, [
        {"type": "response.created", "response": start},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat(move, request):
    message = {"role": "assistant", "content": move.text or None}
    if move.tool:
        function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
        message["tool_calls"] = [{"index": 0, "id": _id("call"), "type": "function", "function": function}]
    usage = {"prompt_tokens": move.input_tokens or INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    start = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    end = {"index": 0, "finish_reason": "tool_calls" if move.tool else "stop"}
    return start | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}, [
        start | {"choices": [{"index": 0, "delta": {"role": "assistant"}}]},
        start | {"choices": [{"index": 0, "delta": message}]},
        start | {"choices": [end | {"delta": {}}], "usage": usage},
    ]


def gemini(move, request):
    part = {"functionCall": {"name": move.tool, "args": move.arguments}} if move.tool else {"text": move.text}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    whole = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"totalTokenCount": sum(usage.values())},
    }
    return whole, [{"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}}]}, whole]


# For each end of a path: the protocol, where a request has its conversation, and what marks a tool's result.
ROUTES = {
    "/messages": (anthropic, "messages", '"tool_result"'),
    "/responses": (responses, "input", '"function_call_output"'),
    "/chat/completions": (chat, "messages", '"tool_call_id"'),
    "enerateContent": (gemini, "contents", '"functionResponse"'),
}
