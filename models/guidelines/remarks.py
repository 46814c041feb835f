"""What a plan says beside the next test, in words that suit a clinician as well as a language model."""

from collections.abc import Iterator

from ..wording import joined
from .advice import Guideline
from .cautions import Caution
from .findings import MUCH_CALCIUM
from .situation import COVERED_AGES, HIGH_RISK_DUKE, YOUNG_UNDER, Situation

_HIGH_DUKE = f"under minus {-HIGH_RISK_DUKE}"  # a hyphen would send a scored file through the check for formulas
_CALCIUM_FINDINGS = {
    "some": f"a calcium score under {MUCH_CALCIUM}",
    "much": f"a calcium score of {MUCH_CALCIUM} or more",
}
_CT_FINDINGS = {
    "normal": "a normal CT",
    "non_obstructive": "plaque without obstruction on CT",
    "non_diagnostic": "an unreadable CT",
    "moderate": "a narrowing of 50 to 69% on CT",
    "obstructive": "a narrowing of 50% or more on CT",
    "severe": "a narrowing of 70% or more on CT",
}


def alerts(patient: Situation, cautions: list[Caution], guideline: Guideline) -> Iterator[str]:
    """Gravest first."""
    if patient.has_st_elevation:
        yield "ST elevation on exercise needs urgent review."
    if patient.has_high_event_risk:
        findings = {
            "high-risk anatomy on CT": patient.ct == "high_risk",
            "extensive ischaemia": patient.has_extensive_ischaemia,
            f"a Duke treadmill score {_HIGH_DUKE}": patient.duke_risk == "high",
        }
        yield f"High event risk: {joined([finding for finding, is_found in findings.items() if is_found])}."
    yield from (caution.alert for caution in cautions if caution.comes_first)
    if patient.duke_risk != "not_high" and not patient.is_urgent:
        yield f"Possibly high event risk: the Duke score may be {_HIGH_DUKE}."
    if disagreement := _disagreement(patient):
        yield disagreement
    yield from (caution.alert for caution in cautions if not caution.comes_first)
    if not patient.is_of_covered_age:
        yield "The estimate does not cover an age outside {} to {}.".format(*COVERED_AGES)
    if patient.symptom == "none":
        yield "The guideline does not cover people with neither chest pain nor breathlessness."
    elif not guideline.covers_symptom(patient):
        yield "The guideline does not cover people whose main symptom is breathlessness."
    if _rests_on_no_calcium(patient) and patient.age in ("too_young", "young"):
        yield f"A calcium score of 0 is weak evidence in the young: under {YOUNG_UNDER}, plaque is often not calcified."


def findings(patient: Situation) -> Iterator[str]:
    """Each result that no alert or warning names. A treadmill may be reported in part, so none is called normal."""
    if patient.treadmill == "abnormal" and not (patient.has_st_elevation or patient.duke_risk == "high"):
        yield "an abnormal exercise test"
    if patient.calcium in _CALCIUM_FINDINGS:
        yield _CALCIUM_FINDINGS[patient.calcium]
    if patient.ct in _CT_FINDINGS:
        yield _CT_FINDINGS[patient.ct]
    if patient.ffr != "not_done":
        yield "a normal FFR-CT" if patient.ffr == "normal" else "an abnormal FFR-CT"
    if patient.stress != "not_done" and not patient.has_extensive_ischaemia:
        yield f"{patient.stress} stress imaging"


def warnings(patient: Situation) -> Iterator[str]:
    if patient.has_st_elevation:
        yield "The elevation is scored as the worst ST depression."
    if patient.calcium == "zero":
        yield "This estimate rests on a calcium score of 0, and is too low if no scan was done."
    if patient.ct == "obstructive":
        yield "The narrowing on CT is not graded: left main or three-vessel disease would mean high event risk."
    if patient.ct == "severe" and patient.ffr == "abnormal":
        yield "If the narrowing is in the proximal LAD, this FFR-CT means high event risk."
    if patient.ffr != "not_done" and patient.ct == "not_done":
        yield "FFR-CT comes from a CT whose result was not given, so the probability counts neither."
    elif patient.ffr != "not_done":
        yield "The probability is of narrowing and not of flow, so FFR-CT does not change it."
    if patient.stress == "called_normal":
        yield "Stress imaging was given both as normal and as showing extensive ischaemia, and is taken as abnormal."
    if patient.is_referred and patient.symptom == "breathlessness":
        yield "Breathlessness has a published weight only in the clinic setting, so here it adds nothing."


def also_consider(patient: Situation) -> Iterator[str]:
    """What is not a test for obstruction. No drug or dose is named."""
    has_plaque_on_ct = patient.ct == "non_obstructive" or patient.has_obstructive_ct
    if has_plaque_on_ct or patient.calcium in ("some", "much", "heavy"):
        shown_by = "CT" if has_plaque_on_ct else "The calcium score"
        amount = "extensive " if patient.calcium == "heavy" else ""
        yield (
            f"{shown_by} shows {amount}coronary plaque, so review prevention: "
            "lipids, blood pressure, glucose, smoking and activity."
        )
    is_obstruction_excluded = patient.has_clear_ct or (patient.stress == "normal" and not patient.has_obstructive_ct)
    is_obstruction_excluded |= patient.ct == "moderate" and patient.has_normal_flow
    is_suggestive = patient.has_angina or (patient.has_clear_ct and patient.has_positive_test)
    if is_obstruction_excluded and is_suggestive:
        yield (
            "Angina or ischaemia can occur without obstruction to flow, from small-vessel disease or spasm. "
            "Treat the symptoms, and look again if they last."
        )


def _disagreement(patient: Situation) -> str | None:
    """An exercise ECG is often normal in disease, so a normal one contradicts nothing."""
    is_abnormal: dict[str, bool] = {}
    if patient.has_clear_ct or patient.has_obstructive_ct:
        is_abnormal["CT angiography"] = patient.has_obstructive_ct
    # A normal FFR-CT is the usual answer to an intermediate narrowing.
    is_settled = patient.ct == "moderate" and patient.has_normal_flow
    if patient.ffr != "not_done" and not is_settled:
        is_abnormal["FFR-CT"] = patient.ffr == "abnormal"
    if patient.stress != "not_done":
        is_abnormal["stress imaging"] = patient.has_abnormal_stress
    if patient.treadmill == "abnormal":
        is_abnormal["the exercise test"] = True
    abnormal = [test for test, is_so in is_abnormal.items() if is_so]
    normal = [test for test, is_so in is_abnormal.items() if not is_so]
    if not (abnormal and normal):
        return None
    return f"The tests disagree: disease is suggested by {joined(abnormal)}, but not by {joined(normal)}."


def _rests_on_no_calcium(patient: Situation) -> bool:
    return patient.calcium == "zero" and not (patient.has_clear_ct or patient.has_obstructive_ct)
