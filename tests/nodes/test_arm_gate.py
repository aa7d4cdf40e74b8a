"""The arm's node: what reaches the driver, and what doesn't."""

import math

import numpy as np
import pytest
from arm_motions import ARMS, FAULTS, MOTION_NODES, assault
from arm_rig import ArmRig
from emulated import EmulatedRig
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import ORIGIN
from zenrig.core.messages import topics
from zenrig.core.messages.arm import JointCommand, Move, Step
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.messages.perception import Things
from zenrig.core.messages.simulation import SimServos, SimUpset
from zenrig.core.world import Scene, Site, World

SWING = Move(steps=(Step(q_rad=(1.0, -0.7, 0.3, 1.5, 0)),))


class Watched(ArmRig):
    def __init__(self, changes=None):
        super().__init__("so101", nodes=MOTION_NODES, changes=changes)
        self.sent, self.statuses = self.collect(topics.SIM_SERVOS), self.collect(topics.SAFETY)
        self.run(0.1)

    def order(self, q_rad, **fields):
        self.publish(topics.CMD_JOINTS, JointCommand(q_rad=tuple(q_rad), **fields))
        self.run(0.02)

    def corrupt(self, change):
        driver = self.hosts["arm"].node.arm
        deliver = driver.deliver
        driver.deliver = lambda reading: (changed := change(reading)) and deliver(changed)

    def rules(self):
        return [stop.rule for stop in self.statuses[-1].recent_stops]


def wrapped(reading):
    return reading.model_copy(update={"q_rad": (*reading.q_rad[:-1], reading.q_rad[-1] + math.tau)})


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(ARMS)),
    st.integers(0, 2**32),
    st.lists(st.sampled_from(FAULTS), min_size=3, max_size=4),
)
def test_no_setpoint_that_breaks_a_rule_reaches_the_driver(robot, seed, faults):
    count, bad, _ = assault(robot, seed, ["none", *faults])
    assert count and not bad


def test_each_kind_of_faulty_stream_is_stopped_by_its_own_rule():
    _, bad, rules = assault("so101", 0, ["none", "fast", "short", "late", "blind", "estop"])
    assert not bad and rules >= {"speed", "command_range", "command_stale", "perception_stale", "estop"}


def test_motors_stay_off_until_a_first_target_near_the_pose_which_moves_nothing():
    rig = Watched()
    home = np.array(rig.arm.spec.home_rad)
    rig.order(home + 0.1)
    rig.run(0.5)
    assert not rig.sent and rig.rules() == ["first_target"]
    rig.order(home + 0.02, last=True)
    assert len(rig.sent) == 1 and rig.sent[0].q_rad == pytest.approx(home, abs=0.002)


def test_a_reading_wrapped_by_a_turn_never_powers_the_motors():
    rig = Watched()
    rig.corrupt(wrapped)
    rig.run(0.1)
    rig.order((*rig.truth.q_rad[:-1], math.tau))
    with pytest.raises(GoalFailed, match="wrist_roll is beyond its travel"):
        rig.call(topics.MOVE, SWING)
    assert not rig.sent


@pytest.mark.parametrize(
    ("upset", "cause"),
    [
        (lambda rig: rig.corrupt(wrapped), "can't be true"),
        (lambda rig: rig.corrupt(lambda reading: None), "no usable joint readings"),
        (
            lambda rig: rig.publish(topics.SIM_UPSET, SimUpset(blocked=True)),
            "shoulder_pan (does not follow|is overloaded)",
        ),
        (lambda rig: rig.call(topics.ESTOP, EStop(reason="a cat")), "a cat"),
    ],
)
def test_a_fault_stops_the_arm_in_mid_motion_and_it_holds(upset, cause):
    rig = Watched()
    outcome = rig.begin(topics.MOVE, SWING)
    rig.run(0.6)
    pan_rad = rig.truth.q_rad[0]
    upset(rig)
    rig.run(3.0)
    with pytest.raises(GoalFailed, match=cause):
        raise outcome[0]
    assert rig.truth.q_rad == pytest.approx((pan_rad, -0.7, 0.3, 1.5, 0), abs=0.3)
    assert max(map(abs, rig.truth.loads)) < 0.5


def test_a_gap_in_a_fast_arms_readings_stops_it_but_never_takes_it_back():
    world = World("table", Site.unmapped(), Scene(start=ORIGIN, table=True))
    rig = EmulatedRig("rebot-kit", {"arm": {"max_speed_rps": 1.2}}, world, ("arm", "mover"))
    statuses, node = rig.collect(topics.SAFETY), rig.hosts["arm"].node
    rig.call(topics.MOVE, Move(steps=(Step(home=True),)))
    q, deliver, held_rad = np.array(node.guard.holding.q_rad), node.arm.deliver, []
    sign = -np.sign(q[0]) or 1
    for tick in range(50):
        node.arm.deliver = (lambda reading: None) if 15 <= tick < 25 else deliver
        q[0] += sign * 0.0276
        rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=q.tolist()))
        rig.run(0.02)
        held_rad.append(sign * node.guard.holding.q_rad[0])
    assert [stop.rule for stop in statuses[-1].recent_stops] == ["tracking"]
    assert held_rad == sorted(held_rad)


def test_the_fingers_do_not_close_on_a_keep_out_box():
    rig = Watched(
        {"arm": {"safety": {"keep_out": [{"centre_m": (0.24, 0, 0.02), "size_m": (0.004, 0.1, 0.04)}]}}}
    )
    steps = [
        Step(xyz_m=(0.21, 0, z_m), approach=(0, 0, -1), across=(1, 0, 0), straight=z_m < 0.05)
        for z_m in (0.06, 0.03)
    ]
    rig.call(topics.MOVE, Move(steps=tuple(steps)))
    with pytest.raises(GoalFailed, match="as the fingers move, a finger would enter keep-out box 1"):
        rig.call(topics.MOVE, Move(steps=(Step(grip=True),)))
    rig.order(rig.sent[-1].q_rad, width_m=0.0)
    assert rig.sent[-1].width_m > 0.06 and rig.rules() == ["keep_out"]


def test_a_dead_sender_leaves_the_arm_holding():
    rig = Watched()
    rig.begin(topics.MOVE, SWING)
    rig.run(0.6)
    rig.kill("mover")
    count = len(rig.sent)
    rig.run(1.0)
    assert len(rig.sent) == count and rig.rules() == ["command_stale"]
    assert rig.truth.q_rad == pytest.approx(rig.sent[-1].q_rad, abs=0.03)


def test_a_motion_stops_when_the_perception_that_it_relies_on_goes_stale():
    rig, slow = Watched(), (SWING.steps[0].model_copy(update={"speed": 0.2}),)
    outcome = rig.begin(topics.MOVE, Move(steps=slow, seen_s=rig.now_s))
    rig.run(2.0)
    rig.publish(topics.THINGS, Things(things=()))
    assert not rig.run(2.8, until=lambda: outcome)
    assert rig.run(0.5, until=lambda: outcome) and "saw too long ago" in str(outcome[0])
    rig.call(topics.MOVE, Move(steps=(Step(home=True),)))


def test_the_estop_outlives_the_node_and_only_a_person_resets_it():
    rig = Watched()
    rig.call(topics.ESTOP, EStop())
    rig.kill("arm")
    rig.launch("arm")
    for goal, request, cause in ((topics.RESET, Reset(), "only a person"), (topics.MOVE, SWING, "latched")):
        with pytest.raises(GoalFailed, match=cause):
            rig.call(goal, request)
    assert not rig.sent
    rig.call(topics.RESET, Reset(origin="person"))
    assert rig.call(topics.MOVE, SWING).q_rad[0] == pytest.approx(1.0, abs=0.03)


def test_a_persons_setpoints_shut_out_a_programs():
    rig = Watched()
    home = np.array(rig.arm.spec.home_rad)
    rig.order(home, origin="person")
    rig.order(home + 0.01)
    assert len(rig.sent) == 1
    rig.run(1.0)
    rig.order(home + 0.01)
    assert len(rig.sent) == 2


@pytest.mark.parametrize("q_rad", [(1.915, -0.7, 0.3, 1.5, 0), (0, 0.07, 0.41, 1.09, 0)])
def test_an_arm_outside_a_rule_may_come_back_but_go_no_further(q_rad):
    rig = Watched()
    rig.kill("arm")
    rig.publish(topics.SIM_SERVOS, SimServos(q_rad=q_rad, width_m=0.02))
    rig.run(2.5)
    rig.launch("arm")
    rig.run(0.1)
    rig.order(np.add(q_rad, (0.002, 0.005, 0, 0, 0)))
    assert len(rig.sent) == 1 and rig.rules() in (["joint_limit"], ["table"])
    moved = rig.call(topics.MOVE, Move(steps=(Step(home=True),)))
    assert moved.q_rad == pytest.approx(rig.arm.spec.home_rad, abs=0.03)
