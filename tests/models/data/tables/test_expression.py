import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.models.data import read_table
from heartfuse.models.data.tables.expression import compute
from heartfuse.models.errors import InputError


def computed(expression, **columns):
    """Each row's value as text, or `!` for its error."""
    table = read_table(pl.DataFrame({name.replace("__", " "): cells for name, cells in columns.items()}))
    result = compute(expression, table, "text")
    return ["!" if line in result.errors else value for line, value in zip(table.lines, result.values, strict=True)]


@pytest.mark.parametrize(
    ("expression", "cells", "values"),
    [
        ("x >= 6.5", ["10.2", "5.1", "not tested", "clotted", "clotted"], ["true", "false", None, "!", "!"]),
        ("x >= 6.5", ["10.2%", "5,1 %"], ["true", "false"]),
        ("x >= '48'", ["102", "9"], ["true", "false"]),
        ("x >= 48", ["102 mmol/mol", "<20"], ["true", "!"]),
        ("x >= 140", ["140/90", "120/80 mmHg", "6/12"], ["true", "false", "!"]),
        ("x / 5 + 1", ["130", "-9", "-99", "?"], ["27", None, None, None]),
        ("x = -9", ["-9", "3"], ["true", "false"]),
        ("NULLIF(x, 999) + 1", ["999", "40"], [None, "41"]),
        ("CAST(x AS DOUBLE) + 1", ["999", "40", "-9"], ["1000", "41", "-8"]),
        ("x * 0.1 * 3 > 0.3", ["1", "2"], ["false", "true"]),
        ("1 / x", ["0", "4"], [None, "0.25"]),
        ("-x + 2 * 3", ["1"], ["5"]),
        ("x::INT", ["2.7", "-2.7"], ["2", "-2"]),
        ("ROUND(x, 1) + GREATEST(x, 3) + ABS(0 - 1)", ["1.26", None], ["5.3", None]),
        ("(x > 1) + (x > 2)", ["0", "3"], ["0", "2"]),
        ("x = 1", ["1.0", "true", "Unchecked"], ["true", "true", "false"]),
        ("x = 'typical'", ["Typical", "atypical", "NA"], ["true", "false", None]),
        ("x = 'Y'", ["yes", "N"], ["true", "false"]),
        ("x NOT IN ('a', 'b')", ["B", "c", None], ["false", "true", None]),
        ("x BETWEEN 2 AND 10", ["9", "11"], ["true", "false"]),
        ("x LIKE 'i2%'", ["I25", "J20"], ["true", "false"]),
        ("x IS NULL", ["-9", "n/a", "0"], ["true", "true", "false"]),
        ("NOT x OR x IS NULL", ["yes", "0", None], ["false", "true", "true"]),
        ("x IS NOT TRUE", ["Y", None], ["false", "true"]),
        ("CONCAT(x, '-', x) || 1", ["01", None], ["01-011", None]),
        ("REPLACE(x, '<', '') * 2", ["<5", "five"], ["10", "!"]),
        ("SPLIT_PART(x, '/', 2) > 85", ["140/90"], ["true"]),
        ("UPPER(LEFT(x, 1))", ["male"], ["M"]),
        ("COALESCE(x, 0) + 1", [None, "2", "two"], ["1", "3", "!"]),
        ("CASE WHEN x = 1 THEN 'a' ELSE 'none' END", ["1", "0", None], ["a", "none", None]),
        ("CASE x WHEN 'unknown' THEN 'ask' ELSE 'known' END", ["Y", "unknown"], ["known", "ask"]),
        ("CASE WHEN x LIKE '<%' THEN 0 ELSE x * 2 END", ["<5", "7"], ["0", "14"]),
        ("IF(x > 1, x, 'it''s small')", ["5 mm", "1"], ["5 mm", "it's small"]),
        ("NULLIF(x, 'pending') > 3", ["Pending", "10"], [None, "true"]),
        ("x < '2024-02-01'", ["2024-01-31", "1.2.2024", "01/02/2024", "01-02-24"], ["true", "false", "!", "!"]),
        ("DATE(x, '%d/%m/%Y') + 1", ["01/02/2024"], ["2024-02-02"]),
        ("FLOOR((DATE '2024-05-01' - DATE(x)) / 365.25)", ["1961-05-02", "1961-04-30"], ["62", "63"]),
        ("EXTRACT(YEAR FROM x) + MONTH(x)", ["2024-03-14"], ["2027"]),
        ("'select'", ["1"], ["select"]),
        ("NULL", ["1"], [None]),
    ],
)
def test_the_expression_alone_says_how_a_cell_is_read(expression, cells, values):
    assert computed(expression, x=cells) == values


def test_a_column_is_named_in_any_case_and_needs_no_quotes_by_itself():
    columns = {"BP": ["80"], "BP__Sys": ["170"]}
    assert computed("BP sys", **columns) + computed('"bp sys" - bp', **columns) == ["170", "90"]


def test_a_known_measure_keeps_its_units_and_codes():
    assert computed("chol > 200", chol=["5.5 mmol/L", "190", "0"]) == ["true", "false", None]
    assert computed("LDL + 1", LDL=["0", "130"]) == [None, "131"]
    assert computed("sex = 'male'", sex=["M", "woman"]) == ["true", "false"]
    assert computed("sex = 'male'", **{"Sex (1=female, 2=male)": ["2", "1"]}) == ["true", "false"]


@pytest.mark.parametrize(
    ("expression", "cells", "cause"),
    [
        ("x + 1", ["130", "999"], r'NULLIF\("x", 999\) for a code'),
        ("x + 1", ["-3", "-9"], "holds -9, which could be a value or a code"),
        ("x > 7", ["6.5%", "48 mmol/mol"], "has cells in .* and in"),
        ("'x' = 'Y'", ["Y"], "a comparison needs a column"),
        ("x = NULL", ["Y"], "IS NULL"),
        ("x sys", ["1"], "needs an operator before 'sys'"),
        ("x > 'high'", ["1"], "'high' stands where a number is needed"),
        ("y + 1", ["1"], "no column 'y'"),
        ("x +", ["1"], "needs a value before its end"),
        ("LIKE(x)", ["1"], "needs a value before 'LIKE'"),
        ("x -- 1", ["1"], "needs an operator"),
        ("x; DROP TABLE t", ["1"], "needs an operator"),
        ("x - AVG(x)", ["1"], "no function of one row"),
        ("RANDOM()", ["1"], "no function of one row"),
        ("x IN (SELECT x FROM read_csv('a.csv'))", ["1"], "needs , or"),
        ("(" * 1000 + "x" + ")" * 1000, ["1"], "nested too deeply"),
        ("+".join("x" * 1990), ["1"], "too many terms"),
        ("NULLIF(" * 30 + "x" + ", 1)" * 30, ["1"], "too many terms"),
        ("REPLACE(" * 12 + "x" + ", 'a', 'aaaaaaaaaa')" * 12, ["a"], "text of over"),
        ("1+" * 5000 + "1", ["1"], "characters long"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_could_mean_two_things_or_nothing_is_refused(expression, cells, cause):
    with pytest.raises(InputError, match=cause):
        computed(expression, x=cells)


CELLS = ["10.2", "5", "-9", "999", "0", "7%", "140/90", "Y", "no", "?", "2024-01-31", "1,234", "2,5", "abc", None]
LEAVES = st.sampled_from(["x", "y", "1", "6.5", "'Y'", "'5'", "'2024-01-01'", "NULL", "TRUE"])
FORMS = ["({} + {})", "({} / {})", "({} < {})", "({} = {})", "({} OR {})", "NULLIF({}, {})", "COALESCE({}, {})"]
FORMS += ["CONCAT({}, {})", "ROUND({}, {})", "CASE WHEN {} THEN {} ELSE x END", "(DATE({}) - {})", "({} LIKE {})"]
EXPRESSIONS = st.recursive(
    LEAVES, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=5
)


@given(EXPRESSIONS, st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), min_size=2, max_size=5))
def test_a_row_s_value_is_the_same_alone_unless_the_expression_is_refused(expression, rows):
    def first_value(rows):
        try:
            return {computed(expression, x=[x for x, _ in rows], y=[y for _, y in rows])[0]} - {"!"}
        except InputError:
            return set()

    assert len(first_value(rows) | first_value(rows[:1])) <= 1
