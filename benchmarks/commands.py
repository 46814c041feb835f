"""The other commands from start to exit, and the same work from Python."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from files import write_labelled, write_patients
from measure import HEARTFUSE, Row, Workshop, beside_previous_release, listening, run, side_by_side
from training import write_cohort, write_wide_cohort

from heartfuse.eval import compare, evaluate
from heartfuse.models import EnsembleClassifier
from heartfuse.models.uci import UCI_TABLE

ENDPOINT = [sys.executable, str(Path(__file__).parents[1] / "tests/support/endpoint.py")]
_IDEAL_SECONDS = 29 * 0.2
"""920 requests, 32 at a time."""
_SMALL_SITE = 300
_LARGE_SITE = 100_000


def commands(workshop: Workshop) -> Iterator[Row]:
    folder = workshop.folder
    yield _timed("`heartfuse --help`", ["--help"], workshop)
    yield _timed("`heartfuse demo`", ["demo"], workshop)
    yield _timed("`heartfuse install`", ["install", "codex", "--config", folder / "config.toml"], workshop)
    yield _timed("`heartfuse pack`", ["pack", "-o", folder / "heartfuse.mcpb"], workshop)
    yield _timed("`heartfuse audit`, 920 rows", ["audit", UCI_TABLE], workshop)
    rows = workshop.size(500_000)
    yield _timed(f"`heartfuse audit`, {rows:,} rows", ["audit", write_patients(workshop, rows)], workshop)
    for width in (100, workshop.size(950)):
        noise = np.random.default_rng(0).normal(size=(_SMALL_SITE, width)).round(2)
        wide = pl.read_csv(write_labelled(workshop, _SMALL_SITE)).hstack(pl.DataFrame(noise))
        wide.write_csv(folder / "wide.csv")
        yield _timed(f"`heartfuse audit`, {width:,} more columns", ["audit", folder / "wide.csv"], workshop)
        calibrating = ["calibrate", folder / "wide.csv", "-o", folder / f"wide-{width}"]
        yield _timed(f"`heartfuse calibrate`, {width:,} more columns", calibrating, workshop)


def teaching(workshop: Workshop) -> Iterator[Row]:
    folder = workshop.folder
    os.environ |= {"HEARTFUSE_CACHE": str(folder / "teaching-cache"), "XDG_DATA_HOME": str(folder)}
    wide, prior = write_wide_cohort(folder)
    rows = workshop.size(500_000)
    for label, table in {"303 rows": wide, f"{rows:,} rows": write_cohort(folder / "long.csv", rows)}.items():
        yield _timed(
            f"`heartfuse elicit --print`, {label}", ["elicit", table, "--target", "event", "--print"], workshop
        )
    if not workshop.is_quick:  # fifty fits, however few the rows
        evaluating = [*HEARTFUSE, "eval", "--data", wide, "--target", "event", "--prior", prior]
        jobs = [partial(run, *evaluating), partial(run, *evaluating, "--learning-curve")]
        folds, curve = side_by_side(jobs, 1)
        yield Row("`heartfuse eval --prior`, 303 rows of 54 fields", folds)
        yield Row("The same with `--learning-curve`, its folds cached", curve)


def own_site(workshop: Workshop) -> Iterator[Row]:
    folder = workshop.folder
    os.environ["XDG_DATA_HOME"] = str(folder)
    yield _timed("`heartfuse eval --test tehran`", ["eval", "--test", "tehran", "-o", folder / "tehran"], workshop)
    for rows in (_SMALL_SITE, workshop.size(_LARGE_SITE)):
        table = write_labelled(workshop, rows)
        model = folder / f"site-{rows}"
        runs = [folder / f"{name}-{rows}" for name in ("angiography", "clinic", "calibrated")]
        testing = ["eval", "--test", table, "--setting", "angiography", "-o", runs[0]]
        yield _timed(f"`heartfuse eval --test`, {rows:,} rows", testing, workshop)
        with_ids, said = _write_judgements(table)
        judging = ["eval", "--test", with_ids, "--judgements", said, "--id", "id"]
        yield _timed(f"`heartfuse eval --test --judgements`, {rows:,} rows", judging, workshop)
        calibrating = ["calibrate", table, "--setting", "angiography", "-o", model]
        yield _timed(f"`heartfuse calibrate`, {rows:,} rows", calibrating, workshop)
        run(*HEARTFUSE, "eval", "--test", table, "-o", runs[1])
        run(*HEARTFUSE, "eval", "--test", table, "--model", model, "-o", runs[2])
        comparing = ["compare", *runs, "-o", folder / f"comparison-{rows}"]
        yield _timed(f"`heartfuse compare`, three runs of {rows:,}, with figures", comparing, workshop)

        frame = pl.read_csv(table)
        pair = [evaluate(test=frame), evaluate(test=frame, setting="angiography")]
        classifier = EnsembleClassifier.load()
        jobs = {
            "`evaluate`": lambda frame=frame: evaluate(test=frame).summary,
            "`compare`": partial(compare, *pair),
            "`EnsembleClassifier.predict_proba`": partial(classifier.predict_proba, frame.drop("disease")),
        }
        for label, seconds in zip(jobs, side_by_side(list(jobs.values()), workshop.size(3)), strict=True):
            yield Row(f"{label}, {rows:,} rows, Python", seconds)
    yield _timed("`heartfuse runs`", ["runs"], workshop)


def evaluation(workshop: Workshop) -> Iterator[Row]:
    folder = workshop.folder
    os.environ |= {"HEARTFUSE_CACHE": str(folder / "cache"), "XDG_DATA_HOME": str(folder)}
    yield beside_previous_release(workshop, "`heartfuse eval`, no fold cached", "eval", "--out", folder / "first")
    yield _timed("`heartfuse eval`, folds cached", ["eval", "--out", folder / "first"], workshop)
    yield _timed("`heartfuse rescore`", ["rescore", folder / "first"], workshop)
    with listening([*ENDPOINT, "--delay", "0.2", "--port"]) as address:
        model = ["--llm", "scripted", "--base-url", f"{address}/v1"]
        asking = ["eval", *model, "--concurrency", 32, "--no-cache"]
        seconds = _timed("", asking, workshop).ours
        yield Row("`heartfuse eval`, 920 requests of 200 ms, 32 at once", seconds, "ideal", _IDEAL_SECONDS)
        patient = ["--age", 60, "--sex", "male", "--chest-pain", "typical_angina"]
        yield _timed("`heartfuse assess`, at 200 ms a reply", ["assess", *model, *patient], workshop)
    with listening([*ENDPOINT, "--delay", "0", "--port"]) as address:
        model = ["--llm", "scripted", "--base-url", f"{address}/v1", "--no-cache"]
        yield _timed("`heartfuse eval --dry-run`, 920 patients", ["eval", *model, "--dry-run"], workshop)
        notes = ["eval", "--test", "notes", *model]
        yield _timed("`heartfuse eval --test notes`, at no delay", notes, workshop)
        search = ["prompts", "optimise", *model, "--max-requests", 600, "-o", folder / "prompts"]
        [seconds] = side_by_side([partial(run, *HEARTFUSE, *search)], 1)
        yield Row("`heartfuse prompts optimise`, up to 600 requests at no delay", seconds)


def _write_judgements(table: Path) -> tuple[Path, Path]:
    """The table with an id for each patient, and a weak judge's probabilities in another order."""
    patients = pl.read_csv(table).with_row_index("id")
    guesses = np.random.default_rng(0).uniform(0.05, 0.8, len(patients)) + 0.15 * patients["disease"].to_numpy()
    paths = table.with_stem(f"{table.stem}_ids"), table.with_stem(f"{table.stem}_judgements")
    patients.write_csv(paths[0])
    patients.select("id", probability=guesses.round(2)).reverse().write_csv(paths[1])
    return paths


def _timed(label: str, arguments: list[object], workshop: Workshop) -> Row:
    return Row(label, *side_by_side([partial(run, *HEARTFUSE, *arguments)], workshop.size(3)))
