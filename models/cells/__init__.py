"""What a table's headers and cells stand for."""

from .coding import CellEncoder, Codes, Coding, check_coding, coding_choices, load_coding, named_codings
from .columns import (
    Numbers,
    Refusals,
    encode_column,
    is_never_zero,
    read_numbers,
    stated_units,
    suspect_nines,
    with_codes_apart,
)
from .headers import checkbox, field_columns, header_key, headers_for, listed, lookalikes, read_heading
from .units import MAYBE_THOUSANDS, is_unit, unit_factor
from .values import (
    UNKNOWN_WORDS,
    cell_key,
    decimal_marks,
    distinct_cells,
    is_number,
    numbers,
    unknown_as_null,
    with_plain_numbers,
)

__all__ = [
    "MAYBE_THOUSANDS",
    "UNKNOWN_WORDS",
    "CellEncoder",
    "Codes",
    "Coding",
    "Numbers",
    "Refusals",
    "cell_key",
    "check_coding",
    "checkbox",
    "coding_choices",
    "decimal_marks",
    "distinct_cells",
    "encode_column",
    "field_columns",
    "header_key",
    "headers_for",
    "is_never_zero",
    "is_number",
    "is_unit",
    "listed",
    "load_coding",
    "lookalikes",
    "named_codings",
    "numbers",
    "read_heading",
    "read_numbers",
    "stated_units",
    "suspect_nines",
    "unit_factor",
    "unknown_as_null",
    "with_codes_apart",
    "with_plain_numbers",
]
