"""Map, add a keep-out, start anew, patrol, dock, and make a test of the night's incident. In lock-step."""

import io
import json
import runpy
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
from zenrig import run_scenario, topics
from zenrig.core.runtime.recording import journals, read_messages
from zenrig.core.runtime.steps import read_steps
from zenrig.hal.sim.base import SimBase
from zenrig.tools.cli import run

OFFICE = """
start: [1.5, 1.5, 3.14]
walls: [points: [[0, 0], [7, 0], [7, 4], [0, 4], [0, 0]]]
boxes: [{centre: [3.5, 2.2], size_m: [1.0, 0.8]}, {centre: [6.5, 3.4], size_m: [0.9, 1.1]}]
tags: [{id: 4, pose: [0.05, 1.5, 0.0]}]
"""
DAY = """
world: office.yaml
known_map: false
steps: [name_place: home, explore, go_to: [5.5, 1.0], name_place: store, save_map: saved]
"""
KEEP_OUT = "keep_out: [outline: [[3, 0], [4, 0], [4, 1.8], [3, 1.8]]]\n"  # on the short way between the two
NIGHT = """
world: office.yaml
map: saved
start: [5.5, 1.5, 1.0]
known_start: false
steps: [patrol: {waypoints: [home, store], laps: 1}, dock: 4]
faults: [{at_s: 24, kill: lidar, for_s: 1}]
"""


def zenrig(*words):
    with redirect_stdout(io.StringIO()) as out:
        status = run([*map(str, words), "--json"])
    return status, json.loads(out.getvalue())


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("office")):
        for name, text in (("office", OFFICE), ("day", DAY), ("night", NIGHT)):
            Path(f"{name}.yaml").write_text(text)
        assert (day := run_scenario("day.yaml")).success, day.reason
        with Path("saved/world.yaml").open("a") as file:
            file.write(KEEP_OUT)
        (outcome,) = zenrig("run", "night.yaml", "--record", "runs")[1]["runs"]
        assert outcome["success"], outcome["reason"]
    return folder / outcome["recording"]


def test_from_a_new_map_to_a_test_of_the_nights_incident(night, tmp_path, monkeypatch):
    stored = (each for each in read_messages(night) if each.topic == topics.SIM_STATE.name)
    poses = [topics.SIM_STATE.decode(each.packet).pose for each in stored]
    assert min(y_m for x_m, y_m, _ in poses if 3 < x_m < 4) > 2.6

    incidents = zenrig("why", night)[1]["incidents"]
    (stop,) = (each for each in incidents if each["rule"] == "lidar_stale")
    assert stop["root_cause"] == "The lidar node was killed" and stop["speed_mps"] > 0

    options = "--node", "controller", "--incident", stop["number"]
    assert zenrig("replay", night, *options)[0] == 0
    status, changed = zenrig("replay", night, *options, "--set", "algorithm=pursuit")
    assert status == 1 and changed["first_difference"]["topic"] == "cmd/velocity"

    monkeypatch.chdir(tmp_path)
    made = zenrig(*shlex.split(stop["test"])[1:])[1]
    test = runpy.run_path(made["test"])["test_drive_behaves_as_recorded"]
    test()
    command = SimBase.command
    monkeypatch.setattr(SimBase, "command", lambda self, left, right: command(self, -left, right))
    with pytest.raises(AssertionError, match="sim/motors field left_rps"):
        test()


def test_the_debugger_stops_in_the_node_and_not_in_the_wait_that_its_sequence_is_in(night):
    steps = read_steps(journals(night)["docker", 0])
    waits = [each.number for each in steps if each.subject == "goal/follow_path_status"]
    words = "replay", night, "--node", "docker", "--break-step", str(waits[-10])
    done = subprocess.run(
        [sys.executable, "-c", "from zenrig.tools.cli import main; main()", *words],
        input="c\n",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "nodes/docker.py(" in done.stdout.splitlines()[0], done.stdout
