"""How much a prior helps. Usage: python benchmarks/priors.py [FOLDER] [--repeats N]

FOLDER holds tables with the outcome `event`, each with a prior of the same name: saheart.csv and saheart.json.
Each figure is a mean over random training sets, tested on all the other patients.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from heartfuse.models.arrays import Floats
from heartfuse.models.data import read_table, take_in
from heartfuse.models.measures import auc, brier
from heartfuse.models.prior import Prior, read_prior
from heartfuse.models.schema import Cohort, Field, Outcome, Schema
from heartfuse.models.training import DEFAULT_RECIPE, compare_teaching, find_recipe, fit_bundle, run_all

_USUAL_FOLDER = Path(__file__).parents[2] / "shared" / "priors"
_SEED = 1
_FEWEST_OF_EACH_OUTCOME = 5
_SIMULATED_PATIENTS = 3_000
_SIMULATED_EFFECTS = np.array([0.6, -0.5, 0.4, 0.3, -0.3, 0.2, 0, 0])
_PATTERNS = {
    "a threshold": lambda rows: 4.5 * (rows[:, -1] > 0.5),
    "a U shape": lambda rows: 2.5 * np.abs(rows[:, -1]),
    "an interaction": lambda rows: 4.5 * (rows[:, -1] > 0) * (rows[:, -2] > 0),
}
"""Strong effects of two fields, of which the simulated prior says nothing."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=_USUAL_FOLDER)
    parser.add_argument("--repeats", type=int, default=20, help="Training sets for each row.")
    arguments = parser.parse_args()
    tables = {path.stem: _read(path) for path in sorted(arguments.folder.glob("*.csv"))}
    if not tables:
        parser.error(f"{arguments.folder} holds no table.")
    show = partial(_show_row, repeats=arguments.repeats)

    print("| Table | Prior | Patients | AUC: prior | untaught | taught | Gain (SE) | Brier: untaught | taught |")
    print("|---" * 9 + "|")
    for patients in (50, 200):
        for name, (cohort, prior) in tables.items():
            show(f"{name} | As written", cohort, prior, patients)
    for name, (cohort, prior) in tables.items():
        show(f"{name} | Random signs", cohort, prior, 200, flips_signs=True)
    for name, pattern in _PATTERNS.items():
        show(f"Simulated | Lacks {name}", *_simulate(pattern), 200)
    print()
    for name, (cohort, prior) in tables.items():
        print(f"{name}: a taught fit takes {_time_ratio(cohort, prior):.2f} times the CPU time of an untaught one.")


def _read(path: Path) -> tuple[Cohort, Prior]:
    intake = take_in(read_table(path), target="event", prior=read_prior(path.with_suffix(".json")))
    assert intake.prior
    return intake.cohort, intake.prior


def _simulate(pattern: Callable[[Floats], Floats]) -> tuple[Cohort, Prior]:
    random = np.random.default_rng(_SEED)
    rows = random.normal(size=(_SIMULATED_PATIENTS, len(_SIMULATED_EFFECTS))).round(2)
    log_odds = rows @ _SIMULATED_EFFECTS + pattern(rows)
    outcomes = (random.logistic(size=len(rows)) < log_odds - log_odds.mean() - 0.5).astype(int)
    fields = tuple(Field(name=f"x{column}", kind="number") for column in range(rows.shape[1]))
    outcome = Outcome(name="event", label="Event", meaning="there is an event")
    schema = Schema(name="simulated", outcome=outcome, population="Invented patients.", fields=fields)
    effects = zip(schema.names, _SIMULATED_EFFECTS.tolist(), strict=True)
    curves = {name: {"points": [[-2, -2 * effect], [2, 2 * effect]]} for name, effect in effects if effect}
    return Cohort(schema, rows, outcomes), read_prior({"fields": curves})


def _show_row(
    name: str, cohort: Cohort, prior: Prior, patients: int, *, repeats: int, flips_signs: bool = False
) -> None:
    trials = np.array(run_all([partial(_trial, cohort, prior, patients, each, flips_signs) for each in range(repeats)]))
    alone, untaught, taught, untaught_brier, taught_brier = trials.mean(axis=0)
    error = np.std(trials[:, 2] - trials[:, 1], ddof=1) / np.sqrt(repeats)
    print(
        f"| {name} | {patients} | {alone:.3f} | {untaught:.3f} | {taught:.3f} | {taught - untaught:+.3f} ({error:.3f}) "
        f"| {untaught_brier:.3f} | {taught_brier:.3f} |",
        flush=True,
    )


def _trial(cohort: Cohort, prior: Prior, patients: int, repeat: int, flips_signs: bool) -> list[float]:
    """The AUCs of the prior, the untaught and the taught model, then the Brier scores of the last two."""
    random = np.random.default_rng([_SEED, patients, repeat])
    order = random.permutation(len(cohort))
    while np.bincount(cohort.outcomes[order[:patients]], minlength=2).min() < _FEWEST_OF_EACH_OUTCOME:
        order = random.permutation(len(cohort))
    training, test = cohort.take(order[:patients]), cohort.take(order[patients:])
    recipe = find_recipe(DEFAULT_RECIPE, _with_random_signs(prior, random) if flips_signs else prior)
    systems = compare_teaching(training, test.rows, recipe)
    return [
        *(auc(test.outcomes, systems[name]) for name in ("prior", "untaught", "taught")),
        *(brier(test.outcomes, systems[name]) for name in ("untaught", "taught")),
    ]


def _with_random_signs(prior: Prior, random: np.random.Generator) -> Prior:
    fields = {}
    for name, said in prior.fields.items():
        sign = random.choice([-1.0, 1.0]).item()
        points = [(value, sign * log_odds) for value, log_odds in said.points]
        fields[name] = {"points": points, "levels": {level: sign * each for level, each in said.levels.items()}}
    return read_prior({"prevalence": prior.prevalence, "fields": fields})


def _time_ratio(cohort: Cohort, prior: Prior) -> float:
    """The two fits take turns in each worker, and the quickest of each counts."""
    seconds = np.min(
        run_all([partial(_time_both, cohort.take(np.arange(300) * len(cohort) // 300), prior)] * 4), axis=0
    )
    return seconds[1] / seconds[0]


def _time_both(cohort: Cohort, prior: Prior) -> list[float]:
    seconds = []
    for teacher in (None, prior):
        start = time.process_time()
        fit_bundle(cohort, find_recipe(DEFAULT_RECIPE, teacher))
        seconds.append(time.process_time() - start)
    return seconds


if __name__ == "__main__":
    main()
