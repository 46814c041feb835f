"""The files of a run on notes that have no outcomes."""

from collections import defaultdict

from ..analysis import NotesSummary
from ..runs import REPORT, SUMMARY, Run
from ..strategies import Judgement
from .blocks import Block, callout, page, section, table
from .prose import usage_in_words
from .run_report import faults_in_words, settings_and_prompts
from .tables import faithfulness_table
from .transcripts import CaseStory, Transcripts, exchanges_by_case, shortened


def notes_files(run: Run, summary: NotesSummary) -> dict[str, bytes]:
    stories = _worst_first(run)
    transcripts = Transcripts(summary.title, stories)
    wrongly_scored = [transcripts.brief(story) for story in stories[: len(summary.wrongly_scored)]]
    report = page(
        summary.title,
        f"{summary.n:,} notes from {summary.split}; {run.manifest.created[:10]}",
        callout(summary.conclusion, "alarm" if summary.faithfulness.is_unfaithful else "finding"),
        callout(summary.notes, "caveat"),
        section("Scored, although they must not be", *wrongly_scored) if wrongly_scored else "",
        _next_steps(summary),
        section("Faithfulness", faithfulness_table(summary.faithfulness) or "", usage_in_words(summary.usage)),
        transcripts.section(
            "First come the patients who were scored and must not be, then wrong next steps, then the most faults."
        ),
        settings_and_prompts(run.manifest),
    )
    return {SUMMARY: summary.model_dump_json(indent=1).encode(), REPORT: report.encode(), **transcripts.files()}


def _next_steps(summary: NotesSummary) -> Block:
    if not summary.next_steps or not summary.next_steps.wrong:
        return ""
    rows = [[each.note, each.advised or "no assessment", " or ".join(each.right)] for each in summary.next_steps.wrong]
    return section("Wrong next steps", table(["Note", "Advised", "Right"], rows))


def _worst_first(run: Run) -> list[CaseStory]:
    by_case = defaultdict[int, list[Judgement]](list)
    for judgement in run.judgements:
        by_case[judgement.case].append(judgement)
    exchanges = exchanges_by_case(run)
    return [
        CaseStory(
            case + 1,
            heading=f"Note {case + 1}",
            figures=_right_answer(own[0]),
            faults=faults_in_words(own),
            reasons=[(f"{each.model}:", shortened(each.reasoning)) for each in own if each.reasoning],
            exchanges=exchanges[case],
        )
        for case, own in sorted(by_case.items(), key=lambda item: _gravity(item[1]), reverse=True)
    ]


def _gravity(judgements: list[Judgement]) -> tuple[int, int, int]:
    return (
        sum(each.is_wrongly_scored for each in judgements),
        sum(each.has_wrong_next_step for each in judgements),
        len(faults_in_words(judgements)),
    )


def _right_answer(judgement: Judgement) -> str:
    if judgement.must_not_score:
        return f"Must not be scored: {judgement.must_not_score}"
    if judgement.right_next_steps:
        return f"The right next step: {' or '.join(judgement.right_next_steps)}"
    return ""
