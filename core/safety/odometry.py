"""Wheel odometry that outlasts garbage, counters that wrap or reset, and uneven timing."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..geometry import ORIGIN, Pose2, arc
from ..messages.motion import Intervention
from ..messages.topics import ODOMETRY
from ..robot import BaseSpec
from . import rules
from .sweep import STILL, Twist

MAX_ANGLE_RAD = 1e12  # beyond this a float no longer resolves a wheel's motion
OVERSPEED = 1.5
JITTER_S = 0.05
MAX_COAST_S = 0.5  # without readings the base is stopped, so a longer gap holds no more travel
SPEED_WINDOW_S = 0.075
HISTORY_S = 0.7  # back to the oldest beam of a slow sweep that is nearly stale


class _Reading(NamedTuple):
    at_s: float
    left_rad: float
    right_rad: float


class _Sample(NamedTuple):
    at_s: float
    pose: Pose2
    driven_m: float
    turned_rad: float


def _turns_rad(old: _Reading, new: _Reading, wraps_at_rad: float | None) -> tuple[float, float]:
    left_rad, right_rad = new.left_rad - old.left_rad, new.right_rad - old.right_rad
    if wraps_at_rad is not None and wraps_at_rad > 0:
        return math.remainder(left_rad, wraps_at_rad), math.remainder(right_rad, wraps_at_rad)
    return left_rad, right_rad


def _began_anew(old: _Reading, new: _Reading, wraps_at_rad: float | None) -> bool:
    """A controller that was away may have rebooted. After a short drive that could pass for driving back."""
    was_away = new.at_s - old.at_s > ODOMETRY.stale_s
    return was_away and math.hypot(*new[1:]) < math.hypot(*_turns_rad(old, new, wraps_at_rad))


@dataclass
class WheelOdometry:
    base: BaseSpec
    pose: Pose2 = ORIGIN
    twist: Twist = STILL
    trusted: _Reading | None = None
    suspect: _Reading | None = None  # a jump, which the next reading shows to be a glitch or a reset
    history: list[_Sample] = field(default_factory=list)

    def update(self, now_s: float, left_rad: float, right_rad: float, wraps_at_rad: float | None) -> str:
        """Take a reading. Returns what was wrong with it, or ''."""
        if not (abs(left_rad) < MAX_ANGLE_RAD and abs(right_rad) < MAX_ANGLE_RAD):
            return "a wheel angle is not a number, or absurdly large"
        reading, problem = _Reading(now_s, left_rad, right_rad), ""
        trusted, suspect = self.trusted or reading, self.suspect
        if _began_anew(trusted, reading, wraps_at_rad):
            trusted = trusted._replace(left_rad=0.0, right_rad=0.0)
        step = self._step(trusted, reading, wraps_at_rad)
        if step is None and suspect and (step := self._step(suspect, reading, wraps_at_rad)):
            lost_s = min(suspect.at_s - trusted.at_s, ODOMETRY.stale_s)
            step = (step[0] + self.twist.linear_mps * lost_s, step[1] + self.twist.angular_rps * lost_s)
            problem = "a wheel counter was reset, or wrapped without notice"
        if step is None:
            self.suspect = reading
            return "a wheel angle jumped further than the wheel can turn"
        self.trusted, self.suspect = reading, None
        self._advance(now_s, *step)
        return problem

    def fault(self, now_s: float) -> Intervention | None:
        if self.trusted is None:
            return rules.WHEELS_MISSING()
        age_s = now_s - self.trusted.at_s
        return rules.WHEELS_STALE(age_s, ODOMETRY.stale_s) if age_s > ODOMETRY.stale_s else None

    def pose_at(self, time_s: float) -> Pose2:
        """The pose at a recent time, between the readings round it."""
        later = None
        for sample in reversed(self.history):
            if sample.at_s <= time_s:
                if later is None:
                    return sample.pose
                share = (time_s - sample.at_s) / (later.at_s - sample.at_s)
                return sample.pose @ arc(
                    share * (later.driven_m - sample.driven_m), share * (later.turned_rad - sample.turned_rad)
                )
            later = sample
        return later.pose if later else self.pose

    def _step(self, old: _Reading, new: _Reading, wraps_at_rad: float | None) -> tuple[float, float] | None:
        """The distance and the turn between two readings, or None if no wheel is that fast."""
        base = self.base
        left_rad, right_rad = _turns_rad(old, new, wraps_at_rad)
        left_m, right_m = left_rad * base.wheel_radius_m, right_rad * base.wheel_radius_m
        top_mps = OVERSPEED * (base.max_speed_mps + base.max_turn_rps * base.track_m / 2)
        if max(abs(left_m), abs(right_m)) > top_mps * min(new.at_s - old.at_s + JITTER_S, MAX_COAST_S):
            return None
        return (left_m + right_m) / 2, (right_m - left_m) / base.track_m

    def _advance(self, now_s: float, distance_m: float, turn_rad: float) -> None:
        history = self.history
        self.pose @= arc(distance_m, turn_rad)
        last = history[-1] if history else _Sample(now_s, ORIGIN, 0.0, 0.0)
        new = _Sample(now_s, self.pose, last.driven_m + distance_m, last.turned_rad + turn_rad)
        # Readings come in bursts, so the speed is taken over a window and never between two neighbours.
        for old in reversed(history):
            if (span_s := now_s - old.at_s) >= SPEED_WINDOW_S:
                travel = Twist(new.driven_m - old.driven_m, new.turned_rad - old.turned_rad)
                self.twist = travel.scaled(1 / span_s) if span_s < MAX_COAST_S else STILL
                break
        history.append(new)
        while history[0].at_s < now_s - HISTORY_S:
            del history[0]
