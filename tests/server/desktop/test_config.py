import itertools
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.models.errors import InputError
from heartfuse.server.desktop.config import ConfigFile

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, links and signals")
TEXT = st.text() | st.just("half an emoji \ud83d")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
KILLED_AT_A_STEP = """
import itertools, os, pathlib, sys
from heartfuse.server.desktop.config import ConfigFile

steps = itertools.count()
sys.addaudithook(lambda event, _: next(steps) == int(sys.argv[2]) and os._exit(9))
ConfigFile(pathlib.Path(sys.argv[1]), "servers").write({"new": True})
"""


@pytest.fixture
def config(tmp_path):
    return ConfigFile(tmp_path / "mcp.json", "servers")


@settings(max_examples=40)
@given(JSON, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_whatever_a_file_holds_is_written_back_and_backed_up(tmp_path_factory, value, encoding):
    config = ConfigFile(tmp_path_factory.mktemp("config") / "mcp.json", "servers")
    original = {"z": value, "servers": {"other": value}, "a": 1}
    config.path.write_bytes(saved := json.dumps(original, indent=1).replace("\n", "\r\n").encode(encoding))
    backup = config.write(config.read())
    assert json.dumps(json.loads(config.path.read_text("utf-8"))) == json.dumps(original)
    assert backup.read_bytes() == saved


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xef\xbb\xbf\r\n", b"{}"])
def test_an_empty_file_has_no_servers(config, content):
    config.path.write_bytes(content)
    assert config.read() == {"servers": {}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "servers": {}}', "line 2, column 3 has a comment"),
        (b'{"servers": {"a": {},}}', "line 1, column 2. is not plain JSON"),
        (b'{"servers": {"a": {}}, "servers": {"b": {}}}', "'servers' appears twice"),
        (b'{"servers": []}', "must have the form"),
        (b"[]", "must have the form"),
        (b'{"name": "Zo\xeb"}', "not UTF-8"),
        (b"[" * 100_000, "decoding a JSON array"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_could_not_be_written_back_whole_is_refused(config, content, cause):
    config.path.write_bytes(content)
    with pytest.raises(InputError, match=f"left alone: .*{cause}.* --print"):
        config.read()


def test_a_folder_is_not_taken_for_the_file(tmp_path):
    with pytest.raises(InputError, match="Give --config the client's JSON file"):
        ConfigFile(tmp_path, "servers").read()


def test_no_backup_replaces_an_earlier_one(config):
    backups = [config.write({"edition": edition}) for edition in range(3)]
    assert backups[0] is None
    assert [json.loads(backup.read_text())["edition"] for backup in backups[1:]] == [0, 1]


@posix_only
def test_a_link_stays_a_link_and_no_copy_is_more_open_than_the_file(config, tmp_path):
    real = tmp_path / "dotfile.json"
    real.write_text("{}")
    real.chmod(0o640)
    config.path.symlink_to(real)
    backup = config.write({"new": True})
    assert config.path.is_symlink()
    assert json.loads(real.read_text()) == {"new": True}
    assert real.stat().st_mode & 0o777 == backup.stat().st_mode & 0o777 == 0o640


def test_death_at_any_step_leaves_the_old_file_or_the_new_one_with_its_backup(tmp_path):
    outcomes = set()
    for step in itertools.count():
        path = tmp_path / str(step) / "mcp.json"
        path.parent.mkdir()
        path.write_text('{"old": true}')
        status = subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, path, str(step)]).returncode
        outcomes.add(tuple(next(iter(json.loads(file.read_text()))) for file in sorted(path.parent.glob("mcp*"))))
        if status != 9:
            break
    assert status == 0
    assert outcomes == {("old",), ("old", "old"), ("new", "old")}
