import math
from dataclasses import replace

import pytest
from known_pose import DrivingRig
from rig import box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import wrap_angle
from zenrig.core.messages import topics
from zenrig.core.messages.motion import EStop
from zenrig.core.messages.navigation import Arrival, GoTo
from zenrig.core.world import Landmarks, Obstacle

WIDE = {"body": {"length_m": 0.5, "width_m": 0.4}}


def wall_with_door(width_m):
    return [(3.0, 0, 3.1, 2 - width_m / 2), (3.0, 2 + width_m / 2, 3.1, 4)]


def arrives(rig, target, within_m=0.06):
    rig.call(topics.GO_TO, GoTo(target=target))
    return rig.pose.distance_to(target) < within_m and rig.unharmed


def under_way(rig, target=(5.0, 2.0)):
    outcome = rig.begin(topics.GO_TO, GoTo(target=target))
    rig.run(1.5)
    assert rig.states[-1].linear_mps > 0.3
    return outcome


@pytest.mark.parametrize("algorithm", ["astar", "rrt_star"])
def test_a_named_place_is_reached_with_its_heading_while_path_and_progress_are_shown(algorithm):
    world = box_world(blocks=[(3, 0, 3.1, 2.8)])
    world = replace(world, site=replace(world.site, landmarks=Landmarks(places={"dock": (5, 1, 2.0)})))
    rig = DrivingRig(world, {"nodes": {"planner": {"params": {"algorithm": algorithm}}}})
    paths, reports = rig.collect(topics.PATH), rig.collect(topics.GO_TO.status)
    assert rig.call(topics.GO_TO, GoTo(target="Dock")).goal_m == pytest.approx((5, 1))
    assert rig.pose.distance_to((5, 1)) < 0.06
    assert abs(wrap_angle(rig.pose.yaw_rad - 2.0)) < 0.05
    assert [len(path.points_m) > 0 for path in paths] == [False, True, False]
    assert any(report.text.startswith("3.") and report.text.endswith("m to go") for report in reports)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ((3.05, 1.0), "in a wall"),
        ((5.0, 2.0), "sealed room"),
        ((-4.0, 2.0), "off the map"),
        ("attic", "unknown place"),
    ],
)
def test_a_bad_goal_fails_at_once_and_nothing_moves(target, cause):
    rig = DrivingRig(box_world(blocks=wall_with_door(0)))
    with pytest.raises(GoalFailed, match=cause):
        rig.call(topics.GO_TO, GoTo(target=target), timeout_s=0.5)
    assert not rig.commands


@pytest.mark.parametrize(
    "start", [(0.29, 2.0, math.pi), (0.26, 2.0, math.pi / 2), (0.34, 0.34, -2.4), (0.3, 0.26, math.pi)]
)
def test_a_robot_that_starts_against_a_wall_moves_out_first(start):
    assert arrives(DrivingRig(box_world(start=start)), (2.0, 2.0))


def test_a_robot_backs_out_of_a_dead_end_that_is_too_narrow_to_turn_in():
    world = box_world(blocks=[(3, 0, 6, 1.7), (3, 2.25, 6, 4)], start=(5.5, 1.975, 0.0))
    assert arrives(DrivingRig(world), (1.5, 3.0))


@pytest.mark.parametrize("target", [(5.65, 2.0), (5.65, 3.65), (3.0, 0.33, 0.0)])
def test_a_goal_close_to_a_wall_is_reached(target):
    assert arrives(DrivingRig(), target, within_m=0.11)


@pytest.mark.parametrize(
    ("seed", "start"), list(enumerate([(1.0, 2.0, 0.0), (2.4, 0.6, 3.0), (2.5, 3.0, -1.0)]))
)
def test_a_wide_robot_passes_a_door_of_60_cm_without_latching(seed, start):
    assert arrives(DrivingRig(box_world(blocks=wall_with_door(0.6), start=start), WIDE, seed), (3.8, 3.2))


def test_a_wide_robot_refuses_a_door_of_38_cm():
    rig = DrivingRig(box_world(blocks=wall_with_door(0.38), resolution_m=0.01), WIDE)
    with pytest.raises(GoalFailed, match="no gap on the way is wide enough"):
        arrives(rig, (5.0, 2.0))


def test_a_wide_robot_leaves_a_post_at_its_side_before_it_turns():
    post = Obstacle(route=[(3.0, 2.3)], radius_m=0.02)
    assert arrives(DrivingRig(box_world(start=(3.0, 2.0, 0.0), obstacles=[post]), WIDE), (1.5, 1.0))


@pytest.mark.parametrize("y_m", [2.0, 2.2, 2.45])
def test_an_obstacle_that_is_on_no_map_is_driven_round(y_m):
    assert arrives(DrivingRig(box_world(obstacles=[Obstacle(route=[(3.0, y_m)], radius_m=0.25)])), (5.0, 2.0))


def test_a_door_that_is_narrower_than_on_the_map_is_given_up_for_another():
    jambs = [Obstacle(route=[(3.05, 1 + side * 0.3)], radius_m=0.085) for side in (-1, 1)]
    blocks = [(3.0, 0, 3.1, 0.75), (3.0, 1.3, 3.1, 7), (3.0, 7.9, 3.1, 8)]
    assert arrives(DrivingRig(box_world(6, 8, blocks, start=(1.5, 1.0, 0.0), obstacles=jambs)), (4.5, 1.0))


@pytest.mark.parametrize("start_s", [0.3, 0.6, 0.9, 1.2])
def test_someone_who_walks_into_the_robots_side_finds_it_standing(start_s):
    person = Obstacle(route=[(3.0, 3.7), (3.0, 0.3)], speed_mps=0.9, start_s=start_s, loop=False)
    assert arrives(DrivingRig(box_world(obstacles=[person])), (5.0, 2.0))


def test_the_robot_waits_for_someone_who_stands_in_the_only_door():
    person = Obstacle(route=[(3.05, 2.0), (4.0, 2.0), (4.0, 3.5)], start_s=8.0, loop=False)
    assert arrives(DrivingRig(box_world(blocks=wall_with_door(0.9), obstacles=[person])), (5.0, 2.0))


@pytest.mark.parametrize("where", [(3.05, 2.0), (5.0, 2.0)])
def test_a_door_or_goal_that_stays_blocked_ends_the_goal(where):
    rig = DrivingRig(box_world(blocks=wall_with_door(0.9), obstacles=[Obstacle(route=[where])]))
    with pytest.raises(GoalFailed, match=r"blocked: an obstacle .* no way round"):
        rig.call(topics.GO_TO, GoTo(target=(5.0, 2.0)), timeout_s=40)
    assert rig.unharmed


def test_a_latch_ends_the_goal_and_refuses_the_next_with_its_cause():
    rig = DrivingRig()
    outcome = under_way(rig)
    rig.call(topics.ESTOP, EStop(reason="a child is near"))
    rig.run(0.2)
    assert "latched" in str(outcome[0])
    with pytest.raises(GoalFailed, match=r"latched: .*a child is near"):
        rig.call(topics.GO_TO, GoTo(target=(1.0, 1.0)), timeout_s=0.1)


def test_a_robot_that_gets_lost_stops_and_goes_on_once_it_is_found():
    rig = DrivingRig()
    outcome = under_way(rig)
    rig.report_pose_as("lost")
    rig.run(2.0)
    assert abs(rig.states[-1].linear_mps) < 0.01
    rig.report_pose_as("tracking")
    rig.run(20.0, until=lambda: outcome)
    assert isinstance(outcome[0], Arrival)


@pytest.mark.parametrize(
    ("state", "cause"), [("lost", "is lost"), ("searching", "searching.*set_pose"), (None, "no pose")]
)
def test_the_wait_for_a_pose_is_bounded(state, cause):
    rig = DrivingRig(changes={"nodes": {"planner": {"params": {"pose_wait_s": 2}}}})
    rig.report_pose_as(state)
    with pytest.raises(GoalFailed, match=cause):
        rig.call(topics.GO_TO, GoTo(target=(5.0, 2.0)), timeout_s=2.5)


@pytest.mark.parametrize(("restarts", "cause"), [(True, "restarted"), (False, "does not answer")])
def test_the_goal_fails_with_the_controller_and_is_not_retried(restarts, cause):
    rig = DrivingRig()
    outcome = under_way(rig)
    rig.kill("controller")
    if restarts:
        rig.at(rig.now_s + 0.3, lambda: rig.launch("controller"))
    rig.run(7.0)
    assert "controller" in str(outcome[0])
    assert cause in str(outcome[0])
    assert not any(
        command.linear_mps or command.angular_rps for command in rig.commands if command.stamp_s > 1.5
    )


def test_a_newer_goal_replaces_the_one_under_way():
    rig = DrivingRig()
    outcome = under_way(rig)
    assert arrives(rig, (1.0, 3.0))
    assert "replaced" in str(outcome[0])
