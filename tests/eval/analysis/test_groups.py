import numpy as np
import pytest

from heartfuse.eval.analysis.groups import categories, weak_subgroups
from heartfuse.models.arrays import sigmoid
from heartfuse.models.measures import Predicted

PATIENTS = np.arange(600)
SUBGROUPS = {"women": PATIENTS % 3 == 0, "men": PATIENTS % 3 != 0} | {
    f"site {site}": site == PATIENTS % 8 for site in range(8)
}
WOMEN = SUBGROUPS["women"]


def drawn(seed, true_log_odds=lambda predicted: predicted, centre=0.0):
    generator = np.random.default_rng(seed)
    log_odds = generator.normal(centre, 1.8, len(PATIENTS))
    outcomes = generator.random(len(PATIENTS)) < sigmoid(true_log_odds(log_odds))
    return Predicted(outcomes.astype(int), sigmoid(log_odds))


@pytest.mark.parametrize(("shift", "centre"), [(0, 0), (1, 0), (0, -4)])
def test_a_model_that_serves_all_alike_is_seldom_said_to_fail_a_subgroup(shift, centre):
    named = [weak_subgroups(drawn(seed, lambda predicted: predicted + shift, centre), SUBGROUPS) for seed in range(200)]
    assert np.mean([any(weak.is_beyond_chance for weak in each) for each in named]) <= 0.05


@pytest.mark.parametrize(
    ("for_women", "fault"),
    [
        (lambda predicted: 0 * predicted, "discrimination"),
        (lambda predicted: predicted + 1.5, "calibration"),
        (lambda predicted: predicted - 99, "calibration"),
    ],
)
def test_the_subgroup_that_is_served_much_worse_is_named_with_its_fault(for_women, fault):
    predicted = drawn(0, lambda predicted: np.where(WOMEN, for_women(predicted), predicted))
    sure = [each for each in weak_subgroups(predicted, SUBGROUPS) if each.is_beyond_chance]
    assert [(each.name, each.fault) for each in sure] == [("women", fault)]


def test_each_category_has_its_share_and_its_rate_and_an_empty_one_stays():
    predicted = Predicted(np.array([0, 0, 0, 1, 1]), np.array([0.1, 0.1, 0.2, 0.2, 0.9]))
    found = categories(predicted, np.array([0, 0, 0, 0, 2]), ["low", "middle", "high"])
    figures = {
        name: (each.n, each.share.value, each.observed.value, each.model_dump()["expected"])
        for name, each in found.items()
    }
    assert figures == {"low": (4, 0.8, 0.25, 0.15), "middle": (0, 0, None, None), "high": (1, 0.2, 1, 0.9)}
