"""heartfuse reproduce"""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..eval_options import (
    BaseUrlOption,
    CacheOption,
    ConcurrencyOption,
    HeaderOption,
    LlmOption,
    MaxRequestsOption,
    MaxTokensOption,
    ParamOption,
    TemperatureOption,
    TimeoutOption,
)
from ..options import JsonOption, MapOption, PositiveOption, SchedulerOption, SheetOption, TargetOption, WhereOption


def command(
    paper: Annotated[
        Literal["voting-fusion", "hycard-net", "deep-stacking"],
        typer.Argument(
            metavar="PAPER", case_sensitive=False, description="voting-fusion, hycard-net or deep-stacking."
        ),
    ],
    data: Annotated[Path, typer.Option(metavar="FILE", description="One of the paper's tables, or your own.")],
    target: TargetOption = None,
    positive: PositiveOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    where: WhereOption = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", description="Names the person; the sound protocol keeps their first row."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", description="Few seeds, patients and epochs, and no search, unless given below.")
    ] = False,
    seeds: Annotated[
        int | None, typer.Option(ge=1, le=1000, metavar="N", description="Repeats: 10 for voting-fusion, else 3.")
    ] = None,
    patients: Annotated[
        int | None, typer.Option(ge=1, metavar="N", description="Draw at most this many patients for each seed.")
    ] = None,
    search: Annotated[
        bool | None,
        typer.Option(description="Search each learner's settings, starting from the paper's. On by default."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(ge=1, metavar="N", description="Sizes that deep-stacking tries for a network: 8.")
    ] = None,
    epochs: Annotated[
        int | None,
        typer.Option(ge=1, metavar="N", description="For the networks: 50 in deep-stacking, 20 in hycard-net."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", description="Where to write PAPER.html and PAPER.json.")
    ] = None,
    llm: LlmOption = None,
    base_url: BaseUrlOption = None,
    header: HeaderOption = None,
    concurrency: ConcurrencyOption = None,
    max_requests: MaxRequestsOption = None,
    temperature: TemperatureOption = None,
    param: ParamOption = None,
    max_tokens: MaxTokensOption = None,
    timeout: TimeoutOption = 600,
    cache: CacheOption = True,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recompute a paper's table: as published, under its own protocol, and under a sound one."""
    from ...eval import papers
    from ...eval.llm import ChatSettings, language_models, read_params
    from ...models.data import read_table
    from ...models.files import runs_folder
    from ...models.training import using_scheduler
    from ..eval_output import say, show
    from ..terminal import messages, progress_bars

    settings = ChatSettings(
        concurrency=concurrency,
        max_requests=max_requests,
        temperature=temperature,
        params=read_params(param),
        max_tokens=max_tokens,
        timeout=timeout,
        cache=cache,
    )
    models = language_models(llm, base_url, header)
    asked = papers.LanguageModels(models, settings) if models else None
    size = papers.choose_size(
        paper, quick=quick, seeds=seeds, patients=patients, search=search, trials=trials, epochs=epochs
    )
    taken = papers.take_patients(read_table(data, sheet=sheet, map=map, where=where), target, positive, group)
    if out:
        out.mkdir(parents=True, exist_ok=True)  # a wrong path should not waste the run
    with using_scheduler(scheduler), progress_bars() as progress:
        reproduced = papers.reproduce(paper, taken, size, asked, progress)

    summary = reproduced.summary
    if as_json:
        print(summary.model_dump_json(indent=1))
    else:
        say(f"{summary.finding}\n", "bold")
        say(papers.describe_size(summary))
        for table in papers.main_tables(summary):
            show(table)
        caveats = papers.quick_run_caveats(summary)
        for sentence in [*caveats, *summary.causes, *summary.unexplained, *summary.notes]:
            say(sentence)
    folder = out or runs_folder() / f"{datetime.now():%Y-%m-%d-%H%M%S}-reproduce"
    messages.print(f"Report: {papers.save_reproduction(reproduced, folder)}")
