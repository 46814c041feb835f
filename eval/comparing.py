"""`compare`: several runs, or several systems, on the patients that they share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..models.errors import InputError
from ..models.files import runs_folder
from .analysis import ScoredRun, compare_runs, pair_runs
from .keywords import Names
from .options import as_list
from .report import comparison_files
from .results import BaseEvaluation, ComparedRuns, Evaluation, NotesEvaluation
from .runs import Manifest, find_run, load_run, save_comparison

AnyRun = Evaluation | NotesEvaluation | str | Path
"""A run in memory, its folder, or its name in the data folder."""
Runs = AnyRun | list[AnyRun] | tuple[AnyRun, ...] | Mapping[str, AnyRun]


def compare(*runs: Runs, system: Names | None = None, label: Names = (), out: str | Path | None = None) -> ComparedRuns:
    """Sets runs, or their systems, side by side on the patients that they share, with paired tests.

    Args:
        runs: Evaluations, their folders, or their names in `heartfuse runs`; a list of these; or a dict of them by
            label.
        system: The systems to show, such as "llm" or "fitted". "LABEL:llm" names a system of one run alone. By
            default each run shows its own answer: "fused" if it has a language model, and otherwise "served".
        label: A name for each run, in order. By default, the label that it was evaluated with, or the folder that
            you named for it, or else what it tested.
        out: A folder for the comparison's page, figures and tables. Without it, nothing is written.
    """
    given = _one_by_one(runs)
    labels = [str(each) for each in as_list(label)]
    if labels and len(labels) != len(given):
        raise InputError(f"Give one `label=` for each of the {len(given)} runs, in their order, or none.")
    if not given:
        raise InputError("A comparison takes two or more runs.")
    labelled: dict[str, ScoredRun] = {}
    for number, (key, run) in enumerate(given, 1):
        scored = _scored(run)
        name = labels[number - 1] if labels else key or _usual_name(run, scored.manifest) or f"run {number}"
        labelled[f"{name} ({number})" if name in labelled else name] = scored
    pairing = pair_runs(labelled)
    comparison = compare_runs(pairing, as_list(system))
    kept = [] if out is None else save_comparison(Path(out), comparison_files(comparison, pairing))
    return ComparedRuns(**vars(comparison), kept_files=kept)


def _one_by_one(given: Sequence[Runs]) -> list[tuple[str | None, AnyRun]]:
    """Each run, after its key if it came in a dict."""
    found: list[tuple[str | None, AnyRun]] = []
    for runs in given:
        if isinstance(runs, Mapping):
            found += [(str(key), _as_run(run)) for key, run in runs.items()]
        else:
            found += [(None, _as_run(run)) for run in (runs if isinstance(runs, list | tuple) else [runs])]
    return found


def _usual_name(run: AnyRun, manifest: Manifest) -> str | None:
    """Its label, or the folder that the user chose, or what it tested. The data folder names runs by the time."""
    if manifest.label:
        return manifest.label
    folder = run.folder if isinstance(run, BaseEvaluation) else find_run(run)
    if folder is None:
        return None
    if folder.resolve().parent != runs_folder(create=False).resolve():
        return folder.resolve().name
    model = manifest.design.model
    return f"{manifest.title} ({model.name})" if model else manifest.title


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
