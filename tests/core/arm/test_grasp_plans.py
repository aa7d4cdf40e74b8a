import math
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.arm import clearance
from zenrig.core.arm.detours import next_stops_m
from zenrig.core.arm.grasps import BoxGrasps
from zenrig.core.arm.model import ArmModel
from zenrig.core.arm.picking import held_in, plan_pick
from zenrig.core.arm.placing import plan_place
from zenrig.core.arm.pushing import plan_stroke
from zenrig.core.arm.sieve import Situation
from zenrig.core.arm.spec import ArmSpec
from zenrig.core.errors import GoalFailed
from zenrig.core.messages.perception import Thing
from zenrig.core.messages.picking import Grip
from zenrig.core.robot import overlay, read_robot
from zenrig.core.space import Block, apply, inverse

ARMS = ("so101", "mycobot280", "rebot")


@cache
def arm(name, keep_out=None):
    document = read_robot(name)
    boxes = [{"centre_m": keep_out, "size_m": (0.1, 0.1, 0.02)}] if keep_out else []
    spec = ArmSpec.model_validate(overlay(document.data["arm"], {"safety": {"keep_out": boxes}}))
    return ArmModel.of(spec, (document.path.parent / spec.urdf).read_bytes())


def thing(id, x_m, y_m, yaw_rad=0.0, size_m=(0.03, 0.03, 0.03), label="cube", bottom_m=0.0):
    block = Block(centre_m=(x_m, y_m, bottom_m + size_m[2] / 2), size_m=size_m, yaw_rad=yaw_rad)
    return Thing(id=id, label=label, colour="red", block=block, state="seen", seen_s=0)


def situation(model, *things):
    return Situation(model, np.array(model.spec.home_rad, float), 0.0, things, np.random.default_rng(0))


def pick(model, *things):
    return plan_pick(situation(model, *things), things[0], BoxGrasps().propose(things[0], model))


def grip_of(model, cube):
    held = held_in(cube.block, pick(model, cube).pose, model.spec.gripper, 0.03)
    return Grip(thing=cube, held=held, width_m=0.03)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(ARMS), st.floats(0.17, 0.24), st.floats(-0.8, 0.8), st.floats(-3.2, 3.2))
def test_the_open_fingers_stand_on_either_side_of_the_thing(name, radius_m, bearing_rad, yaw_rad):
    model, cube = (
        arm(name),
        thing(1, radius_m * math.cos(bearing_rad), radius_m * math.sin(bearing_rad), yaw_rad),
    )
    plan = pick(model, cube)
    corners_m = 0.015 * np.array([(x, y, 1) for x in (-1, 1) for y in (-1, 1)])
    in_tool_m = apply(inverse(model.chain.fk(plan.descend.q_rad)) @ clearance.pose_of(cube.block), corners_m)
    low_m, high_m = model.spec.gripper.faces_m(plan.hover.width_m)
    assert low_m + 0.005 < in_tool_m[:, 0].min() and in_tool_m[:, 0].max() < high_m - 0.005
    assert np.abs(in_tool_m[:, 1].mean()) < 0.001 and (in_tool_m[:, 2] < -0.015).all()


@pytest.mark.parametrize(("name", "x_m"), [("so101", 0.33), ("mycobot280", 0.3), ("rebot", 0.5)])
@pytest.mark.parametrize("yaw_rad", [0.1, 0.6])
def test_the_hand_tilts_where_it_cannot_point_down(name, x_m, yaw_rad):
    plan = pick(arm(name), thing(1, x_m, 0.01, yaw_rad))
    assert 0.1 < arm(name).chain.fk(plan.descend.q_rad)[0, 2] < 0.7


@pytest.mark.parametrize("name", ARMS)
def test_the_fingers_keep_to_the_free_sides(name):
    plan = pick(arm(name), thing(1, 0.2, 0), thing(2, 0.2, 0.036))
    assert abs(plan.pose[0, 0]) > 0.99


@pytest.mark.parametrize(
    ("keep_out", "things", "words"),
    [
        (
            None,
            [thing(1, 0.2, 0, size_m=(0.08, 0.08, 0.03))],
            "grasps, jaw width removed [0-9]+ .it is 80 mm",
        ),
        (None, [thing(1, 0.6, 0)], "grasps, IK removed [0-9]+$"),
        (None, [thing(1, 0.2, 0), thing(2, 0.2, 0.033), thing(3, 0.233, 0)], "clearance removed .* no room"),
        ((0.2, 0, 0.08), [thing(1, 0.2, 0)], r"gate removed \d+ \(.*keep-out"),
        (None, [thing(1, 0.2, 0), thing(2, 0.2, 0, bottom_m=0.03)], "lies on it"),
    ],
)
def test_a_refusal_names_the_filter(keep_out, things, words):
    with pytest.raises(GoalFailed, match=words):
        pick(arm("so101", keep_out), *things)


@pytest.mark.parametrize("name", ARMS)
def test_a_tray_takes_several_cubes_apart_from_each_other(name):
    model, things = arm(name), [thing(2, 0.2, 0.05, 0.4, (0.11, 0.09, 0.02), "tray")]
    grip = grip_of(model, thing(1, 0.2, -0.1))
    for id in (3, 4, 5):
        block = plan_place(situation(model, *things), grip, things[0]).block
        assert clearance.outside_m(things[0].block, block.centre_m) < -0.02
        assert all(math.dist(block.centre_m, other.block.centre_m) > 0.032 for other in things[1:])
        things.append(thing(id, *block.centre_m[:2], block.yaw_rad, bottom_m=block.bottom_m))


def test_a_thing_that_sits_aside_in_the_jaws_still_lands_on_the_point():
    model, cube = arm("so101"), thing(1, 0.2, -0.1)
    pose = pick(model, cube).pose
    pose[:3, 3] += 0.006 * pose[:3, 1]
    grip = Grip(thing=cube, held=held_in(cube.block, pose, model.spec.gripper, 0.03), width_m=0.03)
    down = plan_place(situation(model), grip, (0.2, 0.1)).carry[-1]
    landed = model.chain.fk(down.q_rad) @ grip.held.placement.matrix()
    assert math.dist(landed[:3, 3], (0.2, 0.1, 0.017)) < 0.001


def test_a_push_goes_round_what_is_in_its_way():
    model, cube, post, goal_m = arm("rebot"), thing(1, 0.3, -0.1), thing(2, 0.3, 0), (0.3, 0.1)
    for _ in range(5):
        stop_m = next_stops_m(model, cube.block, goal_m, [post.block])[0]
        assert np.hypot(*(np.linspace(cube.block.centre_m[:2], stop_m) - (0.3, 0)).T).min() > 0.04
        if math.dist((cube := thing(1, *stop_m)).block.centre_m[:2], goal_m) < 1e-9:
            break
    assert cube.block.centre_m[:2] == goal_m


@pytest.mark.parametrize(("goal_m", "words"), [((90, -90), "out of reach"), ((0.2, 0.1), "stands there")])
def test_a_push_to_an_impossible_goal_is_refused(goal_m, words):
    things = thing(1, 0.2, 0), thing(2, 0.2, 0.1)
    with pytest.raises(GoalFailed, match=words):
        plan_stroke(situation(arm("so101"), *things), things[0], goal_m)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.floats(-0.06, 0.06), st.floats(-0.06, 0.06), st.floats(-3.2, 3.2))
def test_room_is_negative_just_where_opencv_finds_an_overlap(x_m, y_m, yaw_rad):
    mover = clearance.solids([thing(1, 0, 0, yaw_rad, (0.05, 0.01, 0.03))])
    room_m = clearance.rooms_m(mover, clearance.solids([thing(2, 0, 0)]), np.array([[x_m, y_m, 0]]))[0]
    moved = ((x_m * 1000, y_m * 1000), (50, 10), math.degrees(yaw_rad))
    overlaps = cv2.rotatedRectangleIntersection(moved, ((0, 0), (30, 30), 0))[0] != cv2.INTERSECT_NONE
    assert abs(room_m) < 1e-4 or (room_m < 0) == overlaps
