"""The embedded UCI patients. NOTICE gives their credit and what was changed."""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from ..schema import Cohort, Schema, embedded_schema

UCI_TABLE = Path(__file__).parent / "data" / "uci_heart.csv"


def uci_schema() -> Schema:
    """The eleven fields that UCI recorded."""
    return embedded_schema().learnt


@cache
def uci_cohort() -> Cohort:
    """The 920 patients, in the order of UCI's four processed files."""
    schema = uci_schema()
    records = list(csv.DictReader(UCI_TABLE.read_text(encoding="utf-8").splitlines()))
    return Cohort(
        schema,
        rows=np.array([[field.encode(record[field.name]) for field in schema.fields] for record in records], float),
        outcomes=np.array([int(record[schema.outcome.name]) for record in records], np.int8),
        sites=np.array([record["site"] for record in records]),
    )
