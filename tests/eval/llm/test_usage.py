import pytest

from heartfuse.eval import evaluate
from heartfuse.eval.llm import EndpointError, Exchange, NoAnswer, Usage, language_models, read_price, sample_replies
from heartfuse.models.errors import InputError
from support.endpoint import SNAPSHOT, in_turn, refuses, turn

USAGES = {
    "Chat Completions": {
        "prompt_tokens": 1000,
        "completion_tokens": 300,
        "total_tokens": 1300,
        "prompt_tokens_details": {"cached_tokens": 800},
        "completion_tokens_details": {"reasoning_tokens": 250},
    },
    "Responses": {
        "input_tokens": 1000,
        "output_tokens": 300,
        "input_tokens_details": {"cached_tokens": 800},
        "output_tokens_details": {"reasoning_tokens": 250},
    },
    "Gemini": {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "total_tokens": 1300,
        "prompt_tokens_details": {"cached_tokens": 800},
    },
}


@pytest.mark.parametrize("api", USAGES)
def test_tokens_time_cost_and_snapshots_are_summed(api):
    request = {"model": "m", "input" if api == "Responses" else "messages": []}
    exchanges = [
        Exchange(endpoint="", request=request, status=200, reply={"model": name, "usage": USAGES[api]}, seconds=1.5)
        for name in ("m-01", "m-01", "m-02")
    ]
    usage = Usage.of(exchanges, 2, read_price("2.5, 10"))
    assert (usage.prompt_tokens, usage.cached_prompt_tokens) == (3000, 2400)
    assert (usage.completion_tokens, usage.reasoning_tokens) == (900, 750)
    assert (usage.cost, usage.reply_seconds, usage.snapshots) == (0.0165, 4.5, {"m": {"m-01": 2, "m-02": 1}})


def test_without_counts_no_cost_is_claimed():
    assert Usage.of([Exchange(endpoint="", request={"model": "m"})], 1, read_price((1, 2))).cost is None


@pytest.mark.parametrize("given", ["2", "2,5,10", "a,b", "-1,2", "nan,1", "inf,1", "", 3, (1, None)])
def test_a_bad_price_is_refused(given):
    with pytest.raises(InputError, match=r"as in 2\.5,10"):
        read_price(given)


def test_a_dry_run_prices_replies_as_long_as_those_in_the_cache(endpoint):
    options = {"test": "tehran", "llm": "m", "base_url": endpoint().url, "price": "2,10"}
    guess = evaluate(**options, limit=20, max_tokens=50, dry_run=True)
    assert guess.cost == pytest.approx((guess.prompt_tokens * 2 + 20 * 50 * 10) / 1e6)
    evaluate(**options, limit=10)
    plan = evaluate(**options, dry_run=True)
    assert plan.completion_tokens == 20 * plan.requests
    assert "If a reply takes 20 tokens" in str(plan)


def test_each_sample_is_its_own_request_and_is_asked_again_if_it_cannot_be_read(endpoint):
    def as_number(text):
        if not text.isdigit():
            raise NoAnswer("No number.")
        return int(text)

    server = endpoint(in_turn(turn("Hm."), then=lambda request: turn("<think>1</think>7")))
    [model] = language_models(["m"], [server.url])
    for requests in (4, 0):
        samples = sample_replies(model, "A number?", 3, read=as_number)
        assert (samples.answers, samples.failures, samples.usage.requests) == ([7, 7, 7], [], requests)
        assert list(samples.usage.snapshots["m"]) == [SNAPSHOT]

    server.script = lambda request: refuses(401, "No")
    with pytest.raises(EndpointError):
        sample_replies(model, "Another?", 3)
