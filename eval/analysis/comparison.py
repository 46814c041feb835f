"""How any number of runs differ on the patients that they share."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from ...models.errors import InputError
from ...models.measures import Difference, Estimate, estimate, estimates, paired_differences
from ...models.record import Record
from ..runs import Manifest
from ..strategies import Judgement
from .faithfulness import measure_faithfulness
from .pairing import Pairing
from .summarising import is_incomplete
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


class Comparison(Record):
    """This is the JSON of `heartfuse compare --json`. Where it speaks of a second run, that is the last."""

    n: int
    runs: list[str]
    system: str
    """The one that the conclusion, the figures, the pairs and the flips are about."""
    conclusion: str
    figures: dict[str, dict[str, Estimate]]
    """By run, then by metric."""
    pairs: dict[str, dict[str, Difference]]
    """Each later run less each earlier one, named "later - earlier"."""
    what_differs: list[str]
    systems: dict[str, dict[str, Change]]
    flipped: list[Flip]
    notes: list[str]


def compare_runs(pairing: Pairing, system: str | None = None) -> Comparison:
    labels = list(pairing.runs)
    first = pairing.runs[labels[0]]
    last = pairing.runs[labels[-1]]
    common = _common_systems(pairing)
    system = system or next(name for name in ("fused", "served", "ensemble") if name in common)
    if system not in (*common, "served"):
        raise InputError(f"`system=` must be one that every run has: {', '.join(common)}.")
    predicted = pairing.predicted(system)
    pairs = {
        (earlier, later): paired_differences(predicted[later], predicted[earlier])
        for earlier, later in combinations(labels, 2)
    }
    shown = dict.fromkeys([*(name for name in common if name in MAIN_SYSTEMS), system])
    return Comparison(
        n=len(predicted[labels[0]]),
        runs=labels,
        system=system,
        conclusion=_conclusion(pairing, system, pairs),
        figures={label: estimates(each) for label, each in predicted.items()},
        pairs={f"{later} - {earlier}": differences for (earlier, later), differences in pairs.items()},
        what_differs=_what_differs(first.manifest, last.manifest),
        systems={name: _changes(pairing, name) for name in shown},
        flipped=_flips(pairing, system),
        notes=_notes(pairing),
    )


def _common_systems(pairing: Pairing) -> list[str]:
    """A run without the system "served" serves its ensemble."""
    names = dict.fromkeys(name for run in pairing.runs.values() for name in run.probabilities)
    return [
        name for name in names if name == "served" or all(name in run.probabilities for run in pairing.runs.values())
    ]


def _conclusion(pairing: Pairing, system: str, pairs: Mapping[tuple[str, str], Mapping[str, Difference]]) -> str:
    if incomplete := [label for label, run in pairing.runs.items() if is_incomplete(run)]:
        return f"Too many answers are missing in {' and '.join(incomplete)} to say which run is better."
    sentences: list[str] = []
    for label, run in pairing.runs.items():
        faithfulness = measure_faithfulness(run.run.judgements)
        if faithfulness and faithfulness.headline:
            sentences.append(f"{label}: {faithfulness.headline}")
    first_label = next(iter(pairing.runs))
    for (earlier, later), differences in pairs.items():
        if earlier != first_label and len(pairs) > _MOST_PAIRS_IN_WORDS:
            continue
        refits_site = system == "served" and any(pairing.runs[each].manifest.refits_site for each in (earlier, later))
        who = "the second run" if len(pairs) == 1 else later
        other = "the first" if len(pairs) == 1 else earlier
        sentences.append(standing(f"For {system}, {who}", other, differences, refits_site=refits_site))
    return " ".join(sentences)


def _changes(pairing: Pairing, system: str) -> dict[str, Change]:
    before, *_, after = pairing.predicted(system).values()
    return {
        metric: Change(first=estimate(metric, before), second=estimate(metric, after), difference=difference)
        for metric, difference in paired_differences(after, before).items()
    }


def _flips(pairing: Pairing, system: str) -> list[Flip]:
    before, *_, after = pairing.predicted(system).values()
    first, *_, last = pairing.runs.values()
    in_first, *_, in_last = pairing.shared.values()
    is_right = after.calls == after.is_ill
    return [
        Flip(
            patient=int(first.positions[in_first[at]]) + 1,
            outcome=bool(after.outcomes[at]),
            first=_or_none(before.probabilities[at]),
            second=_or_none(after.probabilities[at]),
            is_now_right=bool(is_right[at]),
            reasoning=_last_words(last.judgements[int(in_last[at])]),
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
    for note in dict.fromkeys(note for run in runs for note in run.manifest.notes):
        labels = [label for label, run in pairing.runs.items() if note in run.manifest.notes]
        notes.append(note if len(labels) == len(runs) else f"{' and '.join(labels)}: {note}")
    if len(next(iter(pairing.shared.values()))) < max(len(run.patients) for run in runs):
        sizes = " and ".join(f"{len(run.patients):,}" for run in runs)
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
        "llm": ", ".join(manifest.models),
        "split": manifest.split,
        "context": ", ".join(manifest.design.context),
        "model": manifest.model_sha256[:8],
        "setting": manifest.setting,
        **manifest.method.model_dump(),
    }
    if manifest.chat and not manifest.sent:
        settings |= manifest.chat.model_dump(include={"temperature", "max_tokens"})
    for parameters in manifest.sent.values():
        settings |= parameters
    return settings
