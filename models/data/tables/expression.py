"""Computes an expression for each row. The expression alone says whether a cell is a number, a date or text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Literal

import polars as pl

from ...cells import is_number
from ...errors import InputError
from .operands import DATE_START, Kind, Operands, as_dates, as_text
from .syntax import COMPARISONS, QUOTING, Node, parse
from .table import Table

_SIGNATURES: list[tuple[str, tuple[Kind, ...], Kind]] = [
    ("* / % ABS CEIL CEILING EXP FLOOR GREATEST LEAST LN LOG10 MOD POW POWER ROUND SQRT", ("number",), "number"),
    ("|| CONCAT LOWER REPLACE TRIM UPPER", ("text",), "text"),
    ("LEFT RIGHT SUBSTR", ("text", "number"), "text"),
    ("SPLIT_PART", ("text", "text", "number"), "text"),
    ("LENGTH", ("text",), "number"),
    ("LIKE ENDS_WITH STARTS_WITH", ("text",), "truth"),
    ("YEAR MONTH DAY", ("date",), "number"),
]
"""Functions, the kinds of their arguments (the last holds for any more), and the kind of their result."""
_FUNCTIONS: dict[str, tuple[tuple[Kind, ...], Kind]] = {
    name: (takes, gives) for names, takes, gives in _SIGNATURES for name in names.split()
}
_TRUTHS = (*COMPARISONS, "AND", "OR", "NOT", "IS NULL", "truth")
_TYPES: dict[str, Kind] = {
    "DOUBLE": "number",
    "FLOAT": "number",
    "INT": "number",
    "INTEGER": "number",
    "TEXT": "text",
    "VARCHAR": "text",
    "BOOLEAN": "truth",
    "DATE": "date",
}
_LONGEST_TEXT = 10_000


@dataclass(frozen=True, eq=False)
class Computed:
    values: pl.Series
    """Null where a cell that it needs is unknown, or cannot be read."""
    sources: list[str]
    """The headers that it used."""
    is_column: bool
    """Whether it only names a column."""
    errors: dict[int, str]
    """By line, why a row's cell cannot be read as the expression needs."""
    notes: list[str]


def compute(text: str, table: Table, wanted: Literal["text", "truth"]) -> Computed:
    """The expression's value for each row. A whole header needs no quotes. An InputError gives only the cause."""
    is_header = not is_number(text) and text.casefold() in map(str.casefold, table.cells.columns)
    tree = Node("column", text=text) if is_header else parse(text)
    sources = list(dict.fromkeys(table.find(column.text) for column in tree.find("column")))
    if tree.name == "column" and wanted == "text":
        return Computed(table.cells[sources[0]], sources, is_column=True, errors={}, notes=[])
    compared = [side for comparison in tree.find(*COMPARISONS) for side in comparison.arguments]
    operands = Operands(table, constants=[side.text for side in compared if side.name in ("text", "number")])
    try:
        values = _value(tree, wanted, operands, pl.repeat(True, len(table), eager=True))
    except pl.exceptions.PolarsError as error:
        raise InputError(str(error).partition("\n")[0].removesuffix(".")) from None
    return Computed(values, sources, is_column=False, errors=operands.errors, notes=operands.notes)


def _kind(node: Node) -> Kind | None:
    """None for a column, which is read as whatever it is compared with or used for."""
    match node.name:
        case "column" | "NULL":
            return None
        case "text":
            return "date" if re.match(DATE_START, node.text) else "text"
        case "CASE":
            return _shared_kind([*node.arguments[1::2], node.arguments[-1]])
        case "+" | "-":  # days added to a date are a date, and one date less another is days
            return "date" if list(map(_kind, node.arguments)).count("date") == 1 else "number"
        case "CAST" | "DATE":
            kind: Kind | None = _TYPES.get(node.text or node.name)
            if kind is None:
                raise InputError(f"there is no type {node.text}. The types are {', '.join(_TYPES)}")
            return kind
        case name if name in _FUNCTIONS:
            return _FUNCTIONS[name][1]
        case "number":
            return "number"
        case name if name in _TRUTHS:
            return "truth"
        case name:
            known = ", ".join(sorted([*filter(str.isidentifier, _FUNCTIONS), "COALESCE", "DATE", "IF", "NULLIF"]))
            raise InputError(f"{name} with those arguments is no function of one row. The functions are {known}")


def _shared_kind(nodes: Iterable[Node]) -> Kind | None:
    kinds = set(map(_kind, nodes))
    order: list[Kind] = ["date", "number", "truth", "text"]
    return next((kind for kind in order if kind in kinds), None)


def _date_or_number(node: Node) -> Kind:
    return "date" if _kind(node) == "date" else "number"


def _value(node: Node, wanted: Kind, operands: Operands, rows: pl.Series) -> pl.Series:
    """The node's value in every row. Only in `rows` does a cell that cannot be read count as an error."""
    if node.name == "column":
        return operands.column(node.text, wanted, rows)
    if node.name in ("text", "number", "truth", "NULL"):
        return operands.constant(None if node.name == "NULL" else node.text, wanted)
    if node.name == "CASE":
        return _case(node, wanted, operands, rows)
    kind = _kind(node)
    assert kind is not None
    values = _operate(node, kind, operands, rows)
    if values.dtype.is_numeric():  # rounding keeps 0.1 * 3 from passing 0.3, and a division by 0 is unknown
        values = pl.select(pl.when(values.is_finite()).then(values.cast(pl.Float64).round(10))).to_series()
    return values if kind == wanted else operands.read(as_text(values, kind), wanted, rows)


def _case(node: Node, wanted: Kind, operands: Operands, rows: pl.Series) -> pl.Series:
    """Unlike SQL's, its ELSE is only for rows in which every condition is known to be false."""
    *branches, otherwise = node.arguments
    result = operands.constant(None, wanted)
    is_all_false = rows
    for condition, choice in zip(branches[::2], branches[1::2], strict=True):
        answers = _value(condition, "truth", operands, rows)
        is_chosen = rows & answers.fill_null(False)
        result = _value(choice, wanted, operands, is_chosen).zip_with(is_chosen, result)
        is_all_false = is_all_false & ~answers.fill_null(True)
        rows = rows & ~is_chosen
    return _value(otherwise, wanted, operands, is_all_false).zip_with(is_all_false, result)


def _operate(node: Node, kind: Kind, operands: Operands, rows: pl.Series) -> pl.Series:
    def values(*kinds: Kind) -> list[pl.Series]:
        kinds += kinds[-1:] * len(node.arguments)
        return [_value(argument, each, operands, rows) for argument, each in zip(node.arguments, kinds, strict=False)]

    if node.name in (*COMPARISONS, "LIKE") and (not node.find("column") or node.arguments[-1].name == "NULL"):
        raise InputError(f"a comparison needs a column, and a value or IS NULL. {QUOTING}")
    match node.name, node.arguments:
        case "AND" | "OR", (_, *_):
            return reduce(and_ if node.name == "AND" else or_, values("truth"))
        case "NOT", (_,):
            return ~values("truth")[0]
        case "IS NULL", _:
            return values("text")[0].is_null()
        case "DATE", (_, Node(name="text", text=form)):
            return operands.read(values("text")[0], "date", rows, form)
        case "CAST" | "DATE", (argument,):
            is_as_it_stands = argument.name == "column" and kind == "number"
            cast = operands.column(argument.text, kind, rows, has_codes=False) if is_as_it_stands else values(kind)[0]
            return cast - cast.abs() % 1 * cast.sign() if node.text.startswith("INT") else cast
        case "+" | "-", (left, right):
            return _sql(node, values(_date_or_number(left), _date_or_number(right)))
        case name, (left, right) if name in COMPARISONS:
            shared = _shared_kind(node.arguments)
            if shared in (None, "text") and name in ("=", "<>"):
                column = next((side.text for side in (left, right) if side.name == "column"), None)
                is_same = operands.are_same(values("text"), column)
                return is_same if name == "=" else ~is_same
            return _sql(node, values(shared if shared in ("date", "truth") else "number"))
        case "YEAR" | "MONTH" | "DAY", (_,):
            return getattr(as_dates(values("date")[0]).dt, node.name.lower())()
        case name, (_, *_) if name in _FUNCTIONS:
            return _sql(node, values(*_FUNCTIONS[name][0]))
        case name, _:
            raise InputError(f"{name} does not take those arguments")


def _sql(node: Node, arguments: list[pl.Series]) -> pl.Series:
    """Polars computes the one step, from arguments that are read already. It is unknown if any of them is."""
    frame = pl.DataFrame({f"a{at}": values for at, values in enumerate(arguments)})
    names = frame.columns
    for at, argument in enumerate(node.arguments):  # patterns and counts must be constants
        if at and node.name.isidentifier() and argument.name in ("text", "number"):
            if arguments[at].dtype == pl.String:
                names[at] = "'" + argument.text.replace("'", "''") + "'"
            elif re.fullmatch(r"-?[0-9]{1,3}", argument.text):
                names[at] = argument.text
    is_operator = node.name == "LIKE" or not node.name.isidentifier()
    step = f" {node.name.replace('LIKE', 'ILIKE')} ".join(names) if is_operator else f"{node.name}({', '.join(names)})"
    values = frame.select(pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.sql_expr(step))).to_series()
    if node.name == "REPLACE" and (values.str.len_bytes() > _LONGEST_TEXT).any():
        raise InputError(f"it makes text of over {_LONGEST_TEXT:,} characters")
    return values
