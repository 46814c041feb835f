"""One piece of advice, and the record that a guideline is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from .situation import Situation

Test = Literal[
    "none",
    "calcium_score",
    "ct_angiography",
    "stress_imaging",
    "ffr_ct",
    "invasive_angiography",
    "coronary_function_test",
    "specialist_review",
]
"""A test whose result has a field bears that field's name."""
TESTS: tuple[Test, ...] = get_args(Test)
TEST_TITLES: dict[Test, str] = {
    "none": "No test now",
    "calcium_score": "Calcium scoring",
    "ct_angiography": "CT angiography",
    "stress_imaging": "Stress imaging",
    "ffr_ct": "FFR-CT",
    "invasive_angiography": "Invasive angiography",
    "coronary_function_test": "Coronary function testing",
    "specialist_review": "Specialist review",
}
OURS = "heartfuse's own advice"
"""The source of whatever no guideline that we checked says of this patient."""

Topic = Literal[
    "high_risk_anatomy",
    "high_risk_ischaemia",
    "angina_on_little_effort",
    "stress_after_ct",
    "stress_in_place_of_ct",
    "ct_in_place_of_stress",
    "ffr_ct",
    "abnormal_ffr_ct",
    "still_unclear",
    "angina_without_obstruction",
]
"""The places in the pathway at which a guideline may have something to say."""


class Advice(NamedTuple):
    """Reads "{test} {verb}, because {reason} ({source})."."""

    test: Test
    verb: str
    reason: str
    source: str = OURS
    proviso: str = ""

    @property
    def text(self) -> str:
        subject = "Testing" if self.test == "none" else TEST_TITLES[self.test]
        return f"{subject} {self.verb}, because {self.reason} ({self.source}). {self.proviso}".rstrip()


@dataclass(frozen=True, eq=False)
class Guideline:
    name: str
    first_tests: Callable[[Situation], list[Advice]]
    """For a patient whom it covers, and who has had no imaging. Best first."""
    sources: Mapping[Topic, str]
    """How to cite it on each topic that it covers, with a class only where it gives one that was checked."""
    covers_breathlessness: bool = True

    def source(self, topic: Topic, otherwise: str = OURS) -> str:
        return self.sources.get(topic, otherwise)

    def covers_symptom(self, patient: Situation) -> bool:
        return patient.symptom != "none" and (self.covers_breathlessness or patient.symptom != "breathlessness")
