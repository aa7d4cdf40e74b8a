"""The checker, IK, paths and their timing, against points strewn over the arm."""

import math
import re

import numpy as np
import pytest
from arm_motions import ARMS, DOWN, model_of, pick_among_posts, thing
from arm_oracle import broken, slacks
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.arm.collision import Checker
from zenrig.core.arm.model import ArmModel
from zenrig.core.arm.planning import NoPlan, plan
from zenrig.core.arm.reach import solve
from zenrig.core.arm.timing import timed
from zenrig.core.errors import ConfigError
from zenrig.core.messages import topics
from zenrig.core.messages.arm import TICK_S, Contact, Held, JointCommand, Step
from zenrig.core.messages.topic import encode
from zenrig.core.space import Block, Placement, pose_from

MODELS = {robot: model_of(robot) for robot in ARMS}
each_arm = pytest.mark.parametrize("robot", ARMS)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(list(ARMS)), st.integers(0, 2**32))
def test_the_checker_agrees_with_brute_force(robot, seed):
    model, rng = MODELS[robot], np.random.default_rng(seed)
    q, width_m = model.chain.sample(rng, 1)[0] * 0.8, rng.uniform(0, model.spec.gripper.max_width_m)
    near_m = model.chain.fk(q)[:3, 3] + rng.normal(0, 0.06, 3)
    blocks = [
        Block(centre_m=near_m.tolist(), size_m=rng.uniform(0.03, 0.1, 3).tolist(), yaw_rad=rng.random())
    ]
    held = Held(size_m=(0.02, 0.06, 0.03), placement=Placement(rpy_rad=(0.3, 0, 1))) if seed % 2 else None
    room = slacks(model, q, width_m, held=held, obstacles=blocks)
    if breach := Checker(model, blocks, width_m, held, pad_m=0).breach(q):
        assert room[breach.rule] < 0.008
    else:
        assert min(room.values()) > -1e-6


def test_a_urdf_without_shapes_still_gives_links_and_a_hand_to_check():
    model = MODELS["mycobot280"]
    bare = ArmModel.of(model.spec, re.sub(rb"<collision>.*</collision>", b"", model.urdf))
    q = solve(bare, (0.19, 0, 0.05), DOWN, (1, 0, 0))
    assert Checker(bare).breach(q) is None
    for centre_m in ((0.19, 0, 0.13), (0.215, 0, 0.107)):
        assert Checker(bare, [Block(centre_m=centre_m, size_m=(0.002,) * 3)]).breach(q).rule == "obstacle"


def test_a_held_box_crosses_the_wire():
    held = Held(size_m=(0.03, 0.03, 0.03), placement=Placement(xyz_m=(0, 0, 0.01)))
    command = JointCommand(version=1, q_rad=(0.0,), held=held, contact=Contact(centre_m=(0.2, 0)))
    assert topics.CMD_JOINTS.decode(encode(command)) == command


def test_a_sweep_misses_no_thin_wall():
    model, wall = MODELS["rebot"], Block(centre_m=(0.35, 0, 0.2), size_m=(0.2, 0.0005, 0.4))
    ends = [solve(model, (0.3, y_m, 0.1), DOWN) for y_m in (0.2, -0.2)]
    checker = Checker(model, [wall])
    assert [checker.breach(q) for q in ends] == [None, None]
    assert checker.breach_along(ends).rule == "obstacle"


@pytest.mark.parametrize("q", [[0.0] * 4, [math.nan] * 5, [1e9] * 5, []])
def test_the_checker_refuses_what_is_no_posture(q):
    with pytest.raises(ConfigError):
        Checker(MODELS["so101"]).breach(q)


@each_arm
def test_a_contact_cylinder_waives_the_clearance_but_not_the_table(robot):
    model, at = MODELS[robot], (ARMS[robot], 0.0)
    low = solve(model, (*at, 0.004), DOWN)
    assert Checker(model).breach(low).rule == "table"
    assert Checker(model, contact=Contact(centre_m=at)).breach(low) is None
    assert Checker(model, contact=Contact(centre_m=(at[0], 0.2))).breach(low).rule == "table"
    raised = ArmModel.of(model.spec.model_copy(update={"table_z_m": 0.005}), model.urdf)
    assert Checker(raised, contact=Contact(centre_m=at)).breach(low).rule == "table"


@each_arm
@pytest.mark.parametrize("yaw_rad", [-1.2, 0.0, 0.7])
def test_ik_meets_place_approach_and_roll_inside_the_gates_margin(robot, yaw_rad):
    model, xyz_m, across = MODELS[robot], (ARMS[robot], 0.04, 0.05), (math.cos(yaw_rad), math.sin(yaw_rad), 0)
    q = solve(model, xyz_m, DOWN, across)
    assert model.frames(q)[-1, :3, 3] == pytest.approx(xyz_m, abs=3e-4)
    assert model.frames(q)[-1, :3, [0, 2]] == pytest.approx(np.array([across, DOWN]), abs=3e-3)
    assert slacks(model, q, 0)["joint_limit"] > 0.019


def test_a_held_box_stays_where_it_was_taken():
    block = Block(centre_m=(0.2, 0.1, 0.02), size_m=(0.02, 0.03, 0.04), yaw_rad=0.4)
    for rpy_rad in ((3.0, 0.3, -1), (0.2, math.pi / 2, 0.4)):
        tool = pose_from((0.21, 0.1, 0.01), rpy_rad)
        placed = tool @ Held.of(block, tool).placement.matrix()
        assert placed == pytest.approx(pose_from(block.centre_m, (0, 0, 0.4)), abs=1e-9)


@each_arm
@pytest.mark.parametrize("seed", range(3))
def test_timed_paths_are_free_straight_where_asked_and_within_the_limits(robot, seed):
    model, rng = MODELS[robot], np.random.default_rng(seed)
    spec, (steps, things) = model.spec, pick_among_posts(robot, rng)
    legs = plan(model, spec.home_rad, 0.04, steps[:2], things, rng)
    q, owners = timed(spec, legs)
    assert q[0].tolist() == list(spec.home_rad) and q[-1].tolist() == legs[-1].path[-1].tolist()
    for row, owner in list(zip(q, owners, strict=True))[::3]:
        blocks = [each.block for each in things[owner:]]
        assert not broken(model, row, 0.04, contact=steps[owner].contact, obstacles=blocks)
    descent_m = model.chain.fk(q[owners == 1])[:, :2, 3]
    assert np.abs(descent_m - steps[1].xyz_m[:2]).max() < 5e-4
    padded = np.vstack([q[0], q[0], q, q[-1], q[-1]])
    for order, limit in enumerate((spec.max_speed_rps, spec.max_accel_rps2, spec.max_jerk_rps3), 1):
        assert np.abs(np.diff(padded, order, axis=0)).max() / TICK_S**order <= limit * 1.001


@each_arm
def test_a_path_goes_round_a_wall(robot):
    model, out_m = MODELS[robot], ARMS[robot]
    start, wall = solve(model, (out_m - 0.03, 0.11, 0.04), DOWN), thing(1, out_m, 0, (0.15, 0.01, 0.1))
    step = Step(xyz_m=(out_m - 0.03, -0.11, 0.04), approach=DOWN)
    legs = plan(model, start, 0.02, [step], [wall], np.random.default_rng(0))
    assert len(legs[0].path) > 2
    assert not any(broken(model, row, 0.02, obstacles=[wall.block]) for row in timed(model.spec, legs).q[::2])


def test_steps_flow_into_each_other():
    model = MODELS["so101"]
    steps = [Step(q_rad=(pan, lift, 0.3, 1.5, 0)) for pan, lift in ((-0.5, -0.7), (0.3, -0.3))]
    q = timed(model.spec, plan(model, model.spec.home_rad, 0, steps, [], np.random.default_rng(0))).q
    assert np.abs(np.diff(q[12:-12], axis=0)).max(axis=1).min() / TICK_S > 0.5


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Step(xyz_m=(2, 0, 0.1)), "out of reach"),
        (Step(xyz_m=(0.22, -0.1, 0.005), approach=DOWN), "too near the table"),
        (Step(xyz_m=(0.22, 0.1, 0.02), approach=DOWN), "would hit the red block"),
        (Step(q_rad=(0, 0)), "shoulder_pan, shoulder_lift"),
        (Step(q_rad=(1.91, -0.7, 0.3, 1.5, 0)), "shoulder_pan would come too near the end"),
        (Step(width_m=0.3), "opens to 0.07"),
    ],
)
def test_a_refusal_names_its_cause(step, cause):
    model = MODELS["so101"]
    with pytest.raises(NoPlan, match=cause):
        plan(model, model.spec.home_rad, 0.02, [step], [thing(1, 0.22, 0.1)], np.random.default_rng(0))
