"""The last metre to a dock: where the tag stands by all sightings so far, and how to steer onto its axis."""

import math
from dataclasses import dataclass

from ..errors import GoalFailed
from ..geometry import Point2, Pose2, wrap_angle
from ..messages.sensors import TagSighting
from ..robot import Robot
from ..safety.sweep import STILL, Twist
from ..world import Landmarks
from .dead_reckoning import Mark
from .zones import Area

RUN_UP_M = 0.8
MAX_ASIDE_M = 0.15  # further off the axis than this, the run-up is too short
TOLERANCE_M, TOLERANCE_RAD = (
    0.008,
    math.radians(0.5),
)  # well inside 2 cm and 2°, which leaves room for the fix
SPEED_MPS, CREEP_MPS = 0.15, 0.02
CONVERGE_M = 0.15  # the distance in which an error to the side shrinks to a third
MAX_SLANT_RAD = 0.35  # so that the tag stays in view
TURN_RPS = 0.5
DRIFT_M_PER_M, DRIFT_RAD_PER_M, DRIFT_PER_RAD = 0.02, 0.005, 0.01


@dataclass
class TagFix:
    """A Kalman filter in the odometry's frame. Its doubt grows with motion, so near sightings count most."""

    odom_from_tag: Pose2
    mark: Mark  # of the last sighting
    variance_m2: float = math.inf
    variance_rad2: float = math.inf

    def add(self, mark: Mark, sighting: TagSighting) -> None:
        travel_m, turn_rad = abs(mark.travel_m - self.mark.travel_m), abs(mark.turn_rad - self.mark.turn_rad)
        self.variance_m2 += DRIFT_M_PER_M**2 * (travel_m + turn_rad)
        self.variance_rad2 += DRIFT_RAD_PER_M**2 * travel_m + DRIFT_PER_RAD**2 * turn_rad
        seen, (x_m, y_m, yaw_rad) = mark.pose @ sighting.base_from_tag, self.odom_from_tag
        noise_m2, noise_rad2 = sighting.range_sigma_m**2 + 1e-8, sighting.yaw_sigma_rad**2 + 1e-8
        gain, yaw_gain = 1 / (1 + noise_m2 / self.variance_m2), 1 / (1 + noise_rad2 / self.variance_rad2)
        self.odom_from_tag = Pose2(
            x_m + gain * (seen.x_m - x_m),
            y_m + gain * (seen.y_m - y_m),
            wrap_angle(yaw_rad + yaw_gain * wrap_angle(seen.yaw_rad - yaw_rad)),
        )
        self.mark, self.variance_m2, self.variance_rad2 = mark, gain * noise_m2, yaw_gain * noise_rad2


def run_up_mps(robot: Robot, landmarks: Landmarks, map_from_dock: Pose2, length_m: float, what: str) -> float:
    """What the zones and the base allow on a run-up. Raises GoalFailed if a zone closes it."""
    poses = [map_from_dock @ Pose2(-length_m * step / 8, 0) for step in range(9)]

    def touches(outline: tuple[Point2, ...], gap_m: float) -> bool:
        return any(Area(outline).is_within(robot.body, pose, gap_m) for pose in poses)

    if any(touches(zone.outline, robot.safety.latch_m) for zone in landmarks.keep_out):
        raise GoalFailed(f"a keep-out zone lies on the way in to {what}")
    limits_mps = [zone.max_speed_mps for zone in landmarks.speed_zones if touches(zone.outline, MAX_ASIDE_M)]
    return min([robot.base.max_speed_mps, *(0.8 * limit for limit in limits_mps)])


def approach(dock_from_base: Pose2, speed_mps: float, to_m: float) -> Twist | None:
    """Along the dock's axis to `to_m` on it, or None there. A negative speed backs away."""
    way = math.copysign(1.0, speed_mps)
    if (left_m := way * (to_m - dock_from_base.x_m)) <= 0.002:
        return None
    slant_rad = min(max(-way * math.atan(dock_from_base.y_m / CONVERGE_M), -MAX_SLANT_RAD), MAX_SLANT_RAD)
    error_rad = wrap_angle(slant_rad - dock_from_base.yaw_rad)
    share = max(1 - abs(error_rad) / MAX_SLANT_RAD, 0.0)
    return Twist(way * share * min(abs(speed_mps), CREEP_MPS + 0.7 * left_m), _turn_rps(error_rad))


def square_up(dock_from_base: Pose2) -> Twist | None:
    """Turn in place to face the dock, or None when it does."""
    error_rad = -dock_from_base.yaw_rad
    return None if abs(error_rad) < TOLERANCE_RAD / 2 else STILL._replace(angular_rps=_turn_rps(error_rad))


def is_docked(dock_from_base: Pose2) -> bool:
    return math.hypot(*dock_from_base[:2]) <= TOLERANCE_M and abs(dock_from_base.yaw_rad) <= TOLERANCE_RAD


def _turn_rps(error_rad: float) -> float:
    return min(max(3 * error_rad, -TURN_RPS), TURN_RPS)
