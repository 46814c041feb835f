"""The voting-fusion paper's language-model rows: from endpoints, and from the recorded judgements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.measures import Predicted
from ...models.progress import Progress
from ...models.schema import Cohort
from ...models.scoring import fuse
from ...models.training import run_all
from ...models.training.papers import BEST_FIVE, find_learner, soft_vote
from ..folds import uci_recording
from ..llm import ChatSettings, LanguageModel
from .one_split import run_strategy
from .patients import FilePatients, file_rows
from .protocol import Partition
from .results import Protocol, RunSize, System, pooled

_ROLES = ("Zero-shot", "Few-shot")
_MODELS = "Language models"
_FUSIONS = "Fusion"
_WEIGHTED = "Fusion weighted by accuracy"
_ARBITER = "Fusion by an arbiter (headline)"


@dataclass(frozen=True, eq=False)
class LanguageModels:
    models: Sequence[LanguageModel]
    """In the headline fusion the first advises and the last arbitrates."""
    settings: ChatSettings


def asked_rows(
    patients: FilePatients,
    splits: Mapping[Protocol, Partition],
    size: RunSize,
    asked: LanguageModels | None,
    progress: Progress,
) -> tuple[list[System], list[str]]:
    """The systems on the first seed's splits, and notes on them. With no models, they are rows that were not run."""
    names = _model_names(asked.models if asked else [])
    kinds = [", mean of the models", *(f": {name}" for name in names.values()), " soft vote", " hard vote"]
    systems = [System(_MODELS, role + kind, {}) for role in _ROLES for kind in kinds]
    systems += [System(_FUSIONS, name, {}) for name in (_WEIGHTED, _ARBITER)]
    if asked is None:
        return systems, []

    failures = 0
    for protocol, split in splits.items():
        answers = _ask(split, patients.in_words[protocol], size, asked, progress)
        predicted = {name: Predicted(split.test.outcomes, scores) for name, scores in answers.items()}
        found = {_WEIGHTED: predicted["fused"], _ARBITER: predicted["arbiter"]}
        for role in _ROLES:
            by_model = {f"{role}: {name}": predicted[f"{role.lower()}: {label}"] for label, name in names.items()}
            found |= by_model
            found[f"{role}, mean of the models"] = pooled(list(by_model.values()))
            for vote in ("soft", "hard"):
                found[f"{role} {vote} vote"] = predicted[f"{role.lower().replace('-', '_')}_{vote}_vote"]
            failures += sum(np.isnan(answer.probabilities).sum() for answer in by_model.values())
        for system in systems:
            system.runs[protocol] = [[found[system.name]]]
    return systems, [
        f"The language-model rows use the first seed alone. {failures:,} answers for test patients failed, and count "
        "as wrong."
    ]


def recorded_rows(vote: System, splits: Sequence[Partition], uci_rows: Ints | None) -> tuple[list[System], list[str]]:
    """For UCI patients: the recorded judgements alone and fused with the vote, and their caveat.

    The recorded model saw the patients' real gaps, so these belong to the sound protocol.
    """
    if uci_rows is None or (uci_rows < 0).any():
        return [], []
    recording = uci_recording()
    alone: list[list[Predicted]] = []
    fused: list[list[Predicted]] = []
    sound_splits = [split for split in splits if split.protocol == "sound"]
    for split, (voted,) in zip(sound_splits, vote.runs["sound"], strict=True):
        judged = recording.probabilities[uci_rows[file_rows(split.test)]]
        alone.append([Predicted(voted.outcomes, judged)])
        fused.append([Predicted(voted.outcomes, fuse(voted.probabilities, judged))])
    rows = {"Zero-shot: recorded judgements": alone, "Soft vote + recorded judgements": fused}
    return [System("Recorded judgements", name, {"sound": runs}) for name, runs in rows.items()], [recording.caveat]


def _ask(
    split: Partition, in_words: Cohort, size: RunSize, asked: LanguageModels, progress: Progress
) -> dict[str, Floats]:
    assert split.validation
    members = run_all([partial(split.fit, find_learner(name), size) for name in BEST_FIVE])
    # The ensemble knows the patients by the file's codes, and the language models know them in words.
    vote_by_row = {
        row.tobytes(): score
        for part in (split.validation, split.test)
        for row, score in zip(in_words.rows[file_rows(part)], split.vote(soft_vote, members, part), strict=True)
    }
    run = partial(
        run_strategy,
        training=in_words.take(file_rows(split.train)),
        test=in_words.take(file_rows(split.test)),
        ensemble=lambda rows: np.array([vote_by_row[row.tobytes()] for row in rows]),
        settings=asked.settings,
        progress=progress,
    )
    answers = run("paper-fusion", asked.models, validation=in_words.take(file_rows(split.validation)))
    nobody = in_words.take(np.arange(0))  # the arbiter fits no weight
    arbitrated = run("meta", [asked.models[0], asked.models[-1]], validation=nobody)
    return answers | {"arbiter": arbitrated["fused"]}


def _model_names(models: Sequence[LanguageModel]) -> dict[str, str]:
    """Each label without its maker, as the paper's rows have it, unless two would then be the same."""
    names = {model.label: model.label.rpartition("/")[2].removesuffix(":free") for model in models}
    return names if len(set(names.values())) == len(names) else {label: label for label in names}
