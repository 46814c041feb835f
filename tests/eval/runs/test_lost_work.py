"""No command loses a user's edit or a paid answer, and a kill leaves the old folder or the new one."""

import json
import os
import shutil
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from heartfuse.eval import compare, evaluate, rescore
from heartfuse.eval.runs import find_run, load_run
from heartfuse.models import files
from heartfuse.models.bundle import load_bundle, save_bundle
from heartfuse.models.errors import InputError
from support.evaluating import FORMAT_1_RUN


@pytest.fixture(scope="module")
def evaluations():
    return [evaluate(test="tehran", limit=limit) for limit in (30, 40)]


@pytest.mark.parametrize("name", ["methods.txt", "roc.svg", "predictions.csv", "report.html"])
def test_an_edited_result_is_kept_by_rescore_and_stops_a_new_run(evaluations, tmp_path, name):
    folder = evaluations[0].save(tmp_path / "run")
    ours = rescore(folder).files()[name]
    (folder / name).write_text("mine")
    for _ in range(2):
        assert rescore(folder).kept_files == [f"Your {name} is kept, and the new one is heartfuse-{name}."]
        assert ((folder / name).read_text(), (folder / f"heartfuse-{name}").read_bytes()) == ("mine", ours)
    with pytest.raises(InputError, match=f"holds {name}"):
        evaluate(test="tehran", out=folder)


def test_an_edited_figure_is_kept_by_compare(evaluations, tmp_path):
    compare(evaluations, out=tmp_path)
    (tmp_path / "roc.svg").write_text("mine")
    compare(evaluations, out=tmp_path)
    assert (tmp_path / "roc.svg").read_text() == "mine"
    assert [path.name for path in tmp_path.glob("heartfuse-*")] == ["heartfuse-roc.svg"]


def test_results_from_before_there_were_checksums_are_copied_first(tmp_path):
    folder = shutil.copytree(FORMAT_1_RUN.with_name("run_format_2"), tmp_path / "run")
    (folder / ".results.json").write_text('["methods.txt"]')
    (folder / "methods.txt").write_text("perhaps mine")
    for _ in range(2):
        rescore(folder)
        assert (folder / "earlier" / "methods.txt").read_text() == "perhaps mine"
        assert (folder / "methods.txt").read_text() != "perhaps mine"


@pytest.mark.parametrize("cache_is_on", [True, False])
def test_paid_answers_make_way_only_for_others_and_only_if_the_cache_has_them(endpoint, tmp_path, cache_is_on):
    asking = {"test": "tehran", "llm": "a", "base_url": endpoint().url, "out": tmp_path}
    evaluate(**asking, limit=2, cache=cache_is_on)
    for overwrite in (lambda: evaluate(test="tehran", out=tmp_path), lambda: evaluate(test="tehran").save(tmp_path)):
        with pytest.raises(InputError, match="holds a language model's answers"):
            overwrite()
    if cache_is_on:
        assert evaluate(**asking, limit=3).summary.n == 3
    else:
        with pytest.raises(InputError, match="kept nowhere else"):
            evaluate(**asking, limit=3)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_at_any_rename_leaves_the_old_run_or_the_new(evaluations, tmp_path, monkeypatch, can_exchange):
    """A copy of everything, taken before each rename, is what a kill at that moment would leave."""
    old, new = evaluations
    live = tmp_path / "live"
    old.save(live / "run")
    moments = count()

    def copying_first(rename):
        def watched(*arguments, **options):
            shutil.copytree(live, tmp_path / f"killed {next(moments)}")
            return rename(*arguments, **options)

        return watched

    with monkeypatch.context() as patch:
        patch.setattr(files, "_exchange", copying_first(files._exchange if can_exchange else lambda *_: False))
        for name in ("rename", "replace"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        new.save(live / "run")
    left = [*tmp_path.glob("killed *"), live]
    assert len(left) > 1
    for parent in left:
        folder = find_run(parent / "run")
        patients = 40 if parent == live else 30
        assert len(load_run(folder).cases) == json.loads((folder / "summary.json").read_text())["n"] == patients
    assert [path.name for path in live.iterdir()] == ["run"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot exchange two folders")
def test_a_bundle_is_in_its_folder_at_every_moment_of_its_replacement(bundle, tmp_path, monkeypatch):
    save_bundle(bundle, tmp_path / "model")
    monkeypatch.setattr(Path, "rename", lambda *_: pytest.fail("The bundle was moved out of its folder."))
    save_bundle(replace(bundle, cases=None), tmp_path / "model")
    assert load_bundle(tmp_path / "model").cases is None


def test_a_run_is_written_into_the_folder_that_the_shell_stands_in(evaluations, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for evaluation in evaluations:
        evaluation.save(".")
        assert rescore(".").summary.n == evaluation.summary.n
