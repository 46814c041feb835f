"""Whether fusion helped, for language models whose worth is known, alone and in a comparison."""

import json
import zlib
from collections import Counter

import numpy as np
import polars as pl
import pytest

from heartfuse.eval import compare, evaluate, rescore
from heartfuse.eval.analysis.conclusion import headline
from heartfuse.eval.strategies import BUILT_IN
from heartfuse.models.arrays import sigmoid
from heartfuse.models.errors import InputError
from heartfuse.models.measures import Difference
from support import need_module
from support.endpoint import patient_text, rule_of_thumb, says, turn
from support.evaluating import heartfuse
from support.predictions import patients_of_a_site

COUNT = 600
HIDDEN, NOISE = np.random.default_rng(0).normal(size=(2, COUNT))


@pytest.fixture(scope="module")
def table():
    """The outcome follows the model's log-odds, and a finding that only `sharp` knows."""
    hidden = iter(HIDDEN)
    patients = patients_of_a_site(COUNT, true_log_odds=lambda log_odds, _: log_odds + 1.5 * next(hidden))
    return pl.DataFrame(patients).with_columns(sharp=sigmoid(1.2 * HIDDEN), useless=sigmoid(NOISE))


@pytest.fixture(scope="module")
def runs(table):
    options = {"test": table, "setting": "angiography"}
    return {
        "none": evaluate(**options),
        "sharp": evaluate(**options, judgements="sharp", label="With GPT"),
        "useless": evaluate(**options, judgements="useless", threshold=0.1),
    }


def test_a_fusion_that_beats_both_parts_says_so_first_with_each_interval(runs):
    summary = runs["sharp"].summary
    assert summary.conclusion.startswith("Fusion beat the model, the language model and the guideline.")
    assert list(summary.fusion_beats.values()) == [True] * 3
    for other in summary.fusion_beats:
        gain = summary.comparisons[f"fitted - {other}"]["auc"]
        assert f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}" in summary.conclusion


def test_a_useless_model_earns_nothing_and_does_worse_than_testing_everyone(runs):
    summary = runs["useless"].summary
    assert "was not shown to beat the model" in summary.conclusion
    assert "earned no weight" in summary.conclusion
    assert "Language model" in summary.conclusion.partition("Worse than testing everyone")[2]


def test_a_fusion_that_is_worse_than_a_rival_is_said_to_have_lost(runs):
    summary = runs["sharp"].summary
    loss = Difference(value=-0.05, low=-0.08, high=-0.02, p=0.001)
    worse = {
        "comparisons": summary.comparisons | {"fitted - guideline": {"auc": loss, "brier": Difference()}},
        "fusion_beats": summary.fusion_beats | {"guideline": False},
    }
    answer = headline(summary.model_copy(update=worse))[0]
    assert answer.startswith("Fusion beat the model and the language model, but lost to the guideline.")


def test_runs_that_the_user_never_named_are_compared_under_what_they_tested(table):
    options = {"test": table.head(60), "setting": "angiography"}
    names = [evaluate(**options).save().name, evaluate(**options, judgements="sharp").save().name]
    assert compare(names).runs == ["The model alone", "The model and sharp"]


def test_a_difference_within_chance_comes_with_the_smallest_that_could_have_been_shown(table):
    summary = evaluate(test=table.head(50), setting="angiography", judgements="sharp").summary
    gain = summary.comparisons["fitted - llm"]["auc"]
    assert not gain.is_beyond_chance
    assert f"could have shown is {gain.smallest_detectable:.3f}" in summary.conclusion


class OwnStrategy(BUILT_IN["zero-shot"]):
    name = "own"


@pytest.mark.parametrize("strategy", ["zero-shot", OwnStrategy()], ids=["built in", "own"])
def test_single_answers_lead_and_their_mean_is_set_apart(table, endpoint, tmp_path, strategy):
    asked = Counter()

    def noisy(request):
        text = patient_text(request)
        asked[text] += 1
        noise = np.random.default_rng([zlib.crc32(text.encode()), asked[text]]).random()
        return says(round(0.4 * rule_of_thumb(request) + 0.6 * noise, 2))

    options = {"test": table.head(40), "llm": "a", "base_url": endpoint(noisy).url, "strategy": strategy}
    once = evaluate(**options).summary
    evaluate(**options, repeats=3, out=tmp_path / "run")
    thrice = rescore(tmp_path / "run").summary
    for system in ("llm", "fused", "fitted"):
        assert thrice.systems[system] == once.systems[system]
    assert thrice.repeats.auc["llm"][0] == once.systems["llm"]["auc"].value
    assert len(set(thrice.repeats.auc["llm"])) == 3
    assert thrice.systems["llm_mean"] != thrice.systems["llm"]
    assert thrice.repeats.intraclass_correlation < 0.6
    assert thrice.repeats.same_call < 0.9


def test_an_answer_that_the_endpoint_withheld_is_no_wrong_call(table, endpoint):
    def filtering(request):
        is_filtered = zlib.crc32(patient_text(request).encode()) % 8 == 0
        return turn(None, "content_filter") if is_filtered else says(rule_of_thumb(request))

    evaluation = evaluate(test=table.head(40), llm="a", base_url=endpoint(filtering).url)
    answered = evaluation.predictions.drop_nulls("llm")
    assert evaluation.summary.withheld == 40 - len(answered) > 0
    accuracy = ((answered["llm"] >= 0.5) == answered["outcome"]).mean()
    assert evaluation.summary.systems["llm"]["accuracy"].value == pytest.approx(accuracy)
    assert "withheld" in evaluation.files()["methods.txt"].decode()


class TestComparing:
    def test_each_run_shows_its_own_answer_by_name(self, runs):
        comparison = compare({"alone": runs["none"]}, runs["sharp"])
        assert comparison.titles == {"alone": "alone: Model", "With GPT": "With GPT: Default fusion"}
        assert comparison.figures["With GPT"] == runs["sharp"].summary.systems["fused"]
        assert "“With GPT: Default fusion” beats “alone: Model”" in comparison.conclusion

    def test_any_runs_systems_are_set_in_one_figure_under_the_users_labels(self, runs, tmp_path):
        folders = [runs[name].save(tmp_path / name) for name in ("none", "sharp")]
        systems = ["--system", "B:llm", "--system", "B:fitted"]
        result = heartfuse("compare", *folders, "--label", "A", "--label", "B", *systems, "-o", tmp_path / "both")
        figure = (tmp_path / "both" / "roc.svg").read_text(encoding="utf-8")
        assert all(title in figure for title in ("A: Model", "B: Language model", "B: Fitted fusion"))
        assert "First" not in result.stdout

    def test_one_runs_systems_can_be_compared_alone(self, runs):
        comparison = compare(runs["sharp"], system=["llm", "fitted"])
        assert list(comparison.pairs.values()) == [runs["sharp"].summary.comparisons["fitted - llm"]]

    @pytest.mark.parametrize(
        ("options", "message"), [({"system": "llm"}, "LABEL:NAME"), ({"label": "only"}, "one `label=` for each")]
    )
    def test_a_system_that_a_run_lacks_and_too_few_labels_are_refused(self, runs, options, message):
        with pytest.raises(InputError, match=message):
            compare(runs["none"], runs["sharp"], **options)


def test_a_run_in_which_every_reply_was_withheld_still_has_its_report(table, endpoint):
    evaluation = evaluate(test=table.head(12), llm="a", base_url=endpoint(lambda _: turn(None, "content_filter")).url)
    assert evaluation.summary.conclusion.startswith("Answers are missing for 12 of 12")
    assert b"content filter" in evaluation.files()["report.html"]


def test_a_taught_model_is_tested_against_its_prior_and_the_untaught_one_and_credits_the_prior(table, tmp_path):
    need_module("sklearn", "train")
    prior = {"author": {"model": "a-model"}, "prevalence": 0.5, "fields": {"sharp": {"points": [[0, -2], [1, 2]]}}}
    (tmp_path / "prior.json").write_text(json.dumps(prior))
    patients = table.head(60).select("sharp", "useless", event="disease")
    evaluation = evaluate(data=patients, target="event", prior=tmp_path / "prior.json", folds=2)
    summary = evaluation.summary
    assert {"ensemble - untaught", "ensemble - prior"} <= summary.comparisons.keys()
    assert "the untaught model" in summary.conclusion
    assert "the prior alone" in summary.conclusion
    files = evaluation.files()
    assert all(b"model-labelled, by a-model" in files[name] for name in ("report.html", "methods.txt", "summary.json"))
    assert b"Taught model" in files["roc.svg"]
