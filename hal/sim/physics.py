"""A differential-drive robot among walls and walking cylinders. No bus and no clock."""

import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.geometry import Pose2, arc
from ...core.messages.simulation import SimState
from ...core.nav.grid import Grid
from ...core.robot import Robot
from ...core.world import Obstacle, Scene
from .solids import Cylinder, gap_to_cylinder_m, gap_to_map_m

WATCHDOG_S = 0.3
MAX_STEP_S = 0.025
MAX_CATCH_UP_S = 0.5  # after a longer stall of its process, the world skips the rest
LOOP_TIME_CONSTANT_S = 0.025  # of each wheel's velocity loop
TORQUE_MARGIN = 1.25  # over what the robot file relies on
SPEED_MARGIN = 1.25
STICTION_MPS = 1e-3
CLEAR_M = 0.02  # a touch lasts until the gap is this wide again
COURTESY_M = 0.03  # walkers pause this far from the body

Share = Annotated[float, Field(ge=0, le=0.3)]


class Imperfections(Config):
    radius_error: Share = 0.02  # both wheels are off by half of this to all of it, either way
    radius_mismatch: Share = 0.002  # the most that each wheel differs from that
    slip: Share = 0.02  # the share of a wheel's travel that is lost at full torque
    slip_noise: Share = 0.003  # the standard deviation of a wheel's slip after one metre, in metres


@dataclass(slots=True)
class Wheel:
    radius_m: float
    angle_rad: float = 0.0
    speed_rps: float = 0.0
    target_rps: float = 0.0


@dataclass(slots=True)
class Walker:
    cylinder: Cylinder
    heading_for: int = 0  # an index into its route


@dataclass(slots=True)
class State:
    pose: Pose2
    wheels: tuple[Wheel, Wheel]  # left, right
    walkers: list[Walker] = field(default_factory=list)
    linear_mps: float = 0.0
    angular_rps: float = 0.0
    age_s: float = 0.0
    watchdog_s: float = 0.0  # how much longer the last command holds
    contacts: int = 0
    touching: bool = False


def pose_between(before: SimState, after: SimState, at_s: float) -> Pose2:
    share = min(max((at_s - before.stamp_s) / max(after.stamp_s - before.stamp_s, 1e-9), 0.0), 1.0)
    return before.pose @ Pose2(*(share * value for value in before.pose.inverse() @ after.pose))


class Physics:
    def __init__(
        self, robot: Robot, grid: Grid, scene: Scene, imperfections: Imperfections, rng: np.random.Generator
    ) -> None:
        self.body, self.base, self.grid, self.obstacles = robot.body, robot.base, grid, scene.obstacles
        self.imperfections, self.rng = imperfections, rng
        base = robot.base
        needed_mps2 = max(base.brake_mps2, base.accel_mps2 + base.turn_accel_rps2 * base.track_m / 2)
        self.max_rps2 = TORQUE_MARGIN * needed_mps2 / base.wheel_radius_m
        top_mps = base.max_speed_mps + base.max_turn_rps * base.track_m / 2
        self.max_rps = SPEED_MARGIN * top_mps / base.wheel_radius_m
        error = float(rng.choice((-1, 1))) * rng.uniform(0.5, 1) * imperfections.radius_error
        left, right = (
            Wheel(base.wheel_radius_m * (1 + error + rng.uniform(-1, 1) * imperfections.radius_mismatch))
            for _ in range(2)
        )
        walkers = [Walker((*obstacle.route[0], obstacle.radius_m)) for obstacle in scene.obstacles]
        self.state = State(scene.start, (left, right), walkers)

    def command(self, left_rps: float, right_rps: float) -> None:
        """Set the wheels' target speeds. They fall to zero unless another command follows in time."""
        scale = self.max_rps / max(abs(left_rps), abs(right_rps), self.max_rps)
        left, right = self.state.wheels
        left.target_rps, right.target_rps = left_rps * scale, right_rps * scale
        self.state.watchdog_s = WATCHDOG_S

    def put_down(self, pose: Pose2) -> None:
        """Place the robot, with its wheels still."""
        self.state.pose, self.state.watchdog_s = pose, 0.0
        self._stall()

    def advance(self, elapsed_s: float) -> None:
        elapsed_s = min(elapsed_s, MAX_CATCH_UP_S)
        steps, state = math.ceil(elapsed_s / MAX_STEP_S), self.state
        for _ in range(steps):
            step_s = elapsed_s / steps
            self._drive(step_s)
            state.age_s += step_s
            state.watchdog_s -= step_s
            for walker, obstacle in zip(state.walkers, self.obstacles, strict=True):
                if state.age_s > obstacle.start_s:
                    self._walk(walker, obstacle, step_s)

    def _drive(self, step_s: float) -> None:
        state = self.state
        left, right = state.wheels
        powered = state.watchdog_s > step_s / 2
        left_rad, left_m = self._roll(left, left.target_rps if powered else 0.0, step_s)
        right_rad, right_m = self._roll(right, right.target_rps if powered else 0.0, step_s)
        distance_m, turn_rad = (left_m + right_m) / 2, (right_m - left_m) / self.base.track_m
        share = self._move(distance_m, turn_rad) if distance_m or turn_rad else 1.0
        left.angle_rad += share * left_rad
        right.angle_rad += share * right_rad
        state.linear_mps, state.angular_rps = share * distance_m / step_s, share * turn_rad / step_s

    def _roll(self, wheel: Wheel, target_rps: float, step_s: float) -> tuple[float, float]:
        """Run a wheel's velocity loop. Gives the angle that it turns, and the ground that it covers."""
        before_rps, limit_rps = wheel.speed_rps, self.max_rps2 * step_s
        if not (before_rps or target_rps):
            return 0.0, 0.0
        wanted_rps = (before_rps - target_rps) * math.expm1(-step_s / LOOP_TIME_CONSTANT_S)
        torque = max(-1.0, min(1.0, wanted_rps / limit_rps))
        wheel.speed_rps += torque * limit_rps
        if not target_rps and abs(wheel.speed_rps) * wheel.radius_m < STICTION_MPS:
            wheel.speed_rps = 0.0
        angle_rad = (before_rps + wheel.speed_rps) / 2 * step_s
        rim_m = abs(angle_rad) * wheel.radius_m
        noise_m = self.imperfections.slip_noise * math.sqrt(rim_m) * self.rng.standard_normal()
        return angle_rad, angle_rad * wheel.radius_m - self.imperfections.slip * torque * rim_m + noise_m

    def _move(self, distance_m: float, turn_rad: float) -> float:
        """Go along an arc until something is in the way, and give the share of it that was covered."""
        state = self.state
        pose = state.pose @ arc(distance_m, turn_rad)
        gap_m = self._gap_m(pose)
        # A robot that was put down against something may leave it.
        if gap_m >= 0 or gap_m > self._gap_m(state.pose):
            state.pose, state.touching = pose, state.touching and gap_m < CLEAR_M
            return 1.0
        share = 0.0
        for halvings in range(1, 7):
            trial = share + 0.5**halvings
            if self._gap_m(state.pose @ arc(trial * distance_m, trial * turn_rad)) >= 0:
                share = trial
        state.pose @= arc(share * distance_m, share * turn_rad)
        state.contacts += not state.touching
        state.touching = True
        self._stall()
        return share

    def _gap_m(self, pose: Pose2) -> float:
        gap_m = gap_to_map_m(self.grid, self.body, pose, 2 * CLEAR_M)
        for walker in self.state.walkers:
            gap_m = min(gap_m, gap_to_cylinder_m(self.body, pose, walker.cylinder))
        return gap_m

    def _stall(self) -> None:
        state = self.state
        state.linear_mps = state.angular_rps = state.wheels[0].speed_rps = state.wheels[1].speed_rps = 0.0

    def _walk(self, walker: Walker, obstacle: Obstacle, step_s: float) -> None:
        x_m, y_m, radius_m = walker.cylinder
        if (x_m, y_m) == obstacle.route[walker.heading_for]:
            following = (walker.heading_for + 1) % len(obstacle.route)
            walker.heading_for = following if following or obstacle.loop else walker.heading_for
        goal = obstacle.route[walker.heading_for]
        share = obstacle.speed_mps * step_s / max(math.dist(goal, (x_m, y_m)), 1e-12)
        if share < 1:
            goal = (x_m + share * (goal[0] - x_m), y_m + share * (goal[1] - y_m))
        moved, pose = (*goal, radius_m), self.state.pose
        gap_m = gap_to_cylinder_m(self.body, pose, moved)
        if gap_m >= COURTESY_M or gap_m >= gap_to_cylinder_m(self.body, pose, walker.cylinder):
            walker.cylinder = moved
