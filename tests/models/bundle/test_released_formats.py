"""Bundles that a release wrote, on an invented cohort. Never rebuild them: every later version must open them."""

import json
from dataclasses import replace

import pytest

from heartfuse.models.bundle import save_bundle
from heartfuse.models.bundle.stored_form import FORMAT
from heartfuse.tools import (
    InputError,
    describe_model,
    explain_features,
    find_similar_cases,
    fuse_judgement,
    load_bundle,
    score_patient,
    score_patients,
)
from support import PATIENT, ROOT, need_module

need_module("onnxruntime", "onnx")  # most fixtures have an ONNX member

FIXTURES = ROOT / "tests" / "fixtures"
EXPECTED = {
    f"{path.parent.name}/{name}": answers
    for path in sorted(FIXTURES.glob("bundle_format_*/expected.json"))
    for name, answers in json.loads(path.read_text()).items()
}


def check_answers(bundle, answers):
    for then in answers:
        now = score_patient(bundle, then["patient"])
        assert (now.probability, now.verdict) == (pytest.approx(then["probability"], abs=1e-4), then["verdict"])
        assert now.members == pytest.approx(then["members"], abs=1e-4)
        assert explain_features(bundle, then["patient"]).baseline == pytest.approx(then["baseline"], abs=1e-4)


def test_every_format_has_a_fixture():
    assert {name.partition("/")[0] for name in EXPECTED} == {f"bundle_format_{at}" for at in range(1, FORMAT + 1)}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_bundle_gives_the_answers_that_it_gave_when_written_and_again_once_saved_anew(name, tmp_path):
    bundle = load_bundle(FIXTURES / name)
    check_answers(bundle, EXPECTED[name])
    assert describe_model(bundle).held_out[0].patients
    save_bundle(bundle, tmp_path / "anew")
    check_answers(load_bundle(tmp_path / "anew"), EXPECTED[name])


@pytest.mark.parametrize("name", ["bundle_format_1/vote", "bundle_format_2/vote"])
def test_a_stored_bundle_keeps_its_patients(name):
    bundle = load_bundle(FIXTURES / name)
    assert len(bundle.cases) == 160
    assert find_similar_cases(bundle, bundle.schema.decode(bundle.cases.rows[9])).cases[0].distance == 0


def test_a_bundle_of_a_users_patients_has_no_setting_category_or_advice():
    bundle = load_bundle(FIXTURES / "bundle_format_1/vote")
    patient = EXPECTED["bundle_format_1/vote"][0]["patient"]
    score = score_patient(bundle, patient)
    assert (score.setting, score.category, score.next_tests) == (None, None, [])
    assert score.ensemble_probability == score.steps[0].probability == score.probability
    with pytest.raises(InputError, match="answers for the patients that it was trained on"):
        score_patient(bundle, patient, setting="clinic")
    with pytest.raises(InputError, match="gives no advice"):
        score_patient(bundle, patient, guideline="aha")


@pytest.mark.parametrize("name", ["bundle_format_1/vote", "bundle_format_2/site"])
def test_cuts_that_were_chosen_for_the_served_probability_do_not_judge_a_fused_one(name):
    bundle = load_bundle(FIXTURES / name)
    patient = EXPECTED[name][0]["patient"]
    fusion = fuse_judgement(bundle, patient, 0.9)
    assert fusion.verdict is None
    assert "cuts were chosen" in " ".join(fusion.warnings)
    plain, fused = score_patients(bundle, [patient, patient | {"llm_probability": 0.9}]).results
    assert (plain.verdict, fused.verdict) == (EXPECTED[name][0]["verdict"], None)


def test_a_calibrated_bundle_gains_the_fields_that_were_added_since_and_keeps_its_population():
    bundle = load_bundle(FIXTURES / "bundle_format_2/site")
    then = EXPECTED["bundle_format_2/site"][0]
    score = score_patient(bundle, then["patient"] | {"cautions": ["kidney_failure"]})
    assert (score.probability, score.next_tests[0].test) == (then["probability"], "stress_imaging")
    assert "one site" in score.population


def test_a_bundle_that_lacks_a_field_takes_it_as_unknown(bundle):
    fields = [field for field in bundle.schema.fields if field.role not in ("cautions", "ffr_ct", "stress_imaging")]
    lacking = replace(bundle, schema=bundle.schema.model_copy(update={"fields": tuple(fields)}))
    assert score_patient(lacking, PATIENT).summary == score_patient(bundle, PATIENT).summary
