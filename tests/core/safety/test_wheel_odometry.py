import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.robot import load_robot
from zenrig.core.safety.odometry import WheelOdometry

BASE = load_robot("rover").base


def circle(time_s):
    """0.8 m/s on a radius of 1.6 m."""
    return 1.6 * math.sin(0.5 * time_s), 1.6 * (1 - math.cos(0.5 * time_s)), 0.5 * time_s


def track(alter=lambda index, angles: angles, wraps_at_rad=None, times_s=None):
    """Two seconds of that circle. Gives the odometry, its complaints and its twists."""
    odometry, problems, twists = WheelOdometry(BASE), [], []
    for index in range(101):
        angles = alter(index, np.array([0.8 - 0.07, 0.8 + 0.07]) / 0.05 * index * 0.02)
        now_s = index * 0.02 if times_s is None else times_s[index]
        problems.append(odometry.update(now_s, *map(float, angles), wraps_at_rad))
        twists.append(odometry.twist)
    return odometry, [problem for problem in problems if problem], np.array(twists)


def test_clean_readings_give_the_exact_arc():
    odometry, problems, _ = track()
    assert (odometry.pose, odometry.twist) == (pytest.approx(circle(2)), pytest.approx((0.8, 0.5)))
    assert odometry.pose_at(1.87) == pytest.approx(circle(1.87))
    assert odometry.pose_at(1e9) == odometry.pose
    assert odometry.pose_at(-1e9) == pytest.approx(circle(1.3), abs=0.02)
    assert not problems


@pytest.mark.parametrize("garbage", [1e256, math.nan, -math.inf, 0.0, 5000.0])
@pytest.mark.parametrize("at", [0, 50])
def test_one_garbage_sample_is_reported_and_costs_next_to_nothing(garbage, at):
    odometry, problems, twists = track(
        lambda i, angles: (garbage, angles[1] + 99) if i == at else angles + 99
    )
    assert odometry.pose == pytest.approx(circle(2), abs=1e-9 if at else 0.03)
    assert problems
    assert np.abs(twists).max() < 0.81


def test_a_declared_wrap_is_exact():
    odometry, problems, _ = track(lambda _, angles: angles % math.tau, math.tau)
    assert (odometry.pose, problems) == (pytest.approx(circle(2)), [])


@pytest.mark.parametrize(
    "alter",
    [
        lambda _, angles: angles % 20,
        lambda index, angles: angles * (1 - 60 / index) if index >= 60 else angles,
    ],
)
def test_a_reset_or_an_undeclared_wrap_is_bridged_and_reported(alter):
    odometry, problems, _ = track(alter)
    assert odometry.pose == pytest.approx(circle(2), abs=0.005)
    assert "reset" in problems[-1]


def test_readings_that_arrive_in_pairs_still_give_usable_speeds():
    odometry, problems, twists = track(times_s=[(index + index % 2) * 0.02 for index in range(101)])
    assert (odometry.pose, problems) == (pytest.approx(circle(2)), [])
    assert np.abs(twists[10:] / (0.8, 0.5) - 1).max() <= 0.26


def test_garbage_does_not_count_as_a_sign_of_life():
    assert WheelOdometry(BASE).fault(0.0).rule == "wheels_missing"
    odometry, _, _ = track(lambda index, angles: angles * math.nan if index > 80 else angles)
    assert odometry.fault(2.0).rule == "wheels_stale"


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(), st.floats(), st.none() | st.floats()), max_size=12))
def test_no_readings_move_the_pose_further_than_wheels_can(readings):
    odometry, now_s = WheelOdometry(BASE), 0.0
    for elapsed_s, *reading in readings:
        before, now_s = odometry.pose, now_s + elapsed_s
        odometry.update(now_s, *reading)
        assert odometry.pose.distance_to(before) < 2.0
        assert np.isfinite([*odometry.twist, *odometry.pose_at(now_s - 0.1)]).all()
