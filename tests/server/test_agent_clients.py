"""Claude Code, Codex and Gemini CLI themselves, set up by `heartfuse install`, with a scripted model."""

import json
import shlex
import sys

import pytest

from heartfuse.server import Toolbox
from heartfuse.tools import fuse_judgement, score_patient
from support import PATIENT, run_heartfuse
from support.agent_clients import assess_in, need_isolated_clients
from support.agent_models import LAST_WORDS

need_isolated_clients()

CONFIGS = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "gemini-cli": ".gemini/settings.json"}


@pytest.mark.parametrize("client", CONFIGS)
def test_a_client_completes_an_assessment_even_if_the_server_starts_slowly(client, tmp_path, bundle):
    config = tmp_path / CONFIGS[client]
    if client == "gemini-cli":  # what a user chooses at its first start
        config.parent.mkdir()
        config.write_text(json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}))
    home = {"HOME": str(tmp_path), "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "", "GEMINI_CLI_HOME": ""}
    assert run_heartfuse("install", client, env=home).returncode == 0

    slow_python = tmp_path / "slow-python"
    slow_python.write_text(f'#!/bin/sh\nsleep 3\nexec {shlex.quote(sys.executable)} "$@"\n')
    slow_python.chmod(0o700)
    assert sys.executable in config.read_text()
    config.write_text(config.read_text().replace(sys.executable, str(slow_python)))

    seen = assess_in(client, tmp_path)
    assert (seen["status"], seen["stdout"].strip()) == (0, LAST_WORDS), seen["stderr"]
    for tool in Toolbox(bundle).listing:
        assert any(name.endswith(tool.name) for name in seen["offered"]), tool.name
    score, fusion = map(json.dumps, seen["results"])
    assert str(score_patient(bundle, PATIENT).probability) in score
    assert str(fuse_judgement(bundle, PATIENT, 0.7).probability) in fusion
