"""Finds the patients that several runs share, also where their models have different fields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.errors import InputError
from ...models.measures import Predicted
from ...models.schema import spelling_key
from .scored_run import ScoredRun

_FEWEST_TO_RECOGNISE = 10
"""Between two different tables, fewer patients than this may agree by chance."""
_MOSTLY_DISTINCT = 0.9


@dataclass(frozen=True, eq=False)
class Pairing:
    """Runs by their labels, with the patients that are in all of them and whose answer no endpoint withheld."""

    runs: Mapping[str, ScoredRun]
    shared: Mapping[str, Ints]
    """For each run, where those patients are among its own."""

    def predicted(self, systems: Sequence[tuple[str, str]]) -> list[Predicted]:
        """Systems, each after its run's label. The first run's threshold and people count for all."""
        first_label, first = next(iter(self.runs.items()))
        patients = first.predicted(first.served).take(self.shared[first_label])
        return [
            replace(patients, probabilities=self.runs[label].probabilities[system][self.shared[label]])
            for label, system in systems
        ]


def pair_runs(runs: Mapping[str, ScoredRun]) -> Pairing:
    (first_label, first), *others = runs.items()
    partners: dict[str, Ints] = {first_label: np.arange(len(first.patients))}
    for label, run in others:
        found = _partners(first, run)
        if found is None:
            raise InputError(
                f"{first_label} and {label} tested different patients, or read other outcomes, so none can be paired. "
                "Evaluate both on one table, with the same `target=`."
            )
        partners[label] = found
    is_in_all = reduce(np.logical_and, (found >= 0 for found in partners.values()))
    for label, found in partners.items():
        is_in_all = is_in_all & ~runs[label].is_withheld[found]
    if not is_in_all.any():
        raise InputError("The runs share no patient. Evaluate all with the same `subset=`, `limit=` and `seed=`.")
    return Pairing(runs, {label: found[is_in_all] for label, found in partners.items()})


def _partners(first: ScoredRun, other: ScoredRun) -> Ints | None:
    """For each patient of the first run, the same patient's position in the other, or -1. None if the tables differ."""
    by_number = _matches(first.positions.tolist(), other.positions.tolist())
    if first.manifest.patients_sha256 == other.manifest.patients_sha256:
        return by_number
    # One table read for two models keeps its outcomes and at least one column. It keeps its row numbers too, unless
    # a model's own examples stand for it, and those keep their order.
    in_order = _matches(_ranks(first.positions), _ranks(other.positions))
    for partners in (by_number, in_order):
        if _outcomes_agree(first, other, partners) and _share_a_column(first, other, partners):
            return partners
    by_value = _matches(*_distinct_values(first, other))
    return by_value if _outcomes_agree(first, other, by_value) else None


def _matches(keys: list[int] | list[bytes], other_keys: list[int] | list[bytes]) -> Ints:
    """The position of each key among the others, or -1. A key that is repeated on either side matches nothing."""
    repeated = {key for side in (keys, other_keys) for key, count in Counter(side).items() if count > 1}
    positions = {key: position for position, key in enumerate(other_keys) if key not in repeated}
    return np.array([positions.get(key, -1) for key in keys], int)


def _outcomes_agree(first: ScoredRun, other: ScoredRun, partners: Ints) -> bool:
    is_paired = partners >= 0
    if is_paired.sum() < _FEWEST_TO_RECOGNISE:
        return False
    return bool((first.patients.outcomes[is_paired] == other.patients.outcomes[partners[is_paired]]).all())


def _share_a_column(first: ScoredRun, other: ScoredRun, partners: Ints) -> bool:
    is_paired = partners >= 0
    varied = [column for column in first.patients.rows[is_paired].T if len(np.unique(column)) > 1]
    others = other.patients.rows[partners[is_paired]].T
    return any(np.array_equal(one, another, equal_nan=True) for one in varied for another in others)


def _ranks(numbers: Ints) -> list[int]:
    return np.argsort(np.argsort(numbers)).tolist()


def _distinct_values(first: ScoredRun, other: ScoredRun) -> tuple[list[bytes], list[bytes]]:
    """Each run's patients by their values in the fields of both, or none if those do not tell patients apart."""
    other_fields = {
        spelling_key(name): (column, field)
        for column, field in enumerate(other.patients.schema.fields)
        for name in (*field.aliases, field.name)
    }
    columns: list[tuple[Floats, Floats]] = []
    for values, field in zip(first.patients.rows.T, first.patients.schema.fields, strict=True):
        for name in (field.name, *field.aliases):
            column, twin = other_fields.get(spelling_key(name), (0, None))
            if twin and (twin.kind, twin.levels) == (field.kind, field.levels):
                columns.append((values, other.patients.rows[:, column]))
                break
    columns = [pair for pair in columns if not any(np.isnan(values).all() for values in pair)]
    sides = [[row.tobytes() for row in np.nan_to_num(side, nan=np.inf).T] for side in zip(*columns, strict=True)]
    if not sides or any(len(set(keys)) < _MOSTLY_DISTINCT * len(keys) for keys in sides):
        return [], []
    return sides[0], sides[1]
