import math

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rig import box_world
from zenrig.core.geometry import Pose2, arc, wrap_angle
from zenrig.core.nav.control import gate_rules
from zenrig.core.nav.manoeuvre import Target, find_manoeuvre
from zenrig.core.robot import load_robot
from zenrig.core.safety.gate import Surroundings, gate
from zenrig.core.safety.sweep import STILL, nearest

ROBOT = load_robot("rover")
GRID = box_world(8, 8).site.grid
START = Pose2(4.0, 4.0, 0.7)
NOTHING = np.empty((0, 2))
RULES = gate_rules(ROBOT, caution_m=0.01)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_gate_allows_every_planned_move_and_the_manoeuvre_ends_at_the_target(seed):
    rng = np.random.default_rng(seed)
    posts = rng.uniform(-0.6, 0.6, (8, 2))
    posts = posts[[nearest(ROBOT.body, post[None])[0] > 0.1 for post in posts]][:3]
    target = START @ Pose2(-1.1, rng.uniform(-0.5, 0.5), rng.uniform(-math.pi, math.pi))
    manoeuvre = find_manoeuvre(ROBOT.body, RULES, GRID, START, posts, [Target(target, 0.05, 0.2)], 0.05)
    assume(manoeuvre)  # a few layouts wedge the robot in; hypothesis objects if many do
    pose, posts = START, START.apply(posts)
    for twist, travel_m in reversed(manoeuvre.moves):
        for _ in range(round(travel_m / 0.01)):
            around = Surroundings(pose.inverse().apply(posts), NOTHING, NOTHING)
            assert gate(ROBOT, twist, STILL, around).twist != STILL
            pose = pose @ arc(*twist.scaled(0.01))
    assert pose.distance_to(target) < 0.051

    pose = START  # driven by its own commands, each move ends a few millimetres off
    while (twist := manoeuvre.step(pose)) is not None:
        pose = pose @ arc(*twist.scaled(0.05))
    assert pose.distance_to(target) < 0.1
    assert abs(wrap_angle(pose.yaw_rad - target.yaw_rad)) < 0.3


def test_there_is_no_manoeuvre_out_of_a_ring():
    ring = 0.5 * np.exp(1j * np.linspace(0, math.tau, 60)).view(float).reshape(-1, 2)
    target = Target(START @ Pose2(1.0, 0.0), 0.05)
    assert find_manoeuvre(ROBOT.body, RULES, GRID, START, ring, [target], 0.05) is None


def test_the_map_stands_in_for_walls_that_the_lidar_does_not_see():
    grid, start = box_world(blocks=[(3.0, 0, 3.1, 4)]).site.grid, Pose2(2.5, 2.0)
    assert (
        find_manoeuvre(ROBOT.body, RULES, grid, start, NOTHING, [Target(Pose2(3.6, 2.0), 0.05)], 0.15) is None
    )
