import math
from pathlib import Path

import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.arm.reach import solve
from zenrig.core.messages import topics
from zenrig.core.messages.simulation import SimServos, SimUpset
from zenrig.core.table import Item

HERON = Path(__file__).parents[2] / "examples" / "heron"
AT_M = 0.2


def cube(**changes):
    return Item(**{"name": "cube", "colour": "red", "pose": (AT_M, 0, 0)} | changes)


def bare(robot="so101", items=(), **servos):
    return ArmRig(robot, items, ["arm_simulator"], {"nodes": {"arm_simulator": {"params": servos}}})


def glide(rig, q, width_m, duration_s=0.8):
    start = np.array(rig.truth.target_rad or rig.truth.q_rad)
    for share in np.linspace(0, 1, round(duration_s * 50)):
        rig.publish(
            topics.SIM_SERVOS, SimServos(q_rad=(start + share * (q - start)).tolist(), width_m=width_m)
        )
        rig.run(0.02)
    rig.run(0.4)


def reach(rig, z_m, width_m, duration_s=0.8):
    y_m, seed = 0.021 * rig.arm.spec.gripper.fixed_jaw, rig.truth.target_rad
    options = (solve(rig.arm, (AT_M, -way * y_m, z_m), (0, 0, -1), (0, way, 0), seed) for way in (1, -1))
    glide(rig, next(q for q in options if q is not None), width_m, duration_s)


def lift(rig):
    reach(rig, 0.06, 0.045, duration_s=2)
    for z_m, width_m in ((0.015, 0.045), (0.015, 0), (0.06, 0)):
        reach(rig, z_m, width_m)


@pytest.mark.parametrize("robot", ["so101", "mycobot280", "rebot", HERON])
def test_a_cube_is_held_with_limited_force_and_falls_when_let_go(robot):
    rig = bare(robot, [cube()])
    lift(rig)
    rig.run(3)
    assert rig.item_pose("cube")[2, 3] > 0.05
    assert rig.truth.width_m == pytest.approx(0.03, abs=0.001)
    assert rig.truth.grip_load == pytest.approx(1, abs=0.05)
    reach(rig, 0.06, 0.045)
    assert rig.item_pose("cube")[2, 3] == pytest.approx(0.015, abs=0.001)
    assert rig.truth.contacts == 0


def test_only_friction_holds_a_grasp():
    # Two fingers of 10 N hold 0.4 N at this friction: enough for wood, and not for steel.
    for density, lifted in ((600, True), (8000, False)):
        rig = bare("rebot", [cube(friction=0.03, density_kgpm3=density)])
        lift(rig)
        assert (rig.item_pose("cube")[2, 3] > 0.03) == lifted


@pytest.mark.parametrize("robot", ["so101", "mycobot280", "rebot"])
def test_the_arm_stands_unpowered_and_powering_it_does_not_move_it(robot):
    rig = bare(robot)
    rig.run(2)
    assert rig.truth.target_rad is None and not any(rig.truth.loads)
    glide(rig, np.array(rig.truth.q_rad), 0.02)
    assert rig.truth.target_rad is not None
    assert np.abs(np.subtract([truth.q_rad for truth in rig.truths], rig.arm.spec.home_rad)).max() < 0.002


def test_a_joint_trails_its_setpoint_and_stops_short_by_the_backlash():
    rig = bare(lag_s=0.05, backlash_rad=0.02)
    home, pan = np.array(rig.arm.spec.home_rad), np.eye(5)[0]
    glide(rig, home + pan, 0.02, duration_s=2)
    moving, from_below_rad = rig.truths[70], rig.truth.q_rad[0]
    assert moving.target_rad[0] - moving.q_rad[0] == pytest.approx(0.5 * 0.05 + 0.01, abs=0.006)
    glide(rig, home + 1.2 * pan, 0.02)
    glide(rig, home + pan, 0.02)
    assert rig.truth.q_rad[0] - from_below_rad == pytest.approx(0.02, abs=0.005)


def test_a_stretched_arm_sags_in_proportion_to_its_load():
    rig = bare(backlash_rad=0, full_torque_rad=0.1)
    glide(rig, np.zeros(5), 0.02, duration_s=2)
    assert rig.truth.q_rad[1] > 0.005
    assert rig.truth.q_rad[1] == pytest.approx(-0.1 * rig.truth.loads[1], rel=0.05)


def test_a_restart_keeps_the_pose_and_the_grasp():
    rig = bare(items=[cube()])
    lift(rig)
    before = rig.truth
    rig.kill("arm_simulator")
    rig.launch("arm_simulator")
    rig.run(2)
    assert rig.truth.stamp_s > before.stamp_s and rig.truth.target_rad == before.target_rad
    assert rig.truth.item_poses[0][:3] == pytest.approx(before.item_poses[0][:3], abs=0.002)


@pytest.mark.parametrize(
    ("items", "z_m", "text"),
    [((), -0.02, "the table and a finger"), ([cube(size_m=(0.02, 0.02, 0.09))], 0.01, "and cube")],
)
def test_bad_contacts_are_counted_and_named(items, z_m, text):
    rig = bare("mycobot280", items)
    reach(rig, 0.11, 0.045, duration_s=2)
    assert rig.truth.contacts == 0
    reach(rig, z_m, 0.045)
    assert rig.truth.contacts > 0 and text in rig.truth.last_contact


def test_a_blocked_arm_strains_and_goes_on_when_freed():
    rig = bare()
    rig.run(0.1)
    goal = np.add(rig.arm.spec.home_rad, (0.4, 0, 0, 0, 0))
    rig.publish(topics.SIM_UPSET, SimUpset(blocked=True))
    glide(rig, goal, 0.02)
    assert goal[0] - rig.truth.q_rad[0] > 0.39 and rig.truth.loads[0] > 0.99
    rig.publish(topics.SIM_UPSET, SimUpset(blocked=False))
    rig.run(1)
    assert rig.truth.q_rad[0] == pytest.approx(goal[0], abs=0.02)


def test_what_stood_on_a_removed_item_falls():
    rig = bare(items=[cube(), cube(name="top", above_m=0.03)])
    rig.run(2)
    assert rig.item_pose("top")[2, 3] == pytest.approx(0.045, abs=0.001)
    rig.publish(topics.SIM_UPSET, SimUpset(item="cube"))
    rig.run(1)
    assert rig.item_pose("top")[2, 3] == pytest.approx(0.015, abs=0.001)


def test_no_valid_message_ends_it():
    rig = bare(items=[cube(), Item(name="tray", shape="tray", colour="blue")])
    rig.run(0.1)
    for message in (
        SimServos(q_rad=(1,), width_m=0),
        SimServos(q_rad=(1e8, -1e8, 1e8, 1e8, 0), width_m=-1e8),
    ):
        rig.publish(topics.SIM_SERVOS, message)
    for name, x_m in (("nothing", 0), ("cube", 1e8), ("tray", -1e8), ("cube", 0), ("tray", 0)):
        rig.publish(topics.SIM_UPSET, SimUpset(item=name, pose=(x_m, 0, x_m)))
        rig.run(0.3)
    assert rig.truth.stamp_s > rig.now_s - 0.03 and not rig.rejected


def test_the_driver_reads_whole_encoder_steps():
    rig = ArmRig("so101", nodes=["arm_simulator", "arm"])
    readings = rig.collect(topics.JOINTS)
    rig.run(0.2)
    ticks = np.array(readings[-1].q_rad) / math.tau * 4096
    assert ticks == pytest.approx(ticks.round()) and not readings[-1].powered
    assert readings[-1].q_rad == pytest.approx(rig.truth.q_rad, abs=math.pi / 4096)
