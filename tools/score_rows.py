"""Scores a table's rows a block at a time, with each row's warnings and error. Files and frames both come here."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from ..models.arrays import Floats, Ints
from ..models.bundle import Bundle
from ..models.data.judgements import Judgements, Said, find_id
from ..models.data.tables import (
    Condition,
    Instructions,
    Table,
    TableSource,
    describe_no_rows,
    encode_rows,
    interpret,
    join_by_row,
    read_blocks,
    repair_copy,
)
from ..models.errors import InputError
from ..models.guidelines import CATEGORIES, TESTS
from ..models.scoring import VERDICTS_OR_NONE
from .caveats import verdict_warnings
from .triage import ranks, triage, triage_judged

_Finished = TypeVar("_Finished")
_THREADS = min(4, os.cpu_count() or 1)
_VERDICTS, _CATEGORIES, _TESTS = (pl.Series(names) for names in (VERDICTS_OR_NONE, CATEGORIES, TESTS))
_SHORT_ROW = "The row has fewer cells than the header, so its last fields are unknown. Check that none is skipped."


class _Block(NamedTuple):
    table: Table
    as_read: pl.DataFrame
    said: Said | None


@dataclass(frozen=True, eq=False)
class ScoredBlock:
    table: Table
    as_read: pl.DataFrame
    """The table's cells before any repair."""
    results: pl.DataFrame
    priorities: Floats
    """What the rows are ranked by; NaN for one that has an error."""
    notes: list[str]
    """What to say of the table as a whole."""
    is_first: bool

    @property
    def first_error(self) -> str | None:
        errors = self.results["error"]
        if not errors.count():
            return None
        row = errors.is_not_null().arg_true()[0]
        return f"{self.table.place(row).capitalize()}: {errors[row]}"


class TableScorer:
    """Reads the first rows at once, since they decide which column is which field."""

    def __init__(
        self,
        bundle: Bundle,
        source: TableSource,
        instructions: Instructions,
        *,
        sheet: str | None = None,
        judgements: "TableSource | None" = None,
        id: str | None = None,
    ) -> None:
        self._bundle = bundle
        self._instructions = instructions.for_fields(bundle.schema)
        self._judgements = None if judgements is None else Judgements(judgements, id)
        self._conditions: list[Condition] = []
        self._blocks = self._prepared(read_blocks(source, sheet, self._instructions.header_test(bundle.schema)))
        self._first = next(self._blocks)
        table = self._first.table
        if id is not None:
            find_id(table, id)
        if 0 < len(table.errors) < len(table):  # their cells may be shifted, so they say nothing of the columns
            table = table.take(np.flatnonzero(~np.isin(table.lines, list(table.errors))))
        self.interpretation = interpret(table, bundle.schema)

    def run(self, finish: Callable[[ScoredBlock], _Finished], most_ranked: float) -> Generator[_Finished]:
        """What `finish` makes of each scored block, in order. Ranks wait for every row, so they have a limit."""
        with closing(self._blocks):
            held = [self._first]
            while sum(len(block.table) for block in held) <= most_ranked:
                if (block := next(self._blocks, None)) is None:
                    scored = [self._score(self._first)] if len(held) == 1 else list(_on_threads(self._score, held))
                    yield from map(finish, _ranked(scored))
                    return
                held.append(block)
            yield from _on_threads(lambda block: finish(self._score(block)), chain(held, self._blocks))

    def closing_notes(self) -> list[str]:
        """What is known only once every row is read."""
        setting = [f"The setting is {self._bundle.setting}."] if self._bundle.setting else []
        return [*map(str, self._conditions), *(self._judgements.notes() if self._judgements else []), *setting]

    def _prepared(self, tables: Generator[Table]) -> Generator[_Block]:
        """The blocks that have a row which meets the conditions. There is at least one."""
        schema = self._bundle.schema
        emptied: Table | None = None
        has_rows = False
        with closing(tables):
            for block in tables:
                table = self._instructions.apply(block, schema)
                self._conditions = [*map(Condition.joined, self._conditions, table.conditions)] or [*table.conditions]
                if not len(table):
                    emptied = table
                    continue
                has_rows = True
                said = self._judgements.of(table) if self._judgements else None
                yield _Block(repair_copy(table, schema), table.cells, said)
        if emptied is not None and not has_rows:
            raise InputError(describe_no_rows(emptied.name, self._conditions, emptied.notes))

    def _score(self, block: _Block) -> ScoredBlock:
        table, as_read, said = block
        encoded = encode_rows(table, self.interpretation)
        errors = encoded.errors
        if table.errors:
            rows = np.flatnonzero(np.isin(table.lines, list(table.errors)))
            errors.scatter(rows, pl.Series([table.errors[line] for line in table.lines[rows]]))
        accepted = np.flatnonzero(errors.is_null().to_numpy()) if errors.count() else np.arange(len(table))
        warnings = list(table.warnings)
        if table.too_short:
            warnings.insert(0, (_SHORT_ROW, np.isin(table.lines, table.too_short)))
        notes = [*table.notes, *self.interpretation.notes, *encoded.notes]
        types = result_types(self._bundle, has_judgements=said is not None)
        priorities = np.full(len(table), np.nan)
        if not len(accepted):
            results = pl.DataFrame(schema=types)
        else:
            rows = encoded.rows if len(accepted) == len(table) else encoded.rows.T[:, accepted].T
            said = said and said.take(accepted)
            warned = [(text, np.flatnonzero(is_so[accepted])) for text, is_so in warnings]
            scores, priorities[accepted], verdict_notes = _scores(self._bundle, rows, said, warned)
            results = pl.DataFrame([scores[name].alias(name) for name in types])
            notes += verdict_notes
        if len(accepted) < len(table):  # a row that has an error has nothing else
            positions = np.full(len(table), len(accepted))
            positions[accepted] = np.arange(len(accepted))
            results = results.vstack(results.clear(1))[positions].with_columns(error=errors)
        return ScoredBlock(table, as_read, results, priorities, notes, is_first=block is self._first)


def result_types(bundle: Bundle, *, has_judgements: bool) -> dict[str, type[pl.DataType]]:
    """The columns of results, in order."""
    types: dict[str, type[pl.DataType]] = {"probability": pl.Float64}
    types |= {"verdict": pl.String, "warnings": pl.String, "error": pl.String}
    if bundle.guideline:
        types |= {"category": pl.String, "ensemble_probability": pl.Float64, "next_test": pl.String}
    types["rank"] = pl.Int64
    if has_judgements:
        types |= {"served_probability": pl.Float64, "llm_probability": pl.Float64, "disagree": pl.Boolean}
    return types


def _scores(
    bundle: Bundle, rows: Floats, said: Said | None, table_warnings: Iterable[tuple[str, Ints]]
) -> tuple[dict[str, pl.Series], Floats, list[str]]:
    """The results by column, each row's priority, and what to say of the verdicts."""
    scores: dict[str, pl.Series] = {}
    if said is None:
        assessed = triage(bundle, rows)
    else:
        final = said.probabilities
        pooled = final if said.from_fields is None else np.where(np.isnan(said.from_fields), final, said.from_fields)
        assessed, disagrees = triage_judged(bundle, rows, final, pooled)
        scores["served_probability"] = pl.Series(assessed.served)
        scores["llm_probability"] = pl.Series(final, nan_to_null=True)
        scores["disagree"] = pl.Series(disagrees).set(pl.Series(np.isnan(final)), None)
    warnings = [(each.rows, pl.Series(each.texts)[each.text_of_row]) for each in assessed.row_warnings()]
    warnings += [(warned, pl.repeat(text, len(warned), eager=True)) for text, warned in table_warnings]
    scores["probability"] = pl.Series(assessed.probabilities)
    scores["verdict"] = _VERDICTS[assessed.verdicts]
    scores["error"] = join_by_row([], len(rows))
    scores["rank"] = scores["error"].cast(pl.Int64)
    scores["warnings"] = join_by_row(warnings, len(rows))
    if assessed.categories is not None and (next_tests := assessed.next_tests) is not None:
        scores["category"] = _CATEGORIES[assessed.categories]
        scores["ensemble_probability"] = pl.Series(assessed.ensemble_probabilities)
        scores["next_test"] = _TESTS[next_tests]
    notes: list[str] = []
    for position in np.flatnonzero(np.bincount(assessed.verdicts)).tolist():
        notes += verdict_warnings(bundle, VERDICTS_OR_NONE[position], is_fused=said is not None)
    return scores, assessed.priorities, notes


def _ranked(blocks: list[ScoredBlock]) -> Iterator[ScoredBlock]:
    priorities = np.concatenate([block.priorities for block in blocks])
    ranked = pl.Series("rank", ranks(priorities)).scatter(np.flatnonzero(np.isnan(priorities)), None)  # NaN sorts last
    start = 0
    for block in blocks:
        block.results.replace_column(block.results.get_column_index("rank"), ranked.slice(start, len(block.table)))
        start += len(block.table)
        yield block


def names_made_free(headers: Iterable[object], results: list[str]) -> dict[str, str]:
    """The user's columns give way to the results' names, so that an old score is never taken for the new one."""
    taken = set(headers)
    renamed = {name: name for name in results if name in taken}
    for name in renamed:
        while renamed[name] in taken:
            renamed[name] += "_input"
    return renamed


def _on_threads(work: Callable[[_Block], _Finished], blocks: Iterable[_Block]) -> Iterator[_Finished]:
    """Executor.map would read every block first, and so hold the whole table."""
    with ThreadPoolExecutor(_THREADS) as pool:
        running = deque[Future[_Finished]]()
        for block in blocks:
            running.append(pool.submit(work, block))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
