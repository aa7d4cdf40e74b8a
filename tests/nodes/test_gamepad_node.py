import itertools
import sys

import pytest
from arm_rig import ArmRig
from rig import Rig
from virtual_pad import VirtualDualSense, sdl2
from zenrig.core.errors import GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.motion import HaltRequest, Reset, Velocity
from zenrig.core.messages.navigation import GoTo

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the raw layout is that of Linux")

PAD = {"gamepad": {"driver": "sdl", "params": {"name": "virtual"}}, "nodes": {"gamepad": None}}
NODES = ("simulator", "lidar", "drive", "gamepad")


@pytest.fixture
def pad():
    pad = VirtualDualSense()
    pad.plug()
    yield pad
    pad.unplug()


def rover(nodes=NODES):
    rig = Rig(nodes=nodes, changes=PAD)
    rig.states, rig.commands = rig.collect(topics.SIM_STATE), rig.collect(topics.CMD_VELOCITY)
    rig.log, rig.statuses = rig.collect(topics.LOG), rig.collect(topics.SAFETY)
    rig.run(0.5)
    return rig


def take_hold(rig, pad, **axes):
    for buttons in ((), ("l1",)):
        pad.set(*buttons)
        rig.run(0.1)
    pad.set("l1", **axes)
    rig.run(0.4)


def driving(pad):
    take_hold(rig := rover(), pad, left_y=-1)
    assert rig.states[-1].linear_mps > 0.2
    return rig


def stays_still(rig):
    rig.run(0.7)
    pose = rig.states[-1].pose
    rig.run(0.3)
    return rig.states[-1].pose == pytest.approx(pose, abs=1e-3)


def test_a_dualsense_reads_by_position_with_forward_and_left_positive(pad):
    driver = rover(["gamepad"]).hosts["gamepad"].node.gamepad
    names = {
        "cross": "south",
        "circle": "east",
        "square": "west",
        "triangle": "north",
        "l1": "l1",
        "r1": "r1",
    }
    for raw, name in (names | {"create": "select", "options": "start"}).items():
        pad.set(raw)
        assert driver.read().buttons == (name,)
    pad.set(left_y=-1, left_x=0.5, right_y=0.25, right_x=-0.75, l2=0.2, r2=1)
    state = driver.read()
    read = (*state.left_stick, *state.right_stick, *state.triggers)
    assert read == pytest.approx((1, -0.5, -0.25, 0.75, 0.2, 1), abs=1e-3)
    assert [check.subject for check in driver.examine() if check.fix] == ["sticks"]


def test_a_tap_between_two_reads_is_not_missed(pad):
    driver = rover(["gamepad"]).hosts["gamepad"].node.gamepad
    for buttons in (("circle",), ()):
        pad.set(*buttons)
        sdl2.SDL_GameControllerUpdate()
    assert [driver.read().buttons for _ in range(2)] == [("east",), ()]


def test_nothing_is_sent_without_the_dead_man_or_within_the_dead_zone(pad):
    rig = rover()
    pad.set(left_y=-1)
    rig.run(0.2)
    take_hold(rig, pad, left_y=-0.14, left_x=0.14)
    assert not rig.commands
    rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.2))
    assert rig.run(0.1, until=lambda: rig.statuses[-1].commanded_by == "program")


def test_letting_go_stops_at_once(pad):
    rig = driving(pad)
    pad.set(left_y=-1)
    rig.run(0.05)
    assert rig.commands[-1].linear_mps == 0
    assert stays_still(rig)


def test_unplugging_stops_and_a_button_held_at_the_return_moves_nothing(pad):
    rig = driving(pad)
    pad.unplug()
    rig.run(0.1)
    assert rig.commands[-1].linear_mps == 0
    assert any("disconnected" in line.text for line in rig.log)
    assert not rig.statuses[-1].troubles
    pad.plug("l1")
    rig.run(1.5)
    pad.set("l1", left_y=-1)
    assert stays_still(rig)
    take_hold(rig, pad, left_x=-1)
    assert rig.states[-1].angular_rps > 0.3


def test_a_dead_node_stops_and_its_restart_moves_nothing(pad):
    rig = driving(pad)
    rig.kill("gamepad")
    assert stays_still(rig)
    rig.launch("gamepad")
    assert stays_still(rig)


def test_a_reader_that_gives_nothing_stops_for_good(pad, monkeypatch):
    rig = driving(pad)
    with monkeypatch.context() as patch:
        patch.setattr(rig.hosts["gamepad"].node.gamepad, "read", lambda: None)
        rig.run(0.22)
        assert rig.commands[-1].linear_mps == 0
    assert stays_still(rig)


def test_a_link_that_freezes_shows_in_the_accelerometer(pad, monkeypatch):
    noise = itertools.count()

    def feel(pad, kind, values, count):  # SDL's virtual pads have no sensors
        values[1] = 9.8 + 0.01 * (next(noise) % 5)

    monkeypatch.setattr(sdl2, "SDL_GameControllerGetSensorData", feel)
    rig = driving(pad)
    noise = itertools.repeat(0)
    rig.run(0.22)
    assert rig.commands[-1].linear_mps == 0
    noise = itertools.count()
    assert stays_still(rig)


def test_the_estop_button_latches_and_no_button_or_reset_moves_the_robot(pad):
    rig = driving(pad)
    pad.set("circle", "l1", left_y=-1)
    assert rig.run(0.1, until=lambda: rig.statuses[-1].latch)
    for button in ("cross", "square", "triangle", "create", "options", "ps", "circle", "r1"):
        pad.set(button)
        rig.run(0.05)
    take_hold(rig, pad, left_y=-1)
    assert rig.statuses[-1].latch
    rig.call(topics.RESET, Reset(origin="person"))
    assert stays_still(rig)


def test_a_held_stick_does_not_come_back_after_a_pause(pad):
    rig = driving(pad)
    for action in ("pause", "resume"):
        rig.call(topics.HALT, HaltRequest(action=action, origin="person"))
    assert stays_still(rig)


def test_driving_ends_a_goal_and_an_idle_pad_does_not(pad):
    rig = rover((*NODES, "imu", "estimator", "planner", "controller"))
    outcome = rig.begin(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    pad.set("l1")
    assert rig.run(5.0, until=lambda: rig.states[-1].linear_mps > 0.2)
    pad.set("l1", left_y=1)
    assert rig.run(0.5, until=lambda: outcome)
    assert isinstance(outcome[0], GoalInterrupted)


def test_it_jogs_an_arm_and_its_gripper(pad):
    rig = ArmRig(nodes=("arm_simulator", "arm", "mover", "gamepad"), changes=PAD)
    rig.run(0.5)
    start_m, width_m = rig.tool_pose()[:3, 3], rig.truth.width_m
    take_hold(rig, pad, right_y=1)
    rig.run(0.4)
    pad.set("l1", r2=1)
    rig.run(0.8)
    pad.set(right_y=1, r2=1)
    rig.run(0.4)
    end_m, end_width_m = rig.tool_pose()[:3, 3], rig.truth.width_m
    assert start_m[2] - end_m[2] > 0.03
    assert end_m[:2] == pytest.approx(start_m[:2], abs=0.008)
    assert width_m - end_width_m > 0.01
    rig.run(0.3)
    assert (*rig.tool_pose()[:3, 3], rig.truth.width_m) == pytest.approx((*end_m, end_width_m), abs=1e-3)
