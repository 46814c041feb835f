from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.eval.analysis import (
    calibration_curve,
    calibration_groups,
    in_parts,
    spread,
)
from heartfuse.models.arrays import logit, sigmoid
from heartfuse.models.measures import METRICS, Predicted, estimate, estimates, paired_differences
from support.predictions import simulated

ANY_PATIENTS = st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1) | st.just(np.nan)), min_size=1, max_size=60)


def test_a_95_percent_interval_holds_the_truth_that_often():
    population = simulated(100_000, 999, threshold=0.4)[0]
    samples = [estimates(simulated(300, seed, threshold=0.4)[0]) for seed in range(400)]
    for name, metric in METRICS.items():
        truth = metric.measure(population).value
        assert 0.92 <= np.mean([found[name].low <= truth <= found[name].high for found in samples]) <= 0.98, name


def test_the_calibration_band_holds_the_true_curve_about_that_often():
    def truth(probabilities):
        return sigmoid(0.6 + 0.8 * logit(probabilities))

    held = []
    for seed in range(200):
        generator = np.random.default_rng(seed)
        probabilities = sigmoid(generator.normal(0, 1.5, 300))
        curve = calibration_curve(Predicted((generator.random(300) < truth(probabilities)).astype(int), probabilities))
        held.append((curve.low <= truth(curve.probabilities)) & (truth(curve.probabilities) <= curve.high))
    assert 0.92 <= np.mean(held) <= 0.98


def test_equal_systems_differ_beyond_chance_one_time_in_twenty():
    tests = [paired_differences(*simulated(300, seed)) for seed in range(600)]
    for metric in tests[0]:
        assert 0.025 <= np.mean([test[metric].is_beyond_chance for test in tests]) <= 0.075


def test_repeating_every_patient_does_not_narrow_an_interval():
    once = simulated(100, 0)[0]
    rows = np.tile(np.arange(100), 3)
    for name, thrice in estimates(replace(once.take(rows), people=rows)).items():
        assert vars(thrice) == pytest.approx(vars(estimate(name, once))), name


def test_two_right_and_two_failed_of_eight_is_two_of_eight():
    predicted = Predicted(np.array([1, 0, 1, 1, 0, 0, 1, 0]), np.array([0.9, 0.1, 0.1, 0.1, 0.9, 0.9, np.nan, np.nan]))
    assert estimate("accuracy", predicted).value == 0.25


def test_too_few_patients_make_no_claim():
    first, second = simulated(15, 0)
    assert all(difference.p is None for difference in paired_differences(first, second).values())
    assert calibration_curve(first) is None


@pytest.mark.parametrize(("cases", "rows_a_person"), [(1, 1), (2, 1), (1, 12)])
def test_a_case_or_two_give_no_figure_that_sets_cases_against_the_rest(cases, rows_a_person):
    people = np.repeat(np.arange(100), rows_a_person)
    found = estimates(Predicted((people < cases).astype(int), 0.9 - (people * 7 + 3) % 100 / 120, people=people))
    assert not [name for name in ("auc", "calibration_slope", "lr_positive", "lr_negative") if found[name].value]
    assert found["brier"].value


@pytest.mark.parametrize("cases", [3, 6, 9])
def test_an_auc_from_a_few_cases_has_an_interval_that_holds_the_truth(cases):
    generator = np.random.default_rng(cases)
    outcomes = (np.arange(200) < cases).astype(int)
    truth = NormalDist().cdf(1.5 / 2**0.5)
    found = [estimate("auc", Predicted(outcomes, sigmoid(generator.normal(1.5 * outcomes)))) for _ in range(300)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.95


def test_a_slope_that_depends_on_where_0_and_1_are_clipped_is_not_given():
    predicted = simulated(1000, 0)[0]
    votes = replace(predicted, probabilities=predicted.probabilities.round(1))
    is_certain_and_wrong = np.abs(votes.probabilities - votes.outcomes) == 1
    assert is_certain_and_wrong.any()
    assert estimate("calibration_slope", votes).value is None
    assert estimate("calibration_slope", votes.take(~is_certain_and_wrong)).value > 0.5
    calls = estimates(replace(predicted, probabilities=predicted.probabilities.round()))
    assert calls["calibration_slope"].value is calls["calibration_intercept"].value is None


def test_every_share_is_rounded_once_for_a_reader_and_once_for_a_file():
    for found in range(206):
        predicted = Predicted(np.ones(205, int), 1.0 * (np.arange(205) < found))
        sensitivity = estimate("sensitivity", predicted)
        assert in_parts(sensitivity, "sensitivity").value == f"{found / 205:.1%}"
        assert sensitivity.model_dump()["value"] == round(found / 205, 4)


def test_a_perfect_test_has_no_finite_positive_ratio_and_no_made_up_interval():
    found = estimates(Predicted(np.repeat([0, 1], 20), np.repeat([0.1, 0.9], 20)))
    assert found["lr_positive"].value is None
    assert found["lr_negative"].model_dump() == {"value": 0, "low": None, "high": None}
    assert found["sensitivity"].low < 0.85


@given(ANY_PATIENTS, st.floats(0.01, 0.99))
def test_any_predictions_give_an_ordered_interval_or_none(patients, threshold):
    predicted = Predicted(*map(np.array, zip(*patients, strict=True)), threshold)
    for found in estimates(predicted).values():
        assert found.low is None or found.low <= found.value <= found.high
    curve = calibration_curve(predicted)
    assert curve is None or ((curve.low <= curve.observed) & (curve.observed <= curve.high)).all()


@given(ANY_PATIENTS)
def test_the_curves_count_every_patient_as_the_metrics_do(patients):
    predicted = Predicted(*map(np.array, zip(*patients, strict=True)))
    assert np.sum(spread(predicted)) == sum(group.patients for group in calibration_groups(predicted)) == len(patients)


def test_a_stored_run_keeps_a_slope_that_came_from_clipping():
    votes = simulated(200, seed=0)[0]
    votes = replace(votes, probabilities=votes.probabilities.round())
    assert estimate("calibration_slope", votes).value is None
    assert 0 < estimate("calibration_slope", replace(votes, withholds_nothing=True)).value < 0.2
