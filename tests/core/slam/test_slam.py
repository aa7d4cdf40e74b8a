import math

import numpy as np
import pytest
from drives import hall, scan_from
from hypothesis import given, settings
from hypothesis import strategies as st
from mapping_trials import Log, corridors, route, run, simulated
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from zenrig.core.slam.slam import Slam

ALL_ROUND = {"span_rad": math.tau, "beams": 360, "range_m": 12.0}
TOUR = [(2, 2), (8, 2), (8, 5.5), (4, 5.5), (4, 2.2), (2, 2)]


def tour(waypoints=TOUR, step_m=0.08, **options):
    return simulated(hall().site.grid, route(waypoints, step_m, 0.15), 0.1, **ALL_ROUND | options)


def worst_error_m(result, log):
    return max(pose.distance_to(truth) for pose, truth in zip(result.poses, log.truths, strict=True))


def stray_cells(grid, world):
    """The occupied cells that lie well clear of the world's walls."""
    walls_m = grid.centres(np.argwhere(grid.cells == OCCUPIED))
    return sum(world.clearance_m[world.cell_at(*wall_m) or (0, 0)] > 0.11 for wall_m in walls_m)


def state_at(grid, x_m, y_m):
    return grid.cells[cell] if (cell := grid.cell_at(x_m, y_m)) else UNKNOWN


def test_a_tour_gives_the_walls_the_floor_and_nothing_else():
    log = tour()
    result = run(log, Slam(log.truths[0]), live=True)
    grid, world = result.slam.grid(), hall().site.grid
    assert worst_error_m(result, log) < 0.05 and stray_cells(grid, world) == 0
    floor_m = world.centres(np.argwhere(world.clearance_m > 0.15))[::7]
    assert np.mean([state_at(grid, *point_m) == FREE for point_m in floor_m]) > 0.97
    assert state_at(grid, 5.5, 4.25) == UNKNOWN
    corner_cells = np.divide(grid.map_from_grid[:2], grid.resolution_m)
    assert corner_cells == pytest.approx(corner_cells.round())
    assert result.slam.odometry.wheel_scale == pytest.approx(1 / 1.015, abs=0.012)


def test_people_who_walk_by_leave_no_trace():
    def people(index):
        return [(1 + (0.1 * index + 3 * one) % 10, 1.4 + 0.55 * one, 0.2) for one in (0, 2.2, 3)]

    log = tour(people=people)
    result = run(log, Slam(log.truths[0]), live=True)
    assert worst_error_m(result, log) < 0.08
    assert stray_cells(result.slam.grid(), hall().site.grid) <= 2


def test_a_crowd_on_a_third_of_the_beams_loses_nothing():
    log, rng = tour(), np.random.default_rng(0)
    log = log._replace(scans=[scan_from(hall().site.grid, pose, rng, blocked=0.3) for pose in log.truths])
    assert worst_error_m(run(log, Slam(log.truths[0])), log) < 0.1


@pytest.mark.parametrize(
    ("mount", "span_rad"), [(Pose2(0.3, -0.1, math.pi / 2), math.tau), (Pose2(-0.2, 0, math.pi), -4.7)]
)
def test_any_mount_and_any_beam_count_give_the_same_map(mount, span_rad):
    log, rng, world = tour(), np.random.default_rng(0), hall().site.grid
    scans = [
        scan_from(world, pose, rng, 451 + index % 6, mount, span_rad) for index, pose in enumerate(log.truths)
    ]
    result = run(log._replace(scans=scans), Slam(log.truths[0]))
    assert worst_error_m(result, log) < 0.06 and stray_cells(result.slam.grid(), world) == 0


@pytest.mark.parametrize(
    ("range_m", "state"), [(math.inf, FREE), (8.0, FREE), (math.nan, UNKNOWN), (0.0, UNKNOWN)]
)
def test_no_return_clears_its_ray_and_no_reading_does_not(range_m, state):
    scan = LaserScan(angle_min_rad=-1, angle_step_rad=0.005, range_max_m=8.0, ranges_m=np.full(400, range_m))
    grid = run(Log([ORIGIN] * 3, [ORIGIN] * 3, [scan] * 3)).slam.grid()
    assert state_at(grid, 5.0, 0.0) == state and not (grid.cells == OCCUPIED).any()


@pytest.mark.parametrize("sample", [Pose2(1e256, 0, 0), Pose2(math.nan, 0, 0), ORIGIN])
def test_a_wild_odometry_sample_leaves_the_map_whole(sample):
    log = tour()
    log.wheels[60] = sample
    assert worst_error_m(run(log, Slam(log.truths[0])), log) < 0.1


def test_a_bare_corridor_keeps_the_odometry_along_its_axis():
    grid, _ = corridors(70, 10)
    truths = route([(15, 0), (50, 0)], 0.1)
    log = simulated(grid, truths, 0.1, **ALL_ROUND)
    result = run(log, Slam(truths[0]))
    reckoned_m = sum(a.distance_to(b) for a, b in zip(log.wheels, log.wheels[1:], strict=False))
    assert result.poses[-1].x_m - 15 == pytest.approx(reckoned_m, abs=0.35)
    assert abs(result.poses[-1].y_m - truths[-1].y_m) < 0.3


@pytest.mark.parametrize("prior", [None, hall().site.grid])
def test_a_robot_that_stays_in_one_room_stops_adding_keyframes(prior):
    logs = [tour(TOUR[:-1] * laps, 0.2) for laps in (3, 6)]
    first, later = (len(run(log, Slam(log.truths[0], prior)).slam.trajectory()) for log in logs)
    assert later < 1.25 * first


def test_a_wheel_that_slips_is_made_up_for():
    log = tour()
    slip = log.wheels[60] @ Pose2(0.1, 0.0, 0.6) @ log.wheels[60].inverse()
    log.wheels[60:] = [slip @ pose for pose in log.wheels[60:]]
    assert worst_error_m(run(log, Slam(log.truths[0])), log) < 0.06


def test_a_carried_robot_is_lost_draws_nothing_and_finds_itself():
    before, after = tour(), tour([(10, 2), (8, 2.5), (7, 5.5)])
    carried = before.wheels[-1] @ after.wheels[0].inverse()
    slam, states = Slam(before.truths[0]), []
    for index, (wheels, scan) in enumerate(
        zip(
            before.wheels + [carried @ pose for pose in after.wheels], before.scans + after.scans, strict=True
        )
    ):
        slam.odometry.add_wheels(0.1 * index, wheels)
        slam.add_scan(0.1 * index, scan)
        states.append(slam.estimate().state)
    assert set(states[: len(before.scans)]) == {"tracking"} and states[len(before.scans) + 3] == "lost"
    assert states[-1] == "tracking" and slam.estimate().pose.distance_to(after.truths[-1]) < 0.08
    assert stray_cells(slam.grid(), hall().site.grid) == 0


def test_an_earlier_map_keeps_its_frame_and_is_extended_and_corrected():
    world, log = hall().site.grid, tour()
    cells = run(log, Slam(log.truths[0])).slam.grid()
    earlier = cells.cells.copy()
    earlier[:, cells.cell_at(6.5, 2)[1] :] = UNKNOWN
    row, column = cells.cell_at(3.0, 3.5)
    earlier[row - 3 : row + 3, column - 3 : column + 3] = OCCUPIED  # a box that has gone since
    turned = Pose2(30.0, -7.0, 0.6)
    prior = Grid(earlier, cells.resolution_m, turned @ cells.map_from_grid)
    log = tour(seed=1)
    result = run(log, Slam(turned @ log.truths[0] @ Pose2(0.12, -0.12, 0.04), prior), live=True)
    assert (
        max((turned @ truth).distance_to(pose) for truth, pose in zip(log.truths, result.poses, strict=True))
        < 0.08
    )
    grid = result.slam.grid()
    grid = Grid(grid.cells, grid.resolution_m, turned.inverse() @ grid.map_from_grid)
    assert grid.map_from_grid.yaw_rad == pytest.approx(0) and stray_cells(grid, world) == 0
    assert state_at(grid, 10.0, 3.0) == state_at(grid, 3.0, 3.5) == FREE


def test_a_place_moves_with_its_keyframe():
    grid, corners = corridors(30, 20, doors_every_m=5)
    log, slam = simulated(grid, route([*corners, corners[0], (12, 0)], 0.7), drift=3), Slam()
    for index, (wheels, scan) in enumerate(zip(log.wheels, log.scans, strict=True)):
        slam.odometry.add_wheels(index, wheels)
        slam.add_scan(index, scan)
        if index == 120:
            place = slam.estimate().pose
            anchor = slam.anchor(place)
            assert slam.locate(anchor) == pytest.approx(place)
    assert slam.finish() and slam.closures
    assert slam.locate(anchor) != pytest.approx(place)
    assert np.linalg.norm(slam.trajectory() - slam.locate(anchor), axis=1).min() < 1e-6


def test_the_same_scans_give_the_same_bytes():
    first, second = (run(tour(), live=True) for _ in range(2))
    assert first.poses == second.poses and np.array_equal(first.slam.grid().cells, second.slam.grid().cells)


REALS = st.sampled_from([0.0, 1e-9, 0.01, -1.0, 3.0, 1e8, -1e8])
POSES = st.builds(Pose2, REALS, REALS, REALS)
SCANS = st.builds(
    LaserScan,
    angle_min_rad=REALS,
    angle_step_rad=st.sampled_from([0.0, 0.02, -0.1, math.tau]),
    range_max_m=st.sampled_from([1e-3, 5.0, 1e4]),
    ranges_m=st.builds(
        np.resize,
        st.lists(st.floats(width=32) | st.floats(1, 2), max_size=9),
        st.sampled_from([0, 1, 2, 200]),
    ),
    base_from_lidar=st.just(ORIGIN) | POSES,
    beam_interval_s=st.sampled_from([0.0, 1e-4, -1e-4, 1.0]),
)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.sampled_from([0.1, 0.0, -1e-3, 3600.0, 1e8]), POSES, SCANS), max_size=8))
def test_no_valid_message_breaks_the_mapper(steps):
    slam, time_s = Slam(resolution_m=0.5), 0.0
    for elapsed_s, wheels, scan in steps:
        time_s += elapsed_s
        slam.odometry.add_wheels(time_s, wheels)
        slam.add_scan(time_s, scan)
        assert np.isfinite(slam.estimate().pose).all()
    slam.finish()
    assert slam.grid().cells.size
