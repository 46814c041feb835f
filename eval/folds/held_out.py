"""A model, its folds, and the patients that are tested in them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Bools, Floats, Ints
from ...models.bundle import Bundle
from ...models.errors import InputError
from ...models.guidelines import rivals
from ...models.record import Record
from ...models.schema import Cohort
from ...models.scoring import Cuts
from .embedded import REFERRED, Recording
from .learning_curve import LearningCurve
from .sampling import in_subset, sample
from .scores import NEVER_TESTED
from .selection import Selection
from .split import SplitFolds

if TYPE_CHECKING:
    from .outside import OutsideFolds

Validation = Literal["split", "outside", "site_folds"]
"""The model is trained again in folds, or tested as it is, or only its update for a site is fitted again in folds."""


class Exclusion(Record):
    """One step in the flow of patients, from the table's rows to those tested."""

    reason: str
    """It follows "patients who", as in "had no recorded outcome"."""
    count: int


@dataclass(frozen=True, eq=False)
class TablePatients:
    """A table's patients, with all that it says about them beside the fields."""

    cohort: Cohort
    row_numbers: Ints
    """Each one's row in the table, from 0. Some rows may have been left out."""
    exclusions: Sequence[Exclusion] = ()
    """The table's rows that are not in the cohort."""
    id_header: str | None = None
    ids: NDArray[np.str_] | None = None
    context: Sequence[dict[str, str]] = ()
    baselines: Mapping[str, Floats] = field(default_factory=dict[str, Floats])
    notes: Sequence[str] = ()
    """Caveats on the figures."""
    reading_notes: Sequence[str] = ()
    """How the table was read."""


@dataclass(frozen=True, eq=False)
class HeldOutCohort:
    """A patient's position counts the rows of `cohort`, which starts with the table's patients."""

    selection: Selection
    model: Bundle
    """Answering for the setting and the population that are tested."""
    patients: TablePatients
    folds: "SplitFolds | OutsideFolds"
    validation: Validation
    description: str
    model_sha256: str
    """Of the model that these folds stand for."""
    recording: Recording | None = None
    """Judgements of the table's patients that need no key."""
    untested: Mapping[str, Bools] = field(default_factory=dict[str, Bools])
    """The table's patients who may train a fold but must not be tested, by the reason of their `Exclusion`."""

    @cached_property
    def cohort(self) -> Cohort:
        """In the fields that the model serves."""
        schema = self.model.schema
        rows = schema.widen(self.folds.cohort.rows)
        rows[: len(self.patients.cohort)] = self.patients.cohort.rows[:, : len(schema.fields)]
        return replace(self.folds.cohort, schema=self.model.schema, rows=rows)

    @cached_property
    def bundles(self) -> list[Bundle]:
        """Each fold's, answering as the model does."""
        return [replace(bundle, schema=self.model.schema) for bundle in self.folds.bundles]

    @property
    def cuts(self) -> list[Cuts]:
        """Each fold's, for the verdict that it serves."""
        return [self.model.cuts] if self.model.offers_settings else self.folds.scores.verdict_cuts

    @property
    def has_foreign_examples(self) -> bool:
        """Whether the training patients are of another population than the one that the model answers for."""
        is_trained_on_own_table = self.selection.data is not None and self.selection.test is None
        return self.model.site is not None or (self.model.setting == "clinic" and not is_trained_on_own_table)

    @cached_property
    def serves_the_ensemble(self) -> bool:
        """Whether the served probability is the ensemble's own for every patient, so that no bundle need be opened."""
        others = self.cohort.rows[:, len(self.model.schema.learnt.fields) :]
        return self.model.setting in (None, REFERRED) and self.model.site is None and bool(np.isnan(others).all())

    @cached_property
    def patients_sha256(self) -> str:
        """Runs with the same hash number the same patients alike."""
        fingerprint = as_learnt(self.patients.cohort).fingerprint()
        numbers = self.patients.row_numbers
        if (numbers == np.arange(len(numbers))).all():
            return fingerprint
        return hashlib.sha256(fingerprint.encode() + numbers.astype("<i8").tobytes()).hexdigest()

    def chosen(self) -> Ints:
        """The positions of the patients to test."""
        return self._choice[0]

    @property
    def exclusions(self) -> list[Exclusion]:
        """Every row of the table that is not tested, by the first reason that applies to it."""
        return [*self.patients.exclusions, *self._choice[1]]

    def without(self, reason: str, is_untested: Bools) -> "HeldOutCohort":
        """With these of the table's patients left out of the test."""
        return replace(self, untested={**self.untested, reason: is_untested})

    def learning_curve(self) -> LearningCurve:
        if not isinstance(self.folds, SplitFolds):
            raise InputError("`learning_curve=True` trains models, so it takes no `test=` and no calibrated model.")
        return self.folds.learning_curve()

    def positions_of(self, row_numbers: Ints) -> Ints:
        """The positions of the patients in these rows of the table."""
        order = np.argsort(self.patients.row_numbers)
        return order[np.searchsorted(self.patients.row_numbers[order], row_numbers)]

    def position_of(self, patient: int) -> int:
        """A tested patient's position, from their number in a run's predictions."""
        [found] = np.nonzero(self.patients.row_numbers == patient - 1)
        if not len(found) or self.folds.scores.fold_of[found[0]] == NEVER_TESTED:
            raise InputError(
                f"Patient {patient} is not among those tested. Leave `patient=` out to see the first that is."
            )
        return int(found[0])

    def context_of(self, position: int) -> dict[str, str]:
        return self.patients.context[position] if self.patients.context else {}

    def rivals(self, positions: Ints) -> dict[str, Floats]:
        """A taught model's two parts and, where the table was read in their fields, the published models."""
        found = {name: probabilities[positions] for name, probabilities in self.folds.scores.rivals.items()}
        schema = self.patients.cohort.schema
        if schema.guideline is not None:
            rows = self.patients.cohort.rows[positions]
            found.update(rivals(schema, rows, self.model.setting or schema.guideline.setting).items())
        return found

    def training_without(self, fold: int, hidden: Ints) -> Ints:
        """A fold's training patients, less the hidden ones and their twins."""
        scores = self.folds.scores
        return np.flatnonzero(scores.training[fold] & ~np.isin(scores.units, scores.units[hidden]))

    def bundle_with_examples(self, fold: int, examples: Ints) -> Bundle:
        if self.model.site:  # its similar cases are its site's patients, who are those tested if there are folds
            return replace(self.bundles[fold], cases=self.model.cases if len(self.bundles) == 1 else None)
        cases = as_learnt(self.cohort.take(examples)) if len(examples) else None
        return replace(self.bundles[fold], cases=cases)

    @cached_property
    def _choice(self) -> tuple[Ints, list[Exclusion]]:
        selection = self.selection
        outcomes = self.patients.cohort.outcomes
        everyone = np.arange(len(outcomes))
        # Over the whole table, so that a patient is in the same subset under every split.
        subset = in_subset(everyone, outcomes, self.folds.scores.units, selection.subset)
        left_out_for = {
            f"were not in the {selection.subset} subset": ~np.isin(everyone, subset),
            "were used for training alone": self.folds.scores.fold_of[everyone] == NEVER_TESTED,
            **self.untested,
        }
        remaining = everyone
        counts: dict[str, int] = {}
        for reason, is_left_out in left_out_for.items():
            counts[reason] = int(is_left_out[remaining].sum())
            remaining = remaining[~is_left_out[remaining]]
        chosen = sample(remaining, outcomes, selection.limit, selection.seed)
        counts["were not drawn for the sample"] = len(remaining) - len(chosen)
        exclusions = [Exclusion(reason=reason, count=count) for reason, count in counts.items() if count]
        if not len(chosen):
            why = ", and ".join(f"{each.count:,} {each.reason}" for each in exclusions)
            raise InputError(f"No patient is left to test: {why}. Choose another `subset=`, or other patients.")
        return chosen, exclusions


def model_identity(bundle: Bundle, data_sha256: str | None = None) -> str:
    """A hash that a bundle shares with the folds that stand for it. Wording in the schema may change."""
    provenance = bundle.card.provenance
    fields = [
        [each.name, each.kind, each.risk, [level.name for level in each.levels]] for each in bundle.schema.learnt.fields
    ]
    parts = [fields, provenance.recipe, data_sha256 or provenance.data_sha256]
    if bundle.site:
        parts.append(bundle.site.data_sha256)
    if provenance.prior:
        parts.append(repr([(name, each.points, each.levels) for name, each in provenance.prior.fields.items()]))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def as_learnt(cohort: Cohort) -> Cohort:
    """With the ensemble's own fields alone."""
    return replace(cohort, schema=cohort.schema.learnt, rows=np.ascontiguousarray(cohort.schema.narrow(cohort.rows)))
