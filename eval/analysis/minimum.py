"""The least that one of a run's figures may be, as `fail_under` gives it."""

import re
from dataclasses import dataclass

from ...models.arrays import reported
from ...models.errors import InputError
from ...models.measures import METRICS, SYNONYMS, find_metric
from .faithfulness import NotesSummary
from .summary import Summary

_FAITHFULNESS = "faithfulness"
"""The share of an agent's assessments that have no fault."""
_HIGHER_IS_BETTER = (
    *(name for name in [*METRICS, *SYNONYMS] if find_metric(name).better == "higher"),
    _FAITHFULNESS,
)
_FORM = re.compile(
    rf"(((?P<system>.+)\.)?(?P<metric>{'|'.join(_HIGHER_IS_BETTER)})=)?(?P<least>0?\.\d+|[01](\.0*)?)", re.IGNORECASE
)


@dataclass(frozen=True)
class Minimum:
    system: str | None
    """By default, the one whose answer a user would get."""
    metric: str
    least: float

    @classmethod
    def parse(cls, text: str) -> "Minimum":
        parts = _FORM.fullmatch(text)
        if not parts:
            raise InputError(
                f"`fail_under=` takes a fraction, as in 0.88, accuracy=0.8 or llm.auc=0.85, not {text!r}. "
                f"The metrics are {', '.join(_HIGHER_IS_BETTER)}."
            )
        return cls(parts["system"], (parts["metric"] or "auc").lower(), float(parts["least"]))

    def check(self, *, has_outcomes: bool, has_agent: bool) -> None:
        """Refuses a minimum for a figure that such a run does not have."""
        if self.metric == _FAITHFULNESS and not has_agent:
            raise InputError('`fail_under=` names faithfulness, which only a run of `strategy="agent"` has.')
        if self.metric != _FAITHFULNESS and not has_outcomes:
            raise InputError(f"This run has no outcomes, so give `fail_under=` as faithfulness={self.least:g}.")

    def shortfall(self, summary: Summary | NotesSummary) -> str | None:
        """Why the run fails this minimum, if it does."""
        self.check(has_outcomes=isinstance(summary, Summary), has_agent=summary.faithfulness is not None)
        if self.metric == _FAITHFULNESS or isinstance(summary, NotesSummary):
            assert summary.faithfulness
            share = summary.faithfulness.share
            return None if share >= self.least else f"faithfulness is {share}, under {self.least:g}."
        system = self.system or summary.roles.final
        if system not in summary.systems:
            system = summary.roles.served if system.lower() == "served" else system.lower()
        if system not in summary.systems:
            names = ", ".join(summary.systems)
            raise InputError(f"`fail_under=` names {self.system}, but the run's systems are {names}.")
        if summary.is_incomplete:
            return f"{system}.{self.metric} cannot be judged: {summary.unanswered:,} patients have no answer."
        value = summary.systems[system][self.metric].value
        value = None if value is None else reported(value)  # as the user reads it in the JSON
        if value is not None and value >= self.least:
            return None
        return f"{system}.{self.metric} is {'undefined' if value is None else value}, under {self.least:g}."
