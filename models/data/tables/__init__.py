"""Tables as people save them: reading them, making numbers of their rows, and writing them."""

from .doubts import as_sql, has_lost_points, table_unit
from .frames import is_pandas
from .interpretation import interpret
from .known import Known
from .mapping import Conditions, FieldMap, Instructions
from .reader import TableSource, describe_no_rows, read_blocks, read_table
from .rows import Encoded, encode_rows, join_by_row
from .table import Condition, Table
from .uci_copies import repair_copy
from .writing import csv_bytes

__all__ = [
    "Condition",
    "Conditions",
    "Encoded",
    "FieldMap",
    "Instructions",
    "Known",
    "Table",
    "TableSource",
    "as_sql",
    "csv_bytes",
    "describe_no_rows",
    "encode_rows",
    "has_lost_points",
    "interpret",
    "is_pandas",
    "join_by_row",
    "read_blocks",
    "read_table",
    "repair_copy",
    "table_unit",
]
