"""Scores a data frame."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.schema import Setting

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from ..models.data import TableSource

Frame = TypeVar("Frame", "pd.DataFrame", "pl.DataFrame", "pl.LazyFrame")


def score_table(
    bundle: Bundle,
    frame: Frame,
    *,
    setting: Setting | None = None,
    prevalence: float | None = None,
    guideline: str | None = None,
    map: Mapping[str, str] | Iterable[str] | None = None,
    coding: str | Path | None = None,
    where: str | Iterable[str] | None = None,
    judgements: "TableSource | None" = None,
    id: str | None = None,
    on_note: Callable[[str], object] | None = None,
) -> Frame:
    """A copy of a frame, with the columns that `heartfuse score` adds. A bad row gets its error; the rest are scored.

    Args:
        bundle: The model, from `load_bundle`.
        frame: A pandas or Polars frame, in which NaN is unknown. The same kind comes back, with its index.
        setting: "clinic" (the default), or "angiography" for patients who are already chosen for it.
        prevalence: The share with disease where the patients are seen, to rescale the probabilities to.
        guideline: Whose pathway `next_test` follows: "esc" (the default), "aha" or "nice".
        map: Fields to compute from the columns, as `{"diabetes": "HbA1c >= 48"}` or as `FIELD=EXPRESSION` texts.
        coding: What the table's codes mean: a coding's name, or the path of a JSON file.
        where: A condition that a row must meet to be scored and returned, such as `"age >= 40"`, or a list of them.
        judgements: A language model's probabilities to fuse in: a column's name, or a file or frame to join by `id`.
        id: The column that names each patient, or the name of a pandas index.
        on_note: Is given each thing that the command says of the table, such as which column fed which field.

    Raises:
        InputError: If the frame could be read in two ways.
    """
    # Polars loads here, so that the server starts without it.
    import polars as pl

    from ..models.data.judgements import with_index
    from ..models.data.tables import Instructions, is_pandas
    from .score_rows import TableScorer, names_made_free, result_types

    given: Any = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if not (isinstance(given, pl.DataFrame) or is_pandas(given)):
        raise InputError(
            f"score_table takes a pandas or Polars DataFrame, not a {type(given).__name__}. For a file, use score_file."
        )
    bundle = bundle.answering_for(setting, prevalence, guideline)
    if len(given):
        instructions = Instructions.read(coding, map, where)
        scorer = TableScorer(bundle, with_index(given, id), instructions, judgements=judgements, id=id)
        blocks = list(scorer.run(lambda block: (block.results, block.table.lines, block.notes), math.inf))
        results = pl.concat([results for results, _, _ in blocks])
        if len(results) < len(given):
            rows = np.concatenate([lines - 1 for _, lines, _ in blocks])
            given = given[rows] if isinstance(given, pl.DataFrame) else given.iloc[rows]
        if on_note:
            notes = [note for _, _, notes in blocks for note in notes]
            for note in dict.fromkeys([*notes, *scorer.closing_notes(), bundle.population]):
                on_note(note)
    else:
        results = pl.DataFrame(schema=result_types(bundle, has_judgements=judgements is not None))
    renamed = names_made_free(given.columns, results.columns)
    scored: Any
    if isinstance(given, pl.DataFrame):
        scored = given.rename(renamed).hstack(results)
    else:
        scored = _beside(given.rename(columns=renamed) if renamed else given, results)
    return scored.lazy() if isinstance(frame, pl.LazyFrame) else scored


def _beside(frame: "pd.DataFrame", results: "pl.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    columns = {column.name: _for_pandas(column) for column in results}
    added = pd.DataFrame(columns, index=frame.index, copy=False)
    joined = pd.concat([frame, added], axis=1)
    joined.attrs = frame.attrs
    return joined


def _for_pandas(column: "pl.Series") -> Any:
    """Without pyarrow, and with one Python string for each different text."""
    import pandas as pd

    from ..models.cells import distinct_cells

    if column.dtype.is_float():
        return column.to_numpy(writable=True)
    if column.dtype.is_integer() or column.dtype.to_python() is bool:
        return pd.array(column.to_numpy(), "Int64" if column.dtype.is_integer() else "boolean")
    texts, positions = distinct_cells(column)
    return pd.array(texts, _text_type()).take(positions)


@cache
def _text_type() -> Any:
    """It differs between releases of pandas."""
    import pandas as pd

    return pd.Index([""]).dtype
