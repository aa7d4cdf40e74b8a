import math

import numpy as np
import pytest
from known_pose import DrivingRig
from rig import box_world
from zenrig.core.messages import topics
from zenrig.core.messages.navigation import FollowPath, GoTo
from zenrig.core.robot import load_robot
from zenrig.core.world import Obstacle
from zenrig.hal.sim.solids import gap_to_cylinder_m

BODY = load_robot("rover").body


def among(person, start=(1.0, 3.0, 0.0), algorithm="predictive"):
    changes = {"nodes": {"controller": {"params": {"algorithm": algorithm}}}}
    return DrivingRig(box_world(10, 6, start=start, obstacles=[person]), changes)


def gaps_m(rig):
    return np.array([gap_to_cylinder_m(BODY, state.pose, state.obstacles[0]) for state in rig.states])


@pytest.mark.parametrize("route", [[(8, 3), (0.5, 3)], [(4.5, 5.7), (4.5, 0.3)], [(7, 0.5), (2, 5.5)]])
def test_someone_on_a_collision_course_is_shown_and_passed_with_room(route):
    rig = among(Obstacle(route=route, speed_mps=0.7, loop=False))
    tracks = rig.collect(topics.TRACKS)
    rig.call(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 3), (9, 3)]), timeout_s=16)
    assert rig.unharmed
    assert gaps_m(rig).min() > 0.2
    (mover,) = next(shown.movers for shown in tracks if shown.stamp_s > 3)
    assert math.hypot(*mover[2:4]) == pytest.approx(0.7, abs=0.2)


def test_pursuit_stands_for_someone_who_crosses():
    person = Obstacle(route=[(4.5, 5.7), (4.5, 0.3)], speed_mps=0.7, start_s=0.5, loop=False)
    rig = among(person, algorithm="pursuit")
    rig.call(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 3), (9, 3)]))
    assert rig.unharmed
    assert any(state.linear_mps < 0.2 and 2 < state.pose.x_m < 4.5 for state in rig.states)


@pytest.mark.parametrize("from_rad", [0.0, 0.7, math.pi / 2, 2.4, math.pi, -2.0])
def test_the_robot_steps_out_of_the_lane_of_someone_who_waits_against_it(from_rad):
    away = 2.5 * np.array((math.cos(from_rad), math.sin(from_rad)))
    route = [((5, 3) + way * away).tolist() for way in (1, -1)]
    rig = among(Obstacle(route=route, speed_mps=0.7, loop=False), start=(5.0, 3.0, 0.0))
    rig.run(5.0)
    assert gaps_m(rig)[-1] < 0.05
    rig.call(topics.GO_TO, GoTo(target=(8.0, 4.5)), timeout_s=40)
    rig.run(4.0)
    assert rig.unharmed
    assert math.dist(rig.states[-1].obstacles[0][:2], route[1]) < 0.1
