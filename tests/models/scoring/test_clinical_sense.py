"""What the embedded model promises of any patient, in either setting."""

import numpy as np
import pytest
from hypothesis import given, settings

from heartfuse.models.schema import SETTINGS
from heartfuse.tools import score_patient
from support.patients import SCHEMA, patients

BETTER_TO_WORSE = {
    "age": range(18, 111, 2),
    "sex": ["female", "male"],
    "chest_pain": ["non_anginal", "none", "atypical_angina", "typical_angina"],
    "resting_bp": range(50, 301, 10),
    "cholesterol": range(40, 1001, 20),
    "resting_ecg": ["normal", "lv_hypertrophy", "st_t_abnormality"],
    "max_heart_rate": range(250, 39, -5),
    "st_depression": [*np.arange(-0.75, 10, 0.25), -1, -3],
    "st_slope": ["up", "flat", "down"],
    "smoking": ["never", "former", "ever", "current"],
    "calcium_score": [0, 0.5, 1, 10, 99, 100, 400, 1000, 50_000],
    "ct_angiography": ["normal", "non_obstructive", "non_diagnostic", "moderate", "obstructive", "severe", "high_risk"],
    "ffr_ct": [1, 0.8, 0.5],
    "exercise_minutes": [15, 6, 1],
    "cautions": [[], ["kidney_failure"], ["kidney_failure", "pregnancy"]],
    "stress_imaging": [f"{test}_normal" for test in ("pet", "mri", "echo", "spect")]
    + [f"{test}_abnormal" for test in ("spect", "mri", "echo", "pet")],
    **{field.name: [False, True] for field in SCHEMA.fields if field.kind == "boolean"},
}


@pytest.fixture(scope="module", params=SETTINGS)
def model(bundle, request):
    return bundle.answering_for(request.param)


def sweep(model, patient, name):
    rows = np.tile(SCHEMA.encode(patient), (len(BETTER_TO_WORSE[name]), 1))
    rows[:, SCHEMA.names.index(name)] = [SCHEMA.field(name).encode(value) for value in BETTER_TO_WORSE[name]]
    return model.predict(rows)


@pytest.mark.parametrize("prevalence", [None, 0.01])
def test_a_worse_finding_never_lowers_the_risk(model, prevalence):
    model = model.answering_for(prevalence=prevalence)
    random = np.random.default_rng(0)
    values = [[field.encode(value) for value in BETTER_TO_WORSE[field.name]] for field in SCHEMA.fields]
    rows = np.column_stack([random.choice(each, 1000) for each in values]).astype(float)
    rows[(random.random(rows.shape) < 0.4) & [not field.required for field in SCHEMA.fields]] = np.nan
    for column, field in enumerate(SCHEMA.fields):
        is_swept = np.arange(len(SCHEMA.fields)) == column
        scores = [model.predict(np.where(is_swept, value, rows)) for value in values[column]]
        assert (np.diff(scores, axis=0) >= 0).all(), field.name


@settings(max_examples=30)
@given(patient=patients)
def test_an_unknown_field_scores_between_its_possible_values(model, patient):
    score = score_patient(model, patient)
    for name in score.unknown:
        possible = sweep(model, patient, name)
        assert score.range_once_known[0] <= possible.min() <= score.probability
        assert score.probability <= possible.max() <= score.range_once_known[1]


@pytest.mark.parametrize("name", [field.name for field in SCHEMA.learnt.fields if not field.required])
def test_leaving_a_field_out_does_not_shift_the_ensembles_average(bundle, name):
    column = SCHEMA.names.index(name)
    measured = bundle.cases.rows[~np.isnan(bundle.cases.rows[:, column])]
    hidden = np.where(np.arange(measured.shape[1]) == column, np.nan, measured)
    assert abs(bundle.ensemble.predict(hidden).mean() - bundle.ensemble.predict(measured).mean()) < 0.01


def test_typical_angina_is_far_riskier_than_no_pain(model):
    man = {"age": 60, "sex": "male", "chest_pain": "none", "max_heart_rate": 140, "st_depression": 1}
    _, none, _, typical = sweep(model, man, "chest_pain")
    assert typical > none + 0.15


def test_angiography_with_none_of_the_published_models_fields_is_the_ensemble(bundle):
    rows = SCHEMA.widen(bundle.cases.rows)
    np.testing.assert_array_equal(bundle.answering_for("angiography").predict(rows), bundle.ensemble_probability(rows))
