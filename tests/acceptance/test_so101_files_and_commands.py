"""A user's LeRobot files as they are, and the SO-101's commands at a keyboard."""

import json
import math
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from arm_rig import ArmRig
from emulated import on_a_terminal
from so101_bench import NAMES, Assembled, Hand
from zenrig.core.messages import topics
from zenrig.core.messages.picking import Pick
from zenrig.core.table import Item
from zenrig.hal.drivers.so101_file import Calibration
from zenrig.hal.drivers.so101_servos import So101Servos
from zenrig.hal.emulators.feetech import GOAL
from zenrig.tools.calibration.lone_arm import lone_arm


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
        follower = {"params": {"port": cable.port, "calibration": "arm.json"}}
        leader = {"params": {"port": cable.port}}
        robot = {"extends": "so101-teleop", "name": "mine", "arm": follower, "leader": leader}
        (tmp_path / "robot.yaml").write_text(json.dumps(robot))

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


@pytest.mark.parametrize(("flags", "file"), [((), "arm.json"), (("--leader",), "home/arms/mine-leader.json")])
def test_calibrate_arm_guides_a_person_and_writes_only_that_arms_file(bench, tmp_path, flags, file):
    (arm, start), seen = bench, threading.Semaphore(0)
    process = start("calibrate", "arm", *flags)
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
    assert list(tmp_path.rglob("*.json")) == [tmp_path / file]
    assert not any(powered(arm))
    stored = So101Servos(arm.wire.port, tmp_path / file, "calibrate")
    assert not any(check.fix for check in stored.examine())


@pytest.mark.parametrize(("leader", "flag"), [(False, ""), (True, " --leader")])
def test_the_fix_for_a_users_robot_names_no_kit_with_other_ports(tmp_path, monkeypatch, leader, flag):
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path))
    arm = Assembled()
    section = {"leader" if leader else "arm": {"params": {"port": arm.wire.port}}}
    (tmp_path / "robot.yaml").write_text(json.dumps({"extends": "so101-teleop", **section}))
    with lone_arm(str(tmp_path), leader) as driver, closing(driver):
        driver.open()
        assert f"`zenrig calibrate arm ROBOT_FILE{flag}`" in driver.examine()[-1].fix


def test_release_cuts_the_torque_only_after_enter(bench):
    arm, start = bench
    process = start("release")
    assert "LIMP" in prompt(process)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert all(powered(arm))
    assert json.loads(start("release").communicate(b"\n", timeout=60)[0])["success"]
    assert not any(powered(arm))
