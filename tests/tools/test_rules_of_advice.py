"""What holds for any patient under any guideline, through the tool, the batch and a table."""

import random
import re

import polars as pl
import pytest

from heartfuse.tools import fuse_judgement, score_patient, score_patients, score_table
from support.patients import SCHEMA

NUMBERS = {
    "age": [25, 30, 41, 49, 50, 58, 65, 72, 80, 85],
    "resting_bp": [85, 110, 130, 150, 170, 199, 200],
    "cholesterol": [130, 200, 320],
    "max_heart_rate": [100, 140, 190],
    "st_depression": [-2, -1, -0.5, 0, 0, 0.5, 1, 2, 3, 5],
    "exercise_minutes": [2, 6, 9, 14],
    "calcium_score": [0, 0, 5, 150, 600, 1000, 3000],
    "ffr_ct": [0.6, 0.8, 0.81, 0.95],
}
NO_CT = {"kidney_failure", "contrast_allergy", "fast_irregular_pulse", "decompensated_heart_failure", "pregnancy"}
NO_STRESS = {"severe_aortic_stenosis", "decompensated_heart_failure"}
CITED = {"esc": "ESC 2024", "aha": "AHA/ACC 2021", "nice": "NICE CG95"}


def draw_patient(chance):
    share_known = chance.choice([0.1, 0.3, 0.6])

    def value(field):
        names = [level.name for level in field.levels]
        if field.kind == "list":
            return chance.sample(names, chance.choice([0, 1, 1, 2, 4]))
        return chance.choice(NUMBERS.get(field.name) or names or [False, False, True])

    return {field.name: value(field) for field in SCHEMA.fields if field.required or chance.random() < share_known}


@pytest.fixture(scope="module", params=[("esc", None), ("aha", None), ("nice", None), ("esc", "angiography")], ids=str)
def model(bundle, request):
    guideline, setting = request.param
    return bundle.answering_for(setting, guideline=guideline)


@pytest.fixture(scope="module")
def scored(model):
    chance = random.Random(f"{model.guideline.name} {model.setting}")
    return [(patient, score_patient(model, patient)) for patient in (draw_patient(chance) for _ in range(400))]


def steps_of(result):
    return [each.test for each in result.next_tests]


def is_positive(patient):
    return (
        abs(patient.get("st_depression", 0)) >= 1
        or patient.get("exercise_angina")
        or patient.get("ct_angiography") in ("moderate", "obstructive", "severe", "high_risk")
        or patient.get("stress_imaging", "").endswith("abnormal")
        or patient.get("extensive_ischaemia")
        or patient.get("ffr_ct", 1) <= 0.8
    )


def is_high_risk(patient):
    duke = patient.get("exercise_minutes", 30) - 5 * abs(patient.get("st_depression", 0))
    duke -= 4 * patient.get("exercise_angina", False)
    return patient.get("ct_angiography") == "high_risk" or patient.get("extensive_ischaemia") or duke < -10


def is_covered(patient):
    return 30 <= patient["age"] <= 80 and (patient["chest_pain"] != "none" or patient.get("breathless_on_exertion"))


def test_no_positive_test_is_unlikely_or_deferred(scored):
    positive = [result for patient, result in scored if is_positive(patient)]
    assert len(positive) > 100
    assert not [result for result in positive if result.verdict == "unlikely" or "none" in steps_of(result)]


def test_high_event_risk_is_said_first_and_leads_to_angiography(model, scored):
    for patient, result in scored:
        if is_high_risk(patient):
            assert result.summary.startswith(("High event risk", "ST elevation"))
            assert ("invasive_angiography" in steps_of(result)) == (model.setting == "clinic")


def test_no_test_is_offered_against_a_caution_or_twice(scored):
    for patient, result in scored:
        cautions, tests = set(patient.get("cautions", [])), steps_of(result)
        assert 0 < len(tests) == len(set(tests) - set(patient))
        if cautions & NO_CT or patient.get("calcium_score", 0) >= 1000:
            assert "ct_angiography" not in tests
        if cautions & NO_STRESS or not 90 <= patient.get("resting_bp", 120) < 200:
            assert tests[0] == "specialist_review"
            assert "stress_imaging" not in tests
        results = " ".join(name for each in result.next_tests for name in each.probability_if)
        assert not (cautions & {"mri_unsafe", "kidney_failure"} and "mri" in results)
        assert not (cautions & {"pregnancy", "bronchospasm"} and re.search("spect|pet", results))
        assert not ("pregnancy" in cautions and "calcium_score" in tests)
        assert sum(alert.startswith("Caution") for alert in result.alerts) >= len(cautions)


def test_advice_names_its_test_reason_and_source_and_cites_only_what_covers_the_patient(model, scored):
    others = [title for name, title in CITED.items() if name != model.guideline.name]
    for patient, result in scored:
        for each in result.next_tests:
            assert each.advice.startswith("Testing" if each.test == "none" else each.title)
            assert ", because " in each.advice
            assert f"({each.source})" in each.advice
            assert not any(title in each.advice for title in others)
            if not is_covered(patient) or model.setting == "angiography":
                assert each.source == "heartfuse's own advice"


def test_imaging_that_disagrees_is_said_to(scored):
    for patient, result in scored:
        ct, stress = patient.get("ct_angiography", "non_diagnostic"), patient.get("stress_imaging")
        if ct != "non_diagnostic" and stress and not patient.get("extensive_ischaemia"):
            differ = (ct in ("normal", "non_obstructive")) == stress.endswith("abnormal")
            assert not differ or "The tests disagree" in result.summary


def test_the_alerts_open_the_summary_and_the_warnings(scored):
    for _, result in scored:
        assert next(iter(result.model_dump())) == "summary"
        assert result.summary.startswith(" ".join(result.alerts))
        assert result.warnings[: len(result.alerts)] == result.alerts


def test_the_language_models_word_alone_never_defers_from_over_15_percent(model, scored):
    over_15 = [(patient, result) for patient, result in scored if result.probability > 0.15][:150]
    judged = [patient | {"llm_probability": 0.001, "llm_probability_from_fields": 0.05} for patient, _ in over_15]
    for (_, served), fused in zip(over_15, score_patients(model, judged).results, strict=True):
        assert fused.verdict != "unlikely"
        assert fused.next_test != "none" or steps_of(served) == ["none"]
    for (patient, _), fused in zip(over_15[:15], score_patients(model, judged[:15]).results, strict=True):
        alone = fuse_judgement(model, patient, 0.001, llm_probability_from_fields=0.05)
        assert (fused.probability, fused.next_test) == (alone.probability, steps_of(alone)[0])


def test_the_batch_and_a_table_give_each_patient_the_tools_answer(model, scored):
    patients, results = zip(*scored[:200], strict=True)
    cells = [
        {name: ("; ".join(value) or "none") if name == "cautions" else str(value) for name, value in patient.items()}
        for patient in patients
    ]
    table = score_table(model, pl.DataFrame(cells, schema=dict.fromkeys(SCHEMA.names, pl.String)))
    batch = score_patients(model, patients).results
    for alone, in_batch, in_table in zip(results, batch, table.iter_rows(named=True), strict=True):
        expected = {name: getattr(alone, name) for name in ("probability", "category", "verdict")}
        expected |= {"next_test": steps_of(alone)[0], "ensemble_probability": alone.ensemble_probability}
        assert expected.items() <= in_batch.model_dump().items()
        assert expected.items() <= in_table.items()
        assert in_batch.warnings == alone.warnings[: len(in_batch.warnings)]
        assert all(alert in in_table["warnings"] for alert in alone.alerts)
