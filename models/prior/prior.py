"""What a prior says: for each column of a table, how its values move the log-odds of the outcome."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from ..record import Record
from ..wording import on_one_line

MOST_LOG_ODDS = 10
"""An odds ratio of 22,000. A larger effect is a slip, such as a percentage or a value in the wrong place."""


Number = Annotated[float, pydantic.Field(allow_inf_nan=False, strict=True)]
LogOdds = Annotated[Number, pydantic.Field(ge=-MOST_LOG_ODDS, le=MOST_LOG_ODDS)]
Name = Annotated[str, pydantic.Field(max_length=200), pydantic.AfterValidator(on_one_line)]
ColumnRole = Literal["predictor", "identifier", "outcome_or_later"]


class _Written(Record):
    """Language models write null for what does not apply, and people leave it out. Both mean the same."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if value is not None}


class FieldPrior(_Written):
    label: Name = ""
    unit: Name = ""
    low: Number | None = None
    """The lowest value that a living patient could have, as `high` is the highest."""
    high: Number | None = None
    role: ColumnRole = "predictor"
    points: tuple[tuple[Number, LogOdds], ...] = ()
    """Values in rising order, each with its log-odds. The curve is straight between them and flat beyond."""
    levels: dict[str, LogOdds] = {}  # noqa: RUF012
    """The log-odds of a category's levels. One that is left out adds nothing."""
    reason: Annotated[str, pydantic.Field(max_length=2000)] = ""
    disagreement: Name = ""
    """In an average of several answers, how they differed on this column, if they did."""

    @pydantic.field_validator("role", mode="before")
    @classmethod
    def _in_any_case(cls, role: Any) -> Any:
        return (role.strip().lower() or "predictor") if isinstance(role, str) else role

    @pydantic.field_validator("points")
    @classmethod
    def _in_order(cls, points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        if len({value for value, _ in points}) < len(points):
            raise ValueError("Two points are at the same value. Keep one of them")
        return tuple(sorted(points))

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.points and self.levels:
            raise ValueError("It has both points and levels. Keep points for a number, or levels for a category")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("Its low is above its high. Swap them")
        return self

    @property
    def has_curve(self) -> bool:
        return bool(self.points or self.levels)

    @property
    def effect(self) -> str:
        """The curve or the levels in one line, such as `30: -0.9, 45: 0, 64: +0.8`."""
        pairs = [(f"{value:g}", log_odds) for value, log_odds in self.points] or self.levels.items()
        return ", ".join(f"{value}: {f'{log_odds:+.2g}' if log_odds else 0}" for value, log_odds in pairs)


class Author(_Written):
    model: Name = ""
    recognised_table: bool | None = None
    """Whether the model said that it knew the table. None if it did not say."""
    answers: Annotated[int, pydantic.Field(ge=1)] = 1
    """How many answers were averaged."""


class Prior(_Written):
    author: Author = Author()
    outcome: Name = ""
    """The outcome in a clinician's words, to follow "the probability of"."""
    prevalence: Annotated[Number, pydantic.Field(gt=0, lt=1)] | None = None
    """The author's guess at the share of the table's patients who have the outcome."""
    fields: Annotated[dict[str, FieldPrior], pydantic.Field(min_length=1)]
    """By the table's headers."""

    @property
    def credit(self) -> str:
        """Who wrote it, and whether they knew the table. Every report of a taught model repeats this."""
        author = self.author
        if not author.model:
            written = "The prior does not say who wrote it."
        elif author.answers == 1:
            written = f"The prior is model-labelled, by {author.model}."
        else:
            written = f"The prior is model-labelled, as the mean of {author.answers} answers from {author.model}."
        recognition = {
            True: "Its author recognised the table, which may flatter the prior's figures.",
            False: "Its author said that it did not recognise the table.",
            None: "It is not known whether its author recognised the table, which would flatter the prior's figures.",
        }
        return f"{written} {recognition[author.recognised_table]}"


PriorSource = Prior | Mapping[str, Any] | str | Path
"""A prior, what its JSON holds, or the path of its file."""
