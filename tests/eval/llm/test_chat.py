import json

import anyio
import pytest

from heartfuse.eval.llm import endpoints
from heartfuse.eval.llm.chat import ATTEMPTS, Chat, ChatSettings
from heartfuse.eval.llm.endpoints import language_models
from heartfuse.eval.llm.exchange import EndpointError, NoAnswer
from heartfuse.eval.llm.opinion import REPLY_FORMAT, read_opinion
from heartfuse.models.errors import InputError
from support.endpoint import Reply, in_turn, refuses, says, serving, turn

QUESTION = {"messages": [{"role": "user", "content": "?"}], "response_format": REPLY_FORMAT}
KEY = "sk-test-0123456789"


def ask(url, body=QUESTION, repeat=0, log=None, model="m", **settings):
    async def once():
        async with Chat(ChatSettings(**settings)) as chat:
            return await chat.ask(
                language_models([model], [url])[0], body, read_opinion, [] if log is None else log, repeat
            )

    return anyio.run(once).probability


def then_answers(*replies):
    return in_turn(*replies, then=lambda request: says(0.7))


PASSING_FAULTS = {
    "null choices": Reply({"choices": None}),
    "no choices": Reply({"choices": []}),
    "null content": turn(None),
    "an error inside a 200": Reply({"error": {"message": "Provider returned error", "code": 502}}),
    "an error inside a choice": Reply({"choices": [{"message": {"content": "{"}, "error": {"message": "gone"}}]}),
    "a page instead of JSON": Reply("<html>Bad gateway</html>"),
    "a list instead of an object": Reply([1]),
    "JSON cut in the number": turn('{"probability": 0.1', "length"),
    "prose": turn("I cannot say."),
    "a server error": refuses(503, "Overloaded"),
    "a dropped connection": Reply(status=None),
}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried(endpoint, fault):
    server = endpoint(then_answers(PASSING_FAULTS[fault]))
    assert ask(server.url) == 0.7
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_lasting_fault_fails_the_case_after_bounded_retries_and_is_not_cached(endpoint, fault):
    server, log = endpoint(then_answers(*[PASSING_FAULTS[fault]] * ATTEMPTS)), []
    with pytest.raises(NoAnswer):
        ask(server.url, log=log)
    assert len(server.requests) == len(log) == ATTEMPTS
    assert ask(server.url) == 0.7


def test_a_rate_limit_is_waited_out(endpoint):
    limits = [refuses(429, "Slow down", {"retry-after": "0.01"})] * 4 + [Reply({"error": {"code": 429}})]
    assert ask(endpoint(then_answers(*limits)).url) == 0.7


def test_a_wait_of_hours_stops_the_run(endpoint):
    with pytest.raises(EndpointError, match="Daily limit"):
        ask(endpoint(then_answers(refuses(429, "Daily limit", {"retry-after": "7200"}))).url)


def test_a_reply_that_takes_too_long_fails_the_case(endpoint):
    with pytest.raises(NoAnswer, match="timed out"):
        ask(endpoint(then_answers(), delay=3).url, timeout=0.3)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refuses(401, "Incorrect API key provided"), "Set HEARTFUSE_API_KEY"),
        (refuses(403, "Forbidden"), "Set HEARTFUSE_API_KEY"),
        (Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400), "Set HEARTFUSE_API_KEY"),
        (refuses(402, "Payment required"), "no credit"),
        (Reply({"error": {"code": 402, "message": "Top up"}}), "no credit"),
        (refuses(429, "You exceeded your quota", code="insufficient_quota"), "no credit"),
        (refuses(429, "You exceeded your quota", type="insufficient_quota", code=None), "no credit"),
        (refuses(400, "Your credit balance is too low"), "no credit"),
        (refuses(404, "No such model"), "Check --llm"),
    ],
)
def test_a_wrong_key_model_or_empty_credit_stops_at_the_first_request(endpoint, reply, advice):
    server = endpoint(lambda request: reply)
    with pytest.raises(EndpointError, match=advice):
        ask(server.url)
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", [refuses(400, "the request exceeds the context size"), refuses(403, "Input flagged")])
def test_a_refused_prompt_fails_its_case_without_a_retry(endpoint, reply):
    server = endpoint(lambda request: reply)
    with pytest.raises(NoAnswer):
        ask(server.url)
    assert len(server.requests) == 1


def test_an_endpoint_that_has_stopped_stops_the_run():
    with serving() as server:
        pass
    with pytest.raises(EndpointError, match="Check --base-url"):
        ask(server.url)


def test_parameters_that_a_model_refuses_are_changed(endpoint):
    def fussy(request):
        if "max_tokens" in request:
            return refuses(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return refuses(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if "response_format" in request:
            return refuses(400, "This response_format type is unavailable now")
        if request.get("reasoning_effort") != "none":
            return refuses(400, "Function tools with reasoning_effort are not supported. Set it to 'none'.")
        return says(0.7)

    server = endpoint(fussy)
    assert ask(server.url, QUESTION | {"tools": []}, max_tokens=50) == 0.7
    assert server.requests[-1].keys() == {"model", "messages", "tools", "max_completion_tokens", "reasoning_effort"}
    assert server.requests[-1]["max_completion_tokens"] == 50


def test_openrouter_is_held_to_the_parameters_until_no_provider_takes_them(endpoint, monkeypatch):
    server = endpoint(then_answers(refuses(404, "No endpoints found that can handle the requested parameters.")))
    monkeypatch.setitem(endpoints.PROVIDERS, "openrouter", (server.url, "OPENROUTER_API_KEY"))
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    assert ask("openrouter") == 0.7
    assert [request.get("provider") for request in server.requests] == [{"require_parameters": True}, None]
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"


def test_a_prompt_that_ollama_cut_in_silence_stops_the_run(endpoint, monkeypatch):
    server = endpoint(then_answers())
    monkeypatch.setitem(endpoints.PROVIDERS, "ollama", (server.url, endpoints.OTHER_KEY))
    assert ask("ollama") == 0.7
    with pytest.raises(EndpointError, match="OLLAMA_CONTEXT_LENGTH"):
        ask("ollama", {"messages": [{"role": "user", "content": "word " * 6000}]})


def test_replies_are_cached_by_endpoint_whole_request_and_repeat(endpoint):
    server, other = endpoint(then_answers()), endpoint(then_answers())
    for _ in range(2):
        for change in [{}, {"repeat": 1}, {"temperature": 1}, {"model": "n"}, {"body": QUESTION | {"messages": []}}]:
            ask(server.url, **change)
        ask(other.url)
    assert (len(server.requests), len(other.requests)) == (5, 1)
    ask(server.url, cache=False)
    assert len(server.requests) == 6


def test_a_damaged_cache_entry_is_asked_again(endpoint, cache):
    server = endpoint(then_answers())
    ask(server.url)
    [entry] = (cache / "replies").iterdir()
    entry.write_bytes(entry.read_bytes()[:40])
    assert ask(server.url) == 0.7
    assert len(server.requests) == 2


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
        (None, ["ollama"], "needs --llm"),
        (["m"], ["example.org/v1"], "must start with http"),
        (["m"], ["http://example.org:port/v1"], "must start with http"),
        (["m"], ["https://me:hunter2@example.org/v1"], "takes no password"),
        (["m"], ["https://example.org/v1?key=hunter2"], "takes no password"),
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
