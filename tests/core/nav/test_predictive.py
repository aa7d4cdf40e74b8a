import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from zenrig.core.body import Body
from zenrig.core.geometry import Pose2, arc
from zenrig.core.nav.control import Following, Situation
from zenrig.core.nav.course import Course
from zenrig.core.nav.predictive import Predictor
from zenrig.core.nav.tracking import NO_MOVERS
from zenrig.core.robot import load_robot
from zenrig.core.safety.sweep import STILL, nearest

ROVER = load_robot("rover")
NOTHING = np.empty((0, 2))
ARM_ON_THE_LEFT = Body(
    footprint=((0.2, -0.16), (0.2, 0.5), (0.1, 0.5), (0.1, 0.16), (-0.2, 0.16), (-0.2, -0.16))
)


def drive(points=NOTHING, movers=NO_MOVERS, robot=ROVER, grid=None, seed=0, sees_behind=True):
    """Along y = 2 with a base that does as it is told, and no gate. Gives the poses and the commands."""
    predictor = Predictor(robot, Following(), grid, np.random.default_rng(seed))
    course, movers = Course.through(np.array(((1.0, 2.0), (9.0, 2.0)))), np.array(movers, float)
    poses, twists = [Pose2(1.0, 2.0)], [STILL]
    while poses[-1].x_m < 6 and len(poses) < 300:
        course.advance(pose := poses[-1])
        now = Situation(pose, twists[-1], pose.inverse().apply(points), movers.copy(), sees_behind)
        twists.append(predictor.advise(course, now, twists[-1], 0.05).twist)
        poses.append(pose @ arc(*twists[-1].scaled(0.05)))
        movers[:, :2] += 0.05 * movers[:, 2:4]
    return poses, np.array(twists)


def least_gap_m(body, poses, points_at):
    return min(
        nearest(body, pose.inverse().apply(points_at(step * 0.05)))[0] for step, pose in enumerate(poses)
    )


def test_in_open_ground_it_keeps_to_the_path_at_top_speed():
    poses, twists = drive()
    assert max(abs(pose.y_m - 2) for pose in poses) < 1e-6
    assert len(poses) * 0.05 == pytest.approx(5.5, abs=0.15)
    assert twists[-1] == pytest.approx((1.0, 0.0))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(-0.3, 0.3), st.integers(0, 10**6))
def test_it_steers_round_a_post_within_the_limits_of_the_base(aside_m, seed):
    post = 0.08 * np.exp(1j * np.linspace(0, math.tau, 30)).view(float).reshape(-1, 2) + (3.5, 2 + aside_m)
    poses, twists = drive(post, seed=seed)
    assert poses[-1].x_m >= 6
    assert least_gap_m(ROVER.body, poses, lambda _: post) > ROVER.safety.latch_m
    base, faster = ROVER.base, np.diff(np.abs(twists), axis=0) / 0.05
    assert (np.abs(twists) <= (base.max_speed_mps, base.max_turn_rps)).all()
    assert (faster <= np.array((base.accel_mps2, base.turn_accel_rps2)) + 1e-6).all()


def test_it_minds_the_polygon_and_not_the_rectangle_round_it():
    robot = ROVER.model_copy(update={"body": ARM_ON_THE_LEFT})
    on_the_right, on_the_left = np.array([(3.5, 1.55)]), np.array([(3.5, 2.45)])
    assert max(abs(pose.y_m - 2) for pose in drive(on_the_right, robot=robot)[0]) < 0.01
    poses, _ = drive(on_the_left, robot=robot)
    assert poses[-1].x_m >= 6
    assert least_gap_m(robot.body, poses, lambda _: on_the_left) > robot.safety.latch_m


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(0.8, math.tau - 0.8), st.floats(0.5, 1.3), st.integers(0, 10**6))
def test_it_avoids_a_walker_on_a_collision_course(heading_rad, speed_mps, seed):
    velocity = speed_mps * np.array((math.cos(heading_rad), math.sin(heading_rad)))
    start = np.array((4.0, 2.0)) - 3.5 * velocity
    poses, _ = drive(movers=[(*start, *velocity, 0.2)], seed=seed)
    assert poses[-1].x_m >= 6
    assert least_gap_m(ROVER.body, poses, lambda time_s: (start + velocity * time_s)[None]) > 0.2 + 0.15


@pytest.mark.parametrize(("wall", "side"), [((0, 0, 10, 1.6), 1), ((0, 2.4, 10, 4), -1)])
def test_it_does_not_dodge_onto_what_the_map_forbids_though_the_lidar_sees_nothing(wall, side):
    poses, _ = drive(movers=[(7, 2, -0.7, 0, 0.2)], grid=box_world(10, 4, [wall]).site.grid)
    offsets_m = [side * (pose.y_m - 2) for pose in poses]
    assert min(offsets_m) > -0.25
    assert max(offsets_m) > 0.5


def test_it_backs_away_at_speed_only_where_the_lidar_sees():
    along_m = np.arange(-3, 9, 0.03)
    corridor = np.vstack([np.column_stack((along_m, np.full_like(along_m, y_m))) for y_m in (1.65, 2.35)])
    seeing, blind = (drive(corridor, [(3, 2, -0.5, 0, 0.2)], sees_behind=sees)[1] for sees in (True, False))
    assert seeing[:, 0].min() < -0.3
    assert blind[:, 0].min() >= -ROVER.safety.crawl_mps
