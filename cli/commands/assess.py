"""heartfuse assess"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...models.errors import HeartfuseError, InputError
from .. import eval_options
from ..options import GuidelineOption, JsonOption, ModelOption, PromptsOption, SettingOption
from ..plain_text import printable

if TYPE_CHECKING:
    from ...eval.assess import Assessment
    from ...eval.strategies import AgentStep
    from ...models.schema import Schema
    from ...tools.outlook import NextTest

_LONGEST_RESULT_SHOWN = 400

# A bundle's fields are not known until it is open, so unknown options are passed on.
command = typer.Typer(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": True}, subcommand_metavar=""
)


@command.callback(invoke_without_command=True)
def assess(
    patient: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NOTE] [--FIELD VALUE]...", description="A note in quotes, fields such as --age 63, or both."
        ),
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", description="The note, as an option.", show_default=False)] = "",
    note_file: Annotated[
        Path | None, typer.Option(metavar="FILE", description="A text file that holds the note.")
    ] = None,
    llm: eval_options.LlmOption = None,
    base_url: eval_options.BaseUrlOption = None,
    header: eval_options.HeaderOption = None,
    model: ModelOption = None,
    setting: SettingOption = None,
    guideline: GuidelineOption = None,
    prompts: PromptsOption = None,
    temperature: eval_options.TemperatureOption = None,
    max_tokens: eval_options.MaxTokensOption = None,
    param: eval_options.ParamOption = None,
    timeout: eval_options.TimeoutOption = 600,
    as_json: JsonOption = False,
) -> None:
    """Have a language model assess one patient with the tools, and show its steps. Nothing is stored."""
    from ...eval.assess import assess
    from ...eval.llm import ChatSettings, language_models, read_params
    from ...models.bundle import load_bundle
    from ...prompts import Templates, read_note

    models = language_models(llm, base_url, header)
    if len(models) != 1:
        raise InputError("Name one language model with --llm. `heartfuse demo` shows the tools without one.")
    fields, words = _fields_and_words(patient or [])
    text = "\n".join([" ".join(words), note, read_note(note_file) if note_file else ""])
    settings = ChatSettings(temperature=temperature, max_tokens=max_tokens, params=read_params(param), timeout=timeout)
    bundle = load_bundle(model).answering_for(setting, guideline=guideline)
    show = (lambda step: None) if as_json else _show_step
    assessment = assess(bundle, fields, text, models[0], settings, Templates(prompts), show)
    if as_json:
        _print_json(assessment)
    else:
        _print_answer(assessment, bundle.schema)
    if not assessment.fusion:
        raise HeartfuseError(
            "The model gave no fused answer. Its words say why, or else it may be unable to call tools."
        )


def _fields_and_words(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    fields: dict[str, str] = {}
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith("--"):
            words.append(argument)
            continue
        name, has_value, value = argument.removeprefix("--").partition("=")
        if not has_value:
            value = next(rest, None)
        if name in fields or value is None or value.startswith("--"):
            raise InputError(f"Give --{name} once, with a value: a number, a word, or true or false.")
        fields[name] = value
    return fields, words


def _show_step(step: "AgentStep") -> None:
    text = step.text
    if step.tool:
        arguments = ", ".join(f"{name}={value}" for name, value in step.arguments.items())
        if len(text) > _LONGEST_RESULT_SHOWN:
            text = f"{text[:_LONGEST_RESULT_SHOWN]}..."
        text = f"> {step.tool}({arguments})\n  {text}"
    print(printable(f"{text}\n"), flush=True)


def _print_json(assessment: "Assessment") -> None:
    answer = assessment.fusion.model_dump() if assessment.fusion else {}
    steps = [asdict(step) for step in assessment.steps]
    # "steps" is the conversation here, so the tool's way to its probability takes another name.
    answer |= {"probability_steps": answer.get("steps", []), "steps": steps}
    answer["warnings"] = [
        *(f"Check the model's call. {each}" for each in assessment.faults),
        *answer.get("warnings", []),
    ]
    print(json.dumps(answer, indent=1))


def _print_answer(assessment: "Assessment", schema: "Schema") -> None:
    from ...tools import INTENDED_USE, percent

    fusion = assessment.fusion
    if fusion is None:
        return
    steps = [
        f"{percent(step.probability)}: {step.step} ({step.source}). {step.reason or ''}".strip()
        for step in fusion.steps
    ]
    sections = {
        "Check the model's call": assessment.faults,
        "Summary": [fusion.summary],
        "How it was reached": steps,
        "What next": [_test_in_words(test, schema) for test in fusion.next_tests],
        "Also consider": fusion.also_consider,
        "Warnings": [warning for warning in fusion.warnings if warning not in fusion.alerts],
    }
    for heading, lines in sections.items():
        if lines:
            print(printable("\n  ".join([heading, *lines])), end="\n\n")
    print(printable(f"{fusion.population} {INTENDED_USE}"))


def _test_in_words(test: "NextTest", schema: "Schema") -> str:
    from ...tools import percent

    results = [
        f"{percent(after)} if {schema.field(test.test).show(result)}" for result, after in test.probability_if.items()
    ]
    return f"{test.advice} Afterwards: {'; '.join(results)}." if results else test.advice
