"""What the command asks and writes. The drive has tests of its own, so a made result stands in for it."""

import sys
from types import SimpleNamespace

import pytest
from zenrig.core.builtin import locate
from zenrig.core.calibration.base_fit import Fit, Geometry, Leg
from zenrig.core.geometry import Pose2
from zenrig.core.robot import Robot, load_robot, read_robot
from zenrig.core.robot_edit import with_edits
from zenrig.tools.calibration.person import Keyboard
from zenrig.tools.cli import run
from zenrig.tools.commands import calibrate_base as command

TURN = Leg(-0.2, 0.2, Pose2(0.0, 0.0, 2.0), True, 2.0, (0.0, 0.0))
STRAIGHT = Leg(0.5, 0.5, Pose2(0.55, 0.0, 0.0), True, 0.0, (0.55, 0.0))
FOUND = Fit(Geometry(1.1, 1.1, 0.22, Pose2(0.04, 0.0, 1.6)), (TURN, STRAIGHT) * 4, 0, 0.002, 0.001, 0.001)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    def start(text="extends: ugv\n", emulate=False, typed=None, file=tmp_path / "robot.yaml"):
        if text:
            file.write_text(text)
        robot, drives = load_robot(file), []
        setup = SimpleNamespace(robot=robot.model_copy(update={"emulated": emulate or robot.emulated}))
        status = {"setup": "", "robot_file": str(file)}
        monkeypatch.setattr(command, "find_stack", lambda _: (SimpleNamespace(name="ugv"), status))
        monkeypatch.setattr(command, "read_setup", lambda _: (setup, None))
        monkeypatch.setattr(command, "edited_robots", lambda: tmp_path / "store")
        monkeypatch.setattr(command, "perform", lambda _, order: drives.append(order) or FOUND)
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: typed is not None))
        monkeypatch.setattr(Keyboard, "_prompt", lambda *_: None)
        monkeypatch.setattr(Keyboard, "_line", lambda _: typed.pop(0))
        return file, drives

    return start


@pytest.mark.parametrize(("typed", "status"), [(None, 2), ([b""], 1), ([b"no"], 1)])
def test_nothing_moves_without_a_yes(stack, typed, status):
    _, drives = stack(typed=typed)
    assert (run(["calibrate", "base"]), drives) == (status, [])


def test_with_neither_a_person_nor_an_imu_it_does_not_begin(stack):
    _, drives = stack("extends: ugv\nimu: null\n")
    assert (run(["calibrate", "base", "--yes"]), drives) == (2, [])


def test_an_emulated_run_leaves_a_real_robots_file_alone(stack, tmp_path):
    file, _ = stack(emulate=True)
    assert run(["calibrate", "base", "--yes"]) == 0
    assert (list(tmp_path.rglob("*.yaml*")), file.read_text()) == ([file], "extends: ugv\n")


@pytest.mark.parametrize("text", ["extends: ugv\n", "extends: ugv\nemulated: true\n"])
def test_a_file_that_says_what_ran_gets_the_values(stack, text):
    file, _ = stack(text)
    assert run(["calibrate", "base", "--yes"]) == 0
    base = load_robot(file).base
    assert (base.wheel_radius_m, base.track_m, base.calibrated) == (0.044, 0.22, True)
    assert file.with_name("robot.yaml.1.bak").read_text() == text


def test_a_built_in_kit_is_calibrated_beside_its_file(stack, tmp_path):
    file, _ = stack(None, file=locate("robot", "ugv"))
    assert run(["calibrate", "base", "--yes"]) == 0
    assert with_edits(read_robot(file), tmp_path / "store").validate(Robot).base.track_m == 0.22
    assert not load_robot(file).base.calibrated


def test_the_person_says_where_the_front_is_and_the_gyro_catches_a_slip_of_the_tongue(stack):
    file, drives = stack(typed=[b"y", b"", b"again", b"what?", b"4", b"3"])
    assert (run(["calibrate", "base"]), len(drives)) == (0, 3)
    robot = load_robot(file)
    assert all(robot.base.wiring.model_dump().values()) and not robot.lidar.upside_down
