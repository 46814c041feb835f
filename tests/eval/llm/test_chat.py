import json
import threading
import time
from email.utils import formatdate

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.eval.llm import (
    Chat,
    ChatSettings,
    EndpointError,
    NoAnswer,
    Withheld,
    endpoints,
    language_models,
    read_opinion,
)
from heartfuse.eval.llm.chat import ATTEMPTS
from heartfuse.eval.llm.connection import RETRIES
from support.asking import QUESTION, ask, then_answers
from support.endpoint import Reply, in_turn, refuses, says, serving, turn


def gemini_limit(quota, delay="0.2s"):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Reply([{"error": {"code": 429, "message": message, "details": details}}], 429, {})


def ask_together(url, notes, log, **settings):
    """Each note's probability, or its error."""
    answers = {}

    async def one(chat, model, note):
        try:
            body = {"messages": [{"role": "user", "content": note}]}
            answers[note] = (await chat.ask(model, body, read_opinion, log)).probability
        except NoAnswer as error:
            answers[note] = error

    async def every():
        async with Chat(ChatSettings(**settings)) as chat, anyio.create_task_group() as tasks:
            for note in notes:
                tasks.start_soon(one, chat, language_models(["m"], [url])[0], note)

    anyio.run(every)
    return answers


MODELS_SLIPS = {
    "a tool call that the endpoint could not parse": refuses(400, "Adjust your prompt.", code="tool_use_failed"),
    "the same from llama.cpp": refuses(500, "Failed to parse tool call arguments as JSON"),
    "null content": turn(None),
    "JSON cut in the number": turn('{"probability": 0.1', "length"),
    "prose": turn("I cannot say."),
}
ENDPOINTS_TROUBLES = {
    "null choices": Reply({"choices": None}),
    "no choices": Reply({"choices": []}),
    "an error inside a 200": Reply({"error": {"message": "Provider returned error", "code": 502}}),
    "an error inside a choice": Reply({"choices": [{"message": {"content": "{"}, "error": {"message": "gone"}}]}),
    "a page instead of JSON": Reply("<html>Bad gateway</html>"),
    "a list instead of an object": Reply([1]),
    "a server error": refuses(500, "Oops"),
    "an overload": refuses(529, "Overloaded"),
    "a rate limit in any words": refuses(429, "Words of our own"),
}
PASSING_FAULTS = MODELS_SLIPS | ENDPOINTS_TROUBLES | {"a dropped connection": Reply(status=None)}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried_and_recorded(endpoint, fault):
    server, log = endpoint(then_answers(PASSING_FAULTS[fault])), []
    assert ask(server.url, log=log) == 0.7
    assert [exchange.request for exchange in log] == server.requests
    assert [exchange.status for exchange in log] == [PASSING_FAULTS[fault].status, 200]


@pytest.mark.parametrize("fault", MODELS_SLIPS)
def test_a_lasting_slip_fails_the_case_after_bounded_retries_and_is_not_cached(endpoint, fault):
    server, log = endpoint(then_answers(*[MODELS_SLIPS[fault]] * ATTEMPTS)), []
    with pytest.raises(NoAnswer) as failure:
        ask(server.url, log=log)
    assert not isinstance(failure.value, Withheld)
    assert len(server.requests) == len(log) == ATTEMPTS
    assert ask(server.url) == 0.7


@pytest.mark.parametrize("fault", ENDPOINTS_TROUBLES)
def test_lasting_trouble_stops_the_run_and_fails_no_case(endpoint, fault):
    server = endpoint(lambda request: ENDPOINTS_TROUBLES[fault])
    with pytest.raises(EndpointError, match=r"(?i)run it again"):
        ask(server.url)
    assert len(server.requests) == RETRIES + 1


@settings(max_examples=15)
@given(st.lists(st.sampled_from(list(ENDPOINTS_TROUBLES.values())), max_size=RETRIES), st.integers(0, ATTEMPTS - 1))
def test_an_endpoints_troubles_use_up_none_of_the_models_tries(troubles, slips):
    with serving(then_answers(*[*troubles, turn("I cannot say.")] * slips, *troubles)) as server:
        assert ask(server.url, cache=False) == 0.7
    assert len(server.requests) == (len(troubles) + 1) * (slips + 1)


def test_an_overload_pauses_every_request_and_is_outlasted(endpoint):
    arrivals = []

    def overloaded_at_first(request):
        arrivals.append(time.monotonic())
        return refuses(503, "Overloaded", {}) if arrivals[-1] - arrivals[0] < 0.3 else says(0.7)

    answers = ask_together(endpoint(overloaded_at_first).url, map(str, range(40)), [], concurrency=4)
    assert list(answers.values()) == [0.7] * 40
    assert len(arrivals) <= 40 + 4


def test_one_refusal_holds_back_the_requests_that_were_not_refused(endpoint):
    server = endpoint(then_answers(refuses(429, "Slow down", {"retry-after-ms": "600"})), delay=0.05)
    ask_together(server.url, map(str, range(12)), [], concurrency=2)
    refused_at = server.arrivals[0]
    assert sum(arrival < refused_at + 0.6 for arrival in server.arrivals) <= 4


@pytest.mark.parametrize(
    "header",
    [lambda: {"retry-after-ms": "700"}, lambda: {"retry-after": formatdate(time.time() + 1.7, usegmt=True)}],
)
def test_a_wait_is_as_long_as_the_endpoint_asks_in_any_form(endpoint, header):
    server = endpoint(lambda request: says(0.7) if server.requests[1:] else refuses(429, "Wait", header()))
    assert ask(server.url) == 0.7
    assert server.arrivals[1] - server.arrivals[0] > 0.65


def test_an_endpoint_that_says_not_to_retry_is_obeyed(endpoint):
    server = endpoint(lambda request: refuses(503, "Closed", {"x-should-retry": "false"}))
    with pytest.raises(EndpointError, match="Closed"):
        ask(server.url)
    assert len(server.requests) == 1


def test_one_case_that_the_endpoint_always_fails_on_does_not_stop_the_run_for_ever(endpoint):
    server = endpoint(lambda request: refuses(500, "Oops") if "bad" in json.dumps(request) else says(0.7))
    for _ in range(2):  # the second time, the good one comes from the cache
        answers = ask_together(server.url, ["good", "bad"], [], concurrency=1)
        assert answers["good"] == 0.7
        assert isinstance(answers["bad"], Withheld)


@pytest.mark.parametrize(
    "reply",
    [
        turn(None, "content_filter"),
        turn('{"probability": 0.1, "reasoning": "The pat', "content_filter"),
        Reply({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        refuses(400, "The response was filtered due to the prompt.", code="content_filter"),
        refuses(403, "Input flagged"),
    ],
)
def test_a_filtered_reply_is_named_and_not_retried(endpoint, reply):
    server = endpoint(lambda request: reply)
    with pytest.raises(Withheld, match="content filter"):
        ask(server.url)
    assert len(server.requests) == 1


def test_a_finished_answer_that_was_filed_as_reasoning_is_read(endpoint):
    answer = '{"probability": 0.4, "reasoning": "So."}'
    assert ask(endpoint(lambda request: turn("", reasoning_content=answer)).url) == 0.4
    for draft in [turn("", "length", reasoning_content=answer), turn("", reasoning_content=f"Perhaps {answer}")]:
        with pytest.raises(NoAnswer):
            ask(endpoint(in_turn(*[draft] * ATTEMPTS)).url)


def test_a_rate_limit_is_waited_out(endpoint):
    limits = [refuses(429, "Slow down", {"retry-after": "0.01"})] * 4 + [Reply({"error": {"code": 429}})]
    assert ask(endpoint(then_answers(*limits)).url) == 0.7


def test_a_wait_of_hours_stops_the_run(endpoint):
    with pytest.raises(EndpointError, match="Daily limit"):
        ask(endpoint(then_answers(refuses(429, "Daily limit", {"retry-after": "7200"}))).url)


def test_a_reply_that_takes_too_long_twice_stops_the_run(endpoint):
    server = endpoint(then_answers(), delay=3)
    with pytest.raises(EndpointError, match="Raise `timeout=`"):
        ask(server.url, timeout=0.3)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refuses(401, "Incorrect API key provided"), "Set HEARTFUSE_API_KEY"),
        (refuses(403, "Forbidden"), "firewall"),
        (Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400), "Set HEARTFUSE_API_KEY"),
        (refuses(402, "Payment required"), "no credit"),
        (Reply({"error": {"code": 402, "message": "Top up"}}), "no credit"),
        (refuses(429, "You exceeded your quota", code="insufficient_quota"), "no credit"),
        (refuses(429, "You exceeded your quota", type="insufficient_quota", code=None), "no credit"),
        (refuses(429, "No more", type="insufficient_quota", code="project_spend_limit_exceeded"), "spending cap"),
        (refuses(400, "You have reached your specified API usage limits."), "spending cap"),
        (gemini_limit("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "daily quota"),
        (refuses(400, "Your credit balance is too low"), "no credit"),
        (refuses(404, "No such model"), "Check `llm=`"),
    ],
)
def test_a_wrong_key_model_or_empty_credit_stops_at_the_first_request(endpoint, reply, advice):
    server = endpoint(lambda request: reply)
    with pytest.raises(EndpointError, match=advice):
        ask(server.url)
    assert len(server.requests) == 1


def test_a_refused_prompt_fails_its_case_without_a_retry(endpoint):
    server = endpoint(lambda request: refuses(400, "the request exceeds the context size"))
    with pytest.raises(Withheld, match="context size"):
        ask(server.url)
    assert len(server.requests) == 1


def test_an_endpoint_that_has_stopped_stops_the_run():
    with serving() as server:
        pass
    with pytest.raises(EndpointError, match="Check `base_url=`"):
        ask(server.url)


def test_a_prompt_that_ollama_cut_in_silence_stops_the_run(endpoint, monkeypatch):
    server = endpoint(then_answers())
    monkeypatch.setitem(endpoints.PROVIDERS, "ollama", endpoints.Provider(server.url, endpoints.OTHER_KEY))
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


def test_geminis_delay_is_read_from_the_body(endpoint):
    server = endpoint(then_answers(gemini_limit("GenerateRequestsPerMinutePerProjectPerModel")))
    started = time.monotonic()
    assert ask(server.url) == 0.7
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize(
    "reply",
    [
        turn('Perhaps {"probability": 0.1}. No.</think>I cannot say.'),
        turn('Perhaps {"probability": 0.1, "reasoning": "x"}. But wait', "length"),
        turn('{"probability": 0.1, "reasoning": "x"} is too low, since', "length"),
        turn('<thought>{"probability": 0.1}'),
        turn([{"type": "reasoning", "text": '{"probability": 0.1}'}]),
    ],
)
def test_a_draft_is_neither_an_answer_nor_cached(endpoint, cache, reply):
    with pytest.raises(NoAnswer):
        ask(endpoint(lambda request: reply).url)
    assert not list((cache / "replies").iterdir())


def test_an_answer_cut_after_its_number_stands(endpoint):
    assert ask(endpoint(lambda request: turn('Hm.</think>{"probability": 0.7, "reasoning": "So', "length")).url) == 0.7


def test_reasoning_that_uses_up_the_limit_is_named_counted_and_not_paid_for_again(endpoint):
    reply = turn(None, "length")
    reply.body["usage"] = {"prompt_tokens": 100, "completion_tokens": 0, "total_tokens": 600}
    log = []
    with pytest.raises(NoAnswer, match="Raise `max_tokens=`"):
        ask(endpoint(lambda request: reply).url, log=log)
    assert [exchange.usage("completion_tokens") for exchange in log] == [500]


@pytest.mark.parametrize(
    ("characters", "tokens", "is_cut"), [(14_000, 2050, True), (70_000, 8194, True), (8200, 2050, False)]
)
def test_a_prompt_cut_to_half_a_context_is_found_on_any_port(endpoint, cache, characters, tokens, is_cut):
    reply = says(0.7)
    reply.body["usage"]["prompt_tokens"] = tokens
    url = endpoint(lambda request: reply).url
    body = {"messages": [{"role": "user", "content": "x" * characters}]}
    if is_cut:
        with pytest.raises(EndpointError, match="OLLAMA_CONTEXT_LENGTH"):
            ask(url, body)
    else:
        ask(url, body)
    assert bool(list((cache / "replies").iterdir())) != is_cut


def test_ollama_is_asked_one_at_a_time_unless_the_user_knows_better():
    ollama = endpoints.Endpoint("http://example.org:11434/v1")
    assert [ChatSettings(concurrency=given).concurrency_for(ollama) for given in (None, 4)] == [1, 4]


def test_requests_that_time_out_in_a_queue_are_sent_again_fewer_at_a_time(endpoint):
    crowded = threading.Event()

    def stalls_in_a_crowd(request):
        if len(server.requests) <= 8:
            crowded.wait(5)
        elif not first_retries:
            time.sleep(0.1)
            first_retries.extend(server.requests[8:])
        return says(0.7)

    async def ask_eight():
        model = language_models(["m"], [server.url])[0]
        async with Chat(ChatSettings(timeout=1)) as chat:
            async with anyio.create_task_group() as tasks:
                for repeat in range(8):
                    tasks.start_soon(chat.ask, model, QUESTION, read_opinion, log, repeat)
            crowded.set()

    server = endpoint(stalls_in_a_crowd)
    log = []
    first_retries = []
    anyio.run(ask_eight)
    assert len(first_retries) == 1
    assert [exchange.status for exchange in log].count(200) == 8
