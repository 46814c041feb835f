"""Training: a small table, a wide one with a prior and without, and a large one beside the five libraries."""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measure import HEARTFUSE, USUAL, Row, Workshop, beside_previous_release, side_by_side, time_and_memory

from heartfuse.models import EnsembleClassifier
from heartfuse.models.uci import UCI_TABLE

_SMALL_TABLE_ROWS = 1_000
_WIDE_TABLE_SHAPE = (303, 54)
_LARGE_TABLE_ROWS = 500_000
_UNKNOWN_SHARE = 0.05


def training(workshop: Workshop) -> Iterator[Row]:
    folder = workshop.folder
    os.environ |= {"HEARTFUSE_CACHE": str(folder / "training-cache"), "XDG_DATA_HOME": str(folder)}
    yield beside_previous_release(workshop, "`heartfuse train`, 920 rows", "train", UCI_TABLE, "-o", folder / "small")
    seconds, megabytes = time_and_memory(*HEARTFUSE, "eval", "--model", folder / "small", "--out", folder / "small-run")
    yield Row("`heartfuse eval --model`, just after it", seconds, megabytes=megabytes)

    frame = pl.read_csv(write_cohort(folder / "small.csv", _SMALL_TABLE_ROWS))
    [seconds] = side_by_side([partial(EnsembleClassifier().fit, frame.drop("event"), frame["event"])], workshop.size(3))
    yield Row(f"`EnsembleClassifier.fit`, {_SMALL_TABLE_ROWS:,} rows, Python", seconds)

    table, prior = write_wide_cohort(folder)
    train = ["train", table, "--target", "event", "-o", folder / "wide"]
    work = "`heartfuse train`, {} rows of {} fields".format(*_WIDE_TABLE_SHAPE)
    yield (untaught := beside_previous_release(workshop, work, *train))
    seconds, megabytes = time_and_memory(*HEARTFUSE, *train, "--prior", prior)
    yield Row(f"{work}, with `--prior`", seconds, "the same with no prior", untaught.ours, megabytes)

    rows = workshop.size(_LARGE_TABLE_ROWS)
    table = write_cohort(folder / "cohort.csv", rows)
    train = ["train", table, "--target", "event", "-o", folder / "large"]
    yield (large := beside_previous_release(workshop, f"`heartfuse train`, {rows:,} rows", *train))
    their_seconds, their_megabytes = time_and_memory(sys.executable, USUAL / "train.py", table)
    beside = f"the five libraries, fitted once ({their_megabytes:.0f} MB)"
    yield Row(large.work, large.ours, beside, their_seconds)


def write_wide_cohort(folder: Path) -> tuple[Path, Path]:
    """Invented patients with 30 yes-or-no findings and 24 measurements, and a prior that has a curve for each."""
    random = np.random.default_rng(0)
    values = random.normal(size=_WIDE_TABLE_SHAPE).round(1)
    values[:, :30] = values[:, :30] > random.uniform(0, 1.5, 30)
    effects = random.laplace(scale=0.25, size=values.shape[1])
    table = pl.DataFrame(values, schema=[f"field_{column}" for column in range(values.shape[1])])
    guesses = (effects + random.normal(scale=0.2, size=len(effects))).tolist()
    fields = {header: {"points": [[0, 0], [1, guess]]} for header, guess in zip(table.columns, guesses, strict=True)}
    table.with_columns(event=random.logistic(size=len(values)) < values @ effects).write_csv(folder / "wide.csv")
    (folder / "wide.json").write_text(json.dumps({"fields": fields}), encoding="utf-8")
    return folder / "wide.csv", folder / "wide.json"


def write_cohort(path: Path, rows: int) -> Path:
    """Invented patients with twelve fields of all kinds, some gaps, and an outcome that depends on most of them."""
    random = np.random.default_rng(0)
    age = random.integers(30, 85, rows)
    is_male = random.random(rows) < 0.5
    smoking = random.integers(0, 3, rows)
    pressure = random.normal(105 + age / 2, 15).round().clip(80, 230)
    lipids = random.normal(5.4, 1, rows).round(2).clip(2, 12)
    sugar = random.lognormal(1.7, 0.2, rows).round(1)
    mass_index = random.normal(27, 4, rows).round(1).clip(15, 60)
    is_treated = random.random(rows) < (pressure - 80) / 200
    has_pain = random.random(rows) < 0.25
    log_odds = (age - 60) / 15 + 0.6 * is_male + 0.35 * smoking + (pressure - 135) / 40 + 0.3 * (lipids - 5.4)
    log_odds += 0.7 * (sugar > 7) + ((mass_index - 25) / 10) ** 2 + has_pain * (0.8 + 0.6 * is_male) - 2
    columns = {
        "age": age,
        "sex": np.where(is_male, "male", "female"),
        "smoking": np.array(["never", "former", "current"])[smoking],
        "pressure": pressure,
        "lipids": np.where(random.random(rows) < _UNKNOWN_SHARE, np.nan, lipids),
        "sugar": np.where(random.random(rows) < _UNKNOWN_SHARE, np.nan, sugar),
        "mass_index": mass_index,
        "pulse": random.normal(72, 10, rows).round().clip(35, 140),
        "treated": is_treated.astype(int),
        "pain": has_pain.astype(int),
        "active": random.integers(0, 2, rows),
        "region": random.choice(["north", "south", "east", "west"], rows),
        "event": (random.logistic(size=rows) < log_odds).astype(int),
    }
    pl.DataFrame(columns, nan_to_null=True).write_csv(path)
    return path
