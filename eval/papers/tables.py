"""A reproduction in words and tables, for the terminal and the report alike."""

from dataclasses import dataclass

from .protocol import PROTOCOLS, Protocol
from .results import Gain, Reproduction, Row

_COLUMNS = ["Published", *PROTOCOLS.values()]


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]


def describe_size(summary: Reproduction) -> str:
    size, patients = summary.size, summary.patients
    parts = [
        _counted(size.seeds, "seed"),
        f"{patients['as_published']:,} rows under the paper's protocol and {patients['sound']:,} under the sound one",
        "settings searched" if size.search else "no search",
        *([_counted(size.trials, "trial")] if size.search and summary.paper == "deep-stacking" else []),
        *([_counted(size.epochs, "epoch")] if size.epochs and summary.paper != "voting-fusion" else []),
    ]
    return f"{summary.file}: {'; '.join(parts)}."


def main_tables(summary: Reproduction) -> list[TextTable]:
    accuracies = [
        [row.system, percent(row.published), *(_accuracy(row, protocol) for protocol in PROTOCOLS)]
        for row in summary.rows
    ]
    gains = [
        [
            each.against,
            f"{100 * each.published:+z.1f}",
            *(_gain(gain, each.against) for gain in (each.as_published, each.sound)),
        ]
        for each in summary.comparisons
    ]
    tables = [
        TextTable("Accuracy in percent, ± the standard deviation over seeds", ["System", *_COLUMNS], accuracies),
        TextTable("Ablation: the hybrid's gain in points, with each seed's paired t-test", ["Over", *_COLUMNS], gains),
    ]
    return [table for table in tables if table.rows]


def metric_table(summary: Reproduction, metric: str) -> TextTable:
    rows = [
        [row.system, *(percent(row.metrics.get(column, {}).get(metric)) for column in ("published", *PROTOCOLS))]
        for row in summary.rows
        if row.spread
    ]
    title = metric.upper() if len(metric) < 4 else metric.capitalize()
    return TextTable(f"{title}, in percent", ["System", *_COLUMNS], rows)


def range_table(summary: Reproduction) -> TextTable:
    rows = [
        [row.system, *(f"{percent(row.spread[each].low)} to {percent(row.spread[each].high)}" for each in PROTOCOLS)]
        for row in summary.rows
        if len(row.spread) == len(PROTOCOLS)
    ]
    return TextTable("Accuracy of the worst and best seed", ["System", *PROTOCOLS.values()], rows)


def choice_table(summary: Reproduction) -> TextTable:
    rows = [[name, *(summary.choices[each][name] for each in PROTOCOLS)] for name in summary.choices["sound"]]
    return TextTable("Settings and features on the first split", ["", *PROTOCOLS.values()], rows)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"


def _accuracy(row: Row, protocol: Protocol) -> str:
    if protocol not in row.spread:
        return "not run"
    deviation = row.spread[protocol].deviation
    return percent(row.metrics[protocol]["accuracy"]) + ("" if deviation is None else f" ± {percent(deviation)}")


def _gain(gain: Gain, against: str) -> str:
    p_values = " to ".join(dict.fromkeys(f"{p:.3f}" for p in (gain.p_low, gain.p_high)))
    return f"{100 * gain.gain:+z.1f}{'' if gain.over == against else f' over {gain.over}'} (p {p_values})"
