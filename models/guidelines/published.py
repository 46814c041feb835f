"""The published models and likelihood ratios, as their papers give them. NOTICE has the sources."""

import csv
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints

_DATA = Path(__file__).parent / "data"

Term = Floats | Ints | Bools | float


class LikelihoodRatios(NamedTuple):
    normal: float
    abnormal: float


CT_ANGIOGRAPHY = LikelihoodRatios(normal=0.04, abnormal=4.44)
STRESS_IMAGING = {
    "echo": LikelihoodRatios(normal=0.18, abnormal=4.67),
    "spect": LikelihoodRatios(normal=0.19, abnormal=2.88),
    "pet": LikelihoodRatios(normal=0.12, abnormal=5.87),
    "mri": LikelihoodRatios(normal=0.13, abnormal=4.54),
}
"""Both are against stenosis at angiography (Knuuti, European Heart Journal 2018)."""
ABNORMAL_EXERCISE_ECG = 1.53
"""From the same paper."""
EVEN_ODDS_AFTER_CT_FROM = 0.07
"""The likelihood from which an obstructive CT leads to 50% (COME-CCT; Haase, BMJ 2019)."""
NORMAL_STRESS_AFTER_OBSTRUCTIVE_CT = 0.7
"""This ratio was measured against FFR (Dan-NICAD; Nissen 2018)."""
CLINIC_PREVALENCE = 0.088
"""Among 42,328 patients of clinics in Western Denmark, by CT and then angiography."""


def log_odds(model: str, terms: Mapping[str, Term]) -> Floats:
    """A logistic model of coefficients.csv. `terms` has a number or an array for each of its variables."""
    total = np.zeros(1)
    for variables, coefficient in _coefficients()[model].items():
        product = coefficient
        for variable in variables:
            product = product * terms[variable]
        total = total + product
    return total


def coefficient(model: str, *variables: str) -> float:
    return _coefficients()[model][variables]


def risk_factor_group(count: int) -> int:
    """RF-CL's group: 1 for no or one risk factor, 2 for two or three, 3 for four or five."""
    return count // 2 + 1


def cacs_cl(rf_cl: Floats, calcium: Floats) -> Floats:
    """The probability once a calcium score is known: a straight line in RF-CL for each band of the score."""
    starts, intercepts, slopes = _calcium_bands()
    band = starts.searchsorted(calcium, side="right") - 1
    return intercepts[band] + slopes[band] * rf_cl


def look_up(table: str, symptom: str, age: Floats, male: Floats) -> Floats:
    """The cells of a table in pretest_tables.csv. An age beyond its bands takes the nearest."""
    cells = [row for row in _read("pretest_tables") if (row["table"], row["symptom"]) == (table, symptom)]
    cells.sort(key=lambda row: (row["age_band"], row["sex"]))
    by_band_and_sex = np.array([float(row["pct"]) / 100 for row in cells]).reshape(-1, 2)
    band_starts = np.array([int(row["age_band"][:2]) for row in cells[::2]])
    band = band_starts[1:].searchsorted(age, side="right")
    return by_band_and_sex[band, male.astype(np.intp)]


@cache
def _coefficients() -> dict[str, dict[tuple[str, ...], float]]:
    """Each model's coefficients, by the variables whose product they multiply."""
    models: dict[str, dict[tuple[str, ...], float]] = {}
    for row in _read("coefficients"):
        variables = () if row["term"] == "intercept" else tuple(row["term"].split("*"))
        models.setdefault(row["model"], {})[variables] = float(row["coefficient"])
    return models


@cache
def _calcium_bands() -> Floats:
    columns = ("cacs_from", "intercept", "slope_on_rf_cl_fraction")
    return np.array([[float(row[column]) for row in _read("calcium_bands")] for column in columns])


@cache
def _read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_DATA / f"{name}.csv").read_text(encoding="utf-8").splitlines()))
