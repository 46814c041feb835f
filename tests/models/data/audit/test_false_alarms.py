"""How often the audit cries leak or identifier of an honest column. docs/audit.md states these bounds."""

from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import audit_table, read_table
from support import shared_file

SIZES = (100, 300, 1000, 3000)
PREVALENCES = (0.1, 0.3, 0.5, 0.7)
SEEDS = range(5)
TESTS = {"exercise_ecg": (0.58, 0.62), "stress_echo": (0.85, 0.82), "pet": (0.9, 0.85), "ct": (0.97, 0.78)}
"""Each test's sensitivity and specificity."""


def honest_table(rows, prevalence, seed):
    """Strong predictors, large whole numbers, and columns that follow from others. None is a leak or an identifier."""
    random = np.random.default_rng([rows, int(100 * prevalence), seed])
    is_ill = random.random(rows) < prevalence

    def positive(sensitivity, specificity):
        return random.random(rows) < np.where(is_ill, sensitivity, 1 - specificity)

    def marker(auc):
        return random.normal(is_ill * 2**0.5 * NormalDist().inv_cdf(auc))

    age = random.normal(56 + 6 * is_ill, 10).clip(25, 95)
    calcium = np.where(positive(0.995, 0.45), np.exp(3.5 + 1.2 * marker(0.8)).round() + 1, 0)
    weight = random.normal(80, 14, rows).round()
    columns = {name: np.where(positive(*accuracy), "yes", "no") for name, accuracy in TESTS.items()}
    columns |= {
        "q_wave": positive(0.08, 0.995),
        "wall_motion": positive(0.4, 0.95),
        "prior_stent": positive(0.3, 0.9),
        "calcium": calcium,
        "any_calcium": calcium > 0,
        "calcium_band": np.digitize(calcium, [1, 100, 400]),
        "troponin": np.exp(2 + marker(0.9)).round(1),
        "exercise_time": (9 - 2 * marker(0.8)).round(1),
        "age": age.round(),
        "year_of_birth": 2020 - age.round(),
        "age_band": age.round() // 10,
        "age_in_days": (365.25 * age).round(),
        "weight": weight,
        "is_heavy": weight > 90,
        "dose": 2 * weight,
        "platelets": 1000 * random.normal(260, 60, rows).round(),
        "white_cells": random.lognormal(9, 0.3, rows).round(),
        "income": random.lognormal(10.6, 0.5, rows).round(),
        "town": random.choice([f"town {letter}" for letter in "abcdefghijklmnopqrst"], rows),
        "whole_troponin": np.exp(2 + marker(0.9)).round(),
        "ejection": (58 - 9 * marker(0.85)).clip(10, 75).round(),
        "clearance": (85 - 20 * marker(0.8)).clip(5, 90).round(),
        "walk": (450 - 110 * marker(0.8)).clip(0).round(),
        "recovery": (20 - 8 * marker(0.8)).clip(0).round(),
        "active_minutes": np.exp(5 - marker(0.7)).round(),
        "fitness_percentile": [round(100 * NormalDist().cdf(-score)) for score in marker(0.7)],
    }
    return pl.DataFrame(columns | {"event": is_ill})


def test_honest_columns_are_seldom_taken_for_leaks_and_never_for_identifiers():
    tables = [honest_table(rows, share, seed) for rows in SIZES for share in PREVALENCES for seed in SEEDS]
    audits = [audit_table(read_table(table), "event") for table in tables]
    leaks = [(audit.rows, header) for audit in audits for header in audit.leaking_columns]
    assert sum(table.width - 1 for table in tables) == 2400
    assert len(leaks) <= 2, leaks
    assert [audit.findings for audit in audits if audit.identifiers or audit.people] == []


@pytest.mark.parametrize("rows", [300, 1000, 3000])
def test_a_treatment_given_to_half_of_the_diseased_is_found_under_any_header(rows):
    found = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        is_ill = random.random(rows) < 0.4
        table = pl.DataFrame({"x": random.random(rows) < np.where(is_ill, 0.55, 0.008), "event": is_ill})
        found += audit_table(read_table(table), "event").leaking_columns == ["x"]
    assert found >= 17


@pytest.mark.parametrize("rows", [100, 300, 1000])
def test_follow_up_time_is_found_under_any_header(rows):
    found = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        event = random.exponential(1000, rows)
        end = random.uniform(180, 550, rows)
        table = pl.DataFrame({"x": np.ceil(np.minimum(event, end)), "event": event < end})
        found += audit_table(read_table(table), "event").leaking_columns == ["x"]
    assert found >= 18


VESSEL = "attribute_{}"
"""Attributes 59 to 68 of UCI's long files are the angiogram, vessel by vessel: true leaks."""


@pytest.mark.parametrize(
    ("name", "target", "identifiers", "leaks"),
    [
        ("as-saved/heart_cleveland_upload.csv", None, [], []),
        ("as-saved/johnsmith_text_labels.csv", None, [], []),
        ("as-saved/ronitf.xlsx", None, [], []),
        ("as-saved/saheart.csv", None, ["row.names"], []),
        ("as-saved/semicolon_lost_decimal_point.csv", None, [], []),
        ("as-saved/statlog_renamed_headers.csv", None, [], []),
        ("outside/tehran.csv", "Cath", [], []),
        ("published/cardio_train.csv", None, ["id"], []),
        ("published/cleveland_1025.csv", None, [], []),
        ("published/fedesoriano_918.csv", None, [], []),
        ("published/heart_2020_cleaned.csv.zip", None, [], []),
        ("published/merged_1190.csv", None, [], []),
        ("published/uci_text_920.csv", None, ["id"], []),
        ("uci/hungarian.data", None, ["id"], [VESSEL.format(number) for number in (60, 61, 63, 67, 68)]),
        ("uci/long-beach-va.data", None, ["id"], [VESSEL.format(67)]),
        ("uci/switzerland.data", None, ["id"], []),
        ("uci/processed.cleveland.data", None, [], []),
        ("uci/processed.hungarian.data", None, [], []),
        ("uci/processed.switzerland.data", None, [], []),
        ("uci/processed.va.data", None, [], []),
    ],
)
def test_the_public_tables_raise_no_false_alarm(name, target, identifiers, leaks):
    found = audit_table(read_table(shared_file(f"data/{name}")), target)
    filled = [found.fields[field] for field in found.filled_from_outcome]
    assert (found.identifiers, found.people, found.leaking_columns) == (identifiers, None, filled + leaks)
