"""heartfuse train"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..options import (
    CodingOption,
    ExcludeOption,
    GroupOption,
    IncludeOption,
    JsonOption,
    MapOption,
    PositiveOption,
    SchedulerOption,
    SheetOption,
    TableArgument,
    TargetOption,
    TrustOption,
    WhereOption,
)


def command(
    file: TableArgument,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", description="The bundle's folder.")],
    target: TargetOption = None,
    positive: PositiveOption = None,
    coding: CodingOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    where: WhereOption = None,
    prior: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", description="A prior from `heartfuse elicit`, so that far fewer patients are enough."
        ),
    ] = None,
    schema: Annotated[
        Path | None, typer.Option(metavar="FILE", description="A schema to use instead of inferring one.")
    ] = None,
    group: GroupOption = None,
    site: Annotated[
        str | None, typer.Option(metavar="COLUMN", description="Names the hospital, to test by leaving one out.")
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    trust: TrustOption = None,
    ensemble: Annotated[
        str,
        typer.Option(
            metavar="NAME", description="monotone, voting-fusion, hycard-net, deep-stacking, or learners with commas."
        ),
    ] = "monotone",
    examples: Annotated[
        bool, typer.Option(description="Keep the patients' rows in the bundle, as similar cases.")
    ] = True,
    seed: Annotated[int, typer.Option(ge=0, le=2**31 - 1, description="Seeds the folds and the learners.")] = 0,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit a table with a yes/no outcome, and make a bundle from it."""
    from ...models.bundle import SCHEMA_FILE, check_replaceable, save_bundle
    from ...models.data import read_table, take_in
    from ...models.prior import read_prior
    from ...models.schema import Schema
    from ...models.training import find_recipe, train_bundle, using_scheduler
    from ...tools import describe_model
    from ..plain_text import printable
    from ..terminal import messages, progress_bars, show_notes
    from ..train_output import show_training

    recipe = find_recipe(ensemble)
    check_replaceable(out, schema)
    given = Schema.read(schema) if schema else None
    intake = take_in(
        read_table(file, sheet=sheet, map=map, coding=coding, where=where, schema=given),
        given,
        target=target,
        positive=positive,
        group=group,
        site=site,
        include=include or (),
        exclude=exclude or (),
        trust=trust or (),
        prior=read_prior(prior) if prior else None,
    )
    show_notes(intake.notes)
    cohort = intake.own_cohort
    recipe = replace(recipe, prior=intake.prior)
    del intake  # a large table's text takes more memory than its cohort
    with using_scheduler(scheduler), progress_bars() as progress:
        bundle = train_bundle(cohort, recipe, seed, keep_patients=examples, cache=_fold_cache(), progress=progress)
    save_bundle(bundle, out, schema)

    if as_json:
        print(describe_model(bundle).model_dump_json(indent=1))
    else:
        show_training(bundle)
    for limit in bundle.card.limits:
        messages.print(printable(limit))
    messages.print(
        f"Wrote {out}. To set units, limits and directions, edit {out / SCHEMA_FILE} and pass it as --schema."
    )
    if examples:
        messages.print(
            "The bundle holds the patients' rows as examples: guard it like the table, or use --no-examples."
        )


def _fold_cache() -> Path | None:
    """Where `eval --model` will find the folds. Training does without it if it cannot be made."""
    from ...models.files import cache_folder

    try:
        return cache_folder("folds")
    except OSError:
        return None
