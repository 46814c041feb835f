"""Options that several commands share: the model, the output, and how a table is read."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", description="A bundle to use instead of the embedded model.")
]
PromptsOption = Annotated[
    Path | None, typer.Option("--prompts", metavar="DIR", description="Templates to use instead of the built-in ones.")
]
JsonOption = Annotated[bool, typer.Option("--json", description="Print the result as JSON.")]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", description="A Dask scheduler that runs the folds.")
]
RunOption = Annotated[
    Path | None,
    typer.Option(
        "--run", metavar="RUN", description="A run whose fitted fusion to serve, in the setting that it tested."
    ),
]
SettingOption = Annotated[
    Literal["clinic", "angiography"] | None,
    typer.Option(
        "--setting",
        case_sensitive=False,
        description="Where the patients are seen: in a clinic today (the default), or already chosen for angiography.",
    ),
]
GuidelineOption = Annotated[
    Literal["esc", "aha", "nice"] | None,
    typer.Option(
        "--guideline",
        case_sensitive=False,
        description="Whose pathway the advice follows: esc (the default), aha or nice. The probability is the same.",
    ),
]

TableArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        description="A table: CSV or TSV (zipped or not), Excel, SPSS, Stata, SAS, Parquet, JSON, ARFF or "
        "UCI's; - for stdin.",
    ),
]
CodingOption = Annotated[
    str | None,
    typer.Option(
        "--coding",
        metavar="NAME",
        description="What the table's codes mean: words, uci, uci-from-zero, kaggle, uci-words, code-book, or a "
        "JSON file. A copy of the UCI patients needs none.",
    ),
]
SheetOption = Annotated[
    str | None,
    typer.Option("--sheet", metavar="NAME", description="The workbook's sheet, if several could be the table."),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=EXPRESSION",
        description="Compute a field from the table's columns, in SQL: 'resting_bp=BP', 'diabetes=HbA1c >= 48', or "
        "'smoking=NULL' to leave one out. Repeat it for each field.",
    ),
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="EXPRESSION",
        description="Use only the rows that meet a condition, in SQL: 'age >= 40', or \"seen < '2024-01-01'\". "
        "Repeat it to have each condition counted.",
    ),
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--include", metavar="COLUMN", description="Use only these columns. Repeat it, or list them with commas."
    ),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude", metavar="COLUMN", description="Leave these columns out. Repeat it, or list them with commas."
    ),
]
JudgementsOption = Annotated[
    str | None,
    typer.Option(
        "--judgements",
        metavar="FILE",
        description="A language model's recorded probabilities: a file to join by --id, or a column of the table.",
    ),
]
IdOption = Annotated[
    str | None,
    typer.Option(
        "--id",
        metavar="COLUMN",
        description="The column that names each patient. It comes back with the results, and is never sent.",
    ),
]
TargetOption = Annotated[
    str | None, typer.Option("--target", metavar="COLUMN", description="The column of the outcome.")
]
PositiveOption = Annotated[
    str | None,
    typer.Option(
        "--positive", metavar="VALUE", description="The outcome's value that means yes, or several with commas."
    ),
]
GroupOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", description="Names the person; one person's rows share a fold.")
]
TrustOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", description="Keep a column that looks like a leak or an identifier."),
]
