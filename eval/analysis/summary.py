"""What a run shows: the JSON of `heartfuse eval --json`."""

from typing import Literal

from ...models.measures import SIGNIFICANCE, Difference, Estimate, PValue, Unrounded
from ...models.record import Record
from ...models.scoring import DEFAULT_LLM_WEIGHT
from ..folds import Exclusion, LearningCurve
from ..llm import Usage
from .faithfulness import Faithfulness
from .system_names import SystemName

Differences = dict[str, Difference]
"""By metric."""
Metrics = dict[str, dict[str, Estimate]]
"""By system, then by metric."""


def pair_name(first: str, second: str) -> str:
    """The key of the first system's figures less the second's."""
    return f"{first} - {second}"


class Roles(Record):
    """The part that each system plays in a run. The rest are the ensemble, the language model and their fusions."""

    served: str
    """The one that the tools serve, and that fusion starts from."""
    final: str
    """The one whose answer a user would get."""
    rivals: list[str]
    baselines: list[str]
    members: list[str]

    @property
    def answers(self) -> list[str]:
        """The systems that can be served: the model, and both fusions if a language model took part."""
        return [self.served] if self.final == self.served else [self.served, "fitted", self.final]

    @property
    def headline(self) -> str:
        """The one that serving this run would give."""
        return self.served if self.final == self.served else "fitted"


class Subgroup(Record):
    n: int
    prevalence: Unrounded
    systems: Metrics


class CompleteCases(Record):
    """The patients with no gaps. It has no figures where they are everyone or nobody."""

    n: int
    systems: Metrics
    comparisons: dict[str, Differences]


class Flow(Record):
    """From the table's rows to the tested patients."""

    rows: int
    exclusions: tuple[Exclusion, ...]
    tested: int
    with_outcome: int


class Repeats(Record):
    count: int
    auc: dict[str, list[Unrounded | None]]
    """By system, for each repeat alone. The first is the one in the run's other figures."""
    intraclass_correlation: Unrounded | None
    """Of the language model's single answers: 1 if it always gives a patient the same probability."""
    same_call: Unrounded | None
    """The chance that two answers about one patient fall on the same side of the threshold."""


class CategoryFigures(Record):
    n: int
    share: Estimate
    observed: Estimate
    """The share of its patients who have the outcome."""
    expected: Unrounded | None
    """Their mean probability."""


class WeakSubgroup(Record):
    name: str
    fault: Literal["discrimination", "calibration"]
    auc_of_the_rest: Unrounded | None = None
    p: PValue
    """Against the other patients, multiplied by the number of tests made."""

    @property
    def is_beyond_chance(self) -> bool:
        return self.p < SIGNIFICANCE


class OtherSetting(Record):
    """The served probability in the setting that the run did not use."""

    setting: str
    expected: Estimate
    brier: Estimate
    brier_difference: Difference
    """The other setting's less the run's own."""

    @property
    def fits_better(self) -> bool:
        return self.brier_difference.is_beyond_chance and (self.brier_difference.value or 0) < 0


class Weight(Record):
    default: float = DEFAULT_LLM_WEIGHT
    fitted: float
    """This and the next three are fitted on all of the run's patients, and are what `serve --run` uses."""
    findings_weight: float
    """Of the second step, for what the context changed in the language model's judgement."""
    llm_bias: float
    """How far the language model overstates risk, in log-odds."""
    llm_slope: float
    """What its log-odds are multiplied by. Above 1, it is too cautious."""
    by_fold: list[float]
    """The first weight as each fold fitted it on the other patients; what the fitted system uses."""


class Gate(Record):
    is_on: bool
    calls_saved: int
    """The patients of whom the model is sure, about whom a gated run does not ask."""
    ensemble_errors: int
    """The served system's wrong calls among those: the most that asking could have put right."""
    cost: Differences | None
    """Gated less ungated fusion, where the model answered for everyone."""


class Memorisation(Record):
    """Reworded and perturbed, less as recorded. The ensemble's change is what the perturbation alone does."""

    llm: Differences
    ensemble: Differences
    failures: int


class Summary(Record):
    title: str
    conclusion: str = ""
    split: str
    is_outside_test: bool
    refits_site: bool
    """A site update was fitted again in folds."""
    setting: str | None
    outcome: str
    outcome_meaning: str
    """It follows "the probability that"."""
    threshold: float
    n: int
    asked: int
    """The patients about whom a language model was asked."""
    failures: int
    """Those for whom any request failed."""
    unanswered: int
    """Those for whom some model gave no answer that counts."""
    withheld: int
    """Those whose answer an endpoint withheld. They are left out of the language model's own figures."""
    is_incomplete: bool
    """So many are unanswered that the run supports no claim about which system is better."""
    roles: Roles
    names: dict[str, SystemName]
    systems: Metrics
    comparisons: dict[str, Differences]
    fusion_beats: dict[str, bool | None]
    """Whether the fitted fusion's AUC is higher, beyond chance, than each of these systems'; null if untested."""
    flow: Flow | None
    """Runs before format 3 have none."""
    complete_cases: CompleteCases
    categories: dict[str, dict[str, CategoryFigures]]
    """By system, then by the guideline's category, or by verdict for a model that has no setting."""
    subgroups: dict[str, Subgroup]
    weak_subgroups: dict[str, list[WeakSubgroup]]
    """By system."""
    other_setting: OtherSetting | None
    faithfulness: Faithfulness | None
    weight: Weight | None
    gate: Gate | None
    memorisation: Memorisation | None
    repeat_spread: Unrounded | None
    """The mean gap between a model's highest and lowest answer for one patient."""
    repeats: Repeats | None
    failure_causes: dict[str, int]
    usage: Usage
    seconds_a_patient: Unrounded | None
    """How long the language models' replies about one patient took, one after another."""
    cost_a_patient: float | None
    learning_curve: LearningCurve | None
    notes: tuple[str, ...]
    """Caveats on the figures."""
    reading_notes: tuple[str, ...]
    """How the table was read."""

    @property
    def titles(self) -> dict[str, str]:
        return {system: name.title for system, name in self.names.items()}
