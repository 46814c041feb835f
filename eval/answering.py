"""Makes a run of held-out patients: by asking language models, from recorded judgements, or with the model alone."""

import math
from dataclasses import replace

import numpy as np

from ..models.errors import InputError
from ..models.progress import Progress
from .analysis import combine_for_storage
from .folds import Cases, HeldOutCohort, Question, Recording, make_cases, make_questions, reword, without_seen_outcomes
from .runs import Run, describe_judges, describe_run
from .strategies import BUILT_IN, Judgement, Judges, Prompting
from .tuning import TUNED_REASON, count_tuned_on, tuned_patients


def without_tuned_patients(held_out: HeldOutCohort, judges: Judges) -> HeldOutCohort:
    is_tuned, caveats = tuned_patients(judges.templates, held_out.patients)
    if is_tuned.any():
        caveats.append(f"The prompt was tuned on {is_tuned.sum():,} of these patients, so they are left out.")
    patients = replace(held_out.patients, notes=[*held_out.patients.notes, *caveats])
    return replace(held_out, patients=patients).without(TUNED_REASON, is_tuned)


def questions_to_ask(held_out: HeldOutCohort, judges: Judges) -> tuple[Cases, list[Question]]:
    cases = make_cases(held_out, held_out.chosen())
    is_asked = cases.asked(judges.prompting.gate)
    questions = [question for question in make_questions(held_out, cases) if is_asked[question.case]]
    if judges.memorisation:
        cases, reworded = reword(held_out, cases, questions)
        questions += reworded
    return cases, questions


def ask(held_out: HeldOutCohort, judges: Judges, progress: Progress) -> Run:
    prompting = judges.prompting
    cases, questions = questions_to_ask(held_out, judges)
    replies = judges.ask(questions, progress)
    manifest = describe_run(
        held_out,
        "endpoint",
        notes=replies.notes,
        population=held_out.model.population,
        tuned_on=count_tuned_on(judges.templates),
        **describe_judges(judges, replies),
    )
    plain = [each for each in replies.judgements if not each.reworded]
    cases = without_seen_outcomes(held_out, cases, ((each.case, each.examples) for each in plain if each.examples))
    run = Run(manifest, cases, replies.judgements, replies.exchanges)
    if prompting.strategy in BUILT_IN or not plain:
        return run
    # A user's strategy will not be at hand when the run is opened again, so what it combines is stored.
    return replace(run, combined=combine_for_storage(judges.strategy, cases, replies.judgements, prompting.gate))


def without_asking(held_out: HeldOutCohort, prompting: Prompting) -> Run:
    """With the user's judgements, or else any that ship for this model, these patients and this setting."""
    recording = held_out.recording
    if recording is None:
        if prompting.gate:
            raise InputError("`gate=True` needs a language model to ask. Name one with `llm=`.")
        return Run(describe_run(held_out, "none"), make_cases(held_out, held_out.chosen()))
    is_unjudged = np.isnan(recording.probabilities)
    patients = replace(held_out.patients, reading_notes=[*recording.reading_notes, *held_out.patients.reading_notes])
    held_out = replace(held_out, patients=patients).without("had no judgement", is_unjudged)
    chosen = held_out.chosen()
    notes = [recording.caveat] if recording.caveat else []
    if is_unjudged.any():
        notes.append(
            f"The language model had not judged {is_unjudged.sum():,} of {len(is_unjudged):,} patients. They were left "
            "out of every system's figures, and may differ from the rest."
        )
    manifest = describe_run(held_out, recording.source, notes=notes, models={recording.model: None}, method=prompting)
    return Run(manifest, make_cases(held_out, chosen), as_judgements(recording.take(chosen)))


def as_judgements(recording: Recording) -> list[Judgement]:
    """One for each case. A case with no probability has failed."""
    judgements: list[Judgement] = []
    for case, probability in enumerate(recording.probabilities.tolist()):
        if math.isnan(probability):
            judgements.append(Judgement(case=case, model=recording.model, error="There is no answer for this case."))
            continue
        from_fields = math.nan if recording.from_fields is None else float(recording.from_fields[case])
        judgements.append(
            Judgement(
                case=case,
                model=recording.model,
                probability=probability,
                probability_from_fields=None if math.isnan(from_fields) else from_fields,
                reasoning=(recording.reasoning[case] or "") if recording.reasoning else "",
            )
        )
    return judgements
