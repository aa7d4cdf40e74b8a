import math

import numpy as np
import pytest
from known_pose import DrivingRig
from rig import box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import wrap_angle
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.navigation import Arrival, FollowPath, Path, PoseEstimate


def follow(rig, points, final_yaw_rad=None):
    return rig.call(topics.FOLLOW_PATH, FollowPath(points_m=points, final_yaw_rad=final_yaw_rad))


def track(rig):
    return np.array([state.pose[:2] for state in rig.states])


def passes_in_order(rig, points, within_m):
    remaining = list(points)
    for position in track(rig):
        while remaining and math.dist(position, remaining[0]) < within_m:
            remaining.pop(0)
    return not remaining


def is_zero(command):
    return command.linear_mps == command.angular_rps == 0


@pytest.mark.parametrize("route", [[(1, 2), (4, 2), (1, 2)], [(1, 2), (1.3, 2), (1, 2), (1.3, 2)]])
def test_a_route_there_and_back_is_driven_in_full(route):
    rig = DrivingRig()
    follow(rig, route)
    assert passes_in_order(rig, route, 0.06)
    assert rig.pose.distance_to(route[-1]) < 0.06


@pytest.mark.parametrize(("trip", "end"), [("errand", (5, 3)), ("another", (5, 2))])
def test_a_new_path_for_the_same_trip_takes_over_without_a_stop(trip, end):
    rig = DrivingRig()
    outcome = rig.begin(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 2), (5, 2)], trip="errand"))
    rig.run(2.0)
    rig.publish(topics.PATH, Path(points_m=[(rig.pose.x_m - 0.1, 2), (5, 3)], trip=trip))
    rig.run(30, until=lambda: outcome)
    assert outcome[0].goal_m == pytest.approx(end)
    assert rig.pose.distance_to(end) < 0.06
    assert all(state.linear_mps > 0.3 for state in rig.states if 1.5 < state.pose.x_m < 4)


@pytest.mark.parametrize("algorithm", ["predictive", "pursuit"])
def test_a_figure_of_eight_is_driven_in_order(algorithm):
    angles = np.linspace(0, math.tau, 120)
    eight = np.column_stack((3 + 1.8 * np.sin(angles), 2 + np.sin(2 * angles)))
    rig = DrivingRig(
        box_world(start=(3.0, 2.0, 0.0)), {"nodes": {"controller": {"params": {"algorithm": algorithm}}}}
    )
    follow(rig, eight)
    assert passes_in_order(rig, eight, 0.1)


def test_a_sharp_corner_is_turned_in_place_and_not_cut():
    rig = DrivingRig(box_world(start=(1.0, 1.0, 0.0), blocks=[(0, 1.45, 2.55, 4)]))
    follow(rig, [(1, 1), (3, 1), (3, 3)])
    x_m, y_m = track(rig).T
    assert np.minimum(np.abs(y_m - 1), np.abs(x_m - 3)).max() < 0.05
    assert any(command.linear_mps == 0 and command.angular_rps > 1 for command in rig.commands)


@pytest.mark.parametrize("points", [[(1, 2), (3, 2.5)], [(1, 2)], [(2, 3), (2, 3)]])
def test_the_robot_ends_at_rest_with_the_final_heading(points):
    rig = DrivingRig()
    arrival = follow(rig, points, final_yaw_rad=-2.5)
    rig.run(1.0)
    assert arrival.goal_m == pytest.approx(points[-1])
    assert rig.pose.distance_to(points[-1]) < 0.05
    assert abs(wrap_angle(rig.pose.yaw_rad + 2.5)) < 0.05


def test_commands_keep_to_the_limits_of_the_base_and_come_only_during_a_goal():
    rig = DrivingRig(changes={"base": {"max_speed_mps": 0.4, "max_turn_rps": 0.5}})
    rig.run(1.0)
    assert not rig.commands
    follow(rig, [(1, 2), (2, 3), (3, 3), (4.5, 2)])
    rig.run(1.0)
    assert max(command.linear_mps for command in rig.commands) == pytest.approx(0.4)
    assert max(abs(command.angular_rps) for command in rig.commands) == pytest.approx(0.5)
    assert is_zero(rig.commands[-1])
    assert rig.commands[-1].stamp_s <= rig.now_s - 1.0


def test_a_person_takes_over_and_the_robot_then_rejoins_the_path():
    rig = DrivingRig(box_world(10, 6, start=(1.0, 2.0, 0.0)))
    outcome = rig.begin(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 2), (9, 2)]))
    rig.run(1.5)
    for _ in range(30):
        rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.5, angular_rps=0.7, origin="person"))
        rig.run(0.1)
    assert rig.pose.y_m > 2.8
    own = [command for command in rig.commands if command.origin == "program"]
    assert all(is_zero(command) for command in own if command.stamp_s > 1.7)
    rig.run(0.8)
    assert is_zero(rig.commands[-1])
    rig.run(0.6)
    assert not is_zero(rig.commands[-1])
    rig.run(30, until=lambda: outcome)
    assert isinstance(outcome[0], Arrival)
    assert passes_in_order(rig, [(6, 2), (7, 2), (9, 2)], 0.06)


@pytest.mark.parametrize("state", ["lost", None])
def test_without_a_pose_the_robot_stands_and_in_the_end_gives_up(state):
    rig = DrivingRig(changes={"nodes": {"controller": {"params": {"progress_timeout_s": 3}}}})
    outcome = rig.begin(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 2), (5, 2)]))
    rig.run(1.0)
    rig.report_pose_as(state)
    rig.run(5.0)
    assert all(is_zero(command) for command in rig.commands if command.stamp_s > 1.5)
    assert "lost for 3 s" in str(outcome[0])


def test_a_path_through_a_wall_fails_short_of_it():
    rig = DrivingRig(box_world(blocks=[(3, 0, 3.1, 4)]))
    with pytest.raises(GoalFailed, match=r"blocked: an obstacle stands on the path at \((2\.9|3\.0)"):
        follow(rig, [(1, 2), (5, 2)])
    assert rig.unharmed


def test_a_robot_that_the_gate_holds_fails_with_the_gates_cause():
    rig = DrivingRig(changes={"nodes": {"controller": {"params": {"progress_timeout_s": 3}}}})
    rig.at(1.0, lambda: rig.kill("lidar"))
    with pytest.raises(GoalFailed, match="no progress for 3 s; the lidar"):
        follow(rig, [(1, 2), (5, 2)])


@pytest.mark.parametrize(
    "points", [[], [(1e8, -1e8), (-1e8, 1e8)], [(0, 0), (1e-300, 0), (1e8, 0), (1e8, 1e-9)]]
)
def test_an_absurd_path_fails_and_leaves_the_node_running(points):
    rig = DrivingRig(changes={"nodes": {"controller": {"params": {"progress_timeout_s": 4}}}})
    with pytest.raises(GoalFailed, match=r"no points|blocked"):
        follow(rig, points)
    assert follow(rig, [(1, 2)]).goal_m == (1, 2)
    assert rig.unharmed


@pytest.mark.parametrize(("far", "fast"), [(1e8, 0.0), (-1e8, 1e8), (3.0, -1e8)])
def test_an_absurd_pose_does_not_end_the_node(far, fast):
    rig = DrivingRig()
    outcome = rig.begin(topics.FOLLOW_PATH, FollowPath(points_m=[(1, 2), (3, 2)]))
    rig.run(0.5)
    rig.report_pose_as(None)
    speeds = {"linear_mps": fast, "angular_rps": fast}
    rig.publish(
        topics.POSE, PoseEstimate(pose=(far, far, far), state="tracking", sigma_m=0, sigma_rad=0, **speeds)
    )
    rig.run(0.5)
    rig.report_pose_as("tracking")
    rig.run(20, until=lambda: outcome)
    assert isinstance(outcome[0], Arrival)
