from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.schema import Cohort
from heartfuse.models.uci import uci_schema
from support import need_module

need_module("sklearn", "train")
from scipy.stats import ttest_rel
from sklearn.metrics import precision_recall_fscore_support

from heartfuse.eval.papers import deep_stacking
from heartfuse.eval.papers.explanation import describe_shortcuts
from heartfuse.eval.papers.hycard_net import paired_p
from heartfuse.eval.papers.patients import file_rows, numbered
from heartfuse.eval.papers.published import published_table
from heartfuse.eval.papers.reproduction import PAPERS, choose_size, draw
from heartfuse.eval.papers.results import RunSize, System, summarise
from heartfuse.models.measures import Predicted

BRFSS = published_table("deep-stacking", ["AgeCategory", "GenHealth", "DiffWalking"])


def invented(people, copies=1):
    random = np.random.default_rng(0)
    rows = np.tile(random.normal(size=(people, 3)), (copies, 1))
    outcomes = (rows[:, 0] + rows[:, 1] ** 2 > 1).astype(int)
    return Cohort(numbered(uci_schema(), ["a", "b", "c"]), rows, outcomes, groups=np.arange(len(rows)))


@pytest.mark.parametrize("paper", PAPERS.values(), ids=PAPERS)
@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_repeats_straddle_the_paper_s_split_and_never_the_sound_one(paper, seed):
    def straddling(protocol):
        return sum(
            len({*file_rows(split.test) % 100} & {*file_rows(other) % 100})
            for split in paper.splits(protocol, seed, invented(100, copies=3))
            for other in filter(None, [split.train, split.validation])
        )

    assert straddling("sound") == 0 < straddling("as_published")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("voting-fusion", [(120, 40, 40)]), ("hycard-net", [(144, 40, 16)] * 10), ("deep-stacking", [(160, 0, 40)])],
)
def test_without_repeats_both_protocols_make_the_paper_s_split(name, sizes):
    theirs, sound = (PAPERS[name].splits(protocol, 0, invented(200)) for protocol in ("as_published", "sound"))
    assert [(len(split.train), len(split.validation or ()), len(split.test)) for split in sound] == sizes
    assert [file_rows(split.test).tolist() for split in sound] == [file_rows(split.test).tolist() for split in theirs]


@pytest.mark.parametrize("name", PAPERS)
def test_no_test_outcome_reaches_a_search_a_weight_or_a_prediction(name, monkeypatch):
    if name != "voting-fusion":
        need_module("torch", "deep")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    paper, size = PAPERS[name], RunSize(seeds=1, epochs=1, trials=1)
    split = paper.splits("sound", 0, invented(60))[0]
    flipped = replace(split, test=replace(split.test, outcomes=1 - split.test.outcomes))
    before, after = (paper.test(each, size, published_table(name, [])) for each in (split, flipped))
    assert before.choices == after.choices
    np.testing.assert_equal(before.by_group, after.by_group)


@pytest.mark.parametrize(("protocol", "sees_its_own"), [("as_published", True), ("sound", False)])
def test_only_the_paper_stacks_answers_for_patients_that_a_member_has_seen(protocol, sees_its_own):
    from heartfuse.models.training.papers import find_learner

    (split,) = deep_stacking.PAPER.splits(protocol, 0, invented(100))
    memoriser = find_learner("knn").using(n_neighbors=1).fit(split.training)
    by_member, outcomes = deep_stacking._stacking_rows(split, [memoriser])
    assert (len(outcomes), (by_member[0] == outcomes).all()) == (80, sees_its_own)


def test_the_networks_train_as_in_the_paper_unless_the_run_is_smaller():
    assert deep_stacking.schedule(BRFSS.networks, 45_898, None) == {"epochs": 50, "batch": 500, "rate": 4e-5}
    assert deep_stacking.schedule(BRFSS.networks, 45_898, 5)["rate"] == pytest.approx(4e-4)


@pytest.mark.parametrize(("most", "counts"), [(None, [30_000, 27_373]), (1000, [523, 477])])
def test_the_survey_is_sampled_as_in_the_paper(most, counts):
    survey = Cohort(uci_schema(), np.zeros((319_795, 1)), (np.arange(319_795) < 27_373).astype(int))
    assert np.bincount(draw(survey, BRFSS, RunSize(seeds=1, patients=most), seed=0).outcomes).tolist() == counts


def test_options_override_a_quick_size_and_trials_mean_a_search():
    size = choose_size("deep-stacking", quick=True, seeds=7, epochs=None, search=None, trials=3)
    assert size == RunSize(seeds=7, patients=3000, search=True, trials=3, epochs=6)


@pytest.mark.parametrize("average", ["binary", "weighted"])
def test_precision_recall_and_f1_are_scikit_learn_s(average):
    random = np.random.default_rng(0)
    outcomes, scores = (random.random(90) < 0.3).astype(int), random.random(90)
    folds = [Predicted(outcomes[:50], scores[:50]), Predicted(outcomes[50:], scores[50:])]
    row = summarise(System("", "", {"sound": [folds]}), {}, averages_classes=average == "weighted")
    expected = precision_recall_fscore_support(outcomes, scores >= 0.5, average=average)[:3]
    assert [row.metrics["sound"][name] for name in ("precision", "recall", "f1")] == pytest.approx(expected, abs=1e-4)


def test_the_paired_test_is_scipy_s_and_has_an_answer_when_no_fold_differs():
    first, second = np.random.default_rng(0).random((2, 10))
    assert paired_p(first - second) == pytest.approx(ttest_rel(first, second).pvalue, abs=1e-4)
    assert (paired_p(np.zeros(10)), paired_p(np.full(10, 0.1))) == (1, 0)


@pytest.mark.parametrize("paper", PAPERS.values(), ids=PAPERS)
def test_only_a_run_smaller_than_the_usual_one_is_called_quick(paper):
    assert describe_shortcuts(paper, paper.usual, 5000) == []
    assert f"{paper.quick.patients:,} of 5,000 patients" in describe_shortcuts(paper, paper.quick, 5000)
