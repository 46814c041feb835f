"""The learning curve as a figure, and its answer to "how many patients do we need?" in words."""

import numpy as np

from ..folds.learning_curve import CurvePoint, LearningCurve
from .drawing import Axis, Band, Figure, Line, Pen, Plot

_TITLES = {"taught": "Taught by the prior", "untaught": "Untaught", "prior": "The prior alone"}
_METRICS = {"auc": ("AUC", "higher"), "brier": ("Brier score", "lower")}
_LEVEL = 0.01
"""An AUC or a Brier score within this of another is as good for planning a study."""


def learning_curve_figure(curve: LearningCurve) -> Figure:
    method = (
        f"Each point is the mean over {curve.training_sets} random training sets of that size. Each set is tested "
        "on a fifth of the patients, who are outside it and are the same for every size. A band holds the middle 80% "
        "of those tests, so it is wide where the patients are few."
    )
    numbers = [_as_row(point) for point in curve.points]
    caption = f"{describe_learning_curve(curve)} {method}"
    return Figure("How many patients are needed", caption, [_plot(curve, metric) for metric in _METRICS], numbers)


def describe_learning_curve(curve: LearningCurve) -> str:
    untaught = curve.of("untaught")
    taught = curve.of("taught")
    if not taught:
        return _growth("The model's", untaught)
    first = taught[0]
    matching = [point.patients for point in untaught if point.auc.mean >= first.auc.mean]
    if not matching:
        worth = f"does not reach that with {untaught[-1].patients:,}"
    elif matching[0] == first.patients:
        worth = "does as well with the same patients"
    else:
        worth = f"first reaches that at {matching[0]:,}"
    start = f"With {first.patients:,} training patients the taught model has an AUC of {first.auc.mean:.3f}"
    growths = [_growth("The taught model's", taught), _growth("The untaught model's", untaught)]
    return " ".join([f"{start}, and the untaught model {worth}.", *growths])


def _as_row(point: CurvePoint) -> dict[str, object]:
    row: dict[str, object] = {"system": point.system, "training_patients": point.patients}
    for metric, spread in (("auc", point.auc), ("brier", point.brier)):
        figures = {metric: spread.mean, f"{metric}_low": spread.low, f"{metric}_high": spread.high}
        row.update({name: round(value, 4) for name, value in figures.items()})
    return row


def _growth(whose: str, points: list[CurvePoint]) -> str:
    last = points[-1]
    enough = next(
        point for point in points if max(last.auc.mean - point.auc.mean, point.brier.mean - last.brier.mean) <= _LEVEL
    )
    reached = f"{whose} AUC is {last.auc.mean:.3f} with {last.patients:,} patients"
    if enough is last:
        fewer = points[-2].patients
        return f"{reached}. With {fewer:,} its AUC or Brier score was over {_LEVEL} worse, so more patients may help."
    return f"{reached}, and {enough.patients:,} patients come within {_LEVEL} of its AUC and Brier score."


def _plot(curve: LearningCurve, metric: str) -> Plot:
    title, better = _METRICS[metric]
    sizes = [point.patients for point in curve.of("untaught")]
    lines: list[Line] = []
    for number, (system, label) in enumerate(_TITLES.items()):
        if points := curve.of(system):
            spreads = [getattr(point, metric) for point in points]
            mean, low, high = np.array([(each.mean, each.low, each.high) for each in spreads]).T
            band = None if system == "prior" else Band(low, high)  # it is not fitted, so only the tested patients vary
            lines.append(Line(np.array(sizes), mean, Pen.numbered(number), label, band=band))
    drawn = np.concatenate([each for line in lines for each in (line.y, *(line.band or ()))])
    across = Axis("Training patients", sizes, is_log=True)
    return Plot(f"{title} ({better} is better)", across, Axis.covering(title, drawn), lines)
