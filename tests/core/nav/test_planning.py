import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from routes import ROVER, finish, least_gap_m, length_m, route
from zenrig.core.body import Body
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.nav.costmap import reachable_cells
from zenrig.core.nav.grid import UNKNOWN, Grid
from zenrig.core.nav.layers import costmap_for
from zenrig.core.nav.planning import locate_target, plan
from zenrig.core.world import Landmarks, Room

both_algorithms = pytest.mark.parametrize("algorithm", ["astar", "rrt_star"])


def room(*blocks, **settings):
    return box_world(blocks=blocks, **settings).site.grid


def wall_with_door(width_m, at_m=2.0):
    return (3.0, 0, 3.1, at_m - width_m / 2), (3.0, at_m + width_m / 2, 3.1, 4)


@both_algorithms
def test_open_floor_is_crossed_in_a_straight_line(algorithm):
    points = route(room(), (1.0, 1.0), (5.0, 2.7), algorithm)
    assert points[[0, -1]] == pytest.approx(np.array([(1.0, 1.0), (5.0, 2.7)]))
    assert length_m(points) == pytest.approx(math.hypot(4.0, 1.7), rel=0.005)


@both_algorithms
@pytest.mark.parametrize("resolution_m", [0.02, 0.05, 0.1])
def test_a_narrow_door_is_passed_centred_and_squarely(algorithm, resolution_m):
    points = route(room(*wall_with_door(0.6), resolution_m=resolution_m), (2.3, 0.6), (3.8, 3.4), algorithm)
    in_the_door = points[np.abs(points[:, 0] - 3.05) < 0.15]
    assert in_the_door[:, 1] == pytest.approx(2.0, abs=0.03)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["astar", "rrt_star"]))
def test_the_body_clears_every_wall_on_the_way_to_a_reachable_cell(seed, algorithm):
    rng = np.random.default_rng(seed)
    corners = rng.uniform((1.6, 0), (5.5, 3.5), (7, 2))
    cells = room(*np.hstack((corners, corners + rng.uniform(0.1, 0.9, (7, 2))))).cells
    grid = Grid(cells, 0.05, Pose2(*rng.uniform(-50, 50, 2), rng.uniform(-3, 3)))
    start = grid.map_from_grid @ Pose2(0.8, 2.0)
    goals = np.argwhere(reachable_cells(grid, ROVER, start[:2]) & (grid.clearance_m > 0.4))
    points = route(grid, start, tuple(grid.centres(rng.choice(goals))), algorithm)
    assert least_gap_m(grid, points) > 0.05


def test_a_wide_door_is_worth_a_short_detour():
    grid = room((3.0, 0, 3.1, 1.25), (3.0, 1.75, 3.1, 2.0), (3.0, 3.4, 3.1, 4))
    points = route(grid, (1.0, 1.5), (5.0, 1.5))
    assert points[np.abs(points[:, 0] - 3.05).argmin(), 1] > 2.3


@both_algorithms
def test_a_bend_that_a_long_body_cant_take_is_avoided_or_refused(algorithm):
    long_body = Body(length_m=1.0, width_m=0.3)
    elbow = [(2, 1.55, 3.5, 7), (2, 0, 6, 1.0), (4.05, 0, 6, 3.0)]
    with pytest.raises(GoalFailed, match=r"gap at \(3\.\d+, 1\.\d+\) is too tight"):
        route(room(*elbow, (2, 7, 3.5, 9), height_m=9), (1, 1.3), (4.7, 4), algorithm, long_body)
    grid = room(*elbow, height_m=9)
    assert least_gap_m(grid, route(grid, (1, 1.3), (4.7, 4), algorithm, long_body), long_body) > 0.05


@pytest.mark.parametrize("at_m", [2.0, 2.025])
def test_a_door_that_the_body_just_fits_is_open_wherever_the_cells_lie(at_m):
    width_m = 0.5 if at_m == 2.0 else 0.55  # an even number of cells has none in its middle
    points = route(room(*wall_with_door(width_m, at_m)), (1.0, 1.0), (5.0, 3.0))
    assert points[np.abs(points[:, 0] - 3.05).argmin(), 1] == pytest.approx(at_m, abs=0.015)


@pytest.mark.parametrize(
    ("footprint", "door_m"),
    [
        (((0.25, 0.4), (-0.2, 0.4), (-0.2, -0.1), (0.25, -0.1)), 0.75),
        (((0.5, 0.3), (-0.2, 0.3), (-0.2, -0.15), (0.2, -0.15), (0.2, 0.1), (0.5, 0.1)), 0.7),
        (((0.8, 0.15), (-0.1, 0.15), (-0.1, -0.15), (0.8, -0.15)), 0.55),
        (((0.35, 0.35), (-0.15, 0.35), (-0.15, -0.1), (0.35, -0.1)), 0.65),
    ],
)
def test_a_lopsided_outline_is_fitted_through_a_door(footprint, door_m):
    grid, body = room(*wall_with_door(door_m), resolution_m=0.025), Body(footprint=footprint)
    poses = finish(plan(costmap_for(grid, body).copy(), Pose2(1.0, 1.2), (5.0, 2.8), "astar", None)).poses
    walls = grid.centres(np.argwhere(grid.cells[1:-1, 1:-1]) + 1)
    for pose in poses:
        near = Pose2(*pose).inverse().apply(walls[np.hypot(*(walls - pose[:2]).T) < 1.0])
        depths_m = [cv2.pointPolygonTest(np.float32(footprint), point, True) for point in near.tolist()]
        assert max(depths_m, default=-1) < -0.06


def test_a_goal_whose_body_would_enclose_a_post_is_refused():
    with pytest.raises(GoalFailed, match="too close to a wall"):
        route(room((4.3, 2.0, 4.35, 2.05)), (1.0, 2.0), (4.0, 2.0, 0.0), body=Body(length_m=1.0, width_m=0.4))


def test_rrt_star_repeats_with_its_seed_and_comes_close_to_astar():
    grid = room((1.5, 0, 1.6, 3), (3, 1, 3.1, 4), (4.5, 0, 4.6, 3))
    first, again, other = (route(grid, (0.7, 0.7), (5.3, 0.7), "rrt_star", seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert length_m(first) < 1.05 * length_m(route(grid, (0.7, 0.7), (5.3, 0.7)))


def test_a_start_that_is_too_tight_leads_out_on_its_own_side_of_the_wall():
    grid = room((3.0, 0, 3.05, 3.0))
    points = route(grid, (2.83, 1.0), (3.6, 1.0))
    assert points[1, 0] < 2.83
    assert points[:, 1].max() > 3.2


@both_algorithms
@pytest.mark.parametrize(
    ("blocks", "goal", "cause"),
    [
        ((), (7.0, 2.0), "off the map"),
        ((), (-1e8, 1e8), "off the map"),
        (wall_with_door(1.0), (3.05, 0.5), "in a wall"),
        ((), (5.8, 2.0), "too close to a wall for the body"),
        ((), (5.68, 2.0, 0.7), "too close to a wall for the body at a heading"),
        (wall_with_door(0.0), (5.0, 2.0), "sealed room"),
        (wall_with_door(0.4), (5.0, 2.0), "no gap on the way is wide enough"),
    ],
)
def test_a_refusal_names_its_cause(algorithm, blocks, goal, cause):
    with pytest.raises(GoalFailed, match=cause):
        route(room(*blocks), (1.0, 2.0), goal, algorithm)


def test_unknown_ground_is_neither_a_goal_nor_a_way():
    cells = room().cells.copy()
    cells[:60, 50:70] = UNKNOWN
    grid = Grid(cells, 0.05)
    assert route(grid, (1.0, 1.0), (5.0, 1.0))[:, 1].max() > 3.2
    with pytest.raises(GoalFailed, match="unknown ground"):
        route(grid, (1.0, 1.0), (3.0, 1.0))


@pytest.mark.parametrize(("start", "cause"), [((-3.0, 2.0), "off the map"), ((4.0, 2.0), "hemmed in")])
def test_an_impossible_start_is_named(start, cause):
    with pytest.raises(GoalFailed, match=f"the robot .* {cause}"):
        route(room((2.0, 0, 6, 4)), start, (1.0, 2.0))


def test_reachable_cells_end_at_a_door_that_is_too_narrow():
    for door_m, beyond in ((0.4, False), (0.7, True)):
        grid = room(*wall_with_door(door_m))
        mask = reachable_cells(grid, ROVER, (0.25, 2.0))
        assert mask[grid.cell_at(2.0, 3.0)]
        assert mask[grid.cell_at(5.0, 2.0)] == beyond
    assert not reachable_cells(grid, ROVER, (9.0, 2.0)).any()


def test_names_ignore_case_and_a_wrong_one_gets_the_nearest():
    kitchen = Room(outline=((0, 0), (2, 0), (2, 2)), goal=(1.5, 0.5))
    landmarks = Landmarks(rooms={"Kitchen": kitchen}, places={"dock": Pose2(1, 2, 3)})
    assert locate_target("kitchen ", landmarks) == (1.5, 0.5)
    assert locate_target("DOCK", landmarks) == (1, 2, 3)
    assert locate_target("dock", landmarks, {"Dock": Pose2(4, 5, 0)}) == (4, 5, 0)
    with pytest.raises(GoalFailed, match="did you mean 'Kitchen'"):
        locate_target("kitchn", landmarks)
