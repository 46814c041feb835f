"""Encoded patients in the terms of the published models and guidelines. Each attribute has one entry a patient."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..schema import Field, Role, Schema

RISK_FACTORS: tuple[Role, ...] = ("diabetes", "hypertension", "dyslipidaemia", "smoking", "family_history")
HISTORY: tuple[Role, ...] = ("breathlessness", *RISK_FACTORS)
AT_REST: tuple[Role, ...] = ("pressure", "cholesterol", "glucose", "resting_ecg")
ON_EXERCISE: tuple[Role, ...] = ("peak_pulse", "exercise_angina", "st_depression", "st_slope")
IMAGING: tuple[Role, ...] = ("calcium", "ct", "ffr_ct", "stress_imaging", "extensive_ischaemia")

NO_PAIN, NON_ANGINAL, ATYPICAL, TYPICAL = range(4)
OBSTRUCTIVE = ("moderate", "obstructive", "severe", "high_risk")
"""The results of CT angiography that show a narrowing of 50% or more."""
CLEAR = ("normal", "non_obstructive")
STRESS_KINDS = {"echo": "echo", "spect": "SPECT", "pet": "PET", "mri": "MRI"}

ABNORMAL_ST_SHIFT = 1.0
"""In mm, up or down."""
ABNORMAL_FFR = 0.8
MUCH_CALCIUM = 100

_NORMAL_STRESS = [f"{kind}_normal" for kind in STRESS_KINDS]
_ABNORMAL_STRESS = [f"{kind}_abnormal" for kind in STRESS_KINDS]
_PAIN_POINTS = {"none": NO_PAIN, "non_anginal": NON_ANGINAL, "atypical_angina": ATYPICAL, "typical_angina": TYPICAL}


class Findings:
    """Any optional field may be unknown. One that the bundle lacks is unknown for everyone."""

    def __init__(self, schema: Schema, rows: Floats) -> None:
        self.schema = schema
        self.rows = rows
        self._positions: dict[Role, Ints] = {}

    def __getitem__(self, role: Role) -> Floats:
        column = self.schema.column_of.get(role)
        return np.full(len(self.rows), np.nan) if column is None else self.rows[:, column]

    def by_level(self, role: Role, values: Mapping[str, Any], otherwise: Any) -> NDArray[Any]:
        """The value for each patient's level of a category. An unknown or unlisted level gets `otherwise`."""
        if role not in self._positions:
            self._positions[role] = np.fmax(self[role], -1).astype(np.intp)  # unknown takes the table's last
        table = [values.get(name, otherwise) for name in self.schema.levels_of.get(role, ())]
        return np.array([*table, otherwise])[self._positions[role]]

    def is_any_of(self, role: Role, *levels: str) -> Bools:
        return self.by_level(role, dict.fromkeys(levels, True), False)

    @cached_property
    def pain_points(self) -> Ints:
        """The number of angina criteria, where 0 is no pain and 1 is pain that meets one or none."""
        return self.by_level("chest_pain", _PAIN_POINTS, NO_PAIN)

    @cached_property
    def symptom_points(self) -> Ints:
        """Breathlessness scores as atypical angina does. The higher of the two counts, never their sum."""
        return np.where(self["breathlessness"] == 1, np.maximum(self.pain_points, ATYPICAL), self.pain_points)

    @property
    def is_mainly_breathless(self) -> Bools:
        return self.symptom_points > self.pain_points

    @cached_property
    def has_obstructive_ct(self) -> Bools:
        return self.is_any_of("ct", *OBSTRUCTIVE)

    @cached_property
    def has_abnormal_stress(self) -> Bools:
        return self.is_any_of("stress_imaging", *_ABNORMAL_STRESS) | (self["extensive_ischaemia"] == 1)

    @property
    def has_normal_stress(self) -> Bools:
        return self.is_any_of("stress_imaging", *_NORMAL_STRESS)

    @cached_property
    def has_imaging_result(self) -> Bools:
        """Whether CT angiography or stress imaging has given an answer."""
        return self.is_any_of("ct", *CLEAR, *OBSTRUCTIVE) | ~np.isnan(self["stress_imaging"])

    @cached_property
    def had_treadmill(self) -> Bools:
        had_it = ~np.isnan(self["exercise_minutes"])
        for role in ON_EXERCISE:
            had_it |= ~np.isnan(self[role])
        return had_it

    @cached_property
    def has_abnormal_treadmill(self) -> Bools:
        """Angina, depression of 1 mm with any slope, or any elevation."""
        depression = self["st_depression"]
        return (depression >= ABNORMAL_ST_SHIFT) | (depression < 0) | (self["exercise_angina"] == 1)

    @property
    def has_st_elevation(self) -> Bools:
        return self["st_depression"] <= -ABNORMAL_ST_SHIFT

    @property
    def has_ischaemic_st_shift(self) -> Bools:
        """A shift of 1 mm or more, unless it is known to slope up."""
        return (np.abs(self["st_depression"]) >= ABNORMAL_ST_SHIFT) & ~self.is_any_of("st_slope", "up")

    @property
    def has_positive_test(self) -> Bools:
        """Much calcium counts until imaging has looked for a narrowing."""
        has_much_calcium = (self["calcium"] >= MUCH_CALCIUM) & ~self.has_imaging_result
        has_abnormal_imaging = self.has_obstructive_ct | self.has_abnormal_stress | (self["ffr_ct"] <= ABNORMAL_FFR)
        return self.has_abnormal_treadmill | has_much_calcium | has_abnormal_imaging


def never_unlikely(schema: Schema, rows: Floats) -> Bools:
    """Which patients have a finding that forbids the verdict `unlikely`, whatever their probability."""
    if not schema.has_guideline:
        return schema.below_floor(rows)
    return Findings(schema, rows).has_positive_test


def heading(field: Field) -> str:
    """The part of an assessment that one of the embedded model's fields belongs to."""
    if field.panel:
        return field.panel.capitalize()
    if field.role in AT_REST:
        return "Measurements"
    if field.role in IMAGING:
        return "Imaging"
    return "Cautions" if field.role == "cautions" else "History"
