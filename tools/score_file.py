"""Scores a table from file to file."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.files import clear_abandoned, replacing
from ..models.progress import Progress, silent
from ..models.schema import Setting
from .caveats import Caveated

if TYPE_CHECKING:
    from ..models.data import TableSource
    from .score_rows import ScoredBlock

MOST_RANKED_ROWS = 20_000
"""A longer file is written as it is read, so that memory does not grow with it."""
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".zip", ".gz", ".tsv", ".sav", ".dta")


class ScoredFile(Caveated):
    rows: int
    refused: int
    """The rows that have an error instead of a probability."""
    first_error: str | None
    columns: dict[str, str]
    """The column that fed each field. A mapped field is its own column."""
    setting: Setting | None
    """None for a bundle that answers for its own patients."""


def score_file(
    bundle: Bundle,
    path: str | Path,
    output: str | Path | BinaryIO,
    *,
    setting: Setting | None = None,
    prevalence: float | None = None,
    guideline: str | None = None,
    sheet: str | None = None,
    map: Mapping[str, str] | Iterable[str] | None = None,
    coding: str | Path | None = None,
    where: str | Iterable[str] | None = None,
    judgements: "TableSource | None" = None,
    id: str | None = None,
    progress: Progress = silent,
) -> ScoredFile:
    """Write a table back as CSV, with each row's results added. A bad row gets its error, and the rest are scored.

    Args:
        bundle: The model, from `load_bundle`.
        path: The table's file, or `-` for standard input.
        output: A binary stream, or a path that is replaced only by a complete result.
        setting: "clinic" (the default), or "angiography" for patients who are already chosen for it.
        prevalence: The share with disease where the patients are seen, to rescale the probabilities to.
        guideline: Whose pathway `next_test` follows: "esc" (the default), "aha" or "nice".
        sheet: The workbook's sheet, if several could be the table.
        map: Fields to compute from the columns, as `{"diabetes": "HbA1c >= 48"}` or as `FIELD=EXPRESSION` texts.
        coding: What the table's codes mean: a coding's name, or the path of a JSON file.
        where: A condition that a row must meet to be scored and returned, such as `"age >= 40"`, or a list of them.
        judgements: A language model's probabilities to fuse in: a column's name, or a file or frame to join by `id`.
        id: The column that names each patient.
        progress: Is called with a description, the rows done and the rows expected.

    Returns:
        The counts of rows, and in `warnings` what there is to say of the table as a whole.

    Raises:
        InputError: If the table cannot be read, could be read in two ways, or has no row that can be scored.
    """
    # Polars loads here, so that the server starts without it.
    from ..models.data.tables import Instructions, csv_bytes
    from .score_rows import TableScorer, names_made_free

    bundle = bundle.answering_for(setting, prevalence, guideline)
    scorer = TableScorer(bundle, path, Instructions.read(coding, map, where), sheet=sheet, judgements=judgements, id=id)
    columns = scorer.interpretation.columns

    def as_csv(block: "ScoredBlock") -> "tuple[ScoredBlock, bytes]":
        table = block.table
        read = [block.as_read[header] for header in columns.values() if header in table.original]
        read = [column for column in read if column.name not in table.mapping]
        renamed = names_made_free(table.original.columns, block.results.columns)
        block.notes.extend(f"The table's own column {old!r} is kept as {new!r}." for old, new in renamed.items())
        scored = table.original.with_columns(read).rename(renamed).hstack(block.results)
        return block, csv_bytes(scored, header=block.is_first, encoding=table.encoding)

    rows = 0
    refused = 0
    first_error: str | None = None
    notes: list[str] = []
    with _writing(output, Path(path)) as write, closing(scorer.run(as_csv, MOST_RANKED_ROWS)) as blocks:
        for block, text in blocks:
            write(text)
            rows += len(block.table)
            refused += block.results["error"].count()
            first_error = first_error or block.first_error
            notes += block.notes
            progress("Scoring rows", rows, max(rows, round(rows / (block.table.share_read or 1))))
        if refused == rows:
            raise InputError("\n".join([f"No row of {path} could be scored. {first_error}", *dict.fromkeys(notes)]))
    notes += scorer.closing_notes()
    if rows > MOST_RANKED_ROWS:
        notes.append(f"The rank column is blank, since there are over {MOST_RANKED_ROWS:,} rows.")
    return ScoredFile(
        rows=rows,
        refused=refused,
        first_error=first_error,
        columns=columns,
        setting=bundle.setting,
        population=bundle.population,
        warnings=list(dict.fromkeys(notes)),
    )


@contextmanager
def _writing(output: str | Path | BinaryIO, source: Path) -> Generator[Callable[[bytes], object]]:
    if not isinstance(output, str | Path):
        yield output.write
        output.flush()
        return
    target = Path(output)
    if target.exists() and source.exists() and target.samefile(source):
        raise InputError(f"{target} is the input, which is never replaced. Name another file for the output.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a folder or a device. Name a file for the output, such as scored.csv.")
    if target.suffix.lower() in _NOT_CSV:
        raise InputError(f"The output is CSV, not {target.suffix}. Name it {target.with_suffix('.csv').name}.")
    clear_abandoned(target)
    with replacing(target) as draft, draft.open("wb") as stream:

        def write(text: bytes) -> None:
            stream.write(text)
            os.fsync(stream.fileno())  # the disk then works while later rows are scored, and not after the last

        yield write
