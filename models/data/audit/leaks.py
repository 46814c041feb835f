"""Finds columns that give the outcome away by their values or their gaps. A header alone condemns none."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...arrays import Bools, Floats, Ints
from ...measures import auc
from .column import MOST_CODES, Column
from .outcome import plain_outcome
from .result import Audit

FEWEST_OF_EACH = 10
"""With fewer rows of either outcome, nothing can be shown."""
_LEAKING_AUC = 0.97
_LEAKING_AUC_OF_CODES = 0.93
"""A few codes reach this only as a copy of the outcome, where a good measurement might honestly."""
_STRONGEST_SHOWN = 5
_LEAKING_RATIO = 30
"""A likelihood ratio far beyond those of the best tests for coronary disease."""
_SURE_RATIO = 10
"""What must be left of that ratio when chance is allowed for."""
_BY_CHANCE = 1e-9
_MOST_CATEGORIES = 50
_AUC_ROWS = 20_000
_PROOF = 4
"""In standard errors."""
_ROWS_AT_THE_EDGE = 20
_FOLLOW_UP_TIME = re.compile(
    r"(^|_)((follow_?up|fu|surv(ival)?|os)_?(time|days|weeks|months|years)|(time|days|months|years)_to_(event|death))$"
)
_SOUNDS_LATER = re.compile(
    r"(^|_)(stent|pci|cabg|bypass|revasc|angio|stenosis|discharg|death|died|post_?op|readmi|surviv|follow_?up|final)"
)
_SAYS_ABSENT = re.compile(r"(^|_)(zero|normal|negative|no|free)(_|$)")
_FEWEST_TO_SHOW_A_COPY = 8
_FEW_CODES = 5
_PURE_RATIO = 200
_LEANING_GAP = 0.25


def check_leaks(audit: Audit, columns: Sequence[Column], outcomes: Floats, distinct: Ints, people: Ints | None) -> None:
    """Adds the columns that leak in the `distinct` rows, and the strongest of the rest."""
    rows = distinct[~np.isnan(outcomes[distinct])]
    if people is not None:  # a person's visits are one piece of evidence
        shuffled = np.random.default_rng(0).permutation(rows)
        one_each = shuffled[np.unique(people[shuffled], return_index=True)[1]]
        rows = one_each if _are_enough(outcomes[one_each] == 1) else rows
    is_ill = outcomes[rows] == 1
    audit.leaks_tested = _are_enough(is_ill)
    strengths: dict[str, float] = {}
    for column in columns:
        header = column.header
        codes = column.codes[rows]
        counts = _count(column, codes, is_ill)
        alone = _auc_alone(column, codes, is_ill) if audit.leaks_tested else 0.5
        if how := _how_it_leaks(column, codes, is_ill, counts, alone):
            audit.add("leak", f"{header!r} gives the outcome away: {how}.", header)
            audit.leaking_columns += [] if header in audit.leaking_columns else [header]
        elif header not in audit.leaking_columns:
            strengths[header] = round(alone, 2)
            if _lean_one_way(gaps := _against_the_rest(counts, column.size)):
                audit.add("values", f"The gaps in {header!r} are not random: {_rates(gaps, 'with a gap')}.", header)
            if _SOUNDS_LATER.search(column.name):
                audit.named_as_later.append(header)
    strongest = sorted(strengths, key=lambda header: -strengths[header])[:_STRONGEST_SHOWN]
    audit.strongest = {header: strengths[header] for header in strongest if strengths[header] > 0.5}


def find_leak(cells: pl.Series, outcomes: Ints) -> str | None:
    """How a column of text gives the outcome away, if it does."""
    audit = Audit(rows=len(cells))
    check_leaks(audit, [Column.of(cells)], outcomes.astype(float), np.arange(len(cells)), None)
    return next((finding.text for finding in audit.findings if finding.kind == "leak"), None)


def _are_enough(is_ill: Bools) -> bool:
    return bool(min(is_ill.sum(), (~is_ill).sum()) >= FEWEST_OF_EACH)


def _count(column: Column, codes: Ints, is_ill: Bools) -> Ints:
    """By outcome, how many rows have each value, and then a gap."""
    return np.bincount(2 * codes + is_ill, minlength=2 * column.size + 2).reshape(-1, 2).T


def _how_it_leaks(column: Column, codes: Ints, is_ill: Bools, counts: Ints, alone: float) -> str | None:
    values_seen = np.count_nonzero(counts.sum(axis=0))
    has_one_value_each = (np.count_nonzero(counts, axis=1) == 1).all()
    if values_seen == 2 and has_one_value_each and len(codes) >= _FEWEST_TO_SHOW_A_COPY:
        return "it is a copy of it"
    if not _are_enough(is_ill):
        return None
    luck = 0.5 * np.sqrt(alone * (1 - alone) / counts.sum(axis=1).min())  # about half its standard error
    if alone - luck >= (_LEAKING_AUC_OF_CODES if values_seen <= _FEW_CODES else _LEAKING_AUC):
        return f"alone, it has an AUC of {alone:.2f}"
    gaps = _against_the_rest(counts, column.size)
    if _one_sided(gaps).any():
        return _rates(gaps, "with a gap")
    if telling := _telling_value(column, counts):
        return telling
    error = (len(is_ill) / (12 * is_ill.sum() * (~is_ill).sum())) ** 0.5
    if alone <= 0.5 + _PROOF * error:
        return None
    if _FOLLOW_UP_TIME.search(column.name):
        return f"its header names a follow-up time, and alone it has an AUC of {alone:.2f}"
    return _cut_short(column, codes, is_ill)


def _auc_alone(column: Column, codes: Ints, is_ill: Bools) -> float:
    """The better of the column's order, either way, and its categories' rates."""
    sides = [np.flatnonzero(side) for side in (is_ill, ~is_ill)]
    sample = np.concatenate([rows[:: 1 + len(rows) // _AUC_ROWS] for rows in sides])
    codes = codes[sample]
    is_ill = is_ill[sample]
    is_known = codes < column.size
    best = auc(is_ill, _held_out_rates(codes, is_ill)) if column.size <= _MOST_CATEGORIES else 0.5
    if (column.numbers is not None or column.size == 2) and is_known.any():
        by_order = auc(is_ill, np.where(is_known, codes, np.median(codes[is_known])))
        best = max(best, by_order, 1 - by_order)
    return best


def _held_out_rates(codes: Ints, is_ill: Bools) -> Floats:
    """The outcome's rate for each row's value, in the other half of the rows."""
    is_first_half = np.random.default_rng(0).permutation(len(codes)) % 2 == 0
    rates = np.empty(len(codes))
    for half in (is_first_half, ~is_first_half):
        seen = np.bincount(codes[~half], minlength=codes.max() + 1)
        ill = np.bincount(codes[~half], is_ill[~half], minlength=len(seen))
        rates[half] = ((ill + is_ill.mean()) / (seen + 1))[codes[half]]
    return rates


def _telling_value(column: Column, counts: Ints) -> str | None:
    """The rates of a value that goes with one outcome only, unless it is a clear test that rules the outcome out."""
    for side, code in np.argwhere(_one_sided(counts)[:, :-1]).tolist():
        cell = column.cell(code)
        if column.numbers is not None and column.size > 3:
            is_telling = _is_spike(counts, side, code)
        elif side == 1:
            is_telling = plain_outcome(cell) is not False
        else:
            is_telling = column.size <= 2 and plain_outcome(cell) is True and not _SAYS_ABSENT.search(column.name)
        if is_telling:
            return _rates(_against_the_rest(counts, code), f"with {cell!r}")
    if column.numbers is not None and column.size > 2 and column.numbers[0] == 0 and not counts[:, -1].any():
        zeros = _against_the_rest(counts, 0)
        if _one_sided(zeros)[1, 1]:  # such as a number of stents
            return _rates(zeros[:, ::-1], "above 0")
    return None


def _is_spike(counts: Ints, side: int, code: int) -> bool:
    """Whether both outcomes are found on each side of a number. In the tail of a good measurement, only one is."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    below = shares[:, :code].sum(axis=1)
    above = shares[:, code + 1 : -1].sum(axis=1)
    return all(part[side] < _SURE_RATIO * part[1 - side] for part in (below, above))


def _cut_short(column: Column, codes: Ints, is_ill: Bools) -> str | None:
    """A measurement thins out towards its top. Those of the healthy stop short only if something cut them off."""
    if column.numbers is None or not column.is_measurement or column.numbers[0] < 0:
        return None
    values = np.append(column.numbers, np.nan)[codes]
    well = np.sort(values[~is_ill & (values > 0)])
    ill = values[is_ill & (values > 0)]
    if len(well) < 2 * _ROWS_AT_THE_EDGE or len(ill) < FEWEST_OF_EACH or not _stops_short(well):
        return None
    median = np.median(well)
    # Events come from the first day on, while everyone else is followed until the study ends.
    is_percentile = 95 <= column.numbers[-1] <= 100
    starts_at_once = (np.quantile(ill, [0.1, 0.25]) < [median / 6, median / 3]).all()
    if starts_at_once and (values[is_ill] == 0).mean() < 0.2 and not is_percentile:
        return "its values are spread like a follow-up time, which the outcome cuts short"
    beyond = (ill > well[-1]).sum()
    at_the_edge = (ill >= well[-_ROWS_AT_THE_EDGE]).sum() - beyond
    if beyond >= max(2 * FEWEST_OF_EACH, len(ill) / 3, 4 * at_the_edge):
        return f"all {beyond:,} rows above {well[-1]:g} have the outcome, as if that defined it"
    return None


def _stops_short(values: Floats) -> bool:
    """Whether the values spread evenly or pile up at their top, as against a bell curve or a long tail."""
    bottom, low, high, top = np.quantile(values, [0.02, 0.25, 0.75, 0.98])
    is_even = top - bottom < 2.4 * (high - low)  # the ratio is 1.9 for an even spread, and 3 for a bell curve
    return bool(is_even or top - high <= 0.1 * (top - bottom))


def _one_sided(counts: Ints) -> Bools:
    """By outcome and value, whether a fair share of that outcome's rows have a value that the other's all but lack."""
    sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / sizes
    others = counts[::-1]
    # The top of the 95% score interval for the other outcome's share.
    others_at_most = (others + 2 + 2 * np.sqrt(others + 1)) / (sizes[::-1] + 4)
    is_lopsided = (shares >= _SURE_RATIO * others_at_most) & (shares >= _LEAKING_RATIO * shares[::-1])
    is_pure = (shares >= _PURE_RATIO * shares[::-1]) & (counts * np.log(sizes / sizes.sum()) < np.log(_BY_CHANCE))
    # A rare sign may honestly be certain, as a Q wave is. No single number of a measurement is.
    least_share = 0.02 if counts.shape[1] > MOST_CODES + 1 else 0.1
    return (shares >= least_share) & (counts >= 9 * others) & (is_lopsided | is_pure)


def _against_the_rest(counts: Ints, code: int) -> Ints:
    """By outcome, how many rows have this value and how many do not."""
    return np.column_stack([counts[:, code], counts.sum(axis=1) - counts[:, code]])


def _lean_one_way(gaps: Ints) -> bool:
    """Whether the outcome's rate differs widely, and beyond chance, between the rows with a gap and the rest."""
    sizes = gaps.sum(axis=0)
    if sizes.min() < 2 * FEWEST_OF_EACH:
        return False
    apart = abs(np.diff(gaps[1] / sizes)[0])
    rate = gaps[1].sum() / sizes.sum()
    return bool(apart >= max(_LEANING_GAP, 4 * np.sqrt(rate * (1 - rate) * (1 / sizes).sum())))


def _rates(counts: Ints, which: str) -> str:
    chosen, rest = (f"{ill:,} of {well + ill:,}" for well, ill in counts.T.tolist())
    return f"{chosen} rows {which} have the outcome, against {rest} others"
