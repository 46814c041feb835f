import os
import re
import shutil

import pytest
from mcp import Client, StdioServerParameters

from heartfuse.eval.blind.case_server import CaseServer
from heartfuse.eval.folds import Selection, Workers, hold_out_patients
from heartfuse.eval.runs.storage import load_run
from heartfuse.models.errors import InputError
from heartfuse.models.scoring import FusionRule
from heartfuse.prompts import Templates
from support import heartfuse_command
from support.endpoint import fields_in
from support.evaluating import FORMAT_1_RUN, as_json, heartfuse, read_csv, write_csv


@pytest.fixture
def sheet(small, tmp_path):
    heartfuse("cases", "export", *small, "--limit", 30, "-o", tmp_path / "cases.csv")
    return read_csv(tmp_path / "cases.csv")


@pytest.fixture
def import_(small, tmp_path):
    def run(rows, limit=30):
        return as_json(
            "cases", "import", write_csv(tmp_path / "a.csv", rows), *small, "--limit", limit, "-o", tmp_path / "r"
        )

    return run


def test_exported_cases_are_blind_and_answers_come_back_to_the_right_patients(sheet, import_, bundle, tmp_path):
    assert list(sheet[0]) == ["case", *bundle.schema.learnt.names, "probability", "reasoning"]
    answers = [row | {"probability": f"{row['age']}%", "reasoning": "By age."} for row in sheet[::-1]]
    answers[0]["probability"] = ""
    summary = import_(answers[:-1])
    assert (summary["n"], summary["failures"]) == (30, 2)
    run = load_run(tmp_path / "r")
    assert run.cases.positions.tolist() != sorted(run.cases.positions)
    for judgement in run.judgements[1:-1]:
        assert judgement.probability == run.cases.patients.rows[judgement.case, 0] / 100


def test_answers_that_cannot_be_matched_or_read_name_their_line(sheet, import_):
    good = [row | {"probability": 0.5} for row in sheet]
    for rows, limit, message in [
        (good, 31, "line 2.*options that the export had"),
        ([*good, good[0]], 30, "line 32.*twice"),
        ([*good[:-1], good[-1] | {"probability": 70}], 30, "line 31.*0.7 or 70%"),
        (sheet, 30, "holds no answer"),
    ]:
        with pytest.raises(InputError, match=message):
            import_(rows, limit)


def test_answers_from_the_fields_and_from_everything_are_fused_in_two_steps(tmp_path):
    options = "--test", "tehran", "--limit", 6
    heartfuse("cases", "export", *options, "-o", tmp_path / "cases.csv")
    numbers = {"Probability from fields": "30%", "Probability": "0,6"}
    answers = write_csv(
        tmp_path / "answers.csv", [{"case": row["case"]} | numbers for row in read_csv(tmp_path / "cases.csv")]
    )
    as_json("cases", "import", answers, *options, "-o", tmp_path / "r")
    for row in read_csv(tmp_path / "r" / "predictions.csv"):
        assert float(row["fused"]) == pytest.approx(FusionRule().fuse(float(row["served"]), 0.6, 0.3), abs=1e-4)


def test_an_export_never_replaces_a_file(sheet, small, tmp_path):
    with pytest.raises(InputError, match="may hold answers"):
        heartfuse("cases", "export", *small, "-o", tmp_path / "cases.csv")


def test_a_client_that_stops_early_gets_a_run_of_its_answers_and_no_further_case(tmp_path):
    held_out = hold_out_patients(Selection(test="tehran", limit=5), Workers())
    server = CaseServer(held_out, Templates(), tmp_path / "r", "me")
    assert server.call("next_case", {"finish": True}).is_error
    for arguments in ({}, {"give_up": True}, {"give_up": True}, {"finish": True}, {}):
        handout = server.call("next_case", arguments).structured_content
    assert (handout["answered"], "last case" in handout["task"]) == (2, True)
    run = load_run(tmp_path / "r")
    assert (len(run.cases), run.manifest.exclusions[-1].count) == (2, 3)
    assert not (tmp_path / "r" / "answers.json").exists()


def test_answers_outlast_a_change_of_prompt_and_are_never_mixed_with_later_ones(tmp_path):
    held_out = hold_out_patients(Selection(test="tehran", limit=5), Workers())
    server = CaseServer(held_out, Templates(), tmp_path / "r", "me")
    for arguments in ({}, {"give_up": True}):
        server.call("next_case", arguments)
    (tmp_path / "edited").mkdir()
    (tmp_path / "edited" / "assess_patient.j2").write_text("Judge: {{ note }}")
    server = CaseServer(held_out, Templates(tmp_path / "edited"), tmp_path / "r", "me")
    assert "prompts have changed" in server.call("next_case", {}).content[0].text
    assert server.call("next_case", {"finish": True}).structured_content["answered"] == 1
    assert load_run(tmp_path / "r").manifest.prompts == Templates().texts()


def test_an_earlier_release_s_answers_are_kept_and_the_refusal_says_how_to_see_them(tmp_path):
    stored = shutil.copytree(FORMAT_1_RUN, tmp_path / "r")
    held_out = hold_out_patients(Selection(test="tehran", limit=5), Workers())
    with pytest.raises(InputError, match=r"48 answers.*heartfuse rescore"):
        CaseServer(held_out, Templates(), stored, "me")
    assert len(load_run(stored).judgements) == 48


@pytest.mark.anyio
async def test_a_desktop_client_answers_blind_cases_across_a_restart(small, tmp_path):
    command, *arguments = heartfuse_command(
        "cases", "serve", *small, "--limit", 3, "-o", tmp_path / "r", "--name", "me"
    )
    server, shown, fused = StdioServerParameters(command=command, args=arguments, env=dict(os.environ)), [], []

    async def answer_one(client):
        task = (await client.call_tool("next_case")).structured_content["task"]
        assert task == (await client.call_tool("next_case")).structured_content["task"]
        patient = fields_in({"messages": [None, {"content": task}]})
        shown.extend((await client.call_tool("find_similar_cases", patient | {"k": 20})).structured_content["cases"])
        assert not (await client.call_tool("describe_model")).structured_content["held_out"]
        assert (await client.call_tool("fuse_judgement", patient | {"llm_probability": 7})).is_error
        fused.append((await client.call_tool("fuse_judgement", patient | {"llm_probability": 0.7})).structured_content)
        assert "final" in (await client.call_tool("fuse_judgement", patient | {"llm_probability": 0.1})).content[0].text

    async with Client(server) as client:
        assert (await client.list_tools()).tools[0].name == "next_case"
        await answer_one(client)
    assert [path.name for path in (tmp_path / "r").iterdir()] == ["answers.json"]
    async with Client(server) as client:
        await answer_one(client)
        await client.call_tool("next_case")
        assert re.search(
            "last case", (await client.call_tool("next_case", {"give_up": True})).structured_content["task"]
        )

    run, predictions = load_run(tmp_path / "r"), read_csv(tmp_path / "r" / "predictions.csv")
    assert [float(row["fused"]) for row in predictions[:2]] == [result["probability"] for result in fused]
    assert [row["llm"] for row in predictions] == ["0.7", "0.7", ""]
    for row in run.cases.patients.rows:
        findings = {name: value for name, value in run.cases.patients.schema.decode(row).items() if value is not None}
        assert not any(findings.items() <= case.items() for case in shown)
    summary = as_json("rescore", tmp_path / "r")
    assert (summary["failures"], summary["faithfulness"]["changed"]) == (1, 0)
    with pytest.raises(InputError, match="kept nowhere else"):
        heartfuse("eval", *small, "-o", tmp_path / "r")
