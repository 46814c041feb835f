"""A run's figures and patients as tables, for the page and the terminal. Systems are rows, so any number fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from ...models.measures import METRICS, PAIRED_METRICS, Difference, Predicted, confusion, estimate
from ..analysis import (
    FIELD_FAULTS,
    Differences,
    Faithfulness,
    Metrics,
    Summary,
    in_parts,
    p_value,
    pair_name,
    percent,
)
from .blocks import Cell, TextTable

OVERALL = ("auc", "brier", "expected", "observed_over_expected", "calibration_slope", "calibration_intercept")
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative")

_FROM_COUNTS = ("accuracy", "f1")
_BESIDE = ("auc", "brier", "observed_over_expected")
_BY_SUBGROUP = ("expected", "observed_over_expected", "auc", "sensitivity", "specificity")
_CATEGORY_RANGES = {
    "very_low": "up to 5%",
    "low": "over 5 to 15%",
    "moderate": "over 15 to 50%",
    "high": "over 50 to 85%",
    "very_high": "over 85%",
}


def _metrics_table(
    title: str, systems: Metrics, titles: Mapping[str, str], metrics: Sequence[str], note: str = ""
) -> TextTable:
    rows = [[titles[name], *(in_parts(found[metric], metric) for metric in metrics)] for name, found in systems.items()]
    return TextTable(title, ["System", *_titles(metrics)], rows, note)


def performance_table(systems: Metrics, titles: Mapping[str, str], metrics: Sequence[str] = OVERALL) -> TextTable:
    observed = in_parts(next(iter(systems.values()))["observed"], "observed").value
    note = (
        f"With 95% intervals. Expected is the mean probability, and O/E is the {observed} observed over that. A "
        "calibrated system has an O/E and a slope of 1, and an intercept of 0. A lower Brier score is better."
    )
    if any(found[metric].value is None for found in systems.values() for metric in metrics):
        note += (
            " A figure is n/a where too few patients have one of the outcomes, or where it would depend on "
            "probabilities of exactly 0 or 1."
        )
    return _metrics_table("Discrimination and calibration", systems, titles, metrics, note)


def call_tables(systems: Metrics, titles: Mapping[str, str], predictions: Mapping[str, Predicted]) -> list[TextTable]:
    threshold = next(iter(predictions.values())).threshold
    note = (
        f"A probability of {threshold:g} or more is a positive call. PPV and NPV are the predictive values, and LR the "
        "likelihood ratio, of a positive and a negative call."
    )
    rows: list[list[Cell]] = []
    for name, predicted in predictions.items():
        from_true_positive = confusion(predicted).ravel().tolist()[::-1]
        counts = (f"{count:,}" for count in from_true_positive)
        rows.append([titles[name], *counts, *(in_parts(systems[name][metric], metric) for metric in _FROM_COUNTS)])
    header = ["System", "True positive", "False negative", "False positive", "True negative", *_titles(_FROM_COUNTS)]
    return [
        _metrics_table(f"At a threshold of {threshold:g}", systems, titles, AT_THRESHOLD, note),
        TextTable("The calls at that threshold", header, rows),
    ]


def net_benefit_table(titles: Mapping[str, str], predictions: Mapping[str, Predicted]) -> TextTable:
    first = next(iter(predictions.values()))
    everyone = replace(first, probabilities=np.ones(len(first)))
    rows: list[list[Cell]] = []
    for title, predicted in [
        *((titles[name], each) for name, each in predictions.items()),
        ("Test everyone", everyone),
    ]:
        spared, missed = 100 * confusion(predicted)[:, 0] / len(predicted)
        benefit, avoided = (
            in_parts(estimate(metric, predicted), metric) for metric in ("net_benefit", "tests_avoided")
        )
        rows.append([title, benefit, f"{spared + missed:.1f}", f"{missed:.1f}", avoided])
    note = (
        f"The last three columns are for each 100 patients. At this threshold, one missed case is as bad as "
        f"{1 / first.threshold_odds:.3g} needless tests. The net figure is the needless tests avoided, less that many "
        "for each missed case. Under 0, a system does worse than testing everyone."
    )
    header = ["System", "Net benefit", "Not tested", "Cases missed", "Net tests avoided"]
    return TextTable(f"Net benefit at a threshold of {first.threshold:g}", header, rows, note)


def paired_table(
    comparisons: Mapping[str, Differences], titles: Mapping[str, str], metrics: Sequence[str] = PAIRED_METRICS
) -> TextTable:
    """Only pairs of the systems that have a title are shown."""
    pairs = {pair_name(first, second): (first, second) for first, second in permutations(titles, 2)}
    rows = [
        [" less ".join(f"“{titles[name]}”" for name in pairs[pair]), *(_tested(found[metric]) for metric in metrics)]
        for pair, found in comparisons.items()
        if pair in pairs
    ]
    note = "With 95% intervals. The p values are two-sided, and not adjusted for the number of tests."
    return TextTable("Paired differences", ["Systems", *_titles(metrics)], rows, note)


def complete_cases_table(summary: Summary, metrics: Sequence[str] = _BESIDE) -> TextTable:
    """The chief figures for all patients, each beside the same for those with no gaps."""
    complete = summary.complete_cases
    rows = [
        [
            summary.titles[name],
            *(in_parts(found[metric], metric) for metric in metrics for found in (summary.systems[name], figures)),
        ]
        for name, figures in complete.systems.items()
    ]
    header = ["System", *(f"{title}, {whom}" for title in _titles(metrics) for whom in ("all", "no gaps"))]
    return TextTable(f"All {summary.n:,} patients, and the {complete.n:,} with no gaps", header, rows)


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
    return TextTable(
        f"By {kind.lower()}: {summary.titles[system]}", [kind, "Patients", "Share", "Expected", "Observed"], rows
    )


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
    return TextTable(f"By subgroup: {summary.titles[system]}", header, rows, note)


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
