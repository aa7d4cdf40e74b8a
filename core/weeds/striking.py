"""The tool's motion: over a weed, down and up again while riding on the ground, then on to the next."""

import math
from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from ..arm.spec import SLIDE_M_PER_RAD
from ..arm.stream import WINDOW
from ..geometry import Pose2, arc
from ..messages.arm import TICK_S, JointState
from .schedule import choose, fall_s, pace_mps, stroke_s
from .settings import WeedingSpec
from .targets import Targets
from .tool import AT_REST, Motion, Tool

LEASH = 0.95  # of the gate's limit for a joint's distance from its setpoint
OFF_M = 0.008  # a low tip that is this far from its aim has lost the weed
STUCK_S = 0.2  # at the bottom, if the tip does not get into the soil
LAG_MEMORY, MIN_DRIFT_MPS = 20, 0.1


class Course(NamedTuple):
    """The base at a moment."""

    time_s: float
    ground_from_base: Pose2
    linear_mps: float
    angular_rps: float

    def places_m(self, points_m: np.ndarray, time_s: float) -> np.ndarray:
        """Where points of the ground, shape (..., 3), will be for the tool."""
        ahead_s = time_s - self.time_s
        base_from_ground = (
            self.ground_from_base @ arc(self.linear_mps * ahead_s, self.angular_rps * ahead_s)
        ).inverse()
        return np.concatenate([base_from_ground.apply(points_m[..., :2]), points_m[..., 2:]], axis=-1)

    def drift_mps(self, place_m: np.ndarray) -> np.ndarray:
        return np.array((self.angular_rps * place_m[1] - self.linear_mps, -self.angular_rps * place_m[0], 0))


class Striker:
    """`lag_s` begins as the robot file's, and is measured whenever the tip rides on the ground."""

    def __init__(self, tool: Tool, spec: WeedingSpec, targets: Targets) -> None:
        self.tool, self._spec, self.targets = tool, spec, targets
        self.lag_s = tool.spec.lag_s
        self.phase: Literal["travel", "plunge", "lift"] = "lift"
        self.target: int | None = None
        self._aim_m = tool.home_m  # of the target, in the ground frame
        self._motion, self._tip_m = Motion(tool.home_m), tool.home_m
        self._held_m = tool.home_m
        self._stepped_s = self._plunged_s = self._low_s = self.struck_s = -math.inf
        self._lags_s = deque([self.lag_s], maxlen=LAG_MEMORY)

    @property
    def is_up(self) -> bool:
        trailed = self._stepped_s > self._low_s + self.tool.spec.lag_s
        return trailed and self._tip_m[2] >= self._spec.travel_height_m

    @property
    def rests(self) -> bool:
        return (
            self.is_up
            and not self._motion.speed_mps.any()
            and np.allclose(self._held_m, self._motion.place_m)
        )

    def lead_m(self, course: Course) -> float:
        """How far ahead of the tip's true place one puts it who goes by the stated lag."""
        return (self.tool.spec.lag_s - self.lag_s) * max(course.linear_mps, 0.0)

    def read(self, state: JointState) -> None:
        tool, motion = self.tool, self._motion
        self._tip_m, self._held_m = tool.place_m(state.q_rad), tool.place_m(state.target_rad or state.q_rad)
        entered = (
            self.phase != "travel" and self._tip_m[2] < self._aim_m[2] and self.struck_s < self._plunged_s
        )
        if entered and self.target is not None:  # whoever ends the stroke, this weed has had its strike
            self.targets.settle(self.target, self._aim_m, "struck")
            self.struck_s = max(self._stepped_s, self._plunged_s)
        speed_mps, since_s = float(motion.speed_mps[0]), state.stamp_s - self._stepped_s
        if self.phase == "lift" and speed_mps < -MIN_DRIFT_MPS and abs(since_s) < 1.5 * TICK_S:
            self._lags_s.append(float(motion.place_m[0] - self._tip_m[0]) / speed_mps + since_s)
            self.lag_s = min(max(float(np.median(self._lags_s)), 0.0), tool.spec.lag_s + 3 * TICK_S)

    def take_hold(self, now_s: float) -> None:
        """Begin at rest from the setpoint that the arm holds, by lifting."""
        self._motion, self._stepped_s = Motion(self._held_m), now_s - TICK_S
        self.phase, self.target = "lift", None

    def step(self, now_s: float, course: Course, *, may_strike: bool) -> tuple[float, ...]:
        """The next setpoint."""
        tool, motion, elapsed_s = self.tool, self._motion, now_s - self._stepped_s
        step_s, self._stepped_s = min(elapsed_s, 2 * TICK_S), now_s
        self._decide(now_s, course if may_strike else None)
        if self.target is None:  # where braking ends
            braking_m = motion.speed_mps * np.abs(motion.speed_mps) / (2 * tool.spec.max_accel_rps2)
            target_m, drift_mps = motion.place_m + braking_m, AT_REST
        else:
            target_m = course.places_m(self._aim_m, now_s + self.lag_s)
            drift_mps = course.drift_mps(target_m)
        target_m[2] = target_m[2] - self._spec.depth_m if self.phase == "plunge" else tool.home_m[2]
        # After a late tick the tip catches up with the ground at once, or it would be dragged.
        late_m = drift_mps * min(max(elapsed_s - step_s, 0.0), 3 * TICK_S) * (self.phase != "travel")
        motion, left_s = tool.pursue(
            motion._replace(place_m=motion.place_m + late_m), target_m, drift_mps, step_s
        )
        self._motion = motion = self._leashed(motion)
        if motion.place_m[2] < self._spec.travel_height_m:
            self._low_s = now_s
        if self.phase == "travel":
            if self.target is not None and self._may_plunge(target_m, drift_mps, left_s):
                self.phase, self._plunged_s = "plunge", now_s
        elif not self.is_up and np.abs(motion.place_m - target_m)[:2].max() > OFF_M:
            self.phase = "lift"
        return tool.joints(motion.place_m)

    def pace_mps(self, now_s: float, course: Course, brake_mps2: float) -> float:
        """The most speed at which the tool keeps up. A tip that is low for no weed holds the base."""
        if self.target is None and not self.is_up:
            return 0.0
        busy_s, rides_mps = 0.0, math.inf
        if self.phase != "travel" and self.target is not None:
            busy_s = max(self._plunged_s + stroke_s(self.tool, float(self._aim_m[2])) - now_s, TICK_S)
            rides_mps = float(self._motion.place_m[0] - self.tool.low_m[0]) / busy_s
        weeds = self._waiting(now_s, course)
        if self.phase == "plunge" and self.target is not None:
            weeds.pop(self.target, None)
        return min(rides_mps, pace_mps(self.tool, self._motion.place_m, weeds, busy_s, brake_mps2))

    def is_done(self, now_s: float, course: Course) -> bool:
        """The tip is up, and no weed waits within its reach."""
        ahead = (at_m[0] > self.tool.high_m[0] for at_m in self._waiting(now_s, course).values())
        return self.phase == "travel" and all(ahead)

    def _waiting(self, now_s: float, course: Course) -> dict[int, list[float]]:
        """The places of the weeds that can still be struck."""
        aims_m = self.targets.aims_m
        places_m = course.places_m(np.array(list(aims_m.values())).reshape(-1, 3), now_s).tolist()
        return {id: at_m for id, at_m in zip(aims_m, places_m, strict=True) if at_m[0] > self.tool.low_m[0]}

    def _decide(self, now_s: float, course: Course | None) -> None:
        aims_m, tool = self.targets.aims_m, self.tool
        if self.phase == "plunge" and self.target is not None:
            soil_m, depth_m = float(self._aim_m[2]), self._spec.depth_m
            stuck = now_s > self._plunged_s + stroke_s(tool, soil_m) + STUCK_S
            called_off = course is None or (self.target not in aims_m and self.struck_s < self._plunged_s)
            if stuck and self.struck_s < self._plunged_s:
                self.targets.settle(self.target, self._aim_m, "missed")
            bottomed = self._motion.place_m[2] < max(soil_m - depth_m, tool.low_m[2]) + depth_m / 10
            if stuck or called_off or (bottomed and self.struck_s >= self._plunged_s):
                self.phase = "lift"
        if self.phase == "lift" and self.is_up and self._motion.speed_mps[2] >= 0:
            self.phase, self.target = "travel", None
        if self.phase == "travel":
            weeds = self._waiting(now_s, course) if course else {}
            if self.target not in weeds or weeds[self.target][0] > tool.high_m[0]:
                self.target = choose(tool, self._motion.place_m, weeds) if weeds else None
        if self.target in aims_m and self.phase != "lift":
            self._aim_m = aims_m[self.target]

    def _leashed(self, motion: Motion) -> Motion:
        """No further from the arm than its gate allows, when the servos or the messages fall behind."""
        spec, before_m = self.tool.spec, self._motion.place_m
        trail_m = LEASH * spec.safety.max_tracking_rad * SLIDE_M_PER_RAD
        window_m = spec.max_speed_rps * WINDOW * TICK_S
        low_m = np.maximum(self._tip_m - trail_m, self._held_m - window_m)
        high_m = np.minimum(self._tip_m + trail_m, self._held_m + window_m)
        return motion._replace(
            place_m=motion.place_m.clip(np.minimum(low_m, before_m), np.maximum(high_m, before_m))
        )

    def _may_plunge(self, target_m: np.ndarray, drift_mps: np.ndarray, left_s: np.ndarray) -> bool:
        """The tip will be over the weed before it is low, and up again before its stroke ends."""
        tool = self.tool
        ends_m = np.array((target_m, target_m + drift_mps * stroke_s(tool, float(self._aim_m[2]))))
        within = ((tool.low_m <= ends_m) & (ends_m <= tool.high_m))[:, :2].all()
        return bool(within and max(left_s[:2]) <= fall_s(tool, float(self._motion.place_m[2])))
