import json

import pytest
from mcp import Client

from heartfuse.models.errors import InputError
from heartfuse.server.stdio import serve_command
from support.evaluating import as_json, heartfuse, read_csv


@pytest.mark.parametrize("strategy", ["zero-shot", "few-shot", "paper-fusion", "meta", "agent"])
def test_a_preview_is_exactly_what_is_sent(endpoint, small, tmp_path, strategy):
    server, options = endpoint(), (*small, "--strategy", strategy, "--examples", "random", "--limit", 1)
    as_json("eval", *options, "--llm", "a", "--base-url", server.url, "--memorisation", "-o", tmp_path / "r")
    [row], sent = read_csv(tmp_path / "r" / "predictions.csv"), [request["messages"] for request in server.requests]
    for wording in ([], ["--reworded"]):
        requests = as_json("prompts", "preview", *options, "--patient", row["patient"], *wording)
        assert all(request["messages"] in sent for role, request in requests.items() if role != "arbiter")
    assert "- Age: " in heartfuse("prompts", "preview", *options).stdout


@pytest.mark.parametrize(
    ("strategy", "name"), [("zero-shot", "zero_shot"), ("agent", "assess_patient"), ("agent", "instructions")]
)
def test_a_misspelt_variable_stops_a_run_before_any_request(endpoint, small, tmp_path, strategy, name):
    (tmp_path / f"{name}.j2").write_text("{{ pateint }}")
    server = endpoint()
    with pytest.raises(InputError, match=f"{name}.j2.*pateint"):
        heartfuse("eval", *small, "--strategy", strategy, "--prompts", tmp_path, "--llm", "a", "--base-url", server.url)
    assert not server.requests


@pytest.mark.anyio
async def test_what_the_agent_was_tuned_with_is_what_serve_serves(endpoint, small, small_model, tmp_path):
    heartfuse("prompts", "copy", prompts := tmp_path / "p")
    (prompts / "_method.j2").write_text("My own method for {{ schema.outcome.label }}.")
    server = endpoint()
    heartfuse(
        "eval",
        *small,
        "--limit",
        1,
        "--strategy",
        "agent",
        "--prompts",
        prompts,
        "--llm",
        "a",
        "--base-url",
        server.url,
    )
    system, user = (message["content"] for message in server.requests[0]["messages"])
    note = json.loads(user.partition("<note>")[2].partition("</note>")[0])
    async with Client(serve_command("--model", str(small_model), "--prompts", str(prompts))) as client:
        assert client.instructions == system
        assert (await client.get_prompt("assess_patient", {"note": note})).messages[0].content.text == user
        served = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
    assert {tool["function"]["name"]: tool["function"]["parameters"] for tool in server.requests[0]["tools"]} == served
    assert "My own method for coronary" in system
