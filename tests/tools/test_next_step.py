"""Each kind of patient whose next step the probability alone gets wrong."""

from itertools import product

import pytest

from heartfuse.tools import InputError, fuse_judgement, score_patient, score_patients

NO_FACTORS = {"diabetes": False, "hypertension": False, "dyslipidaemia": False, "smoking": "never"}
NO_FACTORS |= {"family_history": False}
MAN = {"age": 55, "sex": "male", "chest_pain": "typical_angina"} | NO_FACTORS
WOMAN = {"age": 50, "sex": "female", "chest_pain": "atypical_angina"} | NO_FACTORS
TREATED_MAN = MAN | {"hypertension": True, "dyslipidaemia": True}
BAD_TREADMILL = {"exercise_angina": True, "st_depression": 3, "st_slope": "down"}
ALL_NORMAL = {"max_heart_rate": 190, "exercise_angina": False, "st_depression": 0, "st_slope": "up"}
ALL_NORMAL |= {"resting_ecg": "normal", "resting_bp": 110, "cholesterol": 150, "fasting_glucose_high": False}
GRID = [
    {"age": age, "sex": sex, "chest_pain": pain} | dict.fromkeys(list(NO_FACTORS)[:count], True)
    for age, sex, pain, count in product(
        [35, 45, 55, 65, 75], ["female", "male"], ["non_anginal", "atypical_angina", "typical_angina"], [0, 2, 4]
    )
]


@pytest.fixture
def score(bundle):
    return lambda patient, **options: score_patient(bundle, patient, **options)


def odds(probability):
    return probability / (1 - probability)


def steps_of(result):
    return [each.test for each in result.next_tests]


def advice_of(result):
    return " ".join(each.advice for each in result.next_tests)


def test_a_strongly_positive_treadmill_without_its_minutes_is_possibly_high_risk(score):
    result = score(WOMAN | BAD_TREADMILL)
    assert result.summary.startswith("Possibly high event risk")
    assert steps_of(result) == ["specialist_review", "ct_angiography"]
    assert (result.verdict, result.duke_score) == ("uncertain", None)
    assert result.most_worth_finding_out == "exercise_minutes"


@pytest.mark.parametrize(
    ("minutes", "duke", "first_test", "alert"),
    [
        (8.5, -10.5, "invasive_angiography", "High event risk"),
        (9, -10, "ct_angiography", "Possibly high"),  # it is high if angina stopped the test
        (13, -6, "ct_angiography", ""),
    ],
)
def test_the_duke_score_decides_the_event_risk_and_not_the_probability(score, minutes, duke, first_test, alert):
    result = score(WOMAN | BAD_TREADMILL | {"exercise_minutes": minutes})
    assert (result.duke_score, steps_of(result)[0]) == (duke, first_test)
    assert "".join(result.alerts).startswith(alert)
    assert bool(result.alerts) == bool(alert)
    assert result.probability == score(WOMAN | BAD_TREADMILL).probability


@pytest.mark.parametrize("calcium", [None, 0])
def test_an_obstructive_ct_is_never_unlikely_and_is_worked_up(score, calcium):
    for patient in GRID:
        result = score(patient | {"ct_angiography": "obstructive", "calcium_score": calcium})
        assert result.verdict != "unlikely"
        assert steps_of(result)[0] in ("stress_imaging", "invasive_angiography")


@pytest.mark.parametrize(("before", "after"), [(0.07, 0.5), (0.5, 0.8162), (0.8, 0.9467)])
def test_an_obstructive_ct_weighs_more_in_a_mild_patient(score, before, after):
    start = score(MAN).probability
    prevalence_odds = odds(0.088) * odds(before) / odds(start)
    prevalence = prevalence_odds / (1 + prevalence_odds)
    for grade in ("moderate", "obstructive", "severe", "high_risk"):
        result = score(MAN | {"ct_angiography": grade}, prevalence=prevalence)
        assert result.probability == pytest.approx(after, abs=3e-4)


@pytest.mark.parametrize(
    "finding", [{"ct_angiography": "high_risk"}, {"stress_imaging": "mri_abnormal", "extensive_ischaemia": True}]
)
def test_high_risk_imaging_leads_to_angiography_at_any_likelihood(score, finding):
    for patient in GRID[::7]:
        result = score(patient | finding)
        assert steps_of(result) == ["invasive_angiography"]
        assert result.next_tests[0].source == "ESC 2024, class I"
        assert result.summary.startswith("High event risk")


@pytest.mark.parametrize("setting", ["clinic", "angiography"])
def test_st_elevation_is_as_bad_as_the_worst_depression_and_needs_urgent_review(score, setting):
    result = score(MAN | {"st_depression": -2}, setting=setting)
    assert result.probability == score(MAN | {"st_depression": 10}, setting=setting).probability
    assert result.summary.startswith("ST elevation on exercise needs urgent review")
    assert "Specialist review is urgent" in result.next_tests[0].advice


@pytest.mark.parametrize("at_rest", [{}, {"resting_ecg": "st_t_abnormality", "cholesterol": 300, "resting_bp": 110}])
@pytest.mark.parametrize("slope", ["flat", "down", None])
def test_a_millimetre_of_depression_raises_the_odds_whatever_the_pulse(score, at_rest, slope):
    treadmill = {"st_depression": 1, "st_slope": slope, "max_heart_rate": 165, "exercise_angina": False}
    before = score(TREATED_MAN | at_rest).probability
    assert odds(score(TREATED_MAN | at_rest | treadmill).probability) >= 1.529 * odds(before)


@pytest.mark.parametrize("guideline", ["esc", "aha"])
def test_normal_measurements_and_a_normal_treadmill_do_not_rule_out_from_moderate(score, guideline):
    patient = MAN | {"age": 49}
    assert score(patient).category == "moderate"
    result = score(patient | ALL_NORMAL, guideline=guideline)
    assert (result.category, result.verdict) == ("very_low", "uncertain")
    assert steps_of(result)[0] == "ct_angiography"
    assert "cannot rule disease out" in advice_of(result)


def test_from_low_a_normal_treadmill_may_defer_with_its_weaker_class_unless_it_cannot_be_read(score):
    patient = MAN | {"age": 42} | ALL_NORMAL
    [advice] = score(patient).next_tests
    assert (advice.test, advice.source) == ("none", "ESC 2024, class IIb")
    assert "none" not in steps_of(score(patient | {"cautions": ["lbbb_or_pacing"]}))


@pytest.mark.parametrize(
    ("diagnosis", "low_value"), [("dyslipidaemia", {"cholesterol": 140}), ("hypertension", {"resting_bp": 105})]
)
def test_a_treated_value_never_lowers_the_probability(score, diagnosis, low_value):
    assert score(MAN | low_value).probability < score(MAN).probability
    treated = MAN | {diagnosis: True}
    assert score(treated | low_value).probability == score(treated).probability


def test_normal_stress_imaging_after_an_obstructive_ct_counts_little_and_is_said_to_disagree(score):
    patient = MAN | {"age": 47, "ct_angiography": "obstructive"}
    assert score(patient).probability == pytest.approx(0.62, abs=0.01)
    result = score(patient | {"stress_imaging": "mri_normal"})
    assert result.probability == pytest.approx(0.53, abs=0.01)
    assert result.summary.startswith("The tests disagree")


@pytest.mark.parametrize(
    ("finding", "reason"),
    [
        ({"cautions": ["fast_irregular_pulse"]}, "fast irregular pulse"),
        ({"cautions": ["kidney_failure"]}, "kidney failure"),
        ({"cautions": ["contrast_allergy"]}, "contrast allergy"),
        ({"calcium_score": 3000}, "calcium score"),
    ],
)
@pytest.mark.parametrize("guideline", ["esc", "aha", "nice"])
def test_where_ct_does_not_suit_another_test_is_given_with_the_reason(score, finding, reason, guideline):
    result = score(MAN | {"age": 50} | finding, guideline=guideline)
    assert steps_of(result) == ["stress_imaging"]
    assert reason in advice_of(result)


@pytest.mark.parametrize(
    ("finding", "named"),
    [
        ({"resting_bp": 220}, "blood pressure"),
        ({"resting_bp": 80}, "blood pressure"),
        ({"cautions": ["severe_aortic_stenosis"]}, "aortic stenosis"),
        ({"cautions": ["decompensated_heart_failure"]}, "heart failure"),
        ({"cautions": ["pregnancy"]}, "pregnancy"),
    ],
)
@pytest.mark.parametrize(
    "patient", [WOMAN | {"age": 35}, WOMAN | {"calcium_score": 900, "chest_pain": "typical_angina"}]
)
def test_a_grave_caution_comes_first(score, patient, finding, named):
    result = score(patient | finding)
    assert named in result.summary.partition(":")[0]
    assert steps_of(result)[0] == "specialist_review"
    assert "none" not in steps_of(result)


def test_typical_angina_after_a_clear_ct_leads_to_function_testing_if_it_lasts(score):
    result = score(MAN | {"ct_angiography": "normal"})
    assert steps_of(result) == ["coronary_function_test"]
    assert "only if symptoms last" in advice_of(result)
    assert "small-vessel disease or spasm" in result.also_consider[0]


def test_plaque_is_named_with_prevention(score):
    result = score(WOMAN | {"calcium_score": 600, "ct_angiography": "non_obstructive"})
    assert steps_of(result) == ["none"]
    assert "plaque, so review prevention" in result.summary
    assert "plaque" in score(WOMAN | {"calcium_score": 20}).also_consider[0]
    assert "plaque" not in score(WOMAN | {"calcium_score": 0, "ct_angiography": "normal"}).summary


def test_no_calcium_is_weak_evidence_in_the_young(score):
    young = score(MAN | {"age": 41, "calcium_score": 0})
    assert "weak evidence in the young" in young.alerts[0]
    assert steps_of(young) == ["ct_angiography"]
    older = score(MAN | {"calcium_score": 0})
    assert (older.alerts, steps_of(older)) == ([], ["none"])
    assert "rests on a calcium score of 0" in older.summary


@pytest.mark.parametrize("outside", [{"chest_pain": "none"}, {"age": 25}, {"age": 85}])
@pytest.mark.parametrize("finding", [{}, {"calcium_score": 500}, {"ct_angiography": "severe"}])
def test_outside_the_guideline_there_is_no_guideline_advice_or_class(score, outside, finding):
    result = score(MAN | outside | finding)
    assert "does not cover" in result.alerts[0]
    assert steps_of(result) in (["none"], ["specialist_review"])
    assert "ESC" not in advice_of(result)


def test_a_prevalence_shifts_the_settings_own_answer(score):
    patient = TREATED_MAN | {"age": 59}
    assert score(patient).probability == pytest.approx(0.30, abs=0.005)
    assert score(patient, prevalence=0.1).probability == pytest.approx(0.33, abs=0.005)
    assert score(patient, prevalence=0.088).probability == score(patient).probability


@pytest.mark.parametrize("finding", [{}, {"ct_angiography": "high_risk"}])
def test_someone_already_chosen_for_angiography_is_not_sent_to_it(score, finding):
    result = score(TREATED_MAN | finding, setting="angiography")
    assert (result.category, steps_of(result)) == ("very_high", ["specialist_review"])


@pytest.mark.parametrize("guideline", ["esc", "aha"])
@pytest.mark.parametrize(("findings", "shown"), [(None, "No reason was given."), (["tender rib"], "tender rib")])
def test_the_language_models_word_alone_defers_nothing_and_is_open_to_question(bundle, guideline, findings, shown):
    judgement = {"llm_probability": 0.02, "llm_probability_from_fields": 0.3, "other_findings": findings}
    result = fuse_judgement(bundle, TREATED_MAN | {"age": 58}, guideline=guideline, **judgement)
    assert (result.category, result.verdict, result.disagree) == ("very_low", "uncertain", True)
    assert steps_of(result)[0] == "ct_angiography"
    assert result.steps[-1].reason == shown
    assert "moved its estimate from 30%" in result.summary
    assert ("tender rib" if findings else "gave no reason") in result.summary


def test_an_optional_number_that_was_filled_with_zero_is_refused(bundle, score):
    with pytest.raises(InputError, match=r"llm_probability_from_fields.*Leave it out"):
        fuse_judgement(bundle, MAN, 0.4, llm_probability_from_fields=0)
    for name in ("ffr_ct", "exercise_minutes"):
        with pytest.raises(InputError, match=f"{name}.*Leave it out"):
            score(MAN | {name: 0})


def test_after_a_test_only_what_could_change_the_advice_is_worth_finding_out(score):
    bare = {"age": 55, "sex": "male", "chest_pain": "typical_angina"}
    assert score(bare | BAD_TREADMILL | {"exercise_minutes": 4}).most_worth_finding_out is None
    assert score(bare | {"ct_angiography": "moderate"}).most_worth_finding_out == "stress_imaging"
    assert score(bare | {"stress_imaging": "echo_abnormal"}).most_worth_finding_out == "extensive_ischaemia"


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ({"ct_angiography": "moderate"}, ["stress_imaging", "ffr_ct"]),
        ({"ct_angiography": "severe"}, ["invasive_angiography", "stress_imaging", "ffr_ct"]),
        ({"ct_angiography": "moderate", "ffr_ct": 0.8}, ["invasive_angiography"]),
        ({"ct_angiography": "moderate", "ffr_ct": 0.81}, ["specialist_review"]),
        ({"ct_angiography": "moderate", "stress_imaging": "pet_abnormal"}, ["invasive_angiography"]),
        ({"ct_angiography": "severe", "stress_imaging": "pet_normal"}, ["invasive_angiography", "specialist_review"]),
        ({"ct_angiography": "non_diagnostic"}, ["stress_imaging"]),
        ({"ct_angiography": "non_diagnostic", "stress_imaging": "echo_abnormal"}, ["invasive_angiography"]),
        ({"ct_angiography": "non_obstructive", "ffr_ct": 0.7}, ["stress_imaging"]),
        ({"ct_angiography": "normal", "stress_imaging": "spect_abnormal"}, ["coronary_function_test"]),
        ({"ct_angiography": "normal", "cautions": ["severe_aortic_stenosis"]}, ["specialist_review"]),
        (BAD_TREADMILL | {"ct_angiography": "moderate"}, ["specialist_review", "stress_imaging", "ffr_ct"]),
        (BAD_TREADMILL | {"ct_angiography": "severe"}, ["invasive_angiography", "stress_imaging", "ffr_ct"]),
        ({"chest_pain": "non_anginal", "cautions": ["fast_irregular_pulse"]}, ["specialist_review"]),
        ({"ffr_ct": 0.7}, ["invasive_angiography"]),
        ({"ffr_ct": 0.9}, ["specialist_review"]),
        ({"stress_imaging": "echo_normal"}, ["none"]),
        ({"stress_imaging": "echo_normal", "st_depression": 1.5}, ["ct_angiography"]),
        ({"stress_imaging": "echo_normal", "extensive_ischaemia": True}, ["invasive_angiography"]),
        ({"stress_imaging": "spect_abnormal", "cautions": ["kidney_failure"]}, ["specialist_review"]),
        ({"cautions": ["fast_irregular_pulse", "bronchospasm"]}, ["specialist_review"]),
        ({"ct_angiography": "high_risk", "cautions": ["kidney_failure"]}, ["invasive_angiography"]),
        ({"ct_angiography": "high_risk", "resting_bp": 220}, ["specialist_review", "invasive_angiography"]),
        ({"ct_angiography": "high_risk", "chest_pain": "none"}, ["invasive_angiography"]),
        (
            BAD_TREADMILL | {"exercise_minutes": 4, "cautions": ["lbbb_or_pacing"]},
            ["specialist_review", "invasive_angiography"],
        ),
    ],
)
def test_tests_and_cautions_together(score, findings, expected):
    assert steps_of(score(MAN | findings)) == expected


def test_ffr_ct_never_changes_the_probability(score):
    patient = MAN | {"ct_angiography": "moderate"}
    assert {score(patient | {"ffr_ct": value}).probability for value in (None, 0.5, 0.95)} == {
        score(patient).probability
    }


def test_a_moderate_narrowing_with_normal_flow_needs_treatment_and_no_further_test(score):
    result = score(MAN | {"ct_angiography": "moderate", "ffr_ct": 0.89})
    assert result.alerts == []
    for words in ("FFR-CT does not change it", "No further test is needed now", "review prevention", "small-vessel"):
        assert words in result.summary


@pytest.mark.parametrize(("guideline", "source"), [("esc", "ESC 2024, class I"), ("nice", "heartfuse's own advice")])
def test_angina_in_the_first_stage_of_exercise_leads_to_angiography_unless_imaging_was_clear(score, guideline, source):
    patient = WOMAN | {"exercise_angina": True, "st_depression": 0, "exercise_minutes": 2}
    first = score(patient, guideline=guideline).next_tests[0]
    assert (first.test, first.source) == ("invasive_angiography", source)
    for milder in ({"exercise_minutes": 5}, {"ct_angiography": "normal"}, {"stress_imaging": "pet_normal"}):
        assert "invasive_angiography" not in steps_of(score(patient | milder, guideline=guideline))


def test_a_normal_treadmill_that_ended_in_its_first_stage_defers_nothing(score):
    patient = MAN | {"age": 42} | ALL_NORMAL
    assert steps_of(score(patient | {"exercise_minutes": 10})) == ["none"]
    short = score(patient | {"exercise_minutes": 2})
    assert (short.verdict, steps_of(short)[0]) == ("uncertain", "calcium_score")


@pytest.mark.parametrize(
    ("finding", "named"),
    [
        ({"st_depression": 1.5}, "abnormal exercise test"),
        ({"calcium_score": 400}, "calcium score of 100 or more"),
        ({"ct_angiography": "severe"}, "70% or more on CT"),
        ({"stress_imaging": "mri_abnormal"}, "abnormal stress imaging"),
    ],
)
@pytest.mark.parametrize(("age", "setting"), [(55, "clinic"), (85, "clinic"), (55, "angiography")])
def test_the_summary_names_a_positive_test_whatever_decides_the_advice(score, finding, named, age, setting):
    assert named in score(MAN | finding | {"age": age}, setting=setting).summary


@pytest.mark.parametrize("cautions", [["kidney_failure"], ["kidney_failure", "severe_aortic_stenosis"]])
def test_a_caution_about_contrast_is_said_of_the_angiography_that_is_already_chosen(score, cautions):
    result = score(MAN | {"cautions": cautions}, setting="angiography")
    assert "must first weigh the kidney failure" in result.summary


def test_the_findings_rank_a_list_before_the_probability(bundle):
    in_order = [
        WOMAN | {"ct_angiography": "high_risk"},
        WOMAN | {"resting_bp": 220},
        WOMAN | {"ct_angiography": "severe"},
        MAN | {"age": 75},
        WOMAN | {"st_depression": 1},
        MAN | {"age": 75, "stress_imaging": "echo_normal"},
    ]
    results = score_patients(bundle, in_order).results
    assert [each.rank for each in results] == [1, 2, 3, 4, 5, 6]
    assert results[2].probability < results[3].probability
    assert results[4].probability < results[5].probability


def test_only_the_safe_kinds_of_stress_imaging_are_offered(score):
    [stress] = score(MAN | {"cautions": ["kidney_failure", "bronchospasm"]}).next_tests
    assert list(stress.probability_if) == ["echo_normal", "echo_abnormal"]
    assert "choose echo." in stress.advice


@pytest.mark.parametrize(
    ("guideline", "patient", "expected"),
    [
        ("aha", WOMAN | {"chest_pain": "typical_angina"}, ["none"]),
        ("aha", MAN | {"age": 64}, ["ct_angiography", "stress_imaging"]),
        ("aha", MAN | {"age": 65}, ["stress_imaging", "ct_angiography"]),
        ("nice", WOMAN | {"age": 45}, ["ct_angiography"]),
        ("nice", MAN | {"chest_pain": "non_anginal"}, ["none"]),
        ("nice", MAN | {"chest_pain": "non_anginal", "resting_ecg": "st_t_abnormality"}, ["ct_angiography"]),
        ("nice", MAN | {"ct_angiography": "moderate"}, ["stress_imaging"]),
        ("nice", MAN | {"chest_pain": "none", "breathless_on_exertion": True}, ["specialist_review"]),
    ],
)
def test_another_guideline_gives_its_own_advice_from_the_same_probability(score, guideline, patient, expected):
    result = score(patient, guideline=guideline)
    assert (steps_of(result), result.guideline) == (expected, guideline)
    assert result.probability == score(patient).probability
    assert "class" not in advice_of(result)


def test_under_nice_a_judgement_does_not_undo_a_review_that_the_served_probability_calls_for(bundle):
    patient = MAN | {"chest_pain": "non_anginal"}
    for judgement in (0.9, 0.1, 0.01):
        result = fuse_judgement(bundle, patient, judgement, 0.8, guideline="nice")
        assert steps_of(result) == ["specialist_review"]
