"""What scikit-learn's users hand to an estimator, made fit to be read as a table."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_array

from .cells import CellEncoder, field_columns, listed, unknown_as_null
from .data import Table
from .data.tables import is_pandas
from .prior import FieldPrior, Prior
from .schema import Field, Schema


def is_frame(data: Any) -> bool:
    return is_pandas(data) or isinstance(data, pl.DataFrame)


def as_array(values: Any, **checks: Any) -> Any:
    """scikit-learn's checks, with text left as it is."""
    return check_array(values, dtype=None, **checks)  # pyright: ignore[reportArgumentType]


def as_series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    is_gap = [value is None or str(value) in ("nan", "<NA>", "NaT") for value in values]
    return pl.Series(name, [None if gap else str(value) for value, gap in zip(values, is_gap, strict=True)], pl.String)


def without_new_categories(table: Table, schema: Schema) -> Table:
    """A rare category is often missing from one fold's training patients, and must not stop a cross-validation."""
    cells = table.cells
    for name, header in field_columns(cells.columns, schema).items():
        field = schema.field(name)
        if field.is_numeric:
            continue
        encoder = CellEncoder(field)
        values = unknown_as_null(cells[header]).drop_nulls().unique().sort()
        if new := [value for value in values if np.isnan(encoder.encode_or_nan(value))]:
            warnings.warn(f"Training never saw {listed(new)} in {header!r}, so it is scored as unknown.", stacklevel=4)
            cells = cells.with_columns(cells[header].replace(new, None))
    return replace(table, cells=cells)


def without_guessed_limits(schema: Schema, prior: Prior | None) -> Schema:
    """A prior's guess must not stop a cross-validation. A value past it scores as the nearest one in training."""
    if prior is None:
        return schema
    fields: list[Field] = []
    for field in schema.fields:
        said = prior.fields.get(field.name, FieldPrior())
        guessed = [side for side in ("low", "high") if getattr(field, side) == getattr(said, side)]
        fields.append(field.model_copy(update=dict.fromkeys(guessed)))
    return schema.model_copy(update={"fields": tuple(fields)})
