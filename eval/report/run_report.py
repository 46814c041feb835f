"""The report of one run: its page, and beside it the figures and every number as CSV."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...models.arrays import Bools
from ...models.measures import METRICS
from ...models.plain_csv import columns_as_csv
from ..analysis import Differences, Metrics, ScoredRun, Summary, alarms, findings
from ..runs import PREDICTIONS, REPORT, SUMMARY, Manifest
from ..strategies import Judgement
from .blocks import Block, callout, folded, links, page, section, side_by_side, verbatim
from .charts import charts
from .drawing import Figure
from .prose import llm_findings, meanings, methods
from .tables import (
    category_table,
    counts_table,
    faithfulness_table,
    paired_table,
    patient_table,
    performance_table,
    subgroup_table,
    threshold_table,
)
from .transcripts import CaseStory, Transcripts, brief, exchanges_by_case, shortened

if TYPE_CHECKING:
    import polars as pl


CsvRow = Mapping[str, object]

MOST_CASES_LISTED = 100
_LONGEST_REASONING = 1000
_REPEATED_PAIRS = ("fused - ensemble", "llm - ensemble", "fitted - ensemble")


def run_files(scored: ScoredRun, summary: Summary) -> dict[str, bytes]:
    report = RunReport(scored, summary)
    patients = report.patients
    tables = {
        "metrics.csv": metric_rows(summary.systems),
        "differences.csv": difference_rows(summary.comparisons),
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
        "methods.txt": as_paragraphs([*report.methods, *summary.notes]),
        PREDICTIONS: columns_as_csv(_prediction_columns(scored)),
        SUMMARY: summary.model_dump_json(indent=1).encode(),
    }
    files[REPORT] = report.html(list(files)).encode()
    if report.transcripts:
        files |= report.transcripts.files()
    return files


def figure_files(figures: Mapping[str, Figure]) -> dict[str, bytes]:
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
    return columns_as_csv({name: [row.get(name) for row in rows] for name in header})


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


def _prediction_columns(scored: ScoredRun) -> dict[str, list[Any]]:
    """Each patient's outcome and probabilities. A failure is None."""
    patients = scored.patients
    return {
        "patient": (scored.positions + 1).tolist(),
        **({} if patients.sites is None else {"hospital": patients.sites.tolist()}),
        "fold": (scored.run.cases.folds[scored.case_numbers] + 1).tolist(),
        "outcome": patients.outcomes.tolist(),
        **{
            name: [None if math.isnan(value) else value for value in values.tolist()]
            for name, values in scored.probabilities.items()
        },
        "advice": scored.advice,
        "error": [error or None for error in scored.errors],
    }


def predictions_frame(scored: ScoredRun) -> "pl.DataFrame":
    import polars as pl

    types = dict.fromkeys(scored.probabilities, pl.Float64) | {"error": pl.String}
    return pl.DataFrame(_prediction_columns(scored), schema_overrides=types)


class RunReport:
    """The parts of a run's report, each made once for both the page and the files beside it."""

    def __init__(self, scored: ScoredRun, summary: Summary) -> None:
        self._scored = scored
        self._summary = summary
        self._exchanges = exchanges_by_case(scored.run)
        # The others would hide the curves that matter, which they nearly repeat.
        undrawn = {"ensemble", "fitted", *summary.roles.members} - {summary.roles.served}
        self.figures = charts({name: scored.predicted(name) for name in summary.systems if name not in undrawn})
        self.patients = patient_table(scored.patients)
        self.methods = methods(scored.run, summary)

    @cached_property
    def transcripts(self) -> Transcripts | None:
        """None where no model's words were kept."""
        scored = self._scored
        if not self._exchanges and not any(each.reasoning or each.error for each in scored.run.judgements):
            return None
        errors = np.abs(scored.predicted(scored.final).filled - scored.patients.outcomes).tolist()
        stories = {at: self._story(at) for at, judgements in enumerate(scored.judgements) if judgements}
        worst_first = sorted(stories, key=lambda at: (len(stories[at].faults), errors[at]), reverse=True)
        return Transcripts(self._summary.title, [stories[at] for at in worst_first])

    def html(self, files_beside: Sequence[str]) -> str:
        summary = self._summary
        answers = summary.roles.answers
        order = "Cases with failures or faults come first, and then those where the final probability was furthest out."
        return page(
            summary.title,
            f"{subtitle(summary)}; {self._scored.manifest.created[:10]}",
            callout(alarms(summary), "alarm"),
            callout(findings(summary)),
            callout(summary.notes, "caveat"),
            self._performance(),
            self._calls(),
            section("Categories of risk", *(category_table(summary, name) for name in answers)),
            section("Subgroups", *(subgroup_table(summary, name) for name in answers)) if summary.subgroups else "",
            section("Patients", self.patients),
            section("Methods", *self.methods, links("Beside this page:", {name: name for name in files_beside})),
            self._language_model(),
            self._changed_calls() if "fused" in summary.systems else "",
            self.transcripts.section(order) if self.transcripts else "",
            settings_and_prompts(self._scored.manifest),
        )

    def _performance(self) -> Block:
        summary = self._summary
        warning = ""
        if summary.is_incomplete:
            warning = "Many answers are missing, so no difference with a language model in it shows which is better."
        # The ensemble's other pairs repeat those of the served system.
        pairs = {
            name: differences
            for name, differences in summary.comparisons.items()
            if summary.roles.served == "ensemble" or name not in _REPEATED_PAIRS
        }
        return section(
            "Performance",
            performance_table(summary.systems),
            meanings(summary),
            side_by_side(self.figures["roc"], self.figures["decision"]),
            self.figures["calibration"],
            paired_table(pairs, warning) if pairs else "",
        )

    def _calls(self) -> Block:
        systems = self._summary.systems
        return section(
            "Calls",
            threshold_table(systems, self._summary.threshold),
            counts_table(systems, {name: self._scored.predicted(name) for name in systems}),
        )

    def _language_model(self) -> Block:
        paragraphs = [f"{topic}. {text}" for topic, text in llm_findings(self._summary).items()]
        if not paragraphs:
            return ""
        return section("The language model", *paragraphs, faithfulness_table(self._summary.faithfulness) or "")

    def _changed_calls(self) -> Block:
        scored = self._scored
        was_right = scored.predicted(scored.served).calls == scored.patients.outcomes
        is_right = scored.predicted("fused").calls == scored.patients.outcomes
        return section(
            "Where fusion changed the call",
            self._listed("Hurt", was_right & ~is_right, is_open=True),
            self._listed("Helped", is_right & ~was_right, is_open=False),
        )

    def _listed(self, heading: str, chosen: Bools, *, is_open: bool) -> Block:
        probabilities = self._scored.probabilities
        shifts = np.abs(probabilities["fused"] - probabilities[self._scored.served])
        largest_first = sorted(np.flatnonzero(chosen).tolist(), key=lambda at: -shifts[at])
        show = self.transcripts.brief if self.transcripts else brief
        blocks: list[Block] = [show(self._story(at)) for at in largest_first[:MOST_CASES_LISTED]]
        if len(largest_first) > MOST_CASES_LISTED:
            blocks.insert(0, f"The {MOST_CASES_LISTED} largest shifts are shown; predictions.csv has all.")
        count = f"{len(largest_first):,} patient{'' if len(largest_first) == 1 else 's'}"
        return folded(f"{heading}: {count}", *blocks, is_open=is_open)

    def _story(self, at: int) -> CaseStory:
        scored = self._scored
        patients = scored.patients
        number = int(scored.positions[at]) + 1
        probabilities = {name: scored.probabilities[name][at] for name in (scored.served, "llm", "fused")}
        values = patients.schema.decode(patients.rows[at])
        judgements = scored.judgements[at]
        return CaseStory(
            number,
            heading=f"Patient {number}, {'with' if patients.outcomes[at] else 'without'} the outcome",
            figures=", ".join(f"{name} {_probability(value)}" for name, value in probabilities.items()),
            findings="; ".join(f"{name} {str(value).lower()}" for name, value in values.items() if value is not None),
            faults=faults_in_words(judgements),
            reasons=[
                (f"{each.model}, {each.role}:", shortened(each.reasoning, _LONGEST_REASONING))
                for each in judgements
                if each.reasoning
            ],
            exchanges=self._exchanges.get(int(scored.case_numbers[at]), []),
        )


def settings_and_prompts(manifest: Manifest) -> Block:
    options = manifest.model_dump_json(indent=1, exclude={"prompts", "cohort_schema", "cuts"})
    texts = {"Options": options} | manifest.prompts
    parts = (folded(name, verbatim(text), prints=False) for name, text in texts.items())
    return folded("Settings and prompts", *parts, prints=False)


def faults_in_words(judgements: Sequence[Judgement]) -> list[str]:
    failures = [f"{each.model} failed: {each.error}" for each in judgements if each.error]
    return [*failures, *(str(fault) for each in judgements for fault in each.faults)]


def subtitle(summary: Summary) -> str:
    parts = [f"{summary.n:,} held-out patients", summary.split]
    if summary.asked:
        parts.append(f"{summary.failures:,} failures")
    return ", ".join(parts)


def _probability(value: float) -> str:
    return "failed" if np.isnan(value) else f"{value:.2f}"
