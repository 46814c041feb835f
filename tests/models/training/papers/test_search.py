from dataclasses import replace

import numpy as np
import pytest

from heartfuse.models.uci.embedded import uci_schema
from support import need_module

need_module("sklearn", "train")
from heartfuse.models.training.learner import TrainingSet
from heartfuse.models.training.papers.catalogue import CLASSICAL, find_learner
from heartfuse.models.training.papers.search import grid, search_settings, select_fields


def two_fields_decide(seed, width=11):
    rows = np.random.default_rng(seed).normal(size=(300, width))
    return TrainingSet(uci_schema(), rows, (rows[:, 0] + rows[:, -1] > 0).astype(int), seed)


pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.mark.parametrize("learner", CLASSICAL.values(), ids=CLASSICAL)
def test_a_grid_starts_with_the_learner_s_own_settings_and_has_each_once(learner):
    settings = [candidate.settings for candidate in grid(learner)]
    assert settings[0] == learner.settings
    assert len(settings) == np.prod([len(values) for values in learner.choices.values()])


def test_a_search_takes_the_settings_that_suit_the_validation_patients():
    training, fresh = two_fields_decide(0), two_fields_decide(1)
    chosen = [
        search_settings(find_learner("knn"), training, validation.rows, validation.outcomes).learner.settings[
            "n_neighbors"
        ]
        for validation in (training, fresh)
    ]
    assert chosen[0] == 1 < chosen[1]


def test_the_bayesian_search_starts_from_the_given_size_stays_in_range_and_repeats():
    need_module("optuna", "deep")
    network, training, tried = find_learner("stacked_cnn_gru"), two_fields_decide(0), []
    few = replace(training, rows=training.rows[:30], outcomes=training.outcomes[:30])
    watched = replace(network, build=lambda **settings: tried.append(settings) or network.build(**settings, epochs=1))
    for _ in range(2):
        search_settings(watched, few, few.rows, few.outcomes, trials=5)
    assert tried[:5] == tried[5:]
    assert tried[0] == {**network.settings, "random_state": 0}
    assert len({str(settings) for settings in tried}) == 5
    assert all(settings[name] in values for settings in tried for name, values in network.choices.items())


@pytest.mark.parametrize(("width", "kept"), [(17, 10), (13, 6), (4, 2)])
def test_elimination_keeps_as_many_fields_as_the_paper_and_those_that_matter(width, kept):
    selected = select_fields(two_fields_decide(0, width))
    assert (len(selected), selected[0], selected[-1]) == (kept, 0, width - 1)
