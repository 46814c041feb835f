"""Against a real, small model under llama.cpp. It tests the plumbing; its answers say nothing about quality."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest

from heartfuse.eval.assess import assess
from heartfuse.eval.llm import ChatSettings, NoAnswer, language_models
from heartfuse.eval.llm.connection import Connection
from heartfuse.eval.strategies import mcp_agent as agent
from heartfuse.prompts.rendering import Templates
from heartfuse.tools import load_bundle
from support import BARE_PATIENT, need_module, shared_file, skip_unless
from support.evaluating import as_json


@pytest.fixture(scope="module")
def real_model():
    launcher = shared_file("tools/local-llm")
    skip_unless(shutil.which("micromamba"), "needs micromamba")
    need_module("sklearn", "train")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([launcher, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 900  # the first start installs it
            while not _is_ready(port):
                assert process.poll() is None, f"{launcher} stopped with {process.returncode}"
                assert time.monotonic() < deadline, f"{launcher} did not come up"
                time.sleep(0.2)
            yield "--llm", "smollm2", "--base-url", f"http://127.0.0.1:{port}/v1", "--concurrency", 1
        finally:
            process.kill()


def _is_ready(port):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


@pytest.mark.parametrize("strategy", ["zero-shot", "few-shot"])
def test_a_real_model_answers(real_model, small, strategy):
    summary = as_json(
        "eval", *small, *real_model, "--strategy", strategy, "--shots", 2, "--limit", 2, "--max-tokens", 40
    )
    assert (summary["n"], summary["failures"]) == (2, 0)
    assert summary["usage"]["prompt_tokens"] > 500
    assert sum(summary["usage"]["snapshots"]["smollm2"].values()) >= 2


def test_a_real_model_calls_a_real_tool_and_takes_its_result(real_model, monkeypatch):
    send, exchanges = Connection.send, []

    async def forced(connection, unsent, log):
        """So small a model has room for a short prompt and one tool, and calls it only if its reply is begun."""
        request = unsent.request
        [tool] = [tool["function"] for tool in request["tools"] if tool["function"]["name"] == "fuse_judgement"]
        names = [*BARE_PATIENT, "llm_probability"]
        properties = {name: tool["parameters"]["properties"][name] for name in names}
        parameters = {"type": "object", "properties": properties, "required": names}
        request["tools"] = [{"type": "function", "function": {"name": tool["name"], "parameters": parameters}}]
        request["messages"] = [{"role": "user", "content": f"Assess {BARE_PATIENT}."}, *request["messages"][2:]]
        if not exchanges:
            request["messages"].append({"role": "assistant", "content": "<tool_call>\n"})
            request |= {"tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 100, "temperature": 0}
            request["stop"] = ["</tool_call>"]
        exchanges.append(await send(connection, unsent, log))
        return exchanges[-1]

    monkeypatch.setattr(Connection, "send", forced)
    monkeypatch.setattr(agent, "MAX_TURNS", 2)
    model, steps = language_models(["smollm2"], [real_model[3]])[0], []
    patient = {name: str(value) for name, value in BARE_PATIENT.items()}
    with suppress(NoAnswer):  # its second turn is cut short, and may hold nothing
        assess(load_bundle(), patient, "", model, ChatSettings(max_tokens=10), Templates(), steps.append)
    call = next(step for step in steps if step.tool)
    assert call.tool == "fuse_judgement"
    assert BARE_PATIENT.keys() <= call.arguments.keys()
    assert call.result or "must be" in call.text  # the tool's verdict on whatever values the model made up
    assert (exchanges[1].request["messages"][-1]["content"], exchanges[1].status) == (call.text, 200)
