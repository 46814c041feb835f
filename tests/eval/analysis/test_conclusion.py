"""The first sentences, for sites where the truth is known."""

import json
import zlib

import pytest

from heartfuse.eval.analysis import p_value
from heartfuse.models.measures import Difference
from support.endpoint import patient_text, rule_of_thumb, says, turn
from support.evaluating import as_json, heartfuse, write_csv
from support.predictions import patients_of_a_site

CLAIMS = ("beats", "loses to", "differs from", "Fusion beat", "would fit")


@pytest.fixture
def site(tmp_path):
    """Gives the options that test the embedded model on these patients."""
    return lambda patients, setting="angiography": (
        *("--test", write_csv(tmp_path / "site.csv", patients)),
        *("--setting", setting),
    )


def test_a_model_that_fits_is_given_its_figures_and_no_fault(site):
    summary = as_json("eval", *site(patients_of_a_site(500)))
    conclusion = summary["conclusion"]
    assert conclusion.startswith("In the angiography setting, the model predicts")
    assert f"AUC is {summary['systems'][summary['roles']['served']]['auc']['value']:.3f}" in conclusion
    assert "The model beats the guideline by more than chance" in conclusion
    assert not [fault for fault in ("too ", "much worse", "would fit", "calibrate", "CT") if fault in conclusion]


def test_predictions_that_are_too_low_lead_the_terminals_text(site):
    patients = patients_of_a_site(400, true_log_odds=lambda log_odds, _: log_odds + 1.2)
    observed = sum(patient["disease"] for patient in patients) / len(patients)
    first_paragraph = heartfuse("eval", *site(patients)).stdout.split("\n\n")[1]
    assert f"where {observed:.0%} have coronary artery disease: too low" in first_paragraph
    assert "AUC" in first_paragraph
    assert "heartfuse calibrate" in first_paragraph
    assert "the probability that invasive angiography" in first_paragraph
    assert "read from CT" in first_paragraph


@pytest.mark.parametrize(("truth", "asked_for"), [("clinic", "angiography"), ("angiography", "clinic")])
def test_the_setting_that_would_fit_better_is_named(site, truth, asked_for):
    summary = as_json("eval", *site(patients_of_a_site(300, truth), asked_for))
    assert f"The {truth} setting would fit these patients better" in summary["conclusion"]


def test_a_sex_for_which_the_model_is_useless_is_named(site):
    patients = patients_of_a_site(600, true_log_odds=lambda log_odds, patient: log_odds * (patient["sex"] == "male"))
    conclusion = as_json("eval", *site(patients))["conclusion"]
    assert "much worse than the rest: “Sex: female”" in conclusion
    assert "Sex: male" not in conclusion


def test_too_few_cases_are_not_tested_against_the_guideline(site):
    patients = patients_of_a_site(40, true_log_odds=lambda *_: -99)
    patients[0]["disease"] = 1
    assert "cannot be tested against the guideline" in as_json("eval", *site(patients))["conclusion"]


@pytest.mark.parametrize(("one_in", "is_incomplete"), [(4, True), (30, False)])
def test_many_missing_answers_are_said_first_and_nothing_is_claimed(site, endpoint, one_in, is_incomplete):
    def sometimes_mute(request):
        is_mute = zlib.crc32(patient_text(request).encode()) % one_in == 0
        return turn("I would rather not say.") if is_mute else says(rule_of_thumb(request))

    options = *site(patients_of_a_site(120)), "--llm", "a", "--base-url", endpoint(sometimes_mute).url
    result = heartfuse("eval", *options, "--json", "--fail-under", "0.1")
    summary = json.loads(result.stdout)
    assert summary["unanswered"] > 0
    assert summary["conclusion"].startswith("Answers are missing for") == is_incomplete
    assert any(claim in summary["conclusion"] for claim in CLAIMS) != is_incomplete
    assert result.exit_code == (3 if is_incomplete else 0)
    assert heartfuse("eval", *options).stdout.startswith("Answers are missing for") == is_incomplete


@pytest.mark.parametrize(("p", "written"), [(0.0497, "p = 0.0497"), (0.0503, "p = 0.0503"), (0.0712, "p = 0.071")])
def test_a_p_near_the_level_shows_which_side_it_is_on(p, written):
    assert p_value(Difference(value=0.1, p=p)) == written
