"""The published models and likelihood ratios, applied to patients who may have any optional field unknown."""

import math
from functools import cache

import numpy as np

from ..arrays import Floats, logit, sigmoid
from ..schema import Role, Schema, Setting
from . import published
from .findings import ATYPICAL, CLEAR, NON_ANGINAL, RISK_FACTORS, TYPICAL, Findings
from .published import CT_ANGIOGRAPHY, STRESS_IMAGING, Term

CONSORTIUM_FACTORS = RISK_FACTORS[:4]
STRESS_SHIFTS = {
    f"{kind}_{result}": math.log(ratio)
    for kind, ratios in STRESS_IMAGING.items()
    for result, ratio in ratios._asdict().items()
}
"""What each result of stress imaging adds to the log-odds."""

_USUAL_PRESENCE = 0.35
"""The chance that an unknown risk factor is present. With it, RF-CL agrees with its authors' model that has none."""
_USUAL_LOG_CALCIUM = 3.46
"""At this ln(score + 1), the Consortium's models with and without calcium agree for the reference patient."""
_CALCIUM_WEIGHT = 0.42
"""The Consortium's weight on ln(score + 1), for people referred for catheter angiography."""
_GROUPS = np.array([[1.0], [2.0], [3.0]])


def risk_factor_likelihood(findings: Findings) -> Floats:
    """RF-CL, averaged over the unknown risk factors."""
    terms: dict[str, Term] = {
        "age": findings["age"],
        "male": findings["sex"],
        "typical": findings.symptom_points == TYPICAL,
        "nonanginal": findings.symptom_points <= NON_ANGINAL,
        "rf_group": _GROUPS,
    }
    by_group = sigmoid(published.log_odds("rf_cl", terms))
    # In old men the formula falls as risk factors mount, and a worse finding must not lower the probability.
    for group in (1, 2):
        np.maximum(by_group[group], by_group[group - 1], out=by_group[group])
    factors = _factors(findings, RISK_FACTORS)
    present = (factors == 1).sum(axis=0)
    unknown = np.isnan(factors).sum(axis=0)
    return (_group_chances()[:, present, unknown] * by_group).sum(axis=0)


def clinical_likelihood(findings: Findings) -> Floats:
    """RF-CL, or CACS-CL where there is a calcium score."""
    rf_cl = risk_factor_likelihood(findings)
    calcium = findings["calcium"]
    is_unknown = np.isnan(calcium)
    if is_unknown.all():
        return rf_cl
    cacs_cl = published.cacs_cl(rf_cl, calcium)
    # Below the ages that it covers, the line for no calcium would rise above RF-CL itself.
    cacs_cl = np.where(calcium < 1, np.minimum(cacs_cl, rf_cl), cacs_cl)
    return np.where(is_unknown, rf_cl, cacs_cl)


def risk_factor_shift(findings: Findings) -> Floats:
    """What the known risk factors add to the log-odds by the Consortium's weights, against usual ones."""
    weights = np.array([published.coefficient("cadc_clinical", role) for role in CONSORTIUM_FACTORS])
    excess = _usual_if_unknown(findings) - _USUAL_PRESENCE
    typical_with_diabetes = (findings.pain_points == TYPICAL) * excess[CONSORTIUM_FACTORS.index("diabetes")]
    return weights @ excess + published.coefficient("cadc_clinical", "diabetes", "typical") * typical_with_diabetes


def calcium_shift(findings: Findings) -> Floats:
    """What a calcium score adds to the log-odds by the Consortium's weight, against a usual one."""
    calcium = findings["calcium"]
    return np.where(np.isnan(calcium), 0, _CALCIUM_WEIGHT * (np.log1p(calcium) - _USUAL_LOG_CALCIUM))


def ct_shift(findings: Findings, before: Floats) -> Floats:
    """What CT angiography adds to the log-odds `before` it. An obstruction adds more in milder patients.

    Below 50%, the log-odds after an obstruction lie on a line through two published points.
    """
    at_even_odds = math.log(CT_ANGIOGRAPHY.abnormal)
    slope = at_even_odds / -logit(published.EVEN_ODDS_AFTER_CT_FROM)
    if_obstructive = at_even_odds + (slope - 1) * np.minimum(before, 0)
    otherwise = findings.by_level("ct", dict.fromkeys(CLEAR, math.log(CT_ANGIOGRAPHY.normal)), 0.0)
    return np.where(findings.has_obstructive_ct, if_obstructive, otherwise)


def stress_shift(findings: Findings) -> Floats:
    """What stress imaging adds to the log-odds. Extensive ischaemia counts at least as the weakest abnormal test."""
    shifts = findings.by_level("stress_imaging", STRESS_SHIFTS, 0.0)
    shifts[(shifts < 0) & findings.has_obstructive_ct] = math.log(published.NORMAL_STRESS_AFTER_OBSTRUCTIVE_CT)
    weakest_abnormal = math.log(min(ratios.abnormal for ratios in STRESS_IMAGING.values()))
    return np.where(findings["extensive_ischaemia"] == 1, np.maximum(shifts, weakest_abnormal), shifts)


def rivals(schema: Schema, rows: Floats, setting: Setting) -> dict[str, Floats]:
    """The probabilities of the published models that an evaluation sets beside ours."""
    findings = Findings(schema, rows)
    return {
        "guideline": clinical_likelihood(findings) if setting == "clinic" else _consortium(findings),
        "esc_2019": _esc_2019(findings),
        "diamond_forrester": _from_table(findings, "df1979", ["asymptomatic", "nonanginal", "atypical", "typical"]),
    }


def _consortium(findings: Findings) -> Floats:
    """The CAD Consortium's own probability for people referred for angiography, with calcium if it is known."""
    terms: dict[str, Term] = {
        "age": findings["age"],
        "male": findings["sex"],
        "typical": findings.pain_points == TYPICAL,
        "atypical": findings.pain_points == ATYPICAL,
        "ln_cacs_plus_1": np.log1p(findings["calcium"]),
        "setting_high": 1,
        **dict(zip(CONSORTIUM_FACTORS, _usual_if_unknown(findings), strict=True)),
    }
    has_no_factor = np.isnan(_factors(findings, CONSORTIUM_FACTORS)).all(axis=0)
    basic, clinical, with_calcium = (
        published.log_odds(model, terms) for model in ("cadc_basic", "cadc_clinical", "cadc_clinical_ccs")
    )
    without_calcium = np.where(has_no_factor, basic, clinical)
    return sigmoid(np.where(np.isnan(with_calcium), without_calcium, with_calcium))


def _esc_2019(findings: Findings) -> Floats:
    """The table has no column for people without symptoms, who take that of non-anginal pain."""
    by_pain = _from_table(findings, "esc2019", ["nonanginal", "nonanginal", "atypical", "typical"])
    by_breath = published.look_up("esc2019", "dyspnoea_only", findings["age"], findings["sex"])
    return np.where(findings.is_mainly_breathless, by_breath, by_pain)


def _from_table(findings: Findings, table: str, symptom_by_points: list[str]) -> Floats:
    columns = [published.look_up(table, symptom, findings["age"], findings["sex"]) for symptom in symptom_by_points]
    return np.choose(findings.pain_points, columns)


def _factors(findings: Findings, roles: tuple[Role, ...]) -> Floats:
    """One row a factor: 1, 0 or NaN. Smoking counts whether it is past or present."""
    return np.minimum([findings[role] for role in roles], 1)


def _usual_if_unknown(findings: Findings) -> Floats:
    factors = _factors(findings, CONSORTIUM_FACTORS)
    return np.where(np.isnan(factors), _USUAL_PRESENCE, factors)


@cache
def _group_chances() -> Floats:
    """The chance of each RF-CL group, by the number of factors that are present and that are unknown."""
    counts = len(RISK_FACTORS) + 1
    chances = np.zeros((len(_GROUPS), counts, counts))
    for present in range(counts):
        for unknown in range(counts - present):
            for more in range(unknown + 1):
                chance = math.comb(unknown, more) * _USUAL_PRESENCE**more * (1 - _USUAL_PRESENCE) ** (unknown - more)
                chances[published.risk_factor_group(present + more) - 1, present, unknown] += chance
    return chances
