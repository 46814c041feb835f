"""What a request holds, and how it is adjusted to what an endpoint takes."""

import pytest

from heartfuse.eval.llm import (
    REPLY_FORMAT,
    EndpointError,
    describe_adjustments,
    endpoints,
    read_params,
    sent_parameters,
)
from heartfuse.models.errors import InputError
from support.asking import KEY, QUESTION, ask, then_answers
from support.endpoint import Reply, flagship, refuses, says


def test_parameters_that_a_model_refuses_are_changed(endpoint):
    def fussy(request):
        if "max_tokens" in request:
            return refuses(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return refuses(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if "store" in request:
            return refuses(400, "Unrecognized request argument supplied: store")
        if "response_format" in request:
            return refuses(400, "This response_format type is unavailable now")
        return says(0.7)

    server = endpoint(fussy)
    assert ask(server.url, max_tokens=50, temperature=0) == 0.7
    assert server.requests[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert server.requests[-1]["max_completion_tokens"] == 50


def test_a_fault_that_only_mentions_storing_does_not_let_the_endpoint_store(endpoint):
    server = endpoint(then_answers(refuses(500, "Could not store the request")))
    ask(server.url)
    assert [request["store"] for request in server.requests] == [False, False]


def test_openrouter_is_held_to_the_parameters_until_no_provider_takes_them(endpoint, monkeypatch):
    server = endpoint(then_answers(*[refuses(404, "No endpoints found that can handle the requested parameters.")] * 3))
    monkeypatch.setitem(endpoints.PROVIDERS, "openrouter", endpoints.Provider(server.url, "OPENROUTER_API_KEY"))
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    assert ask("openrouter", temperature=0) == 0.7
    assert [request.keys() - {"model", "messages"} for request in server.requests] == [
        {"provider", "response_format", "temperature"},
        {"provider", "response_format"},
        {"provider"},
        set(),
    ]
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"


def test_only_what_was_asked_for_is_sent(endpoint):
    server = endpoint(then_answers())
    ask(server.url)
    params = read_params(["reasoning_effort=high", 'chat_template_kwargs={"a": false}', "response_format=null"])
    ask(server.url, params=params)
    assert server.requests[0].keys() == {"model", "messages", "response_format", "store"}
    assert server.requests[1] == {
        "model": "m",
        "messages": QUESTION["messages"],
        "store": False,
        "reasoning_effort": "high",
        "chat_template_kwargs": {"a": False},
    }


@pytest.mark.parametrize(
    "given", [["seed"], ["=1"], ["seed="], ["a={b: 1}"], ["a=False"], ["a=NaN"], ["a=1", "a=2"], ["stream=true"]]
)
def test_a_bad_parameter_is_refused(given):
    with pytest.raises(InputError, match="`param=`"):
        read_params(given)


def test_a_model_that_needs_the_responses_api_keeps_its_reasoning_and_its_optional_fields(endpoint):
    server = endpoint(flagship(then_answers()))
    body = QUESTION | {"tools": [{"type": "function", "function": {"name": "f", "parameters": {}}}]}
    logs = [[], []]
    for log in logs:
        assert (
            ask(server.url, body, log=log, temperature=0, max_tokens=9, params={"reasoning_effort": "high", "seed": 1})
            == 0.7
        )
    sent = server.requests[-1]
    assert sent["tools"] == [{"type": "function", "name": "f", "parameters": {}, "strict": False}]
    assert sent["text"]["format"]["schema"] == REPLY_FORMAT["json_schema"]["schema"]
    assert [len(log) for log in logs] == [4, 1]
    for log in logs:  # as sent, and then from the cache
        assert log[-1].request == sent
        assert log[-1].turns == [("user", "?"), ("assistant", '{"probability": 0.7, "reasoning": "Scripted."}')]
        assert (log[-1].usage("prompt_tokens"), log[-1].usage("completion_tokens")) == (100, 50)
        assert describe_adjustments(log) == [
            "At its endpoint's demand, m was asked with seed unset.",
            "At its endpoint's demand, m was asked with temperature unset.",
            "At its endpoint's demand, m was asked through the Responses API.",
        ]
        assert sent_parameters(log) == {
            "m": {"api": "responses", "store": False, "max_output_tokens": 9, "reasoning": {"effort": "high"}}
        }


def test_a_gateway_without_the_responses_api_is_named_and_reasoning_is_not_switched_off(endpoint):
    server = endpoint(then_answers(refuses(400, "To use function tools, use /v1/responses."), refuses(404, "No route")))
    with pytest.raises(EndpointError, match="needs the Responses API"):
        ask(server.url)


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(400, "Developer instruction is not enabled for this model"),
        refuses(500, "System role not supported"),
        Reply({"error": "Conversation roles must alternate user/assistant"}, 422),
        refuses(400, "'messages[0].role' does not support 'system' with this model."),
    ],
)
def test_a_system_message_that_is_refused_joins_the_users(endpoint, refusal):
    server = endpoint(then_answers(refusal))
    ask(server.url, {"messages": [{"role": "system", "content": "Rules."}, *QUESTION["messages"]]})
    assert server.requests[1]["messages"] == [{"role": "user", "content": "Rules.\n\n?"}]


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(400, "'messages.2' : property 'reasoning' is unsupported"),
        Reply({"detail": [{"type": "extra_forbidden", "loc": ["body", "messages", 1]}]}, 422),
    ],
)
def test_reasoning_that_is_refused_is_not_sent_back(endpoint, refusal):
    server = endpoint(then_answers(refusal))
    ask(server.url, {"messages": [{"role": "assistant", "content": "Hm.", "reasoning": "Because."}]})
    assert server.requests[1]["messages"] == [{"role": "assistant", "content": "Hm."}]
