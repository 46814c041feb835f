"""Runs a real agent client against a scripted model, in a network namespace that has only loopback."""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading

from . import ROOT, skip_unless
from .agent_models import AgentModel
from .node import node_tools

_ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
_PROMPT = "Use heartfuse to assess the patient."


def need_isolated_clients():
    programs = node_tools() / "node_modules" / ".bin"
    is_installed = all((programs / name).exists() for name in ("claude", "codex", "gemini"))
    skip_unless(is_installed, "needs the agent clients, which .ci/node-tools installs")
    may_isolate = shutil.which("unshare") and subprocess.run([*_ISOLATED, "true"], capture_output=True).returncode == 0
    skip_unless(may_isolate, "needs the right to make a network namespace with unshare")


def assess_in(client, home):
    """What the client printed, the tools that it offered the model, and the results that it passed on."""
    path = os.pathsep.join([str(node_tools() / "node_modules" / ".bin"), os.defpath])
    environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": path, "PYTHONPATH": str(ROOT / "tests")}
    command = [*_ISOLATED, sys.executable, "-m", __name__, client]
    done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _command(client, url):
    """The command for one turn with no questions, and the variables that point it at the scripted model."""
    if client == "claude-code":
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none"}
        variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        return ["claude", "--print", _PROMPT, "--allowedTools", "mcp__heartfuse"], variables
    if client == "codex":
        provider = f'model_providers.scripted={{name="Scripted", base_url="{url}/v1", wire_api="responses"}}'
        settings = ["-c", provider, "-c", "model_provider=scripted", "--model", "scripted"]
        return ["codex", "exec", "--skip-git-repo-check", *settings, _PROMPT], {}
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [
        "gemini",
        "--model",
        "gemini-2.5-flash",
        "--allowed-mcp-server-names",
        "heartfuse",
        "-p",
        _PROMPT,
    ], variables


def _switch_on_loopback():
    assert os.getpid() == 1, "Start this through assess_in, which makes the namespaces."
    set_flags, up_and_running = 0x8914, 0x49
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sh22x", b"lo", up_and_running))


if __name__ == "__main__":
    _switch_on_loopback()
    with AgentModel() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        command, variables = _command(sys.argv[1], model.url)
        done = subprocess.run(
            command, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    outcome = {"status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}
    print(json.dumps(outcome | {"offered": model.offered, "results": model.results}))
