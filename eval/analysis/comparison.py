"""How any number of runs differ on the patients that they share."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from ...models.errors import InputError
from ...models.measures import Difference, Estimate, Predicted, estimate, estimates, paired_differences
from ...models.record import Record
from ...models.wording import joined
from ..runs import Manifest
from ..strategies import Judgement
from .faithfulness import measure_faithfulness
from .pairing import Pairing
from .scored_run import ScoredRun
from .summarising import caveats, is_incomplete
from .summary import Differences, pair_name
from .system_names import system_names
from .systems import MAIN_SYSTEMS
from .wording import standing

_MOST_PAIRS_IN_WORDS = 3
"""With more, the conclusion sets each run against the first alone."""


class Change(Record):
    first: Estimate
    second: Estimate
    difference: Difference
    """The second less the first."""


class Flip(Record):
    patient: int
    """As the first run numbers it."""
    outcome: bool
    first: float | None
    second: float | None
    is_now_right: bool
    reasoning: str
    """In the second run."""


class Compared(Record):
    """One system of one run."""

    run: str
    system: str
    title: str


class Comparison(Record):
    """This is the JSON of `heartfuse compare --json`. Where it speaks of a second run, that is the last."""

    n: int
    runs: list[str]
    system: str | None
    """The one that every run is shown by; null where they are shown by different systems."""
    compared: dict[str, Compared]
    """By the run's label or, where a run is shown by several systems, by "label: system"."""
    system_titles: dict[str, str]
    conclusion: str
    figures: dict[str, dict[str, Estimate]]
    """By the same keys, then by metric."""
    pairs: dict[str, dict[str, Difference]]
    """Each later one less each earlier one, named "later - earlier"."""
    what_differs: list[str]
    systems: dict[str, dict[str, Change]]
    """Each main system that the first run and the last both have."""
    flipped: list[Flip]
    """From the first that is compared to the last."""
    notes: list[str]

    @property
    def titles(self) -> dict[str, str]:
        return {key: each.title for key, each in self.compared.items()}


def compare_runs(pairing: Pairing, systems: Sequence[str] = ()) -> Comparison:
    """Each of `systems` is a name, or LABEL:NAME for one run. A run for which none is given shows its own answer."""
    chosen = [(label, name) for label in pairing.runs for name in _systems_of(pairing, label, systems)]
    if len(chosen) < 2:
        raise InputError("A comparison takes two or more runs, or several of one run's systems as `system=`.")
    shared_system = _shared_system(pairing, chosen)
    compared = _named(pairing, chosen, is_one_system=shared_system is not None)
    predicted = predictions_of(pairing, compared)
    pairs = {
        (earlier, later): paired_differences(predicted[later], predicted[earlier])
        for earlier, later in combinations(compared, 2)
    }
    runs = list(pairing.runs.values())
    return Comparison(
        n=len(next(iter(predicted.values()))),
        runs=list(pairing.runs),
        system=shared_system,
        compared=compared,
        system_titles={
            name: system_names(runs[0])[_resolved(runs[0], name)].title for name in ["served", *runs[0].probabilities]
        },
        conclusion=_conclusion(pairing, compared, pairs),
        figures={key: estimates(each) for key, each in predicted.items()},
        pairs={pair_name(later, earlier): differences for (earlier, later), differences in pairs.items()},
        what_differs=_what_differs(runs[0].manifest, runs[-1].manifest),
        systems=_changes(pairing, [*MAIN_SYSTEMS, *(name for _, name in chosen)]) if len(runs) > 1 else {},
        flipped=_flips(pairing, chosen[0], chosen[-1]),
        notes=_notes(pairing),
    )


def predictions_of(pairing: Pairing, compared: Mapping[str, Compared]) -> dict[str, Predicted]:
    return dict(zip(compared, pairing.predicted([(each.run, each.system) for each in compared.values()]), strict=True))


def _resolved(run: ScoredRun, name: str) -> str:
    """A run without the system "served" serves its ensemble."""
    return run.served if name == "served" else name


def _systems_of(pairing: Pairing, label: str, asked: Sequence[str]) -> list[str]:
    run = pairing.runs[label]
    prefixes = tuple(f"{each}:" for each in pairing.runs)
    names = [
        _resolved(run, name.removeprefix(f"{label}:").strip())
        for name in asked
        if name.startswith(f"{label}:") or not name.startswith(prefixes)
    ]
    if missing := [name for name in names if name not in run.probabilities]:
        raise InputError(
            f"`system=` names {missing[0]}, but the systems of {label} are {', '.join(run.probabilities)}. To name a "
            "system of one run alone, write LABEL:NAME."
        )
    return list(dict.fromkeys(names)) or [run.final]


def _shared_system(pairing: Pairing, chosen: Sequence[tuple[str, str]]) -> str | None:
    names = {name for _, name in chosen}
    if len(names) == 1:
        return names.pop()
    return "served" if all(name == pairing.runs[label].served for label, name in chosen) else None


def _named(pairing: Pairing, chosen: Sequence[tuple[str, str]], *, is_one_system: bool) -> dict[str, Compared]:
    compared: dict[str, Compared] = {}
    for label, system in chosen:
        key = label if len(chosen) == len(pairing.runs) else f"{label}: {system}"
        title = label if is_one_system else f"{label}: {system_names(pairing.runs[label])[system].title}"
        compared[key] = Compared(run=label, system=system, title=title)
    return compared


def _conclusion(
    pairing: Pairing, compared: Mapping[str, Compared], pairs: Mapping[tuple[str, str], Differences]
) -> str:
    if incomplete := [label for label, run in pairing.runs.items() if is_incomplete(run)]:
        return f"Too many answers are missing in {joined(incomplete)} to say which run is better."
    sentences: list[str] = []
    for label, run in pairing.runs.items():
        faithfulness = measure_faithfulness(run.run.judgements)
        if faithfulness and faithfulness.headline:
            sentences.append(f"{label}: {faithfulness.headline}")

    def refits_site(key: str) -> bool:
        run = pairing.runs[compared[key].run]
        return run.manifest.refits_site and compared[key].system == run.served

    for (earlier, later), differences in pairs.items():
        if earlier == next(iter(compared)) or len(pairs) <= _MOST_PAIRS_IN_WORDS:
            who, other = (f"“{compared[key].title}”" for key in (later, earlier))
            sentences.append(standing(who, other, differences, refits_site=refits_site(earlier) or refits_site(later)))
    return " ".join(sentences)


def _changes(pairing: Pairing, systems: Sequence[str]) -> dict[str, dict[str, Change]]:
    first, *_, last = pairing.runs.items()
    changes: dict[str, dict[str, Change]] = {}
    for system in systems:
        chosen = [(label, _resolved(run, system)) for label, run in (first, last)]
        is_in_both = all(name in pairing.runs[label].probabilities for label, name in chosen)
        if is_in_both and system in (name for _, name in chosen):
            before, after = pairing.predicted(chosen)
            changes[system] = {
                metric: Change(first=estimate(metric, before), second=estimate(metric, after), difference=difference)
                for metric, difference in paired_differences(after, before).items()
            }
    return changes


def _flips(pairing: Pairing, first: tuple[str, str], last: tuple[str, str]) -> list[Flip]:
    before, after = pairing.predicted([first, last])
    first_label, _ = first
    last_label, _ = last
    numbers = pairing.runs[first_label].positions[pairing.shared[first_label]] + 1
    judgements = pairing.runs[last_label].leading_judgements
    return [
        Flip(
            patient=int(numbers[at]),
            outcome=bool(after.outcomes[at]),
            first=_or_none(before.probabilities[at]),
            second=_or_none(after.probabilities[at]),
            is_now_right=bool(after.calls[at] == after.is_ill[at]),
            reasoning=_last_words(judgements[int(pairing.shared[last_label][at])]),
        )
        for at in np.flatnonzero(before.calls != after.calls).tolist()
    ]


def _last_words(judgements: list[Judgement]) -> str:
    if not judgements:
        return ""
    return judgements[-1].error or judgements[-1].reasoning


def _or_none(probability: float) -> float | None:
    return None if np.isnan(probability) else float(probability)


def _notes(pairing: Pairing) -> list[str]:
    runs = pairing.runs.values()
    notes: list[str] = []
    for note in dict.fromkeys(note for run in runs for note in caveats(run.manifest)):
        labels = [label for label, run in pairing.runs.items() if note in caveats(run.manifest)]
        notes.append(note if len(labels) == len(runs) else f"{joined(labels)}: {note}")
    if len(next(iter(pairing.shared.values()))) < max(len(run.patients) for run in runs):
        sizes = joined([f"{len(run.patients):,}" for run in runs])
        notes.append(f"The runs have {sizes} patients; only those in all of them count.")
    for label, run in pairing.runs.items():
        if failures := sum(map(bool, run.errors)):
            notes.append(f"{failures:,} patients failed in {label}.")
    thresholds = [run.manifest.design.threshold for run in runs]
    if len(set(thresholds)) > 1:
        notes.append(f"Every call is at the first run's threshold, {thresholds[0]:g}.")
    return notes


def _what_differs(first: Manifest, second: Manifest) -> list[str]:
    before = _settings(first)
    after = _settings(second)
    changed = [
        f"{name} ({before.get(name)!r}, then {after.get(name)!r})"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    if not (first.prompts and second.prompts):
        return changed
    templates = sorted(first.prompts | second.prompts)
    return changed + [name for name in templates if first.prompts.get(name) != second.prompts.get(name)]


def _settings(manifest: Manifest) -> dict[str, object]:
    settings: dict[str, object] = {
        "llm": ", ".join(manifest.models) or None,
        "split": manifest.split,
        "context": ", ".join(manifest.design.context),
        "model": manifest.model_sha256[:8],
        "setting": manifest.setting,
        "release": manifest.heartfuse,
        **manifest.method.model_dump(),
    }
    if manifest.chat and not manifest.sent:
        settings |= manifest.chat.model_dump(include={"temperature", "max_tokens"})
    for parameters in manifest.sent.values():
        settings |= parameters
    return settings
