import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import box_world
from zenrig.core.geometry import Pose2, arc
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.tracking import Tracker
from zenrig.core.robot import load_robot
from zenrig.hal.sim.solids import cast_rays

BASE = load_robot("rover").base
ROOM = box_world(12, 8).site.grid


def watch(robot_at, discs_at, seconds, grid=ROOM, seed=0, sweep_rad=math.tau):
    """The movers after each scan, from a noisy lidar and a noisy pose."""
    tracker, rng, seen = Tracker(BASE), np.random.default_rng(seed), []
    for time_s in np.arange(0, seconds, 0.1).tolist():
        pose, first_rad, step_rad = robot_at(time_s), -sweep_rad / 2, sweep_rad / 360
        ranges_m = cast_rays(grid, discs_at(time_s), pose @ Pose2(0, 0, first_rad), step_rad, 360, 12.0)
        ranges_m = np.where(rng.random(360) < 0.01, np.nan, ranges_m + rng.normal(0, 0.01, 360))
        scan = LaserScan(angle_min_rad=first_rad, angle_step_rad=step_rad, range_max_m=12, ranges_m=ranges_m)
        tracker.add(scan, pose @ Pose2(*rng.normal(0, (0.004, 0.004, 0.002))), time_s)
        seen.append(tracker.movers_at(time_s))
    return seen


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(0, math.tau), st.floats(0.5, 1.4), st.sampled_from([math.tau, -math.tau]))
def test_a_walker_is_found_with_its_velocity_from_a_moving_robot(heading_rad, speed_mps, sweep_rad):
    velocity = speed_mps * np.array((math.cos(heading_rad), math.sin(heading_rad)))

    def walker(time_s):
        return np.array((4.5, 4.0)) + velocity * (time_s - 0.9)

    def robot(time_s):  # it drives away, so the walker crosses the scan's seam
        return Pose2(6.5, 4.0) @ arc(0.5 * time_s, 0.2 * time_s)

    seen = watch(robot, lambda time_s: [(*walker(time_s), 0.2)], 1.85, sweep_rad=sweep_rad)
    (mover,) = seen[-1]
    assert math.dist(mover[:2], walker(1.8)) < 0.1
    assert math.dist(mover[2:4], velocity) < 0.3
    assert mover[4] == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sweep_rad", [math.tau, 4.7])
def test_walls_posts_and_what_they_hide_are_no_movers(seed, sweep_rad):
    rng = np.random.default_rng(seed)
    spots = rng.uniform((1, 0.5), (11, 2.7), (24, 2)) + np.repeat([(0, 0), (0, 4.6)], 12, axis=0)
    grid = box_world(12, 8, [(x, y, x + 0.6, y + 0.3) for x, y in spots[::2]]).site.grid
    posts = [(x, y, rng.uniform(0.05, 0.3)) for x, y in spots[1::2]]

    def robot(time_s):
        return Pose2(1 + time_s, 4 + 0.3 * math.sin(time_s), 0.6 * math.cos(2 * time_s))

    assert not any(len(movers) for movers in watch(robot, lambda _: posts, 10, grid, seed, sweep_rad))


def test_a_walker_is_kept_behind_a_column_and_the_column_stays_still():
    seen = watch(lambda _: Pose2(2, 4), lambda time_s: [(4, 4, 0.2), (6, 2 + time_s, 0.2)], 4)
    for step, movers in list(enumerate(seen))[10:]:
        assert len(movers)
        assert np.hypot(*(movers[:, :2] - (6, 2 + step / 10)).T).max() < 0.45


def test_a_turn_on_the_spot_and_a_stop_show_within_half_a_second():
    seen = watch(lambda _: Pose2(2, 4), lambda time_s: [(4, 5 - abs(min(time_s, 4) - 2), 0.2)], 6)
    assert seen[19][0, 3] > 0.8
    assert seen[25][0, 3] < -0.7
    assert not len(seen[-1])


def test_a_corrected_pose_sets_nothing_in_motion():
    tracker = Tracker(BASE)
    ranges_m = cast_rays(ROOM, [(4, 4, 0.2)], Pose2(2, 4), math.tau / 360, 360, 12.0)
    scan = LaserScan(angle_min_rad=0, angle_step_rad=math.tau / 360, range_max_m=12, ranges_m=ranges_m)
    for step in range(20):
        tracker.add(scan, Pose2(2, 4 + 0.35 * (step > 9)), step / 10)
        assert not len(tracker.movers)


scans = st.builds(
    LaserScan,
    angle_min_rad=st.floats(-1e8, 1e8),
    angle_step_rad=st.sampled_from([0.0, 1e-9, 1e-4, 0.017, -0.017, 0.19, math.tau]),
    range_max_m=st.sampled_from([1e-9, 3.0, 1e4]),
    beam_interval_s=st.sampled_from([0.0, 1e-4, -1.0]),
    ranges_m=st.builds(
        np.repeat,
        st.lists(st.sampled_from([0.0, 1e-5, 0.5, 0.7, 2.0, -1.0, math.inf, math.nan]), max_size=40),
        st.sampled_from([1, 5, 400]),
    ),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(scans, min_size=1, max_size=6), st.sampled_from([0.0, 1e8]))
def test_no_valid_scan_breaks_the_tracker(scans, far_m):
    tracker = Tracker(BASE)
    for step, scan in enumerate(scans * 3):
        tracker.add(scan, Pose2(far_m, step / 10), step / 10, 1.0)
        assert np.isfinite(tracker.movers_at(step / 10)).all()
