import json
import re
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.errors import InputError
from heartfuse.server.desktop.config import JsonConfig, TomlConfig

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, links and signals")
ENTRY = {"command": 'C:\\Users\\Zoë\'s "new" PC\\python.exe', "args": ["-m", "heartfuse.cli"]}
TEXT = st.text() | st.just("half an emoji \ud83d")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
KILLED_AT_EACH_STEP = """
import itertools, os, pathlib, sys
from heartfuse.server.desktop.config import JsonConfig

for step in itertools.count():
    path = pathlib.Path(str(step), "mcp.json").absolute()
    path.parent.mkdir()
    path.write_text('{"servers": {"old": {}}}')
    if not os.fork():
        steps = itertools.count()
        sys.addaudithook(lambda event, _: next(steps) == step and os._exit(9))
        JsonConfig(path, "servers").save_entry("new", {})
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != 9:
        sys.exit(status)
"""


@pytest.fixture
def config(tmp_path):
    return JsonConfig(tmp_path / "mcp.json", "servers")


@settings(max_examples=40)
@given(JSON, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_whatever_a_file_holds_is_written_back_and_backed_up(tmp_path_factory, value, encoding):
    config = JsonConfig(tmp_path_factory.mktemp("config") / "mcp.json", "servers")
    original = {"z": value, "servers": {"other": value}, "a": 1}
    config.path.write_bytes(saved := json.dumps(original, indent=1).replace("\n", "\r\n").encode(encoding))
    backup = config.save_entry("ours", ENTRY)
    original["servers"] = {"other": value, "ours": ENTRY}
    assert json.dumps(json.loads(config.path.read_text("utf-8"))) == json.dumps(original)
    assert backup.read_bytes() == saved


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xef\xbb\xbf\r\n", b"{}"])
def test_an_empty_file_has_no_servers(config, content):
    config.path.write_bytes(content)
    assert config.entry("ours") is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "servers": {}}', "line 2, column 3 has a comment"),
        (b'{"servers": {"a": {},}}', "line 1, column 2. is not plain JSON"),
        (b'{"servers": {"a": {}}, "servers": {"b": {}}}', "'servers' appears twice"),
        (b'{"servers": []}', "must list the servers"),
        (b"[]", "must list the servers"),
        (b'{"name": "Zo\xeb"}', "not UTF-8"),
        (b"[" * 100_000, "decoding a JSON array"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_could_not_be_written_back_whole_is_refused(config, content, cause):
    config.path.write_bytes(content)
    with pytest.raises(InputError, match=f"left alone: .*{cause}.*`print=True`"):
        config.entry("ours")


def test_a_folder_is_not_taken_for_the_file(tmp_path):
    with pytest.raises(InputError, match="Give `config=` the client's own file"):
        JsonConfig(tmp_path, "servers").entry("ours")


def test_no_backup_replaces_an_earlier_one(config):
    backups = [config.save_entry("ours", {"edition": edition}) for edition in range(3)]
    assert backups[0] is None
    assert [json.loads(backup.read_text())["servers"]["ours"]["edition"] for backup in backups[1:]] == [0, 1]


@posix_only
def test_a_link_stays_a_link_and_no_copy_is_more_open_than_the_file(config, tmp_path):
    real = tmp_path / "dotfile.json"
    real.write_text("{}")
    real.chmod(0o640)
    config.path.symlink_to(real)
    backup = config.save_entry("ours", ENTRY)
    assert config.path.is_symlink()
    assert json.loads(real.read_text()) == {"servers": {"ours": ENTRY}}
    assert real.stat().st_mode & 0o777 == backup.stat().st_mode & 0o777 == 0o640


@posix_only
def test_death_at_any_step_leaves_the_old_file_or_the_new_one_with_its_backup(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_STEP], cwd=tmp_path, check=True)
    outcomes = {
        tuple(list(json.loads(file.read_text())["servers"])[-1] for file in sorted(folder.glob("mcp*")))
        for folder in tmp_path.iterdir()
    }
    assert outcomes == {("old",), ("old", "old"), ("new", "old")}


TOML_LAYOUTS = {
    "empty": "",
    "no last newline": '# first\nmodel = "x" # second',
    "other servers": '[servers.a] # first\ncommand = "a"\n\n# second\n[profile]\nx = 1.5\n',
    "scattered": '[servers.a]\ncommand = "a"\n# first\n[profile]\nx = 1\n[servers.b] # second\ncommand = "b"\n',
    "dotted keys": 'servers.a.command = "a" # first\n# second\n[profile]\nx = 1\n',
    "inline": 'servers = { a = { command = "a" } } # first\n# second\n',
    "an old entry": '[servers.ours]\ncommand = "gone" # first\nargs = []\n\n# second\n[profile]\nx = 1\n',
    "an old entry, scattered": (
        '[servers.ours] # first\ncommand = "gone"\n[profile]\nx = 1\n# second\n[servers.b]\ncommand = "b"\n'
    ),
    "an old inline entry": '[servers]\nours = { command = "gone" } # first\n# second\n',
    "a remote entry": '# first\n[servers.ours]\nurl = "https://example.org"\n\n# second\n[profile]\nx = 1\n',
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", TOML_LAYOUTS)
def test_a_toml_file_keeps_its_comments_its_values_and_its_line_ends(tmp_path, layout, newline):
    text = TOML_LAYOUTS[layout]
    config = TomlConfig(tmp_path / "config.toml", "servers")
    config.path.write_text(text, encoding="utf-8-sig", newline=newline)
    config.save_entry("ours", ENTRY)
    written = config.path.read_bytes().decode()
    expected = tomllib.loads(text)
    expected.setdefault("servers", {})["ours"] = ENTRY
    assert tomllib.loads(written) == expected
    assert re.findall(r"#[ \w]*", written) == re.findall(r"#[ \w]*", text)
    if text:
        assert set(re.findall(r"\r?\n", written)) == {newline}
    if "ours" not in text and "# second\n[" in text:  # a new entry comes between no comment and its table
        assert re.search(r"# second\s+\[(profile|servers.b)", written)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"a = 1\n[b", "not valid TOML"), (b"servers = 1", "must list the servers"), (b"a = '\xeb'", "not UTF-8")],
)
def test_a_broken_toml_file_is_refused(tmp_path, content, cause):
    config = TomlConfig(tmp_path / "config.toml", "servers")
    config.path.write_bytes(content)
    with pytest.raises(InputError, match=f"left alone: .*{cause}"):
        config.save_entry("ours", ENTRY)
    assert config.path.read_bytes() == content
