"""Which way is forward, and which is left: what wheels and a lidar can't tell.

A base with its wheels swapped and reversed, and its lidar turned by 180°, measures just what a sound one
does. So does one with swapped wheels and a lidar that is upside down. A witness must settle both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..robot import LidarSpec, Robot
from ..wiring import Wiring
from .base_fit import Fit, Geometry, Leg

AGREEING = 0.8  # of the legs
MIN_LEGS = 4
TRIM_RAD = math.radians(15)  # a self-mask follows this far; further, it might blind the robot's front


class Seen(NamedTuple):
    """What the robot did when its `Geometry` had it drive forwards, and then turn left."""

    forwards: bool
    left: bool


def inertial(readings: np.ndarray) -> tuple[float | None, tuple[float, float] | None]:
    """The turn and the step from rows of time, yaw rate, and forward and leftward acceleration.

    They run from standstill to standstill, so the rate at the ends and the mean acceleration are bias.
    """
    if len(readings) < 10 or (span_s := readings[-1, 0] - readings[0, 0]) <= 0:
        return None, None
    times_s, rates_rps, pushes_mps2 = readings[:, 0], readings[:, 1], readings[:, 2:]
    turn_rad = np.trapezoid(rates_rps - np.median(rates_rps[[0, 1, -2, -1]]), times_s)
    forward_m, leftward_m = (times_s.mean() - times_s) @ pushes_mps2 * span_s / len(readings)
    return float(turn_rad), (float(forward_m), float(leftward_m))


def left_by_gyro(found: Fit) -> bool | None:
    """None: there is no gyro, or it did not follow the turns."""
    turns = [leg for leg in found.legs if _is_turn(leg)]
    return _verdict([(leg.gyro_rad or 0.0) / leg.moved.yaw_rad for leg in turns], 0.7, 1.4)


def forwards_by_accelerometer(found: Fit) -> bool | None:
    """The same, of the straight legs. An accelerometer that is mounted sideways has no say."""
    shares = []
    for leg in found.legs:
        if not _is_turn(leg):
            forward_m, leftward_m = leg.felt_m or (0.0, 0.0)
            share = forward_m / found.geometry.travel(leg.left_m, leg.right_m)[0]
            shares.append(share if abs(forward_m) > abs(leftward_m) else 0.0)
    return _verdict(shares, 0.3, 3.0)


def corrections(robot: Robot, geometry: Geometry, seen: Seen) -> dict[str, dict[str, Any]]:
    """The values for the robot file. `robot` is the one that drove."""
    x_m, y_m, yaw_rad = geometry.base_from_lidar
    if not seen.forwards:
        x_m, y_m, yaw_rad = -x_m, -y_m, wrap_angle(yaw_rad + math.pi)
    if not seen.left:
        y_m, yaw_rad = -y_m, -yaw_rad
    base = {
        "wheel_radius_m": round(robot.base.wheel_radius_m * geometry.scale, 5),
        "track_m": round(geometry.track_m, 4),
        "wiring": _wiring(robot.base.wiring, geometry, seen).model_dump(),
        "calibrated": True,
    }
    pose = Pose2(round(x_m, 3) + 0.0, round(y_m, 3) + 0.0, round(yaw_rad, 4) + 0.0)
    lidar = {"pose": list(pose), "upside_down": robot.lidar.upside_down == seen.left}
    if robot.lidar.self_mask and seen.left and abs(wrap_angle(yaw_rad - robot.lidar.pose.yaw_rad)) < TRIM_RAD:
        lidar["self_mask"] = mask_of_the_same_beams(robot.lidar, pose.yaw_rad, mirrored=False)
    return {"base": base, "lidar": lidar}


def _wiring(old: Wiring, geometry: Geometry, seen: Seen) -> Wiring:
    wheels = [
        (old.left_motor_reversed, old.left_encoder_reversed, (geometry.left_gain > 0) != seen.forwards),
        (old.right_motor_reversed, old.right_encoder_reversed, (geometry.right_gain > 0) != seen.forwards),
    ]
    crossed, flags = seen.forwards != seen.left, {}
    for side, (motor, encoder, wrong) in zip(("left", "right"), wheels[:: -1 if crossed else 1], strict=True):
        flags |= {f"{side}_motor_reversed": motor != wrong, f"{side}_encoder_reversed": encoder != wrong}
    return Wiring(swapped=old.swapped != crossed, **flags)


def mask_of_the_same_beams(old: LidarSpec, yaw_rad: float, mirrored: bool) -> list[dict[str, float]]:
    """A self-mask is in the base frame, so a new yaw moves it off the posts that it hid during the drive."""
    sign, sectors = -1 if mirrored else 1, []
    for sector in old.self_mask:
        ends_rad = [yaw_rad + sign * (end - old.pose.yaw_rad) for end in (sector.from_rad, sector.to_rad)]
        from_rad, to_rad = (round(wrap_angle(end), 4) for end in ends_rad[::sign])
        sectors.append({"from_rad": from_rad, "to_rad": to_rad})
    return sectors


def _is_turn(leg: Leg) -> bool:
    return abs(leg.moved.yaw_rad) > 0.5


def _verdict(shares: list[float], low: float, high: float) -> bool | None:
    for sign in (1, -1):
        if sum(low < sign * share < high for share in shares) >= max(MIN_LEGS, AGREEING * len(shares)):
            return sign > 0
    return None
