"""Unknown values in training: fitting the gap filler, and the complete rows that learners are given."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..schema import Cohort, Field, Schema
from ..scoring import GapFiller
from .learner import HALFWAY_MARGIN, TrainingSet
from .logistic import fit_logistic

_SHRINKAGE_ROWS = 20
"""The ridge penalty, as a number of patients in whom the fields are unrelated."""
_MOST_SPARSE_COPIES = 3_000
"""Enough to learn from. More would only weigh some patients twice."""
_SHARES_HIDDEN = (0.5, 1)
"""The range of the share of the halfway fields that a sparse copy lacks."""
_RIDGE_FOR_DIRECTIONS = 10


def prepare(cohort: Cohort, seed: int) -> tuple[GapFiller, TrainingSet]:
    """Fill the gaps, and add half of the patients again without each test, and again with most halfway fields unknown.

    The copies teach the members what the other fields are worth alone, and keep a missing value from pointing to
    the hospital that rarely recorded it.
    """
    schema = cohort.schema
    random = np.random.default_rng(seed)
    halfway = halfway_columns(schema)
    filler = fit_neutral_filler(cohort)
    rows = [cohort.rows]
    outcomes = [cohort.outcomes]
    for panel in schema.panels:
        half = random.permutation(len(cohort))[::2]
        rows.append(without_panel(schema, cohort.rows[half], panel))
        outcomes.append(cohort.outcomes[half])
    if halfway:
        half = random.permutation(len(cohort))[::2][:_MOST_SPARSE_COPIES]
        rows.append(_mostly_unknown(cohort.rows[half], halfway, random))
        outcomes.append(cohort.outcomes[half])
    complete = _fill_and_scatter(schema, filler, np.vstack(rows), random)
    training = TrainingSet(schema, complete, np.concatenate(outcomes), seed, halfway)
    return filler, _with_directions(training)


def without_panel(schema: Schema, rows: Floats, panel: str) -> Floats:
    """The patients as they would be without one test."""
    in_panel = np.array([field.panel == panel and not field.required for field in schema.fields])
    return np.where(in_panel, np.nan, rows)


def fit_filler(schema: Schema, rows: Floats) -> GapFiller:
    """It never sees an outcome."""
    fields = schema.fields
    times_known = (~np.isnan(rows)).sum(axis=0)
    floors = [-np.inf if field.floor is None else field.floor.value for field in fields]
    filled = np.maximum(rows, floors)
    filled[:, times_known == 0] = 0
    low = np.nanmin(filled, axis=0)
    high = np.nanmax(filled, axis=0)
    # Fields that are usually known come first, so that they inform the rest.
    order = sorted(range(len(fields)), key=lambda column: (not fields[column].required, -times_known[column]))
    intercepts = np.zeros(len(fields))
    slopes = np.zeros((len(fields), len(fields)))
    for position, column in enumerate(order):
        field = fields[column]
        is_known = ~np.isnan(filled[:, column])
        values = filled[is_known, column]
        if field.direction == 0:
            intercepts[column] = _usual_value(field, values)
        else:
            earlier = [other for other in order[:position] if not fields[other].is_nominal]
            signs = np.array([fields[other].direction * field.direction for other in earlier])
            predictors = filled[is_known][:, earlier]
            if earlier:
                slopes[column, earlier] = _signed_ridge(predictors, values, signs)
            intercepts[column] = values.mean() - predictors.mean(axis=0) @ slopes[column, earlier]
        estimates = np.nan_to_num(filled[~is_known]) @ slopes[column] + intercepts[column]
        filled[~is_known, column] = estimates.clip(low[column], high[column])
    return GapFiller(np.array(order), intercepts, slopes, low, high)


def halfway_columns(schema: Schema) -> tuple[int, ...]:
    """The fields with two values for which unknown is a third, between them.

    Taking each such field at its commoner value makes a patient of whom little is known look like an extreme one.
    A field with a direction is spared that where the schema requires others, because it is estimated from them.
    """
    return tuple(
        column
        for column, field in enumerate(schema.fields)
        if (field.kind == "boolean" or len(field.levels) == 2)
        and not (field.required or field.panel)
        and not (field.direction and schema.has_required_field)
    )


def fit_neutral_filler(cohort: Cohort) -> GapFiller:
    """Where a yes or no or a category has no direction, fills it with a constant that leaves the risk as it is."""
    filler = fit_filler(cohort.schema, cohort.rows)
    halfway = halfway_columns(cohort.schema)
    intercepts = filler.intercepts.copy()
    for column, field in enumerate(cohort.schema.fields):
        if field.direction or field.is_numeric:
            continue
        is_known = ~np.isnan(cohort.rows[:, column])
        if not is_known.any():
            continue
        codes = cohort.rows[is_known, column].astype(int)
        if column in halfway:
            intercepts[column] = codes.mean().clip(2 * HALFWAY_MARGIN, 1 - 2 * HALFWAY_MARGIN)
        else:
            intercepts[column] = _most_neutral_level(codes, cohort.outcomes[is_known])
    return replace(filler, intercepts=intercepts)


def _most_neutral_level(codes: Ints, outcomes: Ints) -> int:
    """Of the levels that are not rare, the one whose share with the outcome is nearest to everyone's."""
    counts = np.bincount(codes)
    common = np.flatnonzero(counts >= counts.mean() / 2)
    shares = np.bincount(codes, outcomes)[common] / counts[common]
    return int(common[np.abs(shares - outcomes.mean()).argmin()])


def _mostly_unknown(rows: Floats, halfway: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Other fields are left known: they are filled with real values, which such copies would blur."""
    shares = random.uniform(*_SHARES_HIDDEN, size=(len(rows), 1))
    is_halfway = np.isin(np.arange(rows.shape[1]), halfway)
    return np.where((random.random(rows.shape) < shares) & is_halfway, np.nan, rows)


def _with_directions(training: TrainingSet) -> TrainingSet:
    """Gives each halfway field the direction that it has in a logistic model, unless the schema states one.

    Monotone members then score an unknown between the field's two values.
    """
    fields = list(training.schema.fields)
    undirected = [column for column in training.halfway_columns if not fields[column].direction]
    if not undirected:
        return training
    model = fit_logistic(training, 1, _RIDGE_FOR_DIRECTIONS).member
    slopes = np.bincount(model.column, model.slope, len(fields))
    for column in undirected:
        fields[column] = fields[column].model_copy(update={"risk": "rises" if slopes[column] >= 0 else "falls"})
    return replace(training, schema=training.schema.model_copy(update={"fields": tuple(fields)}))


def _fill_and_scatter(schema: Schema, filler: GapFiller, rows: Floats, random: np.random.Generator) -> Floats:
    """Fill the gaps, and scatter each estimated number as widely as the measured ones.

    Bare estimates bunch together. A tree finds the bunch, and so learns which hospital left the field out.
    A test's fields are left as they are, because training hides those on purpose, at every hospital.
    """
    complete = filler.fill(rows)
    scatter = np.zeros(rows.shape)
    for column, field in enumerate(schema.fields):
        gaps = np.isnan(rows[:, column])
        if field.is_numeric and not field.panel and 0 < gaps.sum() < len(gaps):
            residuals = complete[:, column] - complete @ filler.slopes[column] - filler.intercepts[column]
            scatter[gaps, column] = random.choice(residuals[~gaps], gaps.sum())
    return (complete + scatter).clip(filler.low, filler.high)


def _usual_value(field: Field, values: Floats) -> float:
    """A constant that the field can really take: with no known direction, any estimate could move risk either way."""
    if field.is_numeric:
        return float(np.quantile(values, 0.5, method="lower"))
    return float(np.bincount(values.astype(int)).argmax())


def _signed_ridge(predictors: Floats, target: Floats, signs: Ints) -> Floats:
    """Ridge regression in which each slope keeps its sign, or is free where that is 0."""
    from scipy.optimize import lsq_linear

    spread = np.where(np.ptp(predictors, axis=0) > 0, predictors.std(axis=0), np.inf)
    standardised = (predictors - predictors.mean(axis=0)) / spread
    design = np.vstack([standardised, np.sqrt(_SHRINKAGE_ROWS) * np.eye(len(signs))])
    wanted = np.concatenate([target - target.mean(), np.zeros(len(signs))])
    lowest = np.where(signs > 0, 0, -np.inf)
    highest = np.where(signs < 0, 0, np.inf)
    return lsq_linear(design, wanted, (lowest, highest), method="bvls").x.clip(lowest, highest) / spread
