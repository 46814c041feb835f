"""The ESC's 2024 guideline on chronic coronary syndromes, in our own words."""

from .advice import Advice, Guideline
from .categories import category_range
from .situation import Situation

_CLASS_I = "ESC 2024, class I"
_CLASS_IIA = "ESC 2024, class IIa"
_CLASS_IIB = "ESC 2024, class IIb"


def _first_tests(patient: Situation) -> list[Advice]:
    reason = f"the likelihood is {category_range(patient.category)}"
    ct = Advice("ct_angiography", "is recommended", reason, _CLASS_I)
    match patient.category:
        case "very_low":
            rests_on_treadmill = patient.lowered_by == "measurements" and patient.treadmill == "normal"
            return [Advice("none", "may be deferred", reason, _CLASS_IIB if rests_on_treadmill else _CLASS_IIA)]
        case "low" if patient.calcium == "not_done":
            return [Advice("calcium_score", "should be considered", reason, _CLASS_IIA), ct]
        case "low":
            return [ct]
        case "moderate":
            return [ct, Advice("stress_imaging", "is an alternative", reason, _CLASS_I)]
        case "high":
            return [Advice("stress_imaging", "is recommended", reason, _CLASS_I)]
        case "very_high":
            return [Advice("invasive_angiography", "is recommended", reason, _CLASS_I)]


ESC = Guideline(
    name="esc",
    first_tests=_first_tests,
    sources={
        "high_risk_anatomy": _CLASS_I,
        "high_risk_ischaemia": _CLASS_I,
        "angina_on_little_effort": _CLASS_I,
        "stress_after_ct": _CLASS_I,
        "stress_in_place_of_ct": _CLASS_I,
        "ct_in_place_of_stress": _CLASS_I,
        "ffr_ct": _CLASS_IIB,
        "still_unclear": _CLASS_I,
        "angina_without_obstruction": _CLASS_I,
    },
)
