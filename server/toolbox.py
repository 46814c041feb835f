"""The six tools as MCP sees them: their listing, and the step from flat arguments to a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import BaseModel
from pydantic_core import to_json

from ..models.bundle import PREVALENCE, SETTING, Bundle
from ..models.errors import HeartfuseError, InputError
from ..models.schema import Field, PatientError
from ..models.scoring import FusionRule
from ..prompts import Templates
from ..tools import (
    BALANCED,
    CASE_COUNT,
    DEFAULT_RULE,
    LLM_PROBABILITY,
    LLM_PROBABILITY_FROM_FIELDS,
    MAX_PATIENTS,
    OTHER_FINDINGS,
    PATIENT_ID,
    Explanation,
    Fusion,
    ModelCard,
    Score,
    Scores,
    SimilarCases,
    describe_model,
    explain_features,
    find_similar_cases,
    fuse_judgement,
    score_patient,
    score_patients,
)
from .arguments import Arguments, parsed, patient_list, without_plumbing
from .json_schemas import JsonSchema, input_schema, output_schema

PROBLEMS = "heartfuse/problems"
"""The key in a refusal's `_meta` under which the risk card finds what was wrong with which field."""
_WHAT_IF = "what_if"
"""The risk card's own argument to fuse_judgement. A language model has no use for it, so it is not listed."""
_PHRASES: JsonSchema = {"type": "array", "items": {"type": "string"}}
_JUDGEMENT = (LLM_PROBABILITY, LLM_PROBABILITY_FROM_FIELDS)
_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)


@dataclass(frozen=True)
class _Entry:
    run: Callable[..., BaseModel]
    gives: type[BaseModel]
    options: Sequence[Field]
    """Its arguments beside the patient or patients."""


class Toolbox:
    def __init__(self, bundle: Bundle, rule: FusionRule = DEFAULT_RULE) -> None:
        self.bundle = bundle
        self._rule = rule
        self._field_names = frozenset(bundle.schema.names)
        setting = [_setting_option(bundle)] if bundle.offers_settings else []
        self._entries = {
            "score_patient": _Entry(score_patient, Score, [*setting, PREVALENCE]),
            "explain_features": _Entry(explain_features, Explanation, [*setting, PREVALENCE]),
            "find_similar_cases": _Entry(find_similar_cases, SimilarCases, [*setting, CASE_COUNT, BALANCED]),
            "fuse_judgement": _Entry(fuse_judgement, Fusion, [*setting, PREVALENCE, *_JUDGEMENT]),
            "score_patients": _Entry(score_patients, Scores, [*setting, PREVALENCE]),
            "describe_model": _Entry(describe_model, ModelCard, []),
        }

    @cached_property
    def listing(self) -> list[Tool]:
        descriptions = _descriptions(self.bundle)
        return [
            Tool(
                name=name,
                title=name.replace("_", " ").capitalize(),
                description=descriptions[name],
                input_schema=self._input_schema(name),
                output_schema=output_schema(entry.gives),
                annotations=_READ_ONLY,
            )
            for name, entry in self._entries.items()
        ]

    def call(self, name: str, arguments: Arguments) -> CallToolResult:
        try:
            return answer(self._run(name, arguments))
        except PatientError as error:
            problems = [{"field": problem.field, "fault": problem.fault} for problem in error.problems]
            return refusal(str(error)).model_copy(update={"meta": {PROBLEMS: problems}})
        except HeartfuseError as error:
            return refusal(str(error))

    def _run(self, name: str, arguments: Arguments) -> BaseModel:
        if name not in self._entries:
            raise InputError(f"There is no tool {name[:64]!r}. The tools are {', '.join(self._entries)}.")
        entry = self._entries[name]
        schema = self.bundle.schema
        arguments = without_plumbing(arguments, self._field_names)
        if name == "describe_model":
            if arguments:
                raise InputError(f"describe_model takes no arguments: leave out {next(iter(arguments))[:64]!r}.")
            return entry.run(self.bundle)

        options = {option.name: arguments.get(option.name) for option in entry.options}
        if SETTING.name in arguments and SETTING.name not in schema.names:
            options[SETTING.name] = arguments[SETTING.name]  # a model with no settings says why it has none
        if name == "fuse_judgement":
            options |= {
                each: parsed(arguments.get(each)) for each in (OTHER_FINDINGS, _WHAT_IF) if each not in schema.names
            }
        rest = {argument: value for argument, value in arguments.items() if argument not in options}
        option_names = [option for option in options if option != _WHAT_IF]
        if name in ("fuse_judgement", "score_patients"):
            options["rule"] = self._rule_for(options.get(SETTING.name), options[PREVALENCE.name])
        if name == "score_patients":
            return entry.run(self.bundle, patient_list(rest, option_names), **options)
        if not rest.keys() <= self._field_names:
            schema.encode(rest, other_names=option_names)  # a stray name may be a misspelt option
        return entry.run(self.bundle, rest, **options)

    def _rule_for(self, setting: object, prevalence: object) -> FusionRule:
        """A fitted rule holds only for the patients that it was tested on."""
        asked = self.bundle.answering_for(setting, prevalence)
        is_as_tested = asked.setting == self.bundle.setting and asked.prevalence is None
        return self._rule if is_as_tested else DEFAULT_RULE

    def _input_schema(self, name: str) -> JsonSchema:
        fields = self.bundle.schema.fields
        options = self._entries[name].options
        if name == "describe_model":
            return input_schema([])
        if name == "score_patient":
            return input_schema([*fields, *options])
        if name == "fuse_judgement":
            schema = input_schema([*fields, *options])
            reasons = "Short phrases: the findings behind the difference between your two probabilities."
            schema["properties"].setdefault(OTHER_FINDINGS, _PHRASES | {"description": reasons})
            return schema
        if name == "find_similar_cases":
            fields = self.bundle.schema.learnt.fields  # it takes the others too, but matches on none of them
        explained_elsewhere = [option for option in options if option.name in (SETTING.name, PREVALENCE.name)]
        own = [option for option in options if option not in explained_elsewhere]
        if name != "score_patients":
            return input_schema(own, brief=[*fields, *explained_elsewhere])
        judgement = [option.model_copy(update={"required": False}) for option in _JUDGEMENT]
        patient = input_schema([], brief=[*fields, *judgement])
        patient["properties"] = {PATIENT_ID: {"type": "string"}, OTHER_FINDINGS: _PHRASES} | patient["properties"]
        patients = {
            "type": "array",
            "minItems": 1,
            "maxItems": MAX_PATIENTS,
            "items": patient,
        }
        properties = {"patients": patients} | input_schema([], brief=options)["properties"]
        return {"type": "object", "properties": properties, "required": ["patients"]}


def _setting_option(bundle: Bundle) -> Field:
    return SETTING.model_copy(update={"description": f"{bundle.setting} if left out."})


def _descriptions(bundle: Bundle) -> dict[str, str]:
    """Between them they teach the whole method, because some clients drop a server's instructions."""
    probability = f"probability that {bundle.schema.outcome.meaning}"
    rules = f"{bundle.population} {Templates().render('_safety')} Leave out any field that is not known; never guess."
    gives = "the verdict"
    about_results = ""
    if bundle.guideline:
        gives = "the next tests"
        about_results = (
            " Known disease means an infarct, stent, bypass or narrowing seen by catheter, not Q waves, calcium or a "
            "CT finding. Pain unchanged for months is stable, however long it lasts. ensemble_probability is for "
            "patients referred in the 1980s: do not quote it. No tool can say what treatment or stopping smoking "
            "would change."
        )
    same_fields = "Arguments as in score_patient."
    return {
        "fuse_judgement": f"Start here: one call is a whole assessment of the {probability}. Before you see any score, "
        "form your own probability for the same setting, once from these fields alone and once from everything you "
        f"know. It fuses yours with the served one, and gives {gives}. Report the summary and every warning. "
        f"{rules}{about_results}",
        "score_patient": f"The served {probability}, with {gives} but none of your judgement. "
        f"To assess a patient, call fuse_judgement instead, and heed its description. {rules}",
        "explain_features": f"Optional. Each known field's Shapley effect on the score, not its cause. {same_fields}",
        "find_similar_cases": "Optional. The nearest example patients, with their true outcomes: illustrations, "
        f"not a probability. {same_fields}",
        "score_patients": f"Ranks up to {MAX_PATIENTS} patients, each with its id and probability. A bad patient gets "
        f"an error. Fields and limits as in fuse_judgement. {bundle.population}",
        "describe_model": "The model card: method, data, population, held-out accuracy and limits.",
    }


def answer(result: BaseModel) -> CallToolResult:
    """The same content as text and as structure, because clients differ in which one the model sees."""
    structured = result.model_dump(mode="json")
    for caveat in ("warnings", "population"):  # last, so that a result opens with its summary and numbers
        if caveat in structured:
            structured[caveat] = structured.pop(caveat)
    text = to_json(structured).decode()
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=structured)


def refusal(message: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=message)], is_error=True)
