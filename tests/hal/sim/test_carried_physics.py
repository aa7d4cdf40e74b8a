import math

import numpy as np
import pytest
from zenrig.core.arm.model import FRAME, FROM, RADIUS, TO
from zenrig.core.geometry import Pose2
from zenrig.core.robot import read_robot
from zenrig.core.runtime.stack import assemble
from zenrig.core.space import apply
from zenrig.core.table import Item, Table
from zenrig.hal.sim.arm_mjcf import Servos
from zenrig.hal.sim.carried_physics import CarriedPhysics
from zenrig.hal.sim.room import Room

TABLES = {"bench": Table(pose=Pose2(2, 1, math.pi), size_m=(0.5, 0.7))}


@pytest.fixture(scope="module")
def setup():
    return assemble(read_robot("fetcher")).setup


def settled(setup, *poses):
    items = tuple(Item(name=f"{at}", colour="red", table="bench", pose=Pose2(*at)) for at in poses)
    room = Room(TABLES, setup.robot.body, setup.robot.arm.mount, Pose2(1.45, 1, 0))
    physics = CarriedPhysics(setup.arm, items, Servos(), room)
    for _ in range(100):
        physics.advance(0.02)
    return physics


def test_an_item_past_the_edge_falls_to_the_floor(setup):
    on, off = settled(setup, (0.2, 0), (0.255, 0.3)).truth().item_poses
    assert on[:3] == pytest.approx((0.22, 0, 0.015), abs=0.001)
    assert off[2] == pytest.approx(-0.285, abs=0.002)


def test_the_table_stays_behind_when_the_base_moves_and_what_lies_on_the_deck_does_not(setup):
    physics = settled(setup, (0.2, 0), (0.65, 0.1))
    before = physics.truth().item_poses[1]
    physics.ride(Pose2(1.0, 1, math.pi / 2))
    on_table, on_deck = physics.truth().item_poses
    assert on_table[:3] == pytest.approx((-0.13, -0.8, 0.015), abs=0.001)
    assert abs(np.dot(on_table[3:], (1, 0, 0, 1))) == pytest.approx(math.sqrt(2), abs=0.001)
    assert on_deck[:3] == pytest.approx(before[:3], abs=1e-6)


def test_the_stowed_arm_lies_within_the_body(setup):
    arm, gripper = setup.arm, setup.arm.spec.gripper
    frames = arm.spec.mount.matrix() @ arm.frames(arm.spec.home_rad)
    balls = [
        (apply(frames[int(it[FRAME])], it[end]), it[RADIUS]) for it in arm.capsules for end in (FROM, TO)
    ]
    balls += [
        (apply(frames[-1], np.array((x_m, 0, 0))), 0.012) for x_m in gripper.faces_m(gripper.max_width_m)
    ]
    reach_m = np.max([np.abs(middle_m[:2]) + radius_m for middle_m, radius_m in balls], axis=0)
    assert (reach_m <= (setup.robot.body.front_m, setup.robot.body.half_width_m)).all(), reach_m
