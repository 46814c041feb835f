"""REDCap exports a checkbox question as one column for each choice."""

from dataclasses import replace

import polars as pl

from ...cells import CellEncoder, checkbox, encode_column, field_columns
from ...schema import Field, Schema
from .table import Table

_TICK = CellEncoder(Field(name="checkbox", kind="boolean"))


def with_checkboxes_joined(table: Table, schema: Schema) -> Table:
    """The table with one more column for each question that is a field. It lists the choices that are ticked."""
    boxes = {header: box for header in table.cells.columns if (box := checkbox(header))}
    if not boxes:
        return table
    found = field_columns(table.cells.columns, schema, strict=False)
    questions: dict[str, dict[str, str]] = {}
    for header, (question, choice) in boxes.items():
        if header not in found.values():
            questions.setdefault(question, {})[header] = choice
    for name, question in field_columns(list(questions), schema, strict=False).items():
        if name not in found:
            answers = _answers(table.cells, questions[question], schema.field(name)).alias(question)
            sources = table.sources | {question: tuple(questions[question])}
            table = replace(table, cells=table.cells.with_columns(answers), sources=sources)
    return table


def _answers(cells: pl.DataFrame, choices: dict[str, str], field: Field) -> pl.Series:
    """With nothing ticked the answer is unknown, unless the only choice is yes or no: then it is the other."""
    encoder = CellEncoder(field)
    only, *others = choices.values()
    is_plain = not others and (field.kind == "boolean" or not only.isdecimal())
    opposites = {"no": "yes", "yes": "no"} if is_plain else {}
    meaning = encoder.encode_or_nan(only)
    unticked = next((other for word, other in opposites.items() if encoder.encode_or_nan(word) == meaning), None)
    answers: list[pl.Expr] = []
    for header, choice in choices.items():
        ticks = pl.Series(encode_column(_TICK, cells[header])[0])
        answer = pl.when(ticks == 1).then(pl.lit(choice)).when(ticks == 0).then(pl.lit(unticked, pl.String))
        answers.append(answer.otherwise(cells[header]))  # a cell that is no tick is the field's to refuse
    return pl.select(pl.concat_str(answers, separator="; ", ignore_nulls=True).replace("", None)).to_series()
