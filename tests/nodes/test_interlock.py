"""A rover that carries an SO-101: one latch and one status, and the base and the arm take turns."""

import numpy as np
import pytest
from drive_rig import DriveRig
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import Probe, box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import JointCommand, Move, Step
from zenrig.core.messages.motion import EStop, Reset, Velocity
from zenrig.core.robot import Robot, overlay, read_robot
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.lockstep import LockStep
from zenrig.core.runtime.stack import assemble

PORTER = """
extends: so101
name: porter
body: {length_m: 0.4, width_m: 0.32}
base: {driver: sim, wheel_radius_m: 0.05, track_m: 0.28, max_speed_mps: 1.0, max_turn_rps: 2.0}
lidar: {driver: sim, pose: [0.08, 0, 0]}
arm: {mount: {xyz_m: [0.05, 0, 0.2]}}
nodes:
  simulator:
  lidar:
  drive:
  overhead: {enabled: false}
  perception: {enabled: false}
  teacher: {enabled: false}
  picker: {enabled: false}
  calibrator: {enabled: false}
"""
RESET, HOME = Reset(origin="person"), Move(steps=(Step(home=True),))
OUT = Move(steps=(Step(q_rad=(-0.9, -0.7, 0.3, 1.5, 0)),))


@pytest.fixture(scope="module")
def porter(tmp_path_factory):
    path = tmp_path_factory.mktemp("porter") / "robot.yaml"
    path.write_text(PORTER)
    return read_robot(path)


class PorterRig(DriveRig):
    def __init__(self, porter, start_s=0.7):
        stack = assemble(porter, box_world())
        LockStep.__init__(self, stack.setup, stack.blueprints | {"probe": Blueprint(Probe)})
        self.statuses, self.truths = self.collect(topics.SAFETY), self.collect(topics.SIM_STATE)
        self.servos, self.readings = self.collect(topics.SIM_SERVOS), self.collect(topics.JOINTS)
        self.run(start_s)

    def base_moves(self):
        before = self.truth.pose
        self.drive(0.3, 0.0, 0.3)
        return self.truth.pose.distance_to(before) > 0.002

    def arm_moves(self):
        q = self.readings[-1].target_rad or self.readings[-1].q_rad
        for tick in range(10):
            self.publish(topics.CMD_JOINTS, JointCommand(q_rad=(q[0] + tick / 200, *q[1:]), last=tick == 9))
            self.run(0.02)
        self.run(0.1)
        return self.readings[-1].q_rad[0] > q[0] + 0.02

    def restart(self, *names):
        for name in names:
            self.kill(name)
        for name in names:
            self.launch(name)
        self.run(0.7)


@pytest.fixture
def rig(porter):
    return PorterRig(porter)


def test_the_base_waits_until_the_arm_is_stowed(rig):
    rig.call(topics.MOVE, OUT)
    assert rig.rule is None
    assert not rig.base_moves()
    stop = rig.status.intervention
    assert (stop.rule, stop.measured, stop.limit) == ("arm_out", pytest.approx(0.6, abs=0.05), 0.1)
    assert "zenrig skill home" in stop.way_out
    rig.drive(0.0, 0.0, 0.1)
    rig.call(topics.MOVE, HOME)
    rig.run(0.4)
    assert rig.base_moves()


def test_a_move_that_is_asked_for_before_the_wheels_have_reported_waits_for_them(porter):
    rig = PorterRig(porter, start_s=0.0)
    assert rig.call(topics.MOVE, OUT).q_rad == pytest.approx(OUT.steps[0].q_rad, abs=0.03)


def test_a_driving_base_refuses_the_arm_and_both_the_mover_and_the_status_say_why(rig):
    rig.drive(0.3, 0.0, 0.5)
    outcome = rig.begin(topics.MOVE, OUT)
    assert rig.drive(0.3, 0.0, 3.0, until=lambda: outcome)
    assert "may not move while the base does; stop the base first" in str(outcome[0])
    rig.drive(0.3, 0.0, 0.3)
    assert [stop.rule for stop in rig.status.recent_stops] == ["base_moving"]
    assert not rig.servos
    assert rig.truth.linear_mps > 0.2


def test_the_one_status_shows_a_stop_of_the_arm(rig):
    rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=(0, 0, 0, 0, 0)))
    rig.run(0.1)
    assert rig.rule == "first_target"
    assert {status.sender[0] for status in rig.statuses} == {"drive"}


@pytest.mark.parametrize(("node", "rule"), [("arm", "arm_silent"), ("arm_simulator", "joints_stale")])
def test_the_base_stops_when_the_arms_posture_is_unknown(rig, node, rule):
    rig.drive(0.3, 0.0, 0.5)
    rig.kill(node)
    rig.drive(0.3, 0.0, 0.8)
    assert (rig.rule, rig.truth.linear_mps) == (rule, pytest.approx(0, abs=0.005))


def test_the_arm_stops_when_the_drive_node_dies(rig):
    outcome = rig.begin(topics.MOVE, Move(steps=(OUT.steps[0].model_copy(update={"speed": 0.2}),)))
    rig.run(0.3)
    rig.kill("drive")
    assert rig.run(0.6, until=lambda: outcome)
    assert "the drive node is silent" in str(outcome[0])


@pytest.mark.parametrize("dead", [(), ("arm",), ("drive",)])
@pytest.mark.parametrize("restarted", [(), ("arm", "drive")])
def test_an_estop_holds_both_whichever_node_is_dead_until_one_reset(rig, dead, restarted):
    for name in dead:
        rig.kill(name)
    rig.call(topics.ESTOP, EStop(reason="a child"), timeout_s=1)
    rig.restart(*sorted({*dead, *restarted}))
    assert "a child" in rig.status.latch.cause
    assert not rig.arm_moves()
    assert not rig.base_moves()
    rig.call(topics.RESET, RESET)
    rig.run(0.1)
    rig.restart(*restarted)
    assert rig.status.latch is None
    assert rig.arm_moves()
    rig.run(0.5)
    assert rig.base_moves()


def test_a_reset_fails_while_the_drive_node_is_dead_and_the_estop_is_kept(rig):
    rig.kill("drive")
    rig.call(topics.ESTOP, EStop())
    with pytest.raises(GoalFailed, match="does not answer"):
        rig.call(topics.RESET, RESET)
    rig.restart("drive")
    assert rig.status.latch.rule == "estop"


def test_the_arm_keeps_an_estop_that_the_drive_node_cannot_store(rig):
    class Full(dict):
        def __setitem__(self, key, text):
            if key[0] == "drive.latch":
                raise OSError("disk full")
            super().__setitem__(key, text)

    rig.storage.values = Full(rig.storage.values)
    rig.begin(topics.ESTOP, EStop())
    rig.run(0.5)
    rig.restart("drive")
    assert rig.status.latch.rule == "estop"
    rig.begin(topics.RESET, RESET)
    rig.run(0.5)
    assert rig.arm_moves()


@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_no_race_of_commands_restarts_and_late_reports_moves_both(porter, seed):
    rig, rng, free_s = PorterRig(porter), np.random.default_rng(seed), {}
    deliver, wheels, clashes = rig.deliver, rig.collect(topics.SIM_MOTORS), []

    def late(parcel):
        if parcel.topic not in (topics.ARM_REPORT, topics.BASE_REPORT):
            return deliver(parcel)
        name = parcel.topic.name
        free_s[name] = max(free_s.get(name, 0) + 1e-6, rig.now_s + rng.uniform(0, 0.15))
        rig.at(free_s[name], lambda: deliver(parcel))

    def judge(setpoint):
        if abs(rig.truth.linear_mps) > 0.04 or (wheels and wheels[-1].left_rps):
            clashes.append(setpoint)

    rig.deliver = late
    rig.watch(topics.SIM_SERVOS, judge)
    home = rig.setup.arm.spec.home_rad
    for lead in (25, *rng.integers(-8, 9, 4), -25):  # in ticks, of the arm before the base
        if rng.random() < 0.3:
            rig.kill(name := str(rng.choice(("arm", "drive"))))
            rig.launch(name)
        rig.run(1.0)
        for tick in range(25):
            if tick >= lead:
                rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.3 * (tick < 24)))
            if tick >= -lead:
                q = (home[0] + rng.uniform(-0.005, 0.005), *home[1:])
                rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=q, last=tick == 24))
            rig.run(0.02)
    assert not clashes
    assert rig.servos
    assert rig.truth.pose.x_m > 1.03


@pytest.mark.parametrize("real", ["base", "arm"])
def test_a_robot_with_any_real_part_is_not_simulated(porter, real):
    assert porter.validate(Robot).simulated
    assert not Robot.model_validate(overlay(porter.data, {real: {"driver": "own.py"}})).simulated
