import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.eval import evaluate
from heartfuse.eval.strategies import FINAL_TOOL, AgentStep, Session, judge_session
from heartfuse.tools import fuse_judgement
from support import BARE_PATIENT, PATIENT
from support.endpoint import (
    calls,
    fields_in,
    flagship,
    rule_of_thumb,
    sensible,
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
