"""Following a path to its end: progress, arrival, and which way of steering has the robot.

The predictive controller drives while it finds a way on, and whenever something that moves comes near.
Pursuit places the robot at the end of each leg and creeps where there is little room. Where neither may
move, a manoeuvre is sought.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2, Pose2, wrap_angle
from ..kernels.rollout import CREEP_MPS, MIN_LOOKAHEAD_M
from ..kernels.steering import MARGIN, room_along
from ..messages.navigation import BLOCKED
from ..robot import Robot
from ..safety.gate import RESUME_M
from ..safety.sweep import STILL, Twist, corner_speed_mps, nearest
from .control import Following, Situation
from .course import Course
from .grid import Grid
from .manoeuvre import Manoeuvre, Target, find_manoeuvre
from .meeting import Meeting
from .predictive import Predictor
from .pursuit import FACING_RAD, Pursuit

PLACING_M = 0.4  # the end of a leg, which pursuit drives
# Each search for a manoeuvre: its step, and whether it is cautious. Fine steps fit into less room, and
# coarse ones reach further.
SEARCHES = ((0.05, True), (0.025, False), (0.15, True), (0.08, False))


@dataclass
class Follower:
    robot: Robot
    settings: Following
    grid: Grid | None
    course: Course
    final_yaw_rad: float | None
    rng: np.random.Generator
    meeting: Meeting  # it outlasts a goal
    sent: Twist = STILL
    at_corner: bool = False  # which is turned in place
    placed: bool = False  # at the end of the path, with only the heading left
    manoeuvre: Manoeuvre | None = None
    failed_searches: int = 0
    now_s: float = 0.0  # counts only the time spent following
    stand_until_s: float = 0.0  # before the next search
    covered_s: float = math.inf  # since when something has stood on the path
    last_progress_s: float = 0.0
    least_left_m: float = math.inf

    def __post_init__(self) -> None:
        self.pursuit, self.predictor = Pursuit(self.robot, self.settings), None
        self.rules, self.cautious_rules = self.pursuit.rules, self.pursuit.cautious_rules
        if self.settings.algorithm == "predictive":
            self.predictor = Predictor(self.robot, self.settings, self.grid, self.rng)

    def interrupt(self) -> None:
        """Someone else has had the robot, so what was under way no longer applies."""
        self._start_afresh()
        self.placed, self.sent, self.least_left_m = False, STILL, math.inf

    def reroute(self, course: Course) -> None:
        """Go on along another path. A shorter or longer one is neither progress nor a setback."""
        self.least_left_m += course.left_m - self.course.left_m
        self.course = course

    def step(self, now: Situation, elapsed_s: float) -> Twist | None:
        """The next command, or None on arrival. Raises GoalFailed when the way is blocked."""
        self.now_s += elapsed_s
        self.course.advance(now.pose)
        self._watch_progress(now.pose)
        if twist := self.meeting.step(now, elapsed_s):
            self._start_afresh()
        else:
            twist = self._predict(now, elapsed_s) or self._creep(now)
        self.sent = self._within_limits(twist or STILL)
        return twist and self.sent

    def _start_afresh(self) -> None:
        self.pursuit.turning, self.manoeuvre, self.failed_searches, self.covered_s = False, None, 0, math.inf

    def _watch_progress(self, pose: Pose2) -> None:
        left_m = self.course.left_m + pose.distance_to(self.course.ahead(0.0))
        if left_m < self.least_left_m - 0.05:
            self.least_left_m, self.last_progress_s = left_m, self.now_s
        elif self.now_s - self.last_progress_s > (timeout_s := self.settings.progress_timeout_s):
            raise GoalFailed(f"{BLOCKED}: at {spot(pose)}, no progress for {timeout_s:g} s")

    def _predict(self, now: Situation, elapsed_s: float) -> Twist | None:
        """None leaves the step to pursuit or a manoeuvre."""
        committed = (
            self.manoeuvre or self.pursuit.turning or self.at_corner or self.course.leg_left_m < PLACING_M
        )
        if self.predictor is None or (committed and not len(now.movers)):
            return None
        if nearest(self.robot.body, now.obstacles)[0] < self.cautious_rules[MARGIN]:
            return None
        twist, dodging, stalled = self.predictor.advise(self.course, now, self.sent, elapsed_s)
        if not dodging and (committed or stalled or self._gate_stops(twist, now)):
            return None
        self._start_afresh()
        return twist

    def _creep(self, now: Situation) -> Twist | None:
        course, settings = self.course, self.settings
        if self.now_s < self.stand_until_s:
            return STILL
        if self.manoeuvre:
            twist = self.manoeuvre.step(now.pose)
            if twist is None or self._gate_stops(twist, now):
                self.manoeuvre, twist = None, STILL
            return twist

        near_end = course.leg_left_m < MIN_LOOKAHEAD_M + settings.goal_tolerance_m
        to_end_m = now.pose.distance_to(course.ahead(math.inf)) if near_end else math.inf
        close_enough = to_end_m <= max(settings.tight_goal_tolerance_m, settings.goal_tolerance_m)
        if to_end_m > settings.goal_tolerance_m and not (self.placed and close_enough):
            self.placed = False
            if twist := self._pursue(now):
                return twist
            if not close_enough:
                return self._plan_manoeuvre(now)
        if not course.on_last_leg:
            course.begin_next_leg()
            self.at_corner = True
            return STILL
        self.placed = True
        return self._finish(now)

    def _pursue(self, now: Situation) -> Twist | None:
        twist, self.at_corner = self.pursuit.drive(self.course, now), False
        self.covered_s = min(self.covered_s, self.now_s) if self.pursuit.waiting else math.inf
        if self.now_s - self.covered_s > self.settings.obstacle_wait_s:
            obstacle = self.pursuit.obstacle_on_path(self.course, now.pose, now.obstacles) or now.pose
            raise GoalFailed(f"{BLOCKED}: an obstacle stands on the path at {spot(obstacle)}")
        return twist

    def _finish(self, now: Situation) -> Twist | None:
        error_rad = 0.0 if self.final_yaw_rad is None else wrap_angle(self.final_yaw_rad - now.pose.yaw_rad)
        tolerance_rad = self.settings.yaw_tolerance_rad
        if abs(error_rad) > tolerance_rad:
            if twist := self.pursuit.turn(error_rad, tolerance_rad, now.actual, now.obstacles):
                return twist
            if abs(error_rad) > FACING_RAD:
                return self._plan_manoeuvre(now)
        return STILL if self._is_moving(now.actual) else None

    def _plan_manoeuvre(self, now: Situation) -> Twist:
        """A search that fails is repeated on later scans, with other steps."""
        if self._is_moving(now.actual):
            return STILL
        step_m, cautious = SEARCHES[self.failed_searches]
        rules = self.cautious_rules if cautious else self.rules
        for targets in self._targets():
            self.manoeuvre = find_manoeuvre(
                self.robot.body, rules, self.grid, now.pose, now.obstacles, targets, step_m
            )
            if self.manoeuvre:
                self.failed_searches = 0
                return STILL
        self.failed_searches += 1
        self.stand_until_s = self.now_s + self.settings.obstacle_wait_s / (len(SEARCHES) - 1)
        if self.failed_searches == len(SEARCHES):
            raise GoalFailed(f"{BLOCKED}: too little room to go on at {spot(now.pose)}")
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

    def _gate_stops(self, twist: Twist, now: Situation) -> bool:
        needed_m = RESUME_M / 6 if self._is_moving(now.actual) else RESUME_M
        return twist != STILL and room_along(now.obstacles, self.rules, *twist, RESUME_M) < needed_m

    def _is_moving(self, actual: Twist) -> bool:
        return corner_speed_mps(self.robot.body, actual) > CREEP_MPS / 2

    def _within_limits(self, twist: Twist) -> Twist:
        base = self.robot.base
        excess = max(abs(twist.linear_mps) / base.max_speed_mps, abs(twist.angular_rps) / base.max_turn_rps)
        return twist.scaled(1 / excess) if excess > 1 else twist


def spot(point: Pose2 | Point2) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"
