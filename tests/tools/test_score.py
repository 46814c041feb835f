import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.tools import InputError, describe_model, score_patient, score_patients
from support import BARE_PATIENT, PATIENT
from support.patients import patients

LOW_RISK = {"age": 35, "sex": "female", "chest_pain": "non_anginal", "max_heart_rate": 185, "st_depression": 0}
HIGH_RISK = PATIENT | {"chest_pain": "typical_angina", "exercise_angina": True, "st_depression": 3}


def test_a_score_shows_every_member_and_its_population(bundle):
    score = score_patient(bundle, PATIENT)
    assert list(score.members) == ["random_forest", "xgboost", "lightgbm", "catboost", "gradient_boosting", "logistic"]
    assert (score.unknown, score.range_once_known, score.most_worth_finding_out) == ([], None, None)
    assert "55%" in score.population


def test_unlikely_says_that_it_does_not_rule_disease_out(bundle):
    score = score_patient(bundle, LOW_RISK)
    assert score.verdict == "unlikely"
    assert "does not rule disease out" in score.warnings[0]
    assert score_patient(bundle, HIGH_RISK).verdict == "likely"


def test_st_elevation_scores_as_zero_with_a_warning_and_is_never_unlikely(bundle):
    score = score_patient(bundle, LOW_RISK | {"st_depression": -2})
    assert score.probability == score_patient(bundle, LOW_RISK).probability
    assert score.verdict == "uncertain"
    assert "elevation" in score.warnings[0]


def test_a_value_outside_the_training_range_is_flagged(bundle):
    assert score_patient(bundle, PATIENT | {"age": 90}).warnings == [
        "age 90 is outside the training range (28 to 77) and is scored as 77."
    ]


def test_an_exercise_finding_is_worth_more_than_the_resting_ecg(bundle):
    patient = {name: value for name, value in PATIENT.items() if name not in ("resting_ecg", "exercise_angina")}
    score = score_patient(bundle, patient)
    assert score.unknown == ["resting_ecg", "exercise_angina"]
    assert score.most_worth_finding_out == "exercise_angina"


def test_prevalence_rescales_the_odds_and_withholds_the_verdict(bundle):
    plain, rescaled = score_patient(bundle, BARE_PATIENT), score_patient(bundle, BARE_PATIENT, prevalence=0.1)
    odds = plain.probability / (1 - plain.probability) * (1 / 9) / (509 / 411)
    assert rescaled.probability == pytest.approx(odds / (1 + odds), abs=2e-4)
    assert rescaled.verdict is None
    assert rescaled.range_once_known[1] < plain.range_once_known[1]


@pytest.mark.parametrize("prevalence", [0, 1, 10, "10%", True])
def test_a_prevalence_that_is_no_fraction_is_refused(bundle, prevalence):
    with pytest.raises(InputError, match="prevalence must be"):
        score_patient(bundle, PATIENT, prevalence)


@given(batch=st.lists(patients, min_size=1, max_size=5))
def test_a_batch_gives_what_single_calls_give(bundle, batch):
    singles = [score_patient(bundle, patient) for patient in batch]
    results = score_patients(bundle, batch).results
    assert [(r.probability, r.verdict) for r in results] == [(s.probability, s.verdict) for s in singles]


def test_a_bad_patient_gets_an_error_in_its_place(bundle):
    scores = score_patients(bundle, [PATIENT | {"age": 3}, "nobody", HIGH_RISK])
    assert "age must be" in scores.results[0].error
    assert "object" in scores.results[1].error
    assert scores.results[2].verdict == "likely"
    assert "age must be" in score_patients(bundle, [PATIENT | {"age": 3}]).results[0].error


def test_a_batch_past_the_limit_is_refused(bundle):
    with pytest.raises(InputError, match="1 to 200"):
        score_patients(bundle, [PATIENT] * 201)


def test_the_card_shows_that_the_verdicts_keep_their_promises(bundle):
    everyone, *hospitals = describe_model(bundle).verdicts_by_hospital
    assert everyone.diseased_called_unlikely <= 0.05
    assert 0.9 <= everyone.right_when_likely < 0.92
    assert [hospital.site for hospital in hospitals] == ["cleveland", "hungarian", "switzerland", "va"]
