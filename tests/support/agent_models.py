"""A scripted model that assesses one patient, in the streamed API of each agent client's maker."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import PATIENT

CALLS = [("score_patient", PATIENT), ("fuse_judgement", PATIENT | {"llm_probability": 0.7})]
LAST_WORDS = "That is my assessment."


def _next_call(offered, results):
    """The client's name for the next tool, with its arguments. None at the end, or if the tool was left out."""
    if len(results) < len(CALLS):
        tool, arguments = CALLS[len(results)]
        return next(((name, arguments) for name in offered if name.endswith(tool)), None)
    return None


def _anthropic(request):
    offered = [tool["name"] for tool in request.get("tools", [])]
    blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
    results = [block["content"] for block in blocks if block.get("tool_use_id", "").startswith("toolu_call")]
    call, call_id = _next_call(offered, results), f"toolu_call{len(results)}"
    if not call and "ToolSearch" in offered and not any("tool_use_id" in block for block in blocks):
        # Claude Code holds a server's tools back until the model looks for them.
        call, call_id = ("ToolSearch", {"query": "heartfuse", "max_results": 10}), "toolu_search"
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(blocks)}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": message | {"model": request["model"]}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return offered, results, events


def _openai(request):
    namespaces = {
        tool["name"]: group["name"] for group in request["tools"] if "tools" in group for tool in group["tools"]
    }
    offered = [*namespaces, *(tool["name"] for tool in request["tools"] if tool["type"] == "function")]
    results = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    if call := _next_call(offered, results):
        item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": call[0]}
        item |= {"namespace": namespaces.get(call[0]), "arguments": json.dumps(call[1])}
    response = {"id": f"resp_{len(results)}"}
    events = [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]
    return offered, results, events


def _google(request):
    tools = [tool for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])]
    offered = [tool["name"] for tool in tools]
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    part = {"text": LAST_WORDS}
    if call := _next_call(offered, results):
        # Gemini CLI adds this argument to every tool, and its models fill it in.
        part = {"functionCall": {"name": call[0], "args": call[1] | {"wait_for_previous": True}}}
    return offered, results, [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_APIS = {r"/v1/messages(\?|$)": _anthropic, "/v1/responses": _openai, ":streamGenerateContent": _google}


class AgentModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.offered, self.results = [], []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        api = next((api for path, api in _APIS.items() if re.search(path, self.path)), None)
        if api is None:
            self.send_error(404)
            return
        offered, results, events = api(json.loads(body))
        if offered:  # a client also asks for titles and the like, with no tools
            self.server.offered, self.server.results = offered, results
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass
