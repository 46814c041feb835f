"""Outside tests: the Tehran cohort, settings, baselines, and models that are calibrated or have no examples."""

import json
from dataclasses import replace

import pytest
from mcp import Client

from heartfuse.eval import compare, evaluate
from heartfuse.eval.fitted_fusion import read_fitted_fusion
from heartfuse.eval.folds import Selection, Workers, hold_out_patients, make_cases, make_questions
from heartfuse.eval.folds.embedded import TEHRAN_TABLE
from heartfuse.models.bundle import calibrate, load_bundle
from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.scoring import FusionRule
from heartfuse.server.stdio import serve_command
from heartfuse.tools import score_patient
from support import BARE_PATIENT, ROOT, need_module, run_heartfuse, shared_file
from support.endpoint import patient_text
from support.evaluating import as_json, auc_and_brier, figures_in_the_manual, invented_patients, read_csv, write_csv


def figure(summary, system, metric="auc"):
    return summary["systems"][system][metric]["value"]


@pytest.fixture
def table(tmp_path):
    return lambda rows: write_csv(tmp_path / "table.csv", rows)


class TestTehran:
    def test_it_needs_no_key_and_no_training_library(self):
        done = run_heartfuse("eval", "--test", "tehran", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert not imported & {"sklearn", "scipy", "joblib", "xgboost", "pandas", "openai", "mcp"}
        summary = json.loads(done.stdout)
        assert (summary["n"], summary["setting"], summary["failures"]) == (303, "angiography", 0)
        assert len(figures_in_the_manual(2)) == 7
        for system, figures in figures_in_the_manual(2).items():
            assert auc_and_brier(summary, system) == pytest.approx(figures, abs=0.00055), system
        for page in ("own-site.md", "tutorial-researcher.md"):
            headline = summary["conclusion"].partition(". ")[0]
            assert f"> {headline}." in (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert "model-labelled" in summary["notes"][0]
        assert "10.24432/C5Q31T" in summary["notes"][1]

    def test_the_shipped_files_follow_from_the_published_ones(self):
        published = read_table(shared_file("data/outside/tehran.csv")).cells.to_dicts()
        for ours, theirs in zip(read_csv(TEHRAN_TABLE), published, strict=True):
            assert (ours["age"], ours["disease"] == "1") == (theirs["Age"], theirs["Cath"] == "Cad")
            lipids = float(theirs["LDL"]) + float(theirs["HDL"]) + float(theirs["TG"]) / 5
            assert float(ours["cholesterol"]) == pytest.approx(lipids)
        for ours, theirs in [("tehran_judgements.csv", "tehran.csv"), ("uci_judgements.csv", "zero_shot.csv")]:
            assert TEHRAN_TABLE.with_name(ours).read_bytes() == shared_file(f"judgements/{theirs}").read_bytes()

    def test_its_other_findings_are_a_real_models_context(self, endpoint):
        server = endpoint()
        as_json("eval", "--test", "tehran", "--limit", 3, "--llm", "a", "--base-url", server.url)
        assert len(server.requests) == 3
        for text in map(patient_text, server.requests):
            assert "ejection fraction" in text
            assert '"disease"' not in text

    def test_judgements_for_angiography_are_not_fused_in_a_clinic(self):
        summary = as_json("eval", "--test", "tehran", "--setting", "clinic")
        assert "fused" not in summary["systems"]
        assert summary["other_setting"]["brier"]["value"] < figure(summary, "served", "brier")

    def test_it_is_never_trained_on(self):
        with pytest.raises(InputError, match="never trained on"):
            evaluate(data="tehran")

    def test_all_are_kept_on_six_fields(self, table):
        kept = ("age", "sex", "chest_pain", "resting_bp", "fasting_glucose_high", "resting_ecg", "disease")
        assert (
            as_json("eval", "--test", table([{name: row[name] for name in kept} for row in read_csv(TEHRAN_TABLE)]))[
                "n"
            ]
            == 303
        )

    @pytest.mark.anyio
    async def test_the_rule_that_it_tested_is_served_in_its_setting(self, bundle, tmp_path):
        evaluation = evaluate(test="tehran", out=tmp_path / "run")
        rule = evaluation.scored.systems.rule
        assert rule.findings_weight > 0
        arguments = BARE_PATIENT | {"llm_probability": 0.9, "llm_probability_from_fields": 0.6}
        async with Client(serve_command("--run", str(tmp_path / "run"))) as client:
            fusion = (await client.call_tool("fuse_judgement", arguments)).structured_content
        assert fusion["setting"] == "angiography"
        assert fusion["probability"] == pytest.approx(rule.fuse(fusion["served_probability"], 0.9, 0.6), abs=2e-4)
        with pytest.raises(InputError, match="holds only there"):
            read_fitted_fusion(tmp_path / "run", bundle, "clinic")

    def test_a_single_split_of_format_1_serves_the_weight_that_it_tested(self, bundle, tmp_path):
        evaluate(test="tehran", limit=5, out=tmp_path)
        (tmp_path / "summary.json").write_text('{"weight": {"fitted": 0.85, "by_fold": [0.0]}}')
        assert read_fitted_fusion(tmp_path, bundle)[1] == FusionRule(0, 0)


@pytest.mark.parametrize("setting", [None, "angiography"])
def test_a_users_patients_get_the_number_that_the_tool_gives(bundle, table, setting):
    rows = [
        row | {"diabetes": number % 2, "calcium_score": 9 * number} for number, row in enumerate(invented_patients(20))
    ]
    evaluation = evaluate(test=table(rows), setting=setting)
    assert evaluation.summary.setting == (setting or "clinic")
    scores = [
        score_patient(bundle, {name: row[name] for name in row if name != "disease"}, setting=setting) for row in rows
    ]
    assert evaluation.predictions["served"].to_list() == [score.probability for score in scores]
    assert evaluation.predictions["ensemble"].to_list() == [score.ensemble_probability for score in scores]


def test_a_row_that_is_left_out_is_told_of_and_the_rest_keep_their_numbers(table):
    rows = invented_patients(12)
    rows[3]["disease"] = ""
    evaluation = evaluate(test=table(rows))
    assert evaluation.predictions["patient"].to_list() == [1, 2, 3, *range(5, 13)]
    assert any("left out" in note and "line 5" in note for note in evaluation.run.manifest.reading_notes)


def test_rows_without_an_identifier_are_different_people_and_case_does_not_split_one(table):
    rows = [row | {"who": who} for row, who in zip(invented_patients(5), ["a1", "A1", "", "", "b2"], strict=True)]
    people = evaluate(test=table(rows), group="who").run.cases.patients.groups
    assert people[0] == people[1]
    assert len(set(people)) == 4


@pytest.mark.parametrize(("cells", "is_field"), [(["never", "current"], True), (["no", "20 a day"], False)])
def test_smoking_is_still_taken_as_context(endpoint, table, cells, is_field):
    rows = [row | {"smoking": cells[number % 2]} for number, row in enumerate(invented_patients(10))]
    server = endpoint()
    evaluation = evaluate(test=table(rows), context="smoking", llm="a", base_url=server.url)
    assert sum(f'"smoking": "{cells[1]}"' in patient_text(request) for request in server.requests) == 5
    assert any("language model alone" in note for note in evaluation.run.manifest.reading_notes) is not is_field


class TestBaselines:
    @pytest.fixture
    def rows(self):
        risks = ((row, 0.2 + 0.4 * row["exercise_angina"]) for row in invented_patients(60))
        return [row | {"Our score": risk, "guideline": f"{100 * risk:.0f}%"} for row, risk in risks]

    def test_each_has_its_own_name_and_paired_tests_at_the_threshold(self, table, rows, tmp_path):
        options = "--baseline", "our score", "--baseline", "guideline", "--threshold", 0.1, "-o", tmp_path / "run"
        summary = as_json("eval", "--test", table(rows), *options)
        assert summary["systems"]["Our score"] == summary["systems"]["guideline (column)"]
        assert summary["systems"]["Our score"] != summary["systems"]["guideline"]
        assert summary["comparisons"]["served - Our score"]["auc"]["p"] > 0
        assert figure(summary, "Our score", "sensitivity") == 1
        assert as_json("rescore", tmp_path / "run") == summary

    @pytest.mark.parametrize(("cell", "message"), [("", "is blank"), ("35", "percentages"), ("high", "a probability")])
    def test_a_cell_that_is_no_probability_is_refused_with_its_line(self, table, rows, cell, message):
        rows[4]["Our score"] = cell
        with pytest.raises(InputError, match=f"line 6.*{message}"):
            evaluate(test=table(rows), baseline="Our score")


class TestACalibratedModel:
    ROWS = invented_patients(200)

    @pytest.fixture
    def calibrated(self, bundle, table):
        cohort = take_in(read_table(table(self.ROWS)), bundle.schema, purpose="test").cohort
        return lambda **options: calibrate(bundle, cohort, **options)

    @pytest.mark.parametrize("option", ["data", "test"])
    def test_its_own_patients_get_the_held_out_figures_of_its_card(self, calibrated, table, option):
        model = calibrated()
        summary = evaluate(model=model, **{option: table(self.ROWS)}).summary
        assert summary.refits_site
        on_card = model.card.held_out[0]
        brier = summary.systems["served"]["brier"]
        auc = summary.systems["served"]["auc"]
        on_card = (on_card.brier, *on_card.brier_interval, *on_card.auc_interval)
        assert (brier.value, brier.low, brier.high, auc.low, auc.high) == pytest.approx(on_card, abs=1e-4)

    def test_an_update_in_folds_is_not_said_to_lose_the_auc_that_pooling_costs(self, calibrated, table):
        before = evaluate(test=table(self.ROWS))
        after = evaluate(model=calibrated(), data=table(self.ROWS))
        comparison = compare({"before": before, "after": after})
        assert "beats the guideline by more than chance: Brier -" in after.summary.conclusion
        assert "beats “before” by more than chance: Brier -" in comparison.conclusion
        assert "AUC" not in comparison.conclusion
        assert any(note.startswith("after: The site update") for note in comparison.notes)

    @pytest.mark.parametrize(("keeps", "is_own_table"), [(True, False), (True, True), (False, False)])
    def test_an_agent_finds_no_case_but_the_sites_and_never_a_tested_one(self, calibrated, table, keeps, is_own_table):
        model = calibrated(keep_patients=keeps)
        tested = table(self.ROWS if is_own_table else invented_patients(30, seed=5))
        held_out = hold_out_patients(Selection(model=model, test=tested), Workers())
        question = make_questions(held_out, make_cases(held_out, held_out.chosen()))[0]
        assert question.load_bundle().cases is (None if is_own_table else model.cases)

    def test_they_are_recognised_in_any_order(self, calibrated, table):
        assert "calibration" in evaluate(model=calibrated(), test=table(self.ROWS[::-1])).summary.split

    @pytest.mark.parametrize(("keeps", "rows"), [(True, ROWS[:5]), (False, ROWS[1:]), (False, ROWS[::2])])
    def test_some_of_them_are_refused(self, calibrated, table, keeps, rows):
        with pytest.raises(InputError, match="was calibrated on"):
            evaluate(model=calibrated(keep_patients=keeps), test=table(rows))

    def test_new_patients_test_it_as_it_is(self, calibrated, table):
        assert evaluate(model=calibrated(), test=table(invented_patients(200, seed=5))).summary.is_outside_test

    def test_it_asks_for_a_table(self, calibrated):
        with pytest.raises(InputError, match="calibrated for a site"):
            evaluate(model=calibrated())


def test_a_training_table_less_one_row_is_recognised_with_no_patient_stored(table):
    need_module("sklearn", "train")
    from heartfuse.models.training import find_recipe, fit_bundle

    rows = invented_patients(80)
    model = fit_bundle(take_in(read_table(table(rows))).cohort, find_recipe("naive_bayes"), keep_patients=False)
    with pytest.raises(InputError, match="was trained on"):
        evaluate(model=model, test=table(rows[1:]))
    assert evaluate(model=model, test=table(invented_patients(80, seed=1))).summary.is_outside_test


def test_a_model_without_examples_is_tested_but_has_none_to_show(small_model, table, endpoint):
    options = {"model": replace(load_bundle(small_model), cases=None), "test": table(invented_patients(30))}
    assert evaluate(**options).summary.n == 30
    with pytest.raises(InputError, match="without examples"):
        evaluate(**options, strategy="few-shot", llm="a", base_url=endpoint().url)


@pytest.mark.parametrize("setting", ["clinic", "angiography"])
def test_solved_examples_from_the_1980s_are_called_another_population_in_a_clinic(table, setting):
    planned = evaluate(test=table(invented_patients(20)), setting=setting, llm="a", strategy="few-shot", dry_run=True)
    assert ("from another population" in str(planned.first_request)) == (setting == "clinic")
