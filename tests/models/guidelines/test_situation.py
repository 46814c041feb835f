from typing import get_args

from heartfuse.models.guidelines import TESTS
from heartfuse.models.guidelines.situation import CautionName, Situation
from heartfuse.models.schema import embedded_schema


def test_the_pathway_knows_each_caution_and_ct_result_of_the_schema():
    levels = embedded_schema().levels_of
    assert list(get_args(CautionName)) == levels["cautions"]  # in order, as each is a bit
    assert {*levels["ct"], "not_done"} == set(get_args(Situation.__annotations__["ct"]))


def test_a_test_whose_result_has_a_field_bears_its_name():
    assert set(TESTS) & set(embedded_schema().names) == {"calcium_score", "ct_angiography", "stress_imaging", "ffr_ct"}
