"""Options of the commands that evaluate: whom to ask and how, and which patients to hold out."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from .options import (
    CodingOption,
    ExcludeOption,
    GroupOption,
    IdOption,
    IncludeOption,
    MapOption,
    ModelOption,
    PositiveOption,
    SettingOption,
    SheetOption,
    TargetOption,
    TrustOption,
    WhereOption,
)

LlmOption = Annotated[
    list[str] | None,
    typer.Option("--llm", metavar="MODEL", description="A language model to ask. Patients are sent to its endpoint."),
]
BaseUrlOption = Annotated[
    list[str] | None,
    typer.Option(
        "--base-url",
        metavar="URL",
        description="An OpenAI-compatible or Azure endpoint, or openai (the default), openrouter, anthropic, "
        "gemini, ollama or llama.cpp. Once, or once for each --llm.",
    ),
]
HeaderOption = Annotated[
    list[str] | None,
    typer.Option(
        "--header",
        metavar="'NAME: VALUE'",
        description="A header for each request, such as a gateway's key. It is never stored. May be repeated.",
    ),
]
PriceOption = Annotated[
    str | None,
    typer.Option(
        metavar="IN,OUT", description="The price of a million tokens in and out, as in 2.5,10. It gives the cost."
    ),
]
ConcurrencyOption = Annotated[
    int | None,
    typer.Option(ge=1, le=512, metavar="N", description="Requests under way at once; 8 by default, or 1 for Ollama."),
]
MaxRequestsOption = Annotated[
    int | None,
    typer.Option(ge=0, metavar="N", description="Stop after this many requests. A rerun goes on from there."),
]
TemperatureOption = Annotated[
    float | None,
    typer.Option(ge=0, le=2, metavar="T", description="The sampling temperature. By default none is sent."),
]
ParamOption = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="KEY=JSON",
        description="Another parameter of each request, as in reasoning_effort=high. May be repeated.",
    ),
]
MaxTokensOption = Annotated[
    int | None, typer.Option(ge=1, metavar="N", description="The longest reply, in tokens, hidden reasoning included.")
]
TimeoutOption = Annotated[
    float, typer.Option(ge=0.01, le=86_400, metavar="SECONDS", description="How long to wait for one reply.")
]
CacheOption = Annotated[bool, typer.Option(description="Reuse and keep the models' replies.")]

DataOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", description="A labelled table to split, instead of the model's own patients."),
]
TestOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", description="A table of new patients, or tehran or notes, to test the model as it is."
    ),
]
PriorOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", description="A prior from elicit, or tehran, to teach the folds of --data."),
]
AboutOption = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", description="Who the patients are, for the language model. Leave out how many have disease."
    ),
]
SplitOption = Annotated[
    Literal["k-fold", "hospital", "hold-out"] | None,
    typer.Option(description="How to hold patients out. k-fold by default; hold-out for the papers' ensembles."),
]
FoldsOption = Annotated[
    int | None,
    typer.Option(ge=2, le=50, metavar="K", description="The folds of k-fold; 10 by default, or 4 from 10,000 rows."),
]
SubsetOption = Annotated[
    Literal["all", "dev", "final"],
    typer.Option(description="dev is a fixed third, for trying prompts; final is the rest."),
]
LimitOption = Annotated[
    int | None, typer.Option(ge=1, metavar="N", description="Test a seeded, stratified sample of this size.")
]
SeedOption = Annotated[
    int,
    typer.Option(ge=0, le=2**31 - 1, metavar="N", description="Seeds the sample and random examples, not the folds."),
]
ContextOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", description="A column or note that only the language model sees. May be repeated."),
]
BaselineOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", description="A column of probabilities to set beside ours. May be repeated."),
]
ThresholdOption = Annotated[
    float, typer.Option(metavar="P", description="The probability from which a patient is called positive.")
]
SiteOption = Annotated[str | None, typer.Option(metavar="COLUMN", description="Names the hospital.")]
StrategyOption = Annotated[
    Literal["zero-shot", "few-shot", "panel", "paper-fusion", "meta", "agent"] | None,
    typer.Option(
        description="How to ask; zero-shot by default. Several --llm vote as a panel; under meta the second arbitrates."
    ),
]
NotesOption = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", description="Give the agent this note alone, and check what it reads against the fields."
    ),
]
ShotsOption = Annotated[int, typer.Option(ge=1, le=200, metavar="N", description="The examples in a few-shot prompt.")]
ExamplesOption = Annotated[Literal["nearest", "random"], typer.Option(description="How few-shot examples are chosen.")]
OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out", "-o", metavar="DIR", description="The run's folder. By default, a new one in your data folder."
    ),
]
FailUnderOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FLOOR", description="Exit with 3 under this fused AUC, or as in llm.auc=0.85 or faithfulness=0.9."
    ),
]


def _selection(
    model: ModelOption = None,
    split: SplitOption = None,
    folds: FoldsOption = None,
    subset: SubsetOption = "all",
    limit: LimitOption = None,
    seed: SeedOption = 0,
    data: DataOption = None,
    test: TestOption = None,
    prior: PriorOption = None,
    setting: SettingOption = None,
    about: AboutOption = None,
    threshold: ThresholdOption = 0.5,
    context: ContextOption = None,
    baseline: BaselineOption = None,
    id: IdOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    where: WhereOption = None,
    target: TargetOption = None,
    positive: PositiveOption = None,
    coding: CodingOption = None,
    group: GroupOption = None,
    site: SiteOption = None,
    trust: TrustOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
) -> None:
    """Declares the options that choose the model and the patients."""


class SelectingCommand(TyperCommand):
    """A command that also takes the options that choose the patients. It gets them from `options_given`."""

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__(name, **settings)
        declaration = typer.Typer(add_completion=False)
        declaration.command()(_selection)
        self._selection = typer.main.get_command(declaration).params
        self.params += self._selection

    def invoke(self, ctx: Any) -> Any:
        ctx.obj = {option.name: ctx.params.pop(option.name) for option in self._selection}
        return super().invoke(ctx)


def options_given(command: typer.Context) -> dict[str, Any]:
    """Every option of a `SelectingCommand` but --json, as keywords of `evaluate`."""
    return {name: value for name, value in (command.params | command.obj).items() if name != "as_json"}
