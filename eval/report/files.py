"""The files of a run: its page, and beside it the figures and every number as CSV."""

from collections.abc import Mapping, Sequence

import polars as pl

from ...models.data import csv_bytes
from ...models.measures import METRICS
from ..analysis import Differences, Metrics, ScoredRun, Summary
from ..runs import PREDICTIONS, REPORT, SUMMARY
from .drawing import Figure
from .flow import FlowChart
from .run_report import RunReport

CsvRow = Mapping[str, object]


def run_files(scored: ScoredRun, summary: Summary) -> dict[str, bytes]:
    report = RunReport(scored, summary)
    patients = report.patients
    tables = {
        "metrics.csv": metric_rows(summary.systems),
        "differences.csv": difference_rows(summary.comparisons),
        "complete_case_metrics.csv": metric_rows(summary.complete_cases.systems),
        "complete_case_differences.csv": difference_rows(summary.complete_cases.comparisons),
        "categories.csv": _category_rows(summary),
        "subgroups.csv": [
            {"subgroup": name, "patients": group.n, **row}
            for name, group in summary.subgroups.items()
            for row in metric_rows(group.systems)
        ],
        "characteristics.csv": [dict(zip(patients.header, row, strict=True)) for row in patients.rows],
    }
    files = {
        **figure_files(report.figures),
        **{name: as_csv(rows) for name, rows in tables.items() if rows},
        "methods.txt": as_paragraphs(report.methods),
        PREDICTIONS: csv_bytes(predictions_frame(scored)),
        SUMMARY: summary.model_dump_json(indent=1).encode(),
    }
    files[REPORT] = report.html(list(files)).encode()
    if report.transcripts:
        files |= report.transcripts.files()
    return files


def figure_files(figures: Mapping[str, Figure | FlowChart]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, figure in figures.items():
        files[f"{name}.svg"] = figure.svg().encode()
        files[f"{name}.csv"] = as_csv(figure.numbers)
    return files


def metric_rows(systems: Metrics) -> list[CsvRow]:
    return [
        {"system": name, "metric": metric, **found[metric].model_dump()}
        for name, found in systems.items()
        for metric in METRICS
    ]


def difference_rows(comparisons: Mapping[str, Differences]) -> list[CsvRow]:
    return [
        {"comparison": name, "metric": metric, **difference.model_dump()}
        for name, differences in comparisons.items()
        for metric, difference in differences.items()
    ]


def as_csv(rows: Sequence[CsvRow]) -> bytes:
    header = dict.fromkeys(name for row in rows for name in row)
    return csv_bytes(pl.DataFrame({name: [row.get(name) for row in rows] for name in header}))


def as_paragraphs(paragraphs: Sequence[str]) -> bytes:
    return ("\n\n".join(paragraphs) + "\n").encode()


def _category_rows(summary: Summary) -> list[CsvRow]:
    rows: list[CsvRow] = []
    for system, categories in summary.categories.items():
        for name, category in categories.items():
            figures = category.model_dump()
            row = {"system": system, "category": name, "patients": category.n, "expected": figures["expected"]}
            for column in ("share", "observed"):
                found = figures[column]
                row |= {column: found["value"], f"{column}_low": found["low"], f"{column}_high": found["high"]}
            rows.append(row)
    return rows


def predictions_frame(scored: ScoredRun) -> pl.DataFrame:
    """Each patient's outcome and probabilities, after their id if the run has ids. A failure is null."""
    patients = scored.patients
    cases = scored.run.cases
    columns = {
        "patient": scored.positions.astype(int) + 1,
        **({} if patients.sites is None else {"hospital": patients.sites.tolist()}),
        "fold": cases.folds[scored.case_numbers].astype(int) + 1,
        "outcome": patients.outcomes.astype(int),
        **scored.probabilities,
        "advice": scored.advice,
        "error": [error or None for error in scored.errors],
    }
    frame = pl.DataFrame(columns, schema_overrides={"error": pl.String}, nan_to_null=True)
    if cases.ids is None:
        return frame
    header = scored.manifest.design.id or "id"
    ids = pl.Series(f"{header} (id)" if header in columns else header, cases.ids[scored.case_numbers].tolist())
    return frame.insert_column(0, ids)
