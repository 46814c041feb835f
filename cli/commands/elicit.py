"""heartfuse elicit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...models.errors import InputError
from ..eval_options import (
    BaseUrlOption,
    CacheOption,
    HeaderOption,
    MaxTokensOption,
    ParamOption,
    TemperatureOption,
    TimeoutOption,
)
from ..options import (
    CodingOption,
    ExcludeOption,
    IncludeOption,
    MapOption,
    PositiveOption,
    PromptsOption,
    SheetOption,
    TableArgument,
    WhereOption,
)
from ..plain_text import printable

if TYPE_CHECKING:
    from ...models.prior import Prior

_LEFT_OUT = {"identifier": "identifies a person", "outcome_or_later": "known only with or after the outcome"}


def command(
    file: TableArgument,
    target: Annotated[
        str, typer.Option("--target", metavar="COLUMN", description="The column of the outcome. Only its name is sent.")
    ],
    llm: Annotated[
        str | None, typer.Option("--llm", metavar="MODEL", description="The language model to ask. No patient is sent.")
    ] = None,
    only_print: Annotated[
        bool, typer.Option("--print", description="Print the question to paste into any chat, and send nothing.")
    ] = False,
    answer: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", description="A chat's saved answer, or a prior, to check and show. Several are averaged."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", description="The prior's new file.")
    ] = None,
    about: Annotated[
        str,
        typer.Option(metavar="TEXT", description="A sentence or two on who the patients are and what the outcome is."),
    ] = "",
    dictionary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", description="A code book, as text, CSV or a workbook. It is sent whole."),
    ] = None,
    repeats: Annotated[
        int, typer.Option(ge=1, le=20, metavar="N", description="Ask this many times, and average.")
    ] = 1,
    positive: PositiveOption = None,
    sheet: SheetOption = None,
    map: MapOption = None,
    coding: CodingOption = None,
    where: WhereOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", description="Describe a column that was taken for an identifier."),
    ] = None,
    prompts: PromptsOption = None,
    base_url: BaseUrlOption = None,
    header: HeaderOption = None,
    temperature: TemperatureOption = None,
    max_tokens: MaxTokensOption = None,
    param: ParamOption = None,
    timeout: TimeoutOption = 600,
    cache: CacheOption = True,
) -> None:
    """Ask a language model for a prior: a risk score written from a table's columns, without seeing a patient.

    It is sent each column's name and kind, its common levels, and three rounded percentiles. Give the prior to train
    as --prior.
    """
    from ...eval.elicitation import elicit, write_question
    from ...eval.llm import ChatSettings, language_models, read_params
    from ...models.data import read_table
    from ...models.prior import average_priors, read_prior, write_prior
    from ...prompts import Templates
    from ..terminal import messages, progress_bars, show_notes

    _check_choices(llm=llm, only_print=only_print, answers=answer, out=out, repeats=repeats)
    table = read_table(file, sheet=sheet, map=map, coding=coding, where=where)
    show_notes(table.notes)
    question = write_question(
        table,
        target,
        positive=positive,
        about=about,
        dictionary=dictionary,
        include=include or (),
        exclude=exclude or (),
        trust=trust or (),
        templates=Templates(prompts),
    )
    if only_print:
        print(printable(question.text))
        messages.print("Paste that into a chat. Save the whole answer in a file, and give that to elicit as --answer.")
        return
    if llm:
        [model] = language_models([llm], base_url, header)
        settings = ChatSettings(
            temperature=temperature, max_tokens=max_tokens, params=read_params(param), timeout=timeout, cache=cache
        )
        with progress_bars() as progress:
            elicited = elicit(question, model, repeats, settings, progress)
        show_notes([*(f"One answer is left out. {failure}" for failure in elicited.failures), str(elicited.usage)])
        prior = elicited.prior
    else:
        prior = average_priors([question.checked(read_prior(path), str(path)) for path in answer or ()])
    if out:
        write_prior(prior, out)
    _show(prior, question.headers)
    if out:
        messages.print(f"Wrote {out}. Read it, edit what you disagree with, and give it to train as --prior.")


def _check_choices(
    *, llm: str | None, only_print: bool, answers: list[Path] | None, out: Path | None, repeats: int
) -> None:
    from ...models.files import check_writable

    if not only_print and bool(llm) == bool(answers):
        raise InputError(
            "Give one of --llm to ask a model, --print for a question to paste into a chat, or --answer with its reply."
        )
    if only_print:
        return
    if repeats > 1 and not llm:
        raise InputError("--repeats needs --llm. To average answers from a chat, give --answer once for each.")
    if llm and not out:
        raise InputError("Name the prior's file, as in -o prior.json.")
    if out and out.exists():
        raise InputError(f"{out} exists, and may hold your edits. Name another file, or delete it first.")
    if out:
        check_writable(out)


def _show(prior: "Prior", headers: list[str]) -> None:
    from rich.table import Table

    from ...models.cells import listed
    from ..terminal import results

    table = Table(box=None, pad_edge=False)
    for heading in ("Column", "Label", "Log-odds at each value", "Reason"):
        table.add_column(heading, overflow="fold")
    for header, said in prior.fields.items():
        label = f"{said.label} ({said.unit})" if said.unit else said.label
        effect = _LEFT_OUT.get(said.role) or said.effect or "no effect"
        if header not in headers:
            effect = "not a column that was asked about"
        table.add_row(*map(printable, (header, label, effect, said.reason)))
    results.print(table)
    lines = [f"On {header!r}, {said.disagreement}." for header, said in prior.fields.items() if said.disagreement]
    if unanswered := [header for header in headers if header not in prior.fields]:
        lines.append(f"It says nothing of {listed(unanswered)}. Check that each is known before the outcome.")
    if prior.prevalence:
        lines.append(f"It puts the probability of {prior.outcome or 'the outcome'} at {prior.prevalence:.0%}.")
    results.print(printable("\n".join([*lines, prior.credit])), soft_wrap=True)
