"""Addresses, keys and headers. No request leaves this machine: hosted addresses meet a mock transport."""

import json

import pytest

from heartfuse.eval.llm import EndpointError, endpoints, language_models
from heartfuse.models.errors import InputError
from support.asking import KEY, ask, then_answers
from support.endpoint import Reply, refuses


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
