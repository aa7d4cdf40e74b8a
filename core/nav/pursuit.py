"""Regulated pure pursuit (Macenski et al., 2023), which asks only for what the safety gate will allow.

In order of preference the robot pursues a point ahead on the path, turns in place to face it, or backs
towards it. Obstacles are points in the base frame.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..geometry import Point2, Pose2
from ..kernels.rollout import CLOSING_PER_S, CREEP_MPS, MIN_LOOKAHEAD_M
from ..kernels.steering import room_along
from ..robot import Robot
from ..safety.gate import RESUME_M
from ..safety.sweep import STILL, Twist, nearest
from .control import Following, Situation, gate_rules
from .course import SHARP_RAD, Course

REVERSE_MPS = 0.25
FACING_RAD = 0.1  # ends a turn in place
ASKEW_RAD = 0.35  # begins one from a standstill
BEHIND_RAD = 2.2
CAUTION_M = 0.01  # added to the gate's margin before committing to a turn or a manoeuvre
WAITING_ROOM_M = 0.3  # kept from something that stands on the path, so that there is room to go round
SWERVES_PER_M = (0.4, -0.4, 0.8, -0.8, 1.4, -1.4, 2.2, -2.2)  # changes of curvature, mildest first


@dataclass
class Pursuit:
    robot: Robot
    settings: Following
    turning: bool = False
    waiting: bool = False  # for something that stands on the path

    def __post_init__(self) -> None:
        self.rules, self.cautious_rules = gate_rules(self.robot), gate_rules(self.robot, CAUTION_M)

    def drive(self, course: Course, now: Situation) -> Twist | None:
        """None: the gate would allow no simple motion towards the path."""
        base_from_map, actual, obstacles, self.waiting = now.pose.inverse(), now.actual, now.obstacles, False
        ahead_m = MIN_LOOKAHEAD_M + self.settings.lookahead_s * abs(actual.linear_mps)
        x_m, y_m, _ = base_from_map @ Pose2(*course.ahead(ahead_m))
        bearing_rad, distance_m = math.atan2(y_m, x_m), max(math.hypot(x_m, y_m), 1e-3)
        standing = abs(actual.linear_mps) < CREEP_MPS / 2
        if abs(bearing_rad) > (FACING_RAD if self.turning else ASKEW_RAD if standing else SHARP_RAD):
            if twist := self.turn(bearing_rad, FACING_RAD, actual, obstacles):
                return twist
            if SHARP_RAD < abs(bearing_rad) < BEHIND_RAD:
                return None
        self.turning = False

        way, curvature = math.copysign(1.0, x_m), 2 * y_m / distance_m**2
        wanted_m = min(max(distance_m - self.settings.goal_tolerance_m, RESUME_M), WAITING_ROOM_M)
        room_m = room_along(obstacles, self.rules, way, way * curvature, WAITING_ROOM_M)
        if room_m < WAITING_ROOM_M and self.obstacle_on_path(course, now.pose, obstacles):
            self.waiting = True
            return STILL
        if room_m < wanted_m:
            curvature, room_m = self._swerve(obstacles, way, curvature, room_m, wanted_m)
        if room_m < (RESUME_M if standing else RESUME_M / 3):
            return None
        speed_mps = self._speed_mps(course, base_from_map, obstacles, way, curvature, distance_m)
        linear_mps = speed_mps if way > 0 else -min(speed_mps, REVERSE_MPS)
        return Twist(linear_mps, linear_mps * curvature)

    def turn(self, angle_rad: float, within_rad: float, actual: Twist, obstacles: np.ndarray) -> Twist | None:
        """A turn in place, if there is room for all of it."""
        way, rules = math.copysign(1.0, angle_rad), self.rules if self.turning else self.cautious_rules
        travel_m = (abs(angle_rad) - within_rad) * self.robot.body.turning_radius_m
        travel_m = travel_m if self.turning else max(travel_m, RESUME_M)
        self.turning = room_along(obstacles, rules, 0.0, way, travel_m) >= travel_m
        if not self.turning:
            return None
        if abs(actual.linear_mps) > 2 * CREEP_MPS:
            return STILL
        stoppable_rps = math.sqrt(self.robot.base.turn_accel_rps2 * abs(angle_rad))
        return Twist(0.0, way * min(stoppable_rps, 3 * abs(angle_rad) + 0.05))

    def obstacle_on_path(self, course: Course, pose: Pose2, obstacles: np.ndarray) -> Point2 | None:
        """Where the first one lies just ahead, in the map frame."""
        body = self.robot.body
        reach_m = body.front_m + self.robot.safety.stop_m + WAITING_ROOM_M + body.half_width_m
        path = np.array([course.ahead(at_m) for at_m in np.linspace(body.front_m, reach_m, 8)])
        distances_m2 = ((pose.inverse().apply(path)[:, None] - obstacles) ** 2).sum(axis=2)
        covering = np.nonzero(distances_m2 < body.half_width_m**2)[1]
        return (pose @ Pose2(*obstacles[covering[0]].tolist()))[:2] if len(covering) else None

    def _swerve(
        self, obstacles: np.ndarray, way: float, curvature: float, room_m: float, wanted_m: float
    ) -> tuple[float, float]:
        """The nearby arc with the most room. It makes up for errors of the pose and of the map in a door."""
        best = room_m, curvature, room_m
        for change in SWERVES_PER_M:
            room_m = room_along(obstacles, self.rules, way, way * (curvature + change), wanted_m)
            best = max(best, (room_m - 0.04 * abs(change), curvature + change, room_m))
        return best[1:]

    def _speed_mps(
        self,
        course: Course,
        base_from_map: Pose2,
        obstacles: np.ndarray,
        way: float,
        curvature: float,
        distance_m: float,
    ) -> float:
        """Slower in and before curves, near obstacles, and towards the end of the leg."""
        base, settings = self.robot.base, self.settings
        braking_mps2 = min(base.accel_mps2, base.brake_mps2 / 2) / 2
        x_m, y_m, _ = base_from_map @ Pose2(*course.ahead(1.0))
        sharpest = max(abs(curvature), 2 * abs(y_m) / max(x_m**2 + y_m**2, 1e-2), 1e-6)
        left_m = max(course.leg_left_m, distance_m)
        not_passed = obstacles.compress(way * obstacles[:, 0] > -self.robot.body.back_m, axis=0)
        spare_m = nearest(self.robot.body, not_passed)[0] - self.robot.safety.latch_m
        return min(
            settings.speed_mps or math.inf,
            math.sqrt((settings.lateral_accel_mps2 or base.accel_mps2) / sharpest),
            max(3 * spare_m, 0) + self.robot.safety.crawl_mps,
            math.sqrt(2 * braking_mps2 * left_m),
            CLOSING_PER_S * left_m + CREEP_MPS,
        )
