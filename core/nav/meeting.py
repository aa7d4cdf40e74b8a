"""Meeting someone at close quarters: stand before they arrive, and if they then wait, step out of their lane.

The gate looks only along the robot's own motion, so it can't tell that someone is coming.
"""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.aside import travel_to_clear
from ..kernels.steering import MARGIN, room_along
from ..robot import Robot
from ..safety.gate import RESUME_M
from ..safety.sweep import STILL, Twist, corner_speed_mps, nearest
from .control import Following, Situation, gate_rules

WALKING_MPS = 0.3  # what is slower may be someone who waits for the robot to leave, and edges after it
SPARE_M = 0.05  # added to `latch_m`
CLOSING_M = 0.04
MOMENTS = np.linspace(0, 1, 8)
REACTION_S = {"predictive": 0.35, "pursuit": 1.0}  # how early it stands; pursuit has no other answer
STAND_S = 0.3
MAX_ASIDE_M = 2.0
SWITCH_M = 0.06  # what a change of arc must save
WIDER_M, OFF_LANE_M = 0.03, 0.15  # for errors of the lane: in clearing it, and in knowing the walker again
ARCS = [Twist(way, turn) for way in (1, -1) for turn in (0, 0.7, -0.7, 1.5, -1.5, 2.5, -2.5, 4, -4, 8, -8)]


class Lane(NamedTuple):
    """In the map frame."""

    through: complex
    direction: complex
    speed_mps: float
    radius_m: float


@dataclass
class Meeting:
    robot: Robot
    settings: Following
    stand_s: float = 0.0
    lane: Lane | None = None
    aside: Twist | None = None

    def __post_init__(self) -> None:
        self.rules = gate_rules(self.robot)

    def notice(self, now: Situation) -> None:
        """For the time between goals: someone may walk up to the robot as it stands."""
        standing = corner_speed_mps(self.robot.body, now.actual) < self.robot.safety.crawl_mps / 2
        self.lane = (self._about_to_meet(now) or self.lane) if standing else None

    def step(self, now: Situation, elapsed_s: float) -> Twist | None:
        """The command, or None if nobody is that near."""
        self.stand_s -= elapsed_s
        if lane := self._about_to_meet(now):
            self.stand_s, self.aside = STAND_S, None
            if not (self.lane and self._offset_in(self.lane, now)):  # a passer-by does not replace who waits
                self.lane = lane
        if self.stand_s > 0:
            return STILL
        if self.lane and self._offset_in(self.lane, now) is None:
            self.lane = None
        self.aside = self.lane and self._step_aside(self.lane, now)
        return self.aside and self.aside.scaled(
            self.robot.safety.crawl_mps / corner_speed_mps(self.robot.body, self.aside)
        )

    def held_up(self, now: Situation) -> np.ndarray:
        """The walker who waits for the robot, as a mover at its old pace: it is no obstacle to plan round."""
        if not (lane := self.lane) or (offset := self._offset_in(lane, now)) is None:
            return np.zeros((0, 5))
        behind_m = math.sqrt(max(lane.radius_m**2 - offset.imag**2, 0.0))
        centre, velocity = (
            lane.through + (offset.real - behind_m) * lane.direction,
            lane.speed_mps * lane.direction,
        )
        return np.array([(centre.real, centre.imag, velocity.real, velocity.imag, lane.radius_m)])

    def _offset_in(self, lane: Lane, now: Situation) -> complex | None:
        """How far along and beside the lane the nearest obstacle lies; None if that is not the walker."""
        gap_m, index = nearest(self.robot.body, now.obstacles)
        if gap_m > self.rules[MARGIN] + SPARE_M:
            return None
        offset = (complex(*now.pose.apply(now.obstacles[index])) - lane.through) / lane.direction
        return offset if abs(offset.imag) < lane.radius_m + OFF_LANE_M else None

    def _about_to_meet(self, now: Situation) -> Lane | None:
        body, (linear_mps, angular_rps) = self.robot.body, now.actual
        horizon_s = (
            REACTION_S[self.settings.algorithm]
            + corner_speed_mps(body, now.actual) / self.robot.base.brake_mps2
        )
        for x_m, y_m, x_mps, y_mps, radius_m in now.movers.tolist():
            place, velocity = complex(x_m - now.pose.x_m, y_m - now.pose.y_m), complex(x_mps, y_mps)
            within_m, speed_mps = radius_m + self.robot.safety.latch_m + SPARE_M, abs(velocity)
            reach_m = body.turning_radius_m + within_m + (speed_mps + abs(linear_mps)) * horizon_s
            if abs(place) > reach_m or speed_mps < WALKING_MPS:
                continue
            times_s = horizon_s * MOMENTS
            turns = np.exp(-0.5j * angular_rps * times_s)
            way = (place + velocity * times_s) * cmath.rect(1, -now.pose.yaw_rad)
            track = ((way * turns - linear_mps * times_s) * turns).view(float).reshape(-1, 2)
            if nearest(body, track)[0] < min(within_m, nearest(body, track[:1])[0] - CLOSING_M):
                return Lane(complex(x_m, y_m), velocity / speed_mps, speed_mps, radius_m)
        return None

    def _step_aside(self, lane: Lane, now: Situation) -> Twist | None:
        """The arc that clears the lane soonest."""
        body, (gap_m, _) = self.robot.body, nearest(self.robot.body, now.obstacles)
        turn = cmath.rect(1, -now.pose.yaw_rad)
        direction, through = lane.direction * turn, (lane.through - complex(*now.pose[:2])) * turn
        behind = through - direction * ((through / direction).real + 2 * body.turning_radius_m + 1)
        row = np.array((behind.real, behind.imag, direction.real, direction.imag, lane.radius_m + WIDER_M))
        best, least_m = None, math.inf
        for arc in ARCS:
            travel_m = travel_to_clear(row, body.shape, *arc, gap_m, MAX_ASIDE_M) + RESUME_M
            price_m = travel_m + (0.0 if arc == self.aside else SWITCH_M)
            if price_m < least_m and room_along(now.obstacles, self.rules, *arc, travel_m) >= travel_m:
                best, least_m = arc, price_m
        if not best and self.aside and room_along(now.obstacles, self.rules, *self.aside, RESUME_M) > 0:
            return self.aside
        return best
