"""JSON schemas that every client accepts: no $ref anywhere, and no anyOf in an input."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from ..models.schema import Field, spelling_key

JsonSchema = dict[str, Any]


def input_schema(described: Iterable[Field], brief: Iterable[Field] = ()) -> JsonSchema:
    """A brief field has little but its type and unit, since every request to a model repeats every schema."""
    described = list(described)
    brief = list(brief)
    properties = {field.name: _brief_property(field) for field in brief}
    properties |= {field.name: _described_property(field) for field in described}
    required = [field.name for field in [*brief, *described] if field.required]
    return {"type": "object", "properties": properties, "required": required}


def output_schema(result: type[BaseModel]) -> JsonSchema:
    schema = result.model_json_schema(mode="serialization")
    return _inlined(schema, schema.pop("$defs", {}))


def _brief_property(field: Field) -> JsonSchema:
    if field.levels:
        return _choice(field, lists_levels=field.learnt)
    if field.unit:
        return {"type": field.kind, "description": field.unit}
    return {"type": field.kind}


def _choice(field: Field, *, lists_levels: bool) -> JsonSchema:
    word: JsonSchema = {"type": "string"}
    if lists_levels:
        word["enum"] = [level.name for level in field.levels]
    return {"type": "array", "items": word} if field.kind == "list" else word


def _described_property(field: Field) -> JsonSchema:
    is_title_news = spelling_key(field.title) != spelling_key(field.name)
    title = ", in ".join(filter(None, [field.title if is_title_news or field.unit else "", field.unit]))
    sentences = [f"{title}." if title else "", field.description]
    sentences += [f"{level.name}: {level.meaning}." for level in field.levels if level.meaning]
    if field.panel and not field.required:
        sentences.append(f"Only after the {field.panel}.")
    described: JsonSchema = _choice(field, lists_levels=True) if field.levels else {"type": field.kind}
    if description := " ".join(filter(None, sentences)):
        described["description"] = description
    for keyword, limit in (("minimum", field.low), ("maximum", field.high)):
        if limit is not None:
            described[keyword] = int(limit) if limit.is_integer() else limit
    return described


def _inlined(node: Any, definitions: JsonSchema) -> Any:
    """The schema with its references written out, and without the titles that pydantic makes up."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in node and node["anyOf"][1:] == [{"type": "null"}]:
        return _or_null(_inlined(node["anyOf"][0], definitions))
    # Closed objects would make every field that a later release adds a breaking change.
    return {
        key: _inlined(value, definitions)
        for key, value in node.items()
        if not (key == "title" and isinstance(value, str)) and not (key == "additionalProperties" and value is False)
    }


def _or_null(schema: JsonSchema) -> JsonSchema:
    """Without anyOf, which clients take much longer to check."""
    nullable = schema | {"type": [schema["type"], "null"]}
    if "enum" in schema:
        nullable["enum"] = [*schema["enum"], None]
    return nullable
