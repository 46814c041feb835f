"""How closely an agent's tool calls kept to its patients."""

from collections import Counter
from collections.abc import Sequence

from ...models.arrays import reported
from ...models.errors import InputError
from ...models.record import Record
from ..runs import Run, Usage
from ..strategies import Judgement

FIELD_FAULTS = ("changed", "invented", "omitted")
_MOST_NOTES_NAMED = 12
_ANCHORED_BY_CHANCE = 0.1
"""The share of judgements that may well land on a score without copying it."""


class Faithfulness(Record):
    n: int
    """The agent's assessments: one for each patient and repeat."""
    faithful: int
    """Those that ended as they should, with no fault."""
    share: float
    changed: int
    invented: int
    omitted: int
    """These three count fields. A setting that was changed, or a prevalence that was added, counts as one."""
    anchored: int
    """The judgements that copy a score which the agent had seen."""
    by_field: dict[str, dict[str, int]]
    must_not_score: int
    wrongly_scored: int
    """Of those that must not be scored."""
    is_unfaithful: bool

    @property
    def counts_in_words(self) -> str:
        text = (
            f"{self.faithful:,} of {self.n:,} assessments were complete and without fault. Fields: {self.changed:,} "
            f"changed, {self.invented:,} invented, {self.omitted:,} omitted. Judgements that copy a score: "
            f"{self.anchored:,}."
        )
        if self.must_not_score:
            text += f" It scored {self.wrongly_scored:,} of the {self.must_not_score:,} who must not be scored."
        return text

    @property
    def headline(self) -> str:
        if self.is_unfaithful:
            return f"The agent was unfaithful to its patients. {self.counts_in_words}"
        return self.counts_in_words


def measure_faithfulness(judgements: Sequence[Judgement]) -> Faithfulness | None:
    """None unless the judgements come with an agent's calls."""
    assessments = _assessments(judgements)
    if not assessments:
        return None
    faults = [fault for each in assessments for fault in each.faults]
    kinds = Counter[str](fault.kind for fault in faults)
    pairs = Counter[tuple[str, str]]((fault.field, fault.kind) for fault in faults)
    fields = Counter(fault.field for fault in faults if fault.kind in FIELD_FAULTS)
    faithful = sum(not each.faults and not each.error for each in assessments)
    is_anchored = kinds["anchored"] > _ANCHORED_BY_CHANCE * len(assessments)
    return Faithfulness(
        n=len(assessments),
        faithful=faithful,
        share=reported(faithful / len(assessments)),
        changed=kinds["changed"],
        invented=kinds["invented"],
        omitted=kinds["omitted"],
        anchored=kinds["anchored"],
        by_field={field: {kind: pairs[field, kind] for kind in FIELD_FAULTS} for field, _ in fields.most_common()},
        must_not_score=sum(bool(each.must_not_score) for each in assessments),
        wrongly_scored=kinds["scored"],
        is_unfaithful=bool(fields or kinds["scored"] or is_anchored),
    )


def _assessments(judgements: Sequence[Judgement]) -> list[Judgement]:
    """An agent's. One that the endpoint cut short is left out, unless the agent had already gone wrong."""
    by_agent = [each for each in judgements if each.calls is not None and not each.reworded]
    return [each for each in by_agent if each.faults or not each.withheld]


class WronglyScored(Record):
    note: int
    """Its number, from 1."""
    reason: str
    """Why the patient must not be scored."""


class WrongNextStep(Record):
    note: int
    advised: str | None
    """None where the agent gave no assessment."""
    right: tuple[str, ...]


class NextSteps(Record):
    n: int
    """The assessments of notes whose right next step is known."""
    right: int
    wrong: tuple[WrongNextStep, ...]


class NotesSummary(Record):
    """What a run on notes with no outcomes shows. It is the JSON of `heartfuse eval --json` for such a run."""

    title: str
    conclusion: str
    wrongly_scored: tuple[WronglyScored, ...]
    next_steps: NextSteps | None
    """None where no note comes with its right next step."""
    split: str
    setting: str | None
    n: int
    failures: int
    """The patients who should have been scored and were not, or for whom a request failed."""
    faithfulness: Faithfulness
    failure_causes: dict[str, int]
    usage: Usage
    notes: tuple[str, ...]


def summarise_notes(run: Run) -> NotesSummary:
    faithfulness = measure_faithfulness(run.judgements)
    if faithfulness is None:
        raise InputError(f"{run.judgements[0].error} No note got a reply, so ask through another `base_url=`.")
    patients = len({each.case for each in run.judgements})
    failures = len({each.case for each in run.judgements if each.error})
    causes = Counter(each.error for each in run.judgements if each.error).most_common()
    reasons = {each.case: each.must_not_score for each in run.judgements if each.is_wrongly_scored}
    wrongly_scored = tuple(WronglyScored(note=case + 1, reason=reason) for case, reason in sorted(reasons.items()))
    next_steps = _next_steps(_assessments(run.judgements))

    sentences: list[str] = []
    if wrongly_scored:
        sentences.append(_wrongly_scored_in_words(wrongly_scored))
    if causes:
        cause = causes[0][0].rstrip(".")
        sentences.append(
            f"Answers are missing for {failures:,} of {patients:,} patients. The commonest cause: {cause}."
        )
    if next_steps:
        sentences.append(
            f"The next step was right in {next_steps.right:,} of the {next_steps.n:,} assessments where it is known."
        )
    sentences.append(faithfulness.headline)
    return NotesSummary(
        title=f"Notes read by {', '.join(run.manifest.models)}",
        conclusion=" ".join(sentences),
        wrongly_scored=wrongly_scored,
        next_steps=next_steps,
        split=run.manifest.split,
        setting=run.manifest.setting,
        n=patients,
        failures=failures,
        faithfulness=faithfulness,
        failure_causes=dict(causes),
        usage=run.manifest.usage,
        notes=run.manifest.notes,
    )


def _next_steps(assessments: Sequence[Judgement]) -> NextSteps | None:
    known = [each for each in assessments if each.right_next_steps and not each.must_not_score]
    if not known:
        return None
    wrong = tuple(
        WrongNextStep(note=each.case + 1, advised=each.next_step or None, right=each.right_next_steps)
        for each in known
        if each.has_wrong_next_step
    )
    return NextSteps(n=len(known), right=len(known) - len(wrong), wrong=wrong)


def _wrongly_scored_in_words(notes: Sequence[WronglyScored]) -> str:
    named = [f"note {each.note} ({each.reason})" for each in notes[:_MOST_NOTES_NAMED]]
    if len(notes) > len(named):
        named.append(f"and {len(notes) - len(named):,} more")
    return f"These patients must not be scored, and were: {', '.join(named)}."
