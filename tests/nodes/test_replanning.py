"""The planner among obstacles that are on no map, with no map at all, and when it is stuck."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from known_pose import DrivingRig
from rig import Rig, box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.mapping import MapUpdate
from zenrig.core.messages.motion import EStop, Velocity
from zenrig.core.messages.navigation import Arrival, GoTo
from zenrig.core.nav.grid import UNKNOWN, Grid
from zenrig.core.world import KeepOut, Landmarks, Obstacle, Site

TWO_DOORS = [(3.0, 0, 3.1, 0.6), (3.0, 1.4, 3.1, 7.6), (3.0, 8.4, 3.1, 9), (0, 4.4, 2.0, 4.5)]
ZONE = KeepOut(outline=((3, -1), (3.5, -1), (3.5, 2.8), (3, 2.8)))


def zoned(world):
    return replace(world, site=replace(world.site, landmarks=Landmarks(keep_out=[ZONE])))


def unmapped(world):
    return DrivingRig(world.known_as(Site.unmapped(world.site.landmarks)), mapping=True)


def arrives(rig, target):
    rig.call(topics.GO_TO, GoTo(target=target))
    return rig.pose.distance_to(target) < 0.11 and rig.unharmed


def moved(rig):
    return any(command.linear_mps or command.angular_rps for command in rig.commands)


def test_a_new_path_is_handed_over_without_a_stop():
    rig = DrivingRig(box_world(14, 4, obstacles=[Obstacle(route=[(9.0, 2.0)], radius_m=0.4)]))
    paths = rig.collect(topics.PATH)
    assert arrives(rig, (13.0, 2.0))
    driven = [path for path in paths if len(path.points_m)]
    assert 2 <= len(driven) <= 10
    assert len({path.trip for path in driven}) == 1
    assert min(state.linear_mps for state in rig.states if 2 < state.pose.x_m < 12) > 0.25


def test_two_blocked_doors_end_the_goal_after_few_trips_between_them():
    carts = [Obstacle(route=[(3.05, y_m)], radius_m=0.3) for y_m in (1.0, 8.0)]
    rig = DrivingRig(box_world(6, 9, TWO_DOORS, (1.0, 1.0, 0.0), carts))
    reports = rig.collect(topics.GO_TO.status)
    with pytest.raises(
        GoalFailed, match=r"blocked: an obstacle at \([23]\.\d+, [0178]\.\d+\).* no way round"
    ):
        rig.call(topics.GO_TO, GoTo(target=(5.0, 1.0)), timeout_s=150)
    assert np.abs(np.diff([int(state.pose.y_m > 4.5) for state in rig.states])).sum() <= 5
    assert all(
        any(doing in report.text for report in reports) for doing in ("waiting for the way", "backing up")
    )
    assert rig.unharmed


def test_a_door_that_has_reopened_out_of_sight_is_tried_again():
    leaver = Obstacle(route=[(3.05, 1.0), (4.0, 1.0), (4.0, 3.0)], radius_m=0.3, start_s=9, loop=False)
    stayer = Obstacle(route=[(3.05, 8.0)], radius_m=0.3)
    rig = DrivingRig(box_world(6, 9, TWO_DOORS, (1.0, 1.0, 0.0), [leaver, stayer]))
    assert arrives(rig, (5.0, 1.0))


def test_with_no_map_the_robot_finds_its_way_round_walls_and_zones():
    rig = unmapped(zoned(box_world(8, 4, [(5, 1.2, 5.1, 4), (1.8, 0, 1.9, 2.5)], (0.8, 0.8, 0.0))))
    assert arrives(rig, (7.0, 3.0))
    assert all(state.pose.y_m > 2.95 for state in rig.states if 3 < state.pose.x_m < 3.5)


@pytest.mark.parametrize(("goal", "cause"), [((3.05, 1.0), "in a wall"), ((5.0, 2.0), "sealed")])
def test_a_goal_fails_once_the_map_shows_that_it_cant_be_reached(goal, cause):
    world = box_world(blocks=[(3, 0, 3.1, 4)])
    rig = unmapped(world)
    outcome = rig.begin(topics.GO_TO, GoTo(target=goal))
    rig.run(1.0)
    assert moved(rig)
    rig.publish(topics.MAP, MapUpdate.of(world.site.grid, {}))
    assert rig.run(30, until=lambda: outcome)
    assert cause in str(outcome[0])


def test_a_goal_may_lie_far_outside_the_map_but_not_beyond_the_limit():
    rig = unmapped(box_world(20, 4))
    with pytest.raises(GoalFailed, match="outside what is mapped, and the limit is 100 m"):
        rig.call(topics.GO_TO, GoTo(target=(1e7, 2.0)))
    outcome = rig.begin(topics.GO_TO, GoTo(target=(95.0, 2.0)))
    rig.run(3.0)
    assert not outcome and rig.pose.x_m > 2
    rig.call(topics.ESTOP, EStop())
    rig.run(0.2)


@pytest.mark.parametrize(
    ("cell_m", "origin", "cause"),
    [
        (10.0, Pose2(0, 0), "cells of 10 m, but this robot maps in 0.05 m"),
        (0.003, Pose2(0, 0), "cells of 0.003 m"),
        (0.05, Pose2(-270, -270), "the robot at .* outside what is mapped, and the limit is 50 m"),
    ],
)
def test_a_stray_map_fails_the_goal_at_no_cost_in_memory_and_a_true_one_serves_again(cell_m, origin, cause):
    world = box_world()
    rig = unmapped(world)
    rig.publish(topics.MAP, MapUpdate.of(Grid(np.zeros((200, 3), np.int8), cell_m, origin), {}))
    rig.run(0.3)
    tracemalloc.start()
    try:
        with pytest.raises(GoalFailed, match=cause):
            rig.call(topics.GO_TO, GoTo(target=(2.0, 2.0)), timeout_s=0.5)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    rig.publish(topics.MAP, MapUpdate.of(world.site.grid, {}))
    assert arrives(rig, (2.0, 2.0))


def test_the_trip_goes_on_while_the_map_grows_and_shifts_and_its_places_have_names():
    world = box_world(8, 4, [(5, 0, 5.1, 2.8)])
    rig, cells = unmapped(world), world.site.grid.cells
    rig.publish(topics.MAP, MapUpdate.of(Grid(cells[:, :40], 0.05), {"Desk": Pose2(7, 1, 0)}))
    outcome = rig.begin(topics.GO_TO, GoTo(target="desk"))
    wider = np.pad(cells, 200, constant_values=UNKNOWN)
    for grid in (
        Grid(cells[:, :80], 0.05),
        Grid(wider, 0.05, Pose2(-10, -10)),
        Grid(cells, 0.05, Pose2(0.02, 0, 0.003)),
    ):
        rig.run(1.5)
        rig.publish(topics.MAP, MapUpdate.of(grid, {}))
    rig.run(40, until=lambda: outcome)
    assert isinstance(outcome[0], Arrival) and rig.pose.distance_to((7, 1)) < 0.11


def test_a_lost_robot_moves_for_new_views_only_while_it_has_a_goal():
    rig = DrivingRig()
    rig.report_pose_as("lost")
    rig.run(6.0)
    outcome = rig.begin(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    rig.run(3.5)
    assert not moved(rig)
    assert rig.run(60, until=lambda: outcome)
    assert "is lost" in str(outcome[0])
    assert max(state.pose.distance_to((1, 2)) for state in rig.states) > 0.6
    assert rig.unharmed and not rig.commands[-1].linear_mps


def test_a_lost_robot_stays_still_where_there_are_keep_out_zones():
    rig = DrivingRig(zoned(box_world()))
    rig.report_pose_as("lost")
    with pytest.raises(GoalFailed, match="is lost"):
        rig.call(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    assert not moved(rig)


def test_a_recovery_yields_to_a_person():
    rig = DrivingRig()
    rig.report_pose_as("lost")
    rig.begin(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    assert rig.run(10, until=lambda: moved(rig))
    began_s = rig.now_s
    for _ in range(60):
        rig.publish(topics.CMD_VELOCITY, Velocity(angular_rps=0.1, origin="person"))
        rig.run(0.1)
    assert all(command.origin == "person" for command in rig.commands if command.stamp_s > began_s + 0.3)


def test_someone_who_walks_through_a_door_ahead_does_not_send_the_robot_to_another():
    walker = Obstacle(route=[(2.2, 3.0), (2.2, 1.0), (4.5, 1.0), (5.0, 4.0)], speed_mps=0.6, loop=False)
    rig = DrivingRig(box_world(6, 9, TWO_DOORS, (0.6, 1.0, 0.0), [walker]))
    assert arrives(rig, (5.0, 0.6))
    assert max(state.pose.y_m for state in rig.states) < 3


def test_a_robot_in_one_of_three_like_bays_creeps_out_finds_itself_and_arrives():
    bays = [(0, 1.5, 2, 4), (3.2, 1.5, 5, 4), (6.2, 1.5, 8, 4), (9.2, 1.5, 12, 4)]
    world = box_world(12, 4, [*bays, (0, 0, 1, 0.7), (4, 0, 4.3, 0.3)], (8.6, 3.3, 1.0))
    nodes = ("simulator", "lidar", "imu", "estimator", "drive", "planner", "controller")
    rig = Rig(
        world, nodes, changes={"nodes": {"planner": {"params": {"pose_wait_s": 40}}}}, known_start=False
    )
    states, reports = rig.collect(topics.SIM_STATE), rig.collect(topics.GO_TO.status)
    rig.call(topics.GO_TO, GoTo(target=(11.0, 0.8)))
    assert any("moving for a new view" in report.text for report in reports)
    assert states[-1].pose.distance_to((11.0, 0.8)) < 0.15 and not states[-1].contacts


def test_a_goal_outlasts_a_map_that_shows_someone_in_the_only_door():
    world = box_world(blocks=[(3, 0, 3.1, 1.5), (3, 2.5, 3.1, 4)])
    rig = unmapped(world)
    rig.publish(topics.MAP, MapUpdate.of(box_world(blocks=[(3, 0, 3.1, 4)]).site.grid, {}))
    rig.run(0.5)
    outcome = rig.begin(topics.GO_TO, GoTo(target=(5.0, 2.0)))
    rig.run(1.0)
    rig.publish(topics.MAP, MapUpdate.of(world.site.grid, {}))
    assert rig.run(30, until=lambda: outcome) and isinstance(outcome[0], Arrival)
