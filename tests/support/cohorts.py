"""An invented cohort with its own fields."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from heartfuse.models.training import find_recipe
from heartfuse.models.training.ensemble import fit_soft_vote


def clinic_table(rows=160, seed=0):
    random = np.random.default_rng(seed)
    age, marker = random.integers(30, 80, rows), random.normal(5, 1, rows).round(2)
    smoker = random.random(rows) < 0.4
    risk = (age - 55) / 12 + (marker - 5) + smoker - 0.4
    return pl.DataFrame(
        {
            "Patient ID": np.arange(rows) + 1000,
            "Age": age,
            "K": marker,
            "Smoker": np.where(smoker, "Yes", "No"),
            "Ward": random.choice(["North", "South", "None"], rows),
            "event": (random.logistic(size=rows) < risk).astype(int),
        }
    )


def visits_table(people, visits, seed=0):
    """Several shuffled visits of each person, with an outcome that is the person's own and is pure chance."""
    random = np.random.default_rng(seed)
    person = random.permutation(np.repeat(np.arange(people), visits))
    return pl.DataFrame(
        {
            "person": person,
            "age": random.integers(40, 80, people)[person] + random.integers(0, 2, len(person)),
            "height": random.integers(150, 195, people)[person],
            "sbp": random.integers(110, 170, len(person)),
            "event": random.permutation(np.arange(people) % 2)[person],
        }
    )


def quick_recipe(prior=None):
    """The default ensemble with one of its tree members and its logistic one, which fit in a tenth of the time."""
    usual = find_recipe("monotone", prior)
    learners = {name: usual.learners[name] for name in ("lightgbm", "logistic")}
    return replace(usual, learners=learners, fit_combiner=partial(fit_soft_vote, prior=np.array([2 / 3, 1 / 3])))
