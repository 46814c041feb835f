"""What a card says from held-out predictions: its figures, the verdict's cuts, and how those fare."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Bools, Floats, Ints, reported
from ..measures import Estimate, Predicted, auc, brier, estimate
from ..schema import Cohort
from ..scoring import Cuts
from .card import HeldOut, VerdictRecord

MISSED_SHARE = 0.05
LIKELY_PRECISION = 0.9
_FEWEST_LIKELY = 10
_FEWEST_CASES_IN_SUBGROUP = round(1 / MISSED_SHARE)


def held_out_figures(method: str, outcomes: Ints, probabilities: Floats, people: Ints | None = None) -> HeldOut:
    """Those that an evaluation gives the same predictions. Rows with one number in `people` count as one."""
    predicted = Predicted(outcomes, probabilities, people=people)
    return HeldOut(
        method=method,
        patients=len(outcomes),
        auc=reported(auc(outcomes, probabilities)),
        auc_interval=_ends(estimate("auc", predicted)),
        brier=reported(brier(outcomes, probabilities)),
        brier_interval=_ends(estimate("brier", predicted)),
        accuracy=reported(float(np.mean(predicted.calls == outcomes))),
        calibration_slope=estimate("calibration_slope", predicted).model_dump()["value"],
        calibration_intercept=estimate("calibration_intercept", predicted).model_dump()["value"],
    )


def choose_cuts(
    tested: Cohort, probabilities: Floats, healthy_weight: float = 1, *, within_subgroups: bool = True
) -> Cuts:
    """`unlikely` takes in at most 5% of the diseased, and `likely` is the widest call that is 90% right.

    The first also holds in each sex, and in every other subgroup with enough cases to measure it.
    In a skewed sample, each healthy patient stands for `healthy_weight` people.
    """
    probabilities = reported(probabilities)
    is_diseased = tested.outcomes == 1
    groups = [is_diseased]
    if within_subgroups:
        groups += _cases_in(tested.sexes(), is_diseased, at_least=1)
        groups += _cases_in(tested.subgroups().values(), is_diseased, at_least=_FEWEST_CASES_IN_SUBGROUP)
    unlikely_below = min(np.sort(probabilities[cases])[int(MISSED_SHARE * cases.sum())] for cases in groups)

    values, position = np.unique(probabilities, return_inverse=True)
    above = len(tested) - np.cumsum(np.bincount(position))
    diseased_above = is_diseased.sum() - np.cumsum(np.bincount(position, is_diseased))
    people_above = diseased_above + healthy_weight * (above - diseased_above)
    good_enough = (above >= _FEWEST_LIKELY) & (diseased_above >= LIKELY_PRECISION * people_above)
    likely_above = values[good_enough].min(initial=1.0)
    # Where the outcome is easy to tell, the two rules would overlap or contradict the probability.
    return Cuts(unlikely_below=min(float(unlikely_below), 0.5), likely_above=max(float(likely_above), 0.5))


def record_verdicts(tested: Cohort, probabilities: Floats, cuts: Cuts) -> tuple[VerdictRecord, ...]:
    """One record for all the tested patients, then one for each hospital."""
    positions = cuts.positions(probabilities, tested.schema.below_floor(tested.rows))
    sites: dict[str, Bools] = {"all": np.ones(len(tested), bool)}
    if tested.sites is not None:
        sites |= {name: tested.sites == name for name in dict.fromkeys(tested.sites.tolist())}
    return tuple(
        _record(name, tested.outcomes[here] == 1, probabilities[here], positions[here]) for name, here in sites.items()
    )


def _cases_in(groups: Iterable[Bools], is_diseased: Bools, at_least: int) -> list[Bools]:
    return [group & is_diseased for group in groups if (group & is_diseased).sum() >= at_least]


def _record(site: str, diseased: Bools, probabilities: Floats, positions: Ints) -> VerdictRecord:
    def share(flags: Bools) -> float | None:
        return reported(float(flags.mean())) if len(flags) else None

    unlikely, uncertain, likely = (positions == position for position in range(3))
    return VerdictRecord(
        site=site,
        patients=len(diseased),
        prevalence=reported(float(diseased.mean())),
        auc=reported(auc(diseased, probabilities)) if 0 < diseased.mean() < 1 else None,
        diseased_called_unlikely=share(unlikely[diseased]),
        right_when_unlikely=share(~diseased[unlikely]),
        right_when_likely=share(diseased[likely]),
        share_uncertain=reported(float(uncertain.mean())),
    )


def _ends(found: Estimate) -> tuple[float, float] | None:
    return None if found.low is None or found.high is None else (reported(found.low), reported(found.high))
