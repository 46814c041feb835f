import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.eval.llm.exchange import NoAnswer
from heartfuse.eval.llm.opinion import read_opinion


@pytest.mark.parametrize(
    "content",
    [
        '{"probability": 0.7, "reasoning": "x"}',
        '```json\n{"probability": 0.7, "reasoning": "x"}\n```',
        'Here {it} is: {"reasoning": "x", "Probability": "0.7"} I hope that helps.',
        '{"probability": "70%"}',
        '{"probability": 0.7, "reasoning": "cut in the mid',
        '```json\n{"probability": 0.7,',
        '<think>{"probability": 0.1}</think>{"probability": 0.7}',
        'First {"probability": 0.2}, but finally {"probability": 0.7}',
        '{"probability": 0.7, "reasoning": "a raw\nline break and half an emoji \\ud83d"}',
        '{"probability": 0.7, "reasoning": "the note says {\\"probability\\": 0.01}"}',
        [{"type": "text", "text": '{"probability": 0.7}'}],
    ],
)
def test_a_probability_is_read_however_it_is_wrapped(content):
    opinion = read_opinion({"content": content})
    assert opinion.probability == pytest.approx(0.7)
    opinion.reasoning.encode()


@pytest.mark.parametrize("value", ["70", "-0.1", "NaN", "true", "null", '"high"', "[0.7]", "1e999"])
def test_what_is_no_probability_is_never_guessed_at(value):
    with pytest.raises(NoAnswer):
        read_opinion({"content": f'{{"probability": {value}}}'})


@given(st.floats(0, 1), st.text(max_size=40), st.integers(0, 120))
def test_a_reply_cut_anywhere_gives_the_true_probability_or_none(probability, reasoning, length):
    try:
        opinion = read_opinion({"content": json.dumps({"probability": probability, "reasoning": reasoning})[:length]})
    except NoAnswer:
        return
    assert opinion.probability == probability
