"""The figures of an evaluation. A system keeps its colour from one figure to the next."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from ...models.arrays import Floats, reported
from ...models.measures import METRICS, Predicted, confusion, estimate
from ..analysis import (
    DECISION_THRESHOLDS,
    SPREAD_EDGES,
    calibration_curve,
    calibration_groups,
    decision_curve,
    in_full,
    roc_curve,
    spread,
)
from .blocks import macro
from .drawing import GUIDE, SOLID_GUIDE, Axis, Band, Dot, Figure, Histogram, Line, Pen, Plot

Predictions = Mapping[str, Predicted]
"""By name, with the one that matters most first."""
Rows = list[dict[str, object]]

_ENDS = np.array([0.0, 1.0])
_IN_THE_CORNER = ("observed_over_expected", "calibration_slope")


def charts(systems: Predictions) -> dict[str, Figure]:
    """The three figures, by the name of their files."""
    return {"roc": roc_chart(systems), "decision": _decision_chart(systems), "calibration": _calibration_chart(systems)}


def roc_chart(systems: Predictions, title: str = "ROC curve") -> Figure:
    lines: list[Line] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate(systems.items()):
        roc = roc_curve(predicted)
        auc = in_full(estimate("auc", predicted))
        lines.append(Line(roc.false_positive_rates, roc.sensitivities, Pen.numbered(number), name, auc))
        numbers += _rows(
            {"system": name},
            threshold=roc.thresholds,
            sensitivity=roc.sensitivities,
            specificity=1 - roc.false_positive_rates,
        )
    plot = Plot(
        title,
        Axis("1 \N{MINUS SIGN} specificity"),
        Axis("Sensitivity"),
        [*lines, Line(_ENDS, _ENDS, GUIDE)],
        notes_heading="AUC (95% interval)",
    )
    return Figure(title, "Beside each name is its AUC, with the 95% interval. The diagonal is chance.", [plot], numbers)


def _calibration_chart(systems: Predictions) -> Figure:
    plots: list[Plot] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate(systems.items()):
        plot, rows = _calibration_plot(name, predicted, Pen.numbered(number).colour)
        plots.append(plot)
        numbers += rows
    caption = (
        "The curve is a smooth fit with its 95% band; above the diagonal, the predictions are too low. Points are "
        "groups of about equal size, with 95% intervals. Bars show the spread of predictions among patients with and "
        "without the outcome. O/E is observed over expected."
    )
    return Figure("Calibration", caption, plots, numbers)


def _decision_chart(systems: Predictions) -> Figure:
    first = next(iter(systems.values()))
    everyone = {"test everyone": replace(first, probabilities=np.ones(len(first)))}
    lines: list[Line] = []
    numbers: Rows = []
    for number, (name, predicted) in enumerate((systems | everyone).items()):
        benefits, *ends = np.array([(each.value, each.low, each.high) for each in decision_curve(predicted)]).T
        band = Band(*ends)
        pen = GUIDE if name in everyone else Pen.numbered(number)
        lines.append(Line(DECISION_THRESHOLDS, benefits, pen, name, band=None if number else band))
        numbers += _rows({"system": name}, threshold=DECISION_THRESHOLDS, net_benefit=benefits, **band._asdict())
    lines.append(Line(_ENDS, np.zeros(2), SOLID_GUIDE, "test no one"))
    y = Axis.covering("Net benefit", [0, float(first.outcomes.mean())])
    plot = Plot("Decision curve", Axis("Threshold probability"), y._replace(start=-y.ticks[-1] / 12), lines)
    caption = "The net benefit of acting on patients at or over each threshold. Higher is better."
    return Figure("Decision curve", caption, [plot], numbers)


def confusion_matrices(systems: Predictions) -> Markup:
    counts = {name: confusion(predicted).tolist() for name, predicted in systems.items()}
    return macro("blocks.html", "confusion_matrices", counts)


def _calibration_plot(name: str, predicted: Predicted, colour: str) -> tuple[Plot, Rows]:
    lines = [Line(_ENDS, _ENDS, GUIDE)]
    numbers: Rows = []
    if curve := calibration_curve(predicted):
        band = Band(curve.low, curve.high)
        lines.insert(0, Line(curve.probabilities, curve.observed, Pen(colour, width=2), band=band))
        numbers += _rows(
            {"system": name, "part": "curve"},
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
        numbers.append({"system": name, "part": "group", **measures, "patients": patients})
    well, ill = spread(predicted)
    middles = reported((SPREAD_EDGES[1:] + SPREAD_EDGES[:-1]) / 2).tolist()
    for middle, patients, with_outcome in zip(middles, (well + ill).tolist(), ill.tolist(), strict=True):
        counts = {"patients": patients, "with_outcome": with_outcome}
        numbers.append({"system": name, "part": "spread", "predicted": middle, **counts})
    corner_lines = [
        f"{METRICS[metric].title} {in_full(estimate(metric, predicted), metric)}" for metric in _IN_THE_CORNER
    ]
    plot = Plot(
        name,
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
