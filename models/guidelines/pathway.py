"""The next test. In order: whom the guideline covers, high event risk, what the tests leave open, the likelihood."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from . import remarks
from .advice import OURS, Advice, Guideline
from .categories import category_range
from .cautions import Caution, cautions_of, heeding, safe_stress_kinds
from .situation import Situation

_CAD_RADS = "CAD-RADS 2.0"
_WEAK_EVIDENCE = {
    "measurements": "normal measurements or an exercise ECG, which cannot rule disease out here",
    "no_calcium": "a calcium score of 0, which is weak evidence at this age",
    "judgement": "the language model's judgement, which cannot rule disease out",
}


class Urgency(IntEnum):
    """How soon a patient should be seen, whatever the probability."""

    NO_TEST = 0
    ROUTINE = 1
    ANGIOGRAPHY = 2
    PRESSING = 3
    """A caution that comes first, or an exercise test that is probably high-risk."""
    HIGH_RISK = 4


class Plan(NamedTuple):
    tests: tuple[Advice, ...]
    """Best first, and never empty."""
    stress_kinds: tuple[str, ...]
    """Those that are safe for the patient."""
    alerts: tuple[str, ...]
    """What a reader must see before the number, gravest first."""
    warnings: tuple[str, ...]
    also_consider: tuple[str, ...]
    findings: tuple[str, ...]
    """What the tests so far have shown, in words for a letter."""
    urgency: Urgency
    may_be_unlikely: bool


@lru_cache(maxsize=1 << 16)
def plan_for(patient: Situation, guideline: Guideline) -> Plan:
    cautions = cautions_of(patient)
    tests = _tests(patient, guideline)
    if cautions:
        tests = heeding(cautions, tests, patient, guideline)
    return Plan(
        tests=tuple(tests),
        stress_kinds=safe_stress_kinds(cautions),
        alerts=tuple(remarks.alerts(patient, cautions, guideline)),
        warnings=tuple(remarks.warnings(patient)),
        also_consider=tuple(remarks.also_consider(patient)),
        findings=tuple(remarks.findings(patient)),
        urgency=_urgency(patient, cautions, tests[0]),
        may_be_unlikely=not (patient.has_positive_test or patient.is_lowered_unsafely),
    )


def _urgency(patient: Situation, cautions: list[Caution], first: Advice) -> Urgency:
    if patient.is_urgent:
        return Urgency.HIGH_RISK
    if patient.duke_risk == "probably_high" or any(caution.comes_first for caution in cautions):
        return Urgency.PRESSING
    if first.test == "invasive_angiography":
        return Urgency.ANGIOGRAPHY
    return Urgency.NO_TEST if first.test == "none" else Urgency.ROUTINE


def _tests(patient: Situation, guideline: Guideline) -> list[Advice]:
    if patient.is_referred:
        chosen = "the patient has already been chosen for angiography"
        if patient.is_urgent:
            return [Advice("specialist_review", "is urgent", f"{chosen} and has a finding of high risk")]
        return [Advice("specialist_review", "decides what follows", chosen)]
    if not (patient.is_of_covered_age and guideline.covers_symptom(patient)):
        return _outside_guideline(patient, guideline)
    if tests := _for_high_risk(patient, guideline):
        return tests
    tests = _after_imaging(patient, guideline) or _before_imaging(patient, guideline)
    if patient.has_clear_ct or patient.has_normal_flow or tests[0].test == "invasive_angiography":
        return tests  # the exercise test has been answered, or soon will be
    if patient.effort == "little_with_angina":
        reason = "angina came on little effort, in the first stage of the exercise test"
        first = Advice("invasive_angiography", "is advised", reason, guideline.source("angina_on_little_effort"))
    elif patient.duke_risk == "probably_high":
        reason = "the exercise test may show high event risk"
        proviso = "If high risk is confirmed, invasive angiography takes the place of any other test."
        first = Advice("specialist_review", "is advised soon", reason, OURS, proviso)
    else:
        return tests
    return [first, *(advice for advice in tests if advice.test != first.test)]


def _outside_guideline(patient: Situation, guideline: Guideline) -> list[Advice]:
    """Nothing here cites the guideline. A high-risk finding still leads to angiography."""
    if urgent := _for_high_risk(patient, guideline):
        return [advice._replace(source=OURS) for advice in urgent]
    uncovered = "no guideline advice covers this patient"
    if patient.has_positive_test:
        return [Advice("specialist_review", "is advised", f"a test is abnormal and {uncovered}")]
    if patient.symptom == "none" and _is_ruled_out(patient):
        return [Advice("none", "is not called for by this estimate", "there are no symptoms to explain")]
    return [Advice("specialist_review", "is advised, to decide on any test", uncovered)]


def _for_high_risk(patient: Situation, guideline: Guideline) -> list[Advice]:
    tests: list[Advice] = []
    if patient.has_st_elevation:
        tests.append(Advice("specialist_review", "is urgent", "the ST segment rose on exercise"))
    invasive = Advice("invasive_angiography", "is recommended", "the risk of events is high")
    if patient.ct == "high_risk":
        tests.append(invasive._replace(source=guideline.source("high_risk_anatomy")))
    elif patient.has_extensive_ischaemia or (patient.duke_risk == "high" and "lbbb_or_pacing" not in patient.cautions):
        tests.append(invasive._replace(source=guideline.source("high_risk_ischaemia")))
    elif patient.duke_risk == "high":
        reason = "the Duke score is high, but rests on an ECG that cannot be read"
        tests += [] if tests else [Advice("specialist_review", "is advised soon", reason)]
        tests.append(Advice("invasive_angiography", "should be considered", reason))
    elif tests:
        tests.append(Advice("invasive_angiography", "should be considered", "ST elevation can mean severe ischaemia"))
    return tests


def _after_imaging(patient: Situation, guideline: Guideline) -> list[Advice]:
    """Empty if there has been none but a calcium score."""
    if patient.has_obstructive_ct:
        return _after_obstructive_ct(patient, guideline)
    if patient.ffr == "abnormal":
        return _after_abnormal_ffr_alone(patient, guideline)
    if patient.has_clear_ct:
        return _after_clear_ct(patient, guideline)
    if patient.ffr == "normal" and patient.ct == "not_done":
        return [Advice("specialist_review", "of the CT is advised", "FFR-CT was given without the scan's own result")]
    if patient.stress != "not_done":
        return _after_stress_alone(patient, guideline)
    if patient.ct == "non_diagnostic":
        return [Advice("stress_imaging", "is advised", "the CT could not be read", guideline.source("stress_after_ct"))]
    return []


def _after_obstructive_ct(patient: Situation, guideline: Guideline) -> list[Advice]:
    if patient.ffr == "abnormal":
        reason = "FFR-CT shows that the narrowing limits flow"
        return [Advice("invasive_angiography", "is advised", reason, guideline.source("abnormal_ffr_ct", _CAD_RADS))]
    if patient.has_abnormal_stress:
        reason = "CT shows a narrowing and stress imaging shows ischaemia"
        return [Advice("invasive_angiography", "should be considered", reason, _CAD_RADS)]

    if patient.has_normal_flow:
        reason = "CT shows a narrowing that was not found to limit flow"
        review = Advice("specialist_review", "is advised, to plan treatment and follow-up", reason)
        if patient.ct == "moderate" or patient.stress == patient.ffr:
            proviso = "No further test is needed now. Invasive angiography is an option if symptoms last."
            return [review._replace(proviso=proviso)]
        if patient.stress == "normal":
            verb = "with measurement of flow is advised if doubt or symptoms remain"
            return [Advice("invasive_angiography", verb, reason, guideline.source("still_unclear")), review]
        return [review, Advice("stress_imaging", "is an option", reason)]

    reason = "CT shows a narrowing whose effect on flow is not known"
    tests = [Advice("stress_imaging", "is advised", reason, guideline.source("stress_after_ct", _CAD_RADS))]
    if "ffr_ct" in guideline.sources:
        verb = "is an option for an intermediate narrowing in a proximal or mid segment"
        tests.append(Advice("ffr_ct", verb, "it needs no new scan", guideline.source("ffr_ct")))
    if patient.ct == "severe":
        severe = Advice(
            "invasive_angiography", "should be considered", "CT shows a narrowing of 70% or more", _CAD_RADS
        )
        return [severe, tests[0]._replace(verb="is an alternative"), *tests[1:]]
    if patient.ct == "obstructive" and patient.category == "very_high":
        return [_for_very_high_likelihood(), tests[0]._replace(verb="is an alternative"), *tests[1:]]
    return tests


def _after_abnormal_ffr_alone(patient: Situation, guideline: Guideline) -> list[Advice]:
    """The CT itself was clear, unreadable or not given."""
    if patient.has_abnormal_stress or patient.ct == "not_done":
        return [Advice("invasive_angiography", "should be considered", "FFR-CT shows that flow is limited")]
    reason = "FFR-CT is abnormal although the CT showed no obstruction"
    if patient.stress == "normal":
        return [Advice("specialist_review", "is advised", reason)]
    return [Advice("stress_imaging", "is advised", reason, guideline.source("stress_after_ct"))]


def _after_clear_ct(patient: Situation, guideline: Guideline) -> list[Advice]:
    if not _is_ruled_out(patient):
        reason = _doubt(patient, "a CT that shows no obstruction")
        if patient.stress == "not_done":
            return [Advice("stress_imaging", "should be considered", reason)]
        if patient.stress == "normal":
            return [Advice("specialist_review", "is advised", reason)]
        return [Advice("invasive_angiography", "is advised", reason, guideline.source("still_unclear"))]

    if patient.symptom == "typical_angina" or (patient.has_angina and patient.has_positive_test):
        verb = "is advised only if symptoms last despite treatment and spoil daily life"
        reason = "there is angina with no obstruction on CT"
        source = guideline.source("angina_without_obstruction")
        return [Advice("coronary_function_test", verb, reason, source, "No further test for obstruction is needed.")]
    if patient.has_positive_test:
        return [Advice("specialist_review", "is advised", "a stress test is abnormal although CT shows no obstruction")]
    return [Advice("none", "for obstruction can stop", "CT shows none", _CAD_RADS)]


def _after_stress_alone(patient: Situation, guideline: Guideline) -> list[Advice]:
    """There has been no CT, or one that could not be read."""
    if patient.has_abnormal_stress:
        reason = "stress imaging is abnormal and the arteries have not been seen"
    elif patient.treadmill == "abnormal":
        reason = "the exercise test and stress imaging disagree"
    elif _is_ruled_out(patient):
        return [Advice("none", "for obstruction can stop", "stress imaging is normal and the likelihood is now low")]
    else:
        reason = _doubt(patient, "normal stress imaging")

    tests = [Advice("ct_angiography", "is advised", reason)] if patient.ct == "not_done" else []
    if patient.category == "very_high":
        return [_for_very_high_likelihood(), *(ct._replace(verb="is an alternative") for ct in tests)]
    if patient.category == "high" or (patient.has_abnormal_stress and not tests):
        verb = "is advised if doubt remains"
        tests.append(Advice("invasive_angiography", verb, reason, guideline.source("still_unclear")))
    return tests or [Advice("specialist_review", "is advised", f"{reason}, and the CT could not be read")]


def _before_imaging(patient: Situation, guideline: Guideline) -> list[Advice]:
    """The guideline's own advice, unless it would stop after a positive test or on weak evidence."""
    tests = guideline.first_tests(patient)
    if tests[0].test == "none" and patient.is_lowered_unsafely:
        as_before = guideline.first_tests(patient._replace(category=patient.lowered_from))
        if as_before[0].test != "none":
            was = category_range(patient.lowered_from, "very_high")
            reason = f"the likelihood was {was} before {_WEAK_EVIDENCE[patient.lowered_by]}"
            tests = [advice._replace(reason=reason) for advice in as_before]
            if patient.lowered_by == "no_calcium":  # the guidelines themselves would let it rule out
                tests = [advice._replace(source=OURS) for advice in tests]
    if not patient.has_positive_test:
        return tests
    imaging = [advice for advice in tests if advice.test not in ("none", "calcium_score")]
    finding = "the exercise test is abnormal" if patient.treadmill == "abnormal" else "there is much coronary calcium"
    return imaging or [Advice("ct_angiography", "is advised", finding)]


def _is_ruled_out(patient: Situation) -> bool:
    return patient.category in ("very_low", "low") and not patient.is_lowered_unsafely


def _doubt(patient: Situation, normal_result: str) -> str:
    but_for = " but for the language model's judgement" if patient.category in ("very_low", "low") else ""
    return f"the likelihood is {category_range('moderate', 'very_high')}{but_for}, even after {normal_result}"


def _for_very_high_likelihood() -> Advice:
    reason = f"the likelihood is {category_range('very_high')} after imaging"
    return Advice("invasive_angiography", "should be considered", reason)
