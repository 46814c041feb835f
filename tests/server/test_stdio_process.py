"""The real server process, spoken to in raw JSON-RPC."""

import json
import math
import os
import random
import signal
import subprocess
import sys

import jsonschema
import psutil
import pytest

from support import PATIENT, heartfuse_command, run_heartfuse

TRAINING_LIBRARIES = ["catboost", "joblib", "lightgbm", "onnx", "pandas", "scipy", "sklearn", "torch", "xgboost"]
NEVER_IMPORTED = [*TRAINING_LIBRARIES, "openai"]
WITHOUT_THEM = (
    f"import sys; sys.modules.update(dict.fromkeys({NEVER_IMPORTED})); from heartfuse.cli.main import main; main()"
)
GOOD_CALLS = {
    "score_patient": PATIENT | {"st_slope": None, "prevalence": 0.3},
    "explain_features": PATIENT | {"setting": "angiography", "smoking": "former"},
    "find_similar_cases": PATIENT | {"k": 4, "balanced": True},
    "fuse_judgement": PATIENT | {"llm_probability": 0.7, "llm_probability_from_fields": 0.5, "calcium_score": 80},
    "score_patients": {"patients": [PATIENT]},
    "describe_model": {},
}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ODD_VALUES = [None, True, 0, 1, -1, 0.5, 63, 140, 1e308, 10**30, math.nan, math.inf, "", "NaN", "63", "male", "FLAT"]
ODD_VALUES += ["none", "\u0000", "٦٣", "[" * 5000, "{{7*7}}", [], [1], [[]], {}, {"age": 1}, [PATIENT, 5], "[{}]"]


class Server:
    def __init__(self, process):
        self.process = process
        self.request("initialize", HELLO)
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, params):
        self.send({"id": 1, "method": method, "params": params})
        reply = json.loads(self.process.stdout.readline())  # any stray output would fail here
        assert reply["jsonrpc"] == "2.0"
        return reply["result"]

    def call(self, name, arguments):
        return self.request("tools/call", {"name": name, "arguments": arguments})


@pytest.fixture
def server(tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", WITHOUT_THEM, "serve"], text=True, cwd=tmp_path, **pipes) as process:
        yield Server(process)
        assert process.communicate(timeout=30) == ("", "")  # it logs nothing, and so no patient
    assert process.returncode == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a process's libraries")
def test_every_tool_answers_with_no_training_library_or_openai_and_loads_no_native_module(server):
    def libraries():
        paths = (part.path for part in psutil.Process(server.process.pid).memory_maps())
        return {path for path in paths if ".so" in path or path.endswith((".pyd", ".dll"))}

    at_start = libraries()
    for name, arguments in GOOD_CALLS.items():
        assert not server.call(name, arguments).get("isError"), name
    assert libraries() == at_start


def test_a_thousand_generated_calls_each_get_a_valid_result_or_a_clear_error(server):
    tools = server.request("tools/list", {})["tools"]
    validators = {tool["name"]: jsonschema.Draft202012Validator(tool["outputSchema"]) for tool in tools}
    dice, refused = random.Random(0), 0
    first = server.call("score_patient", PATIENT)
    for _ in range(1000):
        name = dice.choice(list(GOOD_CALLS))
        arguments = {key: value for key, value in GOOD_CALLS[name].items() if dice.random() < 0.9}
        for _ in range(dice.choice([0, 0, 1, 1, 3])):
            arguments[dice.choice([*GOOD_CALLS[name], "stray", ""])] = dice.choice(ODD_VALUES)
        result = server.call(name, arguments)
        if result.get("isError"):
            refused += 1
            assert "report it" not in result["content"][0]["text"], arguments
            assert 20 < len(result["content"][0]["text"]) < 2000
        else:
            validators[name].validate(result["structuredContent"])
            assert 0 <= result["structuredContent"].get("probability", 0) <= 1
    assert 150 < refused < 850
    assert server.call("score_patient", PATIENT) == first


def test_a_missing_extra_is_one_line_with_the_install_command(tmp_path):
    command = [sys.executable, "-c", WITHOUT_THEM, "train", "table.csv", "-o", "model"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[train]"' in done.stderr


def test_serving_a_folder_that_is_no_bundle_says_how_to_make_one(tmp_path):
    done = run_heartfuse("serve", "--model", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "heartfuse train" in done.stderr


def test_the_demo_walks_a_clinic_patient_from_the_guideline_to_the_next_test(bundle):
    done = run_heartfuse("demo", env={"COLUMNS": "300"})
    served = bundle.predict(bundle.schema.encode(bundle.schema.example.patient)[None])[0]
    assert done.returncode == 0
    for words in (
        "27%",
        "RF-CL",
        f"a calculation of {served:.0%}",
        "CT angiography is",
        "model-labelled",
        "Not a medical device",
    ):
        assert words in done.stdout


def test_a_number_of_any_length_is_refused_and_the_server_goes_on(server):
    assert "age must be" in server.call("score_patient", PATIENT | {"age": "1" * 1_000_000 + "x"})["content"][0]["text"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_server_that_is_waiting_for_input_with_no_traceback(number):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = heartfuse_command("serve", "--setting", "angiography", "--guideline", "NICE")
    with subprocess.Popen(command, text=True, **pipes) as process:
        score = Server(process).call("score_patient", PATIENT)["structuredContent"]
        assert (score["setting"], score["guideline"]) == ("angiography", "nice")
        process.send_signal(number)
        assert process.wait(timeout=30) != 0
        assert process.stderr.read() == ""


def test_a_server_with_no_input_says_so():
    done = run_heartfuse("serve", preexec_fn=lambda: os.close(0))
    assert "Standard input or output is closed" in done.stderr


def test_a_client_that_goes_away_ends_the_server_quietly():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(heartfuse_command("serve"), text=True, **pipes) as process:
        server = Server(process)
        process.stdout.close()
        server.send({"id": 2, "method": "tools/list"})
        process.stdin.close()
        assert (process.stderr.read(), process.wait(timeout=30)) == ("", 0)


def test_redirected_results_are_utf_8_under_a_windows_code_page(tmp_path):
    (tmp_path / "t.csv").write_text("âge,décès\n" + "50,1\n60,0\n" * 10, encoding="utf-8")
    command = heartfuse_command("audit", tmp_path / "t.csv", "--target", "décès", "--json")
    printed = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    assert "décès" in json.dumps(json.loads(printed.decode("utf-8")), ensure_ascii=False)


def test_a_client_that_sends_many_calls_before_it_reads_gets_every_answer(server):
    call = {"method": "tools/call", "params": {"name": "score_patients", "arguments": {"patients": [PATIENT] * 50}}}
    for number in range(40):  # several times what either pipe holds
        server.send({"id": number, **call})
    replies = [json.loads(server.process.stdout.readline()) for _ in range(40)]
    assert sorted(reply["id"] for reply in replies) == list(range(40))
    assert all(len(reply["result"]["structuredContent"]["results"]) == 50 for reply in replies)


def test_every_request_before_the_end_of_the_input_is_answered(tmp_path):
    call = {"method": "tools/call", "params": {"name": "score_patient", "arguments": PATIENT}}
    messages = [
        {"id": 0, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        *({"id": number, **call} for number in range(1, 50)),
        {"id": "given up", **call},
        {"method": "notifications/cancelled", "params": {"requestId": "given up"}},
        {"id": 50, "method": "no/such/method"},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    with (tmp_path / "out").open("w") as out:
        subprocess.run(heartfuse_command("serve"), input=lines, stdout=out, text=True, timeout=60, check=True)
    replies = {reply["id"]: reply for reply in map(json.loads, (tmp_path / "out").read_text().splitlines())}
    assert all("result" in replies[number] for number in range(50))
    assert "error" in replies[50]
