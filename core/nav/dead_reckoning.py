"""Wheels and gyro, joined into one smooth trail that no bad sample can break."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from ..geometry import ORIGIN, Pose2, wrap_angle
from ..messages.sensors import LaserScan

TRAIL_SAMPLES = 400
MAX_EXTRAPOLATION_S = 0.1
MAX_SWEEP_S = 0.5  # no lidar is slower, so a longer sweep is a wrong figure
TELLING_TURN_RAD, SURE_EVIDENCE = 0.02, 2.0
GYRO_STALE_S = 0.1
MAX_GYRO_DISAGREEMENT_RPS = 1.0  # beyond this the gyro is taken to be broken, not the wheels to slip
MAX_GYRO_BIAS_RPS = 0.2
SCALE_LIMITS, SCALE_MEMORY_M = (0.75, 1.33), 50.0


class Mark(NamedTuple):
    """A point of the trail. The totals only grow, so two marks give the effort between them."""

    time_s: float
    pose: Pose2 = ORIGIN  # in the trail's own frame
    travel_m: float = 0.0
    turn_rad: float = 0.0
    doubt_m: float = 0.0  # motion that may have been missed during faults
    doubt_rad: float = 0.0

    def seen_from(self, other: "Mark") -> Pose2:
        return other.pose.inverse() @ self.pose

    def stride_from(self, other: "Mark") -> float:
        """The metres plus the radians between the two, with those that faults may have hidden."""
        return abs(sum(self[2:]) - sum(other[2:]))


class DeadReckoning:
    def __init__(self) -> None:
        self.trail: deque[Mark] = deque(maxlen=TRAIL_SAMPLES)
        self.wheel_scale, self.gyro_bias_rps = 1.0, 0.0
        self._wheels: Pose2 | None = None  # the last raw sample, if the next may be compared with it
        self._speed_mps = self._turn_rps = 0.0
        self._stride_m = self._stride_rad = 0.0  # the largest recent step between samples
        self._gyro_s, self._gyro_rps = -math.inf, 0.0
        self._wheels_only_s = -math.inf  # when the gyro was last left out
        self._scale_from: tuple[Mark, Pose2] | None = None
        self._bias_from: tuple[Mark, Pose2] | None = None
        self._scale_lessons_m, self._bias_lessons = 0.0, 0
        self._order_evidence = 0.02  # that the beams were measured in the order that the scans state

    @property
    def knows_scale(self) -> bool:
        return self._scale_lessons_m >= SCALE_MEMORY_M

    def add_gyro(self, time_s: float, yaw_rate_rps: float) -> None:
        self._gyro_s, self._gyro_rps = time_s, yaw_rate_rps

    def restart_wheels(self) -> None:
        """The next sample is in a new frame."""
        self._wheels = None

    def add_wheels(self, time_s: float, wheels: Pose2) -> str | None:
        """Extend the trail. Returns what was wrong with the sample, if anything."""
        sane = abs(wheels[0]) + abs(wheels[1]) + abs(wheels[2]) < 1e9
        fault = None if sane else "odometry is not finite, or absurdly large"
        previous, self._wheels = self._wheels, wheels if sane else None
        if not self.trail:
            self.trail.append(Mark(time_s))
            return fault
        last = self.trail[-1]
        elapsed_s = max(time_s - last.time_s, 1e-6)
        if previous and sane:
            step = previous.inverse() @ wheels
            length_m, turn_rad = math.hypot(step.x_m, step.y_m), abs(step.yaw_rad)
            if length_m > 0.15 + max(2.5 * elapsed_s, 3 * self._stride_m):
                fault = f"odometry jumped by {length_m:.3g} m"
            elif turn_rad > 0.3 + max(6 * elapsed_s, 3 * self._stride_rad):
                fault = f"odometry jumped by {turn_rad:.3g} rad"
            else:
                self._stride_m = max(length_m, 0.97 * self._stride_m)
                self._stride_rad = max(turn_rad, 0.97 * self._stride_rad)
                self._follow(last, elapsed_s, step)
                return None
        self._bridge(last, elapsed_s)
        if previous and sane:  # jumps that keep coming are a sparse log's real strides
            self._stride_m, self._stride_rad = (
                min(self._stride_m + 0.1, 2.0),
                min(self._stride_rad + 0.05, 1.0),
            )
        return fault

    def at(self, time_s: float) -> Mark | None:
        """The trail at a time, carried on a little past its end. None before its beginning."""
        trail = self.trail
        if not trail or time_s < trail[0].time_s - MAX_EXTRAPOLATION_S:
            return None
        if time_s >= trail[-1].time_s:
            last = trail[-1]
            ahead_s = min(time_s - last.time_s, MAX_EXTRAPOLATION_S)
            step = Pose2(self._speed_mps * ahead_s, 0.0, self._turn_rps * ahead_s)
            return Mark(time_s, last.pose @ step, *last[2:])
        index = bisect_left(trail, time_s, key=itemgetter(0))
        if index == 0:
            return trail[0]
        before, after = trail[index - 1], trail[index]
        share, step = (time_s - before.time_s) / (after.time_s - before.time_s), after.seen_from(before)
        return Mark(time_s, before.pose @ Pose2(*(share * part for part in step)), *after[2:])

    def motion_during(
        self, mark: Mark, scan: LaserScan, fit: Callable[[Pose2], float] | None = None
    ) -> Pose2:
        """Where the base was at the last beam of a scan taken at `mark`, seen from where it was then.

        Some drivers, such as the RPLIDAR's, list the beams against the lidar's spin and don't say so. So in
        the first turns both orders are tried: `fit` says, from 0 to 1, how well a motion suits the scan.
        """
        if not 0 < abs(scan.sweep_s) <= MAX_SWEEP_S:
            return ORIGIN
        motion = self._motion(mark, math.copysign(1, self._order_evidence) * scan.sweep_s)
        if fit and abs(self._order_evidence) < SURE_EVIDENCE and abs(motion.yaw_rad) > TELLING_TURN_RAD:
            stated, reverse = self._motion(mark, scan.sweep_s), self._motion(mark, -scan.sweep_s)
            self._order_evidence += fit(stated) - fit(reverse)
            return stated if self._order_evidence >= 0 else reverse
        return motion

    def learn(self, mark: Mark, pose: Pose2, *, position_known: bool) -> None:
        """Compare the trail with a pose from the map, over stretches long enough to show small errors."""
        if not position_known:
            self._scale_from = None
        elif not self._scale_from or mark.doubt_m != self._scale_from[0].doubt_m:
            self._scale_from = mark, pose
        elif (reckoned_m := mark.pose.distance_to(self._scale_from[0].pose)) > 1.0:
            ratio = pose.distance_to(self._scale_from[1]) / reckoned_m
            self._scale_from, self._scale_lessons_m = (mark, pose), self._scale_lessons_m + reckoned_m
            error = min(max(ratio - 1, -0.1), 0.1)
            scale = self.wheel_scale * (
                1 + error * min(reckoned_m / min(self._scale_lessons_m + 1, SCALE_MEMORY_M), 1)
            )
            self.wheel_scale = min(max(scale, SCALE_LIMITS[0]), SCALE_LIMITS[1])

        if not self._bias_from or self._wheels_only_s > self._bias_from[0].time_s:
            self._bias_from = mark, pose
        elif (elapsed_s := mark.time_s - self._bias_from[0].time_s) > 1.0:
            turn_rad = mark.seen_from(self._bias_from[0]).yaw_rad
            drift_rps = wrap_angle(turn_rad - pose.yaw_rad + self._bias_from[1].yaw_rad) / elapsed_s
            self._bias_from = mark, pose
            # In a turn, an error of the gyro's scale or timing would pass for bias.
            if abs(turn_rad) < 0.3 and abs(drift_rps) < MAX_GYRO_BIAS_RPS:
                self._bias_lessons += 1
                bias_rps = self.gyro_bias_rps + drift_rps / min(self._bias_lessons, 15)
                self.gyro_bias_rps = min(max(bias_rps, -MAX_GYRO_BIAS_RPS), MAX_GYRO_BIAS_RPS)

    def forget_stretch(self) -> None:
        """The pose has jumped, so the stretches under way teach nothing."""
        self._scale_from = self._bias_from = None

    def _motion(self, mark: Mark, duration_s: float) -> Pose2:
        """Past the trail's end, the motion goes on as it was."""
        known_s = min(duration_s, max(self.trail[-1].time_s - mark.time_s, 0.0) + MAX_EXTRAPOLATION_S)
        end = self.at(mark.time_s + known_s)
        return Pose2(*(part * duration_s / known_s for part in end.seen_from(mark))) if end else ORIGIN

    def _follow(self, last: Mark, elapsed_s: float, step: Pose2) -> None:
        time_s = last.time_s + elapsed_s
        x_m, y_m, turn_rad = step.x_m * self.wheel_scale, step.y_m * self.wheel_scale, step.yaw_rad
        gyro_rad = (self._gyro_rps - self.gyro_bias_rps) * elapsed_s
        agrees = abs(gyro_rad - turn_rad) < MAX_GYRO_DISAGREEMENT_RPS * elapsed_s
        if agrees and max(abs(time_s - self._gyro_s), elapsed_s) <= GYRO_STALE_S:
            turn_rad = gyro_rad
        else:
            self._wheels_only_s = time_s
        if elapsed_s > 0.002:
            self._speed_mps, self._turn_rps = x_m / elapsed_s, turn_rad / elapsed_s
        travel_m, turned_rad = last.travel_m + math.hypot(x_m, y_m), last.turn_rad + abs(turn_rad)
        self.trail.append(
            Mark(time_s, last.pose @ Pose2(x_m, y_m, turn_rad), travel_m, turned_rad, *last[4:])
        )

    def _bridge(self, last: Mark, elapsed_s: float) -> None:
        """Cross a fault at the last speed, for no longer than a base takes to notice and stop."""
        blind_s = min(elapsed_s, 0.4)
        step = Pose2(self._speed_mps * blind_s, 0.0, self._turn_rps * blind_s)
        doubt_m = last.doubt_m + max(self._stride_m, abs(step.x_m), 0.01)
        doubt_rad = last.doubt_rad + max(self._stride_rad, abs(step.yaw_rad), 0.01)
        self._wheels_only_s = last.time_s + elapsed_s
        self.trail.append(Mark(self._wheels_only_s, last.pose @ step, *last[2:4], doubt_m, doubt_rad))
