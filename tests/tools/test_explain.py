import warnings

import numpy as np
import pytest
from hypothesis import given, settings

from heartfuse.tools import explain_features, score_patient
from support import PATIENT, need_module
from support.patients import patients


@settings(max_examples=40)
@given(patient=patients)
def test_effects_are_sorted_and_add_up_to_the_served_probability(bundle, patient):
    explanation = explain_features(bundle, patient)
    effects = [part.effect for part in explanation.contributions]
    assert explanation.probability == score_patient(bundle, patient).probability
    assert explanation.baseline + sum(effects) == pytest.approx(explanation.probability, abs=1e-9)
    assert effects == sorted(effects, key=abs, reverse=True)
    assert {part.field: part.value for part in explanation.contributions} == patient


def test_the_baseline_is_near_the_cohorts_prevalence(bundle):
    assert explain_features(bundle, PATIENT).baseline == pytest.approx(bundle.card.prevalence, abs=0.02)


def test_effects_are_within_a_hundredth_of_shaps_exact_explainer(bundle):
    need_module("shap", "dev")
    with warnings.catch_warnings(action="ignore"):
        import shap
    for row in bundle.cases.rows[::77]:
        background = np.where(np.isnan(row), np.nan, bundle.reference.background)
        masker = shap.maskers.Independent(background, max_samples=len(background))
        exact = shap.ExactExplainer(bundle.ensemble.predict, masker)(row[None], silent=True)
        explanation = explain_features(bundle, bundle.schema.decode(row))
        effects = {part.field: part.effect for part in explanation.contributions}
        assert [effects.get(name, 0) for name in bundle.schema.names] == pytest.approx(exact.values[0], abs=0.01)
        assert explanation.baseline == pytest.approx(exact.base_values[0], abs=1e-4)
