import math

import numpy as np
import pytest
from hypothesis import given, settings

from heartfuse.tools import explain_features, score_patient
from support import PATIENT
from support.patients import patients, populations


@settings(max_examples=40)
@given(patient=patients, population=populations)
def test_effects_are_sorted_and_add_up_to_the_served_probability(bundle, patient, population):
    explanation = explain_features(bundle, patient, **population)
    effects = [part.effect for part in explanation.contributions]
    assert explanation.probability == score_patient(bundle, patient, **population).probability
    assert explanation.baseline + sum(effects) == pytest.approx(explanation.probability, abs=1e-9)
    assert effects == sorted(effects, key=abs, reverse=True)
    assert {part.field: part.value for part in explanation.contributions} == patient


def test_the_baseline_is_near_the_cohorts_prevalence(bundle):
    assert explain_features(bundle, PATIENT, setting="angiography").baseline == pytest.approx(
        bundle.card.prevalence, abs=0.02
    )


def exact_shapley(model, row):
    """The baseline and each known field's effect, by the definition: over every subset of the known fields."""
    known = np.flatnonzero(~np.isnan(row))
    subsets = np.arange(1 << len(known))
    is_patients = np.zeros((len(subsets), len(row)), bool)
    is_patients[:, known] = subsets[:, None] >> np.arange(len(known)) & 1
    background = np.where(np.isnan(row), np.nan, model.schema.widen(model.reference.background))
    worth = np.mean([model.unrounded(np.where(is_patients, row, other)) for other in background], axis=0)
    sizes = is_patients.sum(axis=1)
    effects = []
    for at in range(len(known)):
        without = subsets[subsets >> at & 1 == 0]
        weights = [1 / (len(known) * math.comb(len(known) - 1, size)) for size in sizes[without].tolist()]
        effects.append((worth[without | 1 << at] - worth[without]) @ weights)
    return worth[0], dict(zip(np.array(model.schema.names)[known].tolist(), effects, strict=True))


@pytest.mark.parametrize("setting", ["clinic", "angiography"])
def test_effects_are_within_a_hundredth_of_the_exact_shapley_values(bundle, setting):
    model, schema = bundle.answering_for(setting), bundle.schema
    rows = schema.widen(bundle.cases.rows[::77])
    rows[::3, schema.names.index("ct_angiography")] = schema.field("ct_angiography").encode("obstructive")
    rows[1::3, schema.names.index("diabetes")] = 1
    for row in rows:
        baseline, effects = exact_shapley(model, row)
        explanation = explain_features(model, schema.decode(row))
        assert {part.field: part.effect for part in explanation.contributions} == pytest.approx(effects, abs=0.01)
        assert explanation.baseline == pytest.approx(baseline, abs=1e-4)
