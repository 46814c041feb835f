"""Reduces patients to the few facts that advice turns on, so that a table's rows need one decision for each kind."""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..arrays import Floats, Ints
from .categories import CATEGORY_EDGES, Category, category_positions
from .findings import ABNORMAL_FFR, CLEAR, MUCH_CALCIUM, OBSTRUCTIVE, TYPICAL, Findings
from .likelihood import risk_factor_likelihood

COVERED_AGES = (30, 80)
YOUNG_UNDER = 50
OLDER_FROM = 65
HEAVY_CALCIUM = 1000
"""No guideline gives a number. This is where the top band of the calcium score starts."""
SAFE_PRESSURES = (90, 200)
"""Stress tests are unsafe below the first systolic pressure, and from the second."""
HIGH_RISK_DUKE = -10
LITTLE_EFFORT_MINUTES = 3
"""No guideline gives a number. This is the first stage of the Bruce protocol, which is under 5 METs."""

_BRUCE_MINUTES = np.array([[3.0], [6.0], [18.0]])
"""The worst, usual and kindest reading of a time that is not given: one stage of the protocol, two, and six."""

CautionName = Literal[
    "kidney_failure",
    "contrast_allergy",
    "fast_irregular_pulse",
    "lbbb_or_pacing",
    "severe_aortic_stenosis",
    "decompensated_heart_failure",
    "bronchospasm",
    "mri_unsafe",
    "pregnancy",
]


class Situation(NamedTuple):
    """`_codes` gives each of these as a position among its options, so their order matters."""

    is_referred: bool
    """Already chosen for invasive angiography."""
    age: Literal["too_young", "young", "middle", "older", "too_old"]
    symptom: Literal["none", "non_anginal", "atypical_angina", "typical_angina", "breathlessness"]
    category: Category
    lowered_by: Literal["nothing", "measurements", "no_calcium", "judgement"]
    """Weak evidence that took the likelihood down from `lowered_from`."""
    lowered_from: Category
    pressure: Literal["very_low", "safe", "very_high", "unknown"]
    has_st_t_changes: bool
    treadmill: Literal["not_done", "normal", "abnormal"]
    effort: Literal["enough", "little", "little_with_angina"]
    """On the treadmill. It counts as enough unless the minutes are given."""
    duke_risk: Literal["not_high", "possibly_high", "probably_high", "high"]
    has_st_elevation: bool
    calcium: Literal["zero", "some", "much", "heavy", "not_done"]
    ct: Literal[
        "normal", "non_obstructive", "non_diagnostic", "moderate", "obstructive", "severe", "high_risk", "not_done"
    ]
    ffr: Literal["not_done", "normal", "abnormal"]
    stress: Literal["not_done", "normal", "abnormal", "called_normal"]
    """The last is a test given as normal beside extensive ischaemia."""
    has_extensive_ischaemia: bool
    has_positive_test: bool
    cautions: frozenset[CautionName]

    @property
    def is_of_covered_age(self) -> bool:
        return self.age not in ("too_young", "too_old")

    @property
    def has_angina(self) -> bool:
        return self.symptom in ("atypical_angina", "typical_angina")

    @property
    def has_clear_ct(self) -> bool:
        return self.ct in CLEAR

    @property
    def has_obstructive_ct(self) -> bool:
        return self.ct in OBSTRUCTIVE

    @property
    def has_abnormal_stress(self) -> bool:
        return self.stress in ("abnormal", "called_normal")

    @property
    def has_unreadable_treadmill(self) -> bool:
        has_unreadable_ecg = self.has_st_t_changes or "lbbb_or_pacing" in self.cautions
        return self.treadmill != "not_done" and (has_unreadable_ecg or self.effort != "enough")

    @property
    def has_normal_flow(self) -> bool:
        """Whether a test of flow was normal, and none was abnormal."""
        return "normal" in (self.stress, self.ffr) and not (self.has_abnormal_stress or self.ffr == "abnormal")

    @property
    def has_high_event_risk(self) -> bool:
        return self.ct == "high_risk" or self.has_extensive_ischaemia or self.duke_risk == "high"

    @property
    def is_urgent(self) -> bool:
        return self.has_high_event_risk or self.has_st_elevation

    @property
    def is_lowered_unsafely(self) -> bool:
        """Whether the likelihood was lowered by evidence that cannot rule disease out for this patient."""
        if self.lowered_by == "measurements":
            return self.lowered_from != "low" or self.has_unreadable_treadmill
        return self.lowered_by != "nothing"


class Likelihoods(NamedTuple):
    """Each patient's probability at three points."""

    unmeasured: Floats
    """Without the measurements and the exercise test. It is read only for patients who have had no imaging."""
    served: Floats
    final: Floats
    """With a language model's judgement, if there is one."""


def situations(findings: Findings, likelihoods: Likelihoods) -> tuple[list[Situation], Ints]:
    """The distinct situations, and each patient's position among them."""
    codes = _codes(findings, likelihoods)
    keys = np.asarray(np.ravel_multi_index([codes[name] for name in _OPTIONS], _SHAPE))
    if len(keys) and (keys == keys[0]).all():  # as for one patient, and far quicker than a sort
        return [_situation(int(keys[0]))], np.zeros(len(keys), np.intp)
    distinct, positions = np.unique(keys, return_inverse=True)
    return [_situation(key) for key in distinct.tolist()], positions


def duke_scores(findings: Findings, minutes: Floats | float = math.nan, angina_index: Floats | None = None) -> Floats:
    """The Duke treadmill score (Mark 1991), taking angina not to have stopped the test. NaN if a part is unknown."""
    given = findings["exercise_minutes"]
    index = findings["exercise_angina"] if angina_index is None else angina_index
    return np.where(np.isnan(given), minutes, given) - 5 * np.abs(findings["st_depression"]) - 4 * index


def _codes(findings: Findings, likelihoods: Likelihoods) -> dict[str, Any]:
    youngest, oldest = COVERED_AGES
    settings = findings.schema.guideline
    category = category_positions(likelihoods.final)
    lowered_by, lowered_from = _lowering(findings, likelihoods, category)
    is_little_effort = findings["exercise_minutes"] < LITTLE_EFFORT_MINUTES
    return {
        "is_referred": settings is not None and settings.setting == "angiography",
        "age": _band(findings["age"], youngest, YOUNG_UNDER, OLDER_FROM, oldest + 1),
        "symptom": np.where(findings.is_mainly_breathless, TYPICAL + 1, findings.pain_points),
        "category": category,
        "lowered_by": lowered_by,
        "lowered_from": lowered_from,
        "pressure": _band(findings["pressure"], *SAFE_PRESSURES, np.inf),
        "has_st_t_changes": findings.is_any_of("resting_ecg", "st_t_abnormality"),
        "treadmill": findings.had_treadmill.astype(int) + findings.has_abnormal_treadmill,
        "effort": is_little_effort.astype(np.int8) + (is_little_effort & (findings["exercise_angina"] == 1)),
        "duke_risk": _duke_risk(findings),
        "has_st_elevation": findings.has_st_elevation,
        "calcium": _band(findings["calcium"], 1, MUCH_CALCIUM, HEAVY_CALCIUM, np.inf),
        "ct": findings.by_level("ct", _CT_POSITIONS, _CT_POSITIONS["not_done"]),
        "ffr": (findings["ffr_ct"] > ABNORMAL_FFR) + 2 * (findings["ffr_ct"] <= ABNORMAL_FFR),
        "stress": findings.has_normal_stress + 2 * findings.has_abnormal_stress,
        "has_extensive_ischaemia": findings["extensive_ischaemia"] == 1,
        "has_positive_test": findings.has_positive_test,
        "cautions": np.fmax(findings["cautions"], 0).astype(np.int64),
    }


def _band(values: Floats, *starts: float) -> Ints:
    """How many of the starts each value has reached. An unknown value counts as past them all, infinity included."""
    return len(starts) - (values < np.array(starts)[:, None]).sum(axis=0, dtype=np.int8)


def _duke_risk(findings: Findings) -> Ints:
    """In how many of three readings of what is unknown the score is high: the worst, the usual and the kindest."""
    angina = findings["exercise_angina"]
    if_unknown_absent = np.fmax(angina, 0)
    at_worst = np.where(np.isnan(angina), 1, 2 * angina)  # angina that stopped the test counts twice
    readings = duke_scores(findings, _BRUCE_MINUTES, np.array([at_worst, if_unknown_absent, if_unknown_absent]))
    return (readings < HIGH_RISK_DUKE).sum(axis=0, dtype=np.int8)


def _lowering(findings: Findings, likelihoods: Likelihoods, category: Ints) -> tuple[Ints, Ints]:
    """The codes of `lowered_by` and `lowered_from`. Of several causes, that which lowered it from highest is named."""
    is_untested = ~findings.has_imaging_result
    is_young_with_no_calcium = (findings["calcium"] < 1) & (findings["age"] < YOUNG_UNDER)
    is_calcium_weak = is_young_with_no_calcium & (findings.pain_points == TYPICAL) & is_untested
    before = {"measurements": likelihoods.unmeasured * is_untested}
    if is_calcium_weak.any():
        before["no_calcium"] = risk_factor_likelihood(findings) * is_calcium_weak
    if likelihoods.final is not likelihoods.served:
        before["judgement"] = likelihoods.served * (likelihoods.served > CATEGORY_EDGES[1])

    lowered_by = np.zeros_like(category)
    lowered_from = np.zeros_like(category)
    for cause, likelihood in before.items():
        earlier = category_positions(likelihood)
        is_cause = (earlier > category) & (earlier >= lowered_from)
        np.putmask(lowered_by, is_cause, _OPTIONS["lowered_by"].index(cause))
        np.putmask(lowered_from, is_cause, earlier)
    return lowered_by, lowered_from


@lru_cache(maxsize=1 << 16)
def _situation(key: int) -> Situation:
    positions = np.unravel_index(key, _SHAPE)
    return Situation._make(options[at] for options, at in zip(_OPTIONS.values(), positions, strict=True))


def _options(annotation: object) -> tuple[object, ...]:
    if annotation is bool:
        return (False, True)
    if annotation == frozenset[CautionName]:
        names = get_args(CautionName)
        masks = range(1 << len(names))
        return tuple(frozenset(name for at, name in enumerate(names) if mask >> at & 1) for mask in masks)
    return get_args(annotation)


_OPTIONS = {name: _options(annotation) for name, annotation in Situation.__annotations__.items()}
_SHAPE = tuple(len(options) for options in _OPTIONS.values())
_CT_POSITIONS = {str(name): position for position, name in enumerate(_OPTIONS["ct"])}
