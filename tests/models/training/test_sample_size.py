import numpy as np
import pytest

from heartfuse.models.training.sample_size import advise_on_size, describe_shortfall, patients_needed
from heartfuse.models.uci import uci_cohort


@pytest.mark.parametrize(
    ("parameters", "prevalence", "r_squared", "needed"), [(24, 0.174, 0.288, 662), (30, 0.05, 0.05, 5249)]
)
def test_it_gives_the_authors_worked_examples(parameters, prevalence, r_squared, needed):
    assert patients_needed(parameters, prevalence, r_squared) == pytest.approx(needed, rel=0.005)


def test_the_embedded_cohort_is_large_enough_and_a_part_of_it_is_not(bundle):
    cohort = uci_cohort()
    predicted = bundle.ensemble.predict(cohort.rows)
    assert describe_shortfall(cohort, predicted) is None
    shortfall = describe_shortfall(cohort.take(np.arange(150)), predicted[:150])
    assert "too small for 11 fields: it has 150 patients" in shortfall


def test_fields_that_explain_nothing_are_taken_to_explain_a_little():
    cohort = uci_cohort()
    # 15 parameters at an R² of 0.15 * 0.747: 15 / (-0.1 * ln(1 - 0.112 / 0.9)).
    assert "needs 1,128" in describe_shortfall(cohort, np.random.default_rng(0).random(920))


@pytest.mark.parametrize(
    ("patients", "is_prior_right", "cites"),
    [(60, True, ["measure"]), (60, False, ["Riley", "measure"]), (300, True, [])],
)
def test_with_a_prior_riley_s_number_is_asked_for_only_if_the_prior_fails(bundle, patients, is_prior_right, cites):
    cohort = uci_cohort().take(np.arange(patients))
    predicted = bundle.ensemble.predict(cohort.rows)
    rivals = {"prior": predicted if is_prior_right else 1 - predicted, "untaught": predicted}
    advice = " ".join(advise_on_size(cohort, predicted, rivals))
    assert [word for word in ("Riley", "measure") if word in advice] == cites
