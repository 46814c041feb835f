"""A reproduction as tables for the terminal, as a page and as JSON."""

from pathlib import Path

from ...models.files import replacing
from ...models.measures import Predicted
from ..report import (
    Section,
    TextTable,
    callout,
    confusion_matrices,
    definitions,
    folded,
    page,
    roc_chart,
    section,
    side_by_side,
    table,
    write_page,
)
from .explanation import describe_protocols
from .reproduction import PAPERS, Reproduced
from .results import PROTOCOLS, SHOWN_METRICS, Gain, PaperRow, Protocol, Reproduction, System, pooled
from .terms import ON_EVERY_PAGE, TERMS

_COLUMNS = ["Published", *PROTOCOLS.values()]


def save_reproduction(reproduced: Reproduced, folder: Path) -> Path:
    """Writes PAPER.json and PAPER.html, and returns the page's path."""
    summary = reproduced.summary
    with replacing(folder / f"{summary.paper}.json") as draft:
        draft.write_text(summary.model_dump_json(indent=1), encoding="utf-8")
    path = folder / f"{summary.paper}.html"
    write_page(path, _page(reproduced))
    return path


def describe_size(summary: Reproduction) -> str:
    size = summary.size
    paper = PAPERS[summary.paper]
    rows = summary.patients
    parts = [
        _counted(size.seeds, "seed"),
        f"{rows['as_published']:,} rows under the paper's protocol and {rows['sound']:,} under the sound one",
        "settings searched" if size.search else "no search",
    ]
    if size.search and paper.has_trials:
        parts.append(_counted(size.trials, "trial"))
    if size.epochs and paper.full_epochs:
        parts.append(_counted(size.epochs, "epoch"))
    return f"{summary.file}: {'; '.join(parts)}."


def quick_run_caveats(summary: Reproduction) -> list[str]:
    if not summary.shortcuts:
        return []
    return [f"This was a quick run: {', '.join(summary.shortcuts)}. Its figures are rougher than a full run's."]


def main_tables(summary: Reproduction) -> list[TextTable]:
    accuracies = [
        [row.system, _percent(row.published), *(_accuracy(row, protocol) for protocol in PROTOCOLS)]
        for row in summary.rows
    ]
    tables = [TextTable("Accuracy in percent, ± the standard deviation over seeds", ["System", *_COLUMNS], accuracies)]
    gains = [
        [each.against, _points(each.published), _gain(each.as_published, each.against), _gain(each.sound, each.against)]
        for each in summary.comparisons
    ]
    if gains:
        title = "Ablation: the hybrid's gain in points, with each seed's paired t-test"
        tables.append(TextTable(title, ["Over", *_COLUMNS], gains))
    return tables


def _page(reproduced: Reproduced) -> str:
    summary = reproduced.summary
    more = [
        *(_metric_table(summary, name) for name in SHOWN_METRICS if name != "accuracy"),
        _range_table(summary),
        _choice_table(summary),
    ]
    groups: dict[str, list[System]] = {}
    for system in reproduced.systems:
        if system.runs:
            groups.setdefault(system.group, []).append(system)
    return page(
        f"Reproducing {summary.paper}",
        describe_size(summary),
        callout(summary.finding),
        *(callout(caveat, "caveat") for caveat in quick_run_caveats(summary)),
        section("The paper", summary.citation, f"Its headline claim: {summary.claim}"),
        section("Terms", definitions((term, term, TERMS[term]) for term in (*ON_EVERY_PAGE, *reproduced.paper.terms))),
        section(
            "The two protocols",
            f"Both follow the paper's design. {reproduced.paper.design}",
            *describe_protocols(summary.leaking_columns),
        ),
        section("Why the figures differ", *summary.causes),
        section("What remains unexplained", *summary.unexplained),
        section("Results", *main_tables(summary), *summary.notes),
        section("More figures", *(folded(each.title, table(each.header, each.rows)) for each in more)),
        *(_charts(group, systems) for group, systems in groups.items()),
    )


def _charts(group: str, systems: list[System]) -> Section:
    def first_seed(protocol: Protocol) -> dict[str, Predicted]:
        return {system.name: pooled(system.runs[protocol][0]) for system in systems if protocol in system.runs}

    shown = {title.lower(): predicted for protocol, title in PROTOCOLS.items() if (predicted := first_seed(protocol))}
    return section(
        f"Curves: {group.lower()}",
        "These are for the first seed's test patients.",
        side_by_side(*(roc_chart(predicted, {}, f"ROC curves: {title}") for title, predicted in shown.items())),
        *(folded(f"Confusion matrices: {title}", confusion_matrices(predicted)) for title, predicted in shown.items()),
    )


def _metric_table(summary: Reproduction, metric: str) -> TextTable:
    rows = [
        [row.system, *(_percent(row.metrics.get(column, {}).get(metric)) for column in ("published", *PROTOCOLS))]
        for row in summary.rows
        if row.spread
    ]
    return TextTable(f"{SHOWN_METRICS[metric]}, in percent", ["System", *_COLUMNS], rows)


def _range_table(summary: Reproduction) -> TextTable:
    rows = [
        [row.system, *(f"{_percent(row.spread[each].low)} to {_percent(row.spread[each].high)}" for each in PROTOCOLS)]
        for row in summary.rows
        if len(row.spread) == len(PROTOCOLS)
    ]
    return TextTable("Accuracy of the worst and best seed", ["System", *PROTOCOLS.values()], rows)


def _choice_table(summary: Reproduction) -> TextTable:
    rows = [[name, *(summary.choices[each][name] for each in PROTOCOLS)] for name in summary.choices["sound"]]
    return TextTable("Settings and features on the first split", ["", *PROTOCOLS.values()], rows)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _accuracy(row: PaperRow, protocol: Protocol) -> str:
    if protocol not in row.spread:
        return "not run"
    mean = _percent(row.metrics[protocol]["accuracy"])
    deviation = row.spread[protocol].deviation
    return mean if deviation is None else f"{mean} ± {_percent(deviation)}"


def _gain(gain: Gain, against: str) -> str:
    rival = "" if gain.over == against else f" over {gain.over}"
    p_values = " to ".join(dict.fromkeys(f"{p:.3f}" for p in (gain.p_low, gain.p_high)))
    return f"{_points(gain.gain)}{rival} (p {p_values})"
