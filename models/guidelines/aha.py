"""The AHA and ACC's 2021 guideline on chest pain, in our own words. A class that was not checked is left out."""

from .advice import Advice, Guideline
from .categories import category_range
from .situation import OLDER_FROM, Situation

_TITLE = "AHA/ACC 2021"


def _first_tests(patient: Situation) -> list[Advice]:
    if patient.category in ("very_low", "low"):
        reason = f"the likelihood is {category_range('very_low', 'low')}"
        return [Advice("none", "is a matter of judgement and may be deferred", reason, _TITLE)]
    reason = f"the likelihood is {category_range('moderate', 'very_high')}"
    if patient.age == "older":
        first = Advice("stress_imaging", f"is favoured from the age of {OLDER_FROM}", reason, _TITLE)
        return [first, Advice("ct_angiography", "is an alternative", reason, _TITLE)]
    first = Advice("ct_angiography", f"is favoured under the age of {OLDER_FROM}", reason, _TITLE)
    return [first, Advice("stress_imaging", "is an alternative", reason, _TITLE)]


AHA = Guideline(
    name="aha",
    first_tests=_first_tests,
    sources={
        "high_risk_anatomy": f"{_TITLE}, class 1 for the left main, three vessels or an abnormal FFR-CT",
        "stress_in_place_of_ct": _TITLE,
        "ct_in_place_of_stress": _TITLE,
        "ffr_ct": f"{_TITLE}, class 2a",
        "abnormal_ffr_ct": f"{_TITLE}, class 1",
    },
)
