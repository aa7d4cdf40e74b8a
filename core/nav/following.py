"""Regulated pure pursuit (Macenski et al., 2023), which asks only for what the safety gate will allow.

In order of preference the robot pursues a point ahead on the path, turns in place to face it, backs
towards it, or manoeuvres. Obstacles are points in the base frame.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from ..config import Config
from ..errors import GoalFailed
from ..geometry import Pose2, Positive, wrap_angle
from ..kernels.steering import room_along
from ..messages.navigation import BLOCKED
from ..robot import Robot
from ..safety.gate import GUARD_M, RESUME_M, lookahead_m
from ..safety.sweep import STILL, Twist, corner_speed_mps, nearest
from .course import SHARP_RAD, Course
from .grid import Grid
from .manoeuvre import Manoeuvre, Target, find_manoeuvre

MIN_LOOKAHEAD_M = 0.25
CREEP_MPS = 0.04
REVERSE_MPS = 0.25
GIVE_WAY_S = 0.5
FACING_RAD = 0.1  # ends a turn in place
ASKEW_RAD = 0.35  # begins one from a standstill
BEHIND_RAD = 2.2
CAUTION_M = 0.01  # added to the gate's margin before committing to a turn or a manoeuvre
WAITING_ROOM_M = 0.3  # kept from something that stands on the path, so that there is room to go round
# Each search for a manoeuvre: its step, and whether it is cautious. Fine steps fit into less room, and
# coarse ones reach further.
SEARCHES = ((0.05, True), (0.025, False), (0.15, True), (0.08, False))
SWERVES_PER_M = (0.4, -0.4, 0.8, -0.8, 1.4, -1.4, 2.2, -2.2)  # changes of curvature, mildest first


class Following(Config):
    speed_mps: Positive | None = None  # by default the base's top speed
    lookahead_s: Annotated[float, Field(ge=0, le=3)] = 0.45
    lateral_accel_mps2: Positive = 0.5
    goal_tolerance_m: Annotated[float, Field(ge=0.01, le=5)] = 0.04
    tight_goal_tolerance_m: Annotated[float, Field(ge=0.01, le=5)] = 0.1  # where the gate allows no nearer
    yaw_tolerance_rad: Annotated[float, Field(ge=0.01, le=4)] = 0.03
    obstacle_wait_s: Positive = 2.0
    progress_timeout_s: Positive = 20.0


@dataclass
class Follower:
    robot: Robot
    settings: Following
    grid: Grid | None
    course: Course
    final_yaw_rad: float | None = None
    turning: bool = False
    placed: bool = False  # at the end of the path, with only the heading left
    manoeuvre: Manoeuvre | None = None
    failed_searches: int = 0
    now_s: float = 0.0  # counts only the time spent following
    stand_until_s: float = 0.0
    covered_s: float = math.inf  # since when something has stood on the path
    last_progress_s: float = 0.0
    least_left_m: float = math.inf

    def __post_init__(self) -> None:
        body, safety = self.robot.body, self.robot.safety
        self.rules = np.array((safety.stop_m, safety.latch_m + GUARD_M, lookahead_m(self.robot), *body.shape))
        self.cautious_rules = self.rules.copy()
        self.cautious_rules[:2] += CAUTION_M

    def interrupt(self) -> None:
        """Someone else has had the robot, so what was under way no longer applies."""
        self.turning, self.placed, self.manoeuvre = False, False, None
        self.failed_searches, self.covered_s, self.least_left_m = 0, math.inf, math.inf

    def reroute(self, course: Course) -> None:
        """Go on along another path. A shorter or longer one is neither progress nor a setback."""
        self.least_left_m += course.left_m - self.course.left_m
        self.course = course

    def give_way(self) -> None:
        self.stand_until_s = max(self.stand_until_s, self.now_s + GIVE_WAY_S)

    def step(self, pose: Pose2, actual: Twist, obstacles: np.ndarray, elapsed_s: float) -> Twist | None:
        """The next command, or None on arrival. Raises GoalFailed when the way is blocked."""
        course, settings = self.course, self.settings
        self.now_s += elapsed_s
        course.advance(pose)
        self._watch_progress(course.left_m + pose.distance_to(course.ahead(0.0)))
        if self.now_s < self.stand_until_s:
            return STILL
        if self.manoeuvre:
            twist = self.manoeuvre.step(pose)
            if twist is None or (twist != STILL and self._gate_stops(twist, actual, obstacles)):
                self.manoeuvre, twist = None, STILL
            return self._within_limits(twist)

        near_end = course.leg_left_m < MIN_LOOKAHEAD_M + settings.goal_tolerance_m
        to_end_m = pose.distance_to(course.ahead(math.inf)) if near_end else math.inf
        close_enough = to_end_m <= max(settings.tight_goal_tolerance_m, settings.goal_tolerance_m)
        if to_end_m > settings.goal_tolerance_m and not (self.placed and close_enough):
            self.placed = False
            twist = self._drive(pose, actual, obstacles)
            if twist is not None:
                return self._within_limits(twist)
            if not close_enough:
                return self._plan_manoeuvre(pose, actual, obstacles)
        if not course.on_last_leg:
            course.begin_next_leg()
            return STILL
        self.placed = True
        return self._finish(pose, actual, obstacles)

    def _watch_progress(self, left_m: float) -> None:
        if left_m < self.least_left_m - 0.05:
            self.least_left_m, self.last_progress_s = left_m, self.now_s
        elif self.now_s - self.last_progress_s > self.settings.progress_timeout_s:
            raise GoalFailed(f"{BLOCKED}: no progress for {self.settings.progress_timeout_s:g} s")

    def _drive(self, pose: Pose2, actual: Twist, obstacles: np.ndarray) -> Twist | None:
        """None: the gate would allow no simple motion towards the path."""
        base_from_map = pose.inverse()
        ahead_m = MIN_LOOKAHEAD_M + self.settings.lookahead_s * abs(actual.linear_mps)
        x_m, y_m, _ = base_from_map @ Pose2(*self.course.ahead(ahead_m))
        bearing_rad, distance_m = math.atan2(y_m, x_m), max(math.hypot(x_m, y_m), 1e-3)
        standing = abs(actual.linear_mps) < CREEP_MPS / 2
        if abs(bearing_rad) > (FACING_RAD if self.turning else ASKEW_RAD if standing else SHARP_RAD):
            if twist := self._turn(bearing_rad, FACING_RAD, actual, obstacles):
                return twist
            if SHARP_RAD < abs(bearing_rad) < BEHIND_RAD:
                return None
        self.turning = False

        way, curvature = math.copysign(1.0, x_m), 2 * y_m / distance_m**2
        wanted_m = min(max(distance_m - self.settings.goal_tolerance_m, RESUME_M), WAITING_ROOM_M)
        room_m = room_along(obstacles, self.rules, way, way * curvature, WAITING_ROOM_M)
        if room_m < WAITING_ROOM_M and self.path_is_covered(base_from_map, obstacles):
            self.covered_s = min(self.covered_s, self.now_s)
            if self.now_s - self.covered_s > self.settings.obstacle_wait_s:
                raise GoalFailed(
                    f"{BLOCKED}: an obstacle stands on the path near ({pose.x_m:.2f}, {pose.y_m:.2f})"
                )
            return STILL
        self.covered_s = math.inf
        if room_m < wanted_m:
            curvature, room_m = self._swerve(obstacles, way, curvature, room_m, wanted_m)
        if room_m < (RESUME_M if standing else RESUME_M / 3):
            return None
        speed_mps = self._speed_mps(base_from_map, obstacles, way, curvature, distance_m)
        linear_mps = speed_mps if way > 0 else -min(speed_mps, REVERSE_MPS)
        return Twist(linear_mps, linear_mps * curvature)

    def _turn(
        self, angle_rad: float, within_rad: float, actual: Twist, obstacles: np.ndarray
    ) -> Twist | None:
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
        self, base_from_map: Pose2, obstacles: np.ndarray, way: float, curvature: float, distance_m: float
    ) -> float:
        """Slower in and before curves, near obstacles, and towards the end of the leg."""
        base, settings = self.robot.base, self.settings
        braking_mps2 = min(base.accel_mps2, base.brake_mps2 / 2) / 2
        x_m, y_m, _ = base_from_map @ Pose2(*self.course.ahead(1.0))
        sharpest = max(abs(curvature), 2 * abs(y_m) / max(x_m**2 + y_m**2, 1e-2), 1e-6)
        left_m = max(self.course.leg_left_m, distance_m)
        not_passed = obstacles.compress(way * obstacles[:, 0] > -self.robot.body.back_m, axis=0)
        spare_m = nearest(self.robot.body, not_passed)[0] - self.robot.safety.latch_m
        return min(
            settings.speed_mps or math.inf,
            math.sqrt(settings.lateral_accel_mps2 / sharpest),
            max(3 * spare_m, 0) + self.robot.safety.crawl_mps,
            math.sqrt(2 * braking_mps2 * left_m),
            1.5 * left_m + CREEP_MPS,
        )

    def path_is_covered(self, base_from_map: Pose2, obstacles: np.ndarray) -> bool:
        body = self.robot.body
        reach_m = body.front_m + self.robot.safety.stop_m + WAITING_ROOM_M + body.half_width_m
        path = base_from_map.apply(
            np.array([self.course.ahead(at_m) for at_m in np.linspace(body.front_m, reach_m, 8)])
        )
        return bool((((path[:, None] - obstacles) ** 2).sum(axis=2) < body.half_width_m**2).any())

    def _finish(self, pose: Pose2, actual: Twist, obstacles: np.ndarray) -> Twist | None:
        error_rad = 0.0 if self.final_yaw_rad is None else wrap_angle(self.final_yaw_rad - pose.yaw_rad)
        tolerance_rad = self.settings.yaw_tolerance_rad
        if abs(error_rad) > tolerance_rad:
            if twist := self._turn(error_rad, tolerance_rad, actual, obstacles):
                return self._within_limits(twist)
            if abs(error_rad) > FACING_RAD:
                return self._plan_manoeuvre(pose, actual, obstacles)
        return STILL if self._is_moving(actual) else None

    def _plan_manoeuvre(self, pose: Pose2, actual: Twist, obstacles: np.ndarray) -> Twist:
        """A search that fails is repeated on later scans, with other steps."""
        if self._is_moving(actual):
            return STILL
        step_m, cautious = SEARCHES[self.failed_searches]
        rules = self.cautious_rules if cautious else self.rules
        for targets in self._targets():
            self.manoeuvre = find_manoeuvre(
                self.robot.body, rules, self.grid, pose, obstacles, targets, step_m
            )
            if self.manoeuvre:
                self.failed_searches = 0
                return STILL
        self.failed_searches += 1
        self.stand_until_s = self.now_s + self.settings.obstacle_wait_s / (len(SEARCHES) - 1)
        if self.failed_searches == len(SEARCHES):
            raise GoalFailed(f"{BLOCKED}: too little room to go on at ({pose.x_m:.2f}, {pose.y_m:.2f})")
        return STILL

    def _targets(self) -> list[list[Target]]:
        """Where a manoeuvre may end, best first: on the path facing along it, or else backwards."""
        course, within_m = self.course, 0.75 * self.settings.tight_goal_tolerance_m
        if course.leg_left_m < 2 * MIN_LOOKAHEAD_M:
            end = course.ahead(math.inf)
            if self.final_yaw_rad is None or not course.on_last_leg:
                return [[Target(Pose2(*end), within_m)]]
            return [[Target(Pose2(*end, self.final_yaw_rad), within_m, 0.75 * FACING_RAD)]]
        poses = [
            course.pose_ahead(at_m) for at_m in np.arange(MIN_LOOKAHEAD_M, min(course.leg_left_m, 1.0), 0.08)
        ]
        return [
            [Target(pose @ Pose2(0, 0, yaw_rad), 0.05, 0.2) for pose in poses] for yaw_rad in (0.0, math.pi)
        ]

    def _gate_stops(self, twist: Twist, actual: Twist, obstacles: np.ndarray) -> bool:
        needed_m = RESUME_M / 6 if self._is_moving(actual) else RESUME_M
        return room_along(obstacles, self.rules, *twist, RESUME_M) < needed_m

    def _is_moving(self, actual: Twist) -> bool:
        return corner_speed_mps(self.robot.body, actual) > CREEP_MPS / 2

    def _within_limits(self, twist: Twist) -> Twist:
        base = self.robot.base
        excess = max(abs(twist.linear_mps) / base.max_speed_mps, abs(twist.angular_rps) / base.max_turn_rps)
        return twist.scaled(1 / excess) if excess > 1 else twist
