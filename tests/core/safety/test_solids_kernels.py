"""How an arm becomes the solids that the kernels take, on arms that are small enough to be interpreted."""

import math
from dataclasses import replace
from itertools import product
from unittest import mock

import numpy as np
import pytest
from figures import altered
from zenrig.core.arm import solids as module
from zenrig.core.arm.model import ArmModel
from zenrig.core.errors import ConfigError
from zenrig.core.kernels import arm_forward
from zenrig.core.messages.arm import Held
from zenrig.core.robot import load_robot
from zenrig.core.space import Block, Placement, pose_from

SPEC = altered(
    load_robot("so101").arm,
    home_rad=(0, 0, 0),
    gripper={"max_width_m": 0.06, "finger_length_m": 0.08, "fixed_jaw": False},
    table_z_m=-1.0,
    tool=Placement(),
    safety={"keep_out": (Block(centre_m=(2, 2, 2), size_m=(0.1, 0.1, 0.1)),) * 2},
)
# A turntable, a slide outwards that follows twice over, a wrist, and the tool 0.1 m beyond that.
URDF = b"""<robot name="made"><link name="base"/><link name="a"/><link name="b"/><link name="c"/>
<link name="d"/><link name="tip"/>
<joint name="turn" type="continuous"><parent link="base"/><child link="a"/><axis xyz="0 0 1"/></joint>
<joint name="slide" type="prismatic"><parent link="a"/><child link="b"/><origin xyz="0.3 0 0"/>
  <axis xyz="1 0 0"/><limit lower="-0.2" upper="0.1" velocity="9" effort="1"/></joint>
<joint name="twin" type="prismatic"><parent link="b"/><child link="c"/><axis xyz="1 0 0"/>
  <limit lower="-9" upper="9" velocity="9" effort="1"/><mimic joint="slide" multiplier="-2"/></joint>
<joint name="wrist" type="revolute"><parent link="c"/><child link="d"/><origin xyz="0.2 0 0"/>
  <axis xyz="0 1 0"/><limit lower="-1" upper="1" velocity="9" effort="1"/></joint>
<joint name="end" type="fixed"><parent link="d"/><child link="tip"/><origin xyz="0.06 0 0.08"/></joint>
</robot>"""
MODEL = ArmModel.of(SPEC, URDF)
POST, WRIST = (0, 0, 0, -0.2, 0, 0, 0, 0.02), (4, 0.01, 0.02, 0.02, 0.05, 0.02, -0.01, 0.01)


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    """Where a search for a posture would start is of no use here, and takes long to interpret."""
    monkeypatch.setattr(arm_forward, "evaluate", lambda table, q, poses: poses.fill(0))


def solids_of(*capsules, postures=((0.1, 0.01, 0.5),), model=MODEL):
    """Each capsule is a frame, two ends and a radius. `postures` stand in for the random ones."""
    model = replace(model, capsules=np.array(capsules, float))
    with mock.patch.object(type(model.chain), "sample", return_value=np.array(postures, float)) as sample:
        solids = module.solids_of(model)
    rng, count = sample.call_args.args
    assert (rng.random(), count) == (np.random.default_rng(0).random(), 4000)
    return solids


def corners(row):
    return row[9:12] + np.array(list(product((-1, 1), repeat=3))) * row[12:15] @ row[:9].reshape(3, 3)


def test_a_block_keeps_its_corners():
    (row,) = module.boxes_of([Block(centre_m=(1, 2, 3), size_m=(0.2, 0.4, 0.6), yaw_rad=0.5)])
    assert row[:12] == pytest.approx(pose_from((1, 2, 3), (0, 0, 0.5))[:3].T.ravel())
    assert row[12:] == pytest.approx((0.1, 0.2, 0.3, 0, math.hypot(0.1, 0.2, 0.3), 0, 0))


def test_the_hand_is_the_fingers_sweep_and_the_held_box():
    solids, placement = solids_of(POST), Placement(xyz_m=(0.01, 0.02, 0.03), rpy_rad=(0.1, 0.2, 0.3))
    _, left, right, held = solids.with_hand(0.02, 0.05, Held(size_m=(0.02, 0.04, 0.06), placement=placement))
    for finger, x_m in ((left, (-0.033, -0.01)), (right, (0.01, 0.033))):
        assert corners(finger) == pytest.approx(np.array(list(product(x_m, (-0.008, 0.008), (-0.08, 0)))))
        assert finger[15:] == pytest.approx((0, math.hypot(0.0115, 0.008, 0.04), 5, 1))
    assert held[:12] == pytest.approx(placement.matrix()[:3].T.ravel())
    assert held[12:] == pytest.approx((0.01, 0.02, 0.03, 0, math.hypot(0.01, 0.02, 0.03), 5, 1))
    assert solids.with_hand(0, 0, None)[-1, 12:17].tolist() == [0, 0, 0, -1000, -1000]


def test_a_capsule_keeps_its_ends_in_a_frame_whose_z_is_the_joints_axis():
    solids = solids_of(POST, WRIST, (1, 0.1, 0, 0, 0.1, 0, 0, 0.03))
    post, wrist, ball = solids.rows[:3]
    assert corners(post)[[0, -1]] == pytest.approx(np.array([(0, 0, -0.2), (0, 0, 0)]))
    assert corners(wrist)[[0, -1], 2] == pytest.approx((0.02, 0.02))
    assert np.linalg.norm(corners(wrist)[[0, -1]], axis=1) == pytest.approx((0.03, math.sqrt(0.003)))
    assert wrist[12:] == pytest.approx((0.025, 0, 0, 0.01, 0.035, 4, 1))
    assert (ball[12:].tolist(), post[18]) == ([0, 0, 0, 0.03, 0.03, 1, 0], 0)
    for row in solids.rows:
        assert np.linalg.det(row[:9].reshape(3, 3)) == pytest.approx(1)
    names = ["the base", "the link after wrist", "the link after turn", *["a finger"] * 2, "the held object"]
    assert [solids.name(row) for row in range(6)] == names


def test_margins_are_in_each_joints_unit_and_an_endless_joint_ends_within_what_a_setpoint_can_be():
    solids = solids_of(POST)
    limits = solids.table[:3, 15:17] + (solids.rules[0], -solids.rules[0])
    assert limits == pytest.approx(np.array([(-97.97, 97.97), (-0.197, 0.097), (-0.97, 0.97)]))
    assert solids.rules[7:13].tolist() == [-1, 0.015, 0, 0, -1000, 0.006]


@pytest.mark.parametrize(
    ("capsule", "wrist_m", "upper_m"),
    [(POST, 0.2, 0.1), ((4, 0.2, 0, 0, 0.4, 0, 0, 0.01), 0.4, 0.1), (POST, 0.2, 50)],
)
def test_a_lever_is_the_furthest_reach_beyond_its_joint(capsule, wrist_m, upper_m):
    model = ArmModel.of(
        SPEC,
        URDF.replace(b'upper="0.1"', b'upper="%g"' % upper_m).replace(
            b'"-9" upper="9"', b'"-999" upper="999"'
        ),
    )
    stroke_m = 0.2 if upper_m < 1 else 10
    solids = solids_of(capsule, model=model)
    assert solids.table[1, 16] == pytest.approx(upper_m + 0.027)
    assert solids.rules[13:] == pytest.approx((0.3 + 3 * stroke_m + 0.2 + wrist_m, 3, wrist_m))


def ball(frame, x_m):
    return (frame, x_m, 0, 0, x_m, 0, 0, 0.01)


@pytest.mark.parametrize(
    ("home_m", "others_m", "checked"),
    [
        (0.05, [0.024], True),
        (0.05, [0.026], False),
        (0.0019, [0.0019] + [0.05] * 7, False),  # drawn too thick
        (0.0019, [0.0019] + [0.05] * 8, True),
        (0.0019, [0.0019] * 2 + [0.05] * 11, False),
        (0.0021, [0.0019] * 3, True),
        (0.0019, [0.0021] * 8, True),
    ],
)
def test_a_pair_is_checked_if_it_can_meet_and_does_not_overlap_by_design(home_m, others_m, checked):
    postures = [(0, gap_m - home_m, 0) for gap_m in others_m]
    pairs = solids_of(ball(0, 0.28 - home_m), ball(2, 0), ball(1, 0.28), postures=postures).pairs.tolist()
    assert pairs == [[0, 1]] * checked + [[0, 5], [1, 5], [2, 5]]


def test_open_fingers_count_in_that_and_the_hand_is_no_stranger_to_the_last_links():
    beside = (0, 0.628, 0, 0.04, 0.628, 0, 0.04, 0.01)  # 0.02 m from the open finger
    further = (0, 0.8, 0.03, 0.04, 0.8, 0.03, 0.04, 0.01)
    assert solids_of(further, postures=[(0, 0, 0)]).pairs.tolist() == [[0, 3]]
    assert solids_of(beside, ball(3, 0.2), postures=[(0, 0, 0)]).pairs.tolist() == [[0, 3], [0, 4]]


@pytest.mark.parametrize(("rise_m", "clears"), [(0.0019, False), (0.0021, True)])
def test_a_link_that_never_changes_height_may_stand_on_the_table(rise_m, clears):
    rows = solids_of(ball(4, 0.1), postures=[(0, 0, math.asin(rise_m / 0.1))]).rows
    assert rows[:, 18].tolist() == [clears, 1, 1, 1]


def test_an_arm_has_at_most_125_shapes_and_62_joints():
    with mock.patch.object(module, "combinations", return_value=[]):  # 8,000 pairs would take long
        assert len(solids_of(*[ball(4, 0)] * 125).rows) == 128
    long = replace(MODEL.linkage, joints=MODEL.linkage.joints[:1] * 63)
    for model in (replace(MODEL, linkage=long), replace(MODEL, capsules=np.array([POST] * 126))):
        with pytest.raises(ConfigError, match="at most 125"):
            module.solids_of(model)
