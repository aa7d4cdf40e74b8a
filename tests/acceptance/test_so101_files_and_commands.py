"""A user's LeRobot files as they are, and the SO-101's commands at a keyboard."""

import json
import math
import os
import select
import signal
import subprocess
import sys
import threading

import pytest
from arm_rig import ArmRig
from emulated import on_a_terminal
from so101_bench import NAMES, Assembled, Hand
from zenrig.core.messages import topics
from zenrig.core.messages.picking import Pick
from zenrig.core.table import Item
from zenrig.hal.drivers.so101_file import Calibration
from zenrig.hal.emulators.feetech import GOAL


def test_lerobots_files_load_are_sound_and_are_written_back_the_same(data):
    files = sorted((data / "lerobot/calibration").glob("*.json"))
    assert len(files) == 4
    for file in files:
        calibration = Calibration.read(file)
        assert not calibration.doubts()
        assert json.loads(calibration.to_bytes()) == json.loads(file.read_bytes())


def test_an_arm_whose_zero_is_18_degrees_from_tick_2048_picks(data):
    file = data / "lerobot/calibration/so101_follower_my_awesome_follower_arm.json"
    assert math.degrees(Calibration.read(file).joints[3].angle_rad(2048)) == pytest.approx(18.3, abs=0.1)
    changes = {"emulated": True, "arm": {"params": {"calibration": str(file)}}}
    rig = ArmRig("so101-kit", [Item(name="red", colour="red", pose=(0.2, 0.05, 0.3))], changes=changes)
    rig.call(topics.PICK, Pick(thing="red cube"))
    assert rig.item_pose("red")[2, 3] > 0.07
    assert rig.hosts["arm"].node.arm.servos.file == file


@pytest.fixture
def bench(tmp_path):
    """A powered arm on a pseudo-terminal, and a way to start a command on it."""
    arm, started = Assembled(), []
    for servo in arm.servos:
        servo.write(GOAL, servo.position.to_bytes(2, "little"))
    with on_a_terminal(arm, tmp_path) as cable:
        params = {"port": cable.port, "calibration": "arm.json"}
        (tmp_path / "robot.yaml").write_text(json.dumps({"extends": "so101-kit", "arm": {"params": params}}))

        def start(*words):
            command = [sys.executable, "-m", "zenrig", *words, str(tmp_path), "--json"]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            environment = os.environ | {"ZENRIG_HOME": str(tmp_path / "home")}
            started.append(subprocess.Popen(command, bufsize=0, env=environment, **pipes))
            return started[-1]

        yield arm, start
        for process in started:
            with process:
                process.kill()


def prompt(process):
    assert select.select([process.stderr], [], [], 60)[0]
    return process.stderr.readline().decode()


def powered(arm):
    return [servo.target is not None for servo in arm.servos]


def test_calibrate_arm_guides_a_person_and_writes_the_file(bench, tmp_path):
    (arm, start), seen = bench, threading.Semaphore(0)
    process = start("calibrate", "arm")
    assert "LIMP" in prompt(process)
    assert all(powered(arm))
    process.stdin.write(b"\n")
    moves = iter(())

    def receive(data):
        if data[4] == 0x82 and next(moves, "done") == "done":
            seen.release()
        return arm.line.receive(data)

    for name in NAMES:
        text = prompt(process)
        assert text.startswith(name)
        moves, arm.receive = Hand(arm).meanwhile(text), receive
        while seen.acquire(blocking=False):
            pass
        assert seen.acquire(timeout=60)
        assert seen.acquire(timeout=60)
        process.stdin.write(b"\n")
    assert json.loads(process.communicate(timeout=60)[0])["success"]
    assert not Calibration.read(tmp_path / "arm.json").doubts()


def test_release_cuts_the_torque_only_after_enter(bench):
    arm, start = bench
    process = start("release")
    assert "LIMP" in prompt(process)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert all(powered(arm))
    assert json.loads(start("release").communicate(b"\n", timeout=60)[0])["success"]
    assert not any(powered(arm))
