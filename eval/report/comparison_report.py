"""The page, figures and tables of several runs on the patients that they share."""

from ...models.measures import METRICS
from ..analysis import Comparison, Pairing, in_full, in_parts, percent
from ..runs import REPORT
from .blocks import TextTable, callout, links, page, section, side_by_side
from .charts import charts
from .prose import comparison_methods
from .run_report import as_csv, as_paragraphs, difference_rows, figure_files, metric_rows
from .tables import counts_table, paired_table, performance_table, threshold_table

MOST_FLIPS_SHOWN = 30
_LONGEST_REASONING = 200


def comparison_files(comparison: Comparison, pairing: Pairing) -> dict[str, bytes]:
    predictions = pairing.predicted(comparison.system)
    threshold = predictions[comparison.runs[0]].threshold
    figures = charts(predictions)
    methods = comparison_methods(comparison, pairing)
    files = {
        **figure_files(figures),
        "metrics.csv": as_csv(metric_rows(comparison.figures)),
        "differences.csv": as_csv(difference_rows(comparison.pairs)),
        "methods.txt": as_paragraphs([*methods, *comparison.notes]),
        "comparison.json": comparison.model_dump_json(indent=1).encode(),
    }
    html = page(
        ", ".join(comparison.runs),
        comparison_subtitle(comparison),
        callout(comparison_findings(comparison)),
        callout(comparison.notes, "caveat"),
        section(
            "Performance",
            performance_table(comparison.figures),
            paired_table(comparison.pairs),
            side_by_side(figures["roc"], figures["decision"]),
            figures["calibration"],
        ),
        section("Calls", threshold_table(comparison.figures, threshold), counts_table(comparison.figures, predictions)),
        section("Methods", *methods, links("Beside this page:", {name: name for name in files})),
        section(
            "From the first run to the last",
            changes_table(comparison),
            flips_in_words(comparison),
            flips_table(comparison) if comparison.flipped else "",
        ),
    )
    return files | {REPORT: html.encode()}


def comparison_subtitle(comparison: Comparison) -> str:
    return f"{len(comparison.runs)} runs compared on {comparison.n:,} patients, by the system “{comparison.system}”"


def comparison_findings(comparison: Comparison) -> list[str]:
    observed = percent(comparison.figures[comparison.runs[0]]["observed"].value)
    means = (f"{run} {percent(metrics['expected'].value)}" for run, metrics in comparison.figures.items())
    return [comparison.conclusion, f"Where {observed} have the outcome, the mean predictions are: {', '.join(means)}."]


def changes_table(comparison: Comparison) -> TextTable:
    """Every system that the runs have in common."""
    rows = [
        [
            f"{system} {METRICS[metric].title}",
            in_parts(change.first, metric).value,
            in_parts(change.second, metric).value,
            in_full(change.difference),
        ]
        for system, changes in comparison.systems.items()
        for metric, change in changes.items()
    ]
    note = (
        f"The first run is {comparison.runs[0]}, and the last {comparison.runs[-1]}. "
        f"What differs: {', '.join(comparison.what_differs) or 'no setting'}."
    )
    return TextTable("Each system", ["System", "First", "Last", "Difference (95% interval)"], rows, note)


def flips_in_words(comparison: Comparison) -> str:
    flipped = len(comparison.flipped)
    mended = sum(flip.is_now_right for flip in comparison.flipped)
    text = f"{flipped:,} calls flipped: {mended:,} now right, {flipped - mended:,} now wrong."
    if flipped > MOST_FLIPS_SHOWN:
        text += f" The first {MOST_FLIPS_SHOWN} follow; the JSON has all."
    return text


def flips_table(comparison: Comparison) -> TextTable:
    header = ["Patient", "Outcome", "First", "Last", "Now", "Reasoning"]
    flips = comparison.flipped[:MOST_FLIPS_SHOWN]
    columns = len(header) if any(flip.reasoning for flip in flips) else len(header) - 1
    rows = [
        [
            str(flip.patient),
            "yes" if flip.outcome else "no",
            *("failed" if value is None else f"{value:.3f}" for value in (flip.first, flip.second)),
            "right" if flip.is_now_right else "wrong",
            flip.reasoning[:_LONGEST_REASONING],
        ][:columns]
        for flip in flips
    ]
    return TextTable("Flipped calls", header[:columns], rows)
