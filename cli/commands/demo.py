"""heartfuse demo"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Table

    from ...tools.score import Step


def command() -> None:
    """Walk one clinic patient through the real server, from the guideline's start to the next test. Needs no key."""
    from ...models.schema import embedded_schema
    from ...server import walk_through
    from ...tools import INTENDED_USE
    from ..terminal import results

    schema = embedded_schema()
    assert schema.example
    walk = walk_through(schema.example)
    fusion = walk.fusion

    _section("The patient (invented)", schema.example.note)
    _section(
        f"The steps, in the {fusion.setting} setting",
        _grid([[f"{step.probability:4.0%}", _with_reason(step), step.source] for step in fusion.steps]),
    )
    _section(
        "The answer, as for a letter",
        fusion.summary,
        f"Had he already been chosen for angiography, the calculation would give {walk.if_referred.probability:.0%}.",
    )
    effects = [
        [f"{part.effect * 100:+5.1f} points", schema.field(part.field).title, schema.field(part.field).show(part.value)]
        for part in fusion.largest_effects
    ]
    _section(
        f"The largest effects, against {fusion.baseline:.0%} for an average patient of the training data",
        _grid(effects),
    )
    advice: list[str] = []
    for test in fusion.next_tests:
        field = schema.field(test.test)
        after = "; ".join(f"{field.show(result)} {chance:.0%}" for result, chance in test.probability_if.items())
        advice += [test.advice, f"  Then: {after}."]
    _section("The next test", *advice)
    results.print(f"{schema.example.judgement_source} {fusion.population} {INTENDED_USE}", style="dim")


def _with_reason(step: "Step") -> str:
    return f"{step.step}: {step.reason}" if step.reason else step.step


def _section(heading: str, *parts: "str | Table") -> None:
    from rich.padding import Padding

    from ..terminal import results

    results.print(heading, style="bold")
    for part in parts:
        results.print(Padding(part, (0, 0, 0, 2), expand=False))
    results.print()


def _grid(rows: list[list[str]]) -> "Table":
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    for row in rows:
        grid.add_row(*row)
    return grid
