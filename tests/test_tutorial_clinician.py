"""The clinician's tutorial says what the product does."""

import re

from heartfuse.tools import fuse_judgement, percent, score_patient
from support import ROOT
from support.evaluating import heartfuse, read_csv

PAGE = (ROOT / "docs" / "tutorial-clinician.md").read_text(encoding="utf-8")
PROSE = " ".join(PAGE.replace("\n>", "\n").split())


def assess_the_example(bundle, **what_if):
    example = bundle.schema.example
    return fuse_judgement(
        bundle,
        example.patient,
        example.judgement,
        llm_probability_from_fields=example.judgement_from_fields,
        other_findings=example.other_findings,
        what_if=what_if,
    )


def test_the_first_patient_has_the_steps_and_the_next_test_that_are_shown(bundle):
    fusion = assess_the_example(bundle)
    assert bundle.schema.example.note in PROSE
    assert re.findall(r"^\| (.+) \| (\d+%) \|", PAGE, re.MULTILINE) == [
        (step.step, percent(step.probability)) for step in fusion.steps
    ]
    test = fusion.next_tests[0]
    without, with_one = (percent(test.probability_if[result]) for result in ("non_obstructive", "obstructive"))
    assert f"is {test.title}, after which he would be at {without} without an obstruction, and at {with_one}" in PROSE


def test_the_what_ifs_do_as_is_said(bundle):
    also_consider = " ".join(assess_the_example(bundle, ct_angiography="non_obstructive").also_consider)
    assert all(word in also_consider for word in ("prevention", "spasm"))
    cautious = assess_the_example(bundle, cautions=["kidney_failure"])
    assert cautious.probability == assess_the_example(bundle).probability
    assert (len(cautious.alerts), cautious.next_tests[0].test) == (1, "stress_imaging")


def test_the_second_patient_has_the_figures_that_are_shown(bundle):
    no_factors = dict.fromkeys(["diabetes", "hypertension", "dyslipidaemia", "smoking", "family_history"], "no")
    treadmill = {"exercise_minutes": 5, "exercise_angina": True, "st_depression": 3, "st_slope": "down"}
    score = score_patient(
        bundle, {"age": 50, "sex": "female", "chest_pain": "atypical_angina"} | no_factors | treadmill
    )
    assert f"probability is only {percent(score.probability)}," in PROSE
    assert f"Duke treadmill score is {score.duke_score:g}," in PROSE
    assert (len(score.alerts), score.next_tests[0].test) == (1, "invasive_angiography")


def test_the_referrals_are_scored_as_shown(tmp_path):
    (tmp_path / "referrals.csv").write_text(re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1])
    heartfuse("score", tmp_path / "referrals.csv", "-o", tmp_path / "scored.csv")
    scored = [
        (row["id"], row["probability"], row["next_test"], row["rank"]) for row in read_csv(tmp_path / "scored.csv")
    ]
    assert re.findall(r"^\| (\w) \| (\S+) \| `(\w+)` \| (\d) \|", PAGE, re.MULTILINE) == scored
