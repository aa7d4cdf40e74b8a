import math

import numpy as np
import pytest
from figures import figures, over, under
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


def driven(*readings, base=BASE, wraps_at_rad=None):
    """Each reading is a time and both wheels' travel in metres. Gives the odometry and the last complaint."""
    odometry = WheelOdometry(base)
    for now_s, *wheels_m in readings:
        left_rad, right_rad = (wheel_m / 0.05 for wheel_m in (wheels_m * 2)[:2])
        problem = odometry.update(now_s, left_rad, right_rad, wraps_at_rad)
    return odometry, problem


@pytest.mark.parametrize("wheel", [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_an_angle_too_large_to_resolve_motion_is_refused(wheel):
    assert WheelOdometry(BASE).update(0.0, *np.multiply(wheel, under(1e12)), None) == ""
    assert "absurdly large" in WheelOdometry(BASE).update(0.0, *np.multiply(wheel, 1e12), None)


@pytest.mark.parametrize("wheel", [(1, 0), (0, 1), (-1, 0), (0, -1)])
@pytest.mark.parametrize(("elapsed_s", "counted_s"), [(0.02, 0.07), (5.0, 0.5)])
def test_a_wheel_may_turn_half_as_fast_again_as_it_can_be_asked_to(wheel, elapsed_s, counted_s):
    most_m = np.multiply(wheel, 1.5 * (1 + 2 * 0.14) * counted_s)
    assert driven((1, 9), (1 + elapsed_s, *9 + 0.99 * most_m))[1] == ""
    assert "jumped" in driven((1, 9), (1 + elapsed_s, *9 + 1.01 * most_m))[1]


@pytest.mark.parametrize(("wraps_at_rad", "ahead_m"), [(0.5, -0.005), (0.0, 0.02), (-0.5, 0.02)])
def test_only_a_positive_wrap_counts(wraps_at_rad, ahead_m):
    assert driven((0, 0), (0.02, 0.02), wraps_at_rad=wraps_at_rad)[0].pose == pytest.approx((ahead_m, 0, 0))


@pytest.mark.parametrize(
    ("back_s", "wheels_m", "travel_m"),
    [
        (0.3, (0.01,), -0.19),
        (over(0.3), (0.01,), 0.01),
        (9, (0.1,), -0.1),
        (9, (0.19,), -0.01),
        (9, (0.0,), 0),
    ],
)
def test_a_counter_near_zero_after_a_break_is_a_reboot_and_not_a_drive_back(back_s, wheels_m, travel_m):
    assert driven((0, 0.2), (back_s, *wheels_m))[0].pose == pytest.approx((travel_m, 0, 0))


def test_a_reboot_is_judged_by_both_wheels_and_by_the_break_alone():
    assert driven((5, 0.2), (5.2, 0.01))[0].pose.x_m == pytest.approx(-0.19)
    assert driven((0, 0.2, 0.1), (1, 0.2, 0))[0].pose.yaw_rad == pytest.approx(-0.1 / 0.28)


def test_a_reset_is_bridged_for_no_longer_than_the_base_may_drive_blind():
    odometry, _ = driven((0, 0), (0.1, 0.05), (5, 70), (5.02, 70))
    assert odometry.pose.x_m == pytest.approx(0.05 + 0.5 * 0.3)


def test_a_glitch_that_comes_again_later_is_no_reset():
    assert "jumped" in driven((0, 0), (0.02, 70), (0.04, 0), (0.06, 70))[1]
    assert "jumped" in driven((0, 0), (0.02, 70), (0.04, 90))[1]
    assert driven((0, 0), (0.02, 0.16), (0.04, 0.1))[1] == ""


@pytest.mark.parametrize(
    ("span_s", "counts"), [(under(0.075), False), (0.075, True), (0.49, True), (0.5, False)]
)
def test_speed_is_taken_over_a_span_that_is_neither_too_short_nor_a_break(span_s, counts):
    odometry, _ = driven((0, 1), (span_s, 1.05))
    assert odometry.twist == pytest.approx((0.05 / span_s * counts, 0))


def test_speed_is_that_of_the_last_moments():
    assert driven((0, 0), (0.1, 0.1), (0.2, 0.12))[0].twist == pytest.approx((0.2, 0))


def test_readings_last_their_time():
    odometry, _ = driven((0, 0))
    assert odometry.fault(0.3) is None
    assert figures(odometry.fault(over(0.3))) == ("wheels_stale", 0.3, 0.3)
    assert driven((2, 0))[0].fault(3.0).measured == 1.0


def test_poses_are_known_for_as_long_as_a_scan_may_need_them():
    assert WheelOdometry(BASE).pose_at(1.0) == (0, 0, 0)
    for last_s, oldest_m in ((0.7, 0.0), (0.71, 0.1)):
        odometry, _ = driven((0, 5), (0.25, 5.1), (0.5, 5.2), (last_s, 5.3))
        assert odometry.pose_at(-1.0).x_m == pytest.approx(oldest_m)
        assert odometry.history[-1][2:] == pytest.approx((0.3, 0))


def test_of_readings_that_came_at_once_the_last_gives_the_pose():
    assert driven((0, 0), (0.1, 0.02), (0.1, 0.04))[0].pose_at(0.1).x_m == pytest.approx(0.04)


def test_a_pose_between_readings_goes_on_from_the_earlier_one():
    odometry, _ = driven((0, 0), (0.2, -0.07, 0.07), (0.4, 0.13, 0.27))
    assert odometry.pose_at(0.3) == pytest.approx((0.1 * math.cos(0.5), 0.1 * math.sin(0.5), 0.5))
