"""Held-out patients as the cases of a run, and as questions that know only their training fold."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Bools, Floats, Ints, logit, sigmoid
from ...models.bundle import SITE_FOLDS, Bundle, site_folds
from ...models.errors import InputError
from ...models.guidelines import never_unlikely
from ...models.schema import SETTINGS, Cohort
from ...models.scoring import VERDICTS, Cuts, field_gaps, field_span, nearest_first
from ...prompts import Templates, describe_patient
from .held_out import HeldOutCohort
from .scores import NEVER_TESTED

FOR_WEIGHTS = -1
"""The fold of a patient who is not tested, and is asked about only so that weights can be fitted."""
_LARGEST_NUDGE = 0.1
"""In standard deviations. The smallest nudge is one step of the last digit."""
_FEWEST_VALUES_TO_NUDGE = 12
_MOST_DIGITS = 6
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Cases:
    """The patients of a run, with every probability that needs no language model."""

    patients: Cohort
    positions: Ints
    """In their table, from 0."""
    folds: Ints
    ensemble: Floats
    served: Floats
    """What the tools answer in the run's setting. Fusion starts from it."""
    uncertain: Bools
    """Whom a gated run asks about."""
    inner: Floats
    """A row for each fold: the served probability of the cases that may fit that fold's weights, else NaN.

    They are outside the fold, and were scored by members that saw neither them nor the fold.
    """
    rivals: Mapping[str, Floats] = field(default_factory=dict[str, Floats])
    """The published models and, for a taught model, `prior` and `untaught`."""
    baselines: Mapping[str, Floats] = field(default_factory=dict[str, Floats])
    """The user's own columns of probabilities."""
    other_setting: Floats | None = None
    """The served probability in the setting that the run did not use, if the model has settings."""
    reworded_ensemble: Floats | None = None
    """For the nudged patients of the memorisation check."""
    ids: NDArray[np.str_] | None = None
    """As the user's column `id` has them. They belong in the predictions alone: never in a prompt or a report."""

    @classmethod
    def none(cls, nobody: Cohort) -> "Cases":
        """For a run that has no outcomes to test against."""
        numbers = np.empty(0)
        return cls(nobody, numbers.astype(int), numbers.astype(int), numbers, numbers, numbers.astype(bool), numbers)

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def tested(self) -> Bools:
        return self.folds != FOR_WEIGHTS

    def asked(self, gate: bool) -> Bools:
        return self.uncertain if gate else np.ones(len(self), bool)


@dataclass(frozen=True, eq=False)
class ExamplePool:
    """The training patients that a prompt may show as solved examples.

    The choice never looks at an outcome, as find_similar_cases does through the ensemble's importances. So an answer
    depends on no outcomes but those that its prompt shows, and may help to fit the weights of every other fold.
    """

    cohort: Cohort
    allowed: Ints
    """The positions of the patients that may be shown."""
    is_foreign: bool = False
    """They are of another population than the patient's."""

    def nearest(self, row: Floats, count: int) -> Ints:
        """By Gower's distance; the nearest comes last, next to the question."""
        self._check()
        distances = np.zeros(len(self.allowed), np.float32)
        for column in np.flatnonzero(~np.isnan(row)).tolist():
            distances += field_gaps(row[column], *self._columns[column])
        return self.allowed[nearest_first(distances, count)[::-1]]

    def random(self, row: Floats, count: int, seed: int) -> Ints:
        """The same draw for the same patient, whoever else is in the run."""
        self._check()
        generator = np.random.default_rng([seed, zlib.crc32(np.nan_to_num(row).tobytes())])
        return generator.choice(self.allowed, min(count, len(self.allowed)), replace=False)

    def _check(self) -> None:
        if not len(self.allowed):
            raise InputError(
                "The model was made without examples to show. Give the table it was trained on as `data=`."
            )

    @cached_property
    def _columns(self) -> list[tuple[Floats, float]]:
        """Each field's values, and the difference that makes two patients wholly unlike in it."""
        columns = zip(self.cohort.schema.fields, self.cohort.rows[self.allowed].T, strict=True)
        return [(values.astype(np.float32), field_span(each, values)) for each, values in columns]


@dataclass(frozen=True, eq=False)
class Question:
    """One patient for a strategy to ask about. It has no outcome, so no prompt can hold one."""

    case: int
    row: Floats
    served: float
    """The probability that the tools give this patient."""
    pool: ExamplePool
    load_bundle: Callable[[], Bundle] | None = None
    """Gives the model behind an agent's tools: one object for all the questions of a fold."""
    context: Mapping[str, str] = field(default_factory=dict[str, str])
    """What only the language model sees."""
    setting: str | None = None
    reworded: bool = False

    def describe(self, templates: Templates) -> str:
        """The patient in words, with any context."""
        template = "patient_reworded" if self.reworded else "patient"
        return describe_patient(templates, self.pool.cohort.schema, self.row, self.context, template)


def make_cases(held_out: HeldOutCohort, positions: Ints) -> Cases:
    scores = held_out.folds.scores
    patients = replace(held_out.cohort.take(positions), groups=scores.units[positions])
    folds = scores.fold_of[positions]
    ensemble = scores.ensemble[positions]
    served = ensemble
    inner = scores.inner[:, positions]
    other_setting = None
    if not held_out.serves_the_ensemble:
        served = _by_own_fold(held_out.bundles, folds, patients.rows, Bundle.predict)
        inner = np.array([_as_served(*each, patients.rows) for each in zip(held_out.bundles, inner, strict=True)])
    # A site's cuts were chosen for the probability that it serves, and any others for the ensemble's own.
    gated = served if held_out.model.site else ensemble
    uncertain = verdict_positions(patients, gated, folds, scores.gate_cuts) == VERDICTS.index("uncertain")
    if held_out.model.offers_settings and (held_out.selection.has_table or held_out.selection.setting):
        [other] = set(SETTINGS) - {held_out.model.setting}
        bundles = [bundle.answering_for(other) for bundle in held_out.bundles]
        other_setting = _by_own_fold(bundles, folds, patients.rows, Bundle.predict)
    if len(inner) == 1:
        # One model scored them all and saw none, so the weights are cross-fitted among the tested patients.
        folds = site_folds(patients)
        inner = np.array([np.where(folds == fold, np.nan, served) for fold in range(SITE_FOLDS)])
    return Cases(
        patients,
        held_out.patients.row_numbers[positions],
        folds,
        ensemble,
        served,
        uncertain,
        inner,
        held_out.rivals(positions),
        {name: probabilities[positions] for name, probabilities in held_out.patients.baselines.items()},
        other_setting,
        ids=None if held_out.patients.ids is None else held_out.patients.ids[positions],
    )


def verdict_positions(patients: Cohort, probabilities: Floats, folds: Ints, cuts: Sequence[Cuts]) -> Ints:
    """Each patient's verdict as a position in VERDICTS, by its own fold's cuts or by the only ones."""
    floors = never_unlikely(patients.schema, patients.rows)
    by_fold = np.array([each.positions(probabilities, floors) for each in cuts])
    return by_fold[folds.clip(0, len(cuts) - 1), np.arange(len(folds))]


def make_questions(held_out: HeldOutCohort, cases: Cases, hidden: Ints | None = None) -> list[Question]:
    """No question may show a hidden patient as an example."""

    @cache
    def pool_of(fold: int) -> ExamplePool:
        allowed = held_out.training_without(fold, np.empty(0, int) if hidden is None else hidden)
        return ExamplePool(held_out.cohort, allowed, held_out.has_foreign_examples)

    @cache
    def bundle_of(fold: int) -> Bundle:
        return held_out.bundle_with_examples(fold, pool_of(fold).allowed)

    positions = held_out.positions_of(cases.positions)
    folds = held_out.folds.scores.fold_of[positions]
    return [
        Question(
            case,
            held_out.cohort.rows[position],
            float(cases.served[case]),
            pool_of(fold),
            partial(bundle_of, fold),
            held_out.context_of(position),
            held_out.model.setting,
        )
        for case, (position, fold) in enumerate(zip(positions.tolist(), folds.tolist(), strict=True))
    ]


def reword(held_out: HeldOutCohort, cases: Cases, questions: Sequence[Question]) -> tuple[Cases, list[Question]]:
    """The questions again for the memorisation check, each number nudged, and the ensemble's view of that."""
    positions = held_out.positions_of(cases.positions)
    folds = held_out.folds.scores.fold_of[positions]
    rows = _nudged(held_out.cohort, held_out.selection.seed)[positions]
    served = _by_own_fold(held_out.bundles, folds, rows, Bundle.predict)
    ensemble = _by_own_fold(held_out.bundles, folds, rows, Bundle.ensemble_probability)
    reworded = [
        replace(each, row=rows[each.case], served=float(served[each.case]), reworded=True) for each in questions
    ]
    return replace(cases, reworded_ensemble=ensemble), reworded


def without_seen_outcomes(held_out: HeldOutCohort, cases: Cases, shown: Iterable[tuple[int, Sequence[int]]]) -> Cases:
    """Given each case with the examples that its prompt showed, bars it from the weights of those examples' folds."""
    inner = cases.inner.copy()
    for case, examples in shown:
        seen_folds = held_out.folds.scores.fold_of[list(examples)]
        inner[seen_folds[seen_folds != NEVER_TESTED], case] = np.nan
    return replace(cases, inner=inner)


def _by_own_fold(
    bundles: Sequence[Bundle], folds: Ints, rows: Floats, predict: Callable[[Bundle, Floats], Floats]
) -> Floats:
    probabilities = np.full(len(rows), np.nan)
    for fold in np.unique(folds).tolist():
        probabilities[folds == fold] = predict(bundles[fold], rows[folds == fold])
    return probabilities


def _as_served(bundle: Bundle, inner: Floats, rows: Floats) -> Floats:
    """The inner members' probabilities, moved as far as the fold's bundle moves its own ensemble's in serving."""
    return sigmoid(logit(inner) + logit(bundle.predict(rows)) - logit(bundle.ensemble_probability(rows)))


def _nudged(cohort: Cohort, seed: int) -> Floats:
    rows = cohort.rows.copy()
    generator = np.random.default_rng(seed)
    for each, values in zip(cohort.schema.fields, rows.T, strict=True):
        known = values[~np.isnan(values)]
        if not each.is_numeric or len(np.unique(known)) < _FEWEST_VALUES_TO_NUDGE:
            continue
        digits = _usual_digits(known)
        most_steps = max(1, int(_LARGEST_NUDGE * known.std() * 10**digits))
        steps = generator.integers(1, most_steps, len(rows), endpoint=True)
        nudged = (values + generator.choice([-1, 1], len(rows)) * steps / 10**digits).round(digits)
        # Zero means none, and a change of sign is another finding.
        values[:] = np.where(nudged * values > 0, nudged.clip(known.min(), known.max()), values)
    return rows


def _usual_digits(values: Floats) -> int:
    """The decimals to which nearly all of the values were recorded."""
    for digits in range(_MOST_DIGITS):
        if np.mean(values.round(digits) == values) > _NEARLY_ALL:
            return digits
    return _MOST_DIGITS
