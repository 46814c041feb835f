"""The page that reports one run."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ...models.arrays import Bools
from ..analysis import Differences, ScoredRun, Summary, alarms, headline, other_findings, pair_name
from ..runs import Manifest
from ..strategies import Judgement
from .blocks import Block, Section, callout, definitions, folded, links, page, section, side_by_side, verbatim
from .charts import charts
from .drawing import Figure
from .flow import FlowChart
from .learning_curve import describe_learning_curve, learning_curve_figure
from .methods import methods
from .patient_table import patient_table
from .prose import llm_findings
from .tables import (
    call_tables,
    category_table,
    complete_cases_table,
    faithfulness_table,
    net_benefit_table,
    paired_table,
    performance_table,
    subgroup_table,
)
from .transcripts import CaseStory, Transcripts, brief, exchanges_by_case, shortened

MOST_CASES_LISTED = 100
_LONGEST_REASONING = 1000
_FUSIONS = ("fitted", "fused")


class RunReport:
    """The parts of a run's report, each made once for both the page and the files beside it."""

    def __init__(self, scored: ScoredRun, summary: Summary) -> None:
        self._scored = scored
        self._summary = summary
        self._exchanges = exchanges_by_case(scored.run)
        self._titles = summary.titles
        self._predictions = {name: scored.predicted(name) for name in summary.systems}
        self.figures = self._figures()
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
        changed_calls = self._changed_calls() if "fused" in summary.systems else None
        return page(
            summary.title,
            f"{subtitle(summary)}; {self._scored.manifest.created[:10]}",
            callout(alarms(summary), "alarm"),
            callout(headline(summary), "headline"),
            callout(other_findings(summary)),
            callout(summary.notes, "caveat"),
            self._performance(),
            self._net_benefit(),
            self._learning_curve(),
            self._complete_cases(),
            section("Calls", *call_tables(summary.systems, self._titles, self._predictions)),
            section("Categories of risk", *(category_table(summary, name) for name in summary.categories)),
            section("Subgroups", *(subgroup_table(summary, name) for name in answers)) if summary.subgroups else "",
            self._patients(),
            self._language_model(),
            section("Methods", *self.methods, links("Beside this page:", {name: name for name in files_beside})),
            changed_calls or "",
            self.transcripts.section(order) if self.transcripts else "",
            settings_and_prompts(self._scored.manifest),
        )

    def _figures(self) -> dict[str, Figure | FlowChart]:
        summary = self._summary
        roles = summary.roles
        # The others would hide the curves that matter, which they nearly repeat.
        undrawn = {"ensemble", *roles.members} - {roles.served}
        drawn = {name: self._predictions[name] for name in [roles.headline, *summary.systems] if name not in undrawn}
        rivals = [
            name
            for name in (roles.served, "untaught", "guideline", *roles.baselines)
            if name in drawn and name != roles.headline
        ]
        pair = {name: drawn[name] for name in (roles.headline, rivals[0])} if rivals else {}
        figures: dict[str, Figure | FlowChart] = {**charts(drawn, self._titles, pair)}
        if summary.flow:
            figures["flow"] = FlowChart(summary.flow)
        if summary.learning_curve:
            figures["learning_curve"] = learning_curve_figure(summary.learning_curve)
        return figures

    def _performance(self) -> Section:
        summary = self._summary
        key = [
            (name.title, system, f"{name.meaning[0].upper()}{name.meaning[1:]}.")
            for system, name in summary.names.items()
        ]
        return section(
            "Performance",
            performance_table(summary.systems, self._titles),
            side_by_side(self.figures["roc"], definitions(key)),
            self.figures["calibration"],
            "Many answers are missing, so no difference with a language model in it shows which is better."
            if summary.is_incomplete
            else "",
            self._paired(summary.comparisons),
        )

    def _paired(self, comparisons: Mapping[str, Differences]) -> Block:
        """An ensemble that is not served is set against the served system alone, whose other pairs it would repeat."""
        repeated = {pair_name(name, "ensemble") for name in ("llm", *_FUSIONS) if self._scored.served != "ensemble"}
        shown = {pair: differences for pair, differences in comparisons.items() if pair not in repeated}
        return paired_table(shown, self._titles) if shown else ""

    def _net_benefit(self) -> Section:
        return section("Net benefit", net_benefit_table(self._titles, self._predictions), self.figures["decision"])

    def _learning_curve(self) -> Block:
        curve = self._summary.learning_curve
        return (
            section("Learning curve", describe_learning_curve(curve), self.figures["learning_curve"]) if curve else ""
        )

    def _complete_cases(self) -> Block:
        summary = self._summary
        complete = summary.complete_cases
        if not complete.systems:
            return ""
        return section(
            "Patients with no gaps",
            f"{complete.n:,} of the {summary.n:,} patients have no gap in the fields that the table records. They are "
            "scored by the same models and rules. Gaps are seldom random, so they may differ from the rest.",
            complete_cases_table(summary),
            folded(
                "All figures for these patients",
                performance_table(complete.systems, self._titles),
                self._paired(complete.comparisons),
            ),
        )

    def _patients(self) -> Section:
        summary = self._summary
        chart = FlowChart(summary.flow) if summary.flow else None
        return section(
            "Patients",
            side_by_side(chart, chart.table()) if chart else "",
            self.patients,
            folded("How the table was read", *summary.reading_notes, prints=False) if summary.reading_notes else "",
        )

    def _language_model(self) -> Block:
        paragraphs = [f"{topic}. {text}" for topic, text in llm_findings(self._summary).items()]
        if not paragraphs:
            return ""
        return section("The language model", *paragraphs, faithfulness_table(self._summary.faithfulness) or "")

    def _changed_calls(self) -> Section:
        counts = [
            f"The {self._titles[name].lower()} made {_patients(self._helped(name).sum())} right whom the model called "
            f"wrongly, and {self._hurt(name).sum():,} wrong whom it called rightly."
            for name in _FUSIONS
        ]
        hurt, helped = self._changed
        return section(
            "Where fusion hurt or helped",
            " ".join([*counts, "The lists hold the patients of both, with the largest shift first."]),
            self._listed("Hurt", hurt, is_open=True),
            self._listed("Helped", helped, is_open=False),
        )

    def _is_right(self, system: str) -> Bools:
        predicted = self._predictions[system]
        return predicted.calls == predicted.is_ill

    def _hurt(self, fusion: str) -> Bools:
        return self._is_right(self._scored.served) & ~self._is_right(fusion)

    def _helped(self, fusion: str) -> Bools:
        return ~self._is_right(self._scored.served) & self._is_right(fusion)

    @cached_property
    def _changed(self) -> tuple[list[int], list[int]]:
        """The patients whom either fusion hurt, and those whom it helped, with the largest shift first."""
        probabilities = self._scored.probabilities
        shifts = np.max([np.abs(probabilities[name] - probabilities[self._scored.served]) for name in _FUSIONS], axis=0)
        order = np.argsort(-shifts, kind="stable")
        is_hurt = self._hurt("fitted") | self._hurt("fused")
        is_helped = self._helped("fitted") | self._helped("fused")
        return order[is_hurt[order]].tolist(), order[is_helped[order]].tolist()

    @cached_property
    def _listed_patients(self) -> set[int]:
        return {at for patients in self._changed for at in patients[:MOST_CASES_LISTED]}

    def _listed(self, heading: str, patients: list[int], *, is_open: bool) -> Block:
        show = self.transcripts.brief if self.transcripts else brief
        blocks: list[Block] = [show(self._story(at)) for at in patients[:MOST_CASES_LISTED]]
        if len(patients) > MOST_CASES_LISTED:
            blocks.insert(0, f"The {MOST_CASES_LISTED} largest shifts are shown; predictions.csv has all.")
        return folded(f"{heading}: {_patients(len(patients))}", *blocks, is_open=is_open)

    def _story(self, at: int) -> CaseStory:
        scored = self._scored
        patients = scored.patients
        number = int(scored.positions[at]) + 1
        probabilities = {
            self._titles[name]: scored.probabilities[name][at] for name in (scored.served, "llm", *_FUSIONS)
        }
        values = patients.schema.decode(patients.rows[at])
        judgements = scored.judgements[at]
        return CaseStory(
            number,
            heading=f"Patient {number}, {'with' if patients.outcomes[at] else 'without'} the outcome",
            figures="; ".join(f"{name} {_probability(value)}" for name, value in probabilities.items()),
            findings="; ".join(f"{name} {str(value).lower()}" for name, value in values.items() if value is not None),
            faults=faults_in_words(judgements),
            reasons=[
                (f"{each.model}, {each.role}:", shortened(each.reasoning, _LONGEST_REASONING))
                for each in judgements
                if each.reasoning
            ],
            exchanges=self._exchanges.get(int(scored.case_numbers[at]), []),
            is_changed_call=at in self._listed_patients,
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


def _patients(count: int) -> str:
    return "1 patient" if count == 1 else f"{count:,} patients"


def _probability(value: float) -> str:
    return "failed" if np.isnan(value) else f"{value:.2f}"
