import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.tools import FusionRule, InputError, explain_features, fuse_judgement, score_patient
from support import PATIENT
from support.patients import patients


def odds(probability):
    return probability / (1 - probability)


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_the_fused_odds_are_the_geometric_mean_and_only_the_score_is_rescaled(bundle, prevalence):
    fusion = fuse_judgement(bundle, PATIENT, 0.8, prevalence)
    assert fusion.served_probability == score_patient(bundle, PATIENT, prevalence).probability
    assert odds(fusion.probability) == pytest.approx(math.sqrt(odds(fusion.served_probability) * 4), rel=1e-3)
    assert (fusion.llm_probability, fusion.llm_weight) == (0.8, 0.5)
    assert (fusion.verdict is None) == (prevalence is not None)


@given(patient=patients, certainty=st.sampled_from([0, 1]))
def test_certainty_cannot_reverse_the_verdict(bundle, patient, certainty):
    verdicts = {score_patient(bundle, patient).verdict, fuse_judgement(bundle, patient, certainty).verdict}
    assert verdicts != {"likely", "unlikely"}


@given(patient=patients, llm=st.floats(0, 1), prevalence=st.none() | st.floats(0.001, 0.999))
def test_the_fused_probability_lies_between_the_two(bundle, patient, llm, prevalence):
    fusion = fuse_judgement(bundle, patient, llm, prevalence)
    low, high = sorted([llm, fusion.served_probability])
    assert low - 1e-4 <= fusion.probability <= high + 1e-4


def test_a_small_judgement_counts_in_full_where_disease_is_rare(bundle):
    fusion = fuse_judgement(bundle, PATIENT, 0.01, prevalence=0.02)
    assert odds(fusion.probability) == pytest.approx(math.sqrt(odds(fusion.served_probability) / 99), rel=1e-2)


def test_disagreement_is_said_and_agreement_is_not(bundle):
    served = score_patient(bundle, PATIENT).probability
    apart, close = fuse_judgement(bundle, PATIENT, served + 0.4), fuse_judgement(bundle, PATIENT, served + 0.1)
    assert apart.disagree
    assert "disagree" in apart.warnings[-1]
    assert (close.disagree, close.warnings) == (False, [])


@pytest.mark.parametrize("llm", [70, -0.1, math.nan, None, True, "likely"])
def test_a_judgement_that_is_no_probability_is_refused(bundle, llm):
    with pytest.raises(InputError, match=r"llm_probability.*from 0 to 1"):
        fuse_judgement(bundle, PATIENT, llm)


def test_a_finding_with_no_field_counts_in_full(bundle):
    served = score_patient(bundle, PATIENT).probability
    fusion = fuse_judgement(bundle, PATIENT, 0.7, llm_probability_from_fields=served)
    assert fusion.probability == pytest.approx(0.7, abs=2e-4)
    assert [step.probability for step in fusion.steps[-3:]] == [served, served, fusion.probability]
    assert fusion.disagree  # through its final number


@pytest.mark.parametrize(("certainty", "change"), [(0, -3), (1, 3)])
def test_the_second_step_is_held_within_three_in_log_odds(bundle, certainty, change):
    pooled = fuse_judgement(bundle, PATIENT, 0.5).probability
    fused = fuse_judgement(bundle, PATIENT, certainty, llm_probability_from_fields=0.5).probability
    assert math.log(odds(fused) / odds(pooled)) == pytest.approx(change, abs=0.01)


def test_a_fitted_rule_weighs_both_steps_and_removes_the_bias(bundle):
    rule = FusionRule(llm_weight=1, findings_weight=0.5, llm_bias=math.log(2))
    fusion = fuse_judgement(bundle, PATIENT, 0.8, llm_probability_from_fields=0.5, rule=rule)
    assert odds(fusion.probability) == pytest.approx(1 / 2 * math.sqrt(4), rel=1e-3)
    assert "measured bias" in fusion.steps[-2].source
    assert fuse_judgement(bundle, PATIENT, 0.8, llm_weight=0).probability == fusion.served_probability


def test_one_call_is_a_whole_assessment_whose_advice_follows_the_fused_probability(bundle):
    fusion = fuse_judgement(bundle, PATIENT, 0.75, llm_probability_from_fields=0.25)
    assert (score_patient(bundle, PATIENT).category, fusion.category) == ("moderate", "high")
    [test] = fusion.next_tests
    assert odds(test.probability_if["pet_normal"]) == pytest.approx(0.12 * odds(fusion.probability), rel=2e-3)
    assert fusion.largest_effects == explain_features(bundle, PATIENT).contributions[:4]


@pytest.mark.parametrize("from_fields", [None, 0.2])
def test_a_what_if_gives_the_probability_that_was_listed_and_quotes_the_judgement_as_given(bundle, from_fields):
    judgement = {"llm_probability": 0.3, "llm_probability_from_fields": from_fields}
    for test in fuse_judgement(bundle, PATIENT, **judgement).next_tests:
        for result, listed in test.probability_if.items():
            tried = fuse_judgement(bundle, PATIENT, **judgement, what_if={test.test: result})
            assert tried.probability == tried.steps[-1].probability == listed
            assert tried.served_probability == score_patient(bundle, PATIENT | {test.test: result}).probability
            assert tried.llm_probability == 0.3
            assert "estimate of 30%, given before" in tried.summary


def test_a_what_if_can_forget_a_field_or_change_the_setting_of_a_score_that_rounds_to_zero(bundle):
    patient = {"age": 30, "sex": "female", "chest_pain": "non_anginal", "calcium_score": 0}
    patient |= {"ct_angiography": "normal", "stress_imaging": "pet_normal"}
    assert score_patient(bundle, patient).probability == 0
    tried = fuse_judgement(bundle, patient, 0.001, what_if={"ct_angiography": None, "setting": "angiography"})
    assert (tried.setting, "ct_angiography" in tried.unknown) == ("angiography", True)
    assert 0 < tried.probability < 0.1


def test_other_findings_stay_one_line_of_text_and_are_limited(bundle):
    fusion = fuse_judgement(bundle, PATIENT, 0.4, other_findings=["", "a\x1b[2J\nbruit"])
    assert fusion.other_findings == ["a [2J bruit"]
    for findings in ([1], ["x" * 201], ["x"] * 13, {"bruit": True}):
        with pytest.raises(InputError, match="other_findings"):
            fuse_judgement(bundle, PATIENT, 0.4, other_findings=findings)
