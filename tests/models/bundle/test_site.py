from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.arrays import logit, sigmoid
from heartfuse.models.bundle import (
    calibrate,
    choose_cuts,
    cross_fit_site,
    fit_site,
    load_bundle,
    save_bundle,
    site_folds,
)
from heartfuse.models.errors import InputError
from heartfuse.models.schema import Cohort
from heartfuse.tools import explain_features, find_similar_cases, score_patient
from support import PATIENT, need_module


def site(bundle, patients=900, slope=1.0, intercept=0.0, seed=0):
    """Invented outcomes, whose true log-odds are a straight line in the model's."""
    random = np.random.default_rng(seed)
    rows = bundle.schema.widen(bundle.cases.rows[random.integers(len(bundle.cases), size=patients)])
    chances = sigmoid(slope * logit(bundle.predict(rows)) + intercept)
    return Cohort(bundle.schema, rows, (random.random(patients) < chances).astype(int))


def test_a_site_that_only_has_more_disease_gets_an_intercept_alone(bundle):
    updated = calibrate(bundle, site(bundle, intercept=1.2))
    after, before = updated.card.held_out
    assert (updated.site.slope, updated.site.intercept) == (1, pytest.approx(1.2, abs=0.2))
    assert after.brier < before.brier - 0.02
    assert abs(after.calibration_intercept) < 0.02


def test_a_slope_is_fitted_where_the_data_call_for_one_and_matches_statsmodels(bundle):
    need_module("statsmodels", "dev")
    from statsmodels.discrete.discrete_model import Logit

    cohort = site(bundle, slope=0.5)
    design = np.column_stack([logit(bundle.unrounded(cohort.rows)), np.ones(len(cohort))])
    fitted = calibrate(bundle, cohort).site
    assert [fitted.slope, fitted.intercept] == pytest.approx(
        Logit(cohort.outcomes, design).fit(disp=0).params, abs=1e-5
    )


def test_a_slope_is_seldom_fitted_by_chance(bundle):
    slopes = [fit_site(bundle, site(bundle, 300, intercept=1, seed=seed)).site.slope for seed in range(400)]
    assert slopes.count(1) / len(slopes) == pytest.approx(0.95, abs=0.03)


def test_identical_rows_never_straddle_folds(bundle):
    folds = site_folds(site(bundle, 150).take(np.tile(np.arange(150), 2)))
    assert folds[:150].tolist() == folds[150:].tolist()
    assert len(set(folds)) == 10


def test_the_update_leaves_as_many_expected_as_observed_where_there_is_imaging(bundle):
    cohort = site(bundle, intercept=1.5)
    field = bundle.schema.field("ct_angiography")
    says_ill = (cohort.outcomes == 1) ^ (np.arange(len(cohort)) % 7 == 0)
    scans = np.where(says_ill, field.encode("obstructive"), field.encode("normal"))
    cohort.rows[::2, bundle.schema.names.index(field.name)] = scans[::2]
    assert fit_site(bundle, cohort).unrounded(cohort.rows).mean() == pytest.approx(cohort.prevalence, abs=1e-4)


def test_no_patients_own_outcome_shapes_their_held_out_probability(bundle):
    cohort = replace(site(bundle, 400), groups=np.arange(400) // 2)
    folds = site_folds(cohort)
    assert (folds[::2] == folds[1::2]).all()
    swapped = cohort.outcomes.copy()
    person = next(at for at in range(0, 400, 2) if swapped[at] != swapped[at + 1])
    swapped[[person, person + 1]] = swapped[[person + 1, person]]  # the person stays in the same fold
    is_own = folds == folds[person]
    before, after = cross_fit_site(bundle, cohort), cross_fit_site(bundle, replace(cohort, outcomes=swapped))
    np.testing.assert_array_equal(before[is_own], after[is_own])


def test_a_calibrated_bundle_is_served_like_any_other_and_keeps_no_patient(bundle, tmp_path):
    save_bundle(calibrate(bundle, site(bundle, slope=0.5, intercept=1)), tmp_path / "ours")
    ours = load_bundle(tmp_path / "ours")
    score = score_patient(ours, PATIENT | {"ct_angiography": "obstructive"})
    *_, measured, updated, imaged = (logit(step.probability) for step in score.steps)
    assert updated == pytest.approx(ours.site.slope * measured + ours.site.intercept, abs=2e-3)
    assert imaged > updated
    assert explain_features(ours, PATIENT | {"ct_angiography": "obstructive"}).probability == score.probability
    assert score.ensemble_probability == score_patient(bundle, PATIENT).ensemble_probability
    assert (ours.schema.names, ours.gate_cuts, ours.cases) == (bundle.schema.names, ours.cuts, None)
    assert ours.cuts != bundle.cuts
    assert "900 patients of the one site" in score.population
    with pytest.raises(InputError, match="calibrated for one site"):
        score_patient(ours, PATIENT, setting="angiography")


def test_the_sites_patients_are_the_examples_if_asked(bundle):
    ours = calibrate(bundle, site(bundle), keep_patients=True)
    result = find_similar_cases(ours, ours.cases.schema.decode(ours.cases.rows[0]))
    assert (result.cases[0].distance, result.population) == (0, ours.population)


def test_too_few_outcomes_are_refused_with_the_number_needed(bundle):
    cohort = replace(site(bundle, 100), outcomes=(np.arange(100) < 10).astype(int))
    with pytest.raises(InputError, match=r"10 patients have the outcome.*30 of each.*300 patients"):
        calibrate(bundle, cohort)


def test_an_inverted_outcome_is_refused(bundle):
    cohort = site(bundle)
    with pytest.raises(InputError, match="no better than chance"):
        calibrate(bundle, replace(cohort, outcomes=1 - cohort.outcomes))


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), separation=st.floats(0, 4))
def test_the_cuts_keep_their_promises_in_every_subgroup(bundle, seed, separation):
    random = np.random.default_rng(seed)
    cohort = bundle.cases.take(random.permutation(len(bundle.cases))[:400])
    is_male = cohort.rows[:, cohort.schema.names.index("sex")]
    probabilities = sigmoid(random.normal(separation * (cohort.outcomes - 0.5) + is_male - 1)).round(2)
    cuts = choose_cuts(cohort, probabilities)
    for name, group in cohort.subgroups().items():
        cases = group & (cohort.outcomes == 1)
        if name.startswith("Sex") or cases.sum() >= 20:
            assert (probabilities[cases] < cuts.unlikely_below).mean() <= 0.05, name
    assert cuts.unlikely_below <= 0.5 <= cuts.likely_above
    if 0.5 < cuts.likely_above < 1:
        assert cohort.outcomes[probabilities > cuts.likely_above].mean() >= 0.9
