import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from miswired import wiring
from zenrig.core.calibration.base_fit import Leg, fit
from zenrig.core.calibration.base_sides import (
    Seen,
    corrections,
    forwards_by_accelerometer,
    inertial,
    left_by_gyro,
    mask_of_the_same_beams,
)
from zenrig.core.calibration.quality import PoorSet
from zenrig.core.geometry import Pose2, arc, wrap_angle
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.robot import Robot, overlay, read_robot
from zenrig.hal.lidar import mounted

ROVER = read_robot("rover").data
TRAVELS_M = [(0.4, 0.4), (-0.8, -0.8), (-0.3, 0.3), (0.35, -0.35)] * 4
WIRINGS = [wiring(*flags) for flags in product((False, True), repeat=3)]


def rover(changes):
    return Robot.model_validate(overlay(ROVER, changes))


def true_travel(robot, left_m, right_m):
    """What the base does while its file's odometry counts that travel."""
    true = robot.as_it_is().base
    wheels_m = true.wiring.wheels_from_encoders(*robot.base.wiring.encoders_from_wheels(left_m, right_m))
    left_m, right_m = np.multiply(wheels_m, true.wheel_radius_m / robot.base.wheel_radius_m)
    return (left_m + right_m) / 2, (right_m - left_m) / true.track_m


def legs_of(robot):
    true, legs = robot.as_it_is().lidar, []
    mirror = -1 if true.upside_down != robot.lidar.upside_down else 1
    for wheels_m in TRAVELS_M:
        distance_m, turn_rad = true_travel(robot, *np.multiply(wheels_m, 0.4))
        x_m, y_m, yaw_rad = true.pose.inverse() @ arc(distance_m, turn_rad) @ true.pose
        moved = Pose2(x_m, mirror * y_m, mirror * yaw_rad)
        legs.append(Leg(*np.multiply(wheels_m, 0.4).tolist(), moved, True, turn_rad, (distance_m, 0.0)))
    return legs


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    wirings=st.tuples(st.sampled_from(WIRINGS), st.sampled_from(WIRINGS)),
    flips=st.tuples(st.booleans(), st.booleans()),
    yaw_rad=st.floats(-math.pi, math.pi),
    scale=st.floats(0.8, 1.1),
)
def test_any_wiring_and_mount_is_found_whatever_the_file_said(wirings, flips, yaw_rad, scale):
    base = {"wiring": wirings[0], "wheel_radius_m": 0.05 * scale, "track_m": 0.31}
    actual = {"base": base, "lidar": {"pose": [0.1, -0.04, yaw_rad], "upside_down": flips[0]}}
    robot = rover({"base": {"wiring": wirings[1]}, "lidar": {"upside_down": flips[1]}, "actual": actual})
    found = fit(legs_of(robot))
    seen = Seen(
        true_travel(robot, *found.geometry.wheels(1, 0))[0] > 0,
        true_travel(robot, *found.geometry.wheels(0, 1))[1] > 0,
    )
    assert (forwards_by_accelerometer(found), left_by_gyro(found)) == seen
    values = corrections(robot, found.geometry, seen)
    assert values["base"].pop("wiring") == base.pop("wiring")
    assert values["base"].pop("calibrated")
    assert values["base"] == pytest.approx(base, abs=1e-4)
    assert values["lidar"]["upside_down"] == flips[0]
    assert values["lidar"]["pose"][:2] == pytest.approx([0.1, -0.04], abs=1e-3)
    assert abs(wrap_angle(values["lidar"]["pose"][2] - yaw_rad)) < 1e-3


def test_one_slipped_leg_is_dropped_and_many_are_refused():
    legs = legs_of(rover({}))
    slipped = [leg._replace(left_m=leg.left_m * (1.3 + index / 20)) for index, leg in enumerate(legs)]
    found = fit([slipped[1], *legs[1:]])
    assert (found.dropped, found.geometry.scale) == (1, pytest.approx(1.0))
    with pytest.raises(PoorSet, match="slip"):
        fit(slipped[:7] + legs[7:])


def test_legs_whose_scans_matched_badly_are_refused():
    legs = legs_of(rover({}))
    with pytest.raises(PoorSet, match="people"):
        fit([leg._replace(clear=index % 2 == 0) for index, leg in enumerate(legs)])


def test_an_imu_that_is_silent_or_sideways_has_no_say():
    legs = legs_of(rover({}))
    found = fit([leg._replace(gyro_rad=None, felt_m=leg.felt_m[::-1]) for leg in legs])
    assert (forwards_by_accelerometer(found), left_by_gyro(found)) == (None, None)


def test_an_imus_bias_is_no_motion():
    times_s = np.linspace(0, 4, 201)
    phase = times_s / 4 * math.tau
    rows = (1e6 + times_s, 0.05 + (1 - np.cos(phase)) / 4, 0.3 - 0.2 * np.sin(phase), np.full(201, 0.4))
    turn_rad, step_m = inertial(np.column_stack(rows))
    assert (turn_rad, *step_m) == pytest.approx((1.0, -0.2 * 16 / math.tau, 0.0), abs=0.01)


@pytest.mark.parametrize("left", [True, False])
def test_the_self_mask_hides_the_same_beams_afterwards(left):
    robot = rover({"lidar": {"self_mask": [{"from_rad": 2.55, "to_rad": -2.95}]}})
    geometry = fit(legs_of(robot)).geometry._replace(base_from_lidar=Pose2(0.0, 0.0, 0.2))
    lidar = corrections(robot, geometry, Seen(True, left))["lidar"]
    assert ("self_mask" in lidar) == left  # a great change is only advised
    advised = mask_of_the_same_beams(robot.lidar, lidar["pose"][2], mirrored=not left)
    after = rover({"lidar": {"self_mask": advised} | lidar})
    scan = LaserScan(angle_min_rad=-3.0, angle_step_rad=0.1, range_max_m=9, ranges_m=np.ones(62, "float32"))
    before = mounted(scan, robot.lidar).valid()
    assert not before.all() and (mounted(scan, after.lidar).valid() == before).all()
