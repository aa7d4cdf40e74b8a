import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.arm.collision import Checker
from zenrig.core.messages.arm import TICK_S, JointState
from zenrig.core.messages.teleop import LeaderState
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.safety.arm_gate import Setpoint, gate
from zenrig.core.teleop.follower import Follower, approach

postures = st.builds(LeaderState, q_rad=st.tuples(*[st.floats(-4, 4)] * 5), opening=st.floats(0, 1))


@pytest.fixture(scope="module")
def model():
    return assemble(read_robot("so101")).setup.arm


def at(q, width_m, **more):
    fields = {"q_rad": q, "width_m": width_m, "target_rad": q, "target_width_m": width_m} | more
    return JointState(loads=(0,) * 5, powered=True, **fields)


@settings(derandomize=True, deadline=None, max_examples=5)
@given(leaders=st.lists(postures, min_size=3, max_size=3))
def test_the_gate_passes_every_setpoint_wherever_the_leader_goes(model, leaders):
    arm = at(model.spec.home_rad, 0.03)
    follower = Follower.taking_over(model, arm)
    for leader in leaders:
        for _ in range(60):
            follower.slow = False
            command = follower.step(leader, arm, TICK_S)
            assert gate(model, command, Setpoint(arm.q_rad, arm.width_m), arm, TICK_S, 0.0) is None
            arm = at(command.q_rad, command.width_m)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(leader=postures)
def test_the_approach_ends_at_a_posture_that_breaks_no_rule(model, leader):
    step = approach(model, leader, 0.03)
    assert Checker(model, (), 0.03, contact=step.contact).breach(step.q_rad) is None


def test_it_does_not_run_away_from_an_arm_that_is_held_back(model):
    arm = at(home := model.spec.home_rad, 0.03)
    follower = Follower.taking_over(model, arm)
    for _ in range(60):
        command = follower.step(LeaderState(q_rad=(1, *home[1:]), opening=0.5), arm, TICK_S)
        arm = at(home, 0.03, target_rad=command.q_rad)
    assert 0.1 < np.abs(np.subtract(command.q_rad, home)).max() < model.spec.safety.max_tracking_rad


def test_an_open_trigger_drops_nothing_until_it_has_been_closed(model):
    arm = at(home := model.spec.home_rad, 0.025, target_width_m=0.0, grip_load=1.0)
    follower = Follower.taking_over(model, arm)
    widths_m = [
        follower.step(LeaderState(q_rad=home, opening=it), arm, TICK_S).width_m for it in (1, 1, 0, 1)
    ]
    assert widths_m[:3] == [0, 0, 0] and widths_m[3] > 0.025
