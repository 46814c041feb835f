"""Helpers for the tests of evaluation."""

import csv
import json
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from heartfuse.cli.main import app
from heartfuse.models.uci.embedded import uci_cohort

FORMAT_1_RUN = Path(__file__).parents[1] / "eval" / "fixtures" / "run_format_1"
SMALL_PATIENTS = np.arange(0, 920, 6)


def heartfuse(*arguments):
    """The command in this process, which spares its imports. Errors are raised, not worded."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def as_json(*arguments):
    result = heartfuse(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def figures_in_the_manual(column):
    """One column of the table on the manual's page about evaluation: each system's AUC and Brier score."""
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text(encoding="utf-8")
    rows = [line.split("|")[1:-1] for line in page.partition("| System |")[2].partition("\n\n")[0].splitlines()[2:]]
    return {row[0].strip(" `"): tuple(map(float, row[column].split(","))) for row in rows if row[column].strip()}


def auc_and_brier(summary, system):
    return tuple(summary["systems"][system][metric]["value"] for metric in ("auc", "brier"))


def invented_patients(count, seed=0):
    """Patients in the embedded fields who are in no public table."""
    generator, schema, rows = np.random.default_rng(seed), uci_cohort().schema, []
    for _ in range(count):
        row = {
            field.name: field.levels[generator.integers(len(field.levels))].name
            for field in schema.fields
            if field.levels
        }
        row |= {name: int(generator.integers(2)) for name in ("fasting_glucose_high", "exercise_angina")}
        spans = {"age": (35, 75), "resting_bp": (100, 180), "cholesterol": (150, 350), "max_heart_rate": (90, 190)}
        row |= {name: int(generator.integers(*span)) for name, span in spans.items()}
        risk = 0.15 + 0.4 * (row["chest_pain"] == "typical_angina") + 0.4 * row["exercise_angina"]
        rows.append(row | {"st_depression": generator.integers(30) / 10, "disease": int(generator.random() < risk)})
    return rows
