"""The types of the keywords of `evaluate`, for editors and type checkers. Its docstring describes them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from ..models.bundle import Bundle
from ..models.prior import Prior
from ..models.progress import Progress
from .folds import Split, Subset
from .strategies import Strategy

if TYPE_CHECKING:
    from ..models.data import TableSource

Names = str | Sequence[str]
"""One name, or several."""


class Keywords(TypedDict, total=False):
    """Each default stands once, in the record that takes the keyword: `Selection`, `Prompting` or `ChatSettings`."""

    model: Bundle | str | Path | None
    prior: Prior | str | Path | None
    data: "TableSource | None"
    test: "TableSource | None"
    split: Split | None
    folds: int | None
    subset: Subset
    limit: int | None
    seed: int
    setting: str | None
    about: str | None
    threshold: float
    context: Names
    baseline: Names
    judgements: "TableSource | None"
    id: str | None
    sheet: str | None
    map: Mapping[str, str] | Names
    where: Names
    target: str | None
    positive: str | int | None
    coding: str | Path | None
    group: str | None
    site: str | None
    trust: Names
    include: Names
    exclude: Names
    llm: Names
    base_url: Names
    header: Mapping[str, str] | Names
    strategy: str | Strategy | None
    notes: str | None
    shots: int
    examples: str
    gate: bool
    repeats: int
    memorisation: bool
    prompts: str | Path | Mapping[str, str] | None
    concurrency: int | None
    max_requests: int | None
    temperature: float | None
    max_tokens: int | None
    param: Mapping[str, object] | Names
    timeout: float
    price: str | tuple[float, float] | None
    cache: bool
    learning_curve: bool
    dry_run: bool
    scheduler: str | None
    label: str | None
    out: str | Path | None
    fail_under: Names | float
    progress: Progress
