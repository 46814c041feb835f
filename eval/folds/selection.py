"""The options that choose the model and the patients of an evaluation."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field

from ...models.bundle import Bundle, load_bundle
from ...models.errors import InputError
from ...models.record import Record
from ...models.schema import Schema

if TYPE_CHECKING:
    from ...models.data import Table, TableSource

Split = Literal["k-fold", "hospital", "hold-out"]
Subset = Literal["all", "dev", "final"]

_ABOUT_A_TABLE = (
    *("sheet", "map", "coding", "where", "target", "positive", "group", "site", "trust", "include", "exclude"),
    *("context", "baseline", "id", "judgements", "prior"),
)


def _as_path(source: object) -> object:
    return Path(source) if isinstance(source, str) else source


PathOrObject = Annotated[Any, BeforeValidator(_as_path)]
"""A path, or from Python the thing itself: a bundle, a prior or a data frame."""


class Selection(Record):
    """Each field is the keyword of `evaluate` that has its name, and is described there."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: PathOrObject = None
    prior: PathOrObject = None
    data: PathOrObject = None
    test: PathOrObject = None
    split: Split | None = None
    folds: Annotated[int, Field(ge=2, le=50)] | None = None
    subset: Subset = "all"
    limit: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    setting: str | None = None
    """As the user gave it. The run's manifest has the one that was used."""
    about: Annotated[str, Field(max_length=2000)] | None = None
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    context: tuple[str, ...] = ()
    notes: str | None = None
    """If it is given, it is also the whole of `context`, and so is read and checked like any other."""
    baseline: tuple[str, ...] = ()
    id: str | None = None
    judgements: PathOrObject = None
    sheet: str | None = None
    map: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    target: str | None = None
    positive: str | None = None
    coding: str | None = None
    group: str | None = None
    site: str | None = None
    trust: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def has_table(self) -> bool:
        return self.data is not None or self.test is not None

    @property
    def infers_fields(self) -> bool:
        """Whether the table's own columns are the fields, as in `train`, and not those of a model."""
        return self.prior is not None and self.model is None

    def names_the_id(self, condition: str) -> bool:
        """Such a condition may quote an id, and so must be in no report."""
        return self.id is not None and self.id.lower() in condition.lower()

    def stored(self) -> Self:
        """With a name in the place of each bundle, prior or data frame, and with no id."""
        sources = ("model", "prior", "data", "test", "judgements")
        in_memory = [name for name in sources if not isinstance(getattr(self, name), Path | None)]
        where = tuple("(a condition on the id)" if self.names_the_id(each) else each for each in self.where)
        return self.model_copy(update={"where": where, **dict.fromkeys(in_memory, Path("(in memory)"))})

    def read(self, source: "TableSource", schema: Schema | None) -> "Table":
        """A table, mapped and narrowed by these options."""
        from ...models.data import read_table  # a cached evaluation of the model's own patients does without
        from ...models.data.judgements import with_index

        source = with_index(source, self.id)
        return read_table(source, sheet=self.sheet, map=self.map, coding=self.coding, where=self.where, schema=schema)

    def check(self) -> None:
        """Refuses options that do not go together."""
        if not isinstance(self.model, Bundle | Path | None):
            raise InputError("`model=` must be a bundle, or the path of one. For an estimator, give its bundle.")
        if self.test is not None and (self.split or self.folds):
            raise InputError("`test=` holds out the whole table, so it takes no `split=` or `folds=`.")
        if self.test is not None and self.prior is not None:
            raise InputError("`test=` takes the model as it is. Train one with `prior=`, and give that as `model=`.")
        if self.folds and self.split not in (None, "k-fold"):
            raise InputError('`folds=` is for `split="k-fold"`. Leave one of them out.')
        for name in _ABOUT_A_TABLE:
            value = getattr(self, name)
            is_given = bool(value) if isinstance(value, tuple) else value is not None
            if is_given and not self.has_table:
                raise InputError(f"`{name}=` is about a table's columns. Give the table as `data=` or `test=`.")


def open_model(selection: Selection) -> Bundle:
    return selection.model if isinstance(selection.model, Bundle) else load_bundle(selection.model)
