import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from known_pose import DrivingRig
from rig import Rig, box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.navigation import FollowPath, GoTo
from zenrig.core.world import KeepOut, Landmarks, Scene, Site, SpeedZone

TURNED = Pose2(-7.0, 3.0, 0.7)
BODY = np.array(((-0.2, -0.16), (0.2, -0.16), (0.2, 0.16), (-0.2, 0.16)))


def corners(box):
    x0, y0, x1, y1 = box
    return np.array(((x0, y0), (x1, y0), (x1, y1), (x0, y1)), float)


def zoned(keep_out=(), slow=(), start=(1.0, 2.0, 0.0), frame=ORIGIN, blocks=()):
    """A room of 8 × 4 m. Zones and the start are given in the room's frame, which lies at `frame`."""
    landmarks = Landmarks(
        keep_out=[KeepOut(outline=frame.apply(corners(box)).tolist()) for box in keep_out],
        speed_zones=[
            SpeedZone(outline=frame.apply(corners(box)).tolist(), max_speed_mps=mps) for box, mps in slow
        ],
    )
    world = box_world(8, 4, blocks)
    site = Site(replace(world.site.grid, map_from_grid=frame), landmarks)
    return replace(world, site=site, scene=Scene(start=frame @ Pose2(*start)))


def overlapping(states, box, frame=ORIGIN):
    def overlaps(pose):
        body = (frame.inverse() @ pose).apply(BODY)
        return cv2.intersectConvexConvex(np.float32(body), np.float32(corners(box)))[0] > 0

    return np.array([overlaps(state.pose) for state in states])


def drive(rig, target, frame=ORIGIN):
    goal = (frame @ Pose2(*target))[:2]
    rig.call(topics.GO_TO, GoTo(target=goal))
    assert rig.pose.distance_to(goal) < 0.11
    assert rig.unharmed


@pytest.mark.parametrize("algorithm", ["astar", "rrt_star"])
@pytest.mark.parametrize("frame", [ORIGIN, TURNED])
@pytest.mark.parametrize("box", [(3, -1, 4, 3.2), (3.01, 0, 3.015, 3)])
def test_the_body_goes_round_a_keep_out_zone(algorithm, frame, box):
    rig = DrivingRig(zoned([box], frame=frame), {"nodes": {"planner": {"params": {"algorithm": algorithm}}}})
    drive(rig, (6, 1), frame)
    assert not overlapping(rig.states, box, frame).any()


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ((3.5, 2.0), "lies in a keep-out zone"),
        ((2.9, 2.0), "too close to a keep-out zone"),
        ((5.0, 2.0), "a keep-out zone closes every way"),
        ((7.0, 2.0), "sealed room"),
    ],
)
def test_a_goal_fails_naming_the_zone_only_if_that_is_the_cause(goal, cause):
    rig = DrivingRig(zoned([(3, -1e7, 4, 1e7)], blocks=[(6, 0, 6.1, 4)]))
    with pytest.raises(GoalFailed, match=cause):
        rig.call(topics.GO_TO, GoTo(target=goal))
    assert not rig.commands


@pytest.mark.parametrize("frame", [ORIGIN, TURNED])
@pytest.mark.parametrize("start", [(2.4, 1.0, 0.0), (1.9, 1.5, 1.0), (2.5, 0.3, 0.0)])
def test_a_robot_in_a_zone_leaves_by_the_near_side_and_stays_out(frame, start):
    box = (2, 0, 6, 3)
    rig = DrivingRig(zoned([box], start=start, frame=frame))
    drive(rig, (7, 1), frame)
    inside = overlapping(rig.states, box, frame)
    assert inside[0]
    assert not inside[inside.argmin() :].any()
    assert rig.states[inside.argmin()].pose.distance_to(rig.states[0].pose) < 1.0


def test_a_person_may_drive_into_a_zone_and_the_robot_then_leaves_it_and_arrives():
    box = (2, 0, 5, 3)
    rig = DrivingRig(zoned([box], [(box, 0.1)], start=(1.0, 1.0, 0.0)))
    outcome = rig.begin(topics.GO_TO, GoTo(target=(7, 1)))
    rig.run(0.1)
    for _ in range(30):
        rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.5, origin="person"))
        rig.run(0.1)
    assert rig.pose.x_m > 2.2
    assert rig.run(120, until=lambda: outcome)
    assert rig.pose.distance_to((7, 1)) < 0.1
    assert all(
        state.pose.x_m < 3
        for state, inside in zip(rig.states, overlapping(rig.states, box), strict=True)
        if inside
    )


def test_a_robot_with_no_way_out_of_a_zone_says_so():
    rig = DrivingRig(zoned([(0, 0, 3, 4), (3, 0, 4, 4)]))
    with pytest.raises(GoalFailed, match="in a keep-out zone and finds no way out"):
        rig.call(topics.GO_TO, GoTo(target=(6, 2)))


@pytest.mark.parametrize("gap_m", [0.02, 0.04, 0.055, 0.07])
def test_a_manoeuvre_beside_a_zone_does_not_swing_into_it(gap_m):
    box = (0, 2.16 + gap_m, 8, 4)
    rig = DrivingRig(zoned([box], start=(4.0, 2.0, 0.0)))
    drive(rig, (2, 1))
    assert not overlapping(rig.states, box).any()


def test_the_controller_stops_short_of_a_zone_on_a_given_path():
    box = (5, 0, 6, 4)
    rig = DrivingRig(zoned([box]))
    with pytest.raises(GoalFailed, match="a keep-out zone lies on the path"):
        rig.call(topics.FOLLOW_PATH, FollowPath(points_m=np.array(((1.0, 2.0), (7.0, 2.0)))))
    assert rig.pose.x_m > 4
    assert not overlapping(rig.states, box).any()


@pytest.mark.parametrize("frame", [ORIGIN, TURNED])
@pytest.mark.parametrize(("box", "limit_mps"), [((3.5, 0, 4.5, 4), 0.3), ((4, 0, 4.02, 4), 0.05)])
def test_a_speed_limit_holds_while_any_of_the_body_is_in_the_zone(frame, box, limit_mps):
    rig = DrivingRig(zoned(slow=[(box, limit_mps), ((3, 0, 5, 4), 0.6)], frame=frame))
    drive(rig, (7.3, 2), frame)
    speeds_mps = np.array([state.linear_mps for state in rig.states])
    inside = overlapping(rig.states, box, frame)
    assert 0.8 * limit_mps < speeds_mps[inside].max() <= limit_mps
    assert min(speeds_mps[: inside.argmax()].max(), speeds_mps[inside.argmax() :].max()) > 0.8


def test_a_speed_zone_beside_the_path_slows_nothing():
    rigs = DrivingRig(zoned()), DrivingRig(zoned(slow=[((0, 2.6, 8, 4), 0.1)]))
    for rig in rigs:
        drive(rig, (7, 2))
    assert rigs[0].now_s == rigs[1].now_s


def test_zones_hold_with_the_real_estimator():
    box, slow = (3, 0, 4, 3), (4, 2, 6, 4)
    world = zoned([box], [(slow, 0.25)], frame=TURNED, blocks=[(1.5, 0, 2, 0.6), (7, 3, 8, 4)])
    rig = Rig(world, ("simulator", "lidar", "imu", "estimator", "drive", "planner", "controller"))
    states = rig.collect(topics.SIM_STATE)
    rig.call(topics.GO_TO, GoTo(target=TURNED @ Pose2(5, 1, math.pi)))
    assert not overlapping(states, box, TURNED).any()
    assert np.array([state.linear_mps for state in states])[overlapping(states, slow, TURNED)].max() <= 0.25
