"""The manual's commands run, its generated parts are current, and its links lead somewhere."""

import importlib
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import polars as pl
import pytest
import typer

from heartfuse.cli.main import app
from support import BARE_PATIENT, PATIENT, ROOT, need_module, shared_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    pl.DataFrame([PATIENT, BARE_PATIENT]).write_csv(tmp_path / "patients.csv")
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pages_with("sh")
def test_quick_commands_run_as_shown(page, scratch):
    script = "".join(blocks(page, "sh"))
    if "tehran.csv" in script:
        shutil.copy(shared_file("data/outside/tehran.csv"), scratch)
    if "judgements.csv" in script:
        shutil.copy(ROOT / "eval/data/tehran_judgements.csv", scratch / "judgements.csv")
    if "data/" in script:
        (scratch / "data").symlink_to(shared_file("data/published"))
    if re.search("heartfuse (train|eval|reproduce|cases|prompts preview)", script):
        need_module("sklearn", "train")
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("python")
def test_python_examples_run_as_shown(page, scratch):
    script = "".join(blocks(page, "python"))
    if "EnsembleClassifier" in script:
        need_module("sklearn", "train")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("console")
def test_commands_that_need_a_key_or_a_long_time_have_real_options(page):
    text = "".join(blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^\$ (?:\w+=\S+ )*heartfuse (.*)", text, re.MULTILINE):
        words, command = shlex.split(re.split(r" [|>&]", line)[0], comments=True), typer.main.get_command(app)
        while getattr(command, "commands", None):
            command = command.commands[words.pop(0)]
        assert command.make_context("heartfuse", words).params is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target


def test_the_generated_parts_are_current():
    regenerated = runpy.run_path(str(ROOT / "docs" / "generate.py"))["regenerated"]
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        assert regenerated(text) == text, "Run: python docs/generate.py"


def named_in_the_manual(owner, names):
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    members = [getattr(owner, name) for name in names if re.search(rf"`{name}[`(]|\b{name}\(", text)]
    return [each for each in members if inspect.isroutine(each) and each.__module__.startswith("heartfuse")]


def undescribed_arguments(function, documented):
    names = []
    for parameter in inspect.signature(function).parameters.values():
        is_typed_dict = parameter.kind is parameter.VAR_KEYWORD and get_args(parameter.annotation)
        names += get_args(parameter.annotation)[0].__annotations__ if is_typed_dict else [parameter.name]
    described = inspect.getdoc(documented) or ""
    return [name for name in names if name != "self" and not re.search(rf"^ *\**{name} ?:", described, re.MULTILINE)]


@pytest.mark.parametrize("package", ["heartfuse.tools", "heartfuse.eval", "heartfuse.models"])
def test_help_describes_every_argument_of_the_functions_that_the_manual_names(package):
    if package == "heartfuse.models":
        need_module("sklearn", "train")
    module = importlib.import_module(package)
    functions = {function: function for function in named_in_the_manual(module, module.__all__)}
    for name in {"Evaluation", "EnsembleClassifier"} & set(module.__all__):
        kind = getattr(module, name)
        functions |= {method: method for method in named_in_the_manual(kind, dir(kind))}
    if package == "heartfuse.models":
        functions[module.EnsembleClassifier.__init__] = module.EnsembleClassifier
    assert functions
    lacking = {each.__qualname__: undescribed_arguments(each, documented) for each, documented in functions.items()}
    assert {name: arguments for name, arguments in lacking.items() if arguments} == {}
