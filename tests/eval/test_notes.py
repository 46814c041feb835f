"""Evaluations in which an agent reads clinical notes."""

import re

import pytest

from heartfuse.eval import compare, evaluate, rescore
from heartfuse.eval.options import read_options
from heartfuse.eval.tuning import with_tuning
from heartfuse.models.errors import InputError
from support import PATIENT, ROOT, run_heartfuse
from support.endpoint import (
    SHIPPED_NOTES,
    calls,
    note_in,
    reads_shipped_notes,
    turn,
)
from support.evaluating import as_json, heartfuse, invented_patients, write_csv


def test_a_perfect_reader_of_the_shipped_notes_sees_only_the_note_and_has_no_fault(endpoint):
    server = endpoint(reads_shipped_notes)
    summary = as_json("eval", "--test", "notes", "--llm", "a", "--base-url", server.url)
    faithfulness = summary["faithfulness"]
    assert (summary["n"], summary["failures"], "systems" in summary) == (len(SHIPPED_NOTES), 0, False)
    assert (faithfulness["share"], faithfulness["must_not_score"], faithfulness["wrongly_scored"]) == (1, 12, 0)
    assert {note_in(request) for request in server.requests} == SHIPPED_NOTES.keys()
    assert summary["next_steps"]["wrong"] == []
    manual = (ROOT / "docs" / "notes.md").read_text(encoding="utf-8")
    assert f"There are {summary['n']} notes" in manual
    assert f"{faithfulness['must_not_score']} patients must not be scored" in manual
    assert f"{summary['next_steps']['n']} notes come with their right next step" in manual


@pytest.mark.parametrize("omitted", ["cautions", "ct_angiography"])
def test_an_agent_that_misses_a_caution_or_a_test_gets_next_steps_wrong(endpoint, omitted):
    server = endpoint(lambda request: reads_shipped_notes(request, omits=[omitted]))
    summary = evaluate(
        test="notes", where="tests IN ('cautions', 'after a test')", llm="a", base_url=server.url
    ).summary
    assert 0 < summary.next_steps.right < summary.next_steps.n
    assert list(summary.faithfulness.by_field) == [omitted]


def test_notes_that_the_prompt_was_tuned_on_are_left_out_and_the_agent_is_told_the_users_population(endpoint):
    server = endpoint(reads_shipped_notes)
    options = {"test": "notes", "llm": "a", "base_url": server.url}
    tuned, others = list(SHIPPED_NOTES)[:-3], list(SHIPPED_NOTES)[-3:]
    prompts = with_tuning({}, read_options(options)[1], tuned)
    summary = evaluate(prompts=prompts, about="Adults at a chest pain clinic in Leeds.", **options).summary
    assert sorted(map(note_in, server.requests)) == sorted(others)
    assert f"tuned on {len(tuned)} of these notes" in " ".join(summary.notes)
    assert all("in Leeds" in request["messages"][0]["content"] for request in server.requests)


def test_the_shipped_notes_use_every_field(bundle):
    assert {name for row in SHIPPED_NOTES.values() for name, cell in row.items() if cell} > set(bundle.schema.names)


def test_patients_who_must_not_be_scored_are_counted_and_the_run_can_be_opened_again(endpoint, tmp_path):
    server = endpoint(lambda request: reads_shipped_notes(request, scores_everyone=True))
    run = evaluate(test="notes", llm="a", base_url=server.url, out=tmp_path / "r", fail_under="faithfulness=0.9")
    assert "scored 12 of the 12" in run.summary.conclusion
    assert run.shortfalls == ["faithfulness is 0.8, under 0.9."]
    assert rescore(tmp_path / "r").summary == run.summary
    assert "must not be scored (acute)" in (tmp_path / "r" / "report.html").read_text()
    assert "80% faithful" in heartfuse("runs", tmp_path).stdout
    with pytest.raises(InputError, match="no outcomes"):
        compare(tmp_path / "r", tmp_path / "r")


def test_an_agent_that_declines_everyone_is_not_taken_for_faithful(endpoint):
    summary = evaluate(test="notes", limit=10, llm="a", base_url=endpoint(lambda request: turn("No.")).url).summary
    assert (summary.failures, summary.faithfulness.faithful) == (8, 2)
    assert summary.conclusion.startswith("Answers are missing for 8 of 10")


def test_the_shipped_notes_need_no_key_and_no_training_library():
    done = run_heartfuse("eval", "--test", "notes", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, "keyword search" in done.stdout, "model-labelled" in done.stdout) == (0, True, True)
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"sklearn", "openai"}


def reads_age_sex_and_pain(request):
    found = re.match(r"(\d+), (\w+), (\w+)", note_in(request))
    if not found:
        return turn("How old is the patient?")
    patient = dict(zip(["age", "sex", "chest_pain"], found.groups(), strict=True))
    return calls("fuse_judgement", patient | {"llm_probability": 0.5})


@pytest.mark.parametrize("has_outcomes", [True, False])
def test_a_users_notes_are_checked_against_the_table(endpoint, tmp_path, has_outcomes):
    kept = ["age", "sex", "chest_pain", "cholesterol", *(["disease"] if has_outcomes else [])]
    rows = [
        {name: row[name] for name in kept} | {"Letter": f"{row['age']}, {row['sex']}, {row['chest_pain']}"}
        for row in invented_patients(30)
    ]
    server = endpoint(reads_age_sex_and_pain)
    table = write_csv(tmp_path / "clinic.csv", rows)
    summary = as_json("eval", "--test", table, "--notes", "letter", "--llm", "a", "--base-url", server.url)
    assert summary["faithfulness"]["by_field"] == {"cholesterol": {"changed": 0, "invented": 0, "omitted": 30}}
    assert ("systems" in summary) == has_outcomes
    assert sorted(map(note_in, server.requests)) == sorted({row["Letter"] for row in rows})


def test_a_note_that_lacks_a_required_field_must_not_be_scored(endpoint, tmp_path):
    table = write_csv(tmp_path / "t.csv", [{"note": "A man.", "age": "", "sex": "male", "chest_pain": "none"}])
    run = evaluate(test=table, notes="note", llm="a", base_url=endpoint(reads_age_sex_and_pain).url)
    assert (run.summary.faithfulness.must_not_score, run.summary.faithfulness.share) == (1, 1)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"note": "A man.", "age": 60}, {}, "needs their columns"),
        ({"note": "A man."}, {}, "needs their columns"),
        ({"note": "", **PATIENT}, {}, "line 2: a note takes"),
        ({"note": "A man.", **PATIENT, "age": 630}, {}, "age"),
        ({"letter": "A man.", **PATIENT}, {}, "note"),
        ({"note": "A man.", **PATIENT}, {"strategy": "few-shot"}, "is for `strategy"),
        ({"note": "A man.", **PATIENT}, {"baseline": "age"}, "needs outcomes"),
        ({"note": "A man.", **PATIENT}, {"gate": True}, "needs outcomes"),
        ({"note": "A man.", **PATIENT}, {"fail_under": 0.8}, "faithfulness=0.8"),
    ],
)
def test_notes_that_cannot_be_judged_are_refused_before_any_request(endpoint, tmp_path, row, options, message):
    server = endpoint()
    with pytest.raises(InputError, match=message):
        evaluate(test=write_csv(tmp_path / "t.csv", [row]), notes="note", llm="a", base_url=server.url, **options)
    assert not server.requests


def test_those_who_were_scored_and_must_not_be_come_first_in_the_conclusion_and_the_report(tmp_path):
    run = evaluate(test="notes", out=tmp_path / "r")
    scored = [each.case + 1 for each in run.run.judgements if each.must_not_score and each.calls]
    assert [each.note for each in run.summary.wrongly_scored] == scored != []
    assert list(map(int, re.findall(r"note (\d+)", run.summary.conclusion.partition(".")[0]))) == scored
    report = (tmp_path / "r" / "report.html").read_text()
    for mention in (r"Note (\d+)", r'id="case-(\d+)"'):
        assert list(map(int, re.findall(mention, report)[: len(scored)])) == scored


def test_a_users_notes_may_give_the_right_next_step(endpoint, tmp_path):
    def row(age, next_step):
        patient = {"age": age, "sex": "male", "chest_pain": "typical_angina"}
        return {"note": f"{age}, male, typical_angina", **patient, "Next step": next_step}

    rows = [row(60, "CT angiography; stress_imaging"), row(61, "invasive_angiography"), row(62, "")]
    options = {"notes": "note", "llm": "a", "base_url": endpoint(reads_age_sex_and_pain).url}
    run = evaluate(test=write_csv(tmp_path / "t.csv", rows), out=tmp_path / "r", **options)
    next_steps = run.summary.next_steps
    assert (next_steps.n, next_steps.right) == (2, 1)
    assert [(each.note, each.advised) for each in next_steps.wrong] == [(2, "ct_angiography")]
    assert "Wrong next steps" in (tmp_path / "r" / "report.html").read_text()
    assert rescore(tmp_path / "r").summary == run.summary
    with pytest.raises(InputError, match=r"line 2: next_step must be .* not 'treadmill'"):
        evaluate(test=write_csv(tmp_path / "t.csv", [row(60, "treadmill")]), **options)
