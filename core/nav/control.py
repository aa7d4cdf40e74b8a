"""What both ways of steering work with: the settings, the gate's rules, and the situation at one step."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ..config import Config
from ..geometry import Pose2, Positive
from ..robot import Robot
from ..safety.gate import GUARD_M, lookahead_m
from ..safety.sweep import Twist


class Following(Config):
    algorithm: Literal["predictive", "pursuit"] = "predictive"
    speed_mps: Positive | None = None  # by default the base's top speed
    lookahead_s: Annotated[float, Field(ge=0, le=3)] = 0.45
    lateral_accel_mps2: Positive | None = None  # by default the base's acceleration
    goal_tolerance_m: Annotated[float, Field(ge=0.01, le=5)] = 0.04
    tight_goal_tolerance_m: Annotated[float, Field(ge=0.01, le=5)] = 0.1  # where the gate allows no nearer
    yaw_tolerance_rad: Annotated[float, Field(ge=0.01, le=4)] = 0.03
    obstacle_wait_s: Positive = 2.0
    progress_timeout_s: Positive = 20.0


class Situation(NamedTuple):
    pose: Pose2
    actual: Twist
    obstacles: np.ndarray  # points in the base frame
    movers: np.ndarray  # rows as in `Tracks`, in the map frame
    sees_behind: bool = True
    limit_mps: float = np.inf  # of the speed zone that the robot is in


def gate_rules(robot: Robot, caution_m: float = 0.0) -> np.ndarray:
    """As the kernels in `steering` take them."""
    stop_m, margin_m = robot.safety.stop_m + caution_m, robot.safety.latch_m + GUARD_M + caution_m
    return np.array((stop_m, margin_m, lookahead_m(robot), *robot.body.shape))
