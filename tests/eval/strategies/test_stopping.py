"""When a run stops, goes on, or only counts what it would send."""

import json

import pytest

from heartfuse.eval.llm import EndpointError
from heartfuse.models.errors import HeartfuseError, InputError
from support.endpoint import (
    SHIPPED_NOTES,
    in_turn,
    patient_text,
    refuses,
    says,
    sensible,
    turn,
)
from support.evaluating import as_json, heartfuse
from support.strategies import llms


def test_a_run_with_no_answer_at_all_is_an_error(endpoint, small):
    with pytest.raises(HeartfuseError, match=r"No patient got an answer.*Sorry"):
        heartfuse("eval", *small, "--limit", 4, "--llm", "a", "--base-url", endpoint(lambda _: turn("Sorry")).url)


def test_many_failures_stop_a_run_only_if_the_model_never_replies(endpoint, small):
    options, too_long = ("eval", *small, "--llm", "a", "--base-url"), refuses(400, "The prompt is too long")
    with pytest.raises(EndpointError, match="gives no answers"):
        heartfuse(*options, endpoint(lambda request: too_long).url)
    server = endpoint(lambda request: sensible(request) if "female" in patient_text(request) else too_long)
    assert as_json(*options, server.url)["failures"] == as_json(*options, server.url)["failures"] > 100


def test_a_wrong_key_stops_the_whole_run_at_once(endpoint, small):
    server = endpoint(lambda request: refuses(401, "Bad key"))
    with pytest.raises(EndpointError, match="401"):
        heartfuse("eval", *small, "--llm", "a", "--base-url", server.url, "--concurrency", 4)
    assert len(server.requests) <= 8


def test_the_cap_stops_a_run_and_a_rerun_asks_only_for_the_rest(endpoint, small):
    server = endpoint(delay=0.05)
    options = "eval", *small, "--limit", 30, "--llm", "a", "--base-url", server.url, "--concurrency", 5
    with pytest.raises(EndpointError, match="cap of 12"):
        heartfuse(*options, "--max-requests", 12)
    assert len(server.requests) == 12
    usage = as_json(*options)["usage"]
    assert (len(server.requests), usage["from_cache"], usage["prompt_tokens"], usage["cost"]) == (30, 12, 3000, 0.03)
    assert 1 < server.most_at_once <= 5


def test_a_huge_run_needs_a_limit_or_a_cap(endpoint, small):
    with pytest.raises(InputError, match="15,400 requests"):
        heartfuse("eval", *small, "--llm", "a", "--base-url", endpoint().url, "--repeats", 100)


@pytest.mark.parametrize("wording", [refuses(400, "Kontingent erschöpft"), turn("Pay up.")])
def test_a_run_of_failures_stops_the_run_and_a_rerun_goes_on(endpoint, small, wording):
    server = endpoint(in_turn(*[says(0.5)] * 10, then=lambda request: wording))
    options = "eval", *small, "--llm", "a", "--base-url", server.url, "--concurrency", 1
    for _ in range(2):
        with pytest.raises(EndpointError, match=r"10 questions in a row failed.*replies so far are kept"):
            heartfuse(*options)
    assert len(server.requests) < 100
    server.script = sensible
    summary = as_json(*options)
    assert (summary["failures"], summary["usage"]["from_cache"] >= 10) == (0, True)


@pytest.mark.parametrize("strategy", ["zero-shot", "paper-fusion", "meta"])
def test_a_dry_run_sends_nothing_and_counts_what_the_run_then_sends(endpoint, small, strategy):
    server = endpoint()
    options = "eval", *small, *llms(strategy), "--base-url", server.url, "--limit"
    as_json(*options, 5)
    sent_before = len(server.requests)
    plan = as_json(*options, 12, "--dry-run")
    assert (len(server.requests), plan["from_cache"]) == (sent_before, sent_before)
    as_json(*options, 12)
    assert plan["requests"] == len(server.requests) - sent_before
    assert plan["first_request"] in server.requests
    assert plan["prompt_tokens"] == pytest.approx(len(json.dumps(server.requests[sent_before:])) / 4, rel=0.1)


def test_a_dry_run_needs_no_key():
    output = heartfuse("eval", "--test", "notes", "--llm", "a", "--dry-run").stdout
    assert output.startswith(f"This would send {len(SHIPPED_NOTES)} requests")
