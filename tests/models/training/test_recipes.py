import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mcp import Client, StdioServerParameters

from heartfuse.models.bundle import save_bundle
from heartfuse.models.errors import InputError
from heartfuse.models.measures import auc
from heartfuse.models.schema import Cohort
from heartfuse.models.uci.embedded import uci_cohort, uci_schema
from support import PATIENT, need_module

need_module("sklearn", "train")
from heartfuse.models.training import fit_bundle
from heartfuse.models.training.ensemble import fit_ensemble
from heartfuse.models.training.papers.catalogue import ENSEMBLES, LEARNER_NAMES
from heartfuse.models.training.recipes import find_recipe

COHORT = replace(uci_cohort().take(slice(0, None, 6)), sites=None)
TRAINING_LIBRARIES = "catboost imblearn joblib lightgbm onnx optuna pandas scipy sklearn torch xgboost".split()  # noqa: SIM905


pytestmark = pytest.mark.usefixtures("in_this_process")


def without(modules, *arguments):
    """Python's arguments for the real command, where these modules cannot be imported."""
    start = f"import sys; sys.modules.update(dict.fromkeys({modules})); from heartfuse.cli.main import main; main()"
    return ["-P", "-c", start, *map(str, arguments)]


@pytest.mark.anyio
@pytest.mark.parametrize("name", ["voting-fusion", "hycard-net", "deep-stacking"])
async def test_a_paper_s_ensemble_answers_the_four_tools_with_no_training_library(name, tmp_path):
    if name != "voting-fusion":
        need_module("torch", "deep")
    bundle = fit_bundle(COHORT, find_recipe(name))
    save_bundle(bundle, tmp_path / "model")
    arguments = without(TRAINING_LIBRARIES, "serve", "--model", tmp_path / "model")
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        score, explanation, similar, fusion = [
            (await client.call_tool(tool, PATIENT | options)).structured_content
            for tool, options in [
                ("score_patient", {}),
                ("explain_features", {}),
                ("find_similar_cases", {"k": 3}),
                ("fuse_judgement", {"llm_probability": 0.9}),
            ]
        ]
    expected = bundle.predict(uci_schema().encode(PATIENT)[None])[0]
    assert score["probability"] == explanation["probability"] == fusion["ensemble_probability"] == expected
    assert list(score["members"]) == list(find_recipe(name).learners)
    effects = sum(part["effect"] for part in explanation["contributions"])
    assert explanation["baseline"] + effects == pytest.approx(expected)
    assert len(similar["cases"]) == 3
    assert min(expected, 0.9) < fusion["probability"] < max(expected, 0.9)
    unseen = uci_cohort().take(slice(1, None, 3))
    assert auc(unseen.outcomes, bundle.predict(unseen.rows)) > 0.75


@pytest.mark.parametrize(
    ("name", "members", "hard"),
    [
        ("adaboost", ["adaboost"], False),
        (" Naive-Bayes, KNN ", ["naive_bayes", "knn"], False),
        ("decision_tree,naive_bayes,svm+hard", ["decision_tree", "naive_bayes", "svm"], True),
        ("decision_tree,knn+search+rfe", ["decision_tree", "knn"], False),
    ],
)
def test_learners_can_be_named_alone_or_in_a_list(name, members, hard):
    ensemble, _ = fit_ensemble(COHORT, find_recipe(name), seed=0)
    assert (list(ensemble.committee.members), ensemble.combiner.hard) == (members, hard)
    assert ensemble.predict(COHORT.rows).mean() == pytest.approx(COHORT.prevalence, abs=0.1)


def test_voting_fusion_has_three_votes():
    by_member, outcomes = np.random.default_rng(0).random((5, 40)), np.arange(40) % 2
    votes = [find_recipe("voting-fusion" + end).fit_combiner(by_member, outcomes) for end in ("", "+soft", "+hard")]
    assert [(len(set(vote.weights)), vote.hard) for vote in votes] == [(5, False), (1, False), (1, True)]


def test_rfe_leaves_a_member_five_of_the_eleven_fields():
    ensemble, _ = fit_ensemble(COHORT, find_recipe("xgboost+rfe"), seed=0)
    assert len(set(ensemble.committee.members["xgboost"].column) - {-1}) == 5


def test_a_stacked_network_can_search_its_size_while_training(monkeypatch):
    need_module("optuna", "deep")
    from heartfuse.models.training.papers.networks import NETWORKS

    network, sizes = NETWORKS["stacked_cnn_gru"], []
    brief = replace(network, build=lambda **each: sizes.append(each["units"]) or network.build(**each, epochs=1))
    monkeypatch.setitem(NETWORKS, "stacked_cnn_gru", brief)
    fit_ensemble(COHORT.take(slice(80)), find_recipe("stacked_cnn_gru+search"), seed=0)
    assert len(sizes) == 2 * (8 + 1)
    assert sizes[-1] in sizes[9:-1]


def test_a_recipe_says_whether_its_members_hold_patients():
    need_module("torch", "deep")
    assert [name for name in ["monotone", *ENSEMBLES, *LEARNER_NAMES] if find_recipe(name).holds_patients] == [
        "hycard-net",
        "svm",
        "knn",
    ]
    assert find_recipe("xgboost,knn+hard").holds_patients


@pytest.mark.parametrize("name", ["", "forest", "knn,", "knn,hycard-net", "monotone+hard", "knn+best", "knn+soft+hard"])
def test_a_wrong_name_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"There is no ensemble .*(voting-fusion.*xgboost|\+rfe)"):
        find_recipe(name)


def test_only_a_recipe_with_a_network_needs_torch():
    check = (
        "import sys; from heartfuse.models.training.recipes import *; "
        "find_recipe('voting-fusion+search'), find_recipe('mlp'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", check]).returncode == 0


def test_a_value_between_those_in_training_is_no_sign_of_the_oversampled_outcome():
    random = np.random.default_rng(0)
    rows = np.tile(uci_schema().encode(PATIENT), (1500, 1))
    rows[:, [0, 3, 4]] = random.integers(0, 5, (1500, 3)) * 10 + [30, 110, 200]  # as in a table of bands
    rows[:, 7] = random.normal(150, 20, 1500)
    cohort = Cohort(uci_schema(), rows, (random.random(1500) < 0.08).astype(int))
    committee = fit_ensemble(cohort, find_recipe("xgboost"), seed=0)[0].committee
    between = rows.copy()
    between[:, [0, 3, 4]] += 4
    assert committee.predict(between).mean() == pytest.approx(committee.predict(rows).mean(), abs=0.05)
