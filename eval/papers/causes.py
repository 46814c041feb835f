"""How much of a paper's figure rests on repeats and on filled gaps, as far as the run itself shows it."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ...models.arrays import Bools, Ints
from ...models.cohort.cohort import Cohort
from ...models.tables.copies.copy import Copy
from ...models.training.splits import inseparable
from .protocol import Protocol, Split
from .results import System, pooled

_WORTH_A_NOTE = 0.01
_ENOUGH_ROWS = 30


def measure_causes(headline: System, splits: Sequence[Split], copy: Copy | None) -> list[str]:
    def is_right(protocol: Protocol) -> Bools:
        predicted = pooled(list(chain.from_iterable(headline.runs[protocol])))
        return predicted.calls() == predicted.outcomes

    def file_rows(protocol: Protocol) -> Ints:
        return np.concatenate([split.test.groups for split in splits if split.protocol == protocol])

    notes: list[str] = []
    right = is_right("as_published")
    was_seen = np.concatenate([_was_seen(split) for split in splits if split.protocol == "as_published"])
    if was_seen.mean() >= _WORTH_A_NOTE:
        others = f", and {right[~was_seen].mean():.1%} of the others" if (~was_seen).sum() >= _ENOUGH_ROWS else ""
        notes.append(
            f"Under the paper's protocol {was_seen.mean():.0%} of test rows have an identical training row. "
            f'"{headline.name}" is right for {right[was_seen].mean():.1%} of them{others}.'
        )
    if copy:
        has_filled_gap = copy.filled.any(axis=1)
        filled, emptied = has_filled_gap[file_rows("as_published")], has_filled_gap[file_rows("sound")]
        if min(filled.mean(), emptied.mean()) >= _WORTH_A_NOTE:
            notes.append(
                f'{filled.mean():.0%} of test rows hold a value that UCI never recorded. "{headline.name}" is right '
                f"for {right[filled].mean():.1%} of them under the paper's protocol, and for "
                f"{is_right('sound')[emptied].mean():.1%} with their real gaps."
            )
    return notes


def _was_seen(split: Split) -> Bools:
    train, test = split.train, split.test
    unit = inseparable(Cohort(test.schema, np.vstack([test.rows, train.rows]), np.r_[test.outcomes, train.outcomes]))
    return np.isin(unit[: len(test)], unit[len(test) :])
