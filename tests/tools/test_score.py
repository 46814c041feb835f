import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.tools import InputError, describe_model, explain_features, fuse_judgement, score_patient, score_patients
from support import BARE_PATIENT, PATIENT, need_module
from support.patients import patients, populations

LOW_RISK = {"age": 35, "sex": "female", "chest_pain": "non_anginal", "max_heart_rate": 185, "st_depression": 0}
HISTORY = {"diabetes": False, "hypertension": True, "dyslipidaemia": True, "smoking": "never", "family_history": False}
MAN_OF_55 = {"age": 55, "sex": "male", "chest_pain": "typical_angina"} | HISTORY


def odds(probability):
    return probability / (1 - probability)


def next_tests(bundle, patient, **options):
    return [each.test for each in score_patient(bundle, patient, **options).next_tests]


def test_a_clinic_patient_gets_the_guidelines_probability_by_default(bundle):
    score = score_patient(bundle, MAN_OF_55)
    assert (score.probability, score.setting, score.category, score.verdict) == (
        0.2651,
        "clinic",
        "moderate",
        "uncertain",
    )
    assert score.ensemble_probability == 0.8936
    assert list(score.members) == ["random_forest", "xgboost", "lightgbm", "catboost", "gradient_boosting", "logistic"]
    assert "clinic today" in score.population


def test_angiography_starts_from_the_ensemble_and_adds_the_consortiums_weights(bundle):
    score = score_patient(bundle, MAN_OF_55 | {"calcium_score": 150}, setting="Angiography")
    factors = -0.35 * (0.828 - 0.402) + 0.65 * 0.338 + 0.65 * 0.422 - 0.35 * 0.461
    calcium = 0.42 * (math.log(151) - 3.46)
    assert odds(score.probability) == pytest.approx(odds(0.8936) * math.exp(factors + calcium), rel=3e-3)
    assert [step.step for step in score.steps] == ["Clinical findings", "Risk factors", "Calcium score"]
    assert "55%" in score.population


def test_the_steps_show_each_kind_of_evidence_that_is_known_with_its_source(bundle):
    patient = MAN_OF_55 | {"calcium_score": 100, "resting_bp": 170, "stress_imaging": "pet_abnormal"}
    start, measured, imaged = score_patient(bundle, patient).steps
    assert (start.probability, start.source[:7]) == (0.2761, "CACS-CL")
    assert measured.kind == "measurements"
    assert odds(imaged.probability) == pytest.approx(5.87 * odds(measured.probability), rel=1e-3)


def test_breathlessness_scores_as_atypical_angina_and_is_never_added_to_pain(bundle):
    def score(pain, is_breathless):
        return score_patient(bundle, MAN_OF_55 | {"chest_pain": pain, "breathless_on_exertion": is_breathless})

    assert score("none", True).probability == score("atypical_angina", False).probability
    assert score("atypical_angina", True).probability == score("atypical_angina", False).probability
    assert score("none", True).warnings == []
    assert "guideline does not cover" in score("none", False).warnings[0]


@settings(max_examples=40)
@given(patient=patients, population=populations)
def test_every_tool_gives_one_patient_one_number(bundle, patient, population):
    score = score_patient(bundle, patient, **population)
    [in_batch] = score_patients(bundle, [patient], **population).results
    assert score.steps[-1].probability == score.probability
    assert explain_features(bundle, patient, **population).probability == score.probability
    assert fuse_judgement(bundle, patient, 0.5, **population).served_probability == score.probability
    for name in ("probability", "verdict", "category", "ensemble_probability"):
        assert getattr(in_batch, name) == getattr(score, name)


@given(patient=patients, setting=st.sampled_from(["clinic", "angiography"]))
def test_category_and_verdict_follow_the_guidelines_bands(bundle, patient, setting):
    score = score_patient(bundle, patient, setting=setting)
    bands = {"very_low": 0.05, "low": 0.15, "moderate": 0.5, "high": 0.85, "very_high": 1}
    assert score.category == next(name for name, top in bands.items() if score.probability <= top)
    allowed = {"very_low": ("unlikely", "uncertain"), "very_high": ("likely",)}
    assert score.verdict in allowed.get(score.category, ("uncertain",))


def test_unlikely_says_that_it_does_not_rule_disease_out_and_quotes_no_rate(bundle):
    assert score_patient(bundle, LOW_RISK).warnings == ['"unlikely" does not rule disease out.']


def test_an_age_that_is_not_covered_is_scored_with_a_warning(bundle):
    uncovered = "The estimate does not cover an age outside 30 to 80."
    assert score_patient(bundle, PATIENT | {"age": 80}).warnings == []
    assert score_patient(bundle, PATIENT | {"age": 90}).warnings == [uncovered]
    assert score_patient(bundle, PATIENT | {"age": 90}, setting="angiography").warnings == [
        uncovered,
        "Age of 90 is outside the training range (28 to 77) and is scored as 77.",
    ]


def test_the_next_tests_are_the_guidelines_for_each_category(bundle):
    assert next_tests(bundle, LOW_RISK) == ["none"]
    assert next_tests(bundle, MAN_OF_55 | {"sex": "female"}) == ["calcium_score", "ct_angiography"]
    assert next_tests(bundle, MAN_OF_55) == ["ct_angiography", "stress_imaging"]
    assert next_tests(bundle, MAN_OF_55 | {"calcium_score": 1200}) == ["stress_imaging"]
    assert next_tests(bundle, MAN_OF_55, prevalence=0.7) == ["invasive_angiography"]


@settings(max_examples=60)
@given(patient=patients, population=populations)
def test_a_next_test_is_not_yet_done_and_gives_the_probabilities_that_it_promises(bundle, patient, population):
    tests = score_patient(bundle, patient, **population).next_tests
    assert tests
    for each in tests:
        assert each.test not in patient
        for result, promised in each.probability_if.items():
            assert score_patient(bundle, patient | {each.test: result}, **population).probability == promised


def test_history_is_asked_for_first_and_a_treadmill_never(bundle):
    patient, asked = dict(BARE_PATIENT), []
    answers = HISTORY | PATIENT | {"breathless_on_exertion": False}
    while (name := score_patient(bundle, patient).most_worth_finding_out) in answers:
        asked.append(name)
        patient[name] = answers[name]
    is_history = [name in HISTORY for name in asked]
    assert is_history[0]
    assert is_history == sorted(is_history, reverse=True)
    assert not any(bundle.schema.field(name).panel for name in asked)
    assert name == "ct_angiography"


def test_the_rest_of_an_exercise_test_is_worth_asking_for_if_it_could_change_the_advice(bundle):
    patient = LOW_RISK | HISTORY | {"breathless_on_exertion": False, "st_slope": "up"}
    assert score_patient(bundle, patient).most_worth_finding_out == "exercise_angina"


def test_slight_st_elevation_scores_as_none_with_a_warning_and_is_never_reassuring(bundle):
    score = score_patient(bundle, LOW_RISK | {"st_depression": -0.5})
    assert score.probability == score_patient(bundle, LOW_RISK).probability
    assert (score.verdict, score.next_tests[0].test) == ("uncertain", "ct_angiography")
    assert "elevation" in score.warnings[0]


@pytest.mark.parametrize(("setting", "own_odds"), [("clinic", odds(0.088)), ("angiography", 509 / 411)])
def test_prevalence_rescales_the_settings_odds_and_withholds_the_verdict(bundle, setting, own_odds):
    own = score_patient(bundle, BARE_PATIENT, setting=setting).probability
    rescaled = score_patient(bundle, BARE_PATIENT, prevalence=0.1, setting=setting)
    assert odds(rescaled.probability) == pytest.approx(odds(own) * odds(0.1) / own_odds, rel=1e-3)
    assert (rescaled.verdict, rescaled.setting, rescaled.prevalence) == (None, setting, 0.1)
    assert "rescaled" in rescaled.warnings[0]


@pytest.mark.parametrize("prevalence", [0, 1, 10, "10%", True])
def test_a_prevalence_that_is_no_fraction_is_refused(bundle, prevalence):
    with pytest.raises(InputError, match="prevalence must be"):
        score_patient(bundle, PATIENT, prevalence)


def test_a_setting_or_guideline_that_does_not_exist_is_refused(bundle):
    with pytest.raises(InputError, match="one of esc, aha, nice"):
        score_patient(bundle, PATIENT, guideline="who")
    with pytest.raises(InputError, match="one of clinic, angiography"):
        score_patient(bundle, PATIENT, setting="ward")


def test_the_card_says_what_its_verdicts_were_measured_on(bundle):
    card = describe_model(bundle)
    assert (card.cuts.unlikely_below, card.cuts.likely_above) == (0.0501, 0.85)
    assert (card.gate_cuts.unlikely_below, card.gate_cuts.likely_above) == (0.2989, 0.8832)
    assert [each.site for each in card.verdicts_by_hospital] == ["all", "cleveland", "hungarian", "switzerland", "va"]
    assert any("measured on the UCI patients in the angiography setting" in limit for limit in card.limits)


def test_a_row_of_a_pandas_frame_is_a_patient_and_the_whole_frame_is_sent_to_score_table(bundle):
    need_module("pandas", "dev")
    import pandas as pd

    frame = pd.DataFrame([MAN_OF_55, PATIENT])
    assert score_patient(bundle, frame.iloc[0]) == score_patient(bundle, MAN_OF_55)
    with pytest.raises(InputError, match="use score_table"):
        score_patients(bundle, frame)
