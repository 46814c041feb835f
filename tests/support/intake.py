"""A table taken in as `train` would take it."""

import polars as pl

from heartfuse.models.data import read_table, take_in

ROW = pl.int_range(pl.len())


def take(table, schema=None, *, coding=None, map=None, **options):
    target = {"target": "event"} if "event" in table.columns else {}
    return take_in(read_table(table, coding=coding, map=map), schema, **target | options)


def column(cohort, name):
    return cohort.rows[:, cohort.schema.names.index(name)]
