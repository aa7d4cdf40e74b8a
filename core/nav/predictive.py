"""The sampling predictive controller: it keeps a plan for the next seconds, and betters it at every step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.rollout import REVERSE, STEP_S, TOP
from ..kernels.sampling import DRAWS, improve_plan
from ..robot import Robot
from ..safety.gate import GUARD_M, LATENCY_S
from ..safety.sweep import Twist
from .control import Following, Situation
from .course import Course
from .grid import Grid

STEPS, STEPS_AMONG_MOVERS = 20, 35
MAX_SAMPLES = 250
REVERSE_MPS = 0.8
STALLED_M = 0.35  # a plan that gains less than this has found no way on
NO_FLOOR = np.zeros((0, 0), np.float32)


class Advice(NamedTuple):
    twist: Twist
    dodging: bool  # something that moves would come too near
    stalled: bool


@dataclass
class Predictor:
    robot: Robot
    settings: Following
    grid: Grid | None
    rng: np.random.Generator
    plan_age_s: float = 0.0

    def __post_init__(self) -> None:
        base, safety, settings = self.robot.base, self.robot.safety, self.settings
        self.top_mps = min(settings.speed_mps or math.inf, base.max_speed_mps)
        limits = (
            base.max_turn_rps,
            base.accel_mps2,
            base.turn_accel_rps2,
            base.brake_mps2,
            max(base.turn_accel_rps2, base.brake_mps2 / base.track_m),
        )
        tracking = settings.lateral_accel_mps2 or base.accel_mps2, settings.lookahead_s
        self.model = np.array((0, 0, *limits, *tracking, safety.stop_m, safety.latch_m + GUARD_M, LATENCY_S))
        self.plan = np.tile((self.top_mps, 0.0, 1.0), (STEPS_AMONG_MOVERS, 1))

    def advise(self, course: Course, now: Situation, sent: Twist, elapsed_s: float) -> Advice:
        """The command to follow `sent`, within the base's accelerations."""
        self.plan_age_s += elapsed_s
        if self.plan_age_s > 0.99 * STEP_S:
            self.plan[:-1], self.plan_age_s = self.plan[1:], 0.0
        top_mps = self.model[TOP] = min(self.top_mps, now.limit_mps)
        self.model[REVERSE] = min(top_mps, REVERSE_MPS if now.sees_behind else self.robot.safety.crawl_mps)
        steps = STEPS_AMONG_MOVERS if len(now.movers) else STEPS
        x_m, y_m, yaw_rad = now.pose
        floor, in_cells = NO_FLOOR, (0.0, 0.0, 0.0, 0.0)
        if grid := self.grid:
            on_grid, scale = grid.grid_from_map @ now.pose, 1 / grid.resolution_m
            turn = math.cos(on_grid.yaw_rad), math.sin(on_grid.yaw_rad)
            floor, in_cells = grid.clearance_m, [scale * value for value in (*on_grid[:2], *turn)]
        frame, leg_m = (x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad)), (course.done_m, course.stops_m[-1])
        linear_mps, angular_rps, progress_m, dodging = improve_plan(
            self.plan[:steps],
            self.rng.random((MAX_SAMPLES, DRAWS)),
            self.model,
            self.robot.body.shape,
            np.array((*frame, *in_cells, *now.actual, *sent, elapsed_s, *leg_m)),
            course.points_m,
            course.along_m,
            now.obstacles,
            now.movers,
            floor,
        )
        self.plan[steps:] = self.plan[steps - 1]
        return Advice(Twist(linear_mps, angular_rps), dodging, progress_m < STALLED_M * min(top_mps / 0.5, 1))
