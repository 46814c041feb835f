"""A user's own recorded judgements, joined by an id or taken from a column."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.eval import evaluate
from heartfuse.models.data import read_table
from heartfuse.models.data.judgements import Judgements
from heartfuse.models.errors import InputError
from heartfuse.models.scoring import FusionRule
from support import need_module
from support.evaluating import as_json, invented_patients, read_csv, write_csv

ROWS = [{"MRN": f"0{7_310_000 + 37 * number}"} | row for number, row in enumerate(invented_patients(80))]
SAID = [{"MRN": row["MRN"], "probability": row["age"] / 100} for row in ROWS]
TABLE = pl.DataFrame(ROWS)


@settings(max_examples=25)
@given(st.permutations(range(12)), st.integers(1, 12), st.sampled_from(["{}", "00{}", "{}.0", " {} "]))
def test_each_patient_gets_their_own_judgement_however_the_file_is_ordered_or_spelt(order, count, spelling):
    judged = order[:count]
    file = pl.DataFrame({"Mrn": [spelling.format(each) for each in judged], "p": [each / 20 for each in judged]})
    said = Judgements(file, "MRN").of(read_table(pl.DataFrame({"mrn": range(12)})))
    expected = [each / 20 if each in judged else float("nan") for each in range(12)]
    assert said.probabilities.tolist() == pytest.approx(expected, nan_ok=True)


def test_the_id_comes_back_in_the_predictions_and_in_no_other_result(tmp_path):
    table = write_csv(tmp_path / "site.csv", ROWS)
    said = write_csv(tmp_path / "gpt.csv", SAID[::-1])
    where = f"MRN != {int(ROWS[0]['MRN'])}"
    summary = as_json(
        "eval", "--test", table, "--judgements", said, "--id", "mrn", "--where", where, "-o", tmp_path / "r"
    )
    predictions = read_csv(tmp_path / "r" / "predictions.csv")
    assert [(row["MRN"], float(row["llm"])) for row in predictions] == [tuple(row.values()) for row in SAID[1:]]
    assert as_json("rescore", tmp_path / "r") == summary
    assert read_csv(tmp_path / "r" / "predictions.csv") == predictions
    for path in (tmp_path / "r").iterdir():
        if path.name not in ("predictions.csv", "cases.npz"):
            assert not [row for row in ROWS if row["MRN"][1:] in path.read_text(encoding="utf-8")], path.name


def test_the_id_is_never_sent(endpoint):
    server = endpoint()
    options = {"test": TABLE, "id": "MRN", "limit": 3, "llm": "a", "base_url": server.url}
    with pytest.raises(InputError, match="cannot also be used for `id=`"):
        evaluate(**options, context="MRN", trust="MRN")
    assert len(evaluate(**options).predictions["MRN"]) == 3
    assert not [row for row in ROWS if row["MRN"][1:] in str(server.requests)]


def test_an_identifier_is_refused_as_context_until_it_is_trusted():
    options = {"test": TABLE, "context": "MRN", "llm": "a", "dry_run": True}
    with pytest.raises(InputError, match="may identify a person"):
        evaluate(**options)
    assert ROWS[0]["MRN"] in str(evaluate(**options, trust="MRN").first_request)


def test_rows_that_do_not_join_are_counted_and_named_by_their_lines(tmp_path):
    said = [*SAID[2:-1], SAID[-1] | {"probability": ""}, {"MRN": "1", "probability": 0.5}]
    table = write_csv(tmp_path / "site.csv", ROWS)
    evaluation = evaluate(test=table, judgements=write_csv(tmp_path / "gpt.csv", said), id="MRN")
    assert (evaluation.summary.n, evaluation.summary.failures) == (77, 0)
    assert [(each.reason, each.count) for each in evaluation.run.manifest.exclusions] == [("had no judgement", 3)]
    assert "3 rows of the table: lines 2, 3, 81" in evaluation.summary.reading_notes[0]
    assert "1 row of gpt.csv: line 80" in evaluation.summary.reading_notes[1]
    methods = evaluation.files()["methods.txt"].decode()
    assert "had not judged 3 of 80 patients" in methods
    assert "line 80" not in methods


def test_judgements_that_copy_the_outcome_are_doubted_first():
    summary = evaluate(test=TABLE.with_columns(said=0.1 + 0.8 * pl.col("disease")), judgements="said").summary
    assert summary.conclusion.startswith("The language model is nearly perfect")


def test_a_column_gives_the_same_figures_as_a_file():
    from_file = evaluate(test=TABLE, judgements=pl.DataFrame(SAID), id="MRN")
    percentages = pl.format("{}%", "age").alias("Model said")
    from_column = evaluate(test=TABLE.with_columns(percentages), judgements="model said")
    assert from_column.summary.systems == from_file.summary.systems


def test_two_numbers_are_fused_in_two_steps():
    said = pl.DataFrame(SAID).with_columns(probability_from_fields=0.4)
    for row in evaluate(test=TABLE, judgements=said, id="MRN").predictions.iter_rows(named=True):
        assert row["fused"] == pytest.approx(FusionRule().fuse(row["served"], row["llm"], 0.4), abs=1e-4)


def test_a_pandas_index_is_the_id_on_the_way_in_and_out():
    need_module("pandas", "dev")
    import pandas as pd

    said = pd.DataFrame(SAID).set_index("MRN")["probability"]
    predictions = evaluate(test=pd.DataFrame(ROWS).set_index("MRN"), judgements=said[::-1], id="MRN").to_pandas()
    assert predictions.index.name == "MRN"
    assert predictions["llm"].to_dict() == said.to_dict()


def test_one_file_serves_a_model_that_is_trained_in_folds(small_model):
    evaluation = evaluate(model=small_model, data=TABLE, split="hold-out", judgements=pl.DataFrame(SAID[10:]), id="MRN")
    joined = evaluation.predictions.select("MRN", probability="llm").to_dicts()
    assert len(joined) > 10
    assert all(each in SAID[10:] for each in joined)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": None}, "Name it with `id=`"),
        ({"id": "NHS number"}, "no column 'NHS number'"),
        ({"judgements": "gpt.csv"}, "'gpt.csv' is neither"),
        ({"judgements": "disease"}, "is the outcome"),
        ({"judgements": "exercise_angina"}, "a field of the model"),
        ({"judgements": [*SAID, SAID[0] | {"probability": 0.01}]}, "row 1 and row 81 have the same id"),
        ({"judgements": [SAID[0] | {"probability": 70}]}, "row 1.*0.7 or 70%"),
        ({"judgements": [{"MRN": "x", "probability": 0.5}]}, "no probability for any patient"),
        ({"judgements": [{"MRN": "x", "one": 0.5, "other": 0.6}]}, "a column headed 'probability'"),
        ({"test": pl.DataFrame([*ROWS, ROWS[1] | {"MRN": ROWS[0]["MRN"]}])}, "row 1 and row 81 have the same id"),
        ({"llm": "a", "base_url": "ollama"}, "takes no `llm=`"),
    ],
)
def test_what_cannot_be_joined_for_certain_is_refused(options, message):
    options = {"test": TABLE, "judgements": SAID, "id": "MRN"} | options
    if isinstance(options["judgements"], list):
        options["judgements"] = pl.DataFrame(options["judgements"])
    with pytest.raises(InputError, match=message):
        evaluate(**options)
