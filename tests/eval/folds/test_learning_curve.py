import sys

import numpy as np
import pytest

from support import need_module

need_module("sklearn", "train")

from heartfuse.eval.folds.learning_curve import learning_curve
from heartfuse.eval.report.learning_curve import describe_learning_curve, learning_curve_figure
from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.training import find_recipe
from support.cohorts import clinic_table, visits_table


def test_an_untaught_model_improves_with_patients_and_is_drawn():
    cohort = take_in(read_table(clinic_table(300)), target="event").cohort
    curve = learning_curve(cohort, find_recipe("lightgbm"))
    first, *_, last = curve.points
    assert [point.patients for point in curve.points] == [25, 50, 100, pytest.approx(240, abs=2)]
    assert first.auc.low < first.auc.mean < last.auc.mean
    assert first.brier.high > first.brier.mean > last.brier.mean
    assert f"{last.auc.mean:.3f} with {last.patients} patients" in describe_learning_curve(curve)
    assert learning_curve_figure(curve).numbers[-1]["brier"] == round(last.brier.mean, 4)


def test_no_person_is_both_trained_on_and_tested():
    cohort = take_in(read_table(visits_table(100, 4)), target="event", group="person").cohort
    curve = learning_curve(cohort, find_recipe("lightgbm"))
    assert [point.patients for point in curve.points] == [25, 50, 80]
    assert np.mean([point.auc.mean for point in curve.points]) < 0.6  # the outcome is chance, unless people are learnt


def test_every_size_is_tested_on_the_same_patients(monkeypatch):
    def by_first_field(training, rows, recipe, seed):
        return {"untaught": np.nan_to_num(rows[:, 0]) / 200}

    monkeypatch.setattr(sys.modules[learning_curve.__module__], "compare_teaching", by_first_field)
    curve = learning_curve(take_in(read_table(clinic_table(300)), target="event").cohort, find_recipe("lightgbm"))
    assert len({point.auc.mean for point in curve.points}) == 1


def test_too_few_patients_for_two_sizes_are_refused():
    cohort = take_in(read_table(clinic_table()), target="event").cohort
    with pytest.raises(InputError, match="Too few patients or outcomes for a learning curve"):
        learning_curve(cohort.take(np.arange(30)), find_recipe("lightgbm"))
