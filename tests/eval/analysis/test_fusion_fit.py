import numpy as np
import pytest

from heartfuse.eval.analysis.fusion_fit import Judged, fit_rule
from heartfuse.models.arrays import sigmoid
from heartfuse.models.measures import Predicted, estimate
from heartfuse.models.scoring import FusionRule

COUNT = 6000
SERVED_ALONE = FusionRule(0, 0, 0)
SEEN, JUDGED, FOUND, NOISE, MORE_NOISE = np.random.default_rng(0).normal(0, 1, (5, COUNT))


def outcomes_of(log_odds):
    return (np.random.default_rng(1).random(len(log_odds)) < sigmoid(log_odds)).astype(int)


def fitted(truth, served, llm, from_fields=None, people=None):
    """The rule for patients whose log-odds these are."""
    from_fields = llm if from_fields is None else from_fields
    people = np.arange(len(truth)) if people is None else people
    return fit_rule(Judged(outcomes_of(truth), people, sigmoid(served), sigmoid(llm), sigmoid(from_fields)))


def test_the_weights_and_the_bias_that_made_the_outcomes_are_found():
    rule = fitted(0.7 * SEEN + 0.3 * JUDGED + 0.6 * FOUND, SEEN, JUDGED + FOUND + 1, JUDGED + 1)
    assert (rule.llm_weight, rule.findings_weight) == pytest.approx((0.3, 0.6), abs=0.051)
    assert rule.llm_bias == pytest.approx(1, abs=0.15)


def test_a_good_judgement_earns_no_second_step_without_evidence():
    rule = fitted(0.5 * SEEN + 0.5 * JUDGED, SEEN, JUDGED + NOISE, JUDGED)
    assert (rule.llm_weight, rule.findings_weight, rule.llm_slope) == (0.5, 0, 1)
    assert abs(rule.llm_bias) < 0.1


@pytest.mark.parametrize("boldness", [0.4, 2.5], ids=["cautious", "too sure"])
def test_the_fusion_is_calibrated_however_bold_the_judgements_are(boldness):
    truth = SEEN + 1.5 * JUDGED
    judgements = boldness * (0.8 * SEEN + 1.4 * JUDGED) + 0.5
    rule = fitted(truth, 0.7 * SEEN, judgements)
    fused = Predicted(outcomes_of(truth), rule.fuse(sigmoid(0.7 * SEEN), sigmoid(judgements)))
    assert estimate("calibration_slope", fused).value == pytest.approx(1, abs=0.12)
    assert estimate("observed_over_expected", fused).value == pytest.approx(1, abs=0.03)


def test_fewer_patients_move_the_slope_less_far_from_1():
    slopes = [fitted((SEEN + 2 * JUDGED)[:n], SEEN[:n], (SEEN / 4 + JUDGED / 2)[:n]).llm_slope for n in (60, COUNT)]
    assert 1 < slopes[0] < slopes[1]


def test_real_findings_count_though_the_judgement_of_the_fields_is_noise():
    assert fitted(SEEN + FOUND, SEEN, NOISE + FOUND, NOISE).findings_weight >= 0.9


@pytest.mark.parametrize("served", [SEEN, SEEN - 1.5, 3 * SEEN], ids=["calibrated", "too low", "too sure"])
@pytest.mark.parametrize("llm", [NOISE + 1, np.full(COUNT, 2.0), -JUDGED], ids=["noise", "constant", "contrary"])
def test_a_useless_model_gets_no_credit_for_offsetting_a_miscalibrated_one(served, llm):
    assert fitted(SEEN + JUDGED / 2, served, llm + MORE_NOISE, llm) == SERVED_ALONE


def test_a_model_that_is_never_wrong_gets_the_whole_weight():
    outcomes = (SEEN + NOISE > 0).astype(int)
    assert fit_rule(Judged(outcomes, np.arange(COUNT), sigmoid(SEEN), outcomes * 1.0, outcomes * 1.0)).llm_weight == 1


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_few_patients_are_no_evidence(count):
    assert fitted(9 * JUDGED[:count], SEEN[:count], JUDGED[:count]) == SERVED_ALONE


def test_repeated_rows_of_a_few_people_are_no_evidence():
    people = np.repeat(np.arange(5), 100)
    assert fitted(50 * JUDGED[people], SEEN[people], JUDGED[people], people=people) == SERVED_ALONE
