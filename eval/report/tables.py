"""A run's figures and patients as tables, for the page and the terminal. Systems are rows, so any number fit."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...models.arrays import Floats
from ...models.measures import METRICS, PAIRED_METRICS, Difference, Predicted, confusion
from ...models.schema import Cohort, Field
from ..analysis import (
    FIELD_FAULTS,
    Differences,
    Faithfulness,
    Metrics,
    Summary,
    in_parts,
    p_value,
    percent,
)
from .blocks import Cell, TextTable

OVERALL = ("auc", "brier", "expected", "observed_over_expected", "calibration_slope", "calibration_intercept")
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative")

_FROM_COUNTS = ("accuracy", "f1", "net_benefit")
_BY_SUBGROUP = ("expected", "observed_over_expected", "auc", "sensitivity", "specificity")
_CATEGORY_RANGES = {
    "very_low": "up to 5%",
    "low": "over 5 to 15%",
    "moderate": "over 15 to 50%",
    "high": "over 50 to 85%",
    "very_high": "over 85%",
}

_MOST_LEVELS = 12


def _metrics_table(title: str, systems: Metrics, metrics: Sequence[str], note: str = "") -> TextTable:
    rows = [[name, *(in_parts(found[metric], metric) for metric in metrics)] for name, found in systems.items()]
    return TextTable(title, ["System", *_titles(metrics)], rows, note)


def performance_table(systems: Metrics, metrics: Sequence[str] = OVERALL) -> TextTable:
    observed = in_parts(next(iter(systems.values()))["observed"], "observed")[0]
    note = (
        f"With 95% intervals. Expected is the mean probability, and O/E is the {observed} observed over that. A "
        "calibrated system has an O/E and a slope of 1, and an intercept of 0. A lower Brier score is better."
    )
    return _metrics_table("Discrimination and calibration", systems, metrics, note)


def threshold_table(systems: Metrics, threshold: float) -> TextTable:
    note = (
        f"A probability of {threshold:g} or more is a positive call. PPV and NPV are the predictive values, and LR the "
        "likelihood ratio, of a positive and a negative call."
    )
    return _metrics_table(f"At a threshold of {threshold:g}", systems, AT_THRESHOLD, note)


def counts_table(systems: Metrics, predictions: Mapping[str, Predicted]) -> TextTable:
    rows: list[list[Cell]] = []
    for name, predicted in predictions.items():
        from_true_positive = confusion(predicted).ravel().tolist()[::-1]
        counts = (f"{count:,}" for count in from_true_positive)
        rows.append([name, *counts, *(in_parts(systems[name][metric], metric) for metric in _FROM_COUNTS)])
    header = ["System", "True positive", "False negative", "False positive", "True negative", *_titles(_FROM_COUNTS)]
    return TextTable("The calls at that threshold", header, rows)


def paired_table(comparisons: Mapping[str, Differences], note: str = "") -> TextTable:
    rows = [[name, *(_tested(found[metric]) for metric in PAIRED_METRICS)] for name, found in comparisons.items()]
    note = note or "With 95% intervals. The p values are two-sided, and not adjusted for the number of tests."
    return TextTable("Paired differences", ["Systems", *_titles(PAIRED_METRICS)], rows, note)


def category_table(summary: Summary, system: str) -> TextTable:
    rows = [
        [
            f"{name.replace('_', ' ')}, {_CATEGORY_RANGES[name]}" if summary.setting else name,
            f"{category.n:,}",
            in_parts(category.share, "observed"),
            "n/a" if category.expected is None else f"{category.expected:.1%}",
            in_parts(category.observed, "observed"),
        ]
        for name, category in summary.categories[system].items()
    ]
    kind = "Category" if summary.setting else "Verdict"
    return TextTable(f"By {kind.lower()}: {system}", [kind, "Patients", "Share", "Expected", "Observed"], rows)


def subgroup_table(summary: Summary, system: str) -> TextTable:
    weak = {each.name for each in summary.weak_subgroups[system] if each.is_beyond_chance}
    rows = [
        [
            f"{name} †" if name in weak else name,
            f"{group.n:,}",
            percent(group.prevalence),
            *(in_parts(group.systems[system][metric], metric) for metric in _BY_SUBGROUP),
        ]
        for name, group in summary.subgroups.items()
    ]
    header = ["Subgroup", "Patients", "Observed", *_titles(_BY_SUBGROUP)]
    note = "† Served much worse than the other patients, by more than chance." if weak else ""
    return TextTable(f"By subgroup: {system}", header, rows, note)


def _tested(difference: Difference) -> Cell:
    value, interval = in_parts(difference)
    return (value, f"{interval}, {p_value(difference)}") if interval else value


def _titles(metrics: Sequence[str]) -> list[str]:
    return [METRICS[metric].title for metric in metrics]


def faithfulness_table(faithfulness: Faithfulness | None) -> TextTable | None:
    """None where no field has a fault."""
    if faithfulness is None or not faithfulness.by_field:
        return None
    rows = [[field, *(f"{counts[kind]:,}" for kind in FIELD_FAULTS)] for field, counts in faithfulness.by_field.items()]
    return TextTable("The agent's faults, by field", ["Field", *map(str.capitalize, FIELD_FAULTS)], rows)


def patient_table(patients: Cohort) -> TextTable:
    groups = [np.ones(len(patients), bool), patients.outcomes == 1, patients.outcomes == 0]
    rows = [["Patients", *(f"{members.sum():,}" for members in groups), ""]]
    never_known: list[str] = []
    for field, values in zip(patients.schema.fields, patients.rows.T, strict=True):
        is_known = ~np.isnan(values)
        if not is_known.any():
            never_known.append(field.title)
            continue
        first, *rest = _field_rows(field, [values[members & is_known] for members in groups])
        rows.append([*first, _count(int((~is_known).sum()), len(values))])
        rows += [[*row, ""] for row in rest]
    note = "Numbers are medians with their quartiles. Shares are of the patients for whom the field is known."
    if never_known:
        note += f" Not known for any patient: {'; '.join(never_known)}."
    header = ["Field", "All", "With the outcome", "Without it", "Not known"]
    return TextTable("Patients and their gaps", header, rows, note)


def _field_rows(field: Field, groups: list[Floats]) -> list[list[str]]:
    """A field's rows, from its known values in each group. The first group is everyone."""
    if field.is_numeric:
        return [[f"{field.title}, {field.unit}" if field.unit else field.title, *map(_quartiles, groups)]]

    def counts(codes: list[int]) -> list[str]:
        return [_count(int(np.isin(values, codes).sum()), len(values)) for values in groups]

    if field.kind == "boolean":
        return [[field.title, *counts([1])]]
    commonest = np.argsort(-np.bincount(groups[0].astype(int), minlength=len(field.levels)), kind="stable").tolist()
    rows = [
        [f"{field.title}: {field.levels[code].title}", *counts([code])] for code in sorted(commonest[:_MOST_LEVELS])
    ]
    if rare := commonest[_MOST_LEVELS:]:
        rows.append([f"{field.title}: {len(rare)} rarer values", *counts(rare)])
    return rows


def _count(part: int, whole: int) -> str:
    return f"{part:,} ({percent(part / whole)})" if part else "0"


def _quartiles(values: Floats) -> str:
    if not len(values):
        return "n/a"
    median, lower, upper = (f"{float(f'{value:.4g}'):g}" for value in np.quantile(values, [0.5, 0.25, 0.75]))
    return f"{median} ({lower} to {upper})"
