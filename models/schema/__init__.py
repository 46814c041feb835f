"""What a patient is: fields, schemas, and labelled sets of patients."""

from .cohort import Cohort, subgroups
from .field import UNKNOWN_WORDS, Field, Level, Role, Value, spelling_key
from .problems import PatientError
from .schema import (
    BUILT_IN_SCHEMAS,
    MAX_FIELDS,
    RESERVED_NAMES,
    SETTINGS,
    Example,
    Outcome,
    Patient,
    Schema,
    Setting,
    built_in_schemas,
    embedded_schema,
)

__all__ = [
    "BUILT_IN_SCHEMAS",
    "MAX_FIELDS",
    "RESERVED_NAMES",
    "SETTINGS",
    "UNKNOWN_WORDS",
    "Cohort",
    "Example",
    "Field",
    "Level",
    "Outcome",
    "Patient",
    "PatientError",
    "Role",
    "Schema",
    "Setting",
    "Value",
    "built_in_schemas",
    "embedded_schema",
    "spelling_key",
    "subgroups",
]
