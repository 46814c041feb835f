"""Rewrites the generated parts of the manual from the code and the embedded model. Usage: python docs/generate.py"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from heartfuse.cli.main import app
from heartfuse.server.toolbox import Toolbox
from heartfuse.tools import describe_model, load_bundle

DOCS = Path(__file__).parent
BUNDLE = load_bundle()


def table(headers: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines)


def fields() -> str:
    described = Toolbox(BUNDLE).listing[0].input_schema["properties"]
    rows = []
    for field in BUNDLE.schema.fields:
        name = f"`{field.name}`, required" if field.required else f"`{field.name}`"
        rows.append([name, field.allowed, described[field.name].get("description", f"{field.title}.")])
    return table(["Field", "Values", "Meaning"], rows)


def tools() -> str:
    listing = Toolbox(BUNDLE).listing
    options = {}
    sections = []
    for tool in listing:
        takes = tool.input_schema["properties"]
        own = [name for name in takes if name not in BUNDLE.schema.names]
        options |= {name: takes[name]["description"] for name in own if "description" in takes[name]}
        arguments = [f"`{name}`" for name in own]
        if len(own) < len(takes):
            arguments.insert(0, "the fields")
        gives = ", ".join(f"`{name}`" for name in tool.output_schema["properties"])
        purpose = tool.description.partition(BUNDLE.population)[0].strip()
        sections.append(
            f"### {tool.name}\n\n{purpose}\n\n- Takes {', '.join(arguments) or 'nothing'}.\n- Gives {gives}."
        )
    meanings = table(["Argument", "Meaning"], [[f"`{name}`", meaning] for name, meaning in options.items()])
    return "\n\n".join([meanings, *sections])


def commands() -> str:
    return "\n\n".join(_describe(name, command) for name, command in _leaves("heartfuse", typer.main.get_command(app)))


def held_out() -> str:
    rows = [
        [
            each.method,
            f"{each.auc:.4f} ({each.auc_interval[0]:.3f} to {each.auc_interval[1]:.3f})",
            f"{each.brier:.4f}",
            _percent(each.accuracy),
            f"{each.calibration_slope:.2f}",
            f"{each.calibration_intercept:.2f}",
        ]
        for each in BUNDLE.card.held_out
    ]
    return table(["Held out by", "AUC (95% CI)", "Brier", "Accuracy", "Calibration slope", "Intercept"], rows)


def verdicts() -> str:
    rows = [
        [
            each.site,
            each.patients,
            _percent(each.prevalence),
            f"{each.auc:.3f}",
            *map(
                _percent,
                (each.diseased_called_unlikely, each.right_when_unlikely, each.right_when_likely, each.share_uncertain),
            ),
        ]
        for each in BUNDLE.card.verdicts
    ]
    headers = ["Hospital", "Patients", "With disease", "AUC", "Diseased called `unlikely`", "`unlikely` right"]
    return table([*headers, "`likely` right", "`uncertain`"], rows)


def weights() -> str:
    members = describe_model(BUNDLE).members
    return table([f"`{name}`" for name in members], [[f"{weight:.2f}" for weight in members.values()]])


PARTS = {part.__name__: part for part in (fields, tools, commands, held_out, verdicts, weights)}


def regenerated(page: str) -> str:
    def rewrite(part: re.Match[str]) -> str:
        return f"<!-- generated: {part[1]} -->\n{PARTS[part[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- generated: (\w+) -->.*?<!-- end -->", rewrite, page, flags=re.DOTALL)


def _leaves(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not getattr(command, "commands", None):
        yield name, command
    for word, child in sorted(getattr(command, "commands", {}).items()):
        yield from _leaves(f"{name} {word}", child)


def _describe(name: str, command: Any) -> str:
    rows = []
    for parameter in command.params:
        names = ", ".join([*parameter.opts, *parameter.secondary_opts]) if parameter.param_type_name == "option" else ""
        choices = "|".join(map(str, _choices(parameter.type_descriptor.validation_annotation)))
        value = "" if getattr(parameter, "is_flag", False) else choices or parameter.metavar or parameter.name.upper()
        default = getattr(parameter.default, "value", parameter.default)
        has_default = value and isinstance(default, str | int | float)
        meaning = parameter.help or ""
        if has_default and default != "":
            meaning += f" Default: {default}."
        if parameter.required:
            meaning += " Required."
        rows.append([f"`{' '.join(filter(None, [names, value]))}`", meaning])
    summary = " ".join(command.help.split())
    return f"### {name}\n\n{summary}" + (f"\n\n{table(['Takes', 'Meaning'], rows)}" if rows else "")


def _choices(annotation: Any) -> tuple[object, ...]:
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _percent(share: float | None) -> str:
    return "none called" if share is None else f"{share:.1%}"


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
