"""Tables as people save them: reading, encoding and writing."""

from .doubts import has_lost_points, table_unit
from .frames import is_pandas
from .interpretation import interpret
from .mapping import FieldMap, Instructions
from .reader import TableSource, read_blocks, read_table
from .rows import Encoded, encode_rows, join_by_row
from .table import Condition, Table
from .writing import csv_bytes

__all__ = [
    "Condition",
    "Encoded",
    "FieldMap",
    "Instructions",
    "Table",
    "TableSource",
    "csv_bytes",
    "encode_rows",
    "has_lost_points",
    "interpret",
    "is_pandas",
    "join_by_row",
    "read_blocks",
    "read_table",
    "table_unit",
]
