import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.tools import InputError, fuse_judgement, score_patient
from support import PATIENT
from support.patients import patients


def odds(probability):
    return probability / (1 - probability)


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_the_fused_odds_are_the_geometric_mean_and_only_the_ensemble_is_rescaled(bundle, prevalence):
    fusion = fuse_judgement(bundle, PATIENT, 0.8, prevalence)
    assert fusion.ensemble_probability == score_patient(bundle, PATIENT, prevalence).probability
    assert odds(fusion.probability) == pytest.approx(math.sqrt(odds(fusion.ensemble_probability) * 4), rel=1e-3)
    assert (fusion.llm_probability, fusion.llm_weight) == (0.8, 0.5)
    assert (fusion.verdict is None) == (prevalence is not None)


@given(patient=patients, certainty=st.sampled_from([0, 1]))
def test_certainty_cannot_reverse_the_ensembles_verdict(bundle, patient, certainty):
    verdicts = {score_patient(bundle, patient).verdict, fuse_judgement(bundle, patient, certainty).verdict}
    assert verdicts != {"likely", "unlikely"}


@given(patient=patients, llm=st.floats(0, 1), prevalence=st.none() | st.floats(0.001, 0.999))
def test_the_fused_probability_lies_between_the_two(bundle, patient, llm, prevalence):
    fusion = fuse_judgement(bundle, patient, llm, prevalence)
    low, high = sorted([llm, fusion.ensemble_probability])
    assert low - 1e-4 <= fusion.probability <= high + 1e-4


def test_a_small_judgement_counts_in_full_where_disease_is_rare(bundle):
    fusion = fuse_judgement(bundle, PATIENT, 0.01, prevalence=0.02)
    assert odds(fusion.probability) == pytest.approx(math.sqrt(odds(fusion.ensemble_probability) / 99), rel=1e-2)


def test_disagreement_is_said_and_agreement_is_not(bundle):
    ensemble = score_patient(bundle, PATIENT).probability
    apart, close = fuse_judgement(bundle, PATIENT, ensemble - 0.4), fuse_judgement(bundle, PATIENT, ensemble - 0.1)
    assert apart.disagree
    assert "disagree" in apart.warnings[-1]
    assert (close.disagree, close.warnings) == (False, [])


@pytest.mark.parametrize("llm", [70, -0.1, math.nan, None, True, "likely"])
def test_a_judgement_that_is_no_probability_is_refused(bundle, llm):
    with pytest.raises(InputError, match=r"llm_probability.*from 0 to 1"):
        fuse_judgement(bundle, PATIENT, llm)
