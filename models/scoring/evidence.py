"""The steps to a probability: a start that suits the setting, then each kind of evidence, added in log-odds.

A new kind of finding is an entry in the embedded schema and a record here.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, logit
from ..guidelines import AT_REST, CONSORTIUM_FACTORS, ON_EXERCISE, Findings, likelihood, published
from ..schema import Role, Setting
from .ensemble import Ensemble

StepKind = Literal[
    "rf_cl", "ensemble", "measurements", "risk_factors", "calcium", "site", "prevalence", "ct", "stress_imaging"
]

_EVIDENCE_SCALE = 0.75
"""At this scale, ST depression moves the odds as it does in a modern clinic cohort. The manual has the figures."""
_TREATED_AS: dict[Role, Role] = {"pressure": "hypertension", "cholesterol": "dyslipidaemia"}


class StepWords(NamedTuple):
    title: str
    source: str


class Evidence(NamedTuple):
    kind: StepKind
    words: StepWords
    log_odds: Callable[[Findings, Ensemble, Floats], Floats]
    """What it adds for each patient, given the log-odds before it. Exactly 0 where none of its fields is known."""
    roles: tuple[Role, ...] = ()
    """Its fields. The start has none, since every patient has a start."""
    words_with_calcium: StepWords | None = None


def ensembles_rows(findings: Findings) -> Floats:
    """The columns that the ensemble takes, with ST elevation as the worst depression."""
    rows = findings.schema.narrow(findings.rows)
    column = findings.schema.column_of.get("st_depression")
    if column is None or not (is_elevated := findings.has_st_elevation).any():
        return rows
    rows = rows.copy(order="K")
    rows[is_elevated, column] = findings.schema.fields[column].limits[1]
    return rows


def _ensemble(findings: Findings, ensemble: Ensemble, before: Floats) -> Floats:
    return _own_log_odds(ensemble, ensembles_rows(findings))


def _measurements(findings: Findings, ensemble: Ensemble, before: Floats) -> Floats:
    """What the measurements would change for the reference patient. A positive exercise ECG always raises the odds.

    With the patient's own age, sex and pain, five more years could lower the probability.
    """
    schema = findings.schema
    rows = ensembles_rows(findings)
    positive = np.flatnonzero(findings.has_ischaemic_st_shift)

    # One run scores the reference patient, every patient, and the positive ones again without their exercise test.
    count = len(rows)
    together = np.full((1 + count + len(positive), rows.shape[1]), np.nan, order="F")
    together[1 : 1 + count] = rows
    for role in AT_REST:
        together[1 + count :, schema.column_of[role]] = findings[role][positive]
    for column, value in schema.reference_values.items():
        together[:, column] = value
    for role, diagnosis in _TREATED_AS.items():
        is_treated = findings[diagnosis] == 1
        treated = 1 + np.flatnonzero(np.concatenate([is_treated, is_treated[positive]]))
        _forget_low_values(together, treated, schema.column_of[role], ensemble)

    log_odds = _own_log_odds(ensemble, together)
    added = _EVIDENCE_SCALE * (log_odds[1:] - log_odds[0])
    with_exercise, at_rest = added[:count], added[count:]
    with_exercise[positive] = np.maximum(with_exercise[positive], at_rest + math.log(published.ABNORMAL_EXERCISE_ECG))
    return with_exercise


def _forget_low_values(rows: Floats, treated: Ints, column: int, ensemble: Ensemble) -> None:
    """Makes a treated value unknown where it is below what an unknown one is taken to be."""
    filler = ensemble.committee.filler
    measured = treated[rows[treated, column] < filler.high[column]]
    if len(measured):
        hidden = rows[measured]
        hidden[:, column] = np.nan
        is_low = rows[measured, column] < filler.fill(hidden)[:, column]
        rows[measured[is_low], column] = np.nan


def _own_log_odds(ensemble: Ensemble, rows: Floats) -> Floats:
    """A run of equal rows is scored once. An explanation is full of them, as it changes one field at a time."""
    bits = np.asarray(rows, float).T.view(np.int64)  # as bits, NaN equals NaN
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (bits[:, 1:] != bits[:, :-1]).any(axis=0)
    if is_new.all():
        return ensemble.log_odds(ensemble.committee.predict(rows))
    distinct = rows.T.compress(is_new, axis=1).T
    return ensemble.log_odds(ensemble.committee.predict(distinct))[is_new.cumsum() - 1]


_UCI = "A model learnt from 920 angiography patients"
BEFORE_IMAGING: dict[Setting | None, tuple[Evidence, ...]] = {
    None: (Evidence("ensemble", StepWords("Clinical findings", "A model learnt from earlier patients"), _ensemble),),
    "clinic": (
        Evidence(
            "rf_cl",
            StepWords("Age, sex, symptoms and risk factors", "RF-CL, the ESC 2024 guideline's model"),
            lambda findings, ensemble, before: logit(likelihood.clinical_likelihood(findings)),
            words_with_calcium=StepWords(
                "Age, sex, symptoms, risk factors and calcium", "CACS-CL, the ESC 2024 guideline's model"
            ),
        ),
        Evidence(
            "measurements",
            StepWords("Measurements, ECG and exercise test", _UCI),
            _measurements,
            (*AT_REST, *ON_EXERCISE),
        ),
    ),
    "angiography": (
        Evidence("ensemble", StepWords("Clinical findings", _UCI), _ensemble),
        Evidence(
            "risk_factors",
            StepWords("Risk factors", "The CAD Consortium's weights"),
            lambda findings, ensemble, before: likelihood.risk_factor_shift(findings),
            CONSORTIUM_FACTORS,
        ),
        Evidence(
            "calcium",
            StepWords("Calcium score", "The CAD Consortium's weight"),
            lambda findings, ensemble, before: likelihood.calcium_shift(findings),
            ("calcium",),
        ),
    ),
}
"""By setting. A bundle of a user's own patients has none."""
IMAGING_EVIDENCE = (
    Evidence(
        "ct",
        StepWords("CT angiography", "Published accuracy: Knuuti 2018, Haase 2019"),
        lambda findings, ensemble, before: likelihood.ct_shift(findings, before),
        ("ct",),
    ),
    Evidence(
        "stress_imaging",
        StepWords("Stress imaging", "Published accuracy: Knuuti 2018, Nissen 2018"),
        lambda findings, ensemble, before: likelihood.stress_shift(findings),
        ("stress_imaging", "extensive_ischaemia"),
    ),
)
"""These come after a site's update and a prevalence, so that their published weights hold anywhere."""
