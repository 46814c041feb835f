"""The published models against their authors' numbers."""

import csv
from itertools import product

import numpy as np
import pytest

from heartfuse.models.arrays import logit, sigmoid
from heartfuse.models.guidelines import published, rivals
from heartfuse.models.schema import embedded_schema
from heartfuse.tools import score_patient
from support import shared_file

PAIN = {"typical": "typical_angina", "atypical": "atypical_angina", "nonanginal": "non_anginal"}


def risk_factors(count):
    names = ["diabetes", "hypertension", "dyslipidaemia", "smoking", "family_history"]
    return {name: at < count for at, name in enumerate(names)}


def expected_rows():
    with shared_file("guidelines/expected.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_formula(row):
    terms = {name: float(row[name] or 0) for name in ("age", "diabetes", "hypertension", "dyslipidaemia", "smoking")}
    terms |= {symptom: row["symptom"] == symptom for symptom in PAIN}
    terms |= {
        "male": row["sex"] == "male",
        "rf_group": published.risk_factor_group(int(row["n_rf"] or 0)),
        "setting_high": float(row["setting_high"] or 0),
        "ln_cacs_plus_1": np.log1p(float(row["cacs"] or 0)),
    }
    if row["model"] == "cacs_cl":
        return published.cacs_cl(sigmoid(published.log_odds("rf_cl", terms)), np.array([float(row["cacs"])])).item()
    return sigmoid(published.log_odds(row["model"], terms)).item()


def test_every_model_gives_its_expected_numbers():
    for row in expected_rows():
        assert by_formula(row) == pytest.approx(float(row["expected"]), abs=float(row["abs_tol"])), row


def test_the_clinic_serves_the_guidelines_expected_numbers(bundle):
    for row in expected_rows():
        if row["model"] in ("rf_cl", "cacs_cl"):
            patient = {"age": row["age"], "sex": row["sex"], "chest_pain": PAIN[row["symptom"]]}
            patient |= risk_factors(int(row["n_rf"])) | {"calcium_score": row["cacs"]}
            assert score_patient(bundle, patient).probability == round(float(row["expected"]), 4), row


def test_the_clinic_serves_the_formula_in_the_guidelines_ninety_cells(bundle):
    for age, sex, symptom, count in product([35, 45, 55, 65, 75], ["female", "male"], PAIN, [0, 2, 4]):
        male, typical, group = sex == "male", symptom == "typical", count // 2 + 1
        log_odds = -9.526 + 1.6128 * male + 0.0844 * age + 2.7112 * typical - 0.4675 * (symptom == "nonanginal")
        log_odds += group * (1.494 - 0.0131 * age - 0.2799 * typical - 0.2091 * male) - 0.0187 * age * typical
        patient = {"age": age, "sex": sex, "chest_pain": PAIN[symptom]} | risk_factors(count)
        assert score_patient(bundle, patient).probability == pytest.approx(sigmoid(log_odds), abs=1e-4)


def test_with_no_risk_factor_known_the_start_is_close_to_the_model_that_has_none(bundle):
    for age, male, symptom in product([35, 45, 55, 65, 75], [0, 1], PAIN):
        terms = {"age": age, "male": male, "typical": symptom == "typical", "nonanginal": symptom == "nonanginal"}
        patient = {"age": age, "sex": "male" if male else "female", "chest_pain": PAIN[symptom]}
        basic = sigmoid(published.log_odds("winther_basic", terms)).item()
        assert score_patient(bundle, patient).probability == pytest.approx(basic, abs=0.0115)


def test_an_exercise_test_moves_the_odds_as_in_a_modern_clinic(bundle):
    """ExECG-CL (Rasmussen 2024) has 1.94 for ST depression of 1 mm or more, and 0.59 for less."""
    cases = bundle.cases
    depression = cases.rows[:, cases.schema.names.index("st_depression")]
    rows = bundle.schema.widen(cases.rows)
    at_rest = np.where([bool(field.panel) for field in bundle.schema.fields], np.nan, rows)
    evidence = bundle.steps(rows)["measurements"] - bundle.steps(at_rest)["measurements"]
    assert np.exp(evidence[depression >= 1].mean()) == pytest.approx(2.15, abs=0.005)
    assert np.exp(evidence[depression < 1].mean()) == pytest.approx(0.64, abs=0.005)


@pytest.mark.parametrize(
    ("patient", "esc_2019", "diamond_forrester"),
    [
        ({"age": 55, "sex": "male", "chest_pain": "typical_angina"}, 0.32, 0.92),
        ({"age": 28, "sex": "female", "chest_pain": "non_anginal"}, 0.01, 0.008),
        ({"age": 85, "sex": "female", "chest_pain": "atypical_angina"}, 0.19, 0.544),
        ({"age": 60, "sex": "male", "chest_pain": "none", "breathless_on_exertion": True}, 0.27, 0.123),
    ],
)
def test_the_tables_are_read_by_age_band_sex_and_symptom(patient, esc_2019, diamond_forrester):
    schema = embedded_schema()
    found = rivals(schema, schema.encode(patient)[None], "clinic")
    assert found["esc_2019"].item() == pytest.approx(esc_2019)
    assert found["diamond_forrester"].item() == pytest.approx(diamond_forrester)


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ({}, 0.72031),
        ({"diabetes": True, "hypertension": True, "dyslipidaemia": False, "smoking": "former"}, 0.81382),
        (
            {"diabetes": True, "hypertension": True, "dyslipidaemia": False, "smoking": "yes", "calcium_score": 150},
            0.80741,
        ),
    ],
)
def test_in_angiography_the_rival_is_the_consortiums_fullest_model(known, expected):
    schema = embedded_schema()
    row = schema.encode({"age": 55, "sex": "male", "chest_pain": "typical_angina"} | known)
    assert logit(rivals(schema, row[None], "angiography")["guideline"]).item() == pytest.approx(
        logit(expected), abs=1e-3
    )
