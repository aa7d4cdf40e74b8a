"""The lidar's health, the near miss and the wheel that turns the wrong way, each at its limits."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from drive_rig import ring_scan
from figures import altered, figures, over, under
from zenrig.core.geometry import ORIGIN, Pose2
from zenrig.core.robot import load_robot
from zenrig.core.safety.lidar_health import LidarHealth
from zenrig.core.safety.near_miss import NearMissWatch
from zenrig.core.safety.odometry import WheelOdometry
from zenrig.core.safety.sweep import STILL, Twist
from zenrig.core.safety.wrong_way import WrongWayWatch

ROVER = load_robot("rover")
ROOM, OTHER_ROOM, FAR = ring_scan(beams=4), ring_scan(beams=4, fill_m=2.0), Pose2(1, 0)


def test_a_scan_lasts_its_time():
    health = LidarHealth()
    assert health.fault(0.0).rule == "lidar_missing"
    assert health.check(ROOM, ORIGIN, 0.0) is True
    assert health.fault(0.35) is None
    assert figures(health.fault(over(0.35))) == ("lidar_stale", 0.35, 0.35)


@pytest.mark.parametrize(
    ("stamp_s", "shows", "age_s", "late"),
    [(-0.175, True, 1.175, False), (-0.18, True, 1.18, True), (-0.35, True, 1.35, True),
     (under(-0.35), False, 1.35, True), (50.0, True, 1.0, False)],
)  # fmt: skip
def test_a_scan_ages_from_its_stamp_unless_that_lies_ahead(stamp_s, shows, age_s, late):
    health = LidarHealth()
    assert health.check(ring_scan(beams=4, stamp_s=stamp_s), ORIGIN, 0.0) is shows
    why = health.fault(1.0)
    assert (why.measured, "late" in why.cause) == (age_s, late)


def test_a_lidar_that_fell_silent_is_not_called_late():
    health = LidarHealth()
    health.check(ROOM, ORIGIN, 5.0)
    why = health.fault(6.0)
    assert (why.measured, why.cause) == (1.0, "the lidar fell silent")


def test_one_valid_beam_is_enough():
    health = LidarHealth()
    assert health.check(ring_scan(beams=4, fill_m=math.nan), ORIGIN, 0.0) is False
    assert figures(health.fault(0.0)) == ("lidar_invalid", 0, 1)
    assert health.check(ring_scan({0: 1.0}, beams=4, fill_m=math.nan), ORIGIN, 0.1)


@pytest.mark.parametrize(
    ("first", "then", "moved"),
    [(ORIGIN, Pose2(0.02, 0), False), (ORIGIN, Pose2(0.021, 0), True), (FAR, FAR, False),
     (Pose2(0, 0, 1), Pose2(0, 0, 1.029), False), (Pose2(0, 0, 1), Pose2(0, 0, 0.969), True)],
)  # fmt: skip
def test_a_repeated_frame_is_frozen_only_once_the_robot_has_moved(first, then, moved):
    health = LidarHealth()
    health.check(ROOM, first, 1.0)
    assert health.check(ROOM, then, under(1.25)) is (not moved)
    assert health.fault(1.25) is None
    health.check(ROOM, then, 1.25)
    assert figures(health.fault(1.25)) == (("lidar_frozen", 0.25, 0.25) if moved else None)


def test_only_a_new_frame_thaws_a_frozen_lidar():
    health = LidarHealth()
    scans = ((ROOM, ORIGIN), (ROOM, FAR), (ROOM, ORIGIN), (OTHER_ROOM, ORIGIN))
    assert [health.check(*seen, now_s) for now_s, seen in enumerate(scans)] == [True, False, False, True]
    health.check(ring_scan(beams=4, fill_m=math.nan), ORIGIN, 4.0)
    assert health.check(OTHER_ROOM, ORIGIN, 5.0)


def ahead(gap_m, *sides_m):
    return [(0.2 + gap_m, side_m) for side_m in sides_m or (0.0, 0.01)]


def near_misses(*scans, standing=(), confirmed=True, poses=None):
    """What the watch says of each scan. `standing` counts from 0."""
    watch, found = NearMissWatch(ROVER), []
    for index, points in enumerate(scans):
        returns, pose = np.array(points, float).reshape(-1, 2), poses[index] if poses else ORIGIN
        seen = SimpleNamespace(returns=returns, confirmed=returns[: 99 * confirmed], odom_from_scan=pose)
        clearance_m = watch.check(seen, index not in standing)
        found.append(clearance_m and round(clearance_m, 4))
    return found


def test_one_scan_makes_a_near_miss_only_from_neighbours_deep_in_the_band():
    assert near_misses(ahead(0.029)) == [0.029]
    assert near_misses(ahead(0.031)) == near_misses(ahead(0.01, 0)) == [None]
    assert near_misses(ahead(0.01, 0.1, 0.124)) == [0.01]
    assert near_misses(ahead(0.01, 0.1, 0.126)) == near_misses(ahead(0.01), standing=[0]) == [None]


def test_two_scans_in_a_row_make_a_near_miss():
    assert near_misses(ahead(0.049), ahead(0.049, 0.1, 0.11)) == [None, 0.049]
    assert near_misses(ahead(0.051), ahead(0.051)) == [None] * 2
    assert near_misses(ahead(0.04), [], ahead(0.04)) == [None] * 3
    assert near_misses(ahead(0.04), ahead(0.04), standing=[1]) == [None, 0.04]
    assert near_misses(ahead(0.04), ahead(0.04), standing=[0], confirmed=False) == [None] * 2


@pytest.mark.parametrize(("moved_m", "found"), [(0.049, 0.04), (0.051, None)])
def test_a_lone_return_must_come_again_from_the_same_spot_on_the_ground(moved_m, found):
    assert near_misses(*[ahead(0.04, 0)] * 2, poses=(ORIGIN, Pose2(moved_m, 0))) == [None, found]


def test_neighbours_outvote_the_nearest_return():
    assert near_misses(*[ahead(0.04, 0) + ahead(0.055, -0.01, 0.01)] * 2) == [None] * 2


@pytest.mark.parametrize(
    ("gaps_m", "latches"),
    [
        ((0.021, 0.021), False),
        ((0.019, 0.019), True),
        ((0.069, 0.04, 0.04), False),
        ((0.071, 0.04, 0.04), True),
        ((0.065, 0.044, 0.044, 0.044), False),
        ((0.065, 0.065, 0.044, 0.044), True),
    ],
)
def test_what_came_up_to_a_standing_robot_latches_only_if_two_more_centimetres_are_lost(gaps_m, latches):
    assert any(near_misses(ahead(0.5), ahead(0.04), *map(ahead, gaps_m), standing=[1])) == latches


class Wheels:
    def __init__(self):
        self.base = altered(ROVER.base, brake_mps2=4.0)
        self.watch, self.odometry = WrongWayWatch(self.base), WheelOdometry(self.base)
        self.now_s, self.angles_rad = 0.0, np.full(2, 1000.0)

    def roll(self, sent, left_m, right_m, seconds=0.4):
        self.now_s += seconds
        self.angles_rad += np.divide((left_m, right_m), self.base.wheel_radius_m)
        assert not self.odometry.update(self.now_s, *self.angles_rad.tolist(), None)
        return self.watch.check(Twist(*sent), self.odometry)


@pytest.mark.parametrize("name", ["left", "right"])
@pytest.mark.parametrize(
    ("sent", "signs"),
    [((1, 0), (1, 1)), ((-0.1, 0), (-1, -1)), ((0, 1), (-1, 1)), ((0.15, 1), (1, 1)), ((0.13, -1), (1, -1))],
)
def test_a_wheel_may_go_eight_centimetres_back_from_the_furthest_that_it_came(sent, signs, name):
    wheels, wrong = Wheels(), np.multiply(signs, (-1, 0) if name == "left" else (0, -1))
    assert wheels.watch.check(Twist(*sent), wheels.odometry) is None
    for travel_m in ((0, 0), np.multiply(signs, 0.2), 0.079 * wrong):
        assert wheels.roll(sent, *travel_m) is None
    why = wheels.roll(sent, *0.002 * wrong)
    assert figures(why) == ("wrong_way", 0.081, 0.08) and name in why.cause


def test_a_wheel_without_a_command_may_be_pushed():
    wheels = Wheels()
    assert not any(wheels.roll(STILL, way_m, way_m) for way_m in (0, 0.3, -0.3, -0.3))


@pytest.mark.parametrize(("right_mps", "limit_m"), [(0.4, 0.08 + 0.4 * 0.5 + 0.4**2 / 4), (-0.4, 0.08)])
def test_a_wheel_that_was_going_the_other_way_gets_room_to_stop(right_mps, limit_m):
    wheels = Wheels()
    for sent, right_m in (((1, 0), 0), (STILL, 0.3), ((-1, 0), 0.4 * right_mps)):
        assert wheels.roll(sent, 0, right_m) is None
    assert figures(wheels.roll((-1, 0), 0, 0.4)) == ("wrong_way", 0.4, pytest.approx(limit_m))


def test_of_two_wrong_wheels_the_left_is_named():
    wheels = Wheels()
    wheels.roll((1, 0), 0, 0)
    assert "left" in wheels.roll((1, 0), -0.1, -0.1).cause


@pytest.mark.parametrize("sign", [1, -1])
def test_what_a_wheel_did_before_the_watch_began_is_not_held_against_it(sign):
    wheels = Wheels()
    for way_m in (0, -0.2 * sign, 0):
        wheels.roll(STILL, way_m, way_m)
    assert WrongWayWatch(wheels.base).check(Twist(sign, 0), wheels.odometry) is None
