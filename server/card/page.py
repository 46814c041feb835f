"""The card as MCP sees it: one self-contained page for a bundle, and the tools whose results it shows."""

from itertools import pairwise
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from mcp import types
from mcp.server.apps import APP_MIME_TYPE

from ...models.bundle import SETTING, Bundle
from ...models.guidelines import CATEGORIES, CATEGORY_EDGES, heading
from ...models.schema import UNKNOWN_WORDS, Field, Level, Outcome
from ...models.scoring import VERDICTS
from ...models.version import VERSION
from ...tools import INTENDED_USE

_SOURCES = Path(__file__).parent / "sources"
RISK_CARD = types.Resource(
    uri="ui://heartfuse/risk-card.html",
    name="risk_card",
    title="Risk card",
    description="The page on which a client with MCP Apps shows an assessment.",
    mime_type=APP_MIME_TYPE,
    _meta={"ui": {"prefersBorder": True}},
)
_SHOWN_AFTER = ("score_patient", "fuse_judgement")
"""Not after explain_features: the card fetches the effects itself, and a third copy would crowd the chat."""
_NO_AND_YES = (Level(name="false", label="no"), Level(name="true", label="yes"))


def with_card(tool: types.Tool) -> types.Tool:
    if tool.name not in _SHOWN_AFTER:
        return tool
    return tool.model_copy(update={"meta": {"ui": {"resourceUri": RISK_CARD.uri}}})


def render_page(bundle: Bundle) -> str:
    schema = bundle.schema
    model = {
        "version": VERSION,
        "bands": _bands(bundle),
        "fields": [
            _describe(field, heading(field) if schema.has_guideline else field.panel) for field in schema.fields
        ],
        "setting": _describe(SETTING, group="") if bundle.offers_settings else None,
        "isCalibrated": bundle.site is not None,
        "ownPrevalence": bundle.own_prevalence,
        "unknownWords": sorted(UNKNOWN_WORDS),
    }
    template = Environment(loader=FileSystemLoader(_SOURCES), autoescape=True).get_template("card.html")
    return template.render(model=model, intended_use=INTENDED_USE, **_about(schema.outcome))


def _about(outcome: Outcome) -> dict[str, str]:
    """An outcome whose label is only a column's header is better known by its meaning."""
    if outcome.name.startswith(outcome.label):
        return {"heading": f"Probability that {outcome.meaning}", "meaning": ""}
    return {"heading": f"Probability of {outcome.label}", "meaning": f"The chance that {outcome.meaning}"}


def _bands(bundle: Bundle) -> list[dict[str, object]]:
    """The named parts of the scale: the guideline's categories, or else the bundle's own verdicts."""
    if bundle.schema.has_guideline:
        names = CATEGORIES
        edges = CATEGORY_EDGES
    else:
        names = VERDICTS
        edges = (bundle.cuts.unlikely_below, bundle.cuts.likely_above)
    spans = pairwise([0, *edges, 1])
    return [
        {"name": name, "from": low, "to": high} for name, (low, high) in zip(names, spans, strict=True) if low < high
    ]


def _describe(field: Field, group: str) -> dict[str, object]:
    """What the page needs to name a field, and to offer and check its values."""
    levels = _NO_AND_YES if field.kind == "boolean" else field.levels
    return {
        "name": field.name,
        "title": field.title,
        "group": group,
        "description": field.description,
        "unit": field.unit,
        "required": field.required,
        "kind": field.kind,
        "levels": [_describe_level(field, level) for level in levels],
        "limits": field.limits,
        "allowed": field.allowed,
        "tooLowHint": field.too_low_hint,
    }


def _describe_level(field: Field, level: Level) -> dict[str, str]:
    described = {"name": level.name, "title": level.title, "meaning": level.meaning}
    if field.role == "stress_imaging":
        described["kind"], _, described["result"] = level.title.partition(", ")
    return described
