"""Changing the outcomes of test patients changes none of their prompts and none of their predictions."""

import json
from dataclasses import replace

import numpy as np
import pytest

from heartfuse.eval.analysis import fusion_fit
from heartfuse.eval.folds import Selection, Workers, cases, hold_out_patients
from heartfuse.models.bundle import load_bundle, save_bundle
from support.endpoint import calls, fields_in, rule_of_thumb, says
from support.evaluating import as_json, invented_patients, read_csv, write_csv

FIRST_FOLD = 21


@pytest.fixture(autouse=True)
def _fixed_folds_for_weights(monkeypatch):
    """Stratified folds would move with the outcomes, and a weight that stays 0 would show no leak."""
    monkeypatch.setattr(fusion_fit, "_EVIDENCE", -9)
    monkeypatch.setattr(cases, "site_folds", lambda patients: (np.arange(len(patients)) >= FIRST_FOLD).astype(int))


def swayed_by_all_it_sees(request):
    """Its answer moves with any example's outcome, and with anything that a tool says."""
    seen = json.dumps(request["messages"])
    shift = (seen.count("disease): yes") + sum(seen.encode()) % 7 + (request["model"] == "b") * 30) / 60
    probability = round(rule_of_thumb(request) * (1 - shift) + shift / 2, 4)
    if "tools" not in request:
        return says(probability)
    if len(request["messages"]) == 2:
        return calls("find_similar_cases", fields_in(request))
    return calls("fuse_judgement", fields_in(request) | {"llm_probability": probability})


def seen_and_predicted(folder, fold, ignored):
    rows = read_csv(folder / "predictions.csv")
    numbers = [case for case, row in enumerate(rows) if row["fold"] == str(fold + 1)]
    exchanges = map(json.loads, (folder / "exchanges.jsonl").read_text().splitlines())
    requests = [exchange["request"] for exchange in exchanges if exchange["case"] in numbers]
    return (
        requests,
        [rows[case] | dict.fromkeys(["outcome", *ignored]) for case in numbers],
        [rows[case]["outcome"] for case in numbers],
    )


def assert_nothing_but_the_outcomes_changed(tmp_path, fold=0, ignored=()):
    before, after = (seen_and_predicted(tmp_path / name, fold, ignored) for name in ("before", "after"))
    assert len(before[0]) >= len(before[1]) > 20
    assert before[:2] == after[:2]
    assert all(one != other for one, other in zip(before[2], after[2], strict=True))


def strategy_options(strategy):
    return (
        "--strategy",
        strategy,
        "--llm",
        "a",
        *(["--llm", "b"] if strategy in ("panel", "paper-fusion", "meta") else []),
    )


@pytest.mark.parametrize("strategy", ["zero-shot", "few-shot", "panel", "paper-fusion", "meta", "agent"])
@pytest.mark.parametrize("split", ["k-fold", "hold-out"])
def test_in_a_split(endpoint, small_model, tmp_path, monkeypatch, strategy, split):
    from heartfuse.models.training import Splitter

    bundle, count = load_bundle(small_model), 3 if split == "k-fold" else None
    if count:  # as few as leave over 20 in a fold
        bundle = replace(bundle, cases=bundle.cases.take(np.linspace(0, len(bundle.cases) - 1, 66).astype(int)))
    save_bundle(bundle, tmp_path / "original")
    folds = Splitter(split, count).folds(bundle.cases, 0)
    monkeypatch.setattr(Splitter, "folds", staticmethod(lambda *_: folds))  # they too would move with the outcomes
    outcomes = bundle.cases.outcomes.copy()
    outcomes[folds[0].test if split == "k-fold" else np.sort(folds[0].test)[:FIRST_FOLD]] ^= 1
    save_bundle(replace(bundle, cases=replace(bundle.cases, outcomes=outcomes)), tmp_path / "flipped")

    options = "eval", "--split", split, *(["--folds", count] if count else []), *strategy_options(strategy)
    server = endpoint(swayed_by_all_it_sees)
    for name, model in [("before", tmp_path / "original"), ("after", tmp_path / "flipped")]:
        summary = as_json(*options, "--shots", 2, "--base-url", server.url, "--model", model, "-o", tmp_path / name)
        if (strategy, split) == ("zero-shot", "k-fold"):
            assert summary["weight"]["by_fold"][0] > 0  # or the fitted system would prove nothing
    # The manual's one indirect path: in the other folds an agent's tools learnt from this one, and move its weight.
    ignored = ["fitted"] if (strategy, split) == ("agent", "k-fold") else []
    assert_nothing_but_the_outcomes_changed(tmp_path, ignored=ignored)


@pytest.mark.parametrize("strategy", ["paper-fusion", "agent"])
def test_in_an_outside_test(endpoint, small_model, tmp_path, strategy):
    patients = invented_patients(40)
    flipped = [row | {"disease": 1 - row["disease"]} for row in patients[:FIRST_FOLD]] + patients[FIRST_FOLD:]
    server = endpoint(swayed_by_all_it_sees)
    for name, rows in [("before", patients), ("after", flipped)]:
        table = write_csv(tmp_path / f"{name}.csv", rows)
        options = "--model", small_model, "--test", table, "-o", tmp_path / name, "--no-cache"
        as_json("eval", *options, *strategy_options(strategy), "--base-url", server.url)
    assert_nothing_but_the_outcomes_changed(tmp_path)


def test_identical_rows_share_a_fold_and_a_subset(small_model, tmp_path):
    bundle = load_bundle(small_model)
    save_bundle(replace(bundle, cases=bundle.cases.take(np.tile(np.arange(100), 2))), tmp_path / "twice")
    held_out = hold_out_patients(Selection(model=tmp_path / "twice", folds=3, subset="dev"), Workers())
    assert (held_out.folds.scores.fold_of[:100] == held_out.folds.scores.fold_of[100:]).all()
    assert set(np.bincount(held_out.chosen() % 100)) == {0, 2}
