"""The README's node, in a folder of the user's own, with the mistakes that beginners make."""

import json
import re
from pathlib import Path

import pytest
from zenrig.core.runtime import stuck
from zenrig.tools import cli

README = (Path(__file__).parents[2] / "README.md").read_text()
NODE = re.search(r"```python\n([^`]*class KeepBack[^`]*)```", README)[1]
ROBOT = re.search(r"```yaml\n([^`]*keep_back: [^`]*)```", README)[1]
SCENARIO = "robot: robot.yaml\nchanges: {nodes: {camera: {enabled: false}}}\nsteps: [wait: 0.3]\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(right="", wrong="", *options, scenario="scenario.yaml", encoding="utf-8-sig"):
        assert right in NODE + ROBOT
        for name, text in {"keep_back.py": NODE, "robot.yaml": ROBOT, "scenario.yaml": SCENARIO}.items():
            Path(name).write_text(text.replace(right, wrong), encoding, newline="\r\n")  # as Windows saves it
        return cli.run(["run", scenario, *options]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def line_of(text):
    line = NODE[: NODE.index(text)].count("\n") + 1
    return f"keep_back.py:{line}"


def test_it_drives_and_what_it_prints_stays_out_of_the_result(run):
    status, out, err = run("too_near =", "print('thinking'); too_near =", "--json")
    assert status == 0 and json.loads(out)["runs"][0]["path_m"] > 0.5 and "thinking" in err


def test_its_settings_are_compared_through_a_path_with_backslashes(run):
    compare = ("--compare", "nodes.keep_back.params.distance_m=1,10", "--jobs", "2", "--json")
    status, out, _ = run(": keep_back.py", r": .\keep_back.py", *compare)
    drives, stands = (variant["runs"][0]["path_m"] for variant in json.loads(out)["variants"])
    assert status == 0 and drives > 0.5 and stands < 0.01


@pytest.mark.parametrize(("wrong", "raised"), [("1 / 0", "ZeroDivisionError"), ("exit()", "SystemExit")])
def test_an_error_fails_the_run_and_names_its_line_with_any_number_of_jobs(run, wrong, raised):
    (status, _, alone), (_, _, shared) = (run("scan.range_at(0.0)", wrong, "--jobs", jobs) for jobs in "12")
    assert status == 1 and raised in alone and line_of("scan.range_at") in alone and shared == alone


@pytest.mark.parametrize("jobs", "12")
def test_an_error_in_close_fails_each_run_and_the_batch_goes_on(run, jobs):
    closing = "    def close(self): 1 / 0\n    @on"
    status, out, _ = run("    @on", closing, "--seeds", "2", "--jobs", jobs, "--json")
    reason = (
        f"while closing, the keep_back node raised ZeroDivisionError('division by zero') in {line_of('@on')}"
    )
    assert (
        status == 1 and [each["reason"].split(" at ")[0] for each in json.loads(out)["runs"]] == [reason] * 2
    )


@pytest.mark.parametrize(
    ("jobs", "forever"), [("1", "pass"), ("2", "import threading; threading.Event().wait()")]
)
def test_a_handler_that_never_returns_fails_its_run_and_the_recording_replays(
    run, monkeypatch, jobs, forever
):
    monkeypatch.setattr(stuck, "LIMIT_S", 1.5)
    hanging = f"while self.now_s > 0.25: {forever}\n        too_near ="
    status, out, _ = run("too_near =", hanging, "--jobs", jobs, "--record", "kept", "--json")
    (outcome,) = json.loads(out)["runs"]
    assert (
        status == 1 and f"the keep_back node hung for 1.5 s in {line_of('too_near =')}" in outcome["reason"]
    )
    assert cli.run(["replay", outcome["recording"], "--verify", "--node", "keep_back"]) == 0


def test_a_run_in_which_the_gate_holds_the_robot_says_why(run):
    assert "keep_back asked for too" in run("else 0.3", "else 30.0")[2]


def test_a_bad_message_is_shown_with_its_line(run):
    err = run("linear_mps", "linear")[2]
    assert "did you mean 'linear_mps'" in err and line_of("linear_mps") in err


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("@on(topics.LIDAR)", "@on", "expected a topic"),
        ("topics.LIDAR", "'lidar'", "expected a topic"),
        ("topics.CMD_VELOCITY", "Velocity", "expected a topic"),
        ("Params(Config)", "Params", "class Params(Config)"),
        ("    @on", "    def __init__(self): pass\n    @on", "start(self)"),
        ("class KeepBack", "exit()\nclass KeepBack", "SystemExit"),
        (": keep_back.py", ": keep_back", "did you mean 'keep_back.py'"),
    ],
)
def test_a_mistake_is_named_before_any_run(run, right, wrong, message):
    status, _, err = run(right, wrong)
    assert status == 2 and message in err and "robot.yaml:" in err


def test_the_wrong_file_the_wrong_encoding_and_too_many_seeds_are_named(run):
    assert "is a robot" in run(scenario="robot.yaml")[2]
    assert "save it as UTF-8" in run(encoding="utf-16")[2]
    assert "at most 100,000" in run("", "", "--seeds", "1000000000")[2]
