"""The simulated lidar: exact rays from where it is mounted, with noise and dropouts."""

import math
from collections import deque
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.geometry import NonNegative, Pose2, Positive, Real, arc
from ...core.messages import topics
from ...core.messages.sensors import MAX_BEAMS, LaserScan
from ...core.messages.simulation import SimState
from ...core.runtime.ports import on
from ..lidar import Lidar
from .cadence import Cadence
from .solids import cast_rays

SLICES = 24


class SimLidar(Lidar):
    class Params(Config):
        beams: Annotated[int, Field(ge=1, le=MAX_BEAMS - 1000)] = 360
        beam_jitter: Annotated[int, Field(ge=0, le=1000)] = 0  # a sweep has up to this many more or fewer
        field_of_view_rad: Annotated[float, Field(gt=0, le=6.3)] = math.tau
        clockwise: bool = False
        rate_hz: Annotated[float, Field(gt=0, le=50)] = 10.0
        sweep_s: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # over which the beams are measured
        range_min_m: NonNegative = 0.02
        range_max_m: Annotated[float, Field(gt=0, le=1e4)] = 12.0
        noise_m: NonNegative = 0.01
        dropout: Annotated[float, Field(ge=0, le=1)] = 0.01
        posts: tuple[tuple[Real, Real, Positive], ...] = ()  # x, y, radius of own parts, in the base frame

    sees_truth = True

    def start(self) -> None:
        self.connected = True
        self.cadence = Cadence(self.params.rate_hz)
        self.states: deque[SimState] = deque()  # those of the last sweep's time

    @on(topics.SIM_STATE)
    def sweep(self, state: SimState) -> None:
        self.states.append(state)
        while self.states[0].stamp_s < state.stamp_s - self.params.sweep_s:
            self.states.popleft()
        if not self.cadence.due(state.stamp_s):
            return
        params, mount = self.params, self.robot.lidar
        first_rad, step_rad, beams = self._fan()
        sign, interval_s = -1.0 if mount.upside_down else 1.0, -params.sweep_s / beams
        ranges_m = np.empty(beams)
        # The first beam is the newest. The base turns from beam to beam, and advances from slice to slice.
        slices = min(SLICES, beams) if params.sweep_s else 1
        for first, end in pairwise(beams * part // slices for part in range(slices + 1)):
            middle_s = state.stamp_s + interval_s * (first + end - 1) / 2
            then = next(one for one in self.states if one.stamp_s >= middle_s)
            early_s, turn_rad = middle_s - then.stamp_s, then.angular_rps * interval_s
            base = then.pose @ arc(then.linear_mps * early_s, then.angular_rps * early_s)
            aim_rad = sign * (first_rad + first * step_rad) - turn_rad * (end - 1 - first) / 2
            posts = [(*(base @ Pose2(x_m, y_m))[:2], radius_m) for x_m, y_m, radius_m in params.posts]
            ranges_m[first:end] = cast_rays(
                self.true_site.grid,
                [*state.obstacles, *posts],
                base @ mount.pose @ Pose2(0.0, 0.0, aim_rad),
                sign * step_rad + turn_rad,
                end - first,
                params.range_max_m,
            )
        ranges_m += params.noise_m * self.rng.standard_normal(beams)
        ranges_m[(self.rng.random(beams) < params.dropout) | (ranges_m < params.range_min_m)] = np.nan
        self.deliver(
            LaserScan(
                stamp_s=state.stamp_s,
                angle_min_rad=first_rad,
                angle_step_rad=step_rad,
                range_min_m=params.range_min_m,
                range_max_m=params.range_max_m,
                ranges_m=ranges_m,
                beam_interval_s=interval_s or 0.0,
            )
        )

    def _fan(self) -> tuple[float, float, int]:
        """The first beam's angle, the step and the count. A full circle has no second beam at its seam."""
        params, beams = self.params, self.params.beams
        if params.beam_jitter:
            beams = max(1, beams + int(self.rng.integers(-params.beam_jitter, params.beam_jitter + 1)))
        whole = params.field_of_view_rad > math.tau - 0.005
        span_rad = (math.tau if whole else params.field_of_view_rad) * (-1 if params.clockwise else 1)
        return -span_rad / 2, span_rad / (beams if whole else max(beams - 1, 1)), beams
