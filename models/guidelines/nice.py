"""NICE's guideline CG95 on chest pain, as updated in 2016, in our own words. It uses no probability and no classes."""

from .advice import Advice, Guideline
from .situation import Situation

_TITLE = "NICE CG95"


def _first_tests(patient: Situation) -> list[Advice]:
    if patient.has_angina:
        return [Advice("ct_angiography", "is recommended", "the pain is typical or atypical angina", _TITLE)]
    if patient.has_st_t_changes:
        return [Advice("ct_angiography", "is recommended", "the resting ECG shows ST-T changes", _TITLE)]
    if patient.category in ("high", "very_high"):
        return [Advice("specialist_review", "is advised", "the likelihood is high although the pain is non-anginal")]
    proviso = "ST-T changes or Q waves on the resting ECG would call for CT angiography."
    return [Advice("none", "is not routinely offered", "the pain is non-anginal", _TITLE, proviso)]


NICE = Guideline(
    name="nice",
    first_tests=_first_tests,
    sources={"stress_after_ct": _TITLE, "still_unclear": _TITLE},
    covers_breathlessness=False,
)
