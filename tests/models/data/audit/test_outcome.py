import numpy as np
import polars as pl
import pytest

from heartfuse.models.data.audit import read_outcomes
from heartfuse.models.errors import InputError

OUT = np.nan


def read(cells, positive=None, **options):
    return read_outcomes(pl.Series("y", cells), positive, **options).values


@pytest.mark.parametrize(
    ("cells", "positive", "expected"),
    [
        (["0", "1.0", "1"], None, [0, 1, 1]),
        (["No", "YES", "yes"], None, [0, 1, 1]),
        (["false", "True"], None, [0, 1]),
        (["Absence", "Presence"], None, [0, 1]),
        (["nein", "Ja"], None, [0, 1]),
        (["-", "+"], "+", [0, 1]),
        (["1", "2"], "2", [0, 1]),
        (["-1", "1"], "1", [0, 1]),
        (["1", "0"], "0", [0, 1]),
        (["well", "Sick", "sick"], "sick", [0, 1, 1]),
        (["0", "1", "3"], "1, 2, 3", [0, 1, 1]),
        (["0", "1", "2", "3"], "2,3", [0, 0, 1, 1]),
        (["0", "25", "50", "75", "100"], "75,100", [0, 0, 0, 1, 1]),
        (["none", "mild", "severe"], "mild,severe", [0, 1, 1]),
    ],
)
def test_an_outcome_is_read_as_0_and_1(cells, positive, expected):
    assert read(cells, positive).tolist() == expected


@pytest.mark.parametrize("other", [None, "?", "NA", "pending", "Awaiting cath", "maybe", "-", "-9", "-1", "9", "99"])
@pytest.mark.parametrize(
    ("cells", "positive"), [(["0", "1"], None), (["0", "1"], "1"), (["no", "yes"], None), (["no", "yes"], "yes")]
)
def test_a_cell_that_is_neither_yes_nor_no_is_no_outcome(cells, positive, other):
    np.testing.assert_array_equal(read([*cells, other], positive), [0, 1, OUT])


def test_python_s_none_and_a_half_are_no_outcome():
    np.testing.assert_array_equal(read(["False", "True", "None"]), [0, 1, OUT])
    np.testing.assert_array_equal(read(["0", "1", "0.5"], "1"), [0, 1, OUT])


def test_the_codes_that_the_header_states_are_followed():
    assert read_outcomes(pl.Series("CAD (0=yes, 1=no)", ["0", "1"])).values.tolist() == [1, 0]
    assert read_outcomes(pl.Series("CAD (1=yes, 2=no)", ["1", "2"])).values.tolist() == [1, 0]


@pytest.mark.parametrize("other", ["pending", "not done", "-9", "9"])
def test_that_holds_among_other_codes_and_words(other):
    np.testing.assert_array_equal(read(["1", "2", other], "2"), [0, 1, OUT])
    np.testing.assert_array_equal(read(["Normal", "Cad", other], "cad"), [0, 1, OUT])
    np.testing.assert_array_equal(read(["0", "2", "4", other], negative="0"), [0, 1, 1, OUT])
    np.testing.assert_array_equal(read(["1", "2", other], known={"1": False, "2": True, other: True}), [0, 1, OUT])


@pytest.mark.parametrize(
    ("cells", "positive", "cause"),
    [
        (["1", "2"], None, "holds '1', '2'.*`positive=`"),
        (["0", "1", "2"], None, "`positive=`"),
        (["1", "1.0"], None, "not two outcomes"),
        (["yes", "pending"], "yes", "not two outcomes"),
        (["1", "-9"], "1", "not two outcomes"),
        (["1", "2"], "3", "not all of '3'"),
        (["mild", "severe"], "mild,sever", "not all of 'mild,sever'"),
        (["1", "2"], "1,2", "does not split it"),
        (["0", "1", "2"], "1", "whether '2' means no.*`map=`"),
        (["none", "mild", "severe"], "severe", "whether 'mild' means no"),
        (["well", "sick", "moved away"], "sick", "means no"),
    ],
)
def test_an_outcome_in_doubt_is_asked_about(cells, positive, cause):
    with pytest.raises(InputError, match=cause):
        read(cells, positive)
