import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from heartfuse.models.data.tables import frames
from heartfuse.tools import InputError, score_patient, score_table
from support import need_module
from support.tables import RESULTS, edited, invented, probabilities, saved, scored

TEXTS = edited(invented(30).with_columns(smoking=pl.lit("former"), calcium_score=pl.lit("120")), 2, cholesterol=None)
TYPED = pl.read_csv(TEXTS.write_csv().encode())


@pytest.fixture
def pd():
    need_module("pandas", "dev")
    import pandas

    return pandas


@pytest.mark.parametrize("options", [{}, {"setting": "angiography"}, {"prevalence": 0.1}, {"guideline": "nice"}])
def test_a_frame_a_file_and_the_tool_give_one_patient_one_answer(bundle, tmp_path, options):
    frame = score_table(bundle, TYPED, **options)
    assert frame.columns == TYPED.columns + RESULTS
    assert frame.drop(RESULTS).equals(TYPED)
    np.testing.assert_array_equal(
        frame["probability"], probabilities(scored(bundle, saved(tmp_path, TEXTS), **options)[0])
    )
    for patient, row in zip(TEXTS.drop("disease").to_dicts(), frame.to_dicts(), strict=True):
        score = score_patient(bundle, patient, **options)
        for name in ("probability", "verdict", "category", "ensemble_probability"):
            assert row[name] == getattr(score, name)
        assert row["next_test"] == score.next_tests[0].test


def test_nan_is_unknown_and_every_row_keeps_its_place(bundle, monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_CELLS", 1)
    monkeypatch.setattr(frames, "_FEWEST_BLOCK_ROWS", 2)
    frame = pl.DataFrame(
        {
            "age": [55.0, 55, np.nan, None, 55],
            "sex": ["m", "m", None, None, "m"],
            "chest_pain": pl.Series(["typical", "typical", None, None, "typical"], dtype=pl.Categorical),
            "cholesterol": [np.nan, None, np.nan, None, np.inf],
        }
    )
    result = score_table(bundle, frame)
    unknown = score_patient(bundle, {"age": 55, "sex": "m", "chest_pain": "typical"}).probability
    assert result["probability"].to_list() == [unknown, unknown, None, None, None]
    assert result["error"].is_null().to_list() == [True, True, False, False, False]


def test_a_lazy_or_empty_frame_comes_back_as_one(bundle):
    assert score_table(bundle, TYPED.lazy()).collect().equals(score_table(bundle, TYPED))
    assert score_table(bundle, TYPED.clear()).schema == score_table(bundle, TYPED).schema


def test_a_pandas_index_is_an_id_and_stays_with_the_rows_that_are_chosen(bundle, pd):
    frame = pd.DataFrame(TYPED.to_dict(as_series=False)).rename(index="p{}".format).rename_axis("mrn")
    said = pd.DataFrame({"mrn": frame.index[::-1], "probability": np.linspace(0.1, 0.9, 30)})
    result = score_table(bundle, frame, where="age > 55", judgements=said, id="mrn")
    assert result.index.equals(frame.index[frame["age"] > 55])
    assert result["llm_probability"].tolist() == said.set_index("mrn")["probability"][result.index].tolist()
    by_column = score_table(bundle, frame.assign(mine=said["probability"].to_numpy()[::-1]), judgements="mine")
    assert by_column["probability"][result.index].equals(result["probability"])


def test_the_ensemble_runs_once_for_angiography(bundle, monkeypatch):
    committee = type(bundle.ensemble.committee)
    calls = []
    predict = committee.predict
    monkeypatch.setattr(committee, "predict", lambda self, rows: calls.append(len(rows)) or predict(self, rows))
    score_table(bundle, TYPED, setting="angiography")
    assert calls == [len(TYPED)]


def test_what_is_no_frame_is_refused(bundle):
    with pytest.raises(InputError, match=r"not a str. For a file, use score_file"):
        score_table(bundle, "patients.csv")


@pytest.mark.parametrize("kinds", ["numpy", "nullable", "object", "category"])
def test_a_pandas_frame_comes_back_with_its_index_and_types(bundle, pd, kinds):
    frame = pd.DataFrame(TYPED.to_dict(as_series=False), index=[f"p{n // 2}" for n in range(30)])
    frame = {"numpy": frame, "nullable": frame.convert_dtypes()}.get(kinds) if kinds[0] == "n" else frame.astype(kinds)
    frame[7] = [[n] for n in range(30)]
    frame["verdict"] = pd.Timestamp("2024-03-14")
    before = frame.copy()
    result = score_table(bundle, frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result.drop(columns=RESULTS), before.rename(columns={"verdict": "verdict_input"}))
    expected = score_table(bundle, TYPED)
    assert result["probability"].tolist() == expected["probability"].to_list()
    assert result["category"].tolist() == expected["category"].to_list()
    assert result["rank"].tolist() == expected["rank"].to_list()
    assert result["error"].isna().all()


def run(code):
    start = "import sys; from heartfuse.tools import load_bundle, score_table; "
    patient = "patient = {'age': [55], 'sex': ['m'], 'chest_pain': ['typical']}; "
    return subprocess.check_output([sys.executable, "-P", "-c", start + patient + code], text=True).strip()


def test_pandas_is_not_imported_for_a_polars_frame():
    code = "import polars; score_table(load_bundle(), polars.DataFrame(patient)); print('pandas' in sys.modules)"
    assert run(code) == "False"


@pytest.mark.usefixtures("pd")
def test_pandas_needs_no_pyarrow():
    code = "sys.modules['pyarrow'] = None; import pandas; print(score_table(load_bundle(), pandas.DataFrame(patient))"
    assert run(code + ".category[0])") == "moderate"


def test_half_a_character_in_a_frame_stops_nothing(bundle):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {"age": [50], "sex": "m", "chest_pain": "typical", "note": pd.Series(["a\ud800"], dtype=object)}
    )
    assert score_table(bundle, frame)["error"].isna().all()
