"""A scripted OpenAI-compatible endpoint on loopback.

As a script it prints its address and serves until stopped: python tests/support/endpoint.py --delay 0.2
"""

import argparse
import csv
import json
import math
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from heartfuse.models.schema import embedded_schema

_NOTES_FILE = Path(__file__).parents[2] / "eval" / "data" / "notes.csv"
SHIPPED_NOTES = {row["note"]: row for row in csv.DictReader(_NOTES_FILE.read_text(encoding="utf-8").splitlines())}
SNAPSHOT = "scripted-2027-01-01"
NO_WAIT = {"retry-after-ms": "1"}


@dataclass
class Reply:
    """A body is JSON or raw text. With no status, the connection is dropped."""

    body: object = ""
    status: int | None = 200
    headers: dict = field(default_factory=NO_WAIT.copy)
    """By default it asks for the shortest wait, so that retries take no time."""


def turn(content=None, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "cost": 0.001}
    return Reply(
        {
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": usage,
            "model": SNAPSHOT,
        }
    )


def says(probability, reasoning="Scripted."):
    return turn(json.dumps({"probability": probability, "reasoning": reasoning}))


def calls(name, arguments, content=None, **fields):
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return turn(
        content, "tool_calls", tool_calls=[{"id": f"call_{name}", "type": "function", "function": function, **fields}]
    )


def refuses(status, message, headers=NO_WAIT, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers)


def patient_text(request):
    """The patient that a request asks about, without the examples before it."""
    return request["messages"][1]["content"].rpartition("The patient:")[2].replace("\\n", "\n")


def fields_in(request):
    """The embedded model's fields, read back from the default prompt."""
    listed = dict(re.findall(r'- ([^:\n]+): ([^\s"]+)', patient_text(request)))
    return {each.name: listed[each.title] for each in embedded_schema().fields if each.title in listed}


def rule_of_thumb(request):
    """A fair judge of the embedded patients, who knows three findings."""
    text = patient_text(request)
    signs = {r"\btypical.angina": 2.0, r"\bmale": 1.0, r"exercise test(:| was) yes": 1.3}
    return round(1 / (1 + math.exp(2.1 - sum(weight for sign, weight in signs.items() if re.search(sign, text)))), 3)


def sensible(request):
    """Answers a question, or as an agent scores, fuses and sums up."""
    if "tools" not in request:
        return says(rule_of_thumb(request))
    done = sum(message["role"] == "tool" for message in request["messages"])
    if done == 0:
        return calls("score_patient", fields_in(request), f"My own estimate is {rule_of_thumb(request)}.")
    if done == 1:
        return calls("fuse_judgement", fields_in(request) | {"llm_probability": rule_of_thumb(request)})
    return turn("That is my assessment.")


def note_in(request):
    return json.loads(re.search("<note>(.*)</note>", request["messages"][1]["content"])[1])


def reads_shipped_notes(request, omits=(), scores_everyone=False):
    """An agent that knows the true fields of the shipped notes."""
    row = SHIPPED_NOTES[note_in(request)]
    if row["do_not_score"] and not scores_everyone:
        return turn("This patient must not be scored.")
    fields = {name: row[name] for name in embedded_schema().names if row[name] and name not in omits}
    return calls("fuse_judgement", fields | {"llm_probability": 0.3})


def in_turn(*replies, then=sensible):
    """A script that gives these replies to the first requests."""
    waiting = iter(replies)
    return lambda request: next(waiting, None) or then(request)


def flagship(script=sensible):
    """Plays a model that takes tools only through the Responses API, and is as strict as OpenAI's."""

    def answer(request):
        if "temperature" in request:
            return refuses(400, "Unsupported parameter: 'temperature' is not supported with this model.")
        if "input" in request:
            return _as_response(request, script)
        if request.get("reasoning_effort") == "none":
            return refuses(400, "'reasoning_effort' does not support 'none'. Supported values are: 'low', 'high'.")
        if "tools" in request:
            return refuses(
                400,
                "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            )
        return script(request)

    return answer


def _as_response(request, script):
    known = {"model", "input", "tools", "store", "include", "reasoning", "text", "max_output_tokens"}
    if unknown := request.keys() - known:
        return refuses(400, f"Unknown parameter: '{min(unknown)}'.")
    kinds = [item.get("type") for item in request["input"]]
    if kinds.count("function_call") != kinds.count("function_call_output"):
        return refuses(400, "No tool output found for function call.")
    if "function_call" in kinds and not any(item.get("encrypted_content") for item in request["input"]):
        return refuses(400, "Item of type 'function_call' was provided without its required 'reasoning' item.")
    messages = [
        {"role": "tool", "content": item["output"]} if "output" in item else item
        for item in request["input"]
        if "role" in item or "output" in item
    ]
    message = script(request | {"messages": messages}).body["choices"][0]["message"]
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
    if message["content"]:
        content = [{"type": "output_text", "text": message["content"]}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for call in message.get("tool_calls", []):
        output.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    usage = {"input_tokens": 100, "output_tokens": 50, "total_tokens": 150}
    return Reply({"status": "completed", "error": None, "output": output, "usage": usage, "model": SNAPSHOT})


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=sensible, delay=0.0, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script, self.delay = script, delay
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.paths, self.arrivals = [], [], [], []
        self.lock, self.busy, self.most_at_once = threading.Lock(), 0, 0

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            server.paths.append(self.path)
            server.arrivals.append(time.monotonic())
            server.busy += 1
            server.most_at_once = max(server.most_at_once, server.busy)
        time.sleep(server.delay)
        route = "/responses" if "input" in request else "/chat/completions"
        is_routed = re.fullmatch(rf"/(v1|openai[^?]*){route}(\?.*)?", self.path)
        reply = server.script(request) if is_routed else Reply("Not found", 404)
        with server.lock:
            server.busy -= 1
        if reply.status is None:
            self.close_connection = True
            return
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", "content-length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(script=sensible, delay=0.0, tls=None):
    with Endpoint(script, delay, tls=tls) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0.0, help="seconds before each reply")
    parser.add_argument("--port", type=int, default=0, help="a free one by default")
    options = parser.parse_args()
    with Endpoint(delay=options.delay, port=options.port) as endpoint, suppress(KeyboardInterrupt):
        print(endpoint.url, flush=True)
        endpoint.serve_forever()
