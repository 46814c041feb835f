"""What a run records of its patients and its model, and what the language model is told of them."""

import json

import numpy as np
import polars as pl
import pytest

from heartfuse.eval import evaluate, rescore
from heartfuse.eval.fitted_fusion import read_fitted_fusion
from heartfuse.models.bundle import calibrate, load_bundle
from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from support import need_module
from support.cohorts import clinic_table
from support.evaluating import as_json, invented_patients

TABLE = pl.DataFrame(invented_patients(150))


def test_every_row_is_tested_or_in_one_step_of_the_flow():
    table = TABLE.with_row_index().with_columns(
        disease=pl.when(pl.col("index") >= 4).then("disease"), said=pl.when(pl.col("index") % 5 > 0).then(0.5)
    )
    evaluation = evaluate(test=table, where="index < 140", subset="final", judgements="said", limit=50)
    manifest = evaluation.run.manifest
    reasons, counts = zip(*((each.reason, each.count) for each in manifest.exclusions), strict=True)
    assert (manifest.table_rows, evaluation.summary.n, sum(counts)) == (150, 50, 100)
    assert counts[:2] == (10, 4)
    assert reasons[2:] == ("were not in the final subset", "had no judgement", "were not drawn for the sample")
    assert "index" not in " ".join([*reasons, *manifest.notes])


def test_patients_keep_their_rows_numbers_under_a_condition():
    tested = evaluate(test=TABLE, where="age >= 60").predictions["patient"]
    assert tested.to_list() == ((TABLE["age"] >= 60).arg_true() + 1).to_list()


@pytest.mark.parametrize("strategy", ["zero-shot", "agent"])
@pytest.mark.parametrize("about", [None, "Adults who were sent for a scan in Leeds."])
@pytest.mark.parametrize("is_calibrated", [False, True])
def test_the_language_model_is_told_no_other_population_and_no_prevalence(bundle, strategy, about, is_calibrated):
    model = bundle.answering_for("angiography")
    if is_calibrated:
        model = calibrate(model, take_in(read_table(TABLE), bundle.schema, purpose="test").cohort)
    planned = evaluate(model=model, test=TABLE, limit=1, about=about, strategy=strategy, llm="a", dry_run=True)
    request = json.dumps(planned.first_request)
    assert (about or "referred for invasive coronary angiography") in request
    assert "55%" not in request
    assert "of whom had" not in request


def test_a_sites_gate_asks_about_those_whom_its_own_cuts_leave_uncertain(bundle):
    model = calibrate(bundle, take_in(read_table(TABLE), bundle.schema, purpose="test").cohort)
    untested = pl.DataFrame(invented_patients(200, seed=3)).drop("exercise_angina", "st_depression", "st_slope")
    cases = evaluate(model=model, test=untested).run.cases
    is_between = (cases.served >= model.cuts.unlikely_below) & (cases.served <= model.cuts.likely_above)
    assert 0 < is_between.sum() < len(cases)
    assert cases.uncertain.tolist() == is_between.tolist()


class TestAPrior:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory):
        need_module("sklearn", "train")
        folder = tmp_path_factory.mktemp("taught")
        clinic_table(70).with_columns(said=pl.col("Age") / 100).write_csv(folder / "clinic.csv")
        curves = {"Age": {"points": [[30, -2], [80, 2]]}, "K": {"points": [[3, -2], [7, 2]]}}
        (folder / "prior.json").write_text(json.dumps({"fields": curves}))
        options = "--target", "event", "--exclude", "said", "--ensemble", "naive_bayes", "-o", folder / "model"
        as_json("train", folder / "clinic.csv", "--prior", folder / "prior.json", *options)
        return folder

    def test_a_taught_bundle_is_taught_again_in_its_folds_beside_its_two_parts(self, folder):
        evaluation = evaluate(model=folder / "model")
        card = load_bundle(folder / "model").card
        on_card = {"ensemble": card.held_out[0], **{name: rival.held_out for name, rival in card.rivals.items()}}
        assert list(on_card) == ["ensemble", "prior", "untaught"]
        for system, figures in on_card.items():
            assert evaluation.summary.systems[system]["auc"].value == pytest.approx(figures.auc, abs=1e-4)
        assert evaluation.run.manifest.training.prior_credit == card.provenance.prior.credit

    def test_a_table_is_taught_in_its_own_fields_which_leave_out_its_ids_and_judgements(self, folder):
        options = {"data": folder / "clinic.csv", "target": "event", "folds": 2, "id": "Patient ID"}
        evaluation = evaluate(**options, prior=folder / "prior.json", judgements="said")
        assert evaluation.run.manifest.cohort_schema.names == load_bundle(folder / "model").schema.names
        assert {"prior", "untaught", "llm", "fused"} <= evaluation.summary.systems.keys()
        assert not np.isnan(evaluation.run.cases.rivals["prior"]).any()

    def test_a_rule_that_was_fitted_with_one_prior_is_not_served_with_another(self, folder, tmp_path):
        options = {"model": folder / "model", "data": folder / "clinic.csv", "judgements": "said", "folds": 2}
        rule = evaluate(**options, out=tmp_path / "own").scored.systems.rule
        served = read_fitted_fusion(tmp_path / "own", load_bundle(folder / "model"))[1]
        assert vars(served) == pytest.approx(vars(rule), abs=1e-4)
        (tmp_path / "other.json").write_text('{"fields": {"Age": {"points": [[30, 1], [80, -1]]}}}')
        evaluate(**options, prior=tmp_path / "other.json", out=tmp_path / "other")
        with pytest.raises(InputError, match="another model"):
            read_fitted_fusion(tmp_path / "other", load_bundle(folder / "model"))

    def test_a_learning_curve_is_stored_with_the_run(self, folder, tmp_path):
        curve = evaluate(model=folder / "model", learning_curve=True, out=tmp_path).run.manifest.learning_curve
        assert {point.system for point in curve.points} == {"taught", "untaught", "prior"}
        assert rescore(tmp_path).run.manifest.learning_curve == curve

    @pytest.mark.parametrize("option", [{"prior": "tehran"}, {"learning_curve": True}])
    def test_an_outside_test_trains_nothing(self, option):
        with pytest.raises(InputError, match="`test=`"):
            evaluate(test="tehran", **option)
