"""The figures of an evaluation. A system keeps its colour from one figure to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from ...models.arrays import Floats, reported
from ...models.measures import METRICS, Estimate, Predicted, confusion, estimate, is_testable
from ..analysis import (
    DECISION_THRESHOLDS,
    SPREAD_EDGES,
    calibration_curve,
    calibration_groups,
    decision_curve,
    decision_difference,
    in_full,
    pair_name,
    roc_curve,
    spread,
)
from .blocks import macro
from .drawing import GUIDE, SOLID_GUIDE, Axis, Band, Dot, Figure, Histogram, Line, Pen, Plot

Predictions = Mapping[str, Predicted]
"""By name, with the one that matters most first."""
Titles = Mapping[str, str]
"""What a reader calls each system. The CSV files keep the names."""
Rows = list[dict[str, object]]

_ENDS = np.array([0.0, 1.0])
_THRESHOLD_AXIS = Axis("Threshold probability")
_HIGHEST_STEADY_THRESHOLD = 0.8
_IN_THE_CORNER = ("observed_over_expected", "calibration_slope")


def charts(systems: Predictions, titles: Titles, pair: Predictions) -> dict[str, Figure]:
    """The three figures, by the name of their files. `pair` is none or two systems on the same patients."""
    return {
        "roc": roc_chart(systems, titles),
        "decision": _decision_chart(systems, titles, pair),
        "calibration": _calibration_chart(systems, titles),
    }


def roc_chart(systems: Predictions, titles: Titles, title: str = "ROC curve") -> Figure:
    lines: list[Line] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate(systems.items()):
        roc = roc_curve(predicted)
        auc = in_full(estimate("auc", predicted))
        lines.append(
            Line(roc.false_positive_rates, roc.sensitivities, Pen.numbered(number), titles.get(name, name), auc)
        )
        numbers += _rows(
            {"system": name},
            threshold=roc.thresholds,
            sensitivity=roc.sensitivities,
            specificity=1 - roc.false_positive_rates,
        )
    lines.append(Line(_ENDS, _ENDS, GUIDE))
    plot = Plot(title, Axis("1 \N{MINUS SIGN} specificity"), Axis("Sensitivity"), lines, "AUC (95% interval)")
    caption = "The AUC is the area under a curve: 1 is a perfect ranking of patients, and the diagonal's 0.5 is chance."
    return Figure(title, caption, [plot], numbers)


def _calibration_chart(systems: Predictions, titles: Titles) -> Figure:
    plots: list[Plot] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate(systems.items()):
        plot, rows = _calibration_plot(titles[name], predicted, Pen.numbered(number).colour)
        plots.append(plot)
        numbers += [{"system": name, **row} for row in rows]
    caption = (
        "The curve is a smooth fit with its 95% band; above the diagonal, the predictions are too low. Points are "
        "groups of about equal size, with 95% intervals. Bars show the spread of predictions among patients with and "
        "without the outcome. O/E is observed over expected."
    )
    return Figure("Calibration", caption, plots, numbers)


def _decision_chart(systems: Predictions, titles: Titles, pair: Predictions) -> Figure:
    lines: list[Line] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate(systems.items()):
        line, rows = _benefit_line(name, titles[name], decision_curve(predicted), Pen.numbered(number))
        lines.append(replace(line, band=None) if number else line)  # several bands would hide each other
        numbers += rows
    first = next(iter(systems.values()))
    everyone = decision_curve(replace(first, probabilities=np.ones(len(first))))
    line, rows = _benefit_line("act on everyone", "Test everyone", everyone, GUIDE)
    lines += [replace(line, band=None), Line(_ENDS, np.zeros(2), SOLID_GUIDE, "Test no one")]
    numbers += rows + _rows(
        {"system": "act on no one"}, threshold=DECISION_THRESHOLDS, net_benefit=0 * DECISION_THRESHOLDS
    )
    y = Axis.covering("Net benefit", [0, float(first.outcomes.mean())])
    plots = [Plot("Decision curve", _THRESHOLD_AXIS, y._replace(start=-y.ticks[-1] / 12), lines)]
    caption = (
        "The net benefit of testing the patients whose probability is at or over each threshold. Higher is better. "
        f"The 95% band is that of “{lines[0].label}”."
    )
    if pair and all(map(is_testable, pair.values())):
        plot, rows = _difference_plot(pair, titles)
        plots.append(plot)
        numbers += rows
        caption += " The second plot is a paired difference, with its 95% band; above 0, the first named is better."
    return Figure("Decision curve", caption, plots, numbers)


def _difference_plot(pair: Predictions, titles: Titles) -> tuple[Plot, Rows]:
    first, second = pair
    curve = decision_difference(pair[first], pair[second])
    title = f"“{titles[first]}” less “{titles[second]}”"
    line, rows = _benefit_line(pair_name(first, second), title, curve, Pen.numbered(0))
    # At the highest thresholds one wrong call outweighs dozens of right ones, and would flatten the rest of the plot.
    steady = [each for each, at in zip(curve, DECISION_THRESHOLDS, strict=True) if at <= _HIGHEST_STEADY_THRESHOLD]
    y = Axis.covering("Difference in net benefit", [0, *(end or 0 for each in steady for end in (each.low, each.high))])
    return Plot("Paired difference", _THRESHOLD_AXIS, y, [line, Line(_ENDS, np.zeros(2), SOLID_GUIDE)]), rows


def _benefit_line(name: str, title: str, curve: Sequence[Estimate], pen: Pen) -> tuple[Line, Rows]:
    benefits, low, high = np.array([(each.value, each.low, each.high) for each in curve]).T
    rows = _rows({"system": name}, threshold=DECISION_THRESHOLDS, net_benefit=benefits, low=low, high=high)
    return Line(DECISION_THRESHOLDS, benefits, pen, title, band=Band(low, high)), rows


def confusion_matrices(systems: Predictions) -> Markup:
    counts = {name: confusion(predicted).tolist() for name, predicted in systems.items()}
    return macro("blocks.html", "confusion_matrices", counts)


def _calibration_plot(title: str, predicted: Predicted, colour: str) -> tuple[Plot, Rows]:
    lines = [Line(_ENDS, _ENDS, GUIDE)]
    numbers: Rows = []
    if curve := calibration_curve(predicted):
        band = Band(curve.low, curve.high)
        lines.insert(0, Line(curve.probabilities, curve.observed, Pen(colour, width=2), band=band))
        numbers += _rows(
            {"part": "curve"},
            predicted=curve.probabilities,
            observed=curve.observed,
            low=curve.low,
            high=curve.high,
        )
    dots: list[Dot] = []
    for patients, expected, observed in calibration_groups(predicted):
        dot = Dot(expected, *(each or 0 for each in (observed.value, observed.low, observed.high)))
        dots.append(dot)
        measures = dict(zip(("predicted", "observed", "low", "high"), map(reported, dot), strict=True))
        numbers.append({"part": "group", **measures, "patients": patients})
    well, ill = spread(predicted)
    middles = reported((SPREAD_EDGES[1:] + SPREAD_EDGES[:-1]) / 2).tolist()
    for middle, patients, with_outcome in zip(middles, (well + ill).tolist(), ill.tolist(), strict=True):
        counts = {"patients": patients, "with_outcome": with_outcome}
        numbers.append({"part": "spread", "predicted": middle, **counts})
    corner_lines = [
        f"{METRICS[metric].title} {in_full(estimate(metric, predicted), metric)}" for metric in _IN_THE_CORNER
    ]
    plot = Plot(
        title,
        Axis("Predicted probability"),
        Axis("Observed proportion"),
        lines,
        dots=dots,
        spread=Histogram(well, ill, colour),
        corner_lines=corner_lines,
    )
    return plot, numbers


def _rows(labels: dict[str, str], **columns: Floats) -> Rows:
    values = reported(np.column_stack(list(columns.values()))).tolist()
    return [{**labels, **dict(zip(columns, row, strict=True))} for row in values]
