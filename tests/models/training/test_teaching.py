"""A prior teaches the ensemble, and the patients correct it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.arrays import logit
from heartfuse.models.bundle import load_bundle, save_bundle
from heartfuse.models.measures import auc
from heartfuse.models.prior import read_prior
from heartfuse.models.schema import Cohort, Field, Level, Outcome, Schema
from heartfuse.models.splits import Splitter
from heartfuse.models.training import (
    FoldCache,
    compare_teaching,
    find_recipe,
    fit_bundle,
    fit_folds,
    lessons_of,
    train_bundle,
)
from heartfuse.models.training.taught_member import fit_taught_member
from heartfuse.models.training.teaching import prior_alone
from heartfuse.tools import explain_features, score_patient
from support import need_module
from support.cohorts import quick_recipe

need_module("sklearn", "train")
pytestmark = pytest.mark.usefixtures("in_this_process")

EFFECTS = np.array([0.6, -0.5, 0.5, 0.4, -0.4, 0.4])
NUMBERS = [f"x{column}" for column in range(len(EFFECTS))]
SMOKER, WARD, HIDDEN = range(len(EFFECTS), len(EFFECTS) + 3)
SCHEMA = Schema(
    name="own",
    outcome=Outcome(name="ill", label="Ill", meaning="ill"),
    population="-",
    fields=[
        *(Field(name=name, kind="number") for name in NUMBERS),
        Field(name="smoker", kind="boolean"),
        Field(name="ward", kind="category", levels=[Level(name=name) for name in ("north", "south", "west")]),
        Field(name="hidden", kind="number"),
    ],
)


def invented(patients, seed=0, pattern=0):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(patients, len(EFFECTS)))
    smoker, ward, hidden = (
        random.random(patients) < 0.4,
        random.integers(3, size=patients),
        random.normal(size=patients),
    )
    log_odds = numbers @ EFFECTS + 0.8 * smoker + 0.8 * (ward == 1) + pattern * ((hidden > 0.3) - 0.4) - 1
    rows = np.column_stack([numbers, smoker, ward, hidden])
    return Cohort(SCHEMA, rows, (random.logistic(size=patients) < log_odds).astype(int))


def prior_with(signs=(1,) * 8):
    fields = {
        name: {"points": [[-2, -2 * effect * sign], [0, 0], [2, 2 * effect * sign]]}
        for name, effect, sign in zip(NUMBERS, EFFECTS.tolist(), signs, strict=False)
    }
    fields["smoker"] = {"points": [[0, 0], [1, 0.8 * signs[SMOKER]]]}
    fields["ward"] = {"levels": {"south": 0.8 * signs[WARD]}}
    return read_prior({"author": {"model": "some-model"}, "prevalence": 0.4, "fields": fields})


GOOD = prior_with()
BACKWARDS = prior_with([-1] * 8)


def mean_gain(prior, patients, pattern=0):
    test = invented(2000, seed=99, pattern=pattern)
    gains = []
    for seed in range(3):
        systems = compare_teaching(invented(patients, seed, pattern), test.rows, quick_recipe(prior))
        gains.append(auc(test.outcomes, systems["taught"]) - auc(test.outcomes, systems["untaught"]))
    return np.mean(gains)


def test_a_good_prior_lifts_a_small_cohort():
    assert mean_gain(GOOD, 50) > 0.06


@pytest.mark.parametrize(("prior", "pattern"), [(prior_with([1, -1] * 4), 0), (BACKWARDS, 0), (GOOD, 5)])
def test_two_hundred_patients_correct_a_wrong_or_blind_prior(prior, pattern):
    assert mean_gain(prior, 200, pattern) > -0.015


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_untaught_is_the_model_that_no_prior_would_give(prevalence):
    cohort = replace(invented(60), schema=SCHEMA.model_copy(update={"prevalence": prevalence}))
    rows = invented(50, seed=1).rows
    rows[np.random.default_rng(0).random(rows.shape) < 0.5] = np.nan
    taught = compare_teaching(cohort, rows, quick_recipe(GOOD))
    assert taught["untaught"] == pytest.approx(compare_teaching(cohort, rows, quick_recipe())["untaught"], abs=1e-6)
    assert taught["taught"].mean() == pytest.approx(cohort.prevalence, abs=0.1)


def test_the_prior_alone_is_its_centred_score_and_reads_no_outcome():
    cohort = invented(40)
    rows = np.full((3, len(SCHEMA.fields)), np.nan)
    rows[1:, SMOKER] = [0, 1]
    log_odds = logit(prior_alone(GOOD, replace(cohort, outcomes=1 - cohort.outcomes), rows)) - logit(0.4)
    smokers = cohort.rows[:, SMOKER].mean()
    assert log_odds == pytest.approx([0, -0.8 * smokers, 0.8 * (1 - smokers)])


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(4, 80))
def test_the_taught_member_obeys_the_schema_s_directions_whatever_the_prior_says(seed, patients):
    random = np.random.default_rng(seed)
    risks = random.choice(["rises", "falls"], len(SCHEMA.fields)).tolist()
    fields = [field.model_copy(update={"risk": risk}) for field, risk in zip(SCHEMA.fields, risks, strict=True)]
    cohort = invented(patients, seed)
    prior = prior_with(random.uniform(-8, 8, 8).tolist())
    member = fit_taught_member(prior, SCHEMA.model_copy(update={"fields": fields}), cohort.rows, cohort.outcomes)
    for column, field in enumerate(fields):
        raised = cohort.rows + (np.arange(len(fields)) == column)
        assert (field.direction * (member.predict(raised) - member.predict(cohort.rows)) >= -1e-12).all()


@pytest.mark.parametrize("prior", [GOOD, prior_with([1] * 6 + [-3, -3])])
def test_an_unknown_field_scores_between_its_values_even_if_the_prior_goes_against_the_patients(prior):
    ensemble = fit_bundle(invented(120), quick_recipe(prior)).ensemble
    rows = invented(200, seed=3).rows
    for column, values in [(SMOKER, [0, 1]), (WARD, [0, 1, 2])]:
        is_changed = np.arange(rows.shape[1]) == column
        unknown, *known = (ensemble.predict(np.where(is_changed, value, rows)) for value in [np.nan, *values])
        assert (np.min(known, axis=0) - 1e-6 <= unknown).all()
        assert (unknown <= np.max(known, axis=0) + 1e-6).all()


def test_a_taught_bundle_is_stored_scored_and_explained_like_any_other(tmp_path):
    cohort = invented(80)
    trained = train_bundle(cohort, quick_recipe(GOOD), cache=tmp_path)
    save_bundle(trained, tmp_path / "model")
    bundle = load_bundle(tmp_path / "model")
    assert bundle.card == trained.card
    assert bundle.predict(cohort.rows).tolist() == trained.predict(cohort.rows).tolist()
    assert bundle.ensemble.committee.is_quick
    assert sum(bundle.ensemble.shares.values()) == pytest.approx(1, abs=1e-3)
    assert any(GOOD.credit in limit for limit in bundle.card.limits)

    patient = {"x0": 1.5, "smoker": True, "ward": "south"}
    explanation = explain_features(bundle, patient)
    effects = sum(part.effect for part in explanation.contributions)
    assert explanation.baseline + effects == pytest.approx(score_patient(bundle, patient).probability)

    assert list(bundle.card.rivals) == ["prior", "untaught"]
    for rival in bundle.card.rivals.values():
        assert rival.auc_difference.value == pytest.approx(bundle.card.held_out[0].auc - rival.held_out.auc, abs=2e-4)
        assert 0 <= rival.auc_difference.p <= 1

    def kept(prior):
        return FoldCache(tmp_path, cohort, Splitter("k-fold", 10), "monotone", 0, prior).load_all()

    assert [list(fitted.rivals) for fitted in kept(bundle.card.provenance.prior)] == [["prior", "untaught"]] * 10
    assert kept(None) is kept(BACKWARDS) is None


def test_a_fold_s_three_systems_do_not_depend_on_its_test_patients_outcomes():
    cohort = invented(60)
    fitted = fit_folds(cohort, Splitter("k-fold", 2), quick_recipe(GOOD), 0)[0]
    alone = compare_teaching(cohort.take(fitted.fold.train), cohort.rows[fitted.fold.test], quick_recipe(GOOD))
    for name, probabilities in {**fitted.rivals, "taught": fitted.tested[0]}.items():
        assert probabilities == pytest.approx(alone[name])


def test_five_events_are_enough_also_for_another_recipe():
    cohort = invented(100)
    tiny = cohort.take(np.concatenate([np.flatnonzero(cohort.outcomes)[:5], np.flatnonzero(cohort.outcomes == 0)[:20]]))
    card = train_bundle(tiny, find_recipe("naive_bayes,decision_tree+hard", GOOD)).card
    assert (card.held_out[0].method, card.held_out[0].patients) == ("5-fold", 25)
    assert card.rivals["untaught"].auc_difference.p is None


def test_lessons_say_where_the_patients_went_against_the_prior():
    prior = prior_with([1, -1, 0.2, 4, 1, 1, 1, 1])
    bundle = fit_bundle(invented(1500, pattern=2), quick_recipe(prior))
    changes = {lesson.field.name: lesson.change for lesson in lessons_of(bundle, prior)}
    expected = {"x0": "kept", "x1": "reversed", "x2": "stronger", "x3": "weaker", "hidden": "added"}
    assert {name: changes[name] for name in expected} == expected
