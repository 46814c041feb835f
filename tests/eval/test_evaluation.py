"""`evaluate` and `compare` from Python."""

import re

import numpy as np
import polars as pl
import pytest
import typer

from heartfuse.cli.main import app
from heartfuse.eval import compare, evaluate, rescore
from heartfuse.eval.keywords import Keywords
from heartfuse.eval.options import read_options
from heartfuse.eval.strategies import ZeroShot
from heartfuse.models.errors import InputError
from support import need_module
from support.evaluating import as_json, invented_patients, write_csv

ROWS = invented_patients(120)


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_frame_gives_the_figures_of_its_file_and_nothing_is_written(tmp_path, cache):
    evaluation = evaluate(test=pl.DataFrame(ROWS), setting="angiography", fail_under=0.99)
    assert not files_under(cache / "data")
    assert evaluation.folder is None
    assert len(evaluation.predictions) == 120
    assert "under 0.99" in evaluation.shortfalls[0]
    command = as_json("eval", "--test", write_csv(tmp_path / "t.csv", ROWS), "--setting", "angiography")
    assert evaluation.summary.model_dump(mode="json")["systems"] == command["systems"]
    assert rescore(evaluation.save(tmp_path / "run")).summary == evaluation.summary


def test_a_pandas_frame_with_gaps_is_mapped():
    need_module("pandas", "dev")
    import pandas as pd

    frame = pd.DataFrame(ROWS).rename(columns={"age": "years lived", "disease": "ill"})
    frame.loc[::3, "cholesterol"] = np.nan
    assert evaluate(test=frame, map={"age": '"years lived"'}, target="ill", positive=1).summary.n == 120


@pytest.mark.anyio
@pytest.mark.parametrize("strategy", ["zero-shot", "agent"])
async def test_it_asks_inside_a_running_event_loop_with_templates_in_memory(endpoint, strategy):
    server = endpoint()
    prompts = {"zero_shot.j2": "Be brief. The patient:\n{{ patient }}"}
    evaluation = evaluate(test="tehran", limit=4, llm="a", base_url=server.url, prompts=prompts, strategy=strategy)
    assert (evaluation.summary.n, evaluation.summary.failures) == (4, 0)
    assert evaluation.run.manifest.prompts["zero_shot.j2"] == prompts["zero_shot.j2"]


def test_results_show_as_tables_in_which_text_stays_text():
    frame = pl.DataFrame(ROWS).with_columns(pl.lit(0.5).alias("<b>ours"))
    one, other = (evaluate(test=frame, setting=each, baseline="<b>ours") for each in ("clinic", "angiography"))
    for html in (one._repr_html_(), compare({"<b>one": one, "other": other})._repr_html_()):
        assert "<table" in html
        assert "&lt;b&gt;" in html
        assert "<b>" not in html


class Cautious(ZeroShot):
    name = "cautious"

    def combine(self, answers):
        llm = super().combine(answers)["llm"]
        return {"llm": llm, "fused": np.fmax(llm, answers.served)}


def test_a_strategy_of_the_users_own_is_run_and_opens_again_without_its_code(endpoint, tmp_path):
    options = {"test": "tehran", "limit": 30, "llm": "a", "base_url": endpoint().url, "memorisation": True}
    evaluation = evaluate(**options, strategy=Cautious(), out=tmp_path / "run")
    predictions = evaluation.predictions
    assert (predictions["fused"] == predictions.select(pl.max_horizontal("llm", "served")).to_series()).all()
    assert as_json("rescore", tmp_path / "run") == evaluation.summary.model_dump(mode="json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "`limit=`"),
        ({"threshold": 50}, "`threshold=`"),
        ({"threshold": float("nan")}, "`threshold=`"),
        ({"split": "by ward"}, "`split=`"),
        ({"setting": "ward"}, "angiography"),
        ({"strategy": "guess"}, "`strategy=`"),
        ({"baseline": "score"}, "Give the table"),
        ({"limt": 7}, "Did you mean `limit=`"),
        ({"model": 7}, "`model=`"),
    ],
)
def test_a_bad_keyword_is_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**options)


class TestPairing:
    @pytest.fixture(scope="class")
    @classmethod
    def first(cls):
        return evaluate(test=pl.DataFrame(ROWS))

    @pytest.mark.parametrize("rows", [ROWS[::-1], ROWS[40:], invented_patients(25, seed=9) + ROWS[:60]])
    def test_patients_are_found_wherever_they_stand_in_another_table(self, first, rows):
        comparison = compare([first, evaluate(test=pl.DataFrame(rows))])
        assert comparison.n == sum(row in ROWS for row in rows)
        assert comparison.figures["run 1"] == comparison.figures["run 2"]

    @pytest.mark.parametrize(
        "rows",
        [
            [row | {"disease": other["disease"]} for row, other in zip(invented_patients(120, 3), ROWS, strict=True)],
            [row | {"disease": 1 - row["disease"]} for row in ROWS],
        ],
        ids=["strangers with the same outcomes", "another outcome"],
    )
    def test_other_patients_are_refused(self, first, rows):
        with pytest.raises(InputError, match="none can be paired"):
            compare(first, evaluate(test=pl.DataFrame(rows)))

    def test_three_models_with_different_fields_are_compared_on_one_table(self, tmp_path):
        need_module("sklearn", "train")
        rows = [
            {"ill": row["disease"], "years": row["age"], "pain": row["chest_pain"], "man": row["sex"]}
            for row in invented_patients(200)
        ]
        rows[5]["ill"] = ""
        table = write_csv(tmp_path / "site.csv", rows)
        mapped = "--target", "ill", "--map", "age=years", "--map", "chest_pain=pain", "--map", "sex=man"
        as_json("train", table, "--target", "ill", "--ensemble", "naive_bayes", "-o", tmp_path / "own-model")
        as_json("calibrate", table, *mapped, "-o", tmp_path / "site-model")
        runs = {
            "embedded": ["--test", table, *mapped],
            "calibrated": ["--model", tmp_path / "site-model", "--data", table, *mapped],
            "own": ["--model", tmp_path / "own-model", "--folds", 3],
        }
        summaries = {name: as_json("eval", *options, "-o", tmp_path / name) for name, options in runs.items()}
        comparison = as_json("compare", *(tmp_path / name for name in runs), "-o", tmp_path / "comparison")
        assert comparison["n"] == 199
        assert list(comparison["pairs"]) == ["calibrated - embedded", "own - embedded", "own - calibrated"]
        assert comparison["system"] == "served"
        for name, summary in summaries.items():
            assert (
                comparison["figures"][name]["auc"]["value"]
                == summary["systems"][summary["roles"]["served"]]["auc"]["value"]
            )
        with pytest.raises(InputError, match="other than a comparison"):
            compare(tmp_path / "own", tmp_path / "embedded", out=tmp_path / "own")


@pytest.mark.parametrize("positive", [False, np.False_])
def test_a_frames_own_value_may_name_the_outcome(positive):
    frame = pl.DataFrame(ROWS).with_columns(well=pl.col("disease") == 0).drop("disease")
    outcomes = evaluate(test=frame, target="well", positive=positive).predictions["outcome"]
    assert outcomes.to_list() == [row["disease"] for row in ROWS]


def test_the_wrong_kind_of_argument_is_refused_in_words():
    frame = pl.DataFrame(ROWS)
    for runs in ([frame, frame], {"one": frame, "other": frame}):
        with pytest.raises(InputError, match=r"evaluate\(test=frame\)"):
            compare(runs)
    with pytest.raises(InputError, match="coding="):
        evaluate(test=frame, coding={"map": {"age": "age" * 200}})


def test_each_option_of_the_command_is_a_described_keyword_with_the_same_default():
    given = typer.main.get_command(app).commands["eval"].make_context("eval", []).params
    del given["as_json"]
    described = re.findall(r"^ {8}([a-z_]+): ", evaluate.__doc__, re.MULTILINE)
    assert sorted(described) == sorted(Keywords.__annotations__) == sorted([*given, "progress"])
    (selection, judges), (usual_selection, usual_judges) = read_options(given), read_options({})
    assert (selection, judges.prompting, judges.settings) == (
        usual_selection,
        usual_judges.prompting,
        usual_judges.settings,
    )
