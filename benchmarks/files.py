"""Scoring tables: `heartfuse score` from file to file, and `score_table` from frame to frame."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
from measure import HEARTFUSE, USUAL, Row, Workshop, generated_rows, run, side_by_side, time_and_memory

from heartfuse.models.uci import uci_schema
from heartfuse.tools import load_bundle, score_table


def files(workshop: Workshop) -> Iterator[Row]:
    count = workshop.size(500_000)

    def ours(path: Path, *options: str) -> list[object]:
        return [*HEARTFUSE, "score", path, "-o", workshop.folder / "scored.csv", *options]

    for rows in (100, count):
        path = write_patients(workshop, rows)
        usual = [sys.executable, USUAL / "score_file.py", workshop.usual_model, path, workshop.folder / "usual.csv"]
        jobs = [partial(run, *command) for command in (ours(path), ours(path, "--setting", "angiography"), usual)]
        clinic, angiography, theirs = side_by_side(jobs, workshop.size(5))
        yield Row(f"`heartfuse score`, {rows:,} rows", clinic, "pandas and usual", theirs)
        yield Row(f"`heartfuse score`, {rows:,} rows, angiography", angiography, "pandas and usual", theirs)

    for rows in (100, count):
        path = write_patients(workshop, rows)
        table = pl.read_csv(path).with_row_index("id")
        table.write_csv(with_ids := workshop.folder / "with_ids.csv")
        table.select("id", probability=0.5).write_csv(said := workshop.folder / "said.csv")
        pyreadstat.write_sav(table.cast({pl.Boolean: pl.Int8}), spss := workshop.folder / "patients.sav")
        variants = {
            "two `--map`": ours(path, "--map", "cholesterol=cholesterol * 1.01", "--map", "diabetes=resting_bp > 150"),
            "two `--where`": ours(path, "--where", "age >= 18", "--where", "sex IN ('male', 'female')"),
            "`--judgements`": ours(with_ids, "--judgements", str(said), "--id", "id"),
            "from SPSS": ours(spss),
        }
        jobs = [partial(run, *command) for command in (ours(path), *variants.values())]
        plain, *times = side_by_side(jobs, workshop.size(3))
        for name, seconds in zip(variants, times, strict=True):
            yield Row(f"`heartfuse score`, {rows:,} rows, {name}", seconds, "plain CSV", plain)

    gaps = write_patients(workshop, count, unknown_share=1 / 3)
    with_gaps, complete = side_by_side([partial(run, *ours(gaps)), partial(run, *ours(path))], workshop.size(5))
    yield Row(f"`heartfuse score`, {count:,} rows, a third unknown", with_gaps, "complete rows", complete)

    seconds, megabytes = time_and_memory(*ours(write_patients(workshop, 10 * count)))
    yield Row(f"`heartfuse score`, {10 * count:,} rows", seconds, f"ten times {count:,}", 10 * complete, megabytes)


def frames(workshop: Workshop) -> Iterator[Row]:
    bundle = load_bundle()
    model, codes = joblib.load(workshop.usual_model)

    def usual(frame: pd.DataFrame) -> object:
        columns = {name: frame[name].map(words) if words else frame[name] for name, words in codes.items()}
        return frame.assign(probability=model.predict_proba(pd.DataFrame(columns).to_numpy(float))[:, 1])

    for rows in (100, workshop.size(500_000)):
        path = write_patients(workshop, rows)
        in_pandas = pd.read_csv(path)
        jobs = [
            partial(score_table, bundle, in_pandas),
            partial(score_table, bundle, pl.read_csv(path)),
            partial(usual, in_pandas),
        ]
        with warnings.catch_warnings(action="ignore"):
            from_pandas, from_polars, theirs = side_by_side(jobs, workshop.size(50 if rows == 100 else 3))
        yield Row(f"`score_table`, {rows:,} rows of pandas", from_pandas, "usual", theirs)
        yield Row(f"`score_table`, {rows:,} rows of Polars", from_polars, "usual", theirs)
        if rows == 100:  # each call above is the first after other work, so the processor's caches are cold
            with warnings.catch_warnings(action="ignore"):
                loops = [partial(timeit, job, number=10) for job in (jobs[0], jobs[-1])]
                ours, theirs = side_by_side(loops, workshop.size(10))
            yield Row("`score_table`, 100 rows of pandas, ten times over", ours, "usual", theirs)


def write_labelled(workshop: Workshop, count: int) -> Path:
    """Generated patients, with outcomes drawn from the model's own probabilities."""
    table = pl.read_csv(write_patients(workshop, count))
    chances = score_table(load_bundle(), table, setting="angiography")["probability"].to_numpy()
    path = workshop.folder / f"labelled_{count}.csv"
    table.with_columns(disease=(np.random.default_rng(0).random(count) < chances).astype(int)).write_csv(path)
    return path


def write_patients(workshop: Workshop, count: int, unknown_share: float = 0) -> Path:
    schema = uci_schema()
    path = workshop.folder / f"patients_{count}_{unknown_share:.2f}.csv"
    table = pl.DataFrame(generated_rows(count, unknown_share), schema=schema.names, orient="row").fill_nan(None)
    for field in schema.fields:
        column = pl.col(field.name)
        if field.levels:
            table = table.with_columns(column.replace_strict(dict(enumerate(level.name for level in field.levels))))
        elif field.kind == "boolean" or not table.select((column % 1).sum()).item():
            table = table.with_columns(column.cast(pl.Boolean if field.kind == "boolean" else pl.Int64))
    table.write_csv(path)
    return path
