"""Commands that need no running stack, called in this process."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.stats import binomtest
from zenrig import topics
from zenrig.core.runtime.recording import read_messages
from zenrig.tools import cli
from zenrig.tools.scenarios.comparison import wilson_interval

EXAMPLES = Path(__file__).parents[2] / "examples"
NO_CAMERA = "changes: {nodes: {camera: {enabled: false}}}\n"


@pytest.fixture
def zenrig(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = cli.run(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def run(zenrig):
    def call(text, *options):
        Path("scenario.yaml").write_text(NO_CAMERA + text)
        status, out, _ = zenrig("run", "scenario.yaml", "--json", *options)
        document = json.loads(out)
        assert status == (0 if document["success_rate"] == 1 else 1)
        return document["runs"]

    return call


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("up rovr", "did you mean 'rover'"),
        ("up --world nowhere.yaml", "nowhere.yaml: no such world file"),
        ("up --start 1,2,3,4", "is not X,Y"),
        ("up --start -40,-2,0", "off the map"),
        ("up --name a/b", "the name 'a/b'"),
        ("up --seed -1", "negative"),
        ("goto 1,nan", "is not X,Y"),
        ("goto 1;2", "is not X,Y"),
        ("goto 1.5 2.5", "is not X,Y"),
        ("goto", "is not X,Y"),
        ("name-place 3,4", "would read that as X,Y"),
        ("goto kitchen --fast", "--fast"),
        ("drive 0.1 --seconds -1", "duration_s"),
        ("skill goto", "did you mean 'go_to'"),
        ("skill wait soon", "duration_s"),
        ("topic-view sensor/lidr", "did you mean 'sensor/lidar'"),
        ("topic-view --count 0", "above 0"),
        ("logger -o log.csv", ".mcap or .jsonl"),
        ("logger -o nowhere/log.mcap", "does not exist"),
        ("logger -o junk.mcap", "overwrites nothing"),
        ("replay nowhere", "no such recording"),
        ("replay junk.mcap", "junk.mcap"),
        ("replay empty.jsonl", "no readable message"),
        ("replay . --verify", "not a recording"),
        ("replay junk.mcap --verify", "needs a recording's folder"),
        ("replay junk.mcap --speed 0", "above 0"),
        ("run kitchen --seeds 0", "above 0"),
        ("run kitchen --record junk.mcap", "junk.mcap"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_bad_input_exits_2_with_its_cause_before_connecting(zenrig, arguments, message):
    Path("junk.mcap").write_bytes(b"\x00junk\n" * 9)
    Path("empty.jsonl").touch()
    status, _, errors = zenrig(*arguments.split())
    assert status == 2 and message in errors


@pytest.mark.parametrize(
    "arguments", ["status", "why", "goto -1,-2", "estop", "reset", "topic-view", "logger"]
)
def test_with_no_stack_a_command_fails_and_says_so(zenrig, arguments):
    status, out, errors = zenrig(*arguments.split(), "--json")
    assert status == 1 and "no stack is running" in errors and "no stack" in json.loads(out)["reason"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps:\n  - goto: kitchen", ":2: unknown skill 'goto'; did you mean 'go_to'"),
        ("steps:\n  - wait: 1\n  - go_to: [1]", ":3: go_to: target: expected a name, [x, y]"),
        ("steps:\n  - go_to: kitchen\n    wait: 1", ":2: a step is one"),
        ("steps: []", ":1: steps"),
        ("steps: [reset]\ntimeout: 3", ":2: unknown key 'timeout'; did you mean 'timeout_s'"),
        ("steps: [reset]\nworld: flat.yaml", "flat.yaml: no such world file"),
        ("steps: [reset]\nstart: [0.1, 0.1, 0]", ":2: the start (0.1, 0.1) puts the robot in a wall"),
        ("steps: [reset]\nfaults: [{at_s: 1, silence: laser}]", ":2: unknown node 'laser'"),
        ("steps: [reset]\nfaults: [{at_s: 1}]", ":2: faults.0: a fault needs exactly one"),
        ("steps: [reset]\nsuccess: {in_room: attic}", ":2: unknown room 'attic'"),
        ("steps: [reset]\nchanges: {body: {wide: 1}}", ":2: unknown key 'wide'"),
        ("steps: [reset]\nchanges: {nodes: {planer: }}", "scenario.yaml:2: unknown node 'planer'"),
        ("steps: [reset]\nmap: old.yaml", "old.yaml: no such world file"),
    ],
)
def test_a_bad_scenario_names_file_line_and_cause(zenrig, text, message):
    Path("scenario.yaml").write_text(text)
    status, _, errors = zenrig("run", "scenario.yaml")
    assert status == 2 and "scenario.yaml" in errors and message in errors


def test_a_seed_decides_the_whole_run(run):
    def essence(outcome):
        return outcome | {"wall_time_s": 0}

    text = "start: random\nsteps: [go_to: random]"
    first, second = run(text, "--seeds", 2)
    assert essence(second) == essence(run(text, "--first-seed", 1)[0])
    assert first["success"] and second["success"] and first["goals"] != second["goals"]
    assert first["final_pose"][:2] == pytest.approx(first["goals"][0], abs=0.15)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("steps: [go_to: attic]", "step 1, go_to attic: unknown"),
        ("steps: [estop, go_to: kitchen]", "latched"),
        ("steps: [go_to: kitchen]\ntimeout_s: 2", "timed out"),
        ("steps: [wait: 1]\nsuccess: {in_room: kitchen}", "outside kitchen"),
        ("steps: [wait: 1]\nsuccess: {near: [0, 0]}", "m from [0.0, 0.0]"),
        ("steps: [go_to: kitchen]\nsuccess: {goal_within_m: 1e-6}", "it reported arrival, but"),
    ],
)
def test_a_refused_step_or_an_unmet_condition_is_a_failed_run(run, text, reason):
    (outcome,) = run(text)
    assert not outcome["success"] and reason in outcome["reason"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("silence: lidar", "lidar"),
        ("freeze: lidar", "lidar"),
        ("delay: lidar", "lidar"),
        ("kill: controller", "controller"),
    ],
)
def test_a_fault_at_full_speed_starts_the_braking_within_half_a_second(run, fault, cause):
    Path("hall.yaml").write_text(
        "walls: [{points: [[0, 0], [20, 0], [20, 4], [0, 4], [0, 0]]}]\nstart: [1, 2, 0]"
    )
    text = f"world: hall.yaml\ntimeout_s: 6\nsteps: [go_to: [18, 2]]\nfaults: [{{at_s: 3.03, {fault}}}]"
    (outcome,) = run(text, "--record", "runs")
    stored = [entry for entry in read_messages(Path(outcome["recording"])) if entry.topic == "sim/state"]
    speeds = {round(entry.time_s, 2): topics.SIM_STATE.decode(entry.packet).linear_mps for entry in stored}
    assert speeds[3.02] > 0.95 and speeds[3.52] < speeds[3.02] - 0.03 and abs(speeds[max(speeds)]) < 0.02
    assert not outcome["success"] and not outcome["contacts"] and cause in outcome["stops"][-1]["cause"]


def test_a_carried_robot_finds_itself_and_still_arrives_and_the_run_verifies(run, zenrig):
    faults = "faults: [{at_s: 2, carry: [8.5, 2.5, 1]}, {at_s: 6, kill: estimator}, {at_s: 8, kill: drive}]"
    assert run(f"steps: [go_to: kitchen]\n{faults}", "--record", "runs")[0]["success"]
    status, out, _ = zenrig("replay", "runs", "--verify")
    assert status == 0 and "estimator (restart 1)" in out and "gap" not in out


@pytest.mark.parametrize(
    "scenario", ["kitchen", "warehouse-errands", EXAMPLES / "wall_follower", EXAMPLES / "errands"]
)
def test_the_shipped_scenarios_pass(zenrig, scenario):
    status, out, errors = zenrig("run", scenario)
    assert status == 0 and "1 of 1 succeeded" in out, errors


@pytest.mark.parametrize(("successes", "runs"), [(0, 1), (1, 1), (7, 10), (100, 100)])
def test_the_interval_is_wilsons(successes, runs):
    assert wilson_interval(successes, runs) == pytest.approx(
        binomtest(successes, runs).proportion_ci(method="wilson")
    )


def test_every_public_name_exists_and_a_client_loads_neither_numba_nor_opencv():
    program = (
        "import sys, zenrig; zenrig.connect, zenrig.Node, zenrig.topics;"
        "assert not {'numba', 'cv2'} & set(sys.modules); [getattr(zenrig, name) for name in dir(zenrig)]"
    )
    assert subprocess.run([sys.executable, "-P", "-c", program]).returncode == 0


def test_verify_exits_1_and_names_the_first_differing_node_step_and_field(run, zenrig):
    recording = Path(run("steps: [drive: 0.2]", "--record", "runs")[0]["recording"])
    manifest = json.loads((recording / "manifest.json").read_text())
    manifest["robot"]["base"]["accel_mps2"] = 0.9
    (recording / "manifest.json").write_text(json.dumps(manifest))
    status, out, _ = zenrig("replay", recording, "--verify")
    assert status == 1 and re.search(
        r"First difference: node drive, step \d+ .*sim/motors field left_rps", out
    )


def test_skill_lists_the_registry(zenrig):
    status, out, _ = zenrig("skill")
    assert status == 0 and re.search(r"go_to\(target\) +Drive to a room", out)
