"""Each statistic, with its interval, beside an independent implementation."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from support import need_module

need_module("statsmodels", "dev")
need_module("sklearn", "train")

from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_confint

from heartfuse.eval.analysis import calibration_curve, roc_curve
from heartfuse.eval.analysis.repeats import intraclass_correlation, same_call
from heartfuse.models.measures import confusion, estimate, estimates, paired_differences
from support.predictions import simulated


@pytest.fixture(params=[(120, 0.5), (400, 0.15), (900, 0.8)], ids=str)
def predicted(request):
    patients, threshold = request.param
    return simulated(patients, patients, threshold)[0]


def is_same(found, value, interval):
    return [found.value, found.low, found.high] == pytest.approx([value, *interval], abs=1e-4)


def test_the_values_equal_scikit_learns(predicted):
    outcomes = predicted.outcomes
    calls = predicted.probabilities >= predicted.threshold
    counts = metrics.confusion_matrix(outcomes, calls)
    ratios = metrics.class_likelihood_ratios(outcomes, calls)
    expected = {
        "accuracy": metrics.accuracy_score(outcomes, calls),
        "precision": metrics.precision_score(outcomes, calls),
        "recall": metrics.recall_score(outcomes, calls),
        "f1": metrics.f1_score(outcomes, calls),
        "auc": metrics.roc_auc_score(outcomes, predicted.probabilities),
        "brier": metrics.brier_score_loss(outcomes, predicted.probabilities),
        "lr_positive": ratios[0],
        "lr_negative": ratios[1],
        "net_benefit": (counts[1, 1] - counts[0, 1] * predicted.threshold / (1 - predicted.threshold)) / len(calls),
    }
    assert {name: estimate(name, predicted).value for name in expected} == pytest.approx(expected, abs=1e-4)
    assert confusion(predicted).tolist() == counts.tolist()
    false, true, thresholds = metrics.roc_curve(outcomes, predicted.probabilities, drop_intermediate=False)
    np.testing.assert_allclose(roc_curve(predicted), [thresholds, false, true])


def test_shares_have_wilsons_interval_and_likelihood_ratios_the_log_methods(predicted):
    (true_negative, false_positive), (false_negative, true_positive) = confusion(predicted)
    found = estimates(predicted)
    shares = {
        "sensitivity": (true_positive, false_negative),
        "specificity": (true_negative, false_positive),
        "ppv": (true_positive, false_positive),
        "npv": (true_negative, false_negative),
        "observed": (true_positive + false_negative, true_negative + false_positive),
    }
    for name, (counted, rest) in shares.items():
        interval = proportion_confint(counted, counted + rest, method="wilson")
        assert is_same(found[name], counted / (counted + rest), interval), name
    positive_first = np.array([[true_positive, false_negative], [false_positive, true_negative]])
    for name, counts in {"lr_positive": positive_first, "lr_negative": positive_first[:, ::-1]}.items():
        assert is_same(found[name], Table2x2(counts).riskratio, Table2x2(counts).riskratio_confint()), name


@pytest.mark.parametrize("rows_a_person", [1, 3])
def test_calibration_equals_statsmodels_regressions_with_robust_errors(predicted, rows_a_person):
    people = np.arange(len(predicted)) // rows_a_person
    found = estimates(replace(predicted, people=people))
    ones = np.ones(len(predicted))
    log_odds = logit(predicted.probabilities)

    def first_coefficient(design, family, offset=None):
        fitted = GLM(predicted.outcomes, design, family, offset).fit(
            cov_type="cluster", cov_kwds={"groups": people, "use_correction": False}
        )
        return np.r_[fitted.params[0], fitted.conf_int()[0]]

    expected = {
        "calibration_slope": first_coefficient(np.c_[log_odds, ones], families.Binomial()),
        "calibration_intercept": first_coefficient(ones, families.Binomial(), log_odds),
        "observed_over_expected": np.exp(first_coefficient(ones, families.Poisson(), np.log(predicted.probabilities))),
    }
    for name, (value, *interval) in expected.items():
        assert is_same(found[name], value, interval), name


def test_the_calibration_curve_is_a_regression_on_scipys_natural_spline(predicted):
    curve = calibration_curve(predicted)
    spline = CubicSpline(curve.knots, np.eye(len(curve.knots)), bc_type="natural")

    def terms(probabilities):
        log_odds = logit(probabilities)
        nearest = log_odds.clip(curve.knots[0], curve.knots[-1])
        return spline(nearest) + spline(nearest, 1) * (log_odds - nearest)[:, None]

    fitted = GLM(predicted.outcomes, terms(predicted.probabilities), families.Binomial()).fit(cov_type="HC0")
    expected = fitted.get_prediction(terms(curve.probabilities))
    assert len(curve.knots) == (3 if len(predicted) < 200 else 4)
    assert curve.observed == pytest.approx(expit(terms(curve.probabilities) @ fitted.params), abs=1e-5)
    assert np.c_[curve.low, curve.high] == pytest.approx(expected.conf_int(), abs=1e-5)


def test_the_paired_tests_agree_with_scipys_bootstrap():
    first, second = simulated(400, 0, threshold=0.3)

    def differences(rows):
        is_ill = first.is_ill[rows]
        ranks = [stats.rankdata(each.probabilities[rows])[is_ill].mean() for each in (first, second)]
        errors = [np.mean((each.probabilities[rows] - is_ill) ** 2) for each in (first, second)]
        benefits = [
            np.mean((each.probabilities[rows] >= 0.3) * np.where(is_ill, 1, -3 / 7)) for each in (first, second)
        ]
        return (ranks[0] - ranks[1]) / (~is_ill).sum(), errors[0] - errors[1], benefits[0] - benefits[1]

    resampled = stats.bootstrap([np.arange(400)], differences, n_resamples=1000, method="basic", rng=0)
    found = paired_differences(first, second)
    for name, error in zip(("auc", "brier", "net_benefit"), resampled.standard_error, strict=True):
        assert (found[name].high - found[name].low) / 2 == pytest.approx(1.96 * error, rel=0.08)


def test_tests_avoided_are_the_net_benefit_over_testing_everyone_in_tests(predicted):
    odds = predicted.threshold / (1 - predicted.threshold)
    prevalence = predicted.outcomes.mean()
    over_everyone = estimate("net_benefit", predicted).value - (prevalence - (1 - prevalence) * odds)
    assert estimate("tests_avoided", predicted).value == pytest.approx(100 * over_everyone / odds)


def test_the_smallest_detectable_difference_is_that_of_statsmodels_power_analysis():
    first, second = simulated(400, 0)
    changes = (first.probabilities - first.outcomes) ** 2 - (second.probabilities - first.outcomes) ** 2
    effect = NormalIndPower().solve_power(nobs1=400, alpha=0.05, power=0.8, ratio=0)
    found = paired_differences(first, second)["brier"]
    assert found.smallest_detectable == pytest.approx(effect * changes.std(), rel=1e-3)


def test_agreement_follows_from_scipys_analysis_of_variance_and_from_counting_pairs():
    generator = np.random.default_rng(0)
    answers = expit(generator.normal(size=50) + generator.normal(size=(4, 50)))
    ratio = stats.f_oneway(*answers.T).statistic
    assert intraclass_correlation(answers) == pytest.approx((ratio - 1) / (ratio + 4 - 1))
    calls = answers >= 0.5
    assert same_call(calls) == pytest.approx(np.mean([one == other for one, other in combinations(calls, 2)]))
