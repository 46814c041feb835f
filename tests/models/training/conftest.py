import pytest


@pytest.fixture
def in_this_process(monkeypatch):
    """Starting workers takes longer than most of these fits."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
