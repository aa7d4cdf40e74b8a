"""The short motions of a recovery. They go by the wheels and the lidar, so a lost robot can make them too."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ..geometry import ORIGIN, Pose2, arc
from ..kernels.steering import room_along
from ..messages.sensors import LaserScan
from ..robot import Robot
from ..safety.gate import GUARD_M, lookahead_m
from ..safety.sweep import Twist, corner_speed_mps, nearest
from ..world import Landmarks
from .zones import USED_SHARE, Area, Fence

SPEED_MPS = 0.25  # of the fastest corner
BACK_UP_M, CREEP_M, TURN_RAD = 0.35, 0.8, math.pi / 2
LOOK_M = 0.08  # how far ahead of the motion the floor must be known to be clear
TRAIL_S = 15.0  # floor that the body has stood on counts as seen for this long
FORWARD, BACKWARD, LEFT = Twist(1.0, 0.0), Twist(-1.0, 0.0), Twist(0.0, 1.0)


@dataclass
class Nudge:
    way: Twist  # at a corner speed of 1 m/s
    length_m: float  # of that corner's travel
    end_m: float = math.inf  # on the nudger's odometer, once it has begun


@dataclass
class Nudger:
    robot: Robot
    landmarks: Landmarks
    pose: Pose2 = ORIGIN  # by dead reckoning
    odometer_m: float = 0.0  # the travel of the fastest corner
    time_s: float = math.inf
    trail: deque[tuple[float, Pose2]] = field(default_factory=lambda: deque(maxlen=40))

    def follow(self, actual: Twist, now_s: float) -> None:
        """Keep track of where the body has been."""
        elapsed_s, self.time_s = min(max(now_s - self.time_s, 0.0), 0.5), now_s
        self.pose @= arc(actual.linear_mps * elapsed_s, actual.angular_rps * elapsed_s)
        if not self.trail or self.pose.distance_to(self.trail[-1][1]) > 0.05:
            self.trail.append((now_s, self.pose))
        self.odometer_m += corner_speed_mps(self.robot.body, actual) * elapsed_s

    def back_up(self) -> Nudge:
        return Nudge(BACKWARD, BACK_UP_M)

    def turn(self, angle_rad: float = TURN_RAD) -> Nudge:
        radius_m = self.robot.body.turning_radius_m
        return Nudge(LEFT.scaled(math.copysign(1 / radius_m, angle_rad)), abs(angle_rad) * radius_m)

    def for_a_new_view(self, scan: LaserScan) -> list[Nudge]:
        """Turn to where the view is most open, but not straight back, and creep that way."""
        bearings_rad = np.linspace(-2.4, 2.4, 25).tolist()
        ranges_m = [
            min(scan.range_at(one + off) for off in (-0.25, -0.12, 0, 0.12, 0.25)) for one in bearings_rad
        ]
        _, bearing_rad = max(
            (min(m, 4) - 0.3 * abs(rad), rad) for m, rad in zip(ranges_m, bearings_rad, strict=True)
        )
        if max(ranges_m) < self.robot.body.front_m + CREEP_M:
            bearing_rad = TURN_RAD
        return [self.turn(bearing_rad), Nudge(FORWARD, CREEP_M)]

    def command(self, nudge: Nudge, scan: LaserScan, map_from_base: Pose2 | None) -> Twist | None:
        """None: it is done, or may not go on. With no pose in the map, any zone may be near."""
        robot, zones, points = self.robot, self.landmarks, scan.points()
        nudge.end_m = min(nudge.end_m, self.odometer_m + nudge.length_m)
        if self.odometer_m >= nudge.end_m or (zones.keep_out and not map_from_base):
            return None
        if map_from_base and zones.keep_out:
            fence = Fence.round(zones.keep_out, robot, map_from_base)
            if fence.leaving:
                return None
            points = np.vstack((points, fence.seen_from(map_from_base)))
        rules = np.array(
            (robot.safety.stop_m, robot.safety.latch_m + GUARD_M, lookahead_m(robot), *robot.body.shape)
        )
        if room_along(points, rules, *nudge.way, LOOK_M) < LOOK_M or self._is_blind(nudge.way, scan):
            return None
        limits_mps = [
            USED_SHARE**2 * zone.max_speed_mps
            for zone in zones.speed_zones
            if not map_from_base or Area(zone.outline).is_within(robot.body, map_from_base, BACK_UP_M)
        ]
        base_mps = robot.base.max_speed_mps, robot.base.max_turn_rps * robot.body.turning_radius_m
        return nudge.way.scaled(min(SPEED_MPS, *base_mps, *limits_mps))

    def _is_blind(self, way: Twist, scan: LaserScan) -> bool:
        """Whether a corner nears floor that the lidar can't see, and that the body has not just left."""
        body, lidar = self.robot.body, scan.base_from_lidar
        corners = arc(*way.scaled(LOOK_M)).apply(body.corners_m)
        stood = [self.pose, *(pose for time_s, pose in self.trail if self.time_s - time_s < TRAIL_S)]
        for x_m, y_m in np.vstack((corners, (corners + np.roll(corners, 1, 0)) / 2)).tolist():
            if scan.range_at(math.atan2(y_m - lidar.y_m, x_m - lidar.x_m)) > lidar.distance_to((x_m, y_m)):
                continue
            point = np.array([(self.pose @ Pose2(x_m, y_m))[:2]])
            if not any(nearest(body, pose.inverse().apply(point))[0] < 0.02 for pose in stood):
                return True
        return False
