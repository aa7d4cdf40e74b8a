"""A gantry as the weeder moves it: the box that its tip reaches, and the quickest way to a moving target."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from ruckig import InputParameter, Ruckig, RuckigError, Synchronization, Trajectory  # pyright: ignore

from ..arm.gantry import Gantry
from ..arm.model import ArmModel
from ..arm.spec import ArmSpec
from ..errors import ConfigError
from .settings import WeedingSpec

SPARE_M = 0.001  # inside the gate's limits
MAX_STROKE_M = 10.0
AT_REST = np.zeros(3)


class Motion(NamedTuple):
    """Of the tip's setpoint."""

    place_m: np.ndarray
    speed_mps: np.ndarray = AT_REST
    accel_mps2: np.ndarray = AT_REST


@dataclass(frozen=True, eq=False)
class Tool:
    """Places are in the base's frame."""

    spec: ArmSpec
    gantry: Gantry
    home_m: np.ndarray
    low_m: np.ndarray
    high_m: np.ndarray
    travel_height_m: float

    @classmethod
    def of(cls, model: ArmModel, weeding: WeedingSpec | None) -> Self:
        if weeding is None:
            raise ConfigError("the tracker and the weeder need a `weeding` section in the robot file")
        spec, gantry = model.spec, Gantry(model)
        home_m = gantry.tip_m(spec.home_rad)

        def reach_m(way: np.ndarray) -> float:
            inside_m, outside_m = 0.0, MAX_STROKE_M
            while outside_m - inside_m > 1e-5:
                middle_m = (inside_m + outside_m) / 2
                has_room = gantry.room_m(home_m + middle_m * way) >= 0
                inside_m, outside_m = (middle_m, outside_m) if has_room else (inside_m, middle_m)
            return inside_m - SPARE_M

        low_m, high_m = (home_m + [sign * reach_m(sign * way) for way in np.eye(3)] for sign in (-1, 1))
        corners_m = np.array(list(product(*zip(low_m, high_m, strict=True))))
        if any(spec.mount.rpy_rad[:2]) or min(map(gantry.room_m, corners_m)) < 0:
            raise ConfigError(
                f"{spec.urdf}: weeding needs a level gantry whose joints slide along the base, across it and "
                "upright, and a `home_rad` that lies inside `safety.workspace`"
            )
        return cls(spec, gantry, home_m, low_m, high_m, weeding.travel_height_m)

    def place_m(self, q: tuple[float, ...]) -> np.ndarray:
        return self.gantry.tip_m(q)

    def joints(self, place_m: np.ndarray) -> tuple[float, ...]:
        return tuple(self.gantry.joints(place_m).tolist())

    def travel_s(self, distance_m: float) -> float:
        """Along one axis from rest to rest, or a little more."""
        speed, accel = self.spec.max_speed_rps, self.spec.max_accel_rps2
        cruises = distance_m > speed**2 / accel
        plain_s = distance_m / speed + speed / accel if cruises else 2 * (distance_m / accel) ** 0.5
        return plain_s + accel / self.spec.max_jerk_rps3

    def pursue(
        self, motion: Motion, target_m: np.ndarray, drift_mps: np.ndarray, step_s: float
    ) -> tuple[Motion, np.ndarray]:
        """`step_s` along the quickest way to ride on a target that drifts, and the time left for each axis.

        `target_m` is where it will be after the step. Seen from the target, this is a motion to rest.
        """
        spec, within_m = self.spec, target_m.clip(self.low_m, self.high_m)
        most_mps = spec.max_speed_rps
        drift_mps = np.where(within_m == target_m, drift_mps, 0).clip(-0.9 * most_mps, 0.9 * most_mps)
        wanted, way = InputParameter(3), Trajectory(3)
        wanted.synchronization = Synchronization.No
        # Rounded, since the solver can fail on the specks that are left of an arrival.
        wanted.current_position = (motion.place_m - within_m + drift_mps * step_s).round(6).tolist()
        wanted.current_velocity = (motion.speed_mps - drift_mps).round(5).tolist()
        wanted.current_acceleration = motion.accel_mps2.round(3).tolist()
        wanted.max_velocity, wanted.min_velocity = most_mps - drift_mps, -most_mps - drift_mps
        wanted.max_acceleration, wanted.max_jerk = [spec.max_accel_rps2] * 3, [spec.max_jerk_rps3] * 3
        try:
            Ruckig(3).calculate(wanted, way)
        except (RuckigError, ValueError):  # its ways to say that it found no motion
            return Motion(motion.place_m), np.full(3, np.inf)
        offset_m, speed_mps, accel_mps2 = np.array(way.at_time(step_s))
        free_m = within_m + offset_m
        place_m = free_m.clip(np.minimum(self.low_m, motion.place_m), np.maximum(self.high_m, motion.place_m))
        moves = np.abs(place_m - free_m) < 1e-6
        left_s = np.array(way.independent_min_durations) - step_s
        return Motion(place_m, (speed_mps + drift_mps) * moves, accel_mps2 * moves), left_s
