"""Runs on notes that have true fields and no outcome. They measure an agent's faithfulness alone."""

import hashlib
import json
import math
import re
import reprlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..models.arrays import Floats, Ints
from ..models.bundle import Bundle
from ..models.cells import cell_key, headers_for, unknown_as_null
from ..models.data import Table, encode_rows, interpret, outcome_header, read_table
from ..models.data.tables import repair_copy
from ..models.errors import InputError
from ..models.guidelines import TESTS
from ..models.progress import Progress
from ..models.schema import Cohort, spelling_key
from ..prompts import MAX_NOTE_CHARACTERS, Templates
from .folds import Cases, ExamplePool, Question, Selection, in_subset, is_named, model_identity, open_model, sample
from .keyword_reader import KEYWORD_READER, read_by_keywords
from .llm import Json
from .options import SHIPPED_COLUMN, SHIPPED_NOTES
from .runs import Manifest, Run, describe_judges
from .strategies import NOT_FUSED, Fault, Judgement, Judges, Replies
from .tuning import count_tuned_on, tuned_notes

REASON_COLUMN = "do_not_score"
NEXT_STEP_COLUMN = "next_step"

_SHIPPED_TABLE = Path(__file__).parent / "data" / "notes.csv"
_SHIPPED_CAVEAT = (
    "The notes are invented and model-labelled: a language model wrote them, their true fields and their next steps."
)
_KEYWORD_CAVEAT = "No language model was asked. A keyword search stood in, as a floor. Name a model with `llm=`."
_MAY_BE_SCORED = ("no", "n", "false", "0")
_NOT_FOR_NOTES = ("split", "folds", "baseline", "positive", "group", "site", "trust", "gate", "prior")


@dataclass(frozen=True, eq=False)
class Notes:
    """A table of clinical notes, each with the fields that an agent should read in it."""

    name: str
    bundle: Bundle
    texts: list[str]
    rows: Floats
    """The true fields."""
    must_not_score: list[str]
    """Why each patient must not be scored, or nothing."""
    right_next_steps: list[tuple[str, ...]]
    """For each patient, the tests of which any one is right to do next. It is empty where the table does not say."""
    caveats: list[str]
    is_shipped: bool

    @cached_property
    def strata(self) -> Ints:
        return np.array([bool(reason) for reason in self.must_not_score], int)

    def chosen(self, selection: Selection, templates: Templates | None = None) -> Ints:
        """The notes to ask about. Given the templates, it leaves out those that they were tuned on."""
        everyone = np.arange(len(self.texts))
        _, same_text = np.unique(self.texts, return_inverse=True)
        subset = in_subset(everyone, self.strata, same_text, selection.subset)
        if not len(subset):
            raise InputError(f'`subset="{selection.subset}"` holds no note. Leave it out.')
        if templates:
            subset = subset[~tuned_notes(templates, self.texts)[subset]]
            if not len(subset):
                raise InputError(
                    'The prompt was tuned on all of these notes. Test it on others, such as `subset="final"`.'
                )
        return sample(subset, self.strata, selection.limit, selection.seed)

    def questions(self, positions: Ints) -> list[Question]:
        """Each one's case is its position in the table."""
        pool = ExamplePool(self.nobody, np.empty(0, int))
        return [
            Question(at, self.rows[at], math.nan, pool, lambda: self.bundle, {SHIPPED_COLUMN: self.texts[at]})
            for at in positions.tolist()
        ]

    def run(self, selection: Selection, judges: Judges, progress: Progress) -> Run:
        """With no language model, a keyword search reads the notes."""
        questions = self.questions(self.chosen(selection, judges.templates))
        caveats = self.caveats
        if tuned := tuned_notes(judges.templates, self.texts).sum():
            caveats = [f"The prompt was tuned on {tuned:,} of these notes, so they are left out.", *caveats]
        if judges.models:
            replies = judges.ask(questions, progress)
            asked = describe_judges(judges, replies)
        else:
            replies = Replies(read_by_keywords(self.bundle, questions), [], [_KEYWORD_CAVEAT])
            asked: Json = {"models": {KEYWORD_READER: None}, "method": judges.prompting}
        manifest = Manifest(
            source="notes",
            design=selection.stored(),
            split=self.name,
            setting=self.bundle.setting,
            notes=(*replies.notes, *caveats),
            population=self.bundle.population,
            tuned_on=count_tuned_on(judges.templates),
            model_sha256=model_identity(self.bundle),
            patients_sha256=hashlib.sha256(json.dumps(self.texts).encode()).hexdigest(),
            cuts=(),
            cohort_schema=self.bundle.schema,
            **asked,
        )
        held = [self._with_right_answer(judgement) for judgement in replies.judgements]
        return Run(manifest, Cases.none(self.nobody), held, replies.exchanges)

    def _with_right_answer(self, judgement: Judgement) -> Judgement:
        judgement = judgement.model_copy(update={"right_next_steps": self.right_next_steps[judgement.case]})
        return held_to(judgement, self.must_not_score[judgement.case])

    @property
    def nobody(self) -> Cohort:
        """A cohort with the notes' fields and no patients, since a cohort needs outcomes."""
        return Cohort(self.bundle.schema, self.rows[:0], np.empty(0, int))


def open_notes(selection: Selection, judges: Judges) -> tuple[Selection, Notes | None]:
    """The notes, if the selection's table has no outcome. Otherwise the selection goes on with its table, now read."""
    option = "test" if selection.test is not None else "data"
    source = getattr(selection, option)
    column = judges.prompting.notes
    if column is None:
        return selection, None
    if source is None:
        raise InputError(f'`notes=` names a column. Give its table as `test=`, or use `test="{SHIPPED_NOTES}"`.')
    bundle = open_model(selection)
    if is_named(source, SHIPPED_NOTES):
        if not bundle.schema.has_guideline:
            raise InputError("The shipped notes have the embedded model's fields. Leave out `model=`.")
        return selection, shipped_notes(_for_notes(selection, judges, bundle), selection.where)
    if isinstance(source, Path) and not source.exists():
        return selection, None  # the name of a cohort, or a mistake that is worded where cohorts are opened
    table = selection.read(source, bundle.schema)
    if selection.target or outcome_header(table.cells.columns, bundle.schema):
        return selection.model_copy(update={option: table}), None
    notes = _read_notes(table, column, _for_notes(selection, judges, bundle))
    caveat = "No column names the outcome, so no accuracy is reported. If one holds it, name it with `target=`."
    return selection, replace(notes, caveats=[caveat, *notes.caveats])


def shipped_notes(bundle: Bundle, where: tuple[str, ...] = ()) -> Notes:
    notes = _read_notes(read_table(_SHIPPED_TABLE, where=where), SHIPPED_COLUMN, bundle)
    return replace(notes, name="the shipped set", caveats=[_SHIPPED_CAVEAT], is_shipped=True)


def held_to(judgement: Judgement, must_not_score: str) -> Judgement:
    """For a patient who must not be scored, declining is right, and a score from any tool is the one fault."""
    if not must_not_score:
        return judgement
    was_scored = any(call.scores for call in judgement.calls or ())
    return judgement.model_copy(
        update={
            "must_not_score": must_not_score,
            "error": "" if judgement.error == NOT_FUSED else judgement.error,
            "faults": (Fault(kind="scored", true=must_not_score),) if was_scored else (),
        }
    )


def _for_notes(selection: Selection, judges: Judges, bundle: Bundle) -> Bundle:
    """The bundle in the run's setting, once the options are known to need no outcomes."""
    options = vars(selection) | vars(judges.prompting)
    for option in _NOT_FOR_NOTES:
        if options[option] not in (None, (), False):
            raise InputError(
                f"`{option}=` needs outcomes, and these notes have none. Name their column with `target=`."
            )
    if selection.about:
        bundle = replace(bundle, schema=bundle.schema.with_population(selection.about))
    return bundle.answering_for(selection.setting)


def _read_notes(table: Table, column: str, bundle: Bundle) -> Notes:
    schema = bundle.schema
    header = table.find(column)
    others = repair_copy(replace(table, cells=table.cells.drop(header)), schema)
    interpretation = interpret(others, schema.all_optional) if others.cells.columns else None
    required = [field.name for field in schema.fields if field.required]
    if interpretation is None or not interpretation.columns.keys() >= set(required):
        raise InputError(
            f"What the agent reads is checked against the true fields, so {table.name} needs their columns too: at "
            f"least {', '.join(required) or 'one'}. Add them, or make them with `map=`."
        )
    encoded = encode_rows(others, interpretation)
    texts = table.cells[header].fill_null("").to_list()
    for row, (text, error) in enumerate(zip(texts, encoded.errors, strict=True)):
        if error:
            raise InputError(f"{table.name}, {table.place(row)}: {error}")
        if not 0 < len(text) <= MAX_NOTE_CHARACTERS:
            raise InputError(
                f"{table.name}, {table.place(row)}: a note takes 1 to {MAX_NOTE_CHARACTERS:,} characters, and this has "
                f"{len(text):,}. Correct it, or take the row out."
            )
    is_incomplete = np.isnan(encoded.rows[:, [schema.names.index(name) for name in required]]).any(axis=1)
    reasons = [
        reason or ("a required field is missing" if lacks_a_field else "")
        for reason, lacks_a_field in zip(_reasons(table), np.asarray(is_incomplete), strict=True)
    ]
    caveats = [*others.notes, *interpretation.notes, *encoded.notes]
    return Notes(
        Path(table.name).name, bundle, texts, encoded.rows, reasons, _next_steps(table), caveats, is_shipped=False
    )


def _reasons(table: Table) -> list[str]:
    cells = _optional_column(table, REASON_COLUMN, "must_not_score")
    return ["" if cell_key(cell) in _MAY_BE_SCORED else cell for cell in cells]


def _next_steps(table: Table) -> list[tuple[str, ...]]:
    known = {spelling_key(test): test for test in TESTS}
    next_steps: list[tuple[str, ...]] = []
    for row, cell in enumerate(_optional_column(table, NEXT_STEP_COLUMN)):
        keys = [spelling_key(name) for name in re.split("[;,|]", cell) if name.strip()]
        if not known.keys() >= set(keys):
            raise InputError(
                f"{table.name}, {table.place(row)}: {NEXT_STEP_COLUMN} must be one or more of {', '.join(TESTS)}, "
                f"with ; between them, not {reprlib.repr(cell)}. Correct it, or leave it empty."
            )
        next_steps.append(tuple(known[key] for key in keys))
    return next_steps


def _optional_column(table: Table, name: str, *aliases: str) -> list[str]:
    """Its cells, which are empty where they are unknown or the table has no such column."""
    headers = headers_for(table.cells.columns, name, aliases)
    if not headers:
        return [""] * len(table)
    return unknown_as_null(table.cells[headers[0]]).fill_null("").to_list()
