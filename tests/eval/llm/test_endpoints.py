"""Addresses, keys and headers. No request leaves this machine: hosted addresses meet a mock transport."""

import hashlib
import json
import re
import subprocess
import sys
from urllib.parse import quote

import httpx2
import pytest

from heartfuse.eval import evaluate
from heartfuse.eval.llm import EndpointError, describe_adjustments, endpoints, language_models, sent_parameters
from heartfuse.models.errors import InputError
from support import ROOT, run_heartfuse
from support.asking import KEY, QUESTION, ask, then_answers
from support.endpoint import Reply, flagship, in_turn, refuses, says


def test_no_other_providers_key_or_header_is_sent(endpoint, monkeypatch):
    for variable in ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY"]:
        monkeypatch.setenv(variable, "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private-value\nAuthorization: Bearer private-value")
    server = endpoint(then_answers())
    ask(server.url)
    monkeypatch.setenv("HEARTFUSE_API_KEY", f" {KEY}\n")
    ask(server.url, repeat=1)
    assert "private-value" not in json.dumps(server.headers)
    assert [headers.get("authorization") for headers in server.headers] == [None, f"Bearer {KEY}"]


def test_a_redirect_is_not_followed(endpoint):
    elsewhere = endpoint(then_answers())
    server = endpoint(lambda request: Reply("", 307, {"location": f"{elsewhere.url}/chat/completions"}))
    with pytest.raises(EndpointError, match="307"):
        ask(server.url)
    assert not elsewhere.requests


def test_a_key_that_an_endpoint_quotes_is_hidden(endpoint, monkeypatch):
    monkeypatch.setenv("HEARTFUSE_API_KEY", KEY)
    with pytest.raises(EndpointError, match=r"Bad key \[key\]"):
        ask(endpoint(lambda request: refuses(401, f"Bad key {KEY}")).url)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://OpenRouter.ai:443/api/v1", "OPENROUTER_API_KEY"),
        ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://ours.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("https://ours.openai.azure.com.example", "HEARTFUSE_API_KEY"),
        ("http://api.openai.com/v1", "HEARTFUSE_API_KEY"),
        ("https://api.openai.com.example/v1", "HEARTFUSE_API_KEY"),
        ("https://example.org/api.openai.com/v1", "HEARTFUSE_API_KEY"),
    ],
)
def test_each_address_reads_only_its_own_variable(url, variable):
    assert endpoints.Endpoint(url).key_variable == variable


@pytest.mark.parametrize(
    ("names", "urls", "message"),
    [
        (["m"], None, "Set OPENAI_API_KEY"),
        (None, ["ollama"], "needs `llm=`"),
        (["m"], ["example.org/v1"], "must start with http"),
        (["m"], ["http://example.org:port/v1"], "must start with http"),
        (["m"], ["https://me:hunter2@example.org/v1"], "takes no password"),
        (["m"], ["example.org/v1?key=hunter2"], "must start with http"),
        (["m"], ["azure"], "Set AZURE_OPENAI_ENDPOINT"),
        (["m"], ["https://ours.openai.azure.com"], "AZURE_OPENAI_API_KEY.*Entra"),
        (["m", "m"], ["ollama"], "named twice"),
        (["a", "b", "c"], ["ollama", "ollama"], "once for each"),
    ],
)
def test_bad_model_options_are_refused_before_any_request(names, urls, message):
    with pytest.raises(InputError, match=message) as refusal:
        language_models(names, urls)
    assert "hunter2" not in str(refusal.value)


def test_openai_base_url_is_honoured(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://example.org/v1/")
    assert language_models(["m"])[0].endpoint.url == "https://example.org/v1"


@pytest.fixture
def hosted(monkeypatch):
    """The requests that would have left this machine. A script stands in for the network."""
    for variable in ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_ENDPOINT", "OPENAI_API_VERSION"]:
        monkeypatch.delenv(variable, raising=False)
    requests, script = [], flagship(lambda request: says(0.7))

    async def answer(transport, request):
        requests.append(request)
        reply = script(json.loads(request.content))
        return httpx2.Response(reply.status, json=reply.body)

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", answer)
    return requests


AZURE = "https://ours.openai.azure.com"
WITH_TOOLS = QUESTION | {"tools": [{"type": "function", "function": {"name": "f", "parameters": {}}}]}


@pytest.mark.parametrize(
    ("variable", "header"),
    [("AZURE_OPENAI_API_KEY", {"api-key": KEY}), ("AZURE_OPENAI_AD_TOKEN", {"authorization": f"Bearer {KEY}"})],
)
@pytest.mark.parametrize(
    ("address", "deployment"),
    [
        (f"{AZURE}/?api-version=2026-10-21", "m"),
        (f"{AZURE}/openai/responses?api-version=2026-10-21", "m"),
        (f"{AZURE}/openai/deployments/ward/chat/completions?api-version=2026-10-21", "ward"),
    ],
)
def test_azure_takes_a_key_or_an_entra_token_on_both_apis(hosted, monkeypatch, address, deployment, variable, header):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "private-value")
    assert ask(address, WITH_TOOLS) == 0.7
    assert [str(request.url) for request in hosted] == [
        f"{AZURE}/openai/deployments/{deployment}/chat/completions?api-version=2026-10-21",
        f"{AZURE}/openai/responses?api-version=2026-10-21",
    ]
    for request in hosted:
        assert {
            name: value for name, value in request.headers.items() if name in ("api-key", "authorization")
        } == header
        assert json.loads(request.content)["store"] is False


@pytest.mark.parametrize("variable", ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "HEARTFUSE_API_KEY"])
@pytest.mark.parametrize("address", ["azure", AZURE, f"{AZURE}/openai/v1/"])
def test_azure_without_a_version_is_asked_through_its_v1_api(hosted, monkeypatch, address, variable):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{AZURE}/")
    assert ask(address) == 0.7
    assert [(request.url, request.headers["authorization"]) for request in hosted] == [
        (f"{AZURE}/openai/v1/chat/completions", f"Bearer {KEY}")
    ]


def test_azure_under_a_hospitals_own_name_takes_a_header_in_place_of_a_key(endpoint, monkeypatch):
    server = endpoint(then_answers())
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENAI_API_VERSION", "2026-10-21")
    assert ask("azure", headers={"Authorization": f"Bearer {KEY}"}) == 0.7
    assert server.paths == ["/openai/deployments/m/chat/completions?api-version=2026-10-21"]
    assert (server.headers[0]["authorization"], server.headers[0].get("api-key")) == (f"Bearer {KEY}", None)


def test_a_regional_host_gets_openais_key_and_project_and_stores_nothing(hosted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_PROJECT_ID", "ward")
    assert ask("https://eu.api.openai.com/v1") == 0.7
    [request] = hosted
    assert (request.url.host, request.headers["authorization"]) == ("eu.api.openai.com", f"Bearer {KEY}")
    assert (request.headers["openai-project"], json.loads(request.content)["store"]) == ("ward", False)


def test_what_anthropic_would_ignore_is_not_claimed(hosted, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    log = []
    ask("anthropic", log=log, params={"seed": 1, "reasoning_effort": "high", "top_p": 0.9})
    assert sent_parameters(log) == {"m": {"api": "chat/completions", "top_p": 0.9}}
    assert len(describe_adjustments(log)) == 2


def test_a_gateways_secrets_reach_it_and_no_run_cache_or_message(endpoint, cache, tmp_path, monkeypatch):
    secrets = ["header/secret+1", "bearer-secret-2", "query/secret-3", "ward-secret-4"]
    echo = f"You sent {secrets} and {quote(secrets[2], safe='')}"
    server = endpoint(in_turn(refuses(503, echo), then=lambda request: says(0.7, echo)))
    headers = [f"X-Gateway-Key: {secrets[0]}", f"Authorization:Bearer {secrets[1]}", f"X-Ward: {secrets[3]}"]
    options = {
        "test": "tehran",
        "limit": 4,
        "llm": "m",
        "base_url": f"{server.url}?code={secrets[2]}",
        "header": headers,
    }
    evaluate(**options, out=tmp_path / "run")
    assert {path.partition("?")[2] for path in server.paths} == {"code=query%2Fsecret-3"}
    assert {(sent["x-gateway-key"], sent["authorization"]) for sent in server.headers} == {
        (secrets[0], f"Bearer {secrets[1]}")
    }

    server.script = lambda request: refuses(401, echo)
    with pytest.raises(EndpointError, match="You sent") as refusal:
        evaluate(**options, cache=False)
    files = [*(tmp_path / "run").iterdir(), *(cache / "replies").iterdir()]
    kept = b"".join(file.read_bytes() for file in files) + str(refusal.value).encode()
    assert b"You sent" in kept
    assert not re.search(rb"secret[+-]\d", kept)


def test_a_short_key_is_hidden_in_a_refusal_and_garbles_no_answer(endpoint, monkeypatch):
    monkeypatch.setenv("HEARTFUSE_API_KEY", "pain")
    server = endpoint(in_turn(says(0.7, "Chest pain."), refuses(401, "'pain' is painfully wrong")))
    log = []
    ask(server.url, log=log)
    assert "Chest pain." in log[0].message["content"]
    with pytest.raises(EndpointError, match=r"'\[key\]' is painfully wrong"):
        ask(server.url, repeat=1)


def test_a_new_token_finds_the_cached_reply_and_another_route_does_not(endpoint):
    server = endpoint(then_answers())
    for token in ("first-token", "second-token"):
        for route in ("a", "b"):
            ask(f"{server.url}?sig={token}", headers={"Authorization": f"Bearer {token}", "X-Provider": route})
            ask(f"{server.url}?deployment={route}")
    assert len(server.requests) == 4


def test_a_reply_that_an_earlier_release_cached_is_found_without_importing_openai(cache):
    url, request = "http://127.0.0.1:1/v1", {"model": "m", **QUESTION}
    key = hashlib.sha256(json.dumps([url, request, 0], sort_keys=True).encode()).hexdigest()
    exchange = {"endpoint": url, "request": request, "status": 200, "reply": says(0.4).body}
    (cache / "replies").mkdir()
    (cache / "replies" / f"{key}.json").write_text(json.dumps(exchange))
    script = f"import sys; sys.modules['openai'] = None; from support.asking import ask; print(ask({url!r}))"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.stdout == "0.4\n", done.stderr


@pytest.mark.parametrize(
    ("urls", "headers", "message"),
    [
        (["ollama"], ["hunter2"], "NAME: VALUE"),
        (["ollama"], ["X-Key: "], "check that it is set"),
        (["ollama"], ["X-Key: hunter2\r\nHost: elsewhere"], "one line"),
        (["ollama"], ["X-Key: hunter2é"], "ASCII"),
        (["ollama"], ["X-Key: hunter2", "x-key: hunter2"], "twice"),
        (["ollama", "llama.cpp"], ["X-Key: hunter2"], "several hosts"),
    ],
)
def test_a_bad_header_is_refused_and_not_repeated(urls, headers, message):
    with pytest.raises(InputError, match=message) as refusal:
        language_models(["a", "b"], urls, headers)
    assert "hunter2" not in str(refusal.value)


def test_escape_codes_in_a_reply_reach_the_terminal_as_text(endpoint):
    server = endpoint(lambda request: refuses(401, "\x1b[2Jgone\x07"))
    done = run_heartfuse("assess", "A man of 60.", "--llm", "m", "--base-url", server.url)
    assert r"\x1b[2Jgone\x07" in done.stderr
