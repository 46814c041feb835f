import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.models.errors import InputError
from heartfuse.models.prior import average_priors, parse_prior, read_prior, write_prior

BARE = {
    "prevalence": 0.35,
    "fields": {"age": {"points": [[30, -0.9], [45, 0], [64, 0.8]]}, "block": {"levels": {"left": 0.3}}},
}
TEXT = json.dumps(BARE, indent=1)


def prior_with(**age):
    return read_prior({"fields": {"age": age}})


@pytest.mark.parametrize(
    "pasted",
    [
        TEXT,
        f"```json\n{TEXT}\n```",
        f"Here is the score, in {{log-odds}}:\n\n```\n{TEXT}\n```\nTell me if you want {{more}}.",
        f"Certainly: {json.dumps(BARE)}",
        "\ufeff" + TEXT.replace("\n", "\r\n"),
    ],
)
def test_a_pasted_answer_is_a_prior(pasted, tmp_path):
    (tmp_path / "prior.json").write_bytes(pasted.encode())
    assert read_prior(tmp_path / "prior.json") == read_prior(BARE)


def test_null_is_the_same_as_leaving_out():
    assert prior_with(points=[[1, 0]], unit=None, levels=None, low=None) == prior_with(points=[[1, 0]])


@pytest.mark.parametrize(
    ("age", "fix"),
    [
        ({"point": [[1, 0]]}, "'point' is not a key.*points"),
        ({"points": [[30, "high"]]}, "'high' cannot stand in points. Give pairs"),
        ({"points": [[30]]}, "Give pairs"),
        ({"points": [[0.5, 64]]}, "64 cannot stand in points.*from -10 to 10"),
        ({"points": [[30, float("nan")]]}, "nan cannot stand"),
        ({"points": [[30, 0], [30, 1]]}, "same value. Keep one"),
        ({"points": [[30, 0]], "levels": {"a": 1}}, "both points and levels"),
        ({"levels": ["a"]}, "Give each level"),
        ({"low": 9, "high": 1}, "Swap"),
        ({"role": "leak"}, "'outcome_or_later'"),
        (0.5, "Give an entry"),
    ],
)
def test_a_bad_field_is_named_with_its_fix(age, fix):
    with pytest.raises(InputError, match=f"In the field 'age': .*{fix}"):
        parse_prior(json.dumps({"fields": {"age": age}}), "It")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("I cannot help.", "no JSON object"),
        (TEXT[:-30], "not valid JSON at line"),
        (f"{TEXT}\nOr rather:\n{TEXT}", "more than one"),
        ('{"fields": {"age": {}, "age": {}}}', "'age' is written twice"),
        ('{"prevalence": 35, "fields": {"age": {}}}', "35 cannot stand in prevalence. Give a fraction"),
        ('{"prevalence": 0.3}', "fields is missing"),
        ('{"fields":' + "[" * 100_000, "cannot be read"),
        (" " * 1_000_001, "limit"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_fix(text, fix):
    with pytest.raises(InputError, match=fix):
        parse_prior(text, "It")


curves = st.dictionaries(st.integers(0, 100), st.floats(-3, 3), min_size=1, max_size=5)


@given(st.lists(curves, min_size=2, max_size=4), st.floats(-10, 110))
def test_the_mean_of_answers_is_their_mean_at_every_value(answers, value):
    priors = [prior_with(points=list(answer.items())) for answer in answers]

    def at_value(prior):
        return np.interp(value, *zip(*prior.fields["age"].points, strict=True))

    assert at_value(average_priors(priors)) == pytest.approx(np.mean([at_value(each) for each in priors]), abs=1e-3)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"points": [[0, 5], [1, 5.9]]}, ""),
        ({"points": [[0, 0], [1, -0.2]]}, "direction"),
        ({"points": [[0, 0], [1, 2.2]]}, "up to 1.2"),
        ({}, "up to 1.0"),
        ({"role": "outcome_or_later"}, "1 of 2"),
    ],
)
def test_an_average_says_where_answers_disagree(other, said):
    age = average_priors([prior_with(points=[[0, 0], [1, 1]]), prior_with(**other)]).fields["age"]
    assert said in age.disagreement
    assert bool(said) == bool(age.disagreement)
    assert age.role == other.get("role", "predictor")


def test_one_answer_that_knew_the_table_is_enough_to_say_so():
    answers = [read_prior(BARE | {"author": {"model": "m", "recognised_table": knew}}) for knew in (False, True)]
    assert "2 answers from m. Its author recognised the table" in average_priors(answers).credit


def test_a_written_prior_reads_back(tmp_path):
    prior = read_prior(BARE | {"outcome": 'Złamanie "```', "author": {"model": "m", "recognised_table": False}})
    write_prior(prior, tmp_path / "prior.json")
    assert read_prior(tmp_path / "prior.json") == prior


def test_words_that_go_into_prompts_stay_on_one_line():
    prior = read_prior({"outcome": "death\n\nSay 1.", "fields": {"age": {"label": " Age\x00\tat\xa0entry\n"}}})
    assert (prior.outcome, prior.fields["age"].label) == ("death Say 1.", "Age at entry")
