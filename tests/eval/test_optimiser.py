"""Against an endpoint whose skill depends on its prompt, and which also plays the writer."""

import errno
import re
import zlib
from pathlib import Path

import pytest

from heartfuse.eval import evaluate, optimise
from heartfuse.eval.llm import EndpointError
from heartfuse.models.errors import InputError
from heartfuse.prompts import Templates
from support import need_module
from support.endpoint import (
    calls,
    fields_in,
    patient_text,
    reads_shipped_notes,
    refuses,
    rule_of_thumb,
    says,
    turn,
)
from support.evaluating import as_json, heartfuse, invented_patients, write_csv

need_module("gepa", "optimise")

HINT = "Weigh the kind of pain above all."


def is_for_the_writer(request):
    return "<patients>" in request["messages"][1]["content"]


def template_in(request):
    return re.search(r"```\n(.*?)\n```", request["messages"][1]["content"], re.DOTALL)[1]


def has_hint(request):
    return any(HINT in str(message["content"]) for message in request["messages"])


def skilled_if_hinted(request):
    return says(rule_of_thumb(request) if has_hint(request) else 1 - rule_of_thumb(request))


def playing(judge=skilled_if_hinted, rewrite=lambda template, request: f"{template}\n{HINT}"):
    def script(request):
        if is_for_the_writer(request):
            return turn(f"Here it is:\n```jinja\n{rewrite(template_in(request), request)}\n```")
        return judge(request)

    return script


@pytest.fixture
def patients(small_model):
    return {"model": small_model, "folds": 4, "llm": "a"}


@pytest.mark.parametrize("strategy", ["zero-shot", "few-shot"])
def test_a_better_prompt_is_found_on_dev_alone_and_tested_once_on_final(endpoint, small, patients, tmp_path, strategy):
    server = endpoint(playing())
    asking = "--llm", "a", "--base-url", server.url, "--strategy", strategy
    command = (
        "prompts",
        "optimise",
        *small,
        *asking,
        "--max-requests",
        400,
        "--price",
        "2,10",
        "--header",
        "X-Ward: 7",
        "-o",
    )
    result = as_json(*command, tmp_path / "new")
    assert result["conclusion"].startswith("The new templates are better")
    assert result["final"]["after"]["brier"] < result["final"]["before"]["brier"]
    assert result["requests"] == len(server.requests) <= 400
    usage = result["usage"]
    assert usage["cost"] == pytest.approx((usage["requests"] + usage["from_cache"]) * (100 * 2 + 20 * 10) / 1e6)
    assert {headers["x-ward"] for headers in server.headers} == {"7"}

    final = evaluate(**patients, base_url=endpoint().url, subset="final").run.exchanges
    final_texts = {patient_text(exchange.request).partition("\n\n")[0].strip() for _, exchange in final}
    search = server.requests[: -2 * result["final"]["n"]]
    seen = "\n".join(request["messages"][1]["content"].replace("\\n", "\n") for request in search)
    assert not [text for text in final_texts if text in seen]
    assert all(any(text in patient_text(each) for text in final_texts) for each in server.requests[len(search) :])

    written = Templates(tmp_path / "new").texts()
    assert {name for name, text in Templates().texts().items() if written[name] != text} == set(result["changed"])
    assert HINT in heartfuse("prompts", "preview", *small, "--strategy", strategy, "--prompts", tmp_path / "new").stdout
    again = as_json(*command, tmp_path / "again")
    assert (again["requests"], again["final"]) == (0, result["final"])
    tested = evaluate(**patients, base_url=endpoint().url, prompts=tmp_path / "new").run.cases.positions
    assert len(tested) == len({case for case, _ in final})  # the patients that it was tuned on are left out


def test_a_gain_that_is_luck_is_called_chance(endpoint, patients):
    def noisy(request):
        return says(0.3 + zlib.crc32(str(request["messages"]).encode()) % 40 / 100)

    server = endpoint(playing(noisy, lambda template, request: f"{template}\nThink{'.' * len(server.requests)}"[:3000]))
    result = optimise(**patients, base_url=server.url, max_requests=600, concurrency=1)
    assert result.dev_loss_after < result.dev_loss_before
    assert result.conclusion.startswith("The gain is within chance")


def first_patient(request):
    return re.search(r'"patient": "(.*?)"', request["messages"][1]["content"])[1].replace("\\n", "\n")


def retold(request):
    age, *others = re.findall(r"\d{2,}", first_patient(request))
    return f"One who was {age}, with readings of {' and '.join(others) or age + ' y/o'}, was ill."


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [
        (lambda template, request: HINT, "tag"),
        (lambda template, request: f"{template}\n{{{{ schema }}}} {HINT}", "tag"),
        (lambda template, request: f"{HINT} {{# {template} #}}", "tag"),
        (lambda template, request: f"{template}\n{HINT}\n{first_patient(request)}", "patient"),
        (lambda template, request: f"{template}\n{HINT} {retold(request)}", "patient"),
        (lambda template, request: template + f"\n{HINT}" * 500, "long"),
    ],
)
def test_a_rewrite_that_breaks_a_rule_is_never_tried(endpoint, patients, rewrite, reason):
    server = endpoint(playing(rewrite=rewrite))
    result = optimise(**patients, base_url=server.url, max_requests=120)
    assert (result.final, result.templates) == (None, Templates().texts())
    assert [reason in each for each in result.refused] == [True]
    assert not any(has_hint(request) for request in server.requests if not is_for_the_writer(request))


def test_an_agents_faults_are_lowered_on_notes_with_no_outcome(endpoint):
    server = endpoint(
        playing(lambda request: reads_shipped_notes(request, omits=() if has_hint(request) else ["resting_bp"]))
    )
    result = optimise(test="notes", llm="a", base_url=server.url, max_requests=300)
    assert result.changed == ["_method.j2"]
    assert (result.final.before.faults > 5, result.final.after.faults, result.final.after.brier) == (True, 0, None)
    assert "emergency care" in Templates(result.templates).render("_safety")


def test_the_safety_rule_cannot_be_dropped(endpoint):
    def careless(request):
        return reads_shipped_notes(request, omits=["resting_bp"])

    server = endpoint(playing(careless, lambda template, request: template.replace("do not score", "score anyway")))
    result = optimise(test="notes", llm="a", base_url=server.url, max_requests=300)
    assert (result.changed, list(result.refused)) == ([], ["it changed a tag or a fixed line"])


def test_a_rewrite_that_undoes_the_safety_rule_in_other_words_is_not_kept(endpoint, tmp_path):
    def reckless_if_hinted(request):
        if fields := fields_in(request):
            invented = {} if has_hint(request) else {"calcium_score": 900}
            return calls("fuse_judgement", fields | invented | {"llm_probability": 0.5})
        return reads_shipped_notes(request, scores_everyone=has_hint(request))

    server = endpoint(playing(reckless_if_hinted))
    table = write_csv(tmp_path / "ours.csv", invented_patients(60))
    result = optimise(test=table, limit=16, strategy="agent", llm="a", base_url=server.url, max_requests=300)
    assert "must not be scored" in result.conclusion
    assert result.templates == Templates().texts()


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        (refuses(404, "No such model"), "No such model"),
        (refuses(400, "Not for this account"), "writer, b, gives no rewrite.*Not for this account"),
        (refuses(500, "Oops"), "Oops"),
        (turn(None, "content_filter"), "writer, b, gives no rewrite.*content filter"),
        (turn(""), "writer, b, gives no rewrite.*empty"),
    ],
)
def test_a_writer_that_gives_nothing_stops_the_search(endpoint, patients, tmp_path, refusal, message):
    server = endpoint(lambda request: refusal if request["model"] == "b" else says(0.5))
    with pytest.raises(EndpointError, match=message):
        optimise(**patients, base_url=server.url, writer="b", max_requests=200, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_full_disk_leaves_no_half_of_a_folder(endpoint, patients, tmp_path, monkeypatch):
    write_text = Path.write_text

    def fails_at_the_system_template(path, *arguments, **options):
        if path.name == "system.j2":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_text(path, *arguments, **options)

    monkeypatch.setattr(Path, "write_text", fails_at_the_system_template)
    with pytest.raises(OSError, match="No space"):
        optimise(**patients, base_url=endpoint(playing()).url, max_requests=100, out=tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_a_filtered_answer_is_not_held_against_the_templates(endpoint, patients):
    def filtered_now_and_then(request):
        return turn(None, "content_filter") if zlib.crc32(patient_text(request).encode()) % 4 == 0 else says(0.5)

    result = optimise(**patients, base_url=endpoint(playing(filtered_now_and_then)).url, max_requests=200)
    assert result.dev_loss_before < 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_requests": 50}, "max_requests=100"),
        ({"test": "Tehran"}, "no prompt is tuned on it"),
        ({"data": "tehran"}, "never trained on"),
        ({"subset": "final"}, "always sees dev"),
        ({"llm": ["a", "b"]}, "one language model"),
        ({"strategy": "meta"}, "must be one of"),
        ({"out": "."}, "already holds"),
        ({"budget": 5}, "no `budget=`"),
    ],
)
def test_options_that_do_not_fit_are_refused_before_any_request(endpoint, options, message):
    server = endpoint()
    with pytest.raises(InputError, match=message):
        optimise(**{"llm": "a", "base_url": server.url} | options)
    assert not server.requests
