"""The steps to a probability: a start that suits the setting, then each kind of evidence, added in log-odds.

A new kind of finding is an entry in the embedded schema and a record here.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, logit
from ..guidelines import AT_REST, CONSORTIUM_FACTORS, ON_EXERCISE, Findings, likelihood, published
from ..schema import Role, Schema, Setting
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
    distinct, positions = _without_repeats(ensembles_rows(findings))
    return _own_log_odds(ensemble, distinct)[positions]


def _measurements(findings: Findings, ensemble: Ensemble, before: Floats) -> Floats:
    """What the measurements would change for the reference patient. A positive exercise ECG always raises the odds.

    With the patient's own age, sex and pain, five more years could lower the probability.
    """
    schema = findings.schema
    learnt = ensembles_rows(findings)
    width = learnt.shape[1]
    rows = np.empty((len(learnt), width + len(_TREATED_AS)), order="F")
    rows[:, :width] = learnt
    for column, value in schema.reference_values.items():
        rows[:, column] = value
    for column, diagnosis in enumerate(_TREATED_AS.values(), width):
        rows[:, column] = findings[diagnosis] == 1
    rows, positions = _without_repeats(rows)

    unmeasured, worst_at_rest = _reference_log_odds(ensemble, tuple(schema.reference_values.items()), _at_rest(schema))
    log_odds = _treated_log_odds(schema, ensemble, rows)
    least_rise = math.log(published.ABNORMAL_EXERCISE_ECG) / _EVIDENCE_SCALE
    may_rise_less = Findings(schema, rows).has_ischaemic_st_shift & (log_odds < worst_at_rest + least_rise)
    if may_rise_less.any():
        at_rest = rows[may_rise_less]
        at_rest[:, [schema.column_of[role] for role in ON_EXERCISE]] = np.nan
        at_rest, among_them = _without_repeats(at_rest)
        least = _treated_log_odds(schema, ensemble, at_rest)[among_them] + least_rise
        log_odds[may_rise_less] = np.maximum(log_odds[may_rise_less], least)
    return _EVIDENCE_SCALE * (log_odds - unmeasured)[positions]


def _treated_log_odds(schema: Schema, ensemble: Ensemble, rows: Floats) -> Floats:
    """The last columns say what is treated. A treated value counts as unknown if it is lower than an unknown one."""
    learnt = schema.narrow(rows)
    flags = rows.T[learnt.shape[1] :] == 1
    treated = {schema.column_of[role]: flag for role, flag in zip(_TREATED_AS, flags, strict=True) if flag.any()}
    return ensemble.log_odds(ensemble.committee.predict(learnt, no_lower=treated))


@lru_cache(maxsize=16)
def _reference_log_odds(
    ensemble: Ensemble, reference: tuple[tuple[int, float], ...], at_rest: tuple[int, ...]
) -> list[float]:
    """The reference patient's with no measurement, and with the worst of each that is taken at rest."""
    highest = ensemble.committee.filler.high
    rows = np.full((2, len(highest)), np.nan)
    for column, value in reference:
        rows[:, column] = value
    rows[1, at_rest] = highest[list(at_rest)]
    return _own_log_odds(ensemble, rows).tolist()


def _at_rest(schema: Schema) -> tuple[int, ...]:
    return tuple(schema.column_of[role] for role in AT_REST)


def _own_log_odds(ensemble: Ensemble, rows: Floats) -> Floats:
    return ensemble.log_odds(ensemble.committee.predict(rows))


def _without_repeats(rows: Floats) -> tuple[Floats, Ints | slice]:
    """One of each run of equal rows, and each row's position among them. An explanation is full of such runs."""
    bits = np.asarray(rows, float).T.view(np.int64)  # as bits, NaN equals NaN
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (bits[:, 1:] != bits[:, :-1]).any(axis=0)
    if is_new.all():
        return rows, slice(None)
    return rows.T.compress(is_new, axis=1).T, is_new.cumsum() - 1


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
