"""What makes a test unsafe or useless for a patient, and what takes its place."""

from collections.abc import Collection
from typing import NamedTuple

from ..wording import joined
from .advice import OURS, Advice, Guideline, Test, Topic
from .findings import STRESS_KINDS
from .situation import HEAVY_CALCIUM, SAFE_PRESSURES, CautionName, Situation


class Caution(NamedTuple):
    name: str
    """As it stands inside a sentence."""
    effect: str
    rules_out: Collection[str] = ()
    """Tests, and kinds of stress imaging."""
    comes_first: bool = False
    """Whether a specialist must deal with it before any test."""
    needs_care: bool = False
    """Whether a specialist must see to it even if no test is due."""
    bears_on_catheter: bool = False

    @property
    def alert(self) -> str:
        return f"Caution, {self.name}: {self.effect}."


_CT = "ct_angiography"
_BY_CATHETER = ("invasive_angiography", "coronary_function_test")
_NO_STRESS = "it needs prompt medical review, and stress tests are unsafe"
_GIVEN: dict[CautionName, Caution] = {
    "decompensated_heart_failure": Caution(
        "decompensated heart failure", f"{_NO_STRESS}, as is CT angiography", (_CT, *STRESS_KINDS), comes_first=True
    ),
    "severe_aortic_stenosis": Caution("severe aortic stenosis", _NO_STRESS, STRESS_KINDS, comes_first=True),
    "pregnancy": Caution(
        "pregnancy",
        "a specialist should choose any test, and avoid radiation and contrast",
        ("calcium_score", _CT, "spect", "pet", "mri"),
        comes_first=True,
        bears_on_catheter=True,
    ),
    "fast_irregular_pulse": Caution(
        "a fast irregular pulse",
        "it needs care of its own, blurs CT angiography and makes exercise unsafe",
        (_CT, "echo"),
        needs_care=True,
    ),
    "kidney_failure": Caution(
        "kidney failure",
        "contrast can do harm, so avoid CT angiography and stress MRI",
        (_CT, "mri"),
        bears_on_catheter=True,
    ),
    "contrast_allergy": Caution(
        "contrast allergy", "iodine contrast can do harm, so avoid CT angiography", (_CT,), bears_on_catheter=True
    ),
    "bronchospasm": Caution("bronchospasm", "avoid stress by a vasodilator", ("spect", "pet", "mri")),
    "mri_unsafe": Caution("a contraindication to MRI", "avoid stress MRI", ("mri",)),
    "lbbb_or_pacing": Caution("left bundle branch block or pacing", "an exercise ECG cannot be read"),
}
"""Gravest first."""
_BY_PRESSURE = {
    "very_high": Caution(
        f"a systolic blood pressure of {SAFE_PRESSURES[1]} or more", _NO_STRESS, STRESS_KINDS, comes_first=True
    ),
    "very_low": Caution(
        f"a systolic blood pressure under {SAFE_PRESSURES[0]}", _NO_STRESS, STRESS_KINDS, comes_first=True
    ),
}
_HEAVY_CALCIUM = Caution(
    f"a calcium score of {HEAVY_CALCIUM:,} or more", "CT angiography may overstate narrowing", (_CT,)
)
_STAND_INS: dict[Test, tuple[Test, Topic]] = {
    "ct_angiography": ("stress_imaging", "stress_in_place_of_ct"),
    "stress_imaging": ("ct_angiography", "ct_in_place_of_stress"),
}


def cautions_of(patient: Situation) -> list[Caution]:
    """Those that were given, and those that the other fields show."""
    cautions = [_BY_PRESSURE[patient.pressure]] if patient.pressure in _BY_PRESSURE else []
    cautions += [caution for name, caution in _GIVEN.items() if name in patient.cautions]
    return [*cautions, _HEAVY_CALCIUM] if patient.calcium == "heavy" else cautions


def safe_stress_kinds(cautions: list[Caution]) -> tuple[str, ...]:
    return tuple(kind for kind in STRESS_KINDS if not any(kind in caution.rules_out for caution in cautions))


def heeding(cautions: list[Caution], tests: list[Advice], patient: Situation, guideline: Guideline) -> list[Advice]:
    """The advice with each unsafe test replaced or removed, after any review that must come first."""
    safe: dict[Test, Advice] = {}
    for advice in tests:
        if kept := _made_safe(advice, cautions, patient, guideline):
            safe.setdefault(kept.test, kept._replace(proviso=_proviso(kept, cautions, patient)))
    if "pregnancy" in patient.cautions:  # no guideline's advice was checked for it
        safe = {test: advice._replace(source=OURS) for test, advice in safe.items()}

    if first := [caution for caution in cautions if caution.comes_first]:
        reason = f"of {_names(first)}"
        proviso = ""
        if earlier := safe.pop("specialist_review", None):
            reason += f", and because {earlier.reason}"
            proviso = earlier.proviso
        safe.pop("none", None)
        safe.pop("coronary_function_test", None)  # the caution may itself explain the symptoms
        verb = "is urgent" if patient.is_urgent else "comes before any test"
        return [Advice("specialist_review", verb, reason, OURS, proviso), *safe.values()]
    if "none" in safe and (uncared_for := [caution for caution in cautions if caution.needs_care]):
        return [Advice("specialist_review", "is advised", f"of {_names(uncared_for)}")]
    if safe:
        return list(safe.values())
    reason = f"{tests[0].reason}, but no usual test suits a patient with {_names(cautions)}"
    return [Advice("specialist_review", "is advised, to choose a test", reason)]


def _made_safe(advice: Advice, cautions: list[Caution], patient: Situation, guideline: Guideline) -> Advice | None:
    if not _against(advice.test, cautions):
        return advice
    if advice.test not in _STAND_INS:
        return None
    stand_in, topic = _STAND_INS[advice.test]
    is_done = {
        "ct_angiography": patient.ct != "not_done" or patient.ffr != "not_done",
        "stress_imaging": patient.stress != "not_done",
    }
    if is_done[stand_in] or _against(stand_in, cautions):
        return None
    return Advice(stand_in, "is advised", advice.reason, OURS if advice.source == OURS else guideline.source(topic))


def _against(test: Test, cautions: list[Caution]) -> list[Caution]:
    """The cautions that rule a test out. Stress imaging stands while one kind of it is safe."""
    if test != "stress_imaging":
        return [caution for caution in cautions if test in caution.rules_out]
    return [] if safe_stress_kinds(cautions) else _limiting_stress(cautions)


def _limiting_stress(cautions: list[Caution]) -> list[Caution]:
    return [caution for caution in cautions if not STRESS_KINDS.keys().isdisjoint(caution.rules_out)]


def _proviso(advice: Advice, cautions: list[Caution], patient: Situation) -> str:
    """Why this test and not the other kind, and how to do it safely."""
    sentences = [advice.proviso]
    bearing = [caution for caution in cautions if caution.bears_on_catheter]
    if advice.test == "stress_imaging":
        if patient.ct == "not_done" and (against := _against(_CT, cautions)):
            sentences.append(f"CT angiography does not suit a patient with {_names(against)}.")
        if _limiting_stress(cautions):
            kinds = [STRESS_KINDS[kind] for kind in safe_stress_kinds(cautions)]
            sentences.append(f"Of its kinds, choose {joined(kinds, 'or')}.")
    elif advice.test == _CT and (against := _against("stress_imaging", cautions)):
        sentences.append(f"Stress imaging does not suit a patient with {_names(against)}.")
    elif (advice.test in _BY_CATHETER or patient.is_referred) and bearing:
        sentences.append(f"Angiography takes X-rays and contrast, so the team must first weigh the {_names(bearing)}.")
    return " ".join(filter(None, sentences))


def _names(cautions: list[Caution]) -> str:
    return joined([caution.name for caution in cautions])
