import json

import polars as pl
import pytest

from heartfuse.models.data import read_table
from heartfuse.models.errors import InputError
from support.tables import saved, scored

FRAME = pl.DataFrame({"LDL": ["130", "99,5", "NA"], "TG": ["101", "50", "80"], "code": ["120", "125", "?"]})
VISITS = pl.DataFrame(
    {
        "age": [35, 50, None, 70, 61],
        "sex": ["M", "female", "male", "m", "F"],
        "chest_pain": ["typical"] * 5,
        "seen": ["2023-05-01", "2023-12-31", "2024-01-01", "2024-06-30 09:30", "2024/07/01"],
    }
)


def test_a_mapped_column_takes_the_place_of_its_namesake_and_the_original_stays():
    table = read_table(FRAME, map={"tg": "TG * 2", "low": "LDL", "is_high": "code > 121"})
    assert table.cells.columns == ["code", "tg", "low", "is_high"]
    assert (table.computed, table.sources) == (["tg", "is_high"], {"tg": (), "is_high": ("code",)})
    assert table.original.columns == FRAME.columns


def test_each_condition_counts_the_rows_that_it_leaves_out():
    table = read_table(VISITS, where=["age >= 40", "seen >= '2024-01-01'", "sex = 'male'"])
    assert table.lines.tolist() == [4]
    assert [(each.lines.tolist(), each.unknown) for each in table.conditions] == [([1, 3], 1), ([2], 0), ([5], 0)]
    assert table.positions_before_conditions().tolist() == [3]


def test_a_condition_sees_the_mapped_fields_and_the_columns_that_they_replace():
    table = read_table(VISITS, map=["years=age", "is_old=age > 60"], where=["is_old", "age < 65 AND years > 0"])
    assert table.lines.tolist() == [5]


def test_a_row_that_a_condition_leaves_out_need_not_be_readable():
    frame = pl.DataFrame({"site": ["a", "b"], "HbA1c": ["50", "clotted"]})
    assert read_table(frame, map="diabetes=HbA1c >= 48", where="site = 'a'").cells["diabetes"].to_list() == ["true"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("age > 90", "No row of the frame meets `where=`. Rows left out by the condition age > 90: 5, 1 of them"),
        ("chest_pain = 'typcal'", "No cell of 'chest_pain' is any word that it is compared with"),
        ("seen > 2024", "row 1: '2023-05-01' in seen is not a number"),
        ("age", "row 1: '35' in age is not yes or no"),
        ("", "it needs a value"),
        ([True], "takes conditions as text"),
    ],
)
def test_a_condition_that_cannot_choose_rows_is_refused(where, cause):
    with pytest.raises(InputError, match=cause):
        read_table(VISITS, where=where)


def test_a_coding_file_can_hold_the_mapping_and_an_option_overrides_it(bundle, tmp_path):
    path = saved(tmp_path, pl.DataFrame({"years": [60], "male": [1], "cp": ["none"], "Chol (mmol/L)": [6], "x": [9]}))
    mapping = {"age": "x", "sex": "CASE male WHEN 1 THEN 'm' ELSE 'f' END", "event": "result = 'ill'"}
    (tmp_path / "coding.json").write_text(json.dumps({"map": mapping}))
    output, _ = scored(bundle, path, coding=tmp_path / "coding.json", map=["Age=years", "cholesterol=Chol (mmol/L)"])
    row = bundle.schema.encode({"age": 60, "sex": "m", "chest_pain": "none", "cholesterol": 6 * 38.67})
    assert float(output["probability"][0]) == bundle.predict(row[None])[0]
    assert output.columns[:6] == ["years", "male", "cp", "Chol (mmol/L)", "x", "probability"]


def test_a_mapping_needs_both_sides():
    with pytest.raises(InputError, match="takes FIELD=EXPRESSION"):
        read_table(FRAME, map=["x"])


def test_a_mapping_of_no_field_is_refused(bundle, tmp_path):
    with pytest.raises(InputError, match="names 'weight', but the fields are age"):
        scored(bundle, saved(tmp_path, FRAME), map=["weight=TG"])


def test_a_coding_that_is_no_name_or_path_is_refused():
    with pytest.raises(InputError, match="a name or a path, not a dict"):
        read_table(pl.DataFrame({"age": [50]}), coding={"map": {}})


@pytest.mark.parametrize("where", ["40 <= age < 65", "age = 50 = 50"])
def test_a_chain_of_comparisons_is_refused(where):
    with pytest.raises(InputError, match="cannot be chained"):
        read_table(pl.DataFrame({"age": [30, 50, 70]}), where=where)


@pytest.mark.parametrize("code", [99, 99.9, 999.9])
def test_a_number_that_the_audit_takes_for_a_code_is_not_computed_with(code):
    frame = pl.DataFrame({"a1c": [5.1, 10.2, code]})
    with pytest.raises(InputError, match="a code for not measured"):
        read_table(frame, map="high=a1c >= 6.5")
    assert read_table(frame, map=f"high=NULLIF(a1c, {code}) >= 6.5").cells["high"].to_list() == ["false", "true", None]
