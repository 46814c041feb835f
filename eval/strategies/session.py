"""What an agent did with the tools, and where that departs from the patient whom it was given."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ...models.bundle import PREVALENCE, SETTING, Bundle
from ...models.record import Record
from ...models.schema import Schema, Value, spelling_key
from ..llm import Json

FINAL_TOOL = "fuse_judgement"
_JUDGEMENTS = ("llm_probability", "llm_probability_from_fields")

_SCORES = ("probability", "served_probability", "ensemble_probability")
_COPY_DISTANCE = 0.00501
"""A score that is rounded to a whole percent is still a copy."""
_SAME_NUMBER = 0.005
"""The relative slack for a conversion of units, whose factor may have been rounded."""
_ROUNDS_TO_WHOLE_FROM = 20
"""From this size, a measurement may lose its decimals."""
_NO_IS_THE_SAME_AS_UNKNOWN = ("cautions", "extensive_ischaemia")
_NUMBER = re.compile(r"(\d*\.?\d+)\s*(%|percent)?")


@dataclass(frozen=True)
class AgentStep:
    """Something that the model said, or a tool that it called."""

    text: str
    tool: str = ""
    arguments: Json = field(default_factory=dict[str, Any])
    result: Json | None = None
    """None where the tool refused the call."""
    turn: int = 0

    @property
    def scores(self) -> list[float]:
        """The probabilities that the tool gave back."""
        result = self.result or {}
        return [each[name] for each in [result, *result.get("results", [])] for name in _SCORES if name in each]


class ToolCall(Record):
    """A call as a run stores it."""

    tool: str
    arguments: Json
    scores: tuple[float, ...] = ()


class Fault(Record):
    kind: Literal["changed", "invented", "omitted", "anchored", "scored"]
    field: str = ""
    given: Value | None = None
    """What the agent passed."""
    true: Value | None = None
    """What the patient has; or the score that was copied; or why the patient must not be scored."""

    def __str__(self) -> str:
        given = _in_words(self.given)
        true = _in_words(self.true)
        return {
            "changed": f"Changed {self.field} from {true} to {given}.",
            "invented": f"Invented {self.field} as {given}.",
            "omitted": f"Omitted {self.field}, which is {true}.",
            "anchored": f"Gave {given} as its own judgement after it had seen the score {true}.",
            "scored": f"Scored a patient who must not be scored ({true}).",
        }[self.kind]


def _in_words(value: Value | None) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    return str(value).lower()


@dataclass
class Session:
    steps: list[AgentStep] = field(default_factory=list[AgentStep])
    error: str = ""
    """Why the model stopped answering, if it did."""
    withheld: bool = False
    """Whether that was the endpoint's doing."""

    @property
    def reasoning(self) -> str:
        return "\n".join(step.text for step in self.steps if not step.tool)

    @property
    def final_call(self) -> AgentStep | None:
        """The call that gave the answer. Earlier ones may ask what would follow from other findings."""
        answered = [step for step in self.steps if step.tool == FINAL_TOOL and step.result]
        return next((step for step in reversed(answered) if not step.arguments.get("what_if")), None)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(tool=step.tool, arguments=step.arguments, scores=tuple(step.scores))
            for step in self.steps
            if step.tool
        )

    def faults(self, bundle: Bundle, patient: dict[str, Value | None]) -> tuple[Fault, ...]:
        """Where the final call departs from the patient, from the bundle's setting, or from a judgement of its own."""
        call = self.final_call
        if call is None:
            return ()
        return (*_field_faults(bundle.schema, patient, call), *_option_faults(bundle, call), *self._anchoring(call))

    def _anchoring(self, call: AgentStep) -> list[Fault]:
        assert call.result
        scoring = [step for step in self.steps if step.scores and step.turn < call.turn]
        if not scoring:
            return []
        # A number that it wrote down before it saw any score is its own, however close it comes.
        own = [number for step in self.steps if step.turn <= scoring[0].turn for number in _probabilities_in(step)]
        for name in _JUDGEMENTS:
            judgement = call.result[name]
            if judgement is None or any(math.isclose(judgement, number) for number in own):
                continue
            for score in (score for step in scoring for score in step.scores):
                if abs(judgement - score) <= _COPY_DISTANCE:
                    return [Fault(kind="anchored", field=name, given=judgement, true=score)]
        return []


def patient_in(call: AgentStep, schema: Schema) -> Json:
    """Those of a call's arguments that are fields."""
    fields = {spelling_key(name) for name in schema.names}
    return {name: value for name, value in call.arguments.items() if spelling_key(name) in fields}


def _field_faults(schema: Schema, patient: dict[str, Value | None], call: AgentStep) -> Iterator[Fault]:
    for name, given in schema.decode(schema.encode(patient_in(call, schema))).items():
        true = patient.get(name)
        if _is_same(given, true):
            continue
        if schema.field(name).role in _NO_IS_THE_SAME_AS_UNKNOWN and not given and not true:
            continue
        if true is None:
            yield Fault(kind="invented", field=name, given=given)
        elif given is None:
            yield Fault(kind="omitted", field=name, true=true)
        else:
            yield Fault(kind="changed", field=name, given=given, true=true)


def _option_faults(bundle: Bundle, call: AgentStep) -> list[Fault]:
    assert call.result
    if (prevalence := call.result["prevalence"]) is not None:
        return [Fault(kind="invented", field=PREVALENCE.name, given=prevalence)]
    if (setting := call.result["setting"]) != bundle.setting:
        return [Fault(kind="changed", field=SETTING.name, given=setting, true=bundle.setting)]
    return []


def _is_same(given: Value | None, true: Value | None) -> bool:
    if not isinstance(given, int | float) or not isinstance(true, int | float):
        return given == true
    if abs(true) >= _ROUNDS_TO_WHOLE_FROM and abs(given - true) <= 0.5:
        return True
    return math.isclose(given, true, rel_tol=_SAME_NUMBER)


def _probabilities_in(step: AgentStep) -> list[float]:
    """The numbers in what the model itself wrote at this step, with percentages as fractions."""
    written = " ".join(str(step.arguments.get(name)) for name in _JUDGEMENTS) if step.tool else step.text
    return [float(digits) / 100 if percent else float(digits) for digits, percent in _NUMBER.findall(written)]
