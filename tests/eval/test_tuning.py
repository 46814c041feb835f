"""Patients that prompts were tuned on are never called held out."""

import polars as pl
import pytest

from heartfuse.eval import evaluate
from heartfuse.eval.folds import TablePatients, Workers
from heartfuse.eval.options import held_out_for, read_options
from heartfuse.eval.tuning import TUNED_ON, TUNED_REASON, tuned_notes, tuned_patients, with_tuning
from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.prompts import Templates
from support.evaluating import invented_patients

TABLE = pl.DataFrame(invented_patients(90)).with_row_index("number")
COARSE = ["age", "sex", "chest_pain", "disease"]


def tuned_on(table, templates=None):
    selection, judges = read_options({"test": table, "llm": "a", "base_url": "ollama"})
    return with_tuning(templates or Templates().texts(), judges, held_out_for(selection, judges, Workers()))


def asked_about(table, prompts, **options):
    return evaluate(test=table, prompts=prompts, llm="a", dry_run=True, **options).requests


def test_they_are_left_out_of_any_table_that_holds_them_and_the_run_says_so(endpoint):
    dev = evaluate(test=TABLE, subset="dev", id="number").predictions["number"]
    options = {"prompts": tuned_on(TABLE), "llm": "a", "base_url": endpoint().url, "id": "number"}
    evaluation = evaluate(test=TABLE[:40].reverse(), **options)
    assert set(evaluation.predictions["number"]) == set(map(str, range(40))) - set(dev)
    manifest = evaluation.run.manifest
    assert (manifest.tuned_on, TUNED_ON in manifest.prompts) == (len(dev), False)
    assert [(each.reason, each.count) for each in manifest.exclusions] == [(TUNED_REASON, 40 - evaluation.summary.n)]


def test_the_dev_subset_has_nobody_left():
    with pytest.raises(InputError, match=f"No patient is left.*{TUNED_REASON}"):
        asked_about(TABLE, tuned_on(TABLE), subset="dev")


def test_a_second_search_keeps_the_patients_of_the_first():
    other = pl.DataFrame(invented_patients(60, seed=1))
    prompts = tuned_on(other, tuned_on(TABLE))
    assert (asked_about(TABLE, prompts), asked_about(other, prompts)) == pytest.approx((60, 40), abs=1)


def test_a_stranger_with_the_same_few_findings_is_kept(endpoint):
    own, strangers = (pl.DataFrame(invented_patients(200, seed)).select(COARSE) for seed in (0, 1))
    options = {"prompts": tuned_on(own), "llm": "a", "base_url": endpoint().url, "limit": 2}
    for table, is_tuned in [(own[1:], True), (strangers, False)]:
        exclusions = evaluate(test=table, **options).run.manifest.exclusions
        assert (TUNED_REASON in [each.reason for each in exclusions]) == is_tuned


def test_a_model_with_other_fields_finds_them_in_the_same_table_and_says_when_it_cannot():
    templates = Templates(tuned_on(TABLE))
    dev = evaluate(test=TABLE, subset="dev").predictions["patient"] - 1
    renamed = TABLE.select(years="age", pulse="max_heart_rate", disease="disease")
    for table, tuned, caveats in [(renamed, dev.to_list(), 0), (renamed.reverse(), [], 1)]:
        intake = take_in(read_table(table), target="disease")
        is_tuned, told = tuned_patients(templates, TablePatients(intake.cohort, intake.rows))
        assert (intake.rows[is_tuned].tolist(), len(told)) == (tuned, caveats)


def test_notes_are_recognised_by_their_words():
    _, judges = read_options({})
    templates = Templates(with_tuning({}, judges, ["Pain on\nwalking.", "No pain."]))
    assert tuned_notes(templates, ["Breathless.", "Pain on walking."]).tolist() == [False, True]


def test_a_damaged_record_is_refused():
    prompts = tuned_on(TABLE)
    with pytest.raises(InputError, match="is damaged"):
        asked_about(TABLE, prompts | {TUNED_ON: prompts[TUNED_ON][:200]})
