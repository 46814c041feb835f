"""Runs one paper on one file, under both protocols."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...models.errors import InputError
from ...models.measures import Predicted
from ...models.progress import Progress, silent
from ...models.schema import Cohort
from ...models.training import run_all
from ...models.training.papers import find_learner
from . import deep_stacking, hycard_net, voting_fusion
from .explanation import GapExplanation, describe_shortcuts
from .language_rows import LanguageModels, asked_rows, recorded_rows
from .patients import FilePatients
from .protocol import Paper, Partition, SplitScores
from .published import PublishedTable, published_table
from .results import PROTOCOLS, Protocol, Reproduction, RunSize, System, summarise

PAPERS: dict[str, Paper] = {
    "voting-fusion": voting_fusion.PAPER,
    "hycard-net": hycard_net.PAPER,
    "deep-stacking": deep_stacking.PAPER,
}
_FEWEST_OF_EACH_OUTCOME = 20
_NOT_TESTED = (
    "The paper's headline claim, that fusion with a language model raises accuracy, was not tested: no language model "
    "was asked. This run tests the vote that the fusion starts from."
)


@dataclass(frozen=True, eq=False)
class Reproduced:
    paper: Paper
    summary: Reproduction
    systems: list[System]


def choose_size(name: str, *, quick: bool, **given: object) -> RunSize:
    """The paper's usual or quick size, with whatever is given and not None in its place."""
    size = PAPERS[name].quick if quick else PAPERS[name].usual
    if given.get("trials"):
        size = size.model_copy(update={"search": True})
    return size.model_copy(update={option: value for option, value in given.items() if value is not None})


def reproduce(
    name: str, patients: FilePatients, size: RunSize, asked: LanguageModels | None = None, progress: Progress = silent
) -> Reproduced:
    paper = PAPERS[name]
    if asked and not paper.has_language_rows:
        raise InputError(f"{name} has no language-model rows. Leave out `llm=`.")
    for learner in paper.learners:
        find_learner(learner)  # a missing extra is named before any work
    cohorts = dict(patients.coded)
    table = published_table(name, [field.title for field in cohorts["as_published"].schema.fields])
    notes = list(patients.notes)
    if paper.clean:
        cohorts = {protocol: paper.clean(cohort, table) for protocol, cohort in patients.coded.items()}
        left = len(cohorts["as_published"])
        notes.append(f"The paper's cleaning leaves {left:,} of the {len(patients.coded['as_published']):,} rows.")
    splits = [
        split
        for protocol in PROTOCOLS
        for seed in range(size.seeds)
        for split in paper.splits(protocol, seed, draw(cohorts[protocol], table, size, seed))
    ]
    first_splits: dict[Protocol, Partition] = {
        protocol: next(split for split in splits if split.protocol == protocol) for protocol in PROTOCOLS
    }

    language_systems: list[System] = []
    if paper.has_language_rows:  # they go first, so that a wrong key does not waste the training
        language_systems, language_notes = asked_rows(patients, first_splits, size, asked, progress)
        notes += language_notes
    scores = run_all([partial(paper.test, split, size, table) for split in splits], "Splits", progress)
    systems = {system.name: system for system in [*_gather(splits, scores), *language_systems]}
    if paper.has_language_rows:
        recorded, caveats = recorded_rows(systems[paper.headline], splits, patients.uci_rows)
        systems |= {system.name: system for system in recorded}
        notes += caveats

    figures = table.figures()
    rows = {
        title: summarise(system, figures.get(title, {}), averages_classes=paper.averages_classes)
        for title, system in systems.items()
    }
    explanation = GapExplanation(paper, table, patients, splits, systems[paper.headline], rows[paper.headline])
    shortcuts = describe_shortcuts(paper, size, len(draw(cohorts["as_published"], table, paper.usual, seed=0)))
    is_claim_tested = asked is not None or not paper.has_language_rows
    summary = Reproduction(
        paper=name,
        citation=paper.citation,
        claim=paper.claim,
        file=patients.file_name,
        published_on=table.name,
        size=size,
        shortcuts=shortcuts,
        patients={protocol: _count(split) for protocol, split in first_splits.items()},
        rows=list(rows.values()),
        comparisons=paper.compare(list(systems.values()), figures) if paper.compare else [],
        choices={protocol: scores[splits.index(split)].choices for protocol, split in first_splits.items()},
        leaking_columns=patients.leaks,
        is_claim_tested=is_claim_tested,
        finding=explanation.finding() if is_claim_tested else f"{_NOT_TESTED} {explanation.finding()}",
        causes=explanation.causes(),
        unexplained=explanation.unexplained(is_quick=bool(shortcuts)),
        notes=notes,
    )
    return Reproduced(paper, summary, list(systems.values()))


def draw(cohort: Cohort, table: PublishedTable, size: RunSize, seed: int) -> Cohort:
    """One seed's patients: the paper's share of the healthy, and no more in all than the size allows."""
    random = np.random.default_rng(seed)
    healthy = random.permutation(np.flatnonzero(cohort.outcomes == 0))
    diseased = random.permutation(np.flatnonzero(cohort.outcomes == 1))
    if table.healthy_per_case:
        healthy = healthy[: round(table.healthy_per_case * len(diseased))]
    if size.patients and size.patients < len(healthy) + len(diseased):
        diseased = diseased[: round(size.patients * len(diseased) / (len(healthy) + len(diseased)))]
        healthy = healthy[: size.patients - len(diseased)]
    rarer = min(len(healthy), len(diseased))
    if rarer < _FEWEST_OF_EACH_OUTCOME:
        fix = "Raise `patients=`, or give a larger table." if size.patients else "Give a larger table."
        raise InputError(
            f"Too few patients: {rarer} have the rarer outcome, and the papers' splits need "
            f"{_FEWEST_OF_EACH_OUTCOME}. {fix}"
        )
    return cohort.take(np.union1d(healthy, diseased))


def _gather(splits: Sequence[Partition], scores: Sequence[SplitScores]) -> list[System]:
    """Each split's scores, sorted by system, protocol and seed."""
    systems = [System(group, name, {}) for group, names in scores[0].by_group.items() for name in names]
    for system in systems:
        for split, scored in zip(splits, scores, strict=True):
            seeds = system.runs.setdefault(split.protocol, [])
            if split.seed == len(seeds):
                seeds.append([])
            seeds[split.seed].append(Predicted(split.test.outcomes, scored.by_group[system.group][system.name]))
    return systems


def _count(split: Partition) -> int:
    return len(split.train) + len(split.test) + len(split.validation or ())
