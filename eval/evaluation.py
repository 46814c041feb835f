"""`evaluate`, `rescore` and `compare`: the Python API, of which the commands are thin callers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.progress import Progress, silent
from .analysis import (
    REWORDED,
    Minimum,
    ScoredRun,
    combine_by_fold,
    compare_runs,
    pair_runs,
)
from .folds import (
    RECORDED_MODEL,
    Cases,
    HeldOutCohort,
    Question,
    Selection,
    Split,
    Subset,
    Workers,
    make_cases,
    make_questions,
    reword,
    without_seen_outcomes,
)
from .llm import DryRun
from .options import as_list, held_out_for, read_options
from .report import (
    comparison_files,
)
from .results import BaseEvaluation, ComparedRuns, Evaluation, NotesEvaluation
from .runs import (
    Run,
    describe_judges,
    describe_run,
    destination,
    find_run,
    load_exchanges,
    load_run,
    save_comparison,
    save_results,
)
from .strategies import BUILT_IN, Judgement, Judges, Prompting, Strategy, is_agent

if TYPE_CHECKING:
    from ..models.data import TableSource

Names = str | Sequence[str]
"""One name, or several."""


AnyRun = Evaluation | NotesEvaluation | str | Path
"""A run in memory, its folder, or its name in the data folder."""
Runs = AnyRun | list[AnyRun] | tuple[AnyRun, ...] | Mapping[str, AnyRun]


def evaluate(
    *,
    model: Bundle | str | Path | None = None,
    data: "TableSource | None" = None,
    test: "TableSource | None" = None,
    split: Split | None = None,
    folds: int | None = None,
    subset: Subset = "all",
    limit: int | None = None,
    seed: int = 0,
    setting: str | None = None,
    threshold: float = 0.5,
    context: Names = (),
    baseline: Names = (),
    sheet: str | None = None,
    map: Mapping[str, str] | Names = (),
    target: str | None = None,
    positive: str | int | None = None,
    coding: str | Path | None = None,
    group: str | None = None,
    site: str | None = None,
    trust: Names = (),
    llm: Names = (),
    base_url: Names = (),
    strategy: str | Strategy | None = None,
    notes: str | None = None,
    shots: int = 6,
    examples: str = "nearest",
    gate: bool = False,
    repeats: int = 1,
    memorisation: bool = False,
    prompts: str | Path | Mapping[str, str] | None = None,
    concurrency: int | None = None,
    max_requests: int | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    param: Mapping[str, object] | Names = (),
    timeout: float = 300,
    cache: bool = True,
    dry_run: bool = False,
    scheduler: str | None = None,
    out: str | Path | None = None,
    fail_under: Names | float = (),
    progress: Progress = silent,
) -> Evaluation | NotesEvaluation | DryRun:
    """Tests a model, and its fusion with a language model, on held-out patients.

    The keywords are the options of `heartfuse eval`. Without `out`, the run stays in memory. With `dry_run`,
    nothing is sent, and the result says what would be.
    """
    options = dict(locals())
    selection, judges = read_options(options)
    minimums = _read_minimums(fail_under)
    unlabelled = None
    table_selection = selection
    if judges.prompting.notes is not None:
        from .notes import open_notes  # it loads the table reader, which a cached evaluation does without

        table_selection, unlabelled = open_notes(selection, judges)
    for minimum in minimums:
        minimum.check(has_outcomes=not unlabelled, has_agent=is_agent(judges.strategy))
    if not judges.models:
        _refuse_idle_options(
            selection, judges.prompting, options, has_stand_in=bool(unlabelled and unlabelled.is_shipped)
        )
    folder = None if out is None or dry_run else destination(Path(out))

    if unlabelled:
        if dry_run:
            return judges.dry_run(unlabelled.questions(unlabelled.chosen(selection)))
        evaluation = NotesEvaluation(unlabelled.run(selection, judges, progress), minimums=minimums)
    else:
        held_out = held_out_for(table_selection, judges, Workers(scheduler, progress))
        held_out = replace(held_out, selection=selection)  # a run records the table's path
        if dry_run:
            _, questions = _questions(held_out, judges)
            return judges.dry_run(questions)
        run = _ask(held_out, judges, progress) if judges.models else _without_asking(held_out, judges.prompting)
        evaluation = Evaluation(run, minimums=minimums)
    if folder:
        evaluation.write(folder)
    return evaluation


def rescore(run: str | Path, *, fail_under: Names | float = ()) -> Evaluation | NotesEvaluation:
    """Opens a stored run, and writes its figures and report again from its answers."""
    minimums = _read_minimums(fail_under)
    folder = find_run(run)
    stored = replace(load_run(folder), exchanges=load_exchanges(folder))
    kind = NotesEvaluation if stored.manifest.source == "notes" else Evaluation
    evaluation = kind(stored, folder, minimums)
    save_results(folder, evaluation.files())
    return evaluation


def compare(*runs: Runs, system: str | None = None, out: str | Path | None = None) -> ComparedRuns:
    """Pairs runs on the patients that they share. To choose their labels, give them as a dict.

    With `out`, the comparison is also written to that folder.
    """
    labelled: dict[str, ScoredRun] = {}
    for label, run in _with_labels(runs):
        if label in labelled:
            label = f"{label} ({len(labelled) + 1})"
        labelled[label] = _scored(run)
    if len(labelled) < 2:
        raise InputError("A comparison takes two or more runs.")
    pairing = pair_runs(labelled)
    comparison = compare_runs(pairing, system)
    if out is not None:
        save_comparison(Path(out), comparison_files(comparison, pairing))
    return ComparedRuns(**vars(comparison))


def _read_minimums(fail_under: Names | float) -> list[Minimum]:
    return [Minimum.parse(str(each)) for each in as_list(fail_under)]


def _questions(held_out: HeldOutCohort, judges: Judges) -> tuple[Cases, list[Question]]:
    cases = make_cases(held_out, held_out.chosen())
    is_asked = cases.asked(judges.prompting.gate)
    questions = [question for question in make_questions(held_out, cases) if is_asked[question.case]]
    if judges.memorisation:
        cases, reworded = reword(held_out, cases, questions)
        questions += reworded
    return cases, questions


def _ask(held_out: HeldOutCohort, judges: Judges, progress: Progress) -> Run:
    prompting = judges.prompting
    cases, questions = _questions(held_out, judges)
    replies = judges.ask(questions, progress)
    manifest = describe_run(held_out, "endpoint", notes=replies.notes, **describe_judges(judges, replies))
    plain = [each for each in replies.judgements if not each.reworded]
    cases = without_seen_outcomes(held_out, cases, ((each.case, each.examples) for each in plain if each.examples))
    run = Run(manifest, cases, replies.judgements, replies.exchanges)
    if prompting.strategy in BUILT_IN or not plain:
        return run
    # A user's strategy will not be at hand when the run is opened again, so what it combines is stored.
    combined = combine_by_fold(judges.strategy, cases, plain, prompting.gate)
    if reworded := [each for each in replies.judgements if each.reworded]:
        combined[REWORDED] = combine_by_fold(judges.strategy, cases, reworded, prompting.gate)["llm"]
    return replace(run, combined=combined)


def _without_asking(held_out: HeldOutCohort, prompting: Prompting) -> Run:
    """With the recorded judgements, where there are some for this model, these patients and this setting."""
    cases = make_cases(held_out, held_out.chosen())
    if held_out.load_recording is None:
        if prompting.gate:
            raise InputError("`gate=True` needs a language model to ask. Name one with `llm=`.")
        return Run(describe_run(held_out, "none"), cases)
    recording = held_out.load_recording()
    judgements = [
        Judgement(
            case=case,
            model=RECORDED_MODEL,
            probability=float(recording.probabilities[row]),
            probability_from_fields=None if recording.from_fields is None else float(recording.from_fields[row]),
        )
        for case, row in enumerate(cases.positions.tolist())
    ]
    manifest = describe_run(
        held_out, "recorded", notes=[recording.caveat], models={RECORDED_MODEL: None}, method=prompting
    )
    return Run(manifest, cases, judgements)


def _with_labels(given: Sequence[Runs]) -> list[tuple[str, AnyRun]]:
    """Unless it is given one, a run's label is its folder's name, or its number."""
    labelled: list[tuple[str, AnyRun]] = []
    for runs in given:
        if isinstance(runs, Mapping):
            labelled += [(str(label), _as_run(run)) for label, run in runs.items()]
            continue
        for run in map(_as_run, runs if isinstance(runs, list | tuple) else [runs]):
            folder = run.folder if isinstance(run, BaseEvaluation) else Path(run)
            labelled.append((folder.resolve().name if folder else f"run {len(labelled) + 1}", run))
    return labelled


def _as_run(given: object) -> AnyRun:
    if not isinstance(given, AnyRun):
        raise InputError(
            f"compare takes evaluations, or their folders or names, not a {type(given).__name__}. Evaluate a frame "
            "first, with `evaluate(test=frame)`; `baseline=` there compares its own columns of probabilities."
        )
    return given


def _scored(run: AnyRun) -> ScoredRun:
    if isinstance(run, Evaluation):
        return run.scored
    return ScoredRun(run.run if isinstance(run, NotesEvaluation) else load_run(find_run(run)))


def _refuse_idle_options(
    selection: Selection, prompting: Prompting, options: Mapping[str, Any], *, has_stand_in: bool
) -> None:
    """The recorded judgements must not pass for answers to the user's strategy or prompt."""
    idle = {
        "dry_run": options["dry_run"],
        "notes": prompting.notes and not has_stand_in,
        "param": options["param"],
        "strategy": prompting.strategy != Prompting().strategy and not prompting.notes,
        "prompts": options["prompts"],
        "context": selection.context and not prompting.notes,
        "repeats": prompting.repeats > 1,
        "memorisation": options["memorisation"],
    }
    for option, is_given in idle.items():
        if is_given:
            raise InputError(f"`{option}=` needs a language model to ask. Name one with `llm=`.")
