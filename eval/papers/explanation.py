"""A reproduction in words: what it found, why its figures differ, and what it cannot explain.

A cause is named only as far as the run itself shows it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...models.arrays import Bools
from ...models.cells import listed
from ...models.schema import Cohort
from ...models.training import inseparable
from .patients import FilePatients, file_rows
from .protocol import Paper, Partition
from .published import PublishedTable
from .results import PaperRow, Protocol, RunSize, System, pooled

_WORTH_A_NOTE = 0.01
_ENOUGH_ROWS = 30
_STANDARD_ERRORS = 2


def describe_protocols(leaking_columns: Sequence[str]) -> list[str]:
    """A paragraph for each. A column is said to give the outcome away only where one was found."""
    as_published = (
        "The paper's protocol takes the file as it is. Rows are split at random, so a patient who is repeated can be "
        "in both training and test. Every value counts as measured, even if it was filled in later."
    )
    sound = (
        "The sound protocol has the same learners and shares. Each person counts once, and identical rows stay on one "
        "side. A value that was never measured is unknown, and gets the training median."
    )
    if not leaking_columns:
        return [as_published, sound]
    return [
        f"{as_published} It uses {listed(leaking_columns)}, which gives the outcome away.",
        f"{sound} That is left out.",
    ]


def describe_shortcuts(paper: Paper, size: RunSize, available_rows: int) -> list[str]:
    """The ways in which a run is smaller than the paper's full one."""
    usual = paper.usual
    shortcuts: list[str] = []
    if size.seeds < usual.seeds:
        shortcuts.append(f"{size.seeds} of {usual.seeds} seeds")
    if size.patients and size.patients < available_rows:
        shortcuts.append(f"{size.patients:,} of {available_rows:,} patients")
    if not size.search:
        shortcuts.append("no search of settings")
    elif size.trials < usual.trials and paper.has_trials:
        shortcuts.append(f"{size.trials} of {usual.trials} trials")
    if size.epochs and paper.full_epochs and size.epochs < paper.full_epochs:
        shortcuts.append(f"{size.epochs} of {paper.full_epochs} epochs")
    return shortcuts


@dataclass(frozen=True, eq=False)
class GapExplanation:
    """Of the paper's headline system."""

    paper: Paper
    table: PublishedTable
    patients: FilePatients
    splits: Sequence[Partition]
    system: System
    row: PaperRow

    def finding(self) -> str:
        row = self.row
        return (
            f"“{row.system}” is {self.paper.headline_meaning}. It was published as {row.published:.1%} accurate on "
            f"{self.table.name}. Here it reaches "
            f"{row.as_published:.1%} under the paper's protocol (best seed {row.spread['as_published'].high:.1%}), "
            f"and {row.sound:.1%} under the sound one."
        )

    def causes(self) -> list[str]:
        """Why the two protocols' figures differ."""
        leaks = [*self._repeats(), *self._filled_gaps()]
        if self.patients.leaks:
            leaks.append(f"Only the paper's protocol uses {listed(self.patients.leaks)}, which gives the outcome away.")
        if not leaks:
            leaks = ["The run shows no repeated patient, filled gap or leaking column that could flatter a figure."]
        return [self._distance_between_protocols(), *leaks]

    def unexplained(self, *, is_quick: bool) -> list[str]:
        """What is left between the paper's protocol and its printed figure."""
        rows = len(self.patients.coded["as_published"])
        if rows != self.table.rows:
            return [
                f"The published figures are for {self.table.name}. This file has {rows:,} rows. They describe other "
                "data, so this run neither confirms nor contradicts them."
            ]
        published = self.row.metrics["published"]["accuracy"]
        shortfall = published - self.row.metrics["as_published"]["accuracy"]
        best = self.row.spread["as_published"].high
        if best >= published:
            return [f"Nothing needs explaining: under the paper's protocol a seed reaches its {published:.1%}."]
        sentences = [
            f"Under the paper's own protocol, the mean is still {100 * shortfall:.1f} points under the "
            f"published {published:.1%}, and no seed reaches that. We found no cause.",
            f"The paper leaves open {self.paper.unstated}. Our choices for those may account for some of it.",
        ]
        if is_quick:
            sentences.append("So may the small size of this run.")
        return sentences

    def _distance_between_protocols(self) -> str:
        fall = self.row.metrics["as_published"]["accuracy"] - self.row.metrics["sound"]["accuracy"]
        distance = (
            f"Under the sound protocol, accuracy is {100 * abs(fall):.1f} points {'lower' if fall >= 0 else 'higher'}."
        )
        variances = [spread.deviation**2 / spread.seeds for spread in self.row.spread.values() if spread.deviation]
        if not variances:
            return f"{distance} These seeds cannot show how much of that is chance."
        if abs(fall) <= _STANDARD_ERRORS * np.sqrt(sum(variances)):
            return f"{distance} That is within what changes from seed to seed, so it may be chance."
        return f"{distance} That is more than changes from seed to seed."

    def _repeats(self) -> list[str]:
        was_seen = np.concatenate([_was_seen(split) for split in self._splits_of("as_published")])
        if was_seen.mean() < _WORTH_A_NOTE:
            return []
        is_right = self._is_right("as_published")
        sentence = (
            f"Repeats reward memory. Under the paper's protocol {was_seen.mean():.0%} of test rows have an identical "
            f'training row. "{self.system.name}" is right for {is_right[was_seen].mean():.1%} of them'
        )
        if (~was_seen).sum() >= _ENOUGH_ROWS:
            sentence += f", and {is_right[~was_seen].mean():.1%} of the others"
        return [f"{sentence}."]

    def _filled_gaps(self) -> list[str]:
        is_filled = self._had_gap("as_published")
        is_emptied = self._had_gap("sound")
        if min(is_filled.mean(), is_emptied.mean()) < _WORTH_A_NOTE:
            return []
        return [
            f"Filled gaps can carry the outcome. {is_filled.mean():.0%} of test rows hold a value that the hospitals "
            f'never recorded. "{self.system.name}" is right for '
            f"{self._is_right('as_published')[is_filled].mean():.1%} of "
            f"them under the paper's protocol, and for {self._is_right('sound')[is_emptied].mean():.1%} with their "
            "real gaps."
        ]

    def _splits_of(self, protocol: Protocol) -> list[Partition]:
        return [split for split in self.splits if split.protocol == protocol]

    def _is_right(self, protocol: Protocol) -> Bools:
        predicted = pooled(list(chain.from_iterable(self.system.runs[protocol])))
        return predicted.calls == predicted.outcomes

    def _had_gap(self, protocol: Protocol) -> Bools:
        tested = np.concatenate([file_rows(split.test) for split in self._splits_of(protocol)])
        return self.patients.has_filled_gap[tested]


def _was_seen(split: Partition) -> Bools:
    """Which test rows have an identical training row."""
    rows = np.vstack([split.test.rows, split.train.rows])
    units = inseparable(Cohort(split.test.schema, rows, np.zeros(len(rows), int)))
    return np.isin(units[: len(split.test)], units[len(split.test) :])
