from dataclasses import replace

import numpy as np
import pytest

from heartfuse.models.data import read_table, take_in
from heartfuse.models.errors import InputError
from heartfuse.models.measures import auc
from heartfuse.models.scoring import Committee
from heartfuse.models.training import (
    FoldCache,
    Splitter,
    TrainingSet,
    ensemble,
    find_recipe,
    fit_bundle,
    fit_filler,
    fit_folds,
    train_bundle,
)
from heartfuse.models.training.monotone import LEARNERS
from heartfuse.models.uci import uci_cohort
from support import need_module
from support.cohorts import clinic_table, quick_recipe

need_module("sklearn", "train")
from sklearn.ensemble import RandomForestClassifier

COHORT = replace(uci_cohort(), sites=None)
FILLER = fit_filler(COHORT.schema, COHORT.rows)
TRAINING = TrainingSet(COHORT.schema, FILLER.fill(COHORT.rows), COHORT.outcomes, seed=3)
QUICK = find_recipe("logistic_regression")


pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_stored_member_gives_its_librarys_probabilities(name):
    fitted = LEARNERS[name].fit(TRAINING)
    stored = Committee(FILLER, {name: fitted.to_member()})
    np.testing.assert_allclose(stored.predict(COHORT.rows)[0], fitted.predict(TRAINING.rows), atol=2e-6)


def test_the_forest_is_the_one_that_scikit_learn_grows():
    ours = LEARNERS["random_forest"].fit(TRAINING)
    directions = [field.direction for field in COHORT.schema.fields]
    theirs = RandomForestClassifier(max_depth=3, min_samples_leaf=8, monotonic_cst=directions, random_state=3)
    binned = ours.bins.of(TRAINING.rows)
    expected = theirs.fit(binned, TRAINING.outcomes).predict_proba(binned)[:, 1]
    np.testing.assert_allclose(ours.predict(TRAINING.rows), expected, atol=1e-12)


def test_a_schema_s_prevalence_moves_every_bundle_alike():
    cohort = replace(COHORT, schema=COHORT.schema.model_copy(update={"prevalence": 0.1}))
    trained = train_bundle(cohort, QUICK)
    assert trained.predict(cohort.rows).tolist() == fit_bundle(cohort, QUICK).predict(cohort.rows).tolist()
    assert trained.card.verdicts[0].diseased_called_unlikely <= 0.051
    people = np.where(cohort.outcomes == 1, 0.1 / 509, 0.9 / 411)
    for bundle in [trained, *(fitted.bundle for fitted in fit_folds(cohort, Splitter("k-fold", 3), QUICK, 0))]:
        assert people @ bundle.predict(cohort.rows) == pytest.approx(0.1, abs=0.04)
        assert bundle.card.prevalence == 0.1


def test_a_small_cohort_is_tested_in_folds_whatever_the_recipe():
    figures = train_bundle(COHORT.take(np.arange(303)), QUICK).card.held_out[0]
    assert (figures.method, figures.patients) == ("10-fold", 303)


def test_training_leaves_private_folds_only_if_it_may_keep_patients(tmp_path):
    train_bundle(COHORT, QUICK, keep_patients=False, cache=tmp_path)
    assert not list(tmp_path.iterdir())

    bundle = train_bundle(COHORT, QUICK, cache=tmp_path)
    kept = FoldCache(tmp_path, bundle.cases, Splitter("k-fold", 10), QUICK.name, 0).load_all()
    assert sorted(np.concatenate([fitted.fold.test for fitted in kept])) == list(range(920))
    for fitted in kept:
        assert fitted.bundle.predict(COHORT.rows[fitted.fold.test]) == pytest.approx(fitted.tested[0], abs=1e-4)
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))
    assert FoldCache(tmp_path, bundle.cases, Splitter("k-fold", 10), QUICK.name, seed=1).load_all() is None


def test_a_cache_that_cannot_be_written_does_not_stop_training(tmp_path):
    (tmp_path / "a file").touch()
    assert train_bundle(COHORT, QUICK, cache=tmp_path / "a file").card.held_out[0].patients == 920


def test_members_that_store_patients_cannot_make_a_bundle_without_examples():
    with pytest.raises(InputError, match="store patients"):
        train_bundle(uci_cohort(), find_recipe("knn"), keep_patients=False)


def test_an_ensemble_whose_combiner_is_a_graph_can_be_trained():
    from heartfuse.models.training.papers import svm_stack

    recipe = replace(find_recipe("naive_bayes,decision_tree"), fit_combiner=svm_stack)
    assert train_bundle(COHORT.take(np.arange(200)), recipe).card.held_out[0].auc > 0.7


def test_members_that_each_take_a_sample_of_a_large_cohort_predict_as_well(monkeypatch):
    table = clinic_table(12_000).drop("Patient ID")
    cohort = take_in(read_table(table), target="event").cohort
    whole = fit_bundle(cohort, quick_recipe()).predict(cohort.rows)
    monkeypatch.setattr(ensemble, "_ENOUGH_FOR_A_MEMBER", 6_000)
    monkeypatch.setattr(ensemble, "_ENOUGH_OF_EACH_OUTCOME", 100)
    sampled = fit_bundle(cohort, quick_recipe()).predict(cohort.rows)
    assert sampled.tolist() != whole.tolist()
    assert auc(cohort.outcomes, sampled) == pytest.approx(auc(cohort.outcomes, whole), abs=0.005)
