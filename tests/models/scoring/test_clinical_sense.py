"""What the embedded model promises of any patient."""

import numpy as np
import pytest
from hypothesis import given

from heartfuse.tools import score_patient
from support.patients import SCHEMA, patients

BETTER_TO_WORSE = {
    "age": range(18, 111, 2),
    "sex": ["female", "male"],
    "chest_pain": ["non_anginal", "none", "atypical_angina", "typical_angina"],
    "resting_bp": range(50, 301, 10),
    "cholesterol": range(40, 1001, 20),
    "fasting_glucose_high": [False, True],
    "resting_ecg": ["normal", "lv_hypertrophy", "st_t_abnormality"],
    "max_heart_rate": range(250, 39, -5),
    "exercise_angina": [False, True],
    "st_depression": np.arange(-2, 10, 0.25),
    "st_slope": ["up", "flat", "down"],
}


def sweep(bundle, patient, name):
    rows = np.tile(SCHEMA.encode(patient), (len(BETTER_TO_WORSE[name]), 1))
    rows[:, SCHEMA.names.index(name)] = [SCHEMA.field(name).encode(value) for value in BETTER_TO_WORSE[name]]
    return bundle.predict(rows)


@given(patient=patients)
def test_a_worse_finding_never_lowers_the_risk(bundle, patient):
    for name in SCHEMA.names:
        assert (np.diff(sweep(bundle, patient, name)) >= 0).all(), name


@given(patient=patients)
def test_an_unknown_field_scores_between_its_possible_values(bundle, patient):
    score = score_patient(bundle, patient)
    for name in score.unknown:
        possible = sweep(bundle, patient, name)
        assert score.range_once_known[0] <= possible.min() <= score.probability
        assert score.probability <= possible.max() <= score.range_once_known[1]


@pytest.mark.parametrize("name", [field.name for field in SCHEMA.fields if not field.required])
def test_leaving_a_field_out_does_not_shift_the_average_score(bundle, name):
    column = SCHEMA.names.index(name)
    measured = bundle.cases.rows[~np.isnan(bundle.cases.rows[:, column])]
    hidden = np.where(np.arange(len(SCHEMA.names)) == column, np.nan, measured)
    assert abs(bundle.predict(hidden).mean() - bundle.predict(measured).mean()) < 0.01


def test_typical_angina_is_far_riskier_than_no_pain(bundle):
    man = {"age": 60, "sex": "male", "chest_pain": "none", "max_heart_rate": 140, "st_depression": 1}
    _, none, _, typical = sweep(bundle, man, "chest_pain")
    assert typical > none + 0.15
