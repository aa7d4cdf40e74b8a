"""`zenrig run --cluster` on a real Ray cluster. docs/development.md says how to run this."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
from live_stack import ZENRIG, eventually, zenrig, zenrig_json

ADDRESS = "127.0.0.1:10001"
NODE = """
import os, time
from pathlib import Path
from gains import SPEED_MPS
from zenrig import Config, Node, Output, Velocity, every, topics

class Cruise(Node):
    class Params(Config):
        mood: str = "good"

    velocity = Output(topics.CMD_VELOCITY)

    @every(0.05)
    def steer(self):
        if self.params.mood == "fatal":
            os._exit(3)
        if self.params.mood == "stuck":
            print("stuck in", os.getpid(), flush=True)
            time.sleep(600)
        turn_rps = float(Path(__file__).with_name("turn.txt").read_text())
        self.velocity.publish(Velocity(linear_mps=SPEED_MPS, angular_rps=turn_rps))
"""
FILES = {
    "my robot/cruise.py": NODE,
    "my robot/gains.py": "SPEED_MPS = 0.2",
    "my robot/turn.txt": "0.1",
    "my robot/robot.yaml": "extends: rover\nnodes: {cruise: cruise.py, camera: {enabled: false}}",
    "worlds/yard.yaml": "start: [2, 2, 0]\nwalls: [{points: [[0, 0], [6, 0], [6, 4], [0, 4], [0, 0]]}]",
    "trials/scenario.yaml": "robot: ../my robot\nworld: ../worlds/yard.yaml\nsteps: [{wait: 2}]",
}


def is_listening():
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", 10001)) == 0


@pytest.fixture(scope="module")
def hidden():
    """A cluster of two CPUs, which sees this folder empty, as another machine would."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray listens everywhere: use `unshare -rn`"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory(dir="/tmp") as state,
        patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)),
    ):
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block", "--num-cpus=2"]
        start += ["--node-ip-address=127.0.0.1", "--disable-usage-stats", "--include-dashboard=false"]
        start += ["--ray-client-server-port=10001", "--object-store-memory=100000000", f"--temp-dir={state}"]
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder]
        head = psutil.Popen([*hide, *start], cwd=state)
        try:
            eventually(lambda: head.poll() or is_listening(), 120)
            assert head.poll() is None
            yield Path(folder)
        finally:
            for process in (*head.children(recursive=True), head):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


@pytest.fixture(autouse=True)
def project(hidden, monkeypatch):
    for name, text in FILES.items():
        (hidden / name).parent.mkdir(exist_ok=True)
        (hidden / name).write_text(text)
    monkeypatch.chdir(hidden / "trials")
    yield
    shutil.rmtree(hidden / "trials")


def results(document):
    return [run | dict.fromkeys(("wall_time_s", "recording", "picture")) for run in document["runs"]]


def test_ones_own_robot_code_and_world_give_the_results_of_one_job():
    command = ("run", "scenario.yaml", "--seeds", 3)
    there = zenrig_json(*command, "--cluster", ADDRESS, "--record", "runs", "--picture", "run.png")
    assert results(there) == results(zenrig_json(*command)) and there["runs"][0]["path_m"] > 0.3
    assert Path("run-seed-2.png").read_bytes().startswith(b"\x89PNG")
    assert zenrig("replay", there["runs"][1]["recording"], "--verify").returncode == 0


def test_a_run_that_kills_its_workers_fails_alone():
    moods = "nodes.cruise.params.mood=good,fatal"
    document = zenrig_json("run", "scenario.yaml", "--cluster", ADDRESS, "--compare", moods, status=1)
    good, fatal = (variant["runs"][0] for variant in document["variants"])
    assert good["success"] and "its worker died" in fatal["reason"]


def test_a_path_that_only_this_computer_has_is_named(hidden):
    Path("scenario.yaml").write_text(
        f"world: {json.dumps(str(hidden / 'worlds/yard.yaml'))}\nsteps: [wait: 1]"
    )
    result = zenrig("run", "scenario.yaml", "--cluster", ADDRESS)
    assert result.returncode == 2 and "yard.yaml" in result.stderr and "must be relative" in result.stderr


def test_ctrl_c_ends_the_runs_on_the_cluster():
    options = ("--cluster", ADDRESS, "--compare", "nodes.cruise.params.mood=stuck,good", "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen([*ZENRIG, "run", "scenario.yaml", *options], env=environment, **pipes) as command:
        worker = int(next(line for line in command.stdout if "stuck in" in line).split()[-1])
        command.send_signal(signal.SIGINT)
        assert command.wait(30) == 130 and "Traceback" not in command.stdout.read()
    eventually(lambda: not psutil.pid_exists(worker))
