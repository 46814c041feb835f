import dataclasses
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from heartfuse.models.arrays import reported
from heartfuse.models.data import read_table
from heartfuse.models.data.tables import reader
from heartfuse.models.uci import find_copy
from heartfuse.models.uci.embedded import uci_cohort
from heartfuse.tools import InputError, fuse_judgement, score_patient, score_patients
from heartfuse.tools.score_file import score_file
from support import shared_file
from support.tables import (
    CLEVELAND,
    CODE_BOOK_WORDS,
    FIELDS,
    KAGGLE_CODES,
    RESULTS,
    coded,
    edited,
    invented,
    probabilities,
    saved,
    scored,
    uci_table,
)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(sys.modules[score_file.__module__], "MOST_RANKED_ROWS", 300)


@pytest.fixture(scope="module")
def as_recorded(bundle):
    return bundle.predict(bundle.schema.widen(uci_cohort().rows))


def test_each_row_gets_what_the_tool_gives(bundle, tmp_path, small_blocks):
    table = invented(200).select(FIELDS[::-1])
    table = edited(edited(table, [1, 150], age="95", st_depression="-1"), [2, 199], cholesterol="5.2", sex=None)
    table = edited(edited(table, 3, max_heart_rate=None, st_slope="?"), 4, chest_pain="4")
    output, summary = scored(bundle, saved(tmp_path, table))
    assert output.columns == table.columns + RESULTS
    assert output.drop(RESULTS).equals(table)
    for row, result in zip(output.to_dicts(), score_patients(bundle, table.to_dicts()).results, strict=True):
        if hasattr(result, "error"):
            assert [row[name] for name in RESULTS] == [None, None, None, result.error, None, None, None, None]
        else:
            assert (float(row["probability"]), row["verdict"], row["error"]) == (
                result.probability,
                result.verdict,
                None,
            )
            assert (row["next_test"], int(row["rank"])) == (result.next_test, result.rank)
            assert (row["warnings"] or "") == " ".join(result.warnings)
    assert (summary.rows, summary.refused) == (200, 3)
    assert summary.first_error.startswith("Line 4: sex is required")


def test_a_row_with_too_many_cells_gets_its_error(bundle, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("age,sex,chest_pain,st_depression\n50,m,none,1\n50,m,none,1,5\n50,m,none,\n")
    output, _ = scored(bundle, path)
    assert output["probability"].is_null().to_list() == [False, True, False]
    assert "5 cells and the header has 4" in output["error"][1]


def test_a_row_with_too_few_cells_is_scored_with_a_warning(bundle, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("age,sex,chest_pain,st_depression\n50,m,typical,\n\n50,m,typical\n")
    output, _ = scored(bundle, path)
    assert output["probability"].drop_nulls().len() == 2
    assert output["warnings"].str.contains("fewer cells").to_list() == [None, True]


def test_formulas_stay_text_and_old_results_are_kept_apart(bundle, tmp_path):
    table = invented(1).with_columns(name=pl.lit("=HYPERLINK(1)"), probability=pl.lit("old"))
    output, summary = scored(bundle, saved(tmp_path, table))
    assert (output["name"][0], output["probability_input"][0]) == ("'=HYPERLINK(1)", "old")
    assert 0 < probabilities(output)[0] < 1
    assert any("probability_input" in warning for warning in summary.warnings)


@pytest.mark.parametrize(
    "name",
    [
        "as-saved/johnsmith_text_labels.csv",
        "as-saved/ronitf.xlsx",
        "as-saved/semicolon_lost_decimal_point.csv",
        "published/fedesoriano_918.csv",
        "published/merged_1190.csv",
        "published/uci_text_920.csv",
        "uci/long-beach-va.data",
    ],
)
def test_a_public_copy_scores_as_the_embedded_table(bundle, as_recorded, name):
    path = shared_file(f"data/{name}")
    output, summary = scored(bundle, path)
    np.testing.assert_array_equal(probabilities(output), as_recorded[find_copy(read_table(path).cells).patients])
    assert any("trained on" in warning and "angiography" in warning for warning in summary.warnings)


def test_a_cholesterol_typed_over_a_zero_in_a_leaky_copy_is_kept(bundle, tmp_path):
    table = pl.read_csv(shared_file("data/published/fedesoriano_918.csv"), infer_schema=False)
    row = (table["Cholesterol"] == "0").arg_true()[0]
    output, _ = scored(bundle, saved(tmp_path, edited(table, row, Cholesterol="410")))
    assert output["warnings"].str.contains("scored as given").arg_true().to_list() == [row]
    assert output["warnings"].str.contains("cholesterol was not recorded at UCI and was filled").sum() == 29


def test_a_copy_s_rule_for_gaps_is_undone_but_an_edit_in_a_gap_is_kept(bundle, tmp_path):
    plain = uci_table()
    gap = plain["st_slope"].is_null().arg_true()[0]
    plain = edited(plain, gap, st_slope="down")
    by_outcome = pl.col("disease").replace({"0": "up", "1": "flat"})
    output, _ = scored(bundle, saved(tmp_path, plain.with_columns(pl.col("st_slope").fill_null(by_outcome))))
    expected = bundle.predict(np.array([bundle.schema.encode(row) for row in plain.select(FIELDS).to_dicts()]))
    np.testing.assert_array_equal(probabilities(output), expected)
    assert output["warnings"].str.contains("st_slope was not recorded at UCI").sum() == 309
    assert "is filled in this table" in output["warnings"][gap]


def test_an_edit_to_a_copy_is_told(bundle, tmp_path):
    output, _ = scored(bundle, saved(tmp_path, edited(uci_table()[CLEVELAND], 0, cholesterol="300")))
    assert output["warnings"].str.contains("UCI").arg_true().to_list() == [0]
    assert "cholesterol differs" in output["warnings"][0]


def test_a_copy_is_read_alike_in_every_block(bundle, as_recorded, tmp_path, small_blocks):
    table = coded(uci_table(), KAGGLE_CODES)
    output, summary = scored(bundle, saved(tmp_path, table))
    np.testing.assert_array_equal(probabilities(output), as_recorded)
    assert output.drop(RESULTS).equals(table)
    assert (output["rank"].count(), summary.warnings[-1]) == (
        0,
        "The rank column is blank, since there are over 300 rows.",
    )


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_the_last_row_of_a_copy_needs_no_line_end(bundle, as_recorded, tmp_path, line_end):
    text = coded(uci_table()[:30], CODE_BOOK_WORDS).write_csv(line_terminator=line_end)
    (tmp_path / "copy.csv").write_bytes(text.rstrip().encode())
    np.testing.assert_array_equal(probabilities(scored(bundle, tmp_path / "copy.csv")[0]), as_recorded[:30])


def test_conditions_are_counted_over_every_block(bundle, tmp_path, small_blocks):
    table = invented(400).with_row_index("id")
    output, summary = scored(bundle, saved(tmp_path, table), where=["id >= 150", "id < 390"])
    assert output["id"].cast(int).to_list() == list(range(150, 390))
    assert sorted(output["rank"].cast(int)) == list(range(1, 241))
    assert "Rows left out by the condition id >= 150: 150." in summary.warnings
    assert "Rows left out by the condition id < 390: 10." in summary.warnings
    with pytest.raises(InputError, match="id > 500: 400"):
        scored(bundle, tmp_path / "table.csv", where="id > 500")


def test_a_cell_that_an_expression_cannot_read_is_its_row_s_error(bundle, tmp_path):
    path = saved(tmp_path, invented(3).with_columns(HbA1c=pl.Series(["52", "clotted", "30"])))
    for options in ({"map": "diabetes=HbA1c >= 48"}, {"where": "HbA1c > 20"}):
        output, summary = scored(bundle, path, **options)
        assert output["probability"].is_null().to_list() == [False, True, False]
        assert summary.first_error.startswith("Line 3: 'clotted' in HbA1c is not a number")


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_a_file_goes_back_in_the_encoding_that_it_came_in(bundle, tmp_path, small_blocks, encoding):
    table = invented(100).with_columns(ward=pl.lit("Łódź"))
    (tmp_path / "in.csv").write_bytes(table.write_csv().encode(encoding))
    score_file(bundle, tmp_path / "in.csv", tmp_path / "out.csv")
    assert (
        pl.read_csv((tmp_path / "out.csv").read_text(encoding).encode(), infer_schema=False).drop(RESULTS).equals(table)
    )


def test_judgements_are_joined_by_id_and_fused_as_the_tool_fuses_them(bundle, tmp_path):
    table = invented(3).drop("disease")
    said = pl.DataFrame(
        {"mrn": ["C", "A", "Z"], "probability": [0.9, 0.2, 0.5], "probability_from_fields": [0.6, None, None]}
    )
    path = saved(tmp_path, table.with_columns(mrn=pl.Series(["A", "B", "C"])))
    output, summary = scored(bundle, path, judgements=saved(tmp_path, said, "said.csv"), id="mrn")
    a, b, c = table.to_dicts()
    expected = [
        fuse_judgement(bundle, a, 0.2),
        score_patient(bundle, b),
        fuse_judgement(bundle, c, 0.9, llm_probability_from_fields=0.6),
    ]
    assert probabilities(output).tolist() == [each.probability for each in expected]
    assert output["served_probability"].to_list() == scored(bundle, path)[0]["probability"].to_list()
    assert output["llm_probability"].to_list() == ["0.2", None, "0.9"]
    assert "There is no judgement for 1 row of the table: line 3." in summary.warnings


@pytest.mark.parametrize("order", [1, -1])
def test_a_mixture_past_the_first_block_is_refused_and_the_old_output_kept(bundle, tmp_path, small_blocks, order):
    path = saved(tmp_path, coded(pl.concat([invented(300), uci_table()[CLEVELAND]][::order]), CODE_BOOK_WORDS))
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(InputError, match="mixes UCI patients"):
        score_file(bundle, path, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.csv", "table.csv"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("table.csv", "is the input"), ("link.csv", "is the input"), (".", "folder"), ("a.xlsx", "is CSV")],
)
def test_an_output_that_would_do_harm_is_refused(bundle, tmp_path, name, cause):
    path = saved(tmp_path, invented(3))
    (tmp_path / "link.csv").hardlink_to(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        score_file(bundle, path, tmp_path / name)
    assert path.read_bytes() == before


def test_another_bundle_s_fields_are_the_columns(bundle, tmp_path):
    fields = [
        field.model_copy(update={"name": f"x{at}", "aliases": (), "role": None})
        for at, field in enumerate(bundle.schema.learnt.fields)
    ]
    schema = type(bundle.schema)(name="other", outcome=bundle.schema.outcome, population="Others.", fields=fields)
    table = uci_table().select(FIELDS).rename(dict(zip(FIELDS, schema.names, strict=True)))
    output, summary = scored(dataclasses.replace(bundle, schema=schema), saved(tmp_path, table))
    np.testing.assert_array_equal(probabilities(output), reported(bundle.ensemble.predict(uci_cohort().rows)))
    assert (summary.population, summary.setting, output.columns[-1]) == ("Others.", None, "rank")


def test_progress_counts_rows_up_to_the_total(bundle, tmp_path, small_blocks):
    steps = []
    scored(bundle, saved(tmp_path, invented(500)), progress=lambda _, done, total: steps.append((done, total)))
    assert len(steps) > 3
    assert steps[-1] == (500, 500)


def test_importing_it_does_not_load_polars():
    code = "import sys, heartfuse.tools.score_file; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Šťastný"), ("cp850", "Müller"), ("cp1251", "Иванов")])
def test_a_name_in_any_code_page_goes_back_as_it_came(bundle, tmp_path, encoding, name):
    (tmp_path / "in.csv").write_text(f"name,age,sex,chest_pain\n{name},60,m,typical\n", encoding)
    score_file(bundle, tmp_path / "in.csv", tmp_path / "out.csv")
    assert f"\n{name},60," in (tmp_path / "out.csv").read_text(encoding)


def test_a_column_of_current_smokers_is_asked_about(bundle, tmp_path):
    (tmp_path / "in.csv").write_text("age,sex,chest_pain,Current smoker\n60,m,typical,yes\n")
    with pytest.raises(InputError, match="did you mean smoking"):
        score_file(bundle, tmp_path / "in.csv", tmp_path / "out.csv")
