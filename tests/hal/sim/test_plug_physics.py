"""The SO-101 holds a plug over a port, off by a known amount, and is sent down blindly."""

import math

import numpy as np
import pytest
from zenrig.core.arm.reach import solve
from zenrig.core.geometry import Pose2
from zenrig.core.space import inverse, pose_from_quaternion
from zenrig.core.table import Item
from zenrig.hal.sim.arm_mjcf import Servos
from zenrig.hal.sim.arm_physics import ArmPhysics
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.seating import Seating

PLUG = Item(name="plug", shape="plug", colour="orange", pose=(0.2, 0, 0))
STAND = Item(name="stand", shape="port", colour="green", pose=(0.2, 0, 0), clearance_m=0.0002)
STIFF = Servos(backlash_rad=0, gravity_share=1, full_torque_rad=0.01)
GRIP_Z_M, OVER_Z_M = 0.034, 0.053  # of the fingertips, with the plug seated and 3 mm over the rim


@pytest.fixture(scope="module")
def arm():
    return load_scenario("so101-lift").stack.setup.arm


def pushed(arm, x_m=0.0, y_m=0.0, yaw_rad=0.0, clearance_m=0.001, friction=0.15):
    """The seating at its deepest, and how far the plug slid up between the fingers.

    It is slippery by default, so that it gives way before the arm does and the offset stays as it was set.
    """
    port = Item(name="port", shape="port", colour="blue", pose=(0.2, 0.2, 0), clearance_m=clearance_m)
    plug = PLUG.model_copy(update={"above_m": STAND.size_m[2] - PLUG.pin_m[2], "friction": friction})
    physics = ArmPhysics(arm, (plug, STAND, port), STIFF)

    def posture(z_m):
        return solve(arm, (0.2 - plug.size_m[0] / 2, 0, z_m), (0, 0, -1), (1, 0, 0), (0, 0, 0, 1.5, 0))

    def pose(index):
        row = physics.truth().item_poses[index]
        return pose_from_quaternion(row[:3], row[3:])

    def move(from_m, to_m, ticks):
        for q in np.linspace(posture(from_m), posture(to_m), ticks):
            physics.command(tuple(q), 0.0)
            physics.advance(0.02)
            yield Seating.of(plug, port, inverse(pose(2)) @ pose(0))

    def in_hand_m():
        return (inverse(arm.chain.fk(physics.truth().q_rad)) @ pose(0))[2, 3]

    state = physics.state()
    q, width_m = posture(GRIP_Z_M).tolist(), plug.size_m[0] + 0.001
    at = {"qpos": [*q, width_m, *state.qpos[6:]], "act": [*q, width_m], "target_rad": tuple(q)}
    physics.resume(state.model_copy(update=at), items=True)
    for leg in ((GRIP_Z_M, GRIP_Z_M, 8), (GRIP_Z_M, OVER_Z_M, 15), (OVER_Z_M, OVER_Z_M, 10)):
        list(move(*leg))
    tip_m = pose(0) @ (0, 0, -plug.size_m[2] / 2, 1)
    physics.put_down(1, None)
    physics.put_down(2, Pose2(tip_m[0] + x_m, tip_m[1] + y_m, yaw_rad))
    before_m, low_m = in_hand_m(), GRIP_Z_M - 0.001
    seatings = [*move(OVER_Z_M, low_m, 30), *move(low_m, low_m, 10)]
    return max(seatings, key=lambda seating: seating.depth_m), before_m - in_hand_m()


@pytest.mark.parametrize(
    "offset",
    [{}, {"x_m": 0.0004, "y_m": -0.0004}, {"yaw_rad": math.radians(3)}, {"x_m": 0.002, "clearance_m": 0.005}],
)
def test_a_plug_within_the_clearance_goes_home(arm, offset):
    seating, slip_m = pushed(arm, **offset)
    assert not seating.fault and slip_m < 0.002


@pytest.mark.parametrize("offset", [{"x_m": -0.001}, {"y_m": 0.001}])
def test_the_chamfer_leads_in_a_plug_that_is_a_millimetre_off(arm, offset):
    assert not pushed(arm, friction=1.0, **offset)[0].fault


@pytest.mark.parametrize(
    "offset",
    [{"x_m": 0.002}, {"x_m": -0.002}, {"y_m": 0.002}, {"y_m": -0.002}, {"yaw_rad": math.radians(15)}],
)
def test_a_plug_that_is_farther_off_stays_on_the_rim_and_slips_in_the_fingers(arm, offset):
    seating, slip_m = pushed(arm, **offset)
    assert seating.depth_m < 0.001 and slip_m > 0.01


@pytest.mark.parametrize("offset", [{"y_m": 0.002}, {"yaw_rad": math.radians(10)}, {"yaw_rad": math.pi / 2}])
def test_all_the_arms_strength_does_not_force_it_through(arm, offset):
    assert pushed(arm, friction=1.0, **offset)[0].depth_m < 0.002
