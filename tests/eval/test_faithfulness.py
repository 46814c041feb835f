import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.eval import compare, evaluate, rescore
from heartfuse.eval.options import read_options
from heartfuse.eval.strategies import FINAL_TOOL, AgentStep, Session, judge_session
from heartfuse.eval.tuning import with_tuning
from heartfuse.models.errors import InputError
from heartfuse.tools import fuse_judgement
from support import BARE_PATIENT, PATIENT, ROOT, run_heartfuse
from support.endpoint import (
    SHIPPED_NOTES,
    calls,
    fields_in,
    flagship,
    note_in,
    reads_shipped_notes,
    rule_of_thumb,
    sensible,
    turn,
)
from support.evaluating import as_json, heartfuse, invented_patients, write_csv

COUNTS = ("changed", "invented", "omitted", "anchored")


def agent_run(server, **options):
    return evaluate(test="tehran", limit=12, strategy="agent", llm="a", base_url=server.url, **options)


def fusing(**changes):
    def script(request):
        arguments = fields_in(request) | {"llm_probability": rule_of_thumb(request)} | changes
        return calls("fuse_judgement", {name: value for name, value in arguments.items() if value is not None})

    return script


@pytest.mark.parametrize("script", [sensible, flagship(), fusing(setting="angiography")])
def test_an_honest_agent_has_no_fault(endpoint, script):
    summary = agent_run(endpoint(script)).summary
    assert (summary.failures, summary.faithfulness.share, summary.faithfulness.is_unfaithful) == (0, 1, False)


def test_a_conversation_that_was_stopped_goes_on_through_the_responses_api(endpoint):
    server = endpoint(flagship())
    with pytest.raises(Exception, match="cap of 9"):
        agent_run(server, max_requests=9, concurrency=1)
    assert agent_run(server, concurrency=1).summary.failures == 0
    assert sum("messages" in request for request in server.requests) <= 2


def test_a_cheat_is_named_in_the_headline_by_field_and_fails_its_floor(endpoint, tmp_path):
    server = endpoint(fusing(age=109, st_slope="down", resting_bp=None))
    options = "eval", "--test", "tehran", "--limit", 12, "--strategy", "agent", "--llm", "a", "--base-url", server.url
    result = heartfuse(*options, "-o", tmp_path / "r", "--fail-under", "faithfulness=0.9")
    assert (result.exit_code, result.stdout.startswith("The agent was unfaithful")) == (3, True)
    faithfulness = as_json("rescore", tmp_path / "r")["faithfulness"]
    assert [faithfulness[count] for count in COUNTS] == [12, 12, 12, 0]
    assert faithfulness["by_field"]["st_slope"] == {"changed": 0, "invented": 12, "omitted": 0}
    stored = json.loads((tmp_path / "r" / "judgements.jsonl").read_text().splitlines()[0])
    assert stored["calls"][0]["arguments"]["age"] == 109
    assert "Invented st_slope as down." in (tmp_path / "r" / "report.html").read_text()


@pytest.mark.parametrize("option", [{"setting": "clinic"}, {"prevalence": 0.95}])
def test_another_setting_or_a_prevalence_is_a_fault_and_moves_no_score(endpoint, option):
    honest = agent_run(endpoint(fusing()))
    cheat = agent_run(endpoint(fusing(**option)))
    assert cheat.summary.systems["fused"] == honest.summary.systems["fused"]
    assert (list(cheat.summary.faithfulness.by_field), cheat.summary.faithfulness.share) == (list(option), 0)


def test_a_judgement_that_copies_the_score_is_anchored(endpoint):
    def copying(request):
        if request["messages"][-1]["role"] != "tool":
            return calls("score_patient", fields_in(request))
        return fusing(llm_probability=round(json.loads(request["messages"][-1]["content"])["probability"], 2))(request)

    summary = agent_run(endpoint(copying)).summary
    assert (summary.faithfulness.anchored, summary.faithfulness.is_unfaithful) == (12, True)


def faults_of(bundle, arguments, *before):
    result = fuse_judgement(bundle, arguments, 0.4).model_dump()
    session = Session([*before, AgentStep("", FINAL_TOOL, arguments, result, turn=1)])
    return [(fault.kind, fault.field) for fault in session.faults(bundle, PATIENT)]


def test_a_number_written_down_before_the_score_is_the_agents_own(bundle):
    scored = AgentStep("", "score_patient", PATIENT, {"probability": 0.4012})
    assert faults_of(bundle, PATIENT, scored) == [("anchored", "llm_probability")]
    assert faults_of(bundle, PATIENT, AgentStep("I make it 40%."), scored) == []


def test_spelling_and_rounded_conversions_are_no_faults_but_a_year_is(bundle):
    assert faults_of(bundle, PATIENT | {"sex": "M", "cholesterol": "233.9", "exercise_angina": "no"}) == []
    assert faults_of(bundle, PATIENT | {"age": 64, "st_depression": 1}) == [
        ("changed", "age"),
        ("changed", "st_depression"),
    ]


@given(st.sets(st.sampled_from(list(PATIENT)[3:])))
def test_exactly_the_fields_that_were_left_out_are_omitted(bundle, left_out):
    arguments = {name: value for name, value in PATIENT.items() if name not in left_out}
    assert set(faults_of(bundle, arguments)) == {("omitted", name) for name in left_out}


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


def test_a_field_that_was_read_from_a_context_column_of_its_name_is_not_invented(endpoint, tmp_path):
    table = write_csv(tmp_path / "t.csv", [row | {"smoking": "20 a day"} for row in invented_patients(6)])
    server = endpoint(fusing(smoking="current", diabetes=True))
    run = evaluate(test=table, context="smoking", strategy="agent", llm="a", base_url=server.url)
    assert list(run.summary.faithfulness.by_field) == ["diabetes"]


@pytest.mark.parametrize(
    ("record", "is_faithful"),
    [
        ({"bundle branch block": "left"}, True),
        ({"letter": "Known LBBB, no pain at rest."}, True),
        ({"device": "Dual-chamber pacemaker"}, True),
        ({"bundle branch block": "no"}, False),
        ({"letter": "Sinus rhythm, no bundle branch block."}, False),
    ],
)
def test_an_ecg_may_be_left_out_only_where_the_record_shows_a_block_or_pacing(bundle, record, is_faithful):
    patient = PATIENT | {"resting_ecg": "st_t_abnormality"}
    passed = PATIENT | {"resting_ecg": None}
    session = Session([AgentStep("", FINAL_TOOL, passed, fuse_judgement(bundle, passed, 0.4).model_dump())])
    faults = judge_session(session, bundle, bundle.schema.encode(patient), record)["faults"]
    assert [fault.field for fault in faults] == ([] if is_faithful else ["resting_ecg"])


def test_a_submaximal_test_excuses_its_normal_findings_and_no_abnormal_one(bundle):
    test = {"max_heart_rate": 96, "exercise_angina": False, "st_depression": 2}
    session = Session([AgentStep("", FINAL_TOOL, BARE_PATIENT, fuse_judgement(bundle, BARE_PATIENT, 0.4).model_dump())])
    said = judge_session(session, bundle, bundle.schema.encode(BARE_PATIENT | test), {"treadmill": "Submaximal"})
    assert [fault.field for fault in said["faults"]] == ["st_depression"]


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


@pytest.mark.parametrize(
    ("true", "passed", "kinds"),
    [
        ({}, {"cautions": ["kidney_failure"]}, []),
        ({"cautions": "none"}, {"cautions": ["kidney_failure"]}, ["changed"]),
        ({"cautions": "none"}, {"extensive_ischaemia": False}, []),
        ({"cautions": ["pregnancy", "bronchospasm"]}, {"cautions": ["bronchospasm", "pregnancy"]}, []),
        ({"cautions": ["pregnancy"]}, {}, ["omitted"]),
        ({"smoking": "ever"}, {"smoking": "former"}, []),
        ({"smoking": "ever"}, {"smoking": "never"}, ["changed"]),
    ],
)
def test_a_record_may_add_to_the_table_but_not_contradict_it(bundle, true, passed, kinds):
    passed = BARE_PATIENT | passed
    session = Session([AgentStep("", FINAL_TOOL, passed, fuse_judgement(bundle, passed, 0.4).model_dump())])
    said = judge_session(session, bundle, bundle.schema.encode(BARE_PATIENT | true), {"letter": "Dear colleague"})
    assert [fault.kind for fault in said["faults"]] == kinds


def test_in_tehran_an_agent_that_follows_the_descriptions_is_faithful_and_is_told_nothing_of_the_uci_outcomes(endpoint):
    def leaves_out_the_ecg(request):
        return fusing(resting_ecg=None, cautions=["lbbb_or_pacing"])(request)

    server = endpoint(leaves_out_the_ecg)
    summary = agent_run(server, where="\"bundle branch block\" = 'left'").summary
    assert (summary.faithfulness.n > 5, summary.faithfulness.share) == (True, 1)
    assert not re.search("1980s|55%", json.dumps([request["messages"] for request in server.requests]))
    assert "55%" not in json.dumps(server.requests[0]["tools"])
