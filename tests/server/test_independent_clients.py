"""The TypeScript Inspector and the conformance suite, which share no code with the server's SDK.

HEARTFUSE_TEST_COMMAND names another installed `heartfuse`, such as a wheel's, for the calls over stdio.
"""

import json
import os
import shutil

import pytest

from heartfuse.server.toolbox import Toolbox
from support import PATIENT, heartfuse_command
from support.http_server import http_server
from support.node import node_tools, run_node_tool

node_tools()

CALLS = {
    "score_patient": PATIENT,
    "explain_features": PATIENT,
    "find_similar_cases": PATIENT | {"k": 2},
    "fuse_judgement": PATIENT | {"llm_probability": 0.7},
    "score_patients": {"patients": [PATIENT, {"age": 5}]},
    "describe_model": {},
}
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "tools-call-error",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
]


@pytest.fixture(scope="module")
def stdio(tmp_path_factory):
    other = os.environ.get("HEARTFUSE_TEST_COMMAND")
    assert not other or shutil.which(other), f"HEARTFUSE_TEST_COMMAND names no program: {other}"
    command, *args = [os.path.abspath(shutil.which(other)), "serve"] if other else heartfuse_command("serve")  # noqa: PTH100
    config = tmp_path_factory.mktemp("inspector") / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"heartfuse": {"command": command, "args": args}}}))
    return ["--config", config, "--server", "heartfuse"]


@pytest.fixture(scope="module")
def url():
    with http_server() as server:
        yield server.url


def inspect(*arguments, status=0):
    done = run_node_tool("mcp-inspector", "--cli", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def calling(tool, arguments):
    return ["--method", "tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments)]


def test_over_stdio_the_inspector_finds_every_schema_portable(stdio):
    assert [tool["name"] for tool in inspect(*stdio, "--method", "tools/list", "--strict")["tools"]] == list(CALLS)


@pytest.mark.parametrize("tool", CALLS)
def test_over_stdio_the_inspector_calls_each_tool(stdio, bundle, tool):
    expected = Toolbox(bundle).call(tool, CALLS[tool]).structured_content
    assert inspect(*stdio, *calling(tool, CALLS[tool]))["structuredContent"] == expected


def test_over_stdio_the_inspector_finds_the_risk_card(stdio):
    app = inspect(*stdio, "--method", "tools/call", "--tool-name", "fuse_judgement", "--app-info")
    assert (app["hasApp"], app["resourceMimeType"]) == (True, "text/html;profile=mcp-app")


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_over_http_the_inspector_of_either_era_gets_answers_and_refusals(url, bundle, era):
    target, arguments = [url, "--protocol-era", era], CALLS["fuse_judgement"]
    expected = Toolbox(bundle).call("fuse_judgement", arguments).structured_content
    assert inspect(*target, *calling("fuse_judgement", arguments))["structuredContent"] == expected
    refusal = inspect(*target, *calling("score_patient", PATIENT | {"age": 5}), status=5)
    assert "age must be" in refusal["content"][0]["text"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_over_http_the_generic_conformance_scenario_passes(url, scenario):
    done = run_node_tool("conformance", "server", "--url", url, "--scenario", scenario)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ", 0 failed" in done.stdout
