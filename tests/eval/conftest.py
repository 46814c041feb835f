from contextlib import ExitStack
from dataclasses import replace

import pytest

from heartfuse.eval.llm.endpoints import PROVIDERS
from heartfuse.models.bundle import save_bundle
from heartfuse.models.uci.embedded import uci_cohort
from support import need_module
from support.endpoint import sensible, serving
from support.evaluating import SMALL_PATIENTS

AZURE_VARIABLES = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_ENDPOINT")


@pytest.fixture(scope="session")
def shared_folds(tmp_path_factory):
    return tmp_path_factory.mktemp("folds")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, shared_folds, monkeypatch):
    """Every test has its own replies and runs, no key of the user's, and the folds that any test has trained."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "folds").symlink_to(shared_folds)
    monkeypatch.setenv("HEARTFUSE_CACHE", str(folder))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # each worker would import the learners again
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    for variable in [
        "OPENAI_BASE_URL",
        "OPENAI_API_VERSION",
        *AZURE_VARIABLES,
        *(variable for _, variable in PROVIDERS.values()),
    ]:
        monkeypatch.delenv(variable, raising=False)
    return folder


@pytest.fixture
def endpoint():
    """Starts a scripted endpoint, which lasts until the test ends."""
    with ExitStack() as stack:
        yield lambda script=sensible, delay=0.0: stack.enter_context(serving(script, delay))


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """154 of the embedded patients under one quick learner."""
    need_module("sklearn", "train")
    from heartfuse.models.training import find_recipe, fit_bundle

    folder = tmp_path_factory.mktemp("model") / "small"
    save_bundle(fit_bundle(replace(uci_cohort().take(SMALL_PATIENTS), sites=None), find_recipe("naive_bayes")), folder)
    return folder


@pytest.fixture
def small(small_model):
    """The options that evaluate it."""
    return "--model", small_model, "--folds", 4
