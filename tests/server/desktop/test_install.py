import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from platformdirs import user_data_path

from heartfuse.models.bundle import EMBEDDED_BUNDLE
from heartfuse.models.errors import InputError
from heartfuse.server.desktop import entries, entry_name, find_client, runs_from_a_cache
from heartfuse.tools import score_patient
from support import PATIENT, heartfuse_command, run_heartfuse

pytestmark = pytest.mark.usefixtures("home")
OTHERS = {"theme": "dunkel ☾", "mcpServers": {"notes": {"command": "notes", "env": {"KEY": "x" * 30_000}}}}
KILLED_AT_THE_LAST_STEP = """
import os, sys
from heartfuse.cli.main import main

sys.addaudithook(lambda event, paths: event == "os.rename" and str(paths[1]).endswith(".json") and os._exit(9))
main()
"""


@pytest.fixture
def config(home):
    path = find_client("claude-desktop").usual_path()
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(OTHERS))
    return path


@pytest.fixture
def install_unchecked(monkeypatch):
    """Installs in this process, and does not start the server. It returns what was done."""

    async def six_tools(entry):
        return 6

    def install(name):
        client = find_client(name)
        return entries.install(client.config(), "heartfuse", entries.make_entry(client, [])).action

    monkeypatch.setattr(entries, "_count_tools", six_tools)
    return install


def servers(path):
    return json.loads(path.read_bytes())["mcpServers"]


@pytest.mark.anyio
async def test_the_entry_joins_the_others_and_starts_elsewhere_with_an_empty_path(config, home, bundle):
    original = config.read_bytes()
    done = run_heartfuse("install", "claude-desktop")
    assert f"Added heartfuse in {config}" in done.stdout
    assert "offers 6 tools" in done.stdout
    written = json.loads(config.read_bytes())
    entry = written["mcpServers"].pop("heartfuse")
    assert written == OTHERS
    assert [file.read_bytes() for file in config.parent.iterdir() if file != config] == [original]

    assert Path(entry["command"]).is_absolute()
    (home / "json.py").write_text("raise SystemExit('a module from the current folder ran')")
    async with Client(StdioServerParameters(**entry, env={"PATH": ""}, cwd=home)) as client:
        result = await client.call_tool("score_patient", PATIENT)
    assert result.structured_content["probability"] == score_patient(bundle, PATIENT).probability


def test_two_bundles_installed_at_once_each_get_an_entry_with_absolute_paths(home):
    shutil.copytree(EMBEDDED_BUNDLE, home / "our clinic")
    (home / "prompts").mkdir()
    (home / "prompts" / "instructions.j2").write_text("Be brief.")
    command = heartfuse_command("install", "cursor", "--config", "new/mcp.json")
    with subprocess.Popen([*command, "--model", "our clinic", "--prompts", "prompts"], cwd=home) as second:
        subprocess.run(command, cwd=home, check=True)
    assert second.returncode == 0
    written = servers(home / "new" / "mcp.json")
    assert written.keys() == {"heartfuse", "heartfuse-our-clinic"}
    options = ["--model", str(home / "our clinic"), "--prompts", str(home / "prompts")]
    assert written["heartfuse-our-clinic"]["args"] == written["heartfuse"]["args"] + options


def test_a_moved_installation_is_updated_once_and_keeps_the_users_additions(config, install_unchecked):
    config.write_text(json.dumps({"mcpServers": {"heartfuse": {"command": "/gone/python", "env": {"TZ": "UTC"}}}}))
    assert install_unchecked("claude-desktop") == "Updated"
    assert install_unchecked("claude-desktop") == "Found"
    entry = servers(config)["heartfuse"]
    assert (entry["command"], entry["env"]) == (sys.executable, {"TZ": "UTC"})
    assert len(list(config.parent.glob("*.bak"))) == 1


def test_codex_gets_toml_and_keeps_its_comments_and_the_users_additions(home, install_unchecked):
    path = home / ".codex" / "config.toml"
    path.parent.mkdir()
    ours = '[mcp_servers.heartfuse]\ncommand = "/gone/python" # mine\nstartup_timeout_sec = 20.5\n'
    rest = '\n[mcp_servers.heartfuse.env]\nTZ = "UTC"\n\n# Trusted\n[projects."/work"]\ntrust_level = "trusted"\n'
    path.write_text(ours + rest)
    assert install_unchecked("codex") == "Updated"
    assert install_unchecked("codex") == "Found"
    printed = tomllib.loads(run_heartfuse("install", "codex", "--print").stdout)["mcp_servers"]["heartfuse"]
    written = path.read_text()
    additions = {"startup_timeout_sec": 20.5, "env": {"TZ": "UTC"}}
    assert tomllib.loads(written)["mcp_servers"]["heartfuse"] == printed | additions
    assert printed["required"] is True
    assert "# mine" in written
    assert written.endswith(rest.lstrip())


def test_gemini_cli_gets_its_own_settings_file(home, install_unchecked):
    install_unchecked("gemini-cli")
    assert servers(home / ".gemini" / "settings.json")["heartfuse"].keys() == {"command", "args"}


@pytest.mark.anyio
async def test_the_setting_and_the_guideline_become_the_installed_servers_defaults(config):
    run_heartfuse("install", "claude-desktop", "--setting", "Angiography", "--guideline", "aha")
    async with Client(StdioServerParameters(**servers(config)["heartfuse"])) as client:
        result = await client.call_tool("score_patient", PATIENT)
    assert (result.structured_content["setting"], result.structured_content["guideline"]) == ("angiography", "aha")


def test_a_run_that_is_given_by_its_name_is_written_as_its_folder(home):
    folder = user_data_path("heartfuse") / "runs" / "tuesday"
    folder.mkdir(parents=True)
    (folder / "run.json").write_text("{}")
    done = run_heartfuse("install", "cursor", "--print", "--run", "tuesday", cwd=home)
    assert json.loads(done.stdout)["mcpServers"]["heartfuse"]["args"][-2:] == ["--run", str(folder)]


def test_print_gives_the_clients_form_and_writes_nothing(home):
    (home / "run").mkdir()
    done = run_heartfuse("install", "vscode", "--print", "--name", "heart", "--run", "run", cwd=home)
    entry = json.loads(done.stdout)["servers"]["heart"]
    assert (entry["type"], entry["args"][-2:]) == ("stdio", ["--run", str(home / "run")])
    assert list(home.iterdir()) == [home / "run"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [('{"mcpServers": ', [], "was left alone"), ("{}", ["--model", "missing"], "missing is not a bundle")],
)
def test_a_broken_file_or_a_server_that_does_not_answer_changes_nothing(config, content, options, message):
    config.write_text(content)
    done = run_heartfuse("install", "claude-desktop", *options)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    assert [file.read_text() for file in config.parent.iterdir()] == [content]


@pytest.mark.parametrize("room", [20_000, 40_000], ids=["during the new file", "during the backup"])
def test_a_disk_that_fills_loses_nothing(config, room):
    resource = pytest.importorskip("resource")
    config.write_text(original := json.dumps(OTHERS).ljust(50_000))
    done = run_heartfuse(
        "install",
        "claude-desktop",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert [file.read_text() for file in config.parent.iterdir()] == [original]


def test_a_killed_install_loses_nothing_and_a_rerun_finishes_it(config, install_unchecked):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_LAST_STEP, "install", "claude-desktop"])
    assert killed.returncode == 9
    assert json.loads(config.read_bytes()) == OTHERS
    assert install_unchecked("claude-desktop") == "Added"
    assert list(servers(config)) == ["notes", "heartfuse"]


def test_a_name_that_clients_would_reject_is_refused():
    with pytest.raises(InputError, match="Change `name=`"):
        entry_name("our clinic", None)


def test_an_environment_inside_a_cache_is_recognised(home, monkeypatch):
    (home / "env").mkdir()
    monkeypatch.setattr(sys, "prefix", str(home / "env"))
    (home / "env" / "CACHEDIR.TAG").touch()  # uv marks its lasting environments too
    assert not runs_from_a_cache()
    (home / "CACHEDIR.TAG").touch()
    assert runs_from_a_cache()
