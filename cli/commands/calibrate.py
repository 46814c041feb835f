"""heartfuse calibrate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...models.errors import InputError
from ..options import (
    CodingOption,
    ExcludeOption,
    GroupOption,
    IncludeOption,
    JsonOption,
    MapOption,
    ModelOption,
    PositiveOption,
    SettingOption,
    SheetOption,
    TableArgument,
    TargetOption,
    TrustOption,
    WhereOption,
)

if TYPE_CHECKING:
    from ...models.bundle import Bundle


def command(
    file: TableArgument,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", description="The new bundle's folder.")],
    model: ModelOption = None,
    setting: SettingOption = None,
    target: TargetOption = None,
    positive: PositiveOption = None,
    coding: CodingOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    where: WhereOption = None,
    group: GroupOption = None,
    trust: TrustOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    examples: Annotated[
        bool, typer.Option(description="Keep the patients' rows in the bundle, as similar cases.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Update the model for one site, from a table of its patients and their outcomes.

    It fits an intercept, and a slope only where the data call for one, and gives held-out figures before and after.
    """
    from ...models.bundle import better_setting, calibrate, check_replaceable, load_bundle, save_bundle
    from ...models.data import read_table, take_in
    from ...models.data.new_patients import check_new_to_training, training_patients
    from ..terminal import messages, show_notes

    if model is not None and out.resolve() == model.resolve():
        raise InputError(f"{out} is the model to update, which is never replaced. Name a new folder.")
    check_replaceable(out)
    bundle = load_bundle(model).answering_for(setting)
    table = read_table(file, sheet=sheet, map=map, coding=coding, where=where, schema=bundle.schema)
    intake = take_in(
        table,
        bundle.schema,
        target=target,
        positive=positive,
        group=group,
        trust=trust or (),
        include=include or (),
        exclude=exclude or (),
        purpose="test",
    )
    show_notes(intake.notes)
    advice = "so an update that is fitted to them would be too confident. Give patients that it has not seen."
    show_notes(check_new_to_training(intake, bundle, training_patients(bundle), advice))
    updated = calibrate(bundle, intake.cohort, keep_patients=examples)
    save_bundle(updated, out)

    expected_before = float(bundle.predict(intake.cohort.rows).mean())
    if as_json:
        _print_json(updated, expected_before)
    else:
        _print_figures(updated, expected_before)
    if other := better_setting(bundle, intake.cohort):
        seen = "had already been chosen for invasive angiography" if other == "angiography" else "were seen in a clinic"
        messages.print(
            f"Before any update, the {other} setting fits these patients better. The advice follows the setting, so "
            f"use --setting {other} only if they {seen}."
        )
    messages.print(f"Wrote {out}. Pass it to any command as --model.")
    if examples:
        messages.print("The bundle holds the patients' rows as examples: guard it like the table.")


def _print_json(updated: "Bundle", expected_before: float) -> None:
    assert updated.site
    after, before = updated.card.held_out
    result = {
        "setting": updated.setting,
        **updated.site.model_dump(exclude={"data_sha256"}),
        "expected_before": round(expected_before, 4),
        "before": before.model_dump(),
        "after": after.model_dump(),
        "cuts": updated.cuts.model_dump(),
        "verdicts": updated.card.verdicts[0].model_dump(),
    }
    print(json.dumps(result, indent=1))


def _print_figures(updated: "Bundle", expected_before: float) -> None:
    from rich.table import Table

    from ..terminal import results

    site = updated.site
    assert site
    after, before = updated.card.held_out
    start = f" in the {updated.setting} setting" if updated.setting else ""
    results.print(
        f"Of {site.patients:,} patients, {site.prevalence:.0%} have the outcome; the model{start} predicted "
        f"{expected_before:.0%}."
    )
    if site.slope == 1:
        results.print(f"The update adds {site.intercept:+.2f} to the log-odds. The data do not call for a slope.")
    else:
        results.print(f"The update multiplies the log-odds by {site.slope:.2f} and adds {site.intercept:+.2f}.")
    table = Table("", "Brier (95% CI)", "AUC", "Intercept", "Slope", box=None)
    for name, figures in (("Before", before), ("After, held out", after)):
        low, high = figures.brier_interval or (figures.brier, figures.brier)
        line = [figures.calibration_intercept, figures.calibration_slope]
        table.add_row(
            name,
            f"{figures.brier:.4f} ({low:.4f} to {high:.4f})",
            f"{figures.auc:.4f}",
            *("undefined" if value is None else f"{value:z.2f}" for value in line),
        )
    results.print(table)
    cuts = updated.cuts
    likely = f"likely is above {cuts.likely_above:.1%}" if cuts.likely_above < 1 else "no call of likely is 90% right"
    results.print(
        f"Here, unlikely is below {cuts.unlikely_below:.1%}, and {likely}. These cuts hold for this model's own "
        "probability, so a fused one gets no verdict."
    )
