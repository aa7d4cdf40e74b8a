"""What is kept of a series of scans, on inputs that are small enough to be interpreted."""

import math

import numpy as np
import pytest
from drive_rig import ring_scan
from figures import altered
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.robot import load_robot
from zenrig.core.safety.obstacles import Obstacles

ROVER = load_robot("rover")


def test_nothing_is_an_obstacle_before_the_first_scan():
    obstacles = Obstacles(ROVER)
    assert obstacles.rows.shape == (0, 4)
    assert {
        rows.shape for rows in (obstacles.seen_from(ORIGIN), obstacles.returns, obstacles.blind_edge)
    } == {(0, 2)}


@pytest.mark.parametrize(
    ("min_reach_m", "reach_m"), [(0.0, 1.5 * 1.03 + math.hypot(0.2, 0.16) + 0.1), (5, 5)]
)
def test_obstacles_are_kept_beyond_where_the_gate_looks(min_reach_m, reach_m):
    obstacles = Obstacles(ROVER, min_reach_m)
    scan = ring_scan({0: reach_m - 0.01, 2: reach_m + 0.01}, math.inf, 4, base_from_lidar=Pose2(0.1, 0))
    obstacles.add(scan, ORIGIN, 0.0)
    assert obstacles.returns == pytest.approx(np.array([(reach_m + 0.09, 0)]))


def test_what_is_remembered_stays_in_its_place_on_the_ground():
    obstacles, poses = Obstacles(ROVER), (Pose2(1, 2, 0.5), Pose2(1.1, 2.2, 1.0))
    obstacles.add(ring_scan({0: 0.8, 1: 0.8}), poses[0], 0.0)
    obstacles.add(ring_scan({90: 1.0}, math.nan), poses[1], 0.1)
    assert obstacles.seen_from(poses[0]) == pytest.approx(np.array([(0.8, 0), (0.8, 0.014)]), abs=1e-3)
    assert len(obstacles.returns) == 1


@pytest.mark.parametrize(
    ("times_s", "held"), [((5.01, 5.02, 5.54), True), ((5.56,), False), ((1, 1.56), False)]
)
def test_a_thin_thing_ages_with_the_scans_and_grows_no_younger_when_they_step_back(times_s, held):
    obstacles = Obstacles(ROVER)
    for scan, now_s in [(ring_scan({0: 0.5}), 5.0)] * 2 + [(ring_scan(), now_s) for now_s in times_s]:
        obstacles.add(scan, ORIGIN, now_s)
    assert bool(len(obstacles.confirmed)) == held


def test_memory_goes_to_each_centimetre_square_before_any_gets_a_second_point():
    obstacles, lone = Obstacles(ROVER), {600: 0.9, 601: 0.9, 800: 0.905, 801: 0.905}
    obstacles.add(ring_scan(lone, 0.5, 1200), ORIGIN, 0.0)
    squares = {*map(tuple, obstacles.confirmed.round(2))}
    obstacles.add(ring_scan({0: 0.7, 1: 0.7}, math.nan, 1200), ORIGIN, 0.1)
    assert len(obstacles.confirmed) == 2 + 1000
    assert {*map(tuple, obstacles.confirmed.round(2))} >= squares


def test_memory_goes_to_near_squares_before_far_ones_whatever_their_age():
    obstacles, ranges_m = Obstacles(ROVER, min_reach_m=9), np.linspace(4, 3, 1080)
    obstacles.add(ring_scan(dict(enumerate(ranges_m)), beams=1080, angle_min_rad=0.8), ORIGIN, 0.0)
    between = ring_scan(
        {0: ranges_m[-1], 1: ranges_m[-1]},
        beams=2,
        angle_step_rad=1e-6,
        angle_min_rad=0.8 - math.tau / 1100,
    )
    obstacles.add(between, ORIGIN, 0.05)
    obstacles.add(ring_scan(fill_m=math.nan), ORIGIN, 0.1)
    assert np.sort(np.hypot(*obstacles.confirmed.T)) == pytest.approx(ranges_m[::-1][:1000], abs=1e-5)
    assert obstacles.rows.shape == (1000, 4)


def test_a_tiny_robot_keeps_no_more_than_its_own_reach():
    sizes = {"body": {"length_m": 0.02, "width_m": 0.02}, "safety": {"slow_m": 0.02, "stop_m": 0.01}}
    obstacles = Obstacles(altered(ROVER, base={"max_speed_mps": 0.01, "max_turn_rps": 0.01}, **sizes))
    obstacles.add(ring_scan({0: 0.085, 1: 0.095}, beams=4), ORIGIN, 0.0)
    assert len(obstacles.returns) == 1


def test_each_beam_starts_where_the_lidar_was_when_it_was_taken():
    obstacles, mount, poses = (
        Obstacles(ROVER),
        Pose2(0.1, 0.05, 0.3),
        [Pose2(1, 2, 0.5), Pose2(1.1, 2.2, 0.7)],
    )
    scan = ring_scan(fill_m=1.0, beams=2, angle_min_rad=0.2, angle_step_rad=0.1, base_from_lidar=mount)
    obstacles.add(scan, poses[0], 0.0, poses[1:])
    ends_m = [
        (pose @ mount @ Pose2(0, 0, aim) @ Pose2(1, 0))[:2]
        for pose, aim in zip(poses, (0.2, 0.3), strict=True)
    ]
    assert obstacles.seen_from(ORIGIN) == pytest.approx(np.array(ends_m))
    assert np.angle((obstacles.blind_edge[0] - mount[:2]) @ (1, 1j)) == pytest.approx(0.6 + math.radians(2))


@pytest.mark.parametrize(("min_m", "ranges_m"), [(0.0, [1e-6, 0.3, 0.7]), (0.7, [0.7])])
def test_the_returns_are_those_that_the_scan_calls_hits(min_m, ranges_m):
    obstacles = Obstacles(ROVER)
    scan = ring_scan(
        dict(enumerate((0, 9.5e-7, 1e-6, 0.3, 0.7, 0.9))), beams=6, range_min_m=min_m, range_max_m=0.9
    )
    obstacles.add(scan, ORIGIN, 0.0)
    assert np.hypot(*obstacles.returns.T) == pytest.approx(ranges_m)


def test_the_blind_edge_is_bounded_even_for_a_scan_of_many_turns():
    obstacles = Obstacles(ROVER)
    obstacles.add(ring_scan(beams=9, angle_step_rad=3.0), ORIGIN, 0.0)
    assert obstacles.blind_edge.shape == (256, 2)
