import json
import pickle
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from mcp import Client

from heartfuse.models.errors import InputError
from heartfuse.models.uci import UCI_TABLE
from heartfuse.server.stdio import serve_command
from heartfuse.tools import load_bundle, score_patient, score_table
from support import PATIENT, need_module
from support.cohorts import clinic_table

need_module("sklearn", "train")
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

from heartfuse.models import EnsembleClassifier

TABLE = clinic_table(240).with_columns(pl.when(pl.int_range(240) % 7 > 0).then(pl.col("K", "Ward")))
X = TABLE.drop("Patient ID", "event")
Y = TABLE["event"]
QUICK = "lightgbm"
PRIOR = {"fields": {"Age": {"points": [[30, -2], [80, 2]], "low": 30, "high": 79}, "K": {"points": [[3, -2], [7, 2]]}}}


def as_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False), index=np.arange(len(frame))[::-1])


@pytest.fixture(scope="module")
def fitted():
    return EnsembleClassifier().fit(as_pandas(X), Y.to_numpy())


@parametrize_with_checks([EnsembleClassifier("decision_tree")])
def test_it_passes_scikit_learn_s_checks(estimator, check):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Training never saw|Not used, as an identifier")
        check(estimator)


def test_pandas_polars_arrays_and_a_pickle_give_the_same_numbers(fitted):
    expected = fitted.predict_proba(as_pandas(X)).tolist()
    assert fitted.predict_proba(X).tolist() == expected
    assert pickle.loads(pickle.dumps(fitted)).predict_proba(X).tolist() == expected
    assert clone(fitted).fit(X, Y).predict_proba(X).tolist() == expected
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert fitted.predict_proba(as_pandas(X).to_numpy()).tolist() == expected


def test_it_works_in_cross_validation_and_in_a_pipeline():
    assert cross_val_score(EnsembleClassifier(QUICK), as_pandas(X), Y.to_numpy(), cv=3, scoring="roc_auc").mean() > 0.7
    numbers = X.select("Age", "K").to_numpy()
    assert make_pipeline(StandardScaler(), EnsembleClassifier(QUICK)).fit(numbers, Y).score(numbers, Y) > 0.7


@pytest.mark.anyio
async def test_the_server_serves_what_it_saves(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    patient = {"age": 70, "k_value": 5.5, "smoker": "yes"}
    frame = pl.DataFrame({"Age": [70], "K": [5.5], "Smoker": ["Yes"], "Ward": [None]})
    async with Client(serve_command("--model", str(tmp_path / "model"))) as client:
        served = (await client.call_tool("score_patient", patient)).structured_content["probability"]
        assert not (await client.call_tool("describe_model", {})).is_error
    assert served == fitted.predict_proba(frame)[0, 1]
    assert served == EnsembleClassifier.load(tmp_path / "model").predict_proba(frame)[0, 1]


@pytest.mark.parametrize("options", [{}, {"setting": "angiography"}, {"prevalence": 0.2}])
def test_the_embedded_model_gives_the_tools_numbers(options):
    model = EnsembleClassifier.load(**options)
    patient = PATIENT | {"cholesterol": np.nan, "diabetes": True}
    assert (
        model.predict_proba(pd.DataFrame([patient]))[0, 1]
        == score_patient(load_bundle(), patient, **options).probability
    )
    table = pl.read_csv(UCI_TABLE).head(5)
    assert (
        model.predict_proba(table)[:, 1].tolist()
        == score_table(load_bundle(), table, **options)["probability"].to_list()
    )


def test_a_bad_value_is_refused_with_its_row_and_a_new_category_is_told_of(fitted):
    with pytest.raises(InputError, match=r"row 2, column 'age'"):
        EnsembleClassifier.load().predict(pd.DataFrame([PATIENT, PATIENT | {"age": 630}]))
    with pytest.warns(UserWarning, match="never saw.*Ward"):
        new_ward = fitted.predict_proba(X.head(1).with_columns(Ward=pl.lit("East")))
    assert new_ward.tolist() == fitted.predict_proba(X.head(1).with_columns(Ward=None)).tolist()


def test_an_identifier_is_no_field():
    with pytest.warns(UserWarning, match="Patient ID"):
        model = EnsembleClassifier(QUICK).fit(TABLE.drop("event"), Y)
    assert model.bundle_.schema.names == ("age", "k_value", "smoker", "ward")


def test_a_bundle_is_saved_only_once_its_outcome_is_beyond_doubt(tmp_path):
    words = np.where(Y.to_numpy() == 1, "ill", "well")
    with pytest.raises(InputError, match="positive="):
        EnsembleClassifier(QUICK).fit(X, words).save(tmp_path / "model")
    model = EnsembleClassifier(QUICK, positive="ill", examples=False).fit(X, words)
    model.save(tmp_path / "model")
    bundle = load_bundle(tmp_path / "model")
    assert score_table(bundle, X)["probability"].to_list() == model.predict_proba(X)[:, 0].tolist()
    assert (bundle.card.prevalence, bundle.cases) == (pytest.approx(Y.mean()), None)


def test_set_params_leaves_a_fitted_model_as_it_is_and_a_failed_fit_leaves_none():
    model = EnsembleClassifier("decision_tree").fit(X, Y)
    before = model.predict_proba(X).tolist()
    assert model.set_params(positive=0, schema="no such file").predict_proba(X).tolist() == before
    for failing in (model.set_params(schema=None, positive=7), EnsembleClassifier(positive=7)):
        with pytest.raises(InputError, match="positive="):
            failing.fit(X, Y)
        with pytest.raises(NotFittedError):
            check_is_fitted(failing)


def test_a_prior_teaches_from_a_dict_or_a_file_and_for_a_frame_or_an_array(tmp_path):
    few, outcomes = X.select("Age", "K").head(30), Y.head(30)
    model = EnsembleClassifier("decision_tree", prior=PRIOR).fit(few, outcomes)
    assert roc_auc_score(Y[30:], model.predict_proba(X.select("Age", "K")[30:])[:, 1]) > 0.75
    (tmp_path / "prior.json").write_text(json.dumps(PRIOR))
    with pytest.warns(UserWarning, match="prior's order: Age, K"):
        from_array = clone(model).set_params(prior=tmp_path / "prior.json").fit(few.to_numpy(), outcomes)
    assert from_array.predict_proba(few.to_numpy()).tolist() == model.predict_proba(few).tolist()
    oldest, past_the_guess = model.predict_proba(pl.DataFrame({"Age": [79, 95], "K": [5.0, 5.0]})).tolist()
    assert oldest == past_the_guess


def test_a_prior_needs_a_plain_outcome_and_keeps_later_columns_out():
    with pytest.raises(InputError, match="positive="):
        EnsembleClassifier(prior=PRIOR).fit(X, np.where(Y.to_numpy() == 1, "ill", "well"))
    prior = {"fields": PRIOR["fields"] | {"Ward": {"role": "outcome_or_later"}}}
    with pytest.warns(UserWarning, match="follows the outcome: Ward"):
        model = EnsembleClassifier("decision_tree", prior=prior).fit(X, Y)
    assert model.bundle_.schema.names == ("age", "k_value", "smoker")


def test_held_out_figures_are_measured_on_request(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (figures,) = EnsembleClassifier("naive_bayes", held_out=True).fit(X, Y).bundle_.card.held_out
    assert (figures.method, figures.patients) == ("10-fold", 240)


def test_without_scikit_learn_the_package_opens_and_the_estimator_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import heartfuse.models as m; m.EnsembleClassifier"
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert "EnsembleClassifier needs the train extra" in done.stderr.splitlines()[-1]
