"""The page, figures and tables of several runs on the patients that they share."""

from ...models.measures import METRICS
from ...models.wording import joined
from ..analysis import Comparison, Pairing, in_full, in_parts, percent, predictions_of
from ..runs import REPORT
from .blocks import TextTable, callout, links, page, section
from .charts import charts
from .files import as_csv, as_paragraphs, difference_rows, figure_files, metric_rows
from .methods import comparison_methods
from .tables import call_tables, net_benefit_table, paired_table, performance_table

MOST_FLIPS_SHOWN = 30
_LONGEST_REASONING = 200


def comparison_files(comparison: Comparison, pairing: Pairing) -> dict[str, bytes]:
    predictions = predictions_of(pairing, comparison.compared)
    titles = comparison.titles
    first, *_, last = predictions
    figures = charts(predictions, titles, pair={name: predictions[name] for name in (last, first)})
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
            performance_table(comparison.figures, titles),
            paired_table(comparison.pairs, titles),
            figures["roc"],
            figures["calibration"],
        ),
        section("Net benefit", net_benefit_table(titles, predictions), figures["decision"]),
        section("Calls", *call_tables(comparison.figures, titles, predictions)),
        section("Methods", *methods, links("Beside this page:", {name: name for name in files})),
        section(
            "What changed",
            changes_table(comparison) if comparison.systems else "",
            flips_in_words(comparison),
            flips_table(comparison) if comparison.flipped else "",
        ),
    )
    return files | {REPORT: html.encode()}


def comparison_subtitle(comparison: Comparison) -> str:
    if comparison.system is None:
        return f"{len(comparison.compared)} systems compared on {comparison.n:,} patients"
    system = comparison.system_titles[comparison.system]
    return f"{len(comparison.runs)} runs compared on {comparison.n:,} patients, each by its “{system}”"


def comparison_findings(comparison: Comparison) -> list[str]:
    observed = percent(next(iter(comparison.figures.values()))["observed"].value)
    means = (
        f"{percent(metrics['expected'].value)} for “{comparison.titles[key]}”"
        for key, metrics in comparison.figures.items()
    )
    return [comparison.conclusion, f"Where {observed} have the outcome, the mean prediction is {joined(list(means))}."]


def changes_table(comparison: Comparison) -> TextTable:
    """Every system that the first run and the last have in common."""
    rows = [
        [
            f"{comparison.system_titles[system]}, {METRICS[metric].title}",
            in_parts(change.first, metric).value,
            in_parts(change.second, metric).value,
            in_full(change.difference),
        ]
        for system, changes in comparison.systems.items()
        for metric, change in changes.items()
    ]
    header = ["System", comparison.runs[0], comparison.runs[-1], "Difference (95% interval)"]
    return TextTable(
        "Each system", header, rows, f"What differs: {', '.join(comparison.what_differs) or 'no setting'}."
    )


def flips_in_words(comparison: Comparison) -> str:
    flipped = len(comparison.flipped)
    mended = sum(flip.is_now_right for flip in comparison.flipped)
    first, *_, last = comparison.titles.values()
    text = (
        f"From “{first}” to “{last}”, {flipped:,} calls flipped: {mended:,} now right, {flipped - mended:,} now wrong."
    )
    if flipped > MOST_FLIPS_SHOWN:
        text += f" The first {MOST_FLIPS_SHOWN} follow; the JSON has all."
    return text


def flips_table(comparison: Comparison) -> TextTable:
    first, *_, last = comparison.titles.values()
    header = ["Patient", "Outcome", first, last, "Now", "Reasoning"]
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
