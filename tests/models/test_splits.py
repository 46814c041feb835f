import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.schema import Cohort
from heartfuse.models.uci.embedded import uci_cohort
from support import need_module

need_module("sklearn", "train")
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedKFold

from heartfuse.models.splits import fold_numbers, hold_out, inseparable, k_fold, leave_one_site_out


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_no_repeated_row_and_no_person_is_on_both_sides(seed):
    random, uci = np.random.default_rng(seed), uci_cohort()
    sample = uci.take(random.integers(len(uci), size=400))
    cohort = Cohort(uci.schema, sample.rows, sample.outcomes, sample.sites, random.integers(800, size=400))
    folds = k_fold(cohort, 5, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(400))
    for fold in [*folds, *hold_out(cohort, seed=seed), *leave_one_site_out(cohort)]:
        train, test = cohort.take(fold.train), cohort.take(fold.test)
        assert not {row.tobytes() for row in train.rows} & {row.tobytes() for row in test.rows}
        assert not set(train.groups) & set(test.groups)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 10))
def test_folds_are_those_that_scikit_learn_deals(seed, count):
    outcomes = np.random.default_rng(seed).permutation(np.arange(97) < 31).astype(int)
    cohort = Cohort(uci_cohort().schema, np.arange(97.0)[:, None], outcomes)
    by_unit = inseparable(cohort).argsort()
    numbers, outcomes = fold_numbers(cohort, count, seed)[by_unit], outcomes[by_unit]
    theirs = StratifiedKFold(count, shuffle=True, random_state=seed).split(outcomes, outcomes)
    assert [np.flatnonzero(numbers == fold).tolist() for fold in range(count)] == [test.tolist() for _, test in theirs]


def test_coarse_fields_with_a_rare_outcome_can_be_split():
    random, uci = np.random.default_rng(0), uci_cohort()
    cohort = Cohort(uci.schema, uci.rows[random.integers(60, size=3000)], (random.random(3000) < 0.1).astype(int))
    for fold in k_fold(cohort):
        assert 0.05 < cohort.outcomes[fold.test].mean() < 0.15


@given(st.integers(0, 10**6))
def test_units_are_scipy_s_connected_components(seed):
    random = np.random.default_rng(seed)
    values = random.integers(40, size=60)
    people = random.integers(40, size=60)
    units = inseparable(Cohort(uci_cohort().schema, values[:, None].astype(float), np.zeros(60, int), groups=people))
    _, expected = connected_components((values == values[:, None]) | (people == people[:, None]))
    assert ((units == units[:, None]) == (expected == expected[:, None])).all()
