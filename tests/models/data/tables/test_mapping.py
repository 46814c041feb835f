import json

import polars as pl
import pytest

from heartfuse.models.data import read_table
from heartfuse.models.errors import InputError
from support.tables import saved, scored

FRAME = pl.DataFrame(
    {
        "LDL": ["130", "99,5", "NA"],
        "TG": ["101", "50", "80"],
        "Ex smoker": ["Y", "unknown", "N"],
        "code": ["120", "125", "I25"],
        "flag": [True, False, None],
    }
)


@pytest.mark.parametrize(
    ("expression", "cells"),
    [
        ("LDL + TG / 5", ["150.2", "109.5", None]),
        ("TG > 80", ["true", "false", "false"]),
        ("TG * 0.1 * 3", ["30.3", "15", "24"]),
        ("\"Ex smoker\" = 'Y'", ["true", None, "false"]),
        ("CASE \"Ex smoker\" WHEN 'unknown' THEN 'ask' ELSE 'known' END", ["known", "ask", "known"]),
        ("Ex smoker", ["Y", "unknown", "N"]),
        ("CASE WHEN flag THEN 'yes' WHEN NOT flag THEN 'no' END", ["yes", "no", None]),
        ("code LIKE '%25'", ["false", "true", "true"]),
        ("code > 121", ["false", "true", "I25 in code"]),
        ("'select'", ["select"] * 3),
        ("NULL", [None] * 3),
    ],
)
def test_an_expression_gives_a_column(expression, cells):
    assert read_table(FRAME, map=[f"x={expression}"]).cells["x"].to_list() == cells


def test_a_mapped_column_takes_the_place_of_its_namesake_and_the_original_stays():
    table = read_table(FRAME, map={"tg": "TG * 2", "low": "LDL", "is_high": "code > 121"})
    assert table.cells.columns == ["Ex smoker", "code", "flag", "tg", "low", "is_high"]
    assert (table.computed, table.mapped_from) == (["tg", "is_high"], {"code"})
    assert table.original.columns == FRAME.columns


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("x", "takes FIELD=EXPRESSION"),
        ("x=ldl + 1", "there is no column 'ldl'"),
        ("x=LDL +", "cannot be used"),
        ("x=LDL; DROP TABLE t", "cannot be used"),
        ('x="Ex smoker" * 2', "cannot be used"),
        ("x=TG - AVG(TG) OVER ()", "only depend on that patient's row"),
        ("x=MAX(TG)", "only depend on that patient's row"),
        ("x=RANDOM()", "only depend on that patient's row"),
        ("x=COLUMNS('.')", "name each column"),
        ("x=" + "(" * 1000 + "1" + ")" * 1000, "cannot be used"),
        ("x=" + "1+" * 5000 + "1", "characters long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_expression_is_refused_with_its_cause(entry, cause):
    with pytest.raises(InputError, match=cause):
        read_table(FRAME, map=[entry])


@pytest.mark.parametrize(
    "expression",
    [
        "TG IN (SELECT TG FROM read_csv('{}'))",
        "(FROM read_csv('{}'))",
        "/* ' */ TG IN (SELECT TG FROM read_csv('{}')) /* ' */",
        "E'\\'' = '' OR TG IN (SELECT TG FROM read_csv('{}')) OR '' = E'\\''",
    ],
)
def test_an_expression_cannot_read_another_file(tmp_path, expression):
    with pytest.raises(InputError, match=r"holds a query|no comment or escape"):
        read_table(FRAME, map={"x": expression.format(saved(tmp_path, FRAME))})


def test_a_coding_file_can_hold_the_mapping_and_an_option_overrides_it(bundle, tmp_path):
    path = saved(tmp_path, pl.DataFrame({"years": [60], "male": [1], "cp": ["none"], "Chol (mmol/L)": [6], "x": [9]}))
    mapping = {"age": "x", "sex": "CASE male WHEN 1 THEN 'm' ELSE 'f' END", "event": "result = 'ill'"}
    (tmp_path / "coding.json").write_text(json.dumps({"map": mapping}))
    output, _ = scored(bundle, path, coding=tmp_path / "coding.json", map=["Age=years", "cholesterol=Chol (mmol/L)"])
    row = bundle.schema.encode({"age": 60, "sex": "m", "chest_pain": "none", "cholesterol": 6 * 38.67})
    assert float(output["probability"][0]) == bundle.predict(row[None])[0]
    assert output.columns[:6] == ["years", "male", "cp", "Chol (mmol/L)", "x", "probability"]


def test_a_mapping_of_no_field_is_refused(bundle, tmp_path):
    with pytest.raises(InputError, match="names 'weight', but the fields are age"):
        scored(bundle, saved(tmp_path, FRAME), map=["weight=TG"])


def test_a_coding_that_is_no_name_or_path_is_refused():
    with pytest.raises(InputError, match="a name or a path, not a dict"):
        read_table(pl.DataFrame({"age": [50]}), coding={"map": {}})
