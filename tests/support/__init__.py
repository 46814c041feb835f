"""Helpers that the tests share."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"

PATIENT = {
    "age": 63,
    "sex": "male",
    "chest_pain": "atypical_angina",
    "resting_bp": 145,
    "cholesterol": 233,
    "fasting_glucose_high": True,
    "resting_ecg": "normal",
    "max_heart_rate": 150,
    "exercise_angina": False,
    "st_depression": 1.2,
    "st_slope": "flat",
}
BARE_PATIENT = {name: PATIENT[name] for name in ("age", "sex", "chest_pain")}


def skip_unless(available, reason):
    """Skip the test or module for want of something. Where CI promises everything, fail instead."""
    if not available:
        if os.environ.get("HEARTFUSE_TEST_EVERYTHING"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)


def need_module(module, extra):
    skip_unless(importlib.util.find_spec(module), f"needs {module}, from the {extra} extra")


def shared_file(name):
    """A file of the public data beside the checkout, which is not ours to commit."""
    if not SHARED.is_dir():
        pytest.skip(f"needs ../shared/{name}", allow_module_level=True)
    return SHARED / name


def heartfuse_command(*arguments):
    return [sys.executable, "-P", "-m", "heartfuse.cli", *map(str, arguments)]


def run_heartfuse(*arguments, env=None, **options):
    """Run the real command. A traceback is never an answer."""
    done = subprocess.run(
        heartfuse_command(*arguments), capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
