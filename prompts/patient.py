"""A patient as the templates see one."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..models.arrays import Floats
from ..models.schema import Field, Schema, Value
from .rendering import Templates


@dataclass(frozen=True)
class Finding:
    name: str
    label: str
    value: Value
    text: str
    """The value in words, with its unit or meaning."""


def describe_patient(
    templates: Templates,
    schema: Schema,
    row: Floats,
    context: Mapping[str, str] | None = None,
    name: str = "patient",
    *,
    lists_unknown: bool = True,
) -> str:
    """A row of the ensemble's fields alone is described as that, with no word of the others."""
    if len(row) < len(schema.fields):
        schema = schema.learnt
    values = schema.decode(row)
    findings = [_finding(field, value) for field in schema.fields if (value := values[field.name]) is not None]
    unknown = [field.title for field in schema.fields if values[field.name] is None and lists_unknown]
    return templates.render(name, schema=schema, findings=findings, unknown=unknown, context=dict(context or {}))


def _finding(field: Field, value: Value) -> Finding:
    if isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, list):
        text = ", ".join(value) or "none"
    elif isinstance(value, str):
        meaning = next(level.meaning for level in field.levels if level.name == value)
        text = f"{value} ({meaning})" if meaning else value
    else:
        text = f"{round(value, 6)} {field.unit}"
    return Finding(field.name, field.title, value, " ".join(text.split()))
