"""`evaluate` and `rescore`: the Python API, of which the commands are thin callers."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from ..models.errors import InputError
from ..models.progress import silent
from .analysis import Minimum
from .answering import ask, questions_to_ask, without_asking, without_tuned_patients
from .folds import Workers
from .keywords import Keywords, Names
from .llm import DryRun
from .options import as_list, held_out_for, read_options
from .results import Evaluation, NotesEvaluation
from .runs import Run, destination, find_run, load_exchanges, load_run, save_results
from .strategies import Prompting, is_agent


def evaluate(**options: Unpack[Keywords]) -> Evaluation | NotesEvaluation | DryRun:
    """Tests a model, and its fusion with a language model, on held-out patients.

    The keywords are the options of `heartfuse eval`, and all are optional. Where one takes several values, give one
    value or a list. A table is a path, or a pandas or Polars frame.

    Args:
        model: A bundle, or its folder. By default, the embedded model.
        prior: A prior, its file, or "tehran". It teaches the folds that are trained on `data`.
        data: A table to split into folds, each tested by a model that is trained on the others.
        test: A table of new patients, on which the model is tested as it is. "tehran" and "notes" ship with heartfuse.
        split: "k-fold", "hospital" or "hold-out". By default, as the model's own card was measured.
        folds: How many folds "k-fold" makes: 10 by default, or 4 from 10,000 rows.
        subset: "all" (the default), "dev" for a fixed third on which to try prompts, or "final" for the rest.
        limit: Tests a stratified sample of this many patients.
        seed: Seeds that sample, and random examples. It is 0 by default, and never changes the folds.
        setting: "clinic" or "angiography": where the patients were seen.
        about: A sentence on who the patients are, for the language model. Leave out how many have the outcome.
        threshold: The probability from which a patient is called positive; 0.5 by default.
        context: Columns, such as a note, that only the language model sees.
        baseline: Columns of probabilities, such as your own score, to set beside ours.
        judgements: A language model's recorded probabilities: a table to join by `id`, or a column's name.
        id: The column that names each patient. It comes back in the predictions, and is never sent or reported.
        sheet: The workbook's sheet, if several could be the table.
        map: SQL expressions that compute fields from columns: a dict by field, or texts such as "resting_bp=BP".
        where: SQL conditions, such as "age >= 40". Only the rows that meet all of them are used.
        target: The column of the outcome.
        positive: The outcome's value that means yes, or several with commas.
        coding: What the table's codes mean: the name of a coding, or a JSON file.
        group: The column that names each row's person. One person's rows share a fold.
        site: The column that names each row's hospital.
        trust: Columns that the audit wrongly takes for a leak or an identifier.
        include: The only columns that may be fields.
        exclude: Columns to leave out.
        llm: The language models to ask. Patients are sent to their endpoint.
        base_url: The endpoint's address or its provider's name: one for all the models, or one for each.
        header: Headers for each request: a dict, or texts such as "X-Key: value". They are never stored.
        strategy: "zero-shot" (the default), "few-shot", "panel", "paper-fusion", "meta", "agent", or your own object.
        notes: A column of notes. An agent is given the note alone, and what it reads is checked against the fields.
        shots: How many solved examples a few-shot prompt shows; 6 by default.
        examples: How those are chosen: "nearest" (the default) or "random".
        gate: Whether to ask only about the patients of whom the model is uncertain.
        repeats: How often to ask about each patient; once by default.
        memorisation: Whether to ask again in other words and with nudged numbers, to see if the table was memorised.
        prompts: A folder of templates, or a dict of them by file name. Patients that they were tuned on are left out.
        concurrency: How many requests are under way at once; 8 by default, or 1 for Ollama.
        max_requests: Stops after this many requests. The same call again goes on from there.
        temperature: The sampling temperature. By default none is sent.
        max_tokens: The longest reply, hidden reasoning included.
        param: Further parameters of each request: a dict, or texts such as "reasoning_effort=high".
        timeout: How many seconds to wait for one reply; 600 by default.
        price: The price of a million tokens in and out, such as (2.5, 10), from which the cost is worked out.
        cache: Whether replies are reused and kept, as they are by default.
        learning_curve: Whether also to measure how the figures grow with the number of training patients.
        dry_run: Whether to send nothing, and return what would be sent.
        scheduler: The address of a Dask scheduler that trains the folds.
        label: Your name for the run, which its report and `compare` use.
        out: The folder to write the run to. Without one, it stays in memory.
        fail_under: Floors, such as 0.88 for the fused AUC or "llm.auc=0.85". `shortfalls` names those not met.
        progress: Called with a stage's name, its steps done and its steps in all.

    Returns:
        An `Evaluation`; a `NotesEvaluation` for notes that have no outcomes; or with `dry_run`, a `DryRun`.

    Raises:
        InputError: If a keyword or a table cannot be used. The message names the cause and the fix.
    """
    _refuse_unknown(options)
    selection, judges = read_options(options)
    progress = options.get("progress", silent)
    minimums = _read_minimums(options.get("fail_under", ()))
    table_selection, unlabelled = selection, None
    if judges.prompting.notes is not None:
        from .notes import open_notes  # it loads the table reader, which a cached evaluation does without

        table_selection, unlabelled = open_notes(selection, judges)
    for minimum in minimums:
        minimum.check(has_outcomes=not unlabelled, has_agent=is_agent(judges.strategy))
    if not judges.models:
        _refuse_idle_options(judges.prompting, options, has_stand_in=bool(unlabelled and unlabelled.is_shipped))
    if selection.judgements is not None and (judges.models or unlabelled):
        raise InputError("`judgements=` stands in for asking a language model, so it takes no `llm=` or `notes=`.")
    if unlabelled and options.get("learning_curve"):
        raise InputError("`learning_curve=True` needs outcomes, and these notes have none.")
    out = options.get("out")
    is_dry_run = options.get("dry_run")
    folder = None if out is None or is_dry_run else destination(Path(out), asks_again=bool(judges.models))

    curve = None
    if unlabelled:
        if is_dry_run:
            return judges.dry_run(unlabelled.questions(unlabelled.chosen(selection, judges.templates)))
        run = unlabelled.run(selection, judges, progress)
    else:
        held_out = held_out_for(table_selection, judges, Workers(options.get("scheduler"), progress))
        held_out = replace(held_out, selection=selection)  # a run records the table's path
        held_out = without_tuned_patients(held_out, judges)
        if is_dry_run:
            return judges.dry_run(questions_to_ask(held_out, judges)[1])
        curve = held_out.learning_curve() if options.get("learning_curve") else None
        run = ask(held_out, judges, progress) if judges.models else without_asking(held_out, judges.prompting)
    extras = {"label": str(options.get("label") or "") or None, "learning_curve": curve}
    run = replace(run, manifest=run.manifest.model_copy(update=extras))
    evaluation = _with_figures(run, minimums)
    if folder:
        evaluation.write(folder)
    return evaluation


def rescore(run: str | Path, *, fail_under: Names | float = ()) -> Evaluation | NotesEvaluation:
    """Opens a stored run, and writes its figures and report again from its answers. A file that you edited is kept.

    Args:
        run: The run's folder, or its name in `heartfuse runs`.
        fail_under: Floors, as for `evaluate`.
    """
    minimums = _read_minimums(fail_under)
    folder = find_run(run)
    evaluation = _with_figures(replace(load_run(folder), exchanges=load_exchanges(folder)), minimums)
    evaluation.folder = folder
    evaluation.kept_files = save_results(folder, evaluation.files())
    return evaluation


def _read_minimums(fail_under: Names | float) -> list[Minimum]:
    return [Minimum.parse(str(each)) for each in as_list(fail_under)]


def _with_figures(run: Run, minimums: list[Minimum]) -> Evaluation | NotesEvaluation:
    kind = NotesEvaluation if run.manifest.source == "notes" else Evaluation
    return kind(run, minimums=minimums)


def _refuse_unknown(options: Mapping[str, Any]) -> None:
    for name in options.keys() - Keywords.__optional_keys__:
        near = difflib.get_close_matches(name, Keywords.__optional_keys__, n=1)
        fix = f"Did you mean `{near[0]}=`?" if near else "`help(evaluate)` lists its keywords."
        raise InputError(f"evaluate takes no `{name}=`. {fix}")


def _refuse_idle_options(prompting: Prompting, options: Mapping[str, Any], *, has_stand_in: bool) -> None:
    """Recorded judgements must not pass for answers to the user's strategy or prompt."""
    idle = {
        "notes": prompting.notes and not has_stand_in,
        "strategy": prompting.strategy != Prompting().strategy and not prompting.notes,
        "repeats": prompting.repeats > 1,
    }
    idle |= {name: options.get(name) for name in ("dry_run", "param", "prompts", "context", "memorisation", "price")}
    for option, is_given in idle.items():
        if is_given:
            raise InputError(f"`{option}=` needs a language model to ask. Name one with `llm=`.")
